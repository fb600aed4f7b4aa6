#include "heritas/relatedness/int16_product.hpp"

#include <cmath>

#include "heritas/linalg/tiles.hpp"
#include "heritas/simd/grm_kernels.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

using simd::panel_samples;
using simd::tile_columns;

// The root of 2^31, less room for rounding.
constexpr float largest_norm = 46300, largest_value = 32767;
// The SD of an entry's error.
constexpr double error_budget = 1.6e-7;
constexpr Index shortest_run = 8, longest_run = 256;
// The variants whose four panels stay in the nearest cache.
constexpr Index cached_variants = 256;
constexpr Index strip_panels = 32, strip_width = strip_panels * panel_samples;

// Rounds one run of up to `strip_width` samples into their panels, which lie `stride` apart.
// Their own products are added to `diagonal` unrounded.
void round_run(ConstView<float> values, Index pairs, std::uint32_t* target, Index panels,
               Index stride, double* diagonal) {
  simd::vectorised([&, count = values.cols()](auto) {
    float squares[strip_width] = {}, largest[strip_width] = {}, factors[strip_width];
    for (Index row = 0; row < values.rows(); ++row) {
      const float* own = values.row(row).data();
      for (Index lane = 0; lane < count; ++lane) {
        squares[lane] += own[lane] * own[lane];
        largest[lane] = std::max(largest[lane], std::abs(own[lane]));
      }
    }
    std::uint32_t words[strip_width] = {};
    const auto store_words = [&](Index place) {
      for (Index panel = 0; panel < panels; ++panel)
        std::copy_n(words + panel * panel_samples, panel_samples,
                    target + panel * stride + place * panel_samples);
    };
    for (Index lane = 0; lane < count; ++lane) {
      const float scale = std::max(std::sqrt(squares[lane]) / largest_norm,
                                   std::max(largest[lane] / largest_value, 1e-18f));
      words[lane] = std::bit_cast<std::uint32_t>(scale);
      factors[lane] = 1 / scale;
      diagonal[lane] += squares[lane];
    }
    store_words(pairs);
    for (Index pair = 0; pair < pairs; ++pair) {
      std::fill_n(words, strip_width, 0);
      for (Index row = 2 * pair; row < std::min(2 * pair + 2, values.rows()); ++row) {
        const float* own = values.row(row).data();
        for (Index lane = 0; lane < count; ++lane) {
          const auto whole = static_cast<std::int32_t>(std::nearbyint(own[lane] * factors[lane]));
          words[lane] = words[lane] << 16 | (whole & 0xffff);
        }
      }
      store_words(pair);
    }
  });
}

}  // namespace

Index longest_int16_run(std::span<const WeightedVariant> variants, Index samples,
                        Index all_variants) {
  if (!simd::grm_kernels().int16_tile || variants.empty()) return 0;
  double squares = 1e-30;
  for (const WeightedVariant& variant : variants) {
    const double called = 1 - variant.missing / (samples + 1.0);
    squares += std::pow(variant.weight * variant.variance / (called * called), 2);
  }
  // Both samples' roundings count, and each has a variance of 1/12.
  const double run = 6 * std::pow(error_budget * largest_norm, 2) * all_variants /
                     (squares / std::ssize(variants));
  return run < shortest_run ? 0 : static_cast<Index>(std::min<double>(run, longest_run)) / 2 * 2;
}

void add_int16_product(ConstView<float> values, Index run, Buffer<std::uint32_t>& scratch,
                       PairSums& sums) {
  const TriangleBand& band = sums.band();
  const Index panels = round_up(band.last, tile_columns) / panel_samples;
  const Index runs = ceil_div(values.rows(), run), pairs = run / 2;
  const Index run_words = (pairs + 1) * panel_samples, stride = runs * run_words;
  scratch.reserve(panels * stride);
  parallel_ranges(panels, strip_panels, [&](Index begin, Index end) {
    const Index first = std::min(begin * panel_samples, band.last);
    const auto strip = values.middleCols(first, std::min(strip_width, band.last - first));
    for (Index index = 0; index < runs; ++index)
      round_run(strip.middleRows(index * run, std::min(run, values.rows() - index * run)), pairs,
                &scratch[begin * stride + index * run_words], end - begin, stride,
                &sums.diagonal(0) + first);
  });

  const auto tile_of = simd::grm_kernels().int16_tile;
  const Index step = cached_variants / run;
  const BandTiles cover(band.first, band.last, 960, tile_columns);
  parallel_for(std::ssize(cover.tiles), [&](Index index, int) {
    const Tile& tile = cover.tiles[index];
    const Index last = tile.row + tile.rows;
    for (Index column = tile.column; column < tile.column + tile.columns; column += tile_columns) {
      for (Index row = std::max(tile.row, column); row < last; row += panel_samples) {
        const Index begin = std::max(row, band.first), end = std::min(row + panel_samples, last);
        for (Index own = begin; own < end; ++own)
          for (Index offset = 0; offset <= tile_columns; offset += 16)
            __builtin_prefetch(sums.row(own) + std::min(column + offset, own), 1, 2);
        alignas(64) float totals[panel_samples][tile_columns] = {};
        for (Index first = 0; first < runs; first += step)
          tile_of(&scratch[row / panel_samples * stride + first * run_words],
                  &scratch[column / panel_samples * stride + first * run_words], stride,
                  std::min(step, runs - first), pairs, totals[0]);
        for (Index own = begin; own < end; ++own)
          sums.add(own, column, std::min(column + tile_columns, own),
                   [&](Index other) { return totals[own - row][other - column]; });
      }
    }
  });
}

}  // namespace heritas
