#include "heritas/relatedness/missing_correction.hpp"

#include <numeric>

#include "heritas/buffer.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/grm_kernels.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

using simd::strip_samples;
using simd::StripRow;

// Where GrmKernels::sum_rows leaves a sample of the strip.
constexpr Index place_of(Index sample) { return sample % 16 * 16 + sample / 16; }

// For each sample, the variants that it misses.
class MissingLists {
 public:
  MissingLists(const Calls& calls, std::span<const WeightedVariant> variants)
      : m_starts(calls.samples + 1) {
    std::vector<Index> firsts{0};
    for (const auto& variant : variants) firsts.push_back(firsts.back() + variant.missing);
    std::vector<std::int32_t> samples(firsts.back());
    parallel_ranges(std::ssize(variants), 256, [&](Index begin, Index end) {
      std::int32_t* next = samples.data() + firsts[begin];
      for (Index index = begin; index < end; ++index)
        visit_calls(
            calls, variants[index].row, [](auto word) { return places_of(missing_call, word); },
            [&](Index sample, int) { *next++ = static_cast<std::int32_t>(sample); });
    });

    for (const std::int32_t sample : samples) ++m_starts[sample + 1];
    std::partial_sum(m_starts.begin(), m_starts.end(), m_starts.begin());
    m_variants.resize(samples.size() + simd::rows_ahead);
    std::vector<Index> next(m_starts);
    for (std::int32_t index = 0; index < std::ssize(variants); ++index)
      for (Index entry = firsts[index]; entry < firsts[index + 1]; ++entry)
        m_variants[next[samples[entry]]++] = index;
  }

  std::span<const std::int32_t> of(Index sample) const {
    return {m_variants.data() + m_starts[sample], m_variants.data() + m_starts[sample + 1]};
  }

 private:
  std::vector<Index> m_starts;
  std::vector<std::int32_t> m_variants;
};

void gather_strip(const Calls& calls, std::span<const WeightedVariant> variants, Index first,
                  StripRow* rows) {
  const Index count = std::ssize(variants);
  const Index bytes = std::min(strip_samples / 4, row_bytes(calls.samples) - first / 4);
  for (Index index = 0; index < count; ++index) {
    const std::uint8_t* ahead =
        calls.row(variants[std::min(index + 16, count - 1)].row) + first / 4;
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + bytes - 1);
    const WeightedVariant& variant = variants[index];
    StripRow& row = rows[index];
    const std::uint8_t* source = calls.row(variant.row) + first / 4;
    if (bytes == sizeof row.codes) {
      std::memcpy(row.codes, source, sizeof row.codes);
    } else {
      row = {};
      std::memcpy(row.codes, source, bytes);
    }
    const double shift = variant.mean - variant.coding[missing_call],
                 factor = variant.weight * shift;
    row.values[two_copies] = static_cast<float>(factor * (2 - variant.mean));
    row.values[one_copy] = static_cast<float>(factor * (1 - variant.mean));
    row.values[no_copies] = static_cast<float>(factor * -variant.mean);
    row.values[missing_call] = static_cast<float>(factor * -shift / 2);
  }
}

// S_ik for the strip's samples k: added below the diagonal as it stands, or above it transposed.
void add_strip(const MissingLists& lists, const StripRow* rows, Index first, bool transposed,
               PairSums& sums) {
  const auto sum_rows = simd::grm_kernels().sum_rows;
  const TriangleBand& band = sums.band();
  const Index last = std::min(first + strip_samples, band.last);
  constexpr Index batch = 32;
  alignas(64) float totals[batch][strip_samples + 16];
  if (!transposed) {
    for (Index sample = std::max(first, band.first); sample < band.last; ++sample) {
      if (lists.of(sample).empty()) continue;
      for (Index column = first; column < last; column += 16)
        __builtin_prefetch(sums.row(sample) + column);
      sum_rows(rows, lists.of(sample), totals[0]);
      for (Index offset = 0; offset < 16; ++offset)
        for (Index word = 0; word < 16; ++word)
          totals[1][16 * word + offset] = totals[0][place_of(16 * word + offset)];
      sums.add(sample, first, last, [&](Index column) { return totals[1][column - first]; });
    }
    return;
  }
  for (Index begin = 0; begin < last; begin += batch) {
    const Index end = std::min(begin + batch, last);
    for (Index sample = begin; sample < end; ++sample)
      sum_rows(rows, lists.of(sample), totals[sample - begin]);
    for (Index row = std::max(first, band.first); row < last; ++row) {
      for (Index column = end; column < end + batch; column += 16)
        __builtin_prefetch(sums.row(row) + column + 15, 1, 2);
      sums.add(row, begin, end,
               [&](Index column) { return totals[column - begin][place_of(row - first)]; });
    }
  }
}

void correct_batch(const Calls& calls, std::span<const WeightedVariant> variants, PairSums& sums) {
  const MissingLists lists(calls, variants);
  std::vector<Buffer<StripRow>> strips(thread_count());
  const Index count = ceil_div(sums.band().last, strip_samples);
  // Two rounds, so that no two threads write the same pair; each takes its longest strips first.
  for (const bool transposed : {false, true}) {
    parallel_for(count - transposed * (sums.band().first / strip_samples),
                 [&](Index index, int worker) {
                   const Index first = (transposed ? count - 1 - index : index) * strip_samples;
                   strips[worker].reserve(std::ssize(variants));
                   gather_strip(calls, variants, first, strips[worker].data());
                   add_strip(lists, strips[worker].data(), first, transposed, sums);
                 });
  }
}

}  // namespace

void add_missing_correction(const Calls& calls, std::span<const WeightedVariant> variants,
                            PairSums& sums) {
  std::vector<WeightedVariant> batch;
  Index entries = 0;
  for (const WeightedVariant& variant : variants) {
    if (variant.missing > 0) batch.push_back(variant);
    entries += variant.missing;
    const bool is_last = &variant == &variants.back();
    if (entries < 2 * sums.band().entry_budget() && !(is_last && entries > 0)) continue;
    correct_batch(calls, batch, sums);
    batch.clear();
    entries = 0;
  }
}

}  // namespace heritas
