#include "heritas/relatedness/sparse_product.hpp"

#include <numeric>

#include "heritas/buffer.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {

void SparseProduct::add(std::span<const Shape> variants,
                        const std::function<void(Index, Entry*)>& fill) {
  const Index budget = m_sums.band().entry_budget();
  for (Index first = 0, last = 0; first < std::ssize(variants); first = last) {
    const Index held = std::ssize(m_centres);
    for (; last < std::ssize(variants) && m_starts.back() < budget; ++last) {
      m_starts.push_back(static_cast<std::int32_t>(m_starts.back() + variants[last].entries));
      m_centres.push_back(variants[last].centre);
    }
    m_entries.reserve(budget + m_sums.band().samples);
    m_entries.resize(m_starts.back());
    parallel_ranges(last - first, 256, [&](Index begin, Index end) {
      for (Index index = begin; index < end; ++index)
        fill(first + index, m_entries.data() + m_starts[held + index]);
    });
    if (m_starts.back() >= budget) flush();
  }
}

void SparseProduct::flush() {
  if (m_centres.empty()) return;
  const Index samples = m_sums.band().samples, first_row = m_sums.band().first;
  const auto is_in_band = [=, last_row = m_sums.band().last](const Entry& entry) {
    return first_row <= entry.sample && entry.sample < last_row;
  };

  // For each sample, the part of each of its variants' lists that ends with its own entry.
  struct Prefix {
    std::int32_t first, own;
  };
  constexpr Index ahead = 6;
  std::vector<Index> starts(samples + 1);
  for (const Entry& entry : m_entries) starts[entry.sample + 1] += is_in_band(entry);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<Prefix> prefixes(starts.back() + ahead);
  std::fill_n(prefixes.data() + starts.back(), ahead, Prefix{});
  std::vector<Index> next(starts);
  std::vector<double> offsets(samples);
  double constant = 0;
  for (Index variant = 0; variant < std::ssize(m_centres); ++variant) {
    const double centre = m_centres[variant];
    constant += centre * centre;
    for (std::int32_t own = m_starts[variant]; own < m_starts[variant + 1]; ++own) {
      const Entry& entry = m_entries[own];
      if (is_in_band(entry)) prefixes[next[entry.sample]++] = {m_starts[variant], own};
      offsets[entry.sample] -= centre * entry.value;
    }
  }

  parallel_ranges(m_sums.band().last - first_row, 32, [&](Index from, Index to) {
    const Index begin = first_row + from, end = first_row + to;
    std::vector<double> buffer(end);
    simd::vectorised([&, totals = buffer.data(), entries = m_entries.data()](auto) {
      for (Index row = begin; row < end; ++row) {
        const double row_offset = constant + offsets[row];
        for (Index column = 0; column <= row; ++column)
          totals[column] = row_offset + offsets[column];
        for (Index index = starts[row]; index < starts[row + 1]; ++index) {
          __builtin_prefetch(entries + prefixes[index + ahead].first);
          __builtin_prefetch(entries + prefixes[index + ahead].own);
          const auto [first, own] = prefixes[index];
          const double value = entries[own].value;
          for (Index other = first; other <= own; ++other)
            totals[entries[other].sample] += value * entries[other].value;
        }
        m_sums.add(row, 0, row + 1, [&](Index column) { return totals[column]; });
      }
    });
  });
  m_entries.clear();
  m_starts.resize(1);
  m_centres.clear();
}

}  // namespace heritas
