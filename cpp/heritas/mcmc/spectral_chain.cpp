#include "heritas/mcmc/spectral_chain.hpp"

#include "heritas/linalg/blas.hpp"

namespace heritas {
namespace {

class SpectralChain final : public Chain {
 public:
  SpectralChain(const SpectralRows& rows, const std::vector<Prior>& priors, Random random)
      : Chain(priors, std::move(random)),
        m_squares(product(rows.values, Op::transposed, rows.values)),
        m_count(rows.values.rows()) {
    const Index traits = rows.values.cols();
    std::vector<Index> kept;
    std::vector<double> eigenvalues;
    for (Index row = 0; row < m_count; ++row) {
      if (rows.eigenvalues[row] == 0) continue;
      kept.push_back(row);
      eigenvalues.push_back(rows.eigenvalues[row]);
    }
    m_levels = m_seen = std::ssize(kept);
    for (const auto& [eigenvalue, count] : rows.zero_rows) {
      m_count += count;
      if (eigenvalue == 0) continue;
      m_levels += m_zero_counts.emplace_back(count);
      eigenvalues.insert(eigenvalues.end(), std::min(count, traits), eigenvalue);
    }
    m_roots = Eigen::Map<Vector>(eigenvalues.data(), std::ssize(eigenvalues)).cwiseSqrt();
    m_values.setZero(m_roots.size(), traits);
    for (Index row = 0; row < m_seen; ++row) m_values.row(row) = rows.values.row(kept[row]);
    m_sides.resize(m_roots.size(), 3 * traits);
  }

  void step() override {
    const Index traits = m_values.cols();
    const Canonical axes = canonical_of(0);
    auto effects = m_sides.leftCols(traits), values = m_sides.rightCols(traits);
    Blas<double>::gemm(1, m_values, Op::plain, axes.transform, Op::plain, 0, values);
    effects.topRows(m_seen) = m_random.normals(m_seen, traits);
    for (Index row = m_seen; const Index count : m_zero_counts) {
      const Matrix root = m_random.bartlett(count, traits);
      effects.middleRows(row, root.rows()) = root;
      row += root.rows();
    }
    for (Index row = 0; row < m_sides.rows(); ++row) {
      const double root = m_roots[row];
      for (Index j = 0; j < traits; ++j) {
        const double variance = axes.values[j] / (1 + root * root * axes.values[j]);
        effects(row, j) = variance * root * values(row, j) + std::sqrt(variance) * effects(row, j);
        m_sides(row, traits + j) = root * effects(row, j);
      }
    }

    Matrix products(2 * traits, 3 * traits);
    Blas<double>::gemm(1, m_sides.leftCols(2 * traits), Op::transposed, m_sides, Op::plain, 0,
                       products);
    EffectMoments moments{products.topLeftCorner(traits, traits),
                          products.block(traits, traits, traits, traits),
                          products.bottomRightCorner(traits, traits), m_levels};
    draw_term(0, axes, moments);
    draw_residual(m_squares - moments.against - moments.against.transpose() + moments.fitted,
                  m_count);
  }

 private:
  Matrix m_squares;
  Index m_count, m_levels, m_seen;
  std::vector<Index> m_zero_counts;
  Vector m_roots;   // of d, for the rows that have effects
  Matrix m_values;  // of those rows
  Matrix m_sides;   // [U, Z U, Y] among the canonical traits
};

}  // namespace

Matrices sample_spectral(const SpectralRows& rows, const std::vector<Prior>& priors,
                         const Schedule& schedule) {
  return run_chains(
      [&](Random random) { return std::make_unique<SpectralChain>(rows, priors, random); },
      schedule);
}

}  // namespace heritas
