// A block of vectors (rows x vectors) in fixed point, split into signed bytes:
//
//   block[row][vector] = unit[vector] * sum over limb of 256^limb * byte[row][vector][limb]
//
// to within half a unit. Two limbs keep 4.5 digits of a vector's largest entry, and three keep 7.
#pragma once

#include <cstdint>
#include <span>

#include "heritas/buffer.hpp"
#include "heritas/linalg/matrix.hpp"
#include "heritas/simd/panel.hpp"

namespace heritas {

class Limbs {
 public:
  // `weights` has one for each row, or is empty for all ones.
  Limbs(ConstView<double> block, int limbs, std::span<const double> weights = {});

  // A step takes four of each 16 rows: byte j of step 4d + s is row 16d + 4j + s.
  static constexpr Index row_at(Index step, int byte) {
    return step / 4 * 16 + 4 * byte + step % 4;
  }

  Index vectors() const { return m_units.size(); }
  Index columns() const { return vectors() * m_limbs; }

  // sums (columns x 64) += the panel times the rows from `first_row`, a multiple of 16.
  // Meanwhile, as many bytes as the panel has are fetched from `ahead`.
  void multiply(const std::uint8_t* panel, Index steps, Index first_row, std::int32_t* sums,
                const std::uint8_t* ahead) const;

  // Joins the limbs of `sums` into whole numbers of units: out (64 x vectors).
  void join(const std::int32_t* sums, double* out) const;

  const Eigen::RowVectorXd& units() const { return m_units; }
  // The weighted sum of the rounded rows, in units.
  const Eigen::RowVectorXd& totals() const { return m_totals; }

 private:
  Index groups() const { return ceil_div(columns(), simd::Panel::max_columns); }
  std::uint32_t* words(Index group, Index step) const {
    return m_words.data() + (group * m_steps + step) * simd::Panel::max_columns;
  }
  void split(ConstView<double> block, Index begin, Index end, std::span<const double> weights,
             double* totals) const;

  int m_limbs;
  Index m_steps;
  Buffer<std::uint32_t> m_words;
  Eigen::RowVectorXd m_units, m_totals;
};

}  // namespace heritas
