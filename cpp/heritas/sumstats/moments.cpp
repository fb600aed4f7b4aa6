#include "heritas/sumstats/moments.hpp"

#include <cmath>

#include "heritas/linalg/blas.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

// Variants go through in runs that stay in the first-level cache.
constexpr Index run = 512;

struct Terms {
  alignas(64) double weight[run], size[run], y[run];
};

void fill_terms(const Regression& data, const Weighting* weighting, Index first, Index count,
                Terms& __restrict terms) {
  const double *n1 = data.n1 + first, *n2 = data.n2 + first;
  const double *z1 = data.z1 + first, *z2 = data.z2 + first;
  const std::uint8_t* is_used = data.is_used + first;
  for (Index j = 0; j < count; ++j) terms.y[j] = z1[j] * z2[j];
  for (Index j = 0; j < count; ++j) terms.weight[j] = is_used[j];
  if (n1 == n2) {
    std::copy_n(n1, count, terms.size);
  } else {
    for (Index j = 0; j < count; ++j) terms.size[j] = std::sqrt(n1[j] * n2[j]);
  }
  if (!weighting) return;

  const auto a = weighting->intercepts, b = weighting->slopes;
  const double fixed = weighting->mean_size == 0, by_size = fixed ? 0 : 1 / weighting->mean_size;
  const double *total = data.total + first, *base = data.base + first;
  for (Index j = 0; j < count; ++j) {
    const double scaled = total[j] * (fixed + by_size * terms.size[j]);
    const double score = scaled > 1 ? scaled : 1;
    const double own = (a[0] + b[0] * n1[j] * score) * (a[1] + b[1] * n2[j] * score);
    const double shared = a[2] + b[2] * terms.size[j] * score;
    terms.weight[j] *= base[j] / (std::abs(own) + shared * shared + 1e-100);
  }
}

// One score is the common case, and needs no matrix product.
template <int Bytes>
void add_single(const Terms& terms, const double* scores, Index count, View<double> gram) {
  using Lanes = simd::Vector<double, Bytes>;
  constexpr Index lanes = Bytes / 8;
  const auto add = [&]<typename T>(Index j, T(&sums)[6]) {
    const T w = simd::load<T>(terms.weight + j), y = simd::load<T>(terms.y + j);
    const T x = simd::load<T>(terms.size + j) * simd::load<T>(scores + j);
    sums[0] += w * x * x, sums[1] += w * x, sums[2] += w;
    sums[3] += w * x * y, sums[4] += w * y, sums[5] += w * y * y;
  };
  Lanes wide[6] = {};
  double narrow[6] = {};
  Index j = 0;
  for (; j + lanes <= count; j += lanes) add(j, wide);
  for (; j < count; ++j) add(j, narrow);
  for (int row = 0, sum = 0; row < 3; ++row) {
    for (int column = 0; column <= row; ++column, ++sum) {
      for (int lane = 0; lane < lanes; ++lane) narrow[sum] += wide[sum][lane];
      gram(row, column) += narrow[sum];
    }
  }
}

void add_several(const Terms& terms, ConstView<double> scores, View<double> gram) {
  Matrix rows(scores.rows(), gram.cols());
  for (Index j = 0; j < scores.rows(); ++j) {
    const double root = std::sqrt(terms.weight[j]);
    rows.row(j) << root * terms.size[j] * scores.row(j), root, root * terms.y[j];
  }
  Blas<double>::syrk(1, rows, Op::transposed, 1, gram);
}

}  // namespace

Matrix block_moments(const Regression& data, const Weighting* weighting,
                     std::span<const std::int64_t> edges) {
  const Index width = data.scores.cols() + 2;
  Matrix moments(std::ssize(edges) - 1, width * width);
  parallel_for(moments.rows(), [&](Index block, int) {
    Matrix gram = Matrix::Zero(width, width);
    Terms terms;
    for (Index first = edges[block]; first < edges[block + 1]; first += run) {
      const Index count = std::min<Index>(run, edges[block + 1] - first);
      simd::vectorised([&](auto bytes) {
        fill_terms(data, weighting, first, count, terms);
        if (width == 3) add_single<bytes>(terms, data.scores.data() + first, count, gram);
      });
      if (width > 3) add_several(terms, data.scores.middleRows(first, count), gram);
    }
    Eigen::Map<Matrix>(moments.row(block).data(), width, width) =
        gram.selfadjointView<Eigen::Lower>();
  });
  return moments;
}

}  // namespace heritas
