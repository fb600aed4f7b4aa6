#include "heritas/simd/isa.hpp"

#include <atomic>
#include <stdexcept>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace heritas::simd {
namespace {

struct NamedIsa {
  Isa isa;
  const char* name;
};

std::vector<NamedIsa> detect() {
  std::vector<NamedIsa> found{{Isa::portable, "portable"}};
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2"))
    return found;
  found.push_back({Isa::avx2, "avx2"});
  if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512vnni"))
    return found;
  found.push_back({Isa::avx512, "avx512"});
  if (__builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("avx512bitalg"))
    found.push_back({Isa::avx512_popcount, "avx512-popcount"});
#elif defined(__aarch64__) && defined(__APPLE__)
  found.push_back({Isa::arm_dot, "arm-dot"});
#elif defined(__aarch64__) && defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) found.push_back({Isa::arm_dot, "arm-dot"});
#endif
  return found;
}

std::atomic<Isa> active = detect().back().isa;

}  // namespace

Isa active_isa() { return active.load(std::memory_order_relaxed); }

std::vector<std::string> supported_isas() {
  std::vector<std::string> names;
  for (const auto& found : detect()) names.push_back(found.name);
  return names;
}

void use_isa(const std::string& name) {
  for (const auto& found : detect()) {
    if (name != found.name) continue;
    active = found.isa;
    return;
  }
  throw std::invalid_argument("this CPU cannot run the instruction set '" + name + "'");
}

}  // namespace heritas::simd
