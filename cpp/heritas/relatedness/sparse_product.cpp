#include "heritas/relatedness/sparse_product.hpp"

#include <numeric>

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

SparseProduct::Rows::Rows(const SparseProduct& held)
    : m_entries(held.m_entries.data()),
      m_starts(held.m_sums.band().samples + 1),
      m_offsets(held.m_sums.band().samples) {
  const auto is_in_band = [band = held.m_sums.band()](const Entry& entry) {
    return band.first <= entry.sample && entry.sample < band.last;
  };
  for (const Entry& entry : held.m_entries) m_starts[entry.sample + 1] += is_in_band(entry);
  std::partial_sum(m_starts.begin(), m_starts.end(), m_starts.begin());
  m_prefixes.reserve(m_starts.back() + ahead);
  std::fill_n(m_prefixes.data() + m_starts.back(), ahead, Prefix{});
  std::vector<Index> next(m_starts);
  for (Index variant = 0; variant < std::ssize(held.m_centres); ++variant) {
    const double centre = held.m_centres[variant];
    const std::int32_t first = held.m_starts[variant];
    m_constant += centre * centre;
    for (std::int32_t own = first; own < held.m_starts[variant + 1]; ++own) {
      const Entry& entry = m_entries[own];
      if (is_in_band(entry)) m_prefixes[next[entry.sample]++] = {first, own};
      m_offsets[entry.sample] -= centre * entry.value;
    }
  }
}

void SparseProduct::Rows::fill(Index row, double* totals) const {
  simd::vectorised(
      [&, entries = m_entries, prefixes = m_prefixes.data(), offsets = m_offsets.data()](auto) {
        const double row_offset = m_constant + offsets[row];
        for (Index column = 0; column <= row; ++column)
          totals[column] = row_offset + offsets[column];
        for (Index index = m_starts[row]; index < m_starts[row + 1]; ++index) {
          const Prefix coming = prefixes[index + ahead];
          for (Index entry = coming.first; entry < coming.own + entries_in_a_line;
               entry += entries_in_a_line)
            __builtin_prefetch(entries + entry);
          const auto [first, own] = prefixes[index];
          const double value = entries[own].value;
          for (Index other = first; other <= own; ++other)
            totals[entries[other].sample] += value * entries[other].value;
        }
      });
}

void SparseProduct::flush() {
  const Rows rows(*this);
  const Index first = m_sums.band().first;
  parallel_ranges(m_sums.band().last - first, 32, [&](Index begin, Index end) {
    std::vector<double> buffer(first + end);
    for (Index row = first + begin; row < first + end; ++row) {
      rows.fill(row, buffer.data());
      simd::vectorised([&, totals = buffer.data()](auto) {
        m_sums.add(row, 0, row + 1, [&](Index column) { return totals[column]; });
      });
    }
  });
  m_entries.clear();
  m_starts.resize(1);
  m_centres.clear();
  m_has_flushed = true;
}

}  // namespace heritas
