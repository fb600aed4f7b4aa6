cmake_minimum_required(VERSION 3.20...4.0)
project(heritas LANGUAGES CXX)

option(HERITAS_BINDINGS "Build the Python extension in place of the benchmarks" OFF)
option(HERITAS_STRICT "Treat compiler warnings as errors" OFF)
option(HERITAS_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Threads REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)

# Dependencies come from the pinned Python distributions, never from the system.
function(locate_in_distribution result distribution pattern)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import importlib.metadata as m; print(next(f.locate() for f in m.files('${distribution}') if f.match('${pattern}')))"
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${result} ${path} PARENT_SCOPE)
endfunction()

locate_in_distribution(eigen_config cmeel-eigen Eigen3Config.cmake)
cmake_path(GET eigen_config PARENT_PATH eigen_folder)
find_package(Eigen3 3.4.1 EXACT REQUIRED PATHS ${eigen_folder} NO_DEFAULT_PATH)

locate_in_distribution(openblas_library scipy-openblas64 libscipy_openblas64_*)
locate_in_distribution(openblas_header scipy-openblas64 cblas.h)
cmake_path(GET openblas_header PARENT_PATH openblas_headers)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/heritas/*.cpp)
add_library(heritas STATIC ${core_sources})
target_include_directories(heritas PUBLIC cpp)
target_include_directories(heritas SYSTEM PRIVATE ${openblas_headers})
target_link_libraries(heritas PUBLIC Eigen3::Eigen Threads::Threads PRIVATE ${openblas_library})
target_compile_definitions(heritas PUBLIC EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
# GCC's note on passing wide vectors concerns calls that are always inlined here.
target_compile_options(heritas PUBLIC -Wall -Wextra -Wshadow -Wno-psabi -ffp-contract=fast
                                      -fno-math-errno -fno-trapping-math $<$<BOOL:${HERITAS_STRICT}>:-Werror>)
if(HERITAS_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(heritas PUBLIC ${sanitizers} -O1 -g1)
  target_link_options(heritas PUBLIC ${sanitizers})
endif()

if(SKBUILD OR HERITAS_BINDINGS)
  locate_in_distribution(pybind11_config pybind11 pybind11Config.cmake)
  cmake_path(GET pybind11_config PARENT_PATH pybind11_folder)
  find_package(pybind11 CONFIG REQUIRED PATHS ${pybind11_folder} NO_DEFAULT_PATH)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core ${binding_sources})
  target_link_libraries(_core PRIVATE heritas)
  target_compile_options(_core PRIVATE -O1)
  set_target_properties(_core PROPERTIES INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)

  locate_in_distribution(openblas_licence scipy-openblas64 LICENSE*)
  locate_in_distribution(pybind11_licence pybind11 LICENSE*)
  install(TARGETS _core DESTINATION heritas)
  install(PROGRAMS ${openblas_library} DESTINATION heritas)
  install(FILES ${openblas_licence} DESTINATION heritas/licenses/openblas)
  install(FILES ${pybind11_licence} DESTINATION heritas/licenses/pybind11)
else()
  file(GLOB benchmark_sources CONFIGURE_DEPENDS bench/*.cpp)
  foreach(source ${benchmark_sources})
    cmake_path(GET source STEM name)
    add_executable(bench_${name} ${source})
    target_link_libraries(bench_${name} PRIVATE heritas)
  endforeach()
endif()
