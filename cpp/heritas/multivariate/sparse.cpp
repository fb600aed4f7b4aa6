#include "heritas/multivariate/sparse.hpp"

#include <algorithm>
#include <map>

#include "heritas/linalg/blas.hpp"

namespace heritas {
namespace {

using Dense = Blas<double>;

// For traits of unit variance. A term's traces lose the digits of 1 / floor, and the residual's
// twice as many.
constexpr double term_floor = 1e-8, residual_floor = 1e-5;

Eigen::Map<Matrix> block_at(Matrix& blocks, Index slot, Index width) {
  return {&blocks(slot, 0), width, width};
}

}  // namespace

SparseModel::SignedRoot::SignedRoot(const Matrix& symmetric, double floor) {
  const Eigenpairs pairs = symmetric_eigenpairs(symmetric);
  signs = pairs.values.unaryExpr([&](double value) { return value < -floor / 2 ? -1.0 : 1.0; });
  const Vector scales = pairs.values.cwiseAbs().cwiseMax(floor).cwiseSqrt();
  root = pairs.vectors * scales.asDiagonal();
  inverse = scales.cwiseInverse().asDiagonal() * pairs.vectors.transpose();
}

Matrix SparseModel::SignedRoot::whole() const {
  return congruent(signs.asDiagonal(), root.transpose());
}

SparseModel::SparseModel(std::vector<RandomTerm> random, const Matrix& values,
                         const Matrix& columns, const Flags& applies)
    : RecordModel(values, std::ssize(random) + 1),
      m_random(std::move(random)),
      m_equations(link_nodes(columns), traits()) {
  for (Index column = 0; column < columns.cols(); ++column)
    m_picks.emplace_back(Vector(applies.row(column).cast<double>()).asDiagonal());
  std::map<std::vector<Index>, Index> known;
  for (Index record = 0; record < records(); ++record) {
    std::vector<Index> seen;
    for (Index trait = 0; trait < traits(); ++trait)
      if (is_seen()(record, trait)) seen.push_back(trait);
    const auto [pattern, is_new] = known.try_emplace(seen, std::ssize(known));
    if (is_new) m_patterns.push_back(seen);
    m_pattern_of.push_back(pattern->second);
    m_pattern_counts.resize(known.size());
    ++m_pattern_counts[pattern->second];
  }
}

BlockFactor::Pattern SparseModel::link_nodes(const Matrix& columns) {
  m_design.resize(records());
  for (Index record = 0; record < records(); ++record)
    for (Index column = 0; column < columns.cols(); ++column)
      if (columns(record, column) != 0)
        m_design[record].push_back({column, columns(record, column)});
  BlockFactor::Pattern links(columns.cols());
  for (const RandomTerm& term : m_random) {
    const Index first = m_first_node.emplace_back(std::ssize(links));
    for (Index record = 0; record < records(); ++record)
      m_design[record].push_back({first + term.levels[record], 1});
    for (const auto& row : m_precisions.emplace_back(term.pedigree.inverse())) {
      links.emplace_back();
      for (const SparseEntry& entry : row) links.back().push_back(first + entry.column);
    }
  }
  m_first_node.push_back(std::ssize(links));
  for (const auto& row : m_design)
    for (const SparseEntry& a : row)
      for (const SparseEntry& b : row) links[a.column].push_back(b.column);
  return links;
}

const Matrix& SparseModel::loadings(Index node) const {
  const Index term = std::ranges::upper_bound(m_first_node, node) - m_first_node.begin() - 1;
  return term < 0 ? m_picks[node] : m_roots[term].root;
}

// The floors move the point a little, and the score says what that did to the likelihood.
std::optional<Evaluation> SparseModel::evaluate(const Vector& point) {
  auto result = RecordModel::evaluate(point);
  if (!result) return result;
  Matrices floored;
  for (const SignedRoot& root : m_roots) floored.push_back(root.whole());
  const Vector moved = point - pack(floored);
  result->log_likelihood += result->score.dot(moved);
  result->likelihood_error += moved.dot(result->information.lazyProduct(moved));
  return result;
}

std::optional<double> SparseModel::factor(const Matrices& matrices) {
  m_roots.clear();
  Inertia expected;
  for (Index term = 0; term + 1 < terms(); ++term) {
    const Pedigree& pedigree = m_random[term].pedigree;
    const SignedRoot& root = m_roots.emplace_back(matrices[term], term_floor);
    expected.negatives += pedigree.size() * (root.signs.array() < 0).count();
    expected.log_determinant += traits() * pedigree.log_determinant();
  }
  const Matrix residual = m_roots.emplace_back(matrices.back(), residual_floor).whole();
  m_weights.assign(m_patterns.size(), Matrix::Zero(traits(), traits()));
  for (Index pattern = 0; pattern < std::ssize(m_patterns); ++pattern) {
    const std::vector<Index>& seen = m_patterns[pattern];
    Matrix own = residual(seen, seen);
    const Inertia inertia = invert_symmetric(own);
    m_weights[pattern](seen, seen) = own;
    expected.negatives += m_pattern_counts[pattern] * inertia.negatives;
    expected.log_determinant += m_pattern_counts[pattern] * inertia.log_determinant;
  }
  const Inertia found = m_equations.factor(assemble());
  const double log_determinant = expected.log_determinant + found.log_determinant;
  if (found.negatives != expected.negatives || !std::isfinite(log_determinant)) return std::nullopt;
  return log_determinant;
}

Matrix SparseModel::assemble() const {
  Matrix blocks = Matrix::Zero(m_equations.slots(), traits() * traits());
  const auto at = [&](Index a, Index b) {
    return block_at(blocks, m_equations.slot(a, b), traits());
  };
  for (Index record = 0; record < records(); ++record)
    for (const SparseEntry& a : m_design[record])
      for (const SparseEntry& b : m_design[record])
        at(a.column, b.column) += a.value * b.value * m_weights[m_pattern_of[record]];
  for (Index a = 0; a < m_first_node.back(); ++a)
    for (const Index b : m_equations.neighbours(a))
      at(a, b) = cross(loadings(a), times(at(a, b), loadings(b)));

  // An effect that does not apply gets the equation x = 0.
  for (Index node = 0; node < std::ssize(m_picks); ++node)
    at(node, node).diagonal().array() += 1 - m_picks[node].diagonal().array();
  for (Index term = 0; term + 1 < terms(); ++term)
    for (Index first = m_first_node[term], a = first; a < m_first_node[term + 1]; ++a)
      for (const SparseEntry& entry : m_precisions[term][a - first])
        at(a, first + entry.column).diagonal() += entry.value * m_roots[term].signs;
  return blocks;
}

Matrices SparseModel::traces() {
  Matrix blocks = m_equations.selected_inverse();
  const auto at = [&](Index a, Index b) {
    return block_at(blocks, m_equations.slot(a, b), traits());
  };
  const Matrix zero = Matrix::Zero(traits(), traits());
  Matrices sums;
  for (Index term = 0; term + 1 < terms(); ++term) {
    const SignedRoot& root = m_roots[term];
    Matrix rest = zero;
    for (Index first = m_first_node[term], a = first; a < m_first_node[term + 1]; ++a) {
      rest.diagonal() += root.signs;
      for (const SparseEntry& entry : m_precisions[term][a - first])
        rest -= entry.value * at(a, first + entry.column);
    }
    sums.push_back(congruent(rest, root.signs.asDiagonal() * root.inverse));
  }

  for (Index a = 0; a < m_first_node.back(); ++a)
    for (const Index b : m_equations.neighbours(a))
      at(a, b) = times(loadings(a), at(a, b)).lazyProduct(loadings(b).transpose());
  Matrices fitted(m_patterns.size(), zero);
  for (Index record = 0; record < records(); ++record)
    for (const SparseEntry& a : m_design[record])
      for (const SparseEntry& b : m_design[record])
        fitted[m_pattern_of[record]] += a.value * b.value * at(a.column, b.column);
  Matrix& residual = sums.emplace_back(zero);
  for (Index pattern = 0; pattern < std::ssize(m_patterns); ++pattern)
    residual += m_pattern_counts[pattern] * m_weights[pattern] -
                congruent(fitted[pattern], m_weights[pattern]);
  return sums;
}

Matrix SparseModel::weigh(const Matrix& block) const {
  Matrix weighed(block.rows(), block.cols());
  for (Index record = 0, width = traits(); record < records(); ++record)
    Dense::gemm(1, m_weights[m_pattern_of[record]], Op::plain,
                block.middleRows(record * width, width), Op::plain, 0,
                weighed.middleRows(record * width, width));
  return weighed;
}

Matrix SparseModel::project(const Matrix& block) const {
  const Index width = traits(), nodes = m_first_node.back();
  const auto rows = [&](auto& matrix, Index place) {
    return matrix.middleRows(place * width, width);
  };
  const auto load = [&](const Matrix& effects, Op op) {
    Matrix loaded(effects.rows(), effects.cols());
    for (Index node = 0; node < nodes; ++node)
      Dense::gemm(1, loadings(node), op, rows(effects, node), Op::plain, 0, rows(loaded, node));
    return loaded;
  };
  const Matrix weighed = weigh(block);
  Matrix effects = Matrix::Zero(nodes * width, block.cols()), rest = block;
  for (Index record = 0; record < records(); ++record)
    for (const SparseEntry& entry : m_design[record])
      rows(effects, entry.column) += entry.value * rows(weighed, record);
  effects = load(m_equations.solve(load(effects, Op::transposed)), Op::plain);
  for (Index record = 0; record < records(); ++record)
    for (const SparseEntry& entry : m_design[record])
      rows(rest, record) -= entry.value * rows(effects, entry.column);
  return weigh(rest);
}

Matrix SparseModel::relate(Index term, const Matrix& block) const {
  const RandomTerm& own = m_random[term];
  return own.spread(own.pedigree.multiply(own.sum_by_level(block)));
}

Matrix SparseModel::draw(Random& random, Index count) const {
  const auto deviations = [&](Index levels, const Matrix& root) {
    Matrix block(levels * traits(), count);
    for (Index level = 0; level < levels; ++level)
      block.middleRows(level * traits(), traits()) = times(root, random.normals(traits(), count));
    return Matrix(with_rows(block, levels));
  };
  Matrix values = deviations(records(), m_roots.back().root);
  for (Index term = 0; term + 1 < terms(); ++term) {
    const RandomTerm& own = m_random[term];
    values +=
        own.spread(own.pedigree.multiply_root(deviations(own.pedigree.size(), m_roots[term].root)));
  }
  return with_rows(values, records() * traits());
}

}  // namespace heritas
