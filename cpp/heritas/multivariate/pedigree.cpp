#include "heritas/multivariate/pedigree.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>
#include <utility>

#include "heritas/parallel.hpp"

namespace heritas {
namespace {

// Long selfing takes the deviation towards 0, and A^-1 beyond what float64 can factor.
constexpr double least_deviation = 1e-8;

}  // namespace

Pedigree::Pedigree(MatrixOf<std::int64_t> parents)
    : m_parents(std::move(parents)),
      m_inbreeding(Vector::Zero(size())),
      m_deviations(Vector::Ones(size())) {
  find_inbreeding();
}

// A_ii sums, over i's ancestors, the squared share of their deviation that reaches i (Meuwissen
// and Luo 1992). Full sibs share the answer.
void Pedigree::find_inbreeding() {
  std::vector<double> shares(size());
  std::priority_queue<Index> waiting;
  std::map<std::pair<Index, Index>, double> of_mating;
  for (Index level = 0; level < size(); ++level) {
    const Index sire = m_parents(level, 0), dam = m_parents(level, 1);
    for (const Index parent : {sire, dam})
      if (parent >= 0) m_deviations[level] -= (1 + m_inbreeding[parent]) / 4;
    m_deviations[level] = std::max(m_deviations[level], least_deviation);
    if (sire < 0 || dam < 0) continue;

    const auto [known, is_new] = of_mating.try_emplace({sire, dam}, -1);
    if (is_new) {
      check_interrupt();
      shares[level] = 1;
      waiting.push(level);
    }
    while (!waiting.empty()) {
      const Index ancestor = waiting.top();
      waiting.pop();
      const double share = std::exchange(shares[ancestor], 0);
      known->second += share * share * m_deviations[ancestor];
      for (const Index parent : m_parents.row(ancestor)) {
        if (parent < 0) continue;
        if (shares[parent] == 0) waiting.push(parent);
        shares[parent] += share / 2;
      }
    }
    m_inbreeding[level] = std::max(known->second, 0.0);
  }
}

SparseRows Pedigree::inverse() const {
  std::vector<std::map<Index, double>> sums(size());
  for (Index level = 0; level < size(); ++level) {
    const SparseEntry trio[] = {
        {level, 1}, {m_parents(level, 0), -0.5}, {m_parents(level, 1), -0.5}};
    for (const SparseEntry& a : trio)
      for (const SparseEntry& b : trio)
        if (a.column >= 0 && b.column >= 0)
          sums[a.column][b.column] += a.value * b.value / m_deviations[level];
  }
  SparseRows rows(size());
  for (Index level = 0; level < size(); ++level)
    for (const auto& [column, value] : sums[level]) rows[level].push_back({column, value});
  return rows;
}

Matrix Pedigree::multiply(Matrix block) const {
  for (Index level = size(); level-- > 0;) {
    for (const Index parent : m_parents.row(level))
      if (parent >= 0) block.row(parent) += block.row(level) / 2;
    block.row(level) *= std::sqrt(m_deviations[level]);
  }
  return multiply_root(std::move(block));
}

Matrix Pedigree::multiply_root(Matrix block) const {
  for (Index level = 0; level < size(); ++level) {
    block.row(level) *= std::sqrt(m_deviations[level]);
    for (const Index parent : m_parents.row(level))
      if (parent >= 0) block.row(level) += block.row(parent) / 2;
  }
  return block;
}

Matrix RandomTerm::sum_by_level(const Matrix& block) const {
  Matrix sums = Matrix::Zero(pedigree.size(), block.cols());
  for (Index record = 0; record < block.rows(); ++record)
    sums.row(levels[record]) += block.row(record);
  return sums;
}

Matrix RandomTerm::spread(const Matrix& block) const {
  Matrix rows(std::ssize(levels), block.cols());
  for (Index record = 0; record < rows.rows(); ++record)
    rows.row(record) = block.row(levels[record]);
  return rows;
}

}  // namespace heritas
