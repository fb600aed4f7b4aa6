#include "heritas/multivariate/dense.hpp"

#include "heritas/linalg/blas.hpp"
#include "heritas/linalg/cholesky.hpp"
#include "heritas/parallel.hpp"

namespace heritas {
namespace {

using Dense = Blas<double>;

constexpr Index grain = 64;

}  // namespace

DenseModel::DenseModel(std::vector<PackedSymmetric> grms, const Matrix& values,
                       const Matrix& columns, const Flags& applies)
    : RecordModel(values, std::ssize(grms) + 1),
      m_grms(std::move(grms)),
      m_square(is_seen().count()),
      m_design(Matrix::Zero(m_square.size(), applies.count())) {
  for (Index record = 0; record < records(); ++record) {
    for (Index trait = 0, effect = 0; trait < traits(); ++trait) {
      const bool is_cell = is_seen()(record, trait);
      for (Index column = 0; column < columns.cols(); ++column) {
        if (!applies(column, trait)) continue;
        if (is_cell) m_design(std::ssize(m_record), effect) = columns(record, column);
        ++effect;
      }
      if (!is_cell) continue;
      m_record.push_back(record);
      m_trait.push_back(trait);
    }
  }
}

inline double DenseModel::kinship(Index term, Index later, Index earlier) const {
  if (term == std::ssize(m_grms)) return m_record[later] == m_record[earlier];
  return m_grms[term].row(m_record[later])[m_record[earlier]];
}

std::optional<double> DenseModel::factor(const Matrices& matrices) {
  auto v = m_square.matrix();
  parallel_ranges(m_square.size(), grain, [&](Index begin, Index end) {
    Dense::gemm(1, m_design.middleRows(begin, end - begin), Op::plain, m_design.topRows(end),
                Op::transposed, 0, v.block(begin, 0, end - begin, end));
    for (Index row = begin; row < end; ++row)
      for (Index term = 0; term < terms(); ++term)
        for (Index cell = 0; cell <= row; ++cell)
          v(row, cell) += matrices[term](m_trait[row], m_trait[cell]) * kinship(term, row, cell);
  });
  if (!Cholesky<double>::factor(m_square)) return std::nullopt;
  m_absorbed = Cholesky<double>::solve(m_square, m_design);
  Matrix root = product(m_design, Op::transposed, m_absorbed);
  if (!Dense::potrf(root)) return std::nullopt;
  Dense::trsm(Side::right, root, Op::transposed, m_absorbed);
  return 2 * (v.diagonal().array().log().sum() + root.diagonal().array().log().sum());
}

Matrices DenseModel::traces() {
  Cholesky<double>::invert_factor(m_square);
  Cholesky<double>::complete_inverse(m_square);
  auto p = m_square.matrix();
  Matrices sums(terms(), Matrix::Zero(traits(), traits()));
  std::vector<Matrices> parts(ceil_div(m_square.size(), grain), sums);
  parallel_ranges(m_square.size(), grain, [&](Index begin, Index end) {
    Dense::gemm(-1, m_absorbed.middleRows(begin, end - begin), Op::plain, m_absorbed.topRows(end),
                Op::transposed, 1, p.block(begin, 0, end - begin, end));
    for (Index row = begin; row < end; ++row) {
      p(row, row) /= 2;
      for (Index term = 0; term < terms(); ++term) {
        double* own = &parts[begin / grain][term](m_trait[row], 0);
        for (Index cell = 0; cell <= row; ++cell)
          own[m_trait[cell]] += p(row, cell) * kinship(term, row, cell);
      }
    }
  });
  for (const Matrices& part : parts)
    for (Index term = 0; term < terms(); ++term) sums[term] += part[term] + part[term].transpose();
  return sums;
}

Matrix DenseModel::on_all_cells(const Matrix& seen) const {
  Matrix block = Matrix::Zero(records() * traits(), seen.cols());
  for (Index cell = 0; cell < seen.rows(); ++cell)
    block.row(m_record[cell] * traits() + m_trait[cell]) = seen.row(cell);
  return block;
}

Matrix DenseModel::project(const Matrix& block) const {
  Matrix seen(m_square.size(), block.cols());
  for (Index cell = 0; cell < seen.rows(); ++cell)
    seen.row(cell) = block.row(m_record[cell] * traits() + m_trait[cell]);
  return on_all_cells(Cholesky<double>::solve(m_square, seen) -
                      product(m_absorbed, Op::plain, product(m_absorbed, Op::transposed, seen)));
}

Matrix DenseModel::relate(Index term, const Matrix& block) const {
  return m_grms[term].multiply(block);
}

Matrix DenseModel::draw(Random& random, Index count) const {
  Matrix seen = random.normals(m_square.size(), count);
  Dense::trmm(1, Side::left, m_square.matrix(), Op::plain, seen);
  return on_all_cells(seen);
}

}  // namespace heritas
