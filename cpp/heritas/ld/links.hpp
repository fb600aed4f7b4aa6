// The graph that links j and k when r2_jk >= threshold, a bit for each pair in the band, and the
// two greedy rules that break its links.
#pragma once

#include <atomic>

#include "heritas/ld/band.hpp"

namespace heritas::ld {

class LinkBand : public Band {
 public:
  LinkBand(std::span<const std::int64_t> ends, double threshold, Missing missing);

  // Thinning drops each variant for which this holds.
  bool has_later_link(Index variant) const;

  // For each window [starts[w], stops[w]) in turn, sweeps its kept variants until none are linked.
  // In a sweep each meets its first later link, and the one of lower `maf` goes; on a tie, the
  // later.
  void prune(std::span<const std::int64_t> starts, std::span<const std::int64_t> stops,
             const double* maf, bool* kept) const;

 private:
  void take(const Tile& tile) override;

  // The first kept variant after `variant` that is linked to it, or size().
  Index first_link(Index variant, const bool* kept) const;

  double m_threshold;
  // Pair (j, k) is bit k % 64 of word m_origins[j] + k / 64.
  std::vector<Index> m_origins;
  std::vector<std::atomic<std::uint64_t>> m_words;
};

}  // namespace heritas::ld
