#include "bindings/common.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas::bindings {

void bind_genotypes(py::module_&);
void bind_quality(py::module_&);
void bind_relatedness(py::module_&);
void bind_reml(py::module_&);
void bind_multivariate(py::module_&);
void bind_ld(py::module_&);
void bind_operators(py::module_&);
void bind_stochastic(py::module_&);
void bind_krylov(py::module_&);
void bind_relatives(py::module_&);
void bind_association(py::module_&);
void bind_sumstats(py::module_&);
void bind_text(py::module_&);

}  // namespace heritas::bindings

PYBIND11_MODULE(_core, module) {
  using namespace heritas;
  using namespace heritas::bindings;

  set_interrupt_check([] {
    const py::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
  module.def("thread_count", &thread_count);
  module.def("set_thread_count", &set_thread_count);
  module.def("supported_isas", &simd::supported_isas);
  module.def("use_isa", &simd::use_isa);

  bind_genotypes(module);
  bind_quality(module);
  bind_relatedness(module);
  bind_reml(module);
  bind_multivariate(module);
  bind_ld(module);
  bind_operators(module);
  bind_stochastic(module);
  bind_krylov(module);
  bind_relatives(module);
  bind_association(module);
  bind_sumstats(module);
  bind_text(module);
}
