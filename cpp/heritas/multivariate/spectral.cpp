#include "heritas/multivariate/spectral.hpp"

#include "heritas/linalg/blas.hpp"
#include "heritas/parallel.hpp"

namespace heritas {
namespace {

using Dense = Blas<double>;

// The likelihood of several traits has no upper bound where a row's variance reaches 0.
constexpr double least_variance = 1e-6;

// A' diag(weights) B
Matrix weighted_product(const Matrix& a, const Vector& weights, const Matrix& b) {
  return product(a, Op::transposed, Matrix(weights.asDiagonal() * b));
}

}  // namespace

SpectralModel::SpectralModel(Vector eigenvalues, const Matrix& values, Matrix columns,
                             const Flags& applies)
    : RecordModel(values, 2), m_eigenvalues(std::move(eigenvalues)), m_columns(std::move(columns)) {
  for (Index column = 0; column < applies.rows(); ++column)
    for (Index trait = 0; trait < traits(); ++trait)
      if (applies(column, trait)) m_effects.push_back({column, trait});
}

std::optional<double> SpectralModel::factor(const Matrices& matrices) {
  // E alone need not be positive definite, but the mean of the rows' covariances must be.
  const double mean = m_eigenvalues.mean();
  const auto found = canonical(matrices[0], mean * matrices[0] + matrices[1]);
  if (!found) return std::nullopt;
  m_canonical = *found;
  const Vector centred = m_eigenvalues.array() - mean;
  const Matrix variances = centred.lazyProduct(found->values.transpose()).array() + 1;
  if (!(variances.minCoeff() > least_variance)) return std::nullopt;
  m_weights = variances.cwiseInverse();
  const double log_determinant =
      records() * found->base_log_determinant + variances.array().log().sum();
  if (m_effects.empty()) return log_determinant;

  const Index count = std::ssize(m_effects);
  m_whitening.setZero(count, count);
  for (Index j = 0; j < traits(); ++j) {
    const Matrix gram = weighted_product(m_columns, m_weights.col(j), m_columns);
    const Vector t = found->transform.col(j);
    for (Index e = 0; e < count; ++e)
      for (Index f = 0; f <= e; ++f)
        m_whitening(e, f) += t[m_effects[e].trait] * t[m_effects[f].trait] *
                             gram(m_effects[e].column, m_effects[f].column);
  }
  if (!Dense::potrf(m_whitening)) return std::nullopt;
  Dense::trtri(m_whitening);
  return log_determinant - 2 * m_whitening.diagonal().array().log().sum();
}

Matrix SpectralModel::solve(const Matrix& values) const {
  const Matrix weighted = product(values, Op::plain, m_canonical.transform).cwiseProduct(m_weights);
  return product(weighted, Op::plain, m_canonical.transform, Op::transposed);
}

Matrix SpectralModel::project(const Matrix& block) const {
  const Index count = std::ssize(m_effects);
  Matrix projected(block.rows(), block.cols());
  for (Index vector = 0; vector < block.cols(); ++vector) {
    Matrix solved = solve(with_rows(block.col(vector), records()));
    if (count > 0) {
      Matrix table = product(m_columns, Op::transposed, solved), effects(count, 1);
      for (Index e = 0; e < count; ++e)
        effects(e, 0) = table(m_effects[e].column, m_effects[e].trait);
      effects = product(m_whitening, Op::transposed, product(m_whitening, Op::plain, effects));
      table.setZero();
      for (Index e = 0; e < count; ++e)
        table(m_effects[e].column, m_effects[e].trait) = effects(e, 0);
      solved -= solve(product(m_columns, Op::plain, table));
    }
    projected.col(vector) = with_rows(solved, block.rows());
  }
  return projected;
}

Matrix SpectralModel::relate(Index, const Matrix& block) const {
  return m_eigenvalues.asDiagonal() * block;
}

Matrix SpectralModel::draw(Random& random, Index count) const {
  Matrix block(m_weights.size(), count);
  for (Index vector = 0; vector < count; ++vector) {
    const Matrix scaled = random.normals(records(), traits()).cwiseQuotient(m_weights.cwiseSqrt());
    block.col(vector) = with_rows(product(scaled, Op::plain, m_canonical.inverse), block.rows());
  }
  return block;
}

Matrices SpectralModel::traces() {
  Matrices sums = absorbed_traces();
  sums[0].diagonal() += m_weights.transpose().lazyProduct(m_eigenvalues);
  sums[1].diagonal() += m_weights.colwise().sum();
  for (Matrix& sum : sums) sum = congruent(sum, m_canonical.transform.transpose());
  return sums;
}

// P = V^-1 - H H', where canonical trait j has the rows H_j = diag(w_j) X C_j.
Matrices SpectralModel::absorbed_traces() const {
  const Index count = std::ssize(m_effects), width = traits(), grain = 128;
  const Matrices zeros(2, Matrix::Zero(width, width));
  if (count == 0) return zeros;
  Matrix collapsed = Matrix::Zero(m_columns.cols(), width * count);
  for (Index e = 0; e < count; ++e) {
    const Vector column = m_whitening.col(e);
    for (Index j = 0; j < width; ++j)
      collapsed.row(m_effects[e].column).segment(j * count, count) +=
          m_canonical.transform(m_effects[e].trait, j) * column;
  }
  std::vector<Matrices> parts(ceil_div(records(), grain), zeros);
  parallel_ranges(records(), grain, [&](Index begin, Index end) {
    const Matrix h = product(m_columns.middleRows(begin, end - begin), Op::plain, collapsed);
    for (Index row = begin; row < end; ++row) {
      const Eigen::Map<const Matrix> own(&h(row - begin, 0), width, count);
      const Vector w = m_weights.row(row);
      const Matrix gram =
          w.asDiagonal() * product(own, Op::plain, own, Op::transposed) * w.asDiagonal();
      parts[begin / grain][0] -= m_eigenvalues[row] * gram;
      parts[begin / grain][1] -= gram;
    }
  });
  Matrices sums = zeros;
  for (const Matrices& part : parts)
    for (Index term : {0, 1}) sums[term] += part[term];
  return sums;
}

// W is never formed. With F = [F_G F_E] and M_j = F' diag(w_j) F, the columns that put F's column f
// in trait b and its column g in trait d have the product sum_j T_bj T_dj M_j[f, g].
Matrix SpectralModel::information(const Matrices& related) const {
  const Index width = traits(), pairs = pair_count(width), both = 2 * width;
  Matrix f(records(), both), moments(width, both * both), outer(pairs, width);
  f << related[0], related[1];
  const auto fill = [&](Index begin, Index end) {
    for (Index j = begin; j < end; ++j)
      moments.row(j) = with_rows(weighted_product(f, m_weights.col(j), f), 1);
  };
  parallel_ranges(width, f.size() < 50'000 ? width : 1, fill);
  for (Index b = 0; b < width; ++b)
    for (Index d = 0; d <= b; ++d)
      outer.row(pair_index(b, d)) =
          m_canonical.transform.row(b).cwiseProduct(m_canonical.transform.row(d));
  const Matrix products = product(outer, Op::plain, moments);

  Matrix result = Matrix::Zero(parameters(), parameters());
  for (Index b = 0; b < width; ++b)
    for (Index first = 0; first < both; ++first)
      for (Index d = 0; d < width; ++d) {
        const double* source = &products(pair_index(b, d), first * both);
        double* target = &result(first / width * pairs + pair_index(first % width, b), 0);
        for (Index c = 0; c < width; ++c) {
          target[pair_index(c, d)] += source[c] / 2;
          target[pairs + pair_index(c, d)] += source[width + c] / 2;
        }
      }
  if (m_effects.empty()) return result;
  const Matrix absorbed = product(m_whitening, Op::plain, effects_of_working(f));
  return result - product(absorbed, Op::transposed, absorbed) / 2;
}

Matrix SpectralModel::effects_of_working(const Matrix& related) const {
  const Index width = traits();
  const Matrix& t = m_canonical.transform;
  Matrix result = Matrix::Zero(std::ssize(m_effects), parameters());
  for (Index j = 0; j < width; ++j) {
    const Matrix moments = weighted_product(m_columns, m_weights.col(j), related);
    for (Index e = 0; e < result.rows(); ++e)
      for (Index f = 0; f < 2 * width; ++f)
        for (Index b = 0; b < width; ++b)
          result(e, f / width * pair_count(width) + pair_index(f % width, b)) +=
              t(m_effects[e].trait, j) * t(b, j) * moments(m_effects[e].column, f);
  }
  return result;
}

}  // namespace heritas
