// The genomic relationship matrix, from blocks of variants:
//
//   A_ik = sum_j w_j (x_ij - mean_j)(x_kj - mean_j) / N_ik,
//
// over the N_ik variants that are called in both samples. Each variant takes the cheapest exact
// route: sparse if it is rare, else integer tiles for hard calls. Dosages, and calls that are often
// missing, are multiplied as real numbers.
#pragma once

#include <span>

#include "heritas/genotypes/calls.hpp"
#include "heritas/relatedness/float_product.hpp"
#include "heritas/relatedness/sparse_product.hpp"

namespace heritas {

class GrmAccumulator {
 public:
  // `values` and `counts` are the band's zeroed rows. `counts` stays untouched while no call is
  // missing. If it is null, N_ik is the number of variants for every pair. Blocks hold every
  // sample, so that a variant takes the same route in every band. `variants` is how many will come
  // in all.
  GrmAccumulator(const TriangleBand& band, Index variants, float* values, float* counts);
  GrmAccumulator(const GrmAccumulator&) = delete;

  // Weights must be positive and finite.
  void add_calls(const Calls& calls, const double* means, const double* weights);
  void add_dosages(const float* dosages, Index variants, const double* means,
                   const double* weights);

  struct Outcome {
    bool has_counts;                       // `counts` now holds N
    Index uncalled_pairs, first_uncalled;  // those with N_ik = 0, and a place in the triangle
  };
  // Leaves A in `values`, with 0 where N_ik = 0. Counts that are not kept are seldom touched.
  Outcome finish(bool keeps_counts);

  Index samples() const { return m_values.band().samples; }

 private:
  void add_common(const Calls& calls, std::vector<WeightedVariant> variants);
  void add_dense(const Calls& calls, std::span<const WeightedVariant> variants, PairSums& sums);
  void count_missing(const Calls& calls, std::span<const WeightedVariant> variants);
  void count_missing_before_band(const Calls& calls, std::span<const WeightedVariant> variants);

  PairSums m_values, m_both_missing;
  bool m_counts_pairs, m_saw_missing = false, m_saw_often_missing = false;
  Index m_expected_variants, m_variants = 0;
  SparseProduct m_rare{m_values}, m_rarely_missing{m_both_missing};
  FloatProduct m_floats{m_values, m_expected_variants};
  Buffer<std::uint32_t> m_scratch;
};

}  // namespace heritas
