#include "heritas/genotypes/product/sparse_rows.hpp"

#include <bit>

#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

// An entry is its row in the band (6 bits), its code (2) and its sample in the strip (8).
constexpr Index band_rows = 64, strip_samples = 256;
// A task keeps this many rows or samples in cache, and sums this many of the other in float32.
constexpr Index task_side = 512, float_run = 4096;

// Sums in float32 that move to float64 before their rounding builds up.
class Sums {
 public:
  Sums(View<double> out, Index stride) : m_out(out), m_stride(stride), m_floats(size()) { clear(); }

  float* row(Index index) const { return m_floats.data() + index * m_stride; }

  void flush() {
    for (Index index = 0; index < m_out.rows(); ++index)
      m_out.row(index) += Eigen::RowVectorXf::Map(row(index), m_out.cols()).cast<double>();
    clear();
  }

 private:
  Index size() const { return m_out.rows() * m_stride; }
  void clear() { std::fill_n(m_floats.data(), size(), 0); }

  View<double> m_out;
  Index m_stride;
  Buffer<float> m_floats;
};

}  // namespace

PaddedFloats::PaddedFloats(ConstView<double> block)
    : m_rows(block.rows()), m_vectors(block.cols()), m_values(m_rows * stride()) {
  parallel_ranges(m_rows, 8192, [&](Index begin, Index end) {
    auto target = MatrixOf<float>::Map(&m_values[begin * stride()], end - begin, stride());
    target.setZero();
    target.leftCols(m_vectors) = block.middleRows(begin, end - begin).cast<float>();
  });
}

ConstView<float> PaddedFloats::view() const {
  return MatrixOf<float>::Map(row(0), m_rows, stride()).leftCols(m_vectors);
}

SparseRows::SparseRows(const Calls& calls, const std::vector<Row>& rows)
    : m_rows(std::ssize(rows)), m_samples(calls.samples), m_bands(ceil_div(m_rows, band_rows)) {
  parallel_ranges(m_rows, band_rows, [&](Index begin, Index end) {
    Band& band = m_bands[begin / band_rows];
    Index count = 0;
    for (Index row = begin; row < end; ++row) {
      count += rows[row].entries;
      std::ranges::copy(rows[row].values, &band.values[4 * (row - begin)]);
    }
    band.entries.reserve(count);
    // Taking a word from each row in turn keeps neighbouring entries from waiting for each other.
    simd::vectorised([&](auto) {
      for (Index word = 0; word < calls.words(); ++word) {
        const int first_sample = word * 32 % strip_samples;
        if (first_sample == 0) band.starts.push_back(band.entries.size());
        for (Index row = begin; row < end; ++row) {
          const std::optional<Code> usual = rows[row].usual;
          const std::uint64_t codes =
              calls.word(rows[row].variant, word, usual.value_or(no_copies));
          std::uint64_t places =
              usual ? places_of(*usual, codes) ^ low_bits : places_of(missing_call, codes);
          for (; places; places &= places - 1) {
            const int bit = std::countr_zero(places);
            band.entries.push_back((row - begin) << 10 | (codes >> bit & 3) << 8 |
                                   (first_sample + bit / 2));
          }
        }
      }
    });
    band.starts.push_back(band.entries.size());
  });
}

template <bool ToRows>
void SparseRows::multiply_tile(const Band& band, Index strip, const float* source, Index stride,
                               float* target) {
  const std::uint16_t* first = band.entries.data() + band.starts[strip];
  const std::uint16_t* last = band.entries.data() + band.starts[strip + 1];
  const float* values = band.values.data();
  simd::vectorised([=](auto bytes) {
    using Floats = simd::Vector<float, bytes>;
    for (Index line = 0; line < stride; line += 16) {
      for (const std::uint16_t* entry = first; entry < last; ++entry) {
        const Index row = *entry >> 10, sample = *entry & 255;
        const float value = values[*entry >> 8];
        const float* from = source + (ToRows ? sample : row) * stride + line;
        float* to = target + (ToRows ? row : sample) * stride + line;
        for (int part = 0; part < 16; part += bytes / 4)
          simd::store(to + part,
                      simd::load<Floats>(to + part) + value * simd::load<Floats>(from + part));
      }
    }
  });
}

Matrix SparseRows::times(const PaddedFloats& by_sample) const {
  Matrix result(m_rows, by_sample.vectors());
  parallel_ranges(m_rows, task_side, [&](Index begin, Index end) {
    result.middleRows(begin, end - begin).setZero();
    Sums sums(result.middleRows(begin, end - begin), by_sample.stride());
    for (Index sample = 0; sample < m_samples; sample += strip_samples) {
      if (sample > 0 && sample % float_run == 0) sums.flush();
      for (Index row = begin; row < end; row += band_rows)
        multiply_tile<true>(m_bands[row / band_rows], sample / strip_samples, by_sample.row(sample),
                            by_sample.stride(), sums.row(row - begin));
    }
    sums.flush();
  });
  return result;
}

void SparseRows::add_transposed_times(const PaddedFloats& by_row, View<double> out) const {
  if (m_rows == 0) return;
  parallel_ranges(m_samples, task_side, [&](Index begin, Index end) {
    Sums sums(out.middleRows(begin, end - begin), by_row.stride());
    for (Index row = 0; row < m_rows; row += band_rows) {
      if (row > 0 && row % float_run == 0) sums.flush();
      for (Index sample = begin; sample < end; sample += strip_samples)
        multiply_tile<false>(m_bands[row / band_rows], sample / strip_samples, by_row.row(row),
                             by_row.stride(), sums.row(sample - begin));
    }
    sums.flush();
  });
}

}  // namespace heritas
