#include "heritas/reml/trace_probes.hpp"

#include <random>

#include "heritas/reml/driver.hpp"

namespace heritas {
namespace {

Vector column_products(const Matrix& a, const Matrix& b) {
  Eigen::RowVectorXd sums = Eigen::RowVectorXd::Zero(a.cols());
  for (Index row = 0; row < a.rows(); ++row) sums += a.row(row).cwiseProduct(b.row(row));
  return sums;
}

}  // namespace

TraceProbes::TraceProbes(const ProjectedGrms& grms) : m_trace_products(grms.trace_products()) {
  std::mt19937 random;
  const auto sign = [&] { return random() & 1 ? 1.0 : -1.0; };
  const Matrix probes = grms.project(Matrix::NullaryExpr(grms.samples(), count, sign));
  const MatrixOf<float> narrow = probes.cast<float>();
  for (const PackedSymmetric& grm : grms.grms())
    m_products.push_back(grms.project(grm.multiply_float(narrow).cast<double>()));
  m_products.push_back(probes);

  const Index components = grms.components();
  m_overlaps.assign(count, Matrix(components, components));
  Matrix total(components, components);
  for (Index i = 0; i < components; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const Vector overlaps = column_products(m_products[i], m_products[j]);
      total(i, j) = total(j, i) = overlaps.sum();
      for (Index probe = 0; probe < count; ++probe)
        m_overlaps[probe](i, j) = m_overlaps[probe](j, i) = overlaps[probe];
    }
  }
  m_regression = pseudo_inverse(total);
}

TraceProbes::Estimate TraceProbes::estimate(const Matrix& projected_probes) const {
  Matrix by_probe(count, std::ssize(m_products));
  for (Index i = 0; i < by_probe.cols(); ++i)
    by_probe.col(i) = column_products(projected_probes, m_products[i]);
  const Vector slopes = m_regression * by_probe.colwise().sum().transpose();
  for (Index probe = 0; probe < count; ++probe) by_probe.row(probe) -= m_overlaps[probe] * slopes;
  return {m_trace_products * slopes + by_probe.colwise().mean().transpose(), by_probe};
}

}  // namespace heritas
