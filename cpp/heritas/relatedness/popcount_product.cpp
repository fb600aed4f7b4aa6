#include "heritas/relatedness/popcount_product.hpp"

#include <cmath>

#include "heritas/relatedness/call_words.hpp"

namespace heritas {
namespace {

using simd::panel_samples;
using simd::tile_columns;

constexpr Index lane_variants = 8, largest_multiple = 32767;
// Groups of two lanes that share a scale. Their left words fill 30 kB of cache.
constexpr Index chunk_groups = 240;
// With fewer variants in a lane, on average, int8 is as fast.
constexpr double least_filling = 5.5;
// The SD of the error in a diagonal entry, whose terms vary the most, over the mean of those.
constexpr double error_budget = 1.9e-7;
// Fewer samples save too little time to spend all of that budget.
constexpr double many_samples = 4000;

struct Lane {
  Index first, size;  // among the sorted variants
  double weight = 0;
  std::int16_t multiple = 0;
};

struct Plan {
  std::vector<Lane> lanes;
  std::vector<double> scales;  // of each chunk
  double squared_error = 0;
};

// A lane takes the weights that are within `tolerance` of its first and largest.
Plan plan_lanes(std::span<const WeightedVariant> sorted, double tolerance) {
  Plan plan;
  double bias = 0;
  for (Index first = 0, last = 0; first < std::ssize(sorted); first = last) {
    const double largest = sorted[first].weight;
    if (plan.lanes.size() % (2 * chunk_groups) == 0)
      plan.scales.push_back(largest / largest_multiple);
    double total = 0, influence = 1e-30;
    for (; last < std::min(first + lane_variants, std::ssize(sorted)) &&
           sorted[last].weight >= largest * (1 - tolerance);
         ++last) {
      total += sorted[last].weight * sorted[last].variance;
      influence += sorted[last].variance;
    }
    // Each rounding makes up for those before it, or equal weights would all err the same way.
    const double scale = plan.scales.back(), unit = scale * influence;
    const double wanted = total / unit - std::clamp(bias / (4 * unit), -0.5, 0.5);
    const double multiple = std::clamp<double>(std::rint(wanted), 0, largest_multiple);
    bias += multiple * scale * influence - total;
    plan.lanes.push_back({first, last - first, multiple * scale, std::int16_t(multiple)});
    for (const WeightedVariant& variant : sorted.subspan(first, last - first))
      plan.squared_error += std::pow(multiple * scale - variant.weight, 2) * variant.fourth_moment;
  }
  plan.squared_error += bias * bias;
  return plan;
}

void add_lanes(const Calls& calls, std::span<const WeightedVariant> sorted,
               std::span<const Lane> lanes, const double* scales, Buffer<std::uint32_t>& scratch,
               PairSums& sums) {
  std::vector<std::int16_t> multiples(round_up(std::ssize(lanes), 2));
  std::vector<CallWords::Slot> slots(lane_variants * multiples.size());
  for (Index index = 0; const Lane& lane : lanes) {
    CallWords::Slot* slot = &slots[lane_variants * index];
    std::fill_n(slot, lane_variants, CallWords::Slot{.weight = lane.weight});
    for (const WeightedVariant& variant : sorted.subspan(lane.first, lane.size))
      *slot++ = {variant.row, lane.weight, variant.mean, variant.coding};
    multiples[index++] = lane.multiple;
  }

  const CallWords words(calls, slots, 1, sums.band().last, scratch);
  const auto tile_of = simd::grm_kernels().popcount_tile;
  words.add_to(sums, [&](const Tile& tile, const CallWords::Totals& totals, int) {
    for (Index group = 0; group < words.groups(); group += chunk_groups) {
      check_interrupt();
      const Index count = std::min(chunk_groups, words.groups() - group);
      for (Index row = 0; row < tile.rows; row += panel_samples) {
        const std::uint32_t* own = words.words(tile.row + row, group);
        alignas(64) std::uint32_t masks[chunk_groups * panel_samples];
        simd::vectorised([&](auto) {
          for (Index index = 0; index < count * panel_samples; ++index)
            masks[index] = 3 * (~(own[index] ^ own[index] >> 1) & 0x55555555);
        });
        const Index columns = tile.on_diagonal() ? row + panel_samples : tile.columns;
        for (Index column = 0; column < columns; column += tile_columns)
          tile_of(own, masks, words.words(tile.column + column, group),
                  words.groups() * panel_samples, &multiples[2 * group], count,
                  scales[group / chunk_groups], totals.at(row, column));
      }
    }
  });
}

}  // namespace

bool add_popcount_product(const Calls& calls, std::span<const WeightedVariant> variants,
                          double share, Buffer<std::uint32_t>& scratch, PairSums& sums) {
  if (!simd::grm_kernels().popcount_tile || variants.empty()) return false;
  std::vector<WeightedVariant> sorted(variants.begin(), variants.end());
  std::ranges::stable_sort(sorted, std::greater(), &WeightedVariant::weight);
  double total = 0;
  for (const WeightedVariant& variant : sorted) total += variant.weight * variant.variance;
  const double allowed =
      std::pow(error_budget * total, 2) / share * std::min(1.0, calls.samples / many_samples);

  for (double tolerance = 2e-3; tolerance > 1e-6; tolerance *= 0.85) {
    const Plan plan = plan_lanes(sorted, tolerance);
    const Index lanes = std::ssize(plan.lanes);
    if (least_filling * lanes > std::ssize(sorted)) break;
    if (plan.squared_error > allowed) continue;
    const Index step =
        round_up(ceil_div(lanes, ceil_div(lanes * lane_variants, most_slots)), 2 * chunk_groups);
    for (Index first = 0; first < lanes; first += step)
      add_lanes(calls, sorted, std::span(plan.lanes).subspan(first, std::min(step, lanes - first)),
                &plan.scales[first / (2 * chunk_groups)], scratch, sums);
    return true;
  }
  return false;
}

}  // namespace heritas
