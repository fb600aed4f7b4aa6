// Rows of counts from 0 to 2, each less its own mean: D (rows x samples), times blocks of vectors
// both ways. The sums are exact in integers, so the only error is the rounding of the vectors.
#pragma once

#include <optional>
#include <vector>

#include "heritas/genotypes/calls.hpp"
#include "heritas/genotypes/product/limbs.hpp"

namespace heritas {

class DenseRows {
 public:
  // Counts 2 at each of a variant's calls with the code `two`, 1 at `one`, and otherwise 0.
  struct Row {
    Index variant;
    Code one;
    std::optional<Code> two;
    double mean;
  };

  DenseRows(const Calls& calls, const std::vector<Row>& rows);

  Index rows() const { return std::ssize(m_means); }

  // D V (rows x vectors)
  Matrix times(const Limbs& by_sample) const;
  // out (samples x vectors) += D'U, with `constant` added to every row.
  void add_transposed_times(ConstView<double> by_row, int limbs, const Eigen::RowVectorXd& constant,
                            View<double> out) const;

 private:
  Index bands() const;
  Index strips() const;
  Index height(Index band) const;
  std::uint8_t* tile(Index band, Index strip) const;

  Index m_samples;
  std::vector<double> m_means;
  Buffer<std::uint8_t> m_tiles;
};

}  // namespace heritas
