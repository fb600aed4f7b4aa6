// Some variants, made ready for products with blocks of vectors. Z is samples x variants, with
//
//   Z[i][j] = scale[j] * (x[i][j] - centre[j]), or 0 where the call is missing.
#pragma once

#include <memory>

#include "heritas/genotypes/product/limbs.hpp"
#include "heritas/genotypes/product/sparse_rows.hpp"
#include "heritas/linalg/by_rows.hpp"

namespace heritas {

// V (samples x vectors) in the forms that blocks multiply by, made once for all of them.
struct SampleVectors {
  SampleVectors(ConstView<double> block, int limb_count)
      : limbs(block, limb_count), floats(block), totals(column_sums(block)) {}

  Limbs limbs;
  PaddedFloats floats;
  Eigen::RowVectorXd totals;

  // V', padded as add_row_products() needs. It is made when it is first asked for.
  ConstView<float> as_rows() const;

 private:
  mutable Buffer<float> m_rows;
};

class GenotypeBlock {
 public:
  virtual ~GenotypeBlock() = default;
  virtual Index samples() const = 0;
  virtual Index variants() const = 0;
  // Z'V (variants x vectors)
  virtual Matrix transposed_times(const SampleVectors& by_sample) const = 0;
  // out (samples x vectors) += Z U
  virtual void add_times(ConstView<double> by_variant, int limbs, View<double> out) const = 0;
};

// A variant's carriers and missing calls are listed if they are at most this share of samples;
// so are a commoner variant's missing calls. More of them take a dense row of their own.
constexpr double sparse_share = 1.0 / 32;

std::shared_ptr<GenotypeBlock> block_of_calls(const Calls& calls, const double* centre,
                                              const double* scale);

// `dosages` is variants x samples, with NaN for missing. The products are in float32.
std::shared_ptr<GenotypeBlock> block_of_dosages(ConstView<float> dosages, const double* centre,
                                                const double* scale);

// out (samples) = the sum over variants of values[4 * variant + code].
void sum_by_sample(const Calls& calls, const float* values, double* out);

}  // namespace heritas
