#include "heritas/reml/stochastic/probes.hpp"

#include "heritas/linalg/lanczos.hpp"

namespace heritas {
namespace {

constexpr Index outlier_width = 16, outlier_steps = 4;

// A row for each probe, and one for each pair of probes; a column for each matrix.
struct Draws {
  void append(const Forms& forms) {
    const Index width = forms.front().rows(), count = std::ssize(forms);
    Index pair = cross.rows();
    own.conservativeResize(own.rows() + width, count);
    cross.conservativeResize(pair + packed_size(width - 1), count);
    for (Index row = 0; row < width; ++row) {
      for (Index form = 0; form < count; ++form) {
        own(own.rows() - width + row, form) = forms[form](row, row);
        cross.col(form).segment(pair, row) =
            (forms[form].col(row).head(row) + forms[form].row(row).head(row).transpose()) / 2;
      }
      pair += row;
    }
  }

  Matrix own, cross;
};

// Least squares that passes over controls which others already explain.
Matrix regress(const Matrix& targets, const Matrix& controls) {
  const Vector inverse_lengths = controls.colwise().norm().cwiseMax(1e-100).cwiseInverse();
  const Matrix scaled = controls * inverse_lengths.asDiagonal();
  const Eigenpairs gram = symmetric_eigenpairs(product(scaled, Op::transposed, scaled));
  const Vector inverse = (gram.values.array() > 1e-7).select(gram.values.cwiseInverse(), 0);
  const Matrix rotated = gram.vectors.transpose() * product(scaled, Op::transposed, targets);
  return inverse_lengths.asDiagonal() * gram.vectors * inverse.asDiagonal() * rotated;
}

}  // namespace

// With a trait beside them, the probes fill whole vector registers. The first batch has six pairs
// for each control.
Index first_probes(Index components) {
  Index probes = 15;
  while (packed_size(probes - 1) < 6 * (components + 2)) probes += 16;
  return probes;
}

Index Probes::width(Index index) const {
  return index == 0 ? first_probes(m_mixture.components()) : 16;
}

Index Probes::count(Index batches) const { return width(0) + (batches - 1) * width(1); }

Matrix Probes::batch(Index index) const {
  return m_mixture.project(random_signs(m_mixture.samples(), width(index), m_seed, 1 + index));
}

// Any subspace U keeps the estimates unbiased, so long as it was found without the probes.
void Probes::find_outliers() {
  const Index components = m_mixture.components();
  const Vector weights = m_mixture.traces().cwiseAbs().cwiseMax(1e-30).cwiseInverse();
  Lanczos run(m_mixture.project(random_signs(m_mixture.samples(), outlier_width, m_seed, 0)));
  for (Index step = 0; step < outlier_steps && run.frontier().cols() > 0; ++step)
    run.extend(m_mixture.times_sums(run.frontier(),
                                    weights.normalized().replicate(1, run.frontier().cols())));
  const Eigenpairs ritz = symmetric_eigenpairs(run.projection());
  m_outliers = m_mixture.project(run.expand(ritz.vectors.leftCols(ceil_div(run.dimension(), 2))));
  m_halves = m_mixture.times_each(m_outliers);

  // Within U, the targets level off or grow as a logarithm, in the eigenvalue over its mean.
  const double mean = weights.normalized().dot(m_mixture.traces()) / m_mixture.contrasts();
  const Eigen::ArrayXd ratios = (ritz.values.head(m_outliers.cols()) / (mean + 1e-300)).cwiseAbs();
  m_shapes.resize(ratios.size(), 3);
  m_shapes << Vector::Ones(ratios.size()), (1 + ratios).inverse(), ratios.log1p();

  m_deflated_traces.resize(components + 1 + m_shapes.cols());
  for (Index k = 0; k < components; ++k) {
    // K - (I - UU')K(I - UU') = UH' + HU', with H = KU - U (U'KU) / 2.
    Matrix half = m_halves[k].cast<double>();
    half -= product(m_outliers, Op::plain, product(m_outliers, Op::transposed, half)) / 2;
    m_deflated_traces[k] = m_mixture.traces()[k] - 2 * m_outliers.cwiseProduct(half).sum();
    m_halves[k] = half.cast<float>();
  }
  m_deflated_traces[components] = m_mixture.contrasts();
  m_deflated_traces.tail(m_shapes.cols()) = m_outliers.colwise().squaredNorm() * m_shapes;
}

Forms Probes::deflate(Forms controls, Index index) {
  if (m_halves.empty()) find_outliers();
  while (std::ssize(m_outlier_forms) <= index) {
    const Matrix vectors = batch(std::ssize(m_outlier_forms));
    const Matrix along = product(vectors, Op::transposed, m_outliers);
    Forms& forms = m_outlier_forms.emplace_back();
    for (const MatrixOf<float>& half : m_halves)
      forms.push_back(2 * along * product(half.cast<double>(), Op::transposed, vectors));
    for (const auto& shape : m_shapes.colwise())
      forms.push_back(along * shape.asDiagonal() * along.transpose());
  }
  for (Index k = 0; k < m_mixture.components(); ++k) controls[k] -= m_outlier_forms[index][k];
  controls.insert(controls.end(), m_outlier_forms[index].end() - m_shapes.cols(),
                  m_outlier_forms[index].end());
  return controls;
}

TraceEstimates Probes::estimate(const std::vector<Forms>& wanted,
                                const std::vector<Forms>& controls, bool deflated) {
  Draws targets, known;
  for (Index index = 0; index < std::ssize(wanted); ++index) {
    targets.append(wanted[index]);
    known.append(deflated ? deflate(controls[index], index) : controls[index]);
  }
  Vector traces = m_deflated_traces;
  if (!deflated)
    traces = (Vector(known.own.cols()) << m_mixture.traces(), m_mixture.contrasts()).finished();

  const Matrix slopes = regress(targets.cross, known.cross);
  const Matrix residuals = targets.cross - product(known.cross, Op::plain, slopes);
  // The slopes' own error adds to that of the mean, as in any prediction from a regression.
  const double pairs = known.cross.rows(), spare = pairs - known.cross.cols();
  const double factor = 2 / spare * (pairs - 1) / (spare - 1) / targets.own.rows();
  return {targets.own.colwise().mean().transpose() +
              slopes.transpose() * (traces - known.own.colwise().mean().transpose()),
          factor * product(residuals, Op::transposed, residuals)};
}

}  // namespace heritas
