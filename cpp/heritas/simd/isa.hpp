// Run-time choice of instruction set. The library is built for the baseline CPU; only functions
// marked with these attributes use more.
#pragma once

#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#if defined(__x86_64__)
#define HERITAS_AVX2 __attribute__((target("avx2,fma,bmi,bmi2,popcnt")))
#define HERITAS_AVX512_FEATURES \
  "avx2,fma,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni"
#define HERITAS_AVX512 __attribute__((target(HERITAS_AVX512_FEATURES)))
#define HERITAS_AVX512_POPCOUNT \
  __attribute__((target(HERITAS_AVX512_FEATURES ",avx512vpopcntdq,avx512bitalg")))
#elif defined(__aarch64__)
#define HERITAS_ARM_DOT __attribute__((target("arch=armv8.2-a+dotprod")))
#endif

namespace heritas::simd {

enum class Isa { portable, avx2, avx512, avx512_popcount, arm_dot };

Isa active_isa();

// The names of the sets that this CPU can run, best last. The best is active until use_isa().
std::vector<std::string> supported_isas();
void use_isa(const std::string& name);

// The compiler's portable vector of `Bytes` bytes.
template <typename T, int Bytes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Bytes)));
};
template <typename T, int Bytes>
using Vector = typename VectorOf<T, Bytes>::type;

template <typename V>
[[gnu::always_inline]] inline V load(const void* source) {
  V value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <typename V>
[[gnu::always_inline]] inline void store(void* target, const V& value) {
  std::memcpy(target, &value, sizeof value);
}

namespace detail {
#if defined(__x86_64__)
template <typename Body>
[[gnu::flatten]] HERITAS_AVX512 auto run_avx512(const Body& body) {
  return body(std::integral_constant<int, 64>());
}
template <typename Body>
[[gnu::flatten]] HERITAS_AVX2 auto run_avx2(const Body& body) {
  return body(std::integral_constant<int, 32>());
}
#endif
}  // namespace detail

// Compiles a loop without intrinsics once for each set, and runs the active one.
// `body` receives the vector width in bytes as a constant.
template <typename Body>
auto vectorised(const Body& body) {
#if defined(__x86_64__)
  if (active_isa() >= Isa::avx512) return detail::run_avx512(body);
  if (active_isa() == Isa::avx2) return detail::run_avx2(body);
#endif
  return body(std::integral_constant<int, 16>());
}

}  // namespace heritas::simd
