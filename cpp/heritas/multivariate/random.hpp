#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>

#include "heritas/linalg/matrix.hpp"

namespace heritas {

// One of a seed's independent streams, so that results do not depend on the threads.
class Random {
 public:
  Random(std::uint32_t seed, Index stream) {
    std::seed_seq words{seed, static_cast<std::uint32_t>(stream)};
    m_engine.seed(words);
  }

  double normal() { return m_normal(m_engine); }

  Matrix normals(Index rows, Index columns) {
    Matrix draws(rows, columns);
    std::generate_n(draws.data(), draws.size(), [&] { return normal(); });
    return draws;
  }

  // Bartlett's upper triangular R, of min(df, size) rows, where R'R ~ Wishart(df, I).
  Matrix bartlett(double df, Index size) {
    Matrix root = Matrix::Zero(std::min(static_cast<Index>(std::ceil(df)), size), size);
    for (Index row = 0; row < root.rows(); ++row) {
      root(row, row) = std::sqrt(m_gamma(m_engine, Gamma::param_type((df - row) / 2, 2)));
      for (Index column = row + 1; column < size; ++column) root(row, column) = normal();
    }
    return root;
  }

 private:
  using Gamma = std::gamma_distribution<double>;

  std::mt19937_64 m_engine;
  std::normal_distribution<double> m_normal;
  Gamma m_gamma;
};

}  // namespace heritas
