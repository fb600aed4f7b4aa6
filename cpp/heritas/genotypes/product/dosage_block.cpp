// A block of dosages. Its products read it in place, since BLAS would spend longer copying it than
// multiplying it by a few vectors.
#include "heritas/genotypes/product/block.hpp"
#include "heritas/linalg/row_products.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

constexpr Index piece = row_piece_bytes / sizeof(float);

// sums (vectors x length) += multiples' * rows, for `multiples` that are rows x vectors.
void add_multiples(ConstView<float> rows, ConstView<float> multiples, View<float> sums) {
  constexpr int depth = 8;
  MatrixOf<float> factors(multiples.cols(), depth);
  simd::vectorised([&, length = rows.cols(), vectors = sums.rows()](auto bytes) {
    using V = simd::Vector<float, bytes>;
    for (Index first = 0; first < rows.rows(); first += depth) {
      const float* sources[depth];
      for (int row = 0; row < depth; ++row) {
        const Index own = std::min(first + row, rows.rows() - 1);
        sources[row] = rows.row(own).data();
        factors.col(row) = float(own == first + row) * multiples.row(own).transpose();
      }
      const float* all_factors = factors.data();
      float* targets = sums.data();
      const Index stride = sums.outerStride(), ahead = depth * rows.outerStride();
      for (Index at = 0; at < length; at += bytes / sizeof(float)) {
        V values[depth];
#pragma GCC unroll 8
        for (int row = 0; row < depth; ++row) {
          values[row] = simd::load<V>(sources[row] + at);
          __builtin_prefetch(sources[row] + at + ahead, 0, 2);
        }
        for (Index vector = 0; vector < vectors; ++vector) {
          V sum = simd::load<V>(targets + vector * stride + at);
#pragma GCC unroll 8
          for (int row = 0; row < depth; ++row)
            sum += all_factors[vector * depth + row] * values[row];
          simd::store(targets + vector * stride + at, sum);
        }
      }
    }
  });
}

class DosageBlock final : public GenotypeBlock {
 public:
  DosageBlock(ConstView<float> dosages, const double* centre, const double* scale)
      : m_samples(dosages.cols()),
        m_variants(dosages.rows()),
        m_values(m_variants * round_up(m_samples, row_padding)) {
    parallel_ranges(m_variants, 1 + (1 << 18) / (m_samples + 1), [&](Index begin, Index end) {
      simd::vectorised([&, count = m_samples, length = rows().cols()](auto) {
        for (Index variant = begin; variant < end; ++variant) {
          const float* __restrict source = dosages.row(variant).data();
          float* __restrict target = &m_values[variant * length];
          const double own_centre = centre[variant], own_scale = scale[variant];
          for (Index sample = 0; sample < count; ++sample) {
            const float value = (source[sample] - own_centre) * own_scale;
            target[sample] = value == value ? value : 0;
          }
          std::fill(target + count, target + length, 0);
        }
      });
    });
  }

  Index samples() const override { return m_samples; }
  Index variants() const override { return m_variants; }

  Matrix transposed_times(const SampleVectors& by_sample) const override {
    const ConstView<float> vectors = by_sample.as_rows();
    Matrix result = Matrix::Zero(m_variants, vectors.rows());
    parallel_ranges(m_variants, 16, [&](Index begin, Index end) {
      for (Index start = 0; start < rows().cols(); start += 2 * piece) {
        const Index length = std::min(2 * piece, rows().cols() - start);
        add_row_products<float>(rows().block(begin, start, end - begin, length),
                                vectors.middleCols(start, length),
                                result.middleRows(begin, end - begin));
      }
    });
    return result;
  }

  void add_times(ConstView<double> by_variant, int, View<double> out) const override {
    const MatrixOf<float> multiples = by_variant.cast<float>();
    parallel_ranges(rows().cols(), piece / 2, [&](Index begin, Index end) {
      // Rows a power of two apart would crowd each other out of the cache.
      const Index stride = end - begin + row_padding, count = std::min(end, m_samples) - begin;
      const Buffer<float> buffer(out.cols() * stride);
      auto sums = MatrixOf<float>::Map(buffer.data(), out.cols(), stride).setZero();
      add_multiples(rows().middleCols(begin, end - begin), multiples, sums);
      out.middleRows(begin, count) += sums.leftCols(count).transpose().cast<double>();
    });
  }

 private:
  Eigen::Map<const MatrixOf<float>> rows() const {
    return {m_values.data(), m_variants, round_up(m_samples, row_padding)};
  }

  Index m_samples, m_variants;
  Buffer<float> m_values;
};

}  // namespace

ConstView<float> SampleVectors::as_rows() const {
  const ConstView<float> columns = floats.view();
  const Index length = round_up(columns.rows(), row_padding);
  const bool is_new = m_rows.capacity() == 0;
  m_rows.reserve(columns.cols() * length);
  auto rows = MatrixOf<float>::Map(m_rows.data(), columns.cols(), length);
  if (is_new && rows.size() > 0) {
    rows.rightCols(row_padding).setZero();
    assign_by_rows(rows.transpose(), columns);
  }
  return rows;
}

std::shared_ptr<GenotypeBlock> block_of_dosages(ConstView<float> dosages, const double* centre,
                                                const double* scale) {
  return std::make_shared<DosageBlock>(dosages, centre, scale);
}

}  // namespace heritas
