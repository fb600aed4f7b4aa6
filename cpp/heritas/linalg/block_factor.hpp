// A = L D L' for a sparse symmetric matrix of width x width blocks, which need not be definite.
//
// The method is multifrontal. Nodes are ordered by minimum degree and gathered into fronts: dense
// matrices over a front's own nodes and the later ones that they touch. For a panel of own rows,
//
//   Y = A_21 A_11^-1,   A_22 -= Y A_12,
//
// and the inverse follows backwards (Takahashi et al. 1973): Z_21 = -Z_22 Y, Z_11 = A_11^-1 -
// Y'Z_21.
#pragma once

#include <vector>

#include "heritas/linalg/matrix.hpp"

namespace heritas {

struct Inertia {
  Index negatives = 0;
  double log_determinant = 0;  // of the absolute value; not finite for a zero pivot
};

// In place and without pivoting, for small matrices.
Inertia invert_symmetric(View<double> matrix);

class BlockFactor {
 public:
  // Each node's neighbours, itself among them, in any order and with any repeats.
  using Pattern = std::vector<std::vector<Index>>;

  BlockFactor(Pattern pattern, Index width);

  // Blocks are passed as the rows of a slots x width^2 matrix.
  Index slots() const { return m_first_slot.back(); }
  Index slot(Index row, Index column) const;
  const std::vector<Index>& neighbours(Index node) const { return m_pattern[node]; }
  // About the most memory that factor() and selected_inverse() take.
  double bytes() const;

  Inertia factor(const Matrix& blocks);
  // A^-1 B
  Matrix solve(Matrix block) const;
  // The blocks of A^-1 where A has them.
  Matrix selected_inverse() const;

 private:
  struct Front {
    std::vector<Index> nodes;  // its own, and then the later ones
    Index own;
    std::vector<Index> children;
    std::vector<Index> in_parent;  // where its later nodes stand among its parent's
    Matrix panels;                 // A_11^-1 above Y, side by side
  };

  void build_fronts(const std::vector<Index>& order);
  void arrange_fronts(std::vector<Front> merged, const std::vector<Index>& roots);
  // Calls visit(place, own place, slot) for A's blocks on and below the front's diagonal.
  template <typename Visit>
  void visit_blocks(const Front& front, std::vector<Index>& place_of, const Visit& visit) const;
  Matrix gather(const Front& front, const Matrix& block) const;
  void scatter(const Front& front, const Matrix& rows, Index nodes, Matrix& block) const;

  Pattern m_pattern;
  Index m_width;
  std::vector<Index> m_first_slot;
  std::vector<Front> m_fronts;  // each after its children
};

}  // namespace heritas
