#include "heritas/association/linear.hpp"

#include <cmath>

#include "heritas/association/tails.hpp"
#include "heritas/buffer.hpp"
#include "heritas/genotypes/product/dense_rows.hpp"
#include "heritas/linalg/row_products.hpp"
#include "heritas/parallel.hpp"

namespace heritas {
namespace {

// Nine digits in the products, so that even an effect near 0 has six.
constexpr int limbs = 4;
// A column with less than this share of its variance left is taken to be aliased.
constexpr double least_share = 1e-6;

Matrix stacked(Index samples, const std::vector<Cohort>& cohorts) {
  Index width = 0, first = 0;
  for (const Cohort& cohort : cohorts) width += cohort.basis.cols() + cohort.residuals.cols();
  Matrix vectors = Matrix::Zero(samples, width);
  for (const Cohort& cohort : cohorts) {
    const Index count = cohort.basis.cols() + cohort.residuals.cols();
    for (Index row = 0; row < std::ssize(cohort.rows); ++row)
      vectors.row(cohort.rows[row]).segment(first, count) << cohort.basis.row(row),
          cohort.residuals.row(row);
    first += count;
  }
  return vectors;
}

void subtract(double multiple, const double* __restrict source, Index count,
              double* __restrict target) {
  for (Index index = 0; index < count; ++index) target[index] -= multiple * source[index];
}

// The samples [begin, end), with 0 for the missing ones, which it lists.
void copy_called(const float* dosages, Index begin, Index end, double* out,
                 std::vector<Index>& missing) {
  // The next piece of this row comes after too many other rows for the hardware to foresee it.
  for (Index sample = begin; sample < end; sample += 16)
    __builtin_prefetch(dosages + sample + (end - begin), 0, 2);
  int left = simd::vectorised([=](auto) {
    int found = 0;
    for (Index sample = begin; sample < end; ++sample) {
      const bool is_called = dosages[sample] == dosages[sample];
      out[sample - begin] = is_called ? dosages[sample] : 0;
      found += !is_called;
    }
    return found;
  });
  for (Index sample = begin; left > 0; ++sample)
    if (std::isnan(dosages[sample])) missing.push_back(sample), --left;
}

}  // namespace

// One thread's work on one variant after another.
class LinearScan::Solver {
 public:
  Solver(const Matrix& vectors, Tests& tests) : m_vectors(vectors), m_tests(tests) {}

  std::vector<Index> missing;

  // `sum` and `squares` are of x over the group, and `products` is x' times all the vectors.
  void solve(const Group& group, Index variant, double sum, double squares,
             const double* products) {
    const Index covariates = group.covariates, width = covariates + group.traits;
    const Index called = group.size - remove_missing(group);
    m_tests.called.col(variant).segment(group.first_trait, group.traits).setConstant(called);
    m_tests.frequency.col(variant)
        .segment(group.first_trait, group.traits)
        .setConstant(sum / (2 * called));
    const double spread = squares - sum * sum / called;
    if (!(spread > 1e-10 * squares)) return;

    m_products.assign(products + group.first_vector, products + group.first_vector + width);
    Index df = called - 1;
    for (Index i = 0; i < covariates; ++i) {
      const double* row = &m_gram[i * width];
      if (row[i] < 1e-9) continue;
      --df;
      const double inverse = 1 / row[i], multiple = m_products[i] * inverse;
      for (Index k = i + 1; k < covariates; ++k)
        if (row[k] != 0) subtract(row[k] * inverse, row + k, width - k, &m_gram[k * width + k]);
      for (Index trait = 0; trait < group.traits; ++trait)
        m_squares[trait] -= row[covariates + trait] * row[covariates + trait] * inverse;
      squares -= multiple * m_products[i];
      subtract(multiple, row + i, width - i, &m_products[i]);
    }
    if (df < 1 || squares < least_share * spread) return;

    for (Index trait = 0; trait < group.traits; ++trait) {
      if (m_squares[trait] < 1e-12 * group.squares[trait]) continue;
      const double product = m_products[covariates + trait], beta = product / squares;
      const double left = std::max(m_squares[trait] - beta * product, 1e-16 * m_squares[trait]);
      const double se = std::sqrt(left / (df * squares));
      m_tests.beta(group.first_trait + trait, variant) = beta;
      m_tests.se(group.first_trait + trait, variant) = se;
      m_tests.log10_p(group.first_trait + trait, variant) = log10_student_p(beta / se, df);
    }
  }

 private:
  // Forms Q'[Q r] and r'r over the called samples, and returns the number of others.
  Index remove_missing(const Group& group) {
    const Index covariates = group.covariates, width = covariates + group.traits;
    m_gram.assign(covariates * width, 0);
    for (Index i = 0; i < covariates; ++i) m_gram[i * width + i] = 1;
    m_squares.assign(group.squares.begin(), group.squares.end());
    Index count = 0;
    for (const Index sample : missing) {
      if (!group.has(sample)) continue;
      ++count;
      const double* own = m_vectors.row(sample).data() + group.first_vector;
      for (Index i = 0; i < covariates; ++i) subtract(own[i], own, width, &m_gram[i * width]);
      for (Index trait = 0; trait < group.traits; ++trait)
        m_squares[trait] -= own[covariates + trait] * own[covariates + trait];
    }
    return count;
  }

  const Matrix& m_vectors;
  Tests& m_tests;
  std::vector<double> m_gram, m_squares, m_products;
};

LinearScan::LinearScan(Index samples, const std::vector<Cohort>& cohorts)
    : m_vectors(stacked(samples, cohorts)), m_limbs(m_vectors, limbs) {
  Index first = 0;
  for (const Cohort& cohort : cohorts) {
    std::vector<std::uint64_t> members(ceil_div(samples, 32));
    for (const Index row : cohort.rows) members[row / 32] |= std::uint64_t{1} << 2 * (row % 32);
    m_groups.push_back({first, m_traits, cohort.basis.cols(), cohort.residuals.cols(),
                        std::ssize(cohort.rows), std::move(members),
                        cohort.residuals.colwise().squaredNorm().transpose()});
    first += cohort.basis.cols() + cohort.residuals.cols();
    m_traits += cohort.residuals.cols();
  }
}

Tests LinearScan::test(const Calls& calls) const {
  Tests tests(m_traits, calls.variants);
  // Each task does all the work on its variants while they are in the cache.
  parallel_ranges(calls.variants, 256, [&](Index begin, Index end) {
    std::vector<DenseRows::Row> rows;
    for (Index variant = begin; variant < end; ++variant)
      rows.push_back({variant, one_copy, two_copies, 0});
    const Matrix products = DenseRows(calls, rows).times(m_limbs);

    Solver solver(m_vectors, tests);
    const Index count = calls.words();
    std::vector<std::uint64_t> words(count);
    std::vector<Index> with_missing(count);
    simd::vectorised([&](auto) {
      for (Index variant = begin; variant < end; ++variant) {
        std::memcpy(words.data(), calls.row(variant), 8 * (count - 1));
        words.back() = calls.word(variant, count - 1);
        Index found = 0;
        for (Index index = 0; index < count; ++index) {
          with_missing[found] = index;
          found += places_of(missing_call, words[index]) != 0;
        }
        solver.missing.clear();
        for (const Index index : std::span(with_missing).first(found))
          for (auto places = places_of(missing_call, words[index]); places; places &= places - 1)
            solver.missing.push_back(32 * index + std::countr_zero(places) / 2);

        for (const Group& group : m_groups) {
          Index carriers = 0, ones = 0;
          for (Index index = 0; index < count; ++index) {
            const std::uint64_t carrying = ~words[index] & group.members[index];
            carriers += std::popcount(carrying);
            ones += std::popcount(carrying & words[index] >> 1);
          }
          solver.solve(group, variant, 2 * carriers - ones, 4 * carriers - 3 * ones,
                       products.row(variant - begin).data());
        }
      }
    });
  });
  return tests;
}

const Matrix& LinearScan::factor_rows() const {
  std::call_once(m_has_factor_rows, [&] {
    const Index groups = std::ssize(m_groups), width = m_vectors.cols();
    m_factor_rows.setZero(width + groups, round_up(samples(), row_padding));
    m_factor_rows.topLeftCorner(width, samples()) = m_vectors.transpose();
    for (Index group = 0; group < groups; ++group)
      for (Index sample = 0; sample < samples(); ++sample)
        m_factor_rows(width + group, sample) = m_groups[group].has(sample);
  });
  return m_factor_rows;
}

Tests LinearScan::test(ConstView<float> dosages) const {
  Tests tests(m_traits, dosages.rows());
  const Index groups = std::ssize(m_groups), width = m_vectors.cols();
  const Matrix& factors = factor_rows();

  constexpr Index piece = row_piece_bytes / sizeof(double);
  parallel_ranges(dosages.rows(), 32, [&](Index begin, Index end) {
    const Index count = end - begin;
    Matrix sums = Matrix::Zero(factors.rows(), count), squares = Matrix::Zero(groups, count);
    const Buffer<double> buffer(count * piece);
    std::vector<std::vector<Index>> missing(count);
    for (Index start = 0; start < samples(); start += piece) {
      const Index length = std::min(piece, factors.cols() - start);
      Eigen::Map<Matrix> x(buffer.data(), count, length);
      x.rightCols(row_padding).setZero();
      for (Index row = 0; row < count; ++row)
        copy_called(dosages.row(begin + row).data(), start, std::min(start + piece, samples()),
                    x.row(row).data(), missing[row]);
      add_row_products<double>(factors.middleCols(start, length), x, sums);
      simd::vectorised([values = x.data(), size = x.size()](auto) {
        for (Index cell = 0; cell < size; ++cell) values[cell] *= values[cell];
      });
      add_row_products<double>(factors.block(width, start, groups, length), x, squares);
    }
    const Matrix products = sums.transpose();
    Solver solver(m_vectors, tests);
    for (Index row = 0; row < count; ++row) {
      solver.missing = std::move(missing[row]);
      for (Index group = 0; group < groups; ++group)
        solver.solve(m_groups[group], begin + row, products(row, width + group),
                     squares(group, row), products.row(row).data());
    }
  });
  return tests;
}

}  // namespace heritas
