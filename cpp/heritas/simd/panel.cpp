#include "heritas/simd/panel.hpp"

namespace heritas::simd {
namespace {

// Products are summed in 16 bits, which hold 128 steps of 2 x -128.
void multiply_portable(const Panel& panel) {
  using Shorts = Vector<std::int16_t, 16>;
  for (int column = 0; column < panel.columns; ++column) {
    for (int part = 0; part < 4; ++part) {
      Shorts even[4] = {}, odd[4] = {};
      for (Index step = 0; step < panel.steps; ++step) {
        const auto counts = load<Shorts>(panel.counts + step * Panel::width + 16 * part);
        const std::uint32_t word = panel.limbs[step * Panel::max_columns + column];
        const auto limbs = Shorts(Vector<std::uint32_t, 16>{} + word);
        const Shorts low = Shorts(Vector<std::uint16_t, 16>(limbs) << 8) >> 8, high = limbs >> 8;
        for (int plane = 0; plane < 4; ++plane) {
          even[plane] += (counts >> 2 * plane & 3) * low;
          odd[plane] += (counts >> (8 + 2 * plane) & 3) * high;
        }
      }
      std::int32_t* sums = panel.sums + column * Panel::width + 4 * part;
      for (int plane = 0; plane < 4; ++plane)
        for (int pair = 0; pair < 8; ++pair)
          sums[16 * plane + pair / 2] += even[plane][pair] + odd[plane][pair];
    }
  }
}

}  // namespace

void multiply(const Panel& panel) {
#if defined(__x86_64__)
  if (active_isa() >= Isa::avx512) return detail::multiply_avx512(panel);
  if (active_isa() == Isa::avx2) return detail::multiply_avx2(panel);
#elif defined(__aarch64__)
  if (active_isa() == Isa::arm_dot) return detail::multiply_arm(panel);
#endif
  multiply_portable(panel);
}

}  // namespace heritas::simd
