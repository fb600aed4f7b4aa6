#include "heritas/ld/scores.hpp"

#include <cmath>

#include "heritas/linalg/blas.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas::ld {
namespace {

// Adding and subtracting this rounds to multiples of about 2^-32 `largest`.
double rounder_for(double largest) {
  return largest > 0 ? std::ldexp(1.5, std::ilogb(largest) + 20) : 0;
}

}  // namespace

ScoreBand::ScoreBand(std::span<const std::int64_t> ends, double bias, const double* annotations,
                     Index categories, double* sums)
    : Band(ends, Missing::mean),
      m_bias(bias),
      m_annotations(annotations, size(), categories),
      m_sums(sums, size(), 1 + categories),
      m_rounders(1 + categories) {
  Eigen::RowVectorXd largest = Eigen::RowVectorXd::Zero(categories);
  for (Index variant = 0; variant < size(); ++variant)
    largest = largest.cwiseMax(m_annotations.row(variant).cwiseAbs());
  m_rounders << rounder_for(1), largest.transpose().unaryExpr(&rounder_for);
  m_sums.col(0).setOnes();
  m_sums.rightCols(categories) = m_annotations;
  for (Index variant = 0; variant < size(); ++variant)
    m_sums.row(variant) = (m_sums.row(variant) + m_rounders.transpose()) - m_rounders.transpose();
}

void ScoreBand::take(const Tile& tile) {
  const Index rows = std::ssize(tile.rows), columns = std::ssize(tile.columns);
  const Index categories = m_annotations.cols();
  Matrix row_shares(rows, 1 + categories), column_shares(columns, 1 + categories);
  simd::vectorised([&, bias = m_bias](auto vector_bytes) {
    using Doubles = simd::Vector<double, vector_bytes>;
    constexpr Index step = vector_bytes / sizeof(double);
    const Index padded = round_up(columns, step);
    alignas(64) double column_sums[DosageStrip::width];
    std::fill_n(column_sums, padded, 0);
    for (Index row = 0; row < rows; ++row) {
      double* r2 = tile.row(row);
      Doubles sums = {};
      for (Index column = 0; column < padded; column += step) {
        const auto raw = simd::load<Doubles>(r2 + column);
        const Doubles adjusted = raw < 0 ? Doubles{} : raw * (1 + bias) - bias;
        simd::store(r2 + column, adjusted);
        simd::store(column_sums + column, simd::load<Doubles>(column_sums + column) + adjusted);
        sums += adjusted;
      }
      double sum = 0;
      for (Index lane = 0; lane < step; ++lane) sum += sums[lane];
      row_shares(row, 0) = sum;
    }
    for (Index column = 0; column < columns; ++column)
      column_shares(column, 0) = column_sums[column];
  });

  if (categories > 0) {
    const Eigen::Map<Matrix> whole(tile.r2, rows, tile.stride);
    const Matrix of_rows = m_annotations(tile.rows, Eigen::all);
    const Matrix of_columns = m_annotations(tile.columns, Eigen::all);
    Blas<double>::gemm(1, whole.leftCols(columns), Op::plain, of_columns, Op::plain, 0,
                       row_shares.rightCols(categories));
    Blas<double>::gemm(1, whole.leftCols(columns), Op::transposed, of_rows, Op::plain, 0,
                       column_shares.rightCols(categories));
  }
  const std::lock_guard lock(m_sums_mutex);
  add_shares(tile.rows, row_shares);
  add_shares(tile.columns, column_shares);
}

void ScoreBand::add_shares(std::span<const std::int32_t> variants, const Matrix& shares) {
  for (Index row = 0; row < shares.rows(); ++row)
    for (Index column = 0; column < shares.cols(); ++column)
      m_sums(variants[row], column) +=
          (shares(row, column) + m_rounders[column]) - m_rounders[column];
}

}  // namespace heritas::ld
