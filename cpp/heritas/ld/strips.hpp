// Strips: small groups of variants, laid out so that two of them give a tile of
//
//   r2_jk = (z_j . z_k)^2 / (z_j . z_j  z_k . z_k),   z = allele counts less their mean.
//
// A constant variant has r2 = 0 with every other.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "heritas/buffer.hpp"
#include "heritas/genotypes/calls.hpp"
#include "heritas/simd/popcount.hpp"

namespace heritas::ld {

// A missing call takes its variant's mean (ldsc, LDAK, GCTA), or each pair of variants uses the
// samples called in both (PLINK).
enum class Missing { mean, pairwise };

using simd::Reach;

// Up to 64 variants of hard calls, counting the minor allele. All sums are exact integers.
// Common variants meet in popcount tiles. A rare variant's carriers, and any variant's missing
// calls, are lists of samples to look up in the other strip, so they cost by their number.
class CallStrip {
 public:
  static constexpr Index width = simd::popcount_lanes;
  static constexpr Index tiles_per_task = 16;

  // `counts` has each variant's number of samples with each code.
  static bool is_rare(const std::int32_t* counts);

  // Takes the `chosen` rows of `calls`, which are all rare or all common.
  void fill(const Calls& calls, const std::int32_t* counts, std::span<const std::int32_t> chosen);

  // A tile is quickest with the rare strip as its rows.
  bool suits_rows() const { return m_rare; }

  // r2 (width x width): these variants by those of `columns`, at least within `reaches`.
  void correlate(const CallStrip& columns, const Reach* reaches, Missing missing, double* r2) const;

 private:
  template <typename T>
  using PerLane = std::array<T, width>;
  using Counts = std::array<std::int32_t, width * width>;

  // For each lane, a list of places (32 x word + bit) in the planes.
  struct Lists {
    std::vector<std::uint32_t> places;
    std::array<Index, width + 1> starts;

    // Makes room for so many places in each lane, and returns where each lane's go.
    PerLane<Index> reset(const PerLane<Index>& sizes);
    // Lists the bits of one word in every lane.
    void append(const std::uint32_t* bits, Index word, PerLane<Index>& next);
  };

  // Eight samples, a byte to a lane, so that one load reads a sample's calls in every variant.
  struct BytePlanes {
    std::uint8_t planes[3][width];  // One copy, two copies, missing.
  };

  void fill_planes(const Calls& calls, std::span<const std::int32_t> chosen,
                   const PerLane<Code>& major);
  void fill_lists();
  const BytePlanes* byte_planes() const;
  template <int Planes>
  void count_listed(const Lists& lists, Reach wanted, Counts* counts) const;
  void multiply(const CallStrip& columns, const Reach* reaches, Counts& products) const;
  void finish_with_gaps(const CallStrip& columns, const Reach* reaches, const Counts& products,
                        Missing missing, double* r2) const;

  Index m_size = 0, m_samples = 0, m_words = 0;
  bool m_rare = false;
  PerLane<double> m_called, m_sum, m_squares, m_mean, m_precision;
  Buffer<simd::CallPlanes> m_planes;
  Buffer<PerLane<std::uint32_t>> m_gap_plane;
  Lists m_carriers, m_gaps;

  // Built on first use: complete, common variants never need it.
  mutable Buffer<BytePlanes> m_bytes;
  mutable bool m_has_bytes = false;
  mutable std::mutex m_bytes_mutex;
};

// Up to 128 variants of dosages, standardised in float32. Missing dosages take the mean.
class DosageStrip {
 public:
  static constexpr Index width = 128;
  static constexpr Index tiles_per_task = 1;

  // Takes the `chosen` rows of `dosages` (variants x samples, NaN for missing).
  void fill(const float* dosages, Index samples, std::span<const std::int32_t> chosen);
  bool suits_rows() const { return false; }
  void correlate(const DosageStrip& columns, const Reach* reaches, Missing, double* r2) const;

 private:
  Index m_size = 0, m_length = 0;
  Buffer<float> m_values;
};

}  // namespace heritas::ld
