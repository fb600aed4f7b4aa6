// out_ik += left_i . right_k, for a few rows at a time.
//
// BLAS copies both sides before it multiplies, which costs as much as the product when one side has
// few rows. This reads them in place.
#pragma once

#include "heritas/linalg/matrix.hpp"

namespace heritas {

// Rows must be padded with zeros to a multiple of this.
constexpr Index row_padding = 16;
// Callers pass rows in pieces of this many bytes, so that four of `left` stay in the nearest cache.
constexpr Index row_piece_bytes = 4096;

template <typename T>
void add_row_products(ConstView<T> left, ConstView<T> right, View<double> out);

}  // namespace heritas
