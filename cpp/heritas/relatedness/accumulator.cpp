#include "heritas/relatedness/accumulator.hpp"

#include <cmath>
#include <optional>

#include "heritas/genotypes/quality.hpp"
#include "heritas/parallel.hpp"
#include "heritas/relatedness/int8_product.hpp"
#include "heritas/relatedness/missing_correction.hpp"
#include "heritas/relatedness/popcount_product.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

using Entry = SparseProduct::Entry;

// The share of samples below which a list of entries is faster than the int8 tiles.
double sparse_share() {
  const bool has_wide_tiles =
      simd::active_isa() == simd::Isa::avx512 || simd::active_isa() == simd::Isa::avx512_popcount;
  return has_wide_tiles ? 0.075 : 0.12;
}
// Lists cost by the square of their length. Dosages' tiles are slower, and indicators' faster.
constexpr double longer_for_dosages = 1.5, shorter_for_missing = 0.7;

// The share of missing calls whose correction costs as much as a product in int16.
constexpr double often_missing = 0.07;

// A rare variant is listed as distances from its commoner homozygote. A missing call takes the
// mean, which centring turns to zero.
struct RareCoding {
  explicit RareCoding(const WeightedVariant& variant)
      : root(std::sqrt(variant.weight)), common(variant.mean > 1 ? 2 : 0), mean(variant.mean) {}

  float value(double dosage) const { return static_cast<float>(root * (dosage - common)); }
  double centre() const { return value(mean); }

  double root, common, mean;
};

}  // namespace

GrmAccumulator::GrmAccumulator(const TriangleBand& band, Index variants, float* values,
                               float* counts)
    : m_values(values, band),
      m_both_missing(counts, band),
      m_counts_pairs(counts),
      m_expected_variants(variants) {}

void GrmAccumulator::add_calls(const Calls& calls, const double* means, const double* weights) {
  std::vector<std::int32_t> counts(4 * calls.variants);
  count_codes(calls, counts.data());
  const double most_entries = sparse_share() * samples();
  std::vector<WeightedVariant> dense, rare;
  std::vector<SparseProduct::Shape> shapes;
  for (Index row = 0; row < calls.variants; ++row) {
    const std::int32_t* count = &counts[4 * row];
    const double mean = means[row];
    const auto moment = [&](const auto& power) {
      return (count[two_copies] * power(2 - mean) + count[one_copy] * power(1 - mean) +
              count[no_copies] * power(mean)) /
             samples();
    };
    // The call nearest the mean stands in for a missing one, which keeps its correction small.
    const auto stand_in = static_cast<std::int8_t>((mean > 0.5) + (mean > 1.5));
    const WeightedVariant variant{row,
                                  weights[row],
                                  mean,
                                  moment([](double d) { return d * d; }),
                                  moment([](double d) { return d * d * d * d; }),
                                  count[missing_call],
                                  {2, stand_in, 1, 0}};
    const Index entries = samples() - count[mean > 1 ? two_copies : no_copies];
    (entries <= most_entries ? rare : dense).push_back(variant);
    if (entries <= most_entries) shapes.push_back({entries, RareCoding(variant).centre()});
  }

  add_common(calls, dense);
  m_rare.add(shapes, [&](Index index, Entry* entries) {
    const RareCoding coding(rare[index]);
    const Code common = coding.common == 2 ? two_copies : no_copies;
    const float values[4] = {coding.value(2), coding.value(coding.mean), coding.value(1),
                             coding.value(0)};
    visit_calls(
        calls, rare[index].row, [=](auto word) { return places_of(common, word) ^ low_bits; },
        [&](Index sample, int code) { *entries++ = {std::int32_t(sample), values[code]}; }, common);
  });
  count_missing(calls, dense);
  count_missing(calls, rare);
  m_variants += calls.variants;
}

void GrmAccumulator::add_dosages(const float* dosages, Index variants, const double* means,
                                 const double* weights) {
  std::vector<WeightedVariant> all(variants);
  std::vector<Index> entry_counts(variants);
  parallel_ranges(variants, 16, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const std::span values(dosages + row * samples(), samples());
      double sums[3];
      sum_dosages(values.data(), 1, samples(), sums);
      const auto [called, total, squares] = sums;
      const double mean = means[row], spread = squares - mean * (2 * total - mean * called);
      all[row] = {row, weights[row], mean, spread / samples(), 0, samples() - Index(called)};
      entry_counts[row] = simd::vectorised([=, common = float(RareCoding(all[row]).common)](auto) {
        int entries = 0;
        for (const float dosage : values) entries += dosage != common;
        return entries;
      });
    }
  });
  std::vector<WeightedVariant> dense, rare;
  std::vector<SparseProduct::Shape> shapes;
  for (const WeightedVariant& variant : all) {
    const bool is_rare =
        entry_counts[variant.row] <= longer_for_dosages * sparse_share() * samples();
    (is_rare ? rare : dense).push_back(variant);
    if (is_rare) shapes.push_back({entry_counts[variant.row], RareCoding(variant).centre()});
  }

  m_floats.add(dosages, dense);
  m_rare.add(shapes, [&](Index index, Entry* entries) {
    const RareCoding coding(rare[index]);
    const float* row = dosages + rare[index].row * samples();
    for (std::int32_t sample = 0; sample < samples(); ++sample)
      if (row[sample] != coding.common)
        *entries++ = {sample, coding.value(std::isnan(row[sample]) ? coding.mean : row[sample])};
  });
  if (std::ranges::any_of(all, [](const auto& variant) { return variant.missing > 0; })) {
    // Packing marks the missing dosages truly, whatever it makes of the fractional ones.
    std::vector<std::uint8_t> packed(variants * row_bytes(samples()));
    pack(dosages, variants, samples(), packed.data());
    count_missing({packed.data(), variants, samples()}, all);
  }
  m_variants += variants;
}

void GrmAccumulator::add_common(const Calls& calls, std::vector<WeightedVariant> variants) {
  const auto gappy = std::ranges::stable_partition(variants, [&](const WeightedVariant& variant) {
    return variant.missing < often_missing * samples();
  });
  if (m_floats.suits_int16(gappy)) {
    m_floats.add(calls, gappy);
    variants.erase(gappy.begin(), gappy.end());
  }
  add_dense(calls, variants, m_values);
  add_missing_correction(calls, variants, m_values);
}

void GrmAccumulator::add_dense(const Calls& calls, std::span<const WeightedVariant> variants,
                               PairSums& sums) {
  const double share = calls.variants / std::max<double>(m_expected_variants, calls.variants);
  if (!add_popcount_product(calls, variants, share, m_scratch, sums))
    add_int8_product(calls, variants, m_scratch, sums);
}

void GrmAccumulator::count_missing(const Calls& calls, std::span<const WeightedVariant> variants) {
  if (!m_counts_pairs) return;
  count_missing_before_band(calls, variants);
  const double most_entries = shorter_for_missing * sparse_share() * samples();
  std::vector<WeightedVariant> often;
  std::vector<Index> rows;
  std::vector<SparseProduct::Shape> shapes;
  for (const WeightedVariant& variant : variants) {
    if (variant.missing == 0) continue;
    m_saw_missing = true;
    if (variant.missing > most_entries) {
      often.push_back({variant.row, 1, 0, 1, 1, variant.missing, {0, 1, 0, 0}});
    } else {
      rows.push_back(variant.row);
      shapes.push_back({variant.missing, 0});
    }
  }
  m_saw_often_missing |= !often.empty();
  add_dense(calls, often, m_both_missing);
  m_rarely_missing.add(shapes, [&](Index index, Entry* entries) {
    visit_calls(
        calls, rows[index], [](auto word) { return places_of(missing_call, word); },
        [&](Index sample, int) { *entries++ = {std::int32_t(sample), 1}; });
  });
}

// A pair's count needs both samples' own, and the products leave only those of the band's rows.
void GrmAccumulator::count_missing_before_band(const Calls& calls,
                                               std::span<const WeightedVariant> variants) {
  const Index first = m_values.band().first;
  if (first == 0) return;
  std::vector<std::vector<std::int32_t>> counts(thread_count());
  parallel_for(ceil_div(std::ssize(variants), 64), [&](Index run, int worker) {
    counts[worker].resize(samples());
    for (Index index = 64 * run; index < std::min(64 * run + 64, std::ssize(variants)); ++index) {
      if (variants[index].missing == 0) continue;
      visit_calls(
          calls, variants[index].row, [](auto word) { return places_of(missing_call, word); },
          [own = counts[worker].data()](Index sample, int) { ++own[sample]; });
    }
  });
  for (const auto& own : counts)
    for (Index sample = 0; sample < std::min(first, std::ssize(own)); ++sample)
      m_both_missing.diagonal(sample) += own[sample];
}

// The last sparse products are added here, so that they cost no pass of their own over the pairs.
GrmAccumulator::Outcome GrmAccumulator::finish(bool keeps_counts) {
  m_scratch = {};
  m_floats.flush();
  std::optional<SparseProduct::Rows> lists[2];
  parallel_for(2,
               [&](Index index, int) { lists[index].emplace(index ? m_rarely_missing : m_rare); });
  const SparseProduct::Rows &rare = *lists[0], &rarely_missing = *lists[1];
  const Index first = m_values.band().first, last = m_values.band().last;
  std::vector<double> missing(last);
  for (Index sample = 0; sample < last; ++sample)
    missing[sample] = std::rint(m_both_missing.diagonal(sample)) + rarely_missing.entries(sample);
  const bool has_counts = m_saw_often_missing || m_rarely_missing.has_flushed();

  std::vector<Index> uncalled(last), first_uncalled(last);
  parallel_ranges(last - first, 32, [&](Index begin, Index end) {
    std::vector<double> sums_of_row(first + end), counts_of_row(first + end, m_variants);
    for (Index row = first + begin; row < first + end; ++row) {
      double *sums = sums_of_row.data(), *counts = counts_of_row.data();
      rare.fill(row, sums);
      if (m_saw_missing) rarely_missing.fill(row, counts);
      uncalled[row] = simd::vectorised([&, row, missed = missing.data()](auto) {
        if (m_saw_missing) {
          float* stored = m_both_missing.row(row);
          const double called = m_variants - missed[row];
          if (has_counts)
            for (Index column = 0; column < row; ++column) counts[column] += stored[column];
          for (Index column = 0; column < row; ++column)
            counts[column] = std::rint(counts[column] + called - missed[column]);
          counts[row] = called;
          if (keeps_counts) std::copy_n(counts, row + 1, stored);
        }
        float* values = m_values.row(row);
        values[row] = 0;
        sums[row] += m_values.diagonal(row);
        Index none = 0;
        for (Index column = 0; column <= row; ++column) {
          const double divisor = counts[column] > 0 ? counts[column] : HUGE_VAL;
          values[column] = static_cast<float>((values[column] + sums[column]) / divisor);
          none += counts[column] <= 0;
        }
        return none;
      });
      if (uncalled[row]) first_uncalled[row] = std::find(counts, counts + row, 0) - counts;
    }
  });
  Outcome outcome{m_saw_missing && keeps_counts, 0, 0};
  for (Index row = last; row-- > first;) {
    outcome.uncalled_pairs += uncalled[row];
    if (uncalled[row]) outcome.first_uncalled = packed_size(row) + first_uncalled[row];
  }
  return outcome;
}

}  // namespace heritas
