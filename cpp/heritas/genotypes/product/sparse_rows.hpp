// Rows that are mostly 0: S (rows x samples), times blocks of vectors both ways, in float32.
// It holds the carriers of rare variants and the missing calls of common ones, at two bytes each.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "heritas/buffer.hpp"
#include "heritas/genotypes/calls.hpp"
#include "heritas/linalg/matrix.hpp"

namespace heritas {

// A block of vectors in float32, each row padded to whole cache lines.
class PaddedFloats {
 public:
  explicit PaddedFloats(ConstView<double> block);

  Index vectors() const { return m_vectors; }
  Index stride() const { return round_up(m_vectors, 16); }
  const float* row(Index index) const { return m_values.data() + index * stride(); }
  ConstView<float> view() const;

 private:
  Index m_rows, m_vectors;
  Buffer<float> m_values;
};

class SparseRows {
 public:
  // Takes values[code] at each of a variant's calls that is missing or, if it names a `usual`
  // code, is not that one.
  struct Row {
    Index variant;
    std::optional<Code> usual;
    std::array<float, 4> values;
    Index entries;
  };

  SparseRows(const Calls& calls, const std::vector<Row>& rows);

  // S V (rows x vectors)
  Matrix times(const PaddedFloats& by_sample) const;
  // out (samples x vectors) += S'U
  void add_transposed_times(const PaddedFloats& by_row, View<double> out) const;

 private:
  // The entries of 64 rows, in tiles of 256 samples.
  struct Band {
    std::vector<std::uint16_t> entries;
    std::vector<std::uint32_t> starts;
    std::array<float, 256> values;
  };
  template <bool ToRows>
  static void multiply_tile(const Band& band, Index strip, const float* source, Index stride,
                            float* target);

  Index m_rows, m_samples;
  std::vector<Band> m_bands;
};

}  // namespace heritas
