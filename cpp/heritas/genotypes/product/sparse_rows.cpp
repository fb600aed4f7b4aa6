#include "heritas/genotypes/product/sparse_rows.hpp"

#include <bit>
#include <span>
#include <utility>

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

// Appends one tile's entries from `count`, and returns the new count. Where an entry lies cannot
// be predicted, so nothing branches on it: each round takes one from every word that has any left.
Index list_entries(const Calls& calls, std::span<const SparseRows::Row> rows, Index first_sample,
                   std::uint16_t* entries, Index count) {
  constexpr Index strip_words = strip_samples / 32;
  return simd::vectorised([=](auto) {
    std::uint64_t codes[band_rows * strip_words], places[band_rows * strip_words];
    const Index words = std::ssize(rows) * strip_words;
    for (Index row = 0; row < std::ssize(rows); ++row) {
      const auto [variant, usual] = std::pair(rows[row].variant, rows[row].usual);
      std::uint64_t* own = codes + row * strip_words;
      if (first_sample + strip_samples <= calls.samples) {
        std::memcpy(own, calls.row(variant) + first_sample / 4, strip_samples / 4);
        __builtin_prefetch(calls.row(variant) + first_sample / 4 + 128);
      } else {
        std::fill_n(own, strip_words, low_bits * usual.value_or(no_copies));
        for (Index word = first_sample / 32; word < calls.words(); ++word)
          own[word % strip_words] = calls.word(variant, word, usual.value_or(no_copies));
      }
      for (Index word = 0; word < strip_words; ++word)
        places[row * strip_words + word] =
            places_of(usual.value_or(missing_call), own[word]) ^ (usual ? low_bits : 0);
    }

    std::uint16_t pending[band_rows * strip_words];
    Index left = 0, written = count;
    for (Index word = 0; word < words; ++word) pending[left] = word, left += places[word] != 0;
    while (const Index round = std::exchange(left, 0)) {
      for (Index index = 0; index < round; ++index) {
        const unsigned word = pending[index], bit = std::countr_zero(places[word]);
        entries[written++] = word / strip_words << 10 | (codes[word] >> bit & 3) << 8 |
                             (word % strip_words * 32 + bit / 2);
        places[word] &= places[word] - 1;
        pending[left] = word, left += places[word] != 0;
      }
    }
    return written;
  });
}

}  // namespace

PaddedFloats::PaddedFloats(ConstView<double> block)
    : m_rows(block.rows()), m_vectors(block.cols()), m_values(m_rows * stride()) {
  parallel_ranges(m_rows, 2048, [&](Index begin, Index end) {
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
    const std::span<const Row> own(&rows[begin], end - begin);
    Band& band = m_bands[begin / band_rows];
    Index count = 0;
    for (Index row = 0; row < std::ssize(own); ++row) {
      count += own[row].entries;
      std::ranges::copy(own[row].values, &band.values[4 * row]);
    }
    band.entries.resize(count);
    band.starts.push_back(0);
    for (Index sample = 0; sample < m_samples; sample += strip_samples)
      band.starts.push_back(
          list_entries(calls, own, sample, band.entries.data(), band.starts.back()));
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
    for (const std::uint16_t* entry = first; entry < last; ++entry) {
      const Index row = *entry >> 10, sample = *entry & 255;
      const float value = values[*entry >> 8];
      const float* from = source + (ToRows ? sample : row) * stride;
      float* to = target + (ToRows ? row : sample) * stride;
      for (Index at = 0; at < stride; at += bytes / 4)
        simd::store(to + at, simd::load<Floats>(to + at) + value * simd::load<Floats>(from + at));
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
      for (Index row = begin; row < end; row += band_rows) {
        // Entries jump about in a strip, so each band fetches its share of the next one.
        const Index share = strip_samples * by_sample.stride() / (task_side / band_rows);
        const float* ahead =
            by_sample.row(sample + strip_samples) + (row - begin) / band_rows * share;
        for (Index at = 0; at < share; at += 16) __builtin_prefetch(ahead + at, 0, 2);
        const Band& band = m_bands[row / band_rows];
        __builtin_prefetch(band.entries.data() + band.starts[sample / strip_samples] + 96);
        multiply_tile<true>(band, sample / strip_samples, by_sample.row(sample), by_sample.stride(),
                            sums.row(row - begin));
      }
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
