// A = U B U', with U orthogonal and B block tridiagonal, in 2 n^3 / 3 multiply-adds.
//
// Unlike a full eigendecomposition this is all matrix products, and g B + e I can then be factored
// for any g and e in time linear in n.
#pragma once

#include <vector>

#include "heritas/linalg/square.hpp"

namespace heritas {

struct BlockTridiagonal {
  std::vector<Matrix> diagonal;  // full symmetric blocks, all but the last of one size
  std::vector<Matrix> below;     // below[i] is block (i + 1, i)

  Index start(Index block) const { return block * diagonal.front().rows(); }
  Matrix multiply(ConstView<double> block) const;
};

template <typename T>
class BandReduction {
 public:
  BandReduction(Square<T> square, Index width);

  const BlockTridiagonal& band() const { return m_band; }
  // X = U'X, and X = U X.
  void rotate(View<T> block) const;
  void rotate_back(View<T> block) const;

 private:
  // Step k's reflectors are I - V S V'. V lies in the columns of the square that it cleared.
  auto reflectors(Index step) const {
    const Index first = step * m_width, next = first + m_width;
    return m_square.matrix().block(next, first, m_square.size() - next, m_s[step].rows());
  }
  void clear_panel(Index step);
  void update_rest(Index step);
  void reflect(View<T> block, bool backwards) const;

  Square<T> m_square;
  Index m_width;
  std::vector<MatrixOf<T>> m_s;  // S', which is lower triangular
  BlockTridiagonal m_band;
};

}  // namespace heritas
