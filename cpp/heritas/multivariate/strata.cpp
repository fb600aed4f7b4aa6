#include "heritas/multivariate/strata.hpp"

namespace heritas {
namespace {

// tr(A dG B dG') for every two parameters of one matrix.
Matrix pair_products(const Matrix& first, const Matrix& second) {
  const Index traits = first.rows();
  Matrix products = Matrix::Zero(pair_count(traits), pair_count(traits));
  for (Index a = 0; a < traits; ++a)
    for (Index b = 0; b < traits; ++b)
      for (Index c = 0; c < traits; ++c)
        for (Index d = 0; d < traits; ++d)
          products(pair_index(a, b), pair_index(c, d)) += first(a, c) * second(b, d);
  return products;
}

}  // namespace

std::optional<Evaluation> StrataModel::evaluate(const Vector& point) {
  const Matrices matrices = unpack(point, traits());
  const Index pairs = pair_count(traits());
  Evaluation result{0, Vector::Zero(parameters()), Matrix::Zero(parameters(), parameters()),
                    1e-13 * m_df.sum() * traits()};
  for (Index stratum = 0; stratum < m_df.size(); ++stratum) {
    const auto weights = m_coefficients.row(stratum);
    Matrix expected = Matrix::Zero(traits(), traits());
    for (Index k = 0; k < terms(); ++k) expected += weights[k] * matrices[k];
    const auto root = cholesky_root(expected);
    if (!root) return std::nullopt;

    const Matrix whitening = lower_inverse(*root), inverse = cross(whitening, whitening);
    const Matrix observed = congruent(m_mean_squares[stratum], inverse);
    const double half = m_df[stratum] / 2;
    result.log_likelihood -= half * (2 * root->diagonal().array().log().sum() +
                                     inverse.cwiseProduct(m_mean_squares[stratum]).sum());
    const Vector score = half * pack_gradient({observed - inverse});
    const Matrix information = half * pair_products(inverse, observed);
    for (Index k = 0; k < terms(); ++k) {
      result.score.segment(k * pairs, pairs) += weights[k] * score;
      for (Index l = 0; l < terms(); ++l)
        result.information.block(k * pairs, l * pairs, pairs, pairs) +=
            weights[k] * weights[l] * information;
    }
  }
  return result;
}

}  // namespace heritas
