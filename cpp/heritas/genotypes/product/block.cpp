#include "heritas/genotypes/product/block.hpp"

#include "heritas/genotypes/product/dense_rows.hpp"
#include "heritas/parallel.hpp"

namespace heritas {
namespace {

// Each column of Z is a constant, plus multiples of up to two dense rows, plus a sparse row.
struct Plan {
  Plan(const Calls& calls, const double* centre, const double* scale);

  Vector constants;
  std::vector<DenseRows::Row> dense;
  std::vector<double> dense_scales;
  std::vector<SparseRows::Row> sparse;
};

Plan::Plan(const Calls& calls, const double* centre, const double* scale)
    : constants(calls.variants) {
  std::vector<std::int32_t> all_counts(4 * calls.variants);
  count_codes(calls, all_counts.data());
  const double most_listed = sparse_share * calls.samples;
  for (Index variant = 0; variant < calls.variants; ++variant) {
    const std::int32_t* counts = &all_counts[4 * variant];
    // Counting the rarer allele keeps the rows small, and so their rounding errors.
    const bool flipped = counts[two_copies] > counts[no_copies];
    const Code usual = flipped ? two_copies : no_copies, unusual = flipped ? no_copies : two_copies;
    const double step = flipped ? -scale[variant] : scale[variant];
    const double base = scale[variant] * ((flipped ? 2 : 0) - centre[variant]);
    const auto add_dense = [&](Code one, std::optional<Code> two, double multiple) {
      const double mean = (counts[one] + (two ? 2.0 * counts[*two] : 0)) / calls.samples;
      dense.push_back({variant, one, two, mean});
      dense_scales.push_back(multiple);
      constants[variant] += multiple * mean;
    };

    constants[variant] = base;
    std::array<float, 4> values{};
    values[one_copy] = step, values[unusual] = 2 * step, values[missing_call] = -base;
    if (const Index others = calls.samples - counts[usual]; others <= most_listed) {
      sparse.push_back({variant, usual, values, others});
      continue;
    }
    add_dense(one_copy, unusual, step);
    if (counts[missing_call] > most_listed) {
      add_dense(missing_call, std::nullopt, -base);
    } else if (counts[missing_call] > 0) {
      sparse.push_back({variant, std::nullopt, values, counts[missing_call]});
    }
  }
}

class CallBlock final : public GenotypeBlock {
 public:
  CallBlock(const Calls& calls, const Plan& plan)
      : m_samples(calls.samples),
        m_constants(plan.constants),
        m_dense(calls, plan.dense),
        m_dense_scales(plan.dense_scales),
        m_sparse(calls, plan.sparse) {
    for (const auto& row : plan.dense) m_dense_variants.push_back(row.variant);
    for (const auto& row : plan.sparse) m_sparse_variants.push_back(row.variant);
  }

  Index samples() const override { return m_samples; }
  Index variants() const override { return m_constants.size(); }

  Matrix transposed_times(const SampleVectors& by_sample) const override {
    const Matrix dense = m_dense.times(by_sample.limbs), sparse = m_sparse.times(by_sample.floats);
    Matrix result = m_constants.lazyProduct(by_sample.totals);
    for (Index row = 0; row < dense.rows(); ++row)
      result.row(m_dense_variants[row]) += m_dense_scales[row] * dense.row(row);
    for (Index row = 0; row < sparse.rows(); ++row)
      result.row(m_sparse_variants[row]) += sparse.row(row);
    return result;
  }

  void add_times(ConstView<double> by_variant, int limbs, View<double> out) const override {
    Matrix dense(m_dense.rows(), out.cols()), sparse(m_sparse_variants.size(), out.cols());
    for (Index row = 0; row < dense.rows(); ++row)
      dense.row(row) = m_dense_scales[row] * by_variant.row(m_dense_variants[row]);
    for (Index row = 0; row < sparse.rows(); ++row)
      sparse.row(row) = by_variant.row(m_sparse_variants[row]);
    m_dense.add_transposed_times(dense, limbs, m_constants.transpose() * by_variant, out);
    m_sparse.add_transposed_times(PaddedFloats(sparse), out);
  }

 private:
  Index m_samples;
  Vector m_constants;
  DenseRows m_dense;
  std::vector<double> m_dense_scales;
  SparseRows m_sparse;
  std::vector<Index> m_dense_variants, m_sparse_variants;
};

}  // namespace

std::shared_ptr<GenotypeBlock> block_of_calls(const Calls& calls, const double* centre,
                                              const double* scale) {
  return std::make_shared<CallBlock>(calls, Plan(calls, centre, scale));
}

void sum_by_sample(const Calls& calls, const float* values, double* out) {
  constexpr Index float_run = 16;
  std::fill_n(out, calls.samples, 0);
  parallel_ranges(row_bytes(calls.samples), 1024, [&](Index begin, Index end) {
    simd::vectorised([&](auto bytes) {
      using Words = simd::Vector<std::int32_t, bytes>;
      using Floats = simd::Vector<float, bytes>;
      // Lane l of a vector of words holds the samples 16 l + place.
      constexpr int lanes = bytes / 4;
      std::vector<double> totals(4 * round_up(end - begin, bytes));
      for (Index first = 0; first < calls.variants; first += float_run) {
        for (Index byte = begin; byte < end; byte += bytes) {
          Floats sums[16] = {};
          for (Index variant = first; variant < std::min(calls.variants, first + float_run);
               ++variant) {
            Words words{};
            if (byte + bytes <= end) {
              words = simd::load<Words>(calls.row(variant) + byte);
            } else {
              std::memcpy(&words, calls.row(variant) + byte, end - byte);
            }
            const float* value = values + 4 * variant;
#pragma GCC unroll 16
            for (int place = 0; place < 16; ++place) {
              const Words low = words & 1 << 2 * place, high = words & 2 << 2 * place;
              sums[place] += high ? (low ? value[3] : value[2]) : (low ? value[1] : value[0]);
            }
          }
          double* target = &totals[4 * (byte - begin)];
          for (int place = 0; place < 16; ++place)
            for (int lane = 0; lane < lanes; ++lane)
              target[place * lanes + lane] += sums[place][lane];
        }
      }
      for (Index index = 0; index < std::min(calls.samples, 4 * end) - 4 * begin; ++index) {
        const Index within = index % (16 * lanes);
        out[4 * begin + index] = totals[index - within + within % 16 * lanes + within / 16];
      }
    });
  });
}

}  // namespace heritas
