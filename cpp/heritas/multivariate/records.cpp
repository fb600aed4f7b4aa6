#include "heritas/multivariate/records.hpp"

#include <stdexcept>

#include "heritas/linalg/blas.hpp"
#include "heritas/parallel.hpp"

namespace heritas {
namespace {

// The half of the score that depends on the data. The residual's F is R itself.
Vector quadratic_forms(const Matrices& related) {
  Matrices forms;
  for (const Matrix& term : related) forms.push_back(product(related.back(), Op::transposed, term));
  return pack_gradient(forms) / 2;
}

}  // namespace

RecordModel::RecordModel(const Matrix& values, Index terms)
    : CovarianceModel(values.cols(), terms),
      m_is_seen(!values.array().isNaN()),
      m_values(with_rows(m_is_seen.select(values, 0), values.size())) {}

std::optional<Evaluation> RecordModel::evaluate(const Vector& point) {
  const auto log_determinant = factor(unpack(point, traits()));
  if (!log_determinant) return std::nullopt;
  const Matrix projected = project(m_values);
  const Matrices related = relate_each(projected).front();
  Matrix average = information(related);
  return Evaluation{-(*log_determinant + m_values.cwiseProduct(projected).sum()) / 2,
                    quadratic_forms(related) - pack_gradient(traces()) / 2, std::move(average),
                    1e-10 * m_values.size()};
}

std::vector<Matrices> RecordModel::relate_each(const Matrix& projected) const {
  std::vector<Matrices> related(projected.cols());
  const Matrix wide = with_rows(projected, records());
  for (Index term = 0; term < terms(); ++term) {
    const Matrix whole = term + 1 < terms() ? relate(term, wide) : wide;
    for (Index column = 0; column < projected.cols(); ++column) {
      const Matrix own = with_rows(whole, projected.rows()).col(column);
      related[column].emplace_back(with_rows(own, records()));
    }
  }
  return related;
}

Matrix RecordModel::information(const Matrices& related) const {
  const Index width = traits();
  Matrix working = Matrix::Zero(records() * width, parameters());
  for (Index term = 0; term < terms(); ++term)
    for (Index record = 0; record < records(); ++record)
      for (Index a = 0; a < width; ++a)
        for (Index b = 0; b < width; ++b)
          working(record * width + a, term * pair_count(width) + pair_index(a, b)) =
              related[term](record, b);
  return product(working, Op::transposed, project(working)) / 2;
}

Matrix RecordModel::one_step_estimates(const Vector& point, Index replicates, std::uint32_t seed) {
  if (!factor(unpack(point, traits())))
    throw std::invalid_argument("the null model's covariance must be positive definite");
  Matrix scores(1 + replicates, parameters());
  scores.row(0) = quadratic_forms(relate_each(project(m_values)).front());
  parallel_ranges(replicates, batch(), [&](Index begin, Index end) {
    Random random(seed, 1 + begin);
    const std::vector<Matrices> related = relate_each(project(draw(random, end - begin)));
    for (Index row = begin; row < end; ++row)
      scores.row(1 + row) = quadratic_forms(related[row - begin]);
  });

  // The expected information is the mean of the average information. It comes from draws of its
  // own, so that the step treats the data just as it treats each replicate.
  const Index draws = std::clamp<Index>(replicates / 25, 8, 20);
  Random random(seed, 0);
  Matrix expected = Matrix::Zero(parameters(), parameters());
  for (const Matrices& related : relate_each(project(draw(random, draws))))
    expected += information(related) / draws;

  scores.rowwise() -= pack_gradient(traces()).transpose() / 2;
  return product(scores, Op::plain, pseudo_inverse(expected)).rowwise() + point.transpose();
}

}  // namespace heritas
