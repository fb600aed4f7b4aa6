#pragma once

#include <vector>

#include "heritas/buffer.hpp"
#include "heritas/linalg/packed.hpp"

namespace heritas {

// Room for a symmetric matrix that is factored in place. Only its lower triangle has meaning.
template <typename T>
class Square {
 public:
  using Map = Eigen::Map<MatrixOf<T>, Eigen::Unaligned, Eigen::OuterStride<>>;

  // An odd number of cache lines to a row keeps a column's entries in different cache sets.
  explicit Square(Index size)
      : m_size(size), m_stride(round_up(size, 32) + 16), m_buffer(size * m_stride) {}

  Index size() const { return m_size; }
  Map matrix() const { return {m_buffer.data(), m_size, m_size, Eigen::OuterStride<>(m_stride)}; }

  // Sets it to sum_i weights[i] parts[i] + shift I + left right'.
  void assign(const std::vector<PackedSymmetric>& parts, const Vector& weights, double shift,
              const Matrix& left, const Matrix& right);

 private:
  Index m_size, m_stride;
  Buffer<T> m_buffer;
};

}  // namespace heritas
