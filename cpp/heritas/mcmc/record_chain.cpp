#include "heritas/mcmc/record_chain.hpp"

#include <map>

#include "heritas/linalg/blas.hpp"

namespace heritas {
namespace {

// A term's Z, A^-1 and the diagonal Z'Z.
struct Incidence {
  Incidence(const SampledTerm& term, Index records)
      : factor(std::get_if<RandomTerm>(&term)), dense(std::get_if<Matrix>(&term)) {
    if (factor) {
      counts = factor->sum_by_level(Matrix::Ones(records, 1));
      precision = factor->pedigree.inverse();
      return;
    }
    counts = dense->colwise().squaredNorm();
    for (Index level = 0; level < counts.size(); ++level) precision.push_back({{level, 1}});
  }

  Matrix sum_by_level(const Matrix& block) const {
    return factor ? factor->sum_by_level(block) : product(*dense, Op::transposed, block);
  }
  Matrix spread(const Matrix& block) const {
    return factor ? factor->spread(block) : product(*dense, Op::plain, block);
  }

  const RandomTerm* factor;
  const Matrix* dense;
  Vector counts;
  SparseRows precision;
};

class RecordChain final : public Chain {
 public:
  RecordChain(const SampledRecords& records, const std::vector<Incidence>& terms,
              const std::vector<Prior>& priors, Random random)
      : Chain(priors, std::move(random)),
        m_records(records),
        m_terms(terms),
        m_residuals(records.values.array().isNaN().select(0, records.values)) {
    for (const Incidence& term : terms)
      m_effects.emplace_back(Matrix::Zero(term.counts.size(), traits()));
    for (Index record = 0; record < m_residuals.rows(); ++record) {
      std::vector<Index> missing;
      for (Index trait = 0; trait < traits(); ++trait)
        if (std::isnan(records.values(record, trait))) missing.push_back(trait);
      if (!missing.empty()) m_gaps[missing].push_back(record);
    }
  }

  void step() override {
    const Matrix precision = residual_precision();
    draw_missing(precision);
    draw_fixed(precision);
    for (Index term = 0; term < std::ssize(m_terms); ++term) draw_effects(term);
    draw_residual(product(m_residuals, Op::transposed, m_residuals), m_residuals.rows());
  }

 private:
  Index traits() const { return m_residuals.cols(); }

  void draw_missing(const Matrix& precision) {
    for (const auto& [missing, rows] : m_gaps) {
      const Matrix whitening = lower_inverse(sure_root(precision(missing, missing)));
      const Matrix pull = times(precision(Eigen::all, missing), whitening.transpose());
      const Matrix noise = m_random.normals(std::ssize(rows), std::ssize(missing));
      m_residuals(rows, missing) +=
          times(noise - times(m_residuals(rows, Eigen::all), pull), whitening);
    }
  }

  void draw_fixed(const Matrix& precision) {
    const Matrix& shared = m_records.shared_basis;
    const Matrix noise =
        times(m_random.normals(shared.cols(), traits()), sure_root(matrices().back()).transpose());
    m_residuals -=
        product(shared, Op::plain, Matrix(product(shared, Op::transposed, m_residuals) + noise));
    for (Index trait = 0; trait < traits(); ++trait) {
      const Matrix& basis = m_records.own_bases[trait];
      if (basis.cols() == 0) continue;
      const double own = precision(trait, trait);
      const Matrix change =
          times(product(basis, Op::transposed, m_residuals), precision.col(trait) / own) +
          m_random.normals(basis.cols(), 1) / std::sqrt(own);
      m_residuals.col(trait) -= product(basis, Op::plain, change);
    }
  }

  void draw_effects(Index index) {
    const Incidence& term = m_terms[index];
    const Canonical axes = canonical_of(index);
    Matrix u = product(m_effects[index], Op::plain, axes.transform);
    const Matrix sums = product(term.sum_by_level(m_residuals), Op::plain, axes.transform) +
                        term.counts.asDiagonal() * u;
    for (Index level = 0; level < u.rows(); ++level) {
      for (Index j = 0; j < traits(); ++j) {
        double own = 0, others = 0;
        for (const SparseEntry& entry : term.precision[level]) {
          if (entry.column == level) own = entry.value;
          if (entry.column != level) others += entry.value * u(entry.column, j);
        }
        const double variance = 1 / (term.counts[level] + own / axes.values[j]);
        u(level, j) = variance * (sums(level, j) - others / axes.values[j]) +
                      std::sqrt(variance) * m_random.normal();
      }
    }

    Matrix weighted = Matrix::Zero(u.rows(), traits());
    for (Index level = 0; level < u.rows(); ++level)
      for (const SparseEntry& entry : term.precision[level])
        for (Index j = 0; j < traits(); ++j) weighted(level, j) += entry.value * u(entry.column, j);
    EffectMoments moments{product(u, Op::transposed, weighted),
                          product(u, Op::transposed, Matrix(term.counts.asDiagonal() * u)),
                          product(u, Op::transposed, sums), u.rows()};
    const Vector factors = draw_term(index, axes, moments);
    Matrix effects = product(u, Op::plain, Matrix(axes.inverse * factors.asDiagonal()));
    m_residuals -= term.spread(effects - m_effects[index]);
    m_effects[index] = std::move(effects);
  }

  const SampledRecords& m_records;
  const std::vector<Incidence>& m_terms;
  Matrix m_residuals;
  Matrices m_effects;
  std::map<std::vector<Index>, std::vector<Index>> m_gaps;  // missing traits, and their records
};

}  // namespace

Matrices sample_records(const SampledRecords& records, const std::vector<Prior>& priors,
                        const Schedule& schedule) {
  std::vector<Incidence> terms;
  for (const SampledTerm& term : records.terms) terms.emplace_back(term, records.values.rows());
  return run_chains(
      [&](Random random) { return std::make_unique<RecordChain>(records, terms, priors, random); },
      schedule);
}

}  // namespace heritas
