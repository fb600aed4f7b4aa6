#include "heritas/reml/projected_grms.hpp"

#include "heritas/linalg/blas.hpp"
#include "heritas/reml/driver.hpp"

namespace heritas {

ProjectedGrms::ProjectedGrms(std::vector<PackedSymmetric> grms, Matrix basis)
    : m_grms(std::move(grms)), m_basis(std::move(basis)) {
  const Index count = components(), last = count - 1;
  m_trace_products.resize(count, count);
  m_trace_products.topLeftCorner(last, last) = heritas::trace_products(m_grms);
  m_trace_products(last, last) = samples();
  for (Index i = 0; i < last; ++i) {
    m_trace_products(i, last) = m_trace_products(last, i) = m_grms[i].trace();
    m_times_basis.push_back(m_grms[i].multiply(m_basis));
  }
  m_times_basis.push_back(m_basis);

  std::vector<Matrix> within;
  m_basis_traces.resize(count);
  for (Index i = 0; i < count; ++i) {
    within.push_back(product(m_basis, Op::transposed, m_times_basis[i]));
    m_basis_traces[i] = within[i].trace();
    for (Index j = 0; j <= i; ++j) {
      m_trace_products(i, j) += within[i].cwiseProduct(within[j]).sum() -
                                2 * m_times_basis[i].cwiseProduct(m_times_basis[j]).sum();
      m_trace_products(j, i) = m_trace_products(i, j);
    }
  }
}

Matrix ProjectedGrms::project(Matrix block) const {
  block -= product(m_basis, Op::plain, product(m_basis, Op::transposed, block));
  return block;
}

Matrix ProjectedGrms::multiply_each(const Vector& x) const {
  const Matrix column = x;
  Matrix result(samples(), components());
  for (Index i = 0; i < std::ssize(m_grms); ++i) result.col(i) = m_grms[i].multiply(column);
  result.rightCols<1>() = x;
  return project(std::move(result));
}

Matrix ProjectedGrms::times_basis(const Vector& variances) const {
  Matrix result = Matrix::Zero(samples(), m_basis.cols());
  for (Index i = 0; i < components(); ++i) result += variances[i] * m_times_basis[i];
  return result;
}

Vector moment_start(const Matrix& trace_products, const Vector& quadratic_forms) {
  constexpr double largest_share = 0.85;
  const Index last = quadratic_forms.size() - 1;
  Vector start = (pseudo_inverse(trace_products) * quadratic_forms).cwiseMax(0);
  const Vector means = trace_products.col(last) / trace_products(last, last);
  const double total = quadratic_forms[last] / trace_products(last, last);
  const double genetic = start.head(last).dot(means.head(last));
  if (genetic > largest_share * total) start *= largest_share * total / genetic;
  start[last] = total - start.head(last).dot(means.head(last));
  return start;
}

}  // namespace heritas
