// The eigenvalues of a GRM on the contrasts, and a block of vectors in the basis of its
// eigenvectors: with C = I - Q Q' and C K C = U diag(d) U', these are d and U'B.
//
// U is never formed. K is reduced to a band, the band to a tridiagonal by chasing bulges (Lang
// 1993), and that to a diagonal by implicit QL steps; each transformation is applied to B alone.
#pragma once

#include "heritas/linalg/packed.hpp"

namespace heritas {

struct SpectralRotation {
  Vector eigenvalues;  // one for each contrast, in no set order
  Matrix rotated;
};

// basis: orthonormal Q. `is_large` does the reduction to a band in float32.
SpectralRotation rotate_to_spectrum(const PackedSymmetric& grm, const Matrix& basis,
                                    const Matrix& block, bool is_large);

}  // namespace heritas
