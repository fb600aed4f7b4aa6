#include "heritas/ld/links.hpp"

#include <algorithm>
#include <bit>

#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas::ld {

LinkBand::LinkBand(std::span<const std::int64_t> ends, double threshold, Missing missing)
    : Band(ends, missing), m_threshold(std::max(threshold, 1e-30)), m_origins(ends.size()) {
  Index words = 0;
  for (Index variant = 0; variant < size(); ++variant) {
    m_origins[variant] = words - variant / 64;
    words = m_origins[variant] + ceil_div(end(variant), 64);
  }
  m_words = std::vector<std::atomic<std::uint64_t>>(words);
}

void LinkBand::take(const Tile& tile) {
  simd::vectorised([&, threshold = m_threshold](auto) {
    for (Index row = 0; row < std::ssize(tile.rows); ++row) {
      for (Index start = 0; start < std::ssize(tile.columns); start += 64) {
        const double* r2 = tile.row(row) + start;
        std::uint64_t linked = 0;
        for (Index bit = 0; bit < 64; ++bit)
          linked |= static_cast<std::uint64_t>(r2[bit] >= threshold) << bit;
        for (; linked; linked &= linked - 1) {
          const auto [early, late] =
              std::minmax(tile.rows[row], tile.columns[start + std::countr_zero(linked)]);
          m_words[m_origins[early] + late / 64].fetch_or(std::uint64_t{1} << late % 64,
                                                         std::memory_order_relaxed);
        }
      }
    }
  });
}

bool LinkBand::has_later_link(Index variant) const {
  for (Index word = variant / 64; 64 * word < end(variant); ++word)
    if (m_words[m_origins[variant] + word]) return true;
  return false;
}

Index LinkBand::first_link(Index variant, const bool* kept) const {
  for (Index word = variant / 64; 64 * word < end(variant); ++word) {
    for (std::uint64_t bits = m_words[m_origins[variant] + word]; bits; bits &= bits - 1) {
      const Index other = 64 * word + std::countr_zero(bits);
      if (kept[other]) return other;
    }
  }
  return size();
}

void LinkBand::prune(std::span<const std::int64_t> starts, std::span<const std::int64_t> stops,
                     const double* maf, bool* kept) const {
  // A kept variant needs another look only once the window takes in its next link.
  std::vector<Index> next_link(size(), 0);
  for (std::size_t window = 0; window < starts.size(); ++window) {
    check_interrupt();
    for (bool changed = true; changed;) {
      changed = false;
      for (Index variant = starts[window]; variant < stops[window]; ++variant) {
        if (next_link[variant] >= stops[window] || !kept[variant]) continue;
        const Index other = next_link[variant] = first_link(variant, kept);
        if (other >= stops[window]) continue;
        constexpr double tie = 1e-12;
        kept[maf[variant] < maf[other] - tie ? variant : other] = false;
        changed = true;
      }
    }
  }
}

}  // namespace heritas::ld
