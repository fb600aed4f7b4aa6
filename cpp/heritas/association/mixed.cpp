#include "heritas/association/mixed.hpp"

#include <cmath>
#include <stdexcept>

#include "heritas/association/profile.hpp"
#include "heritas/association/tails.hpp"
#include "heritas/linalg/blas.hpp"
#include "heritas/linalg/cholesky.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

// Below this, float32 loses the fourth digit.
constexpr double least_pivot = 1e-3;
// The relative change in x'Px, along one eigenvector of K, that a first-order step may make. What
// is left after taking out its mean is several times smaller. Small problems can afford more.
constexpr double largest_change(Index samples) { return samples < 1000 ? 2e-5 : 2e-4; }
constexpr int most_rounds = 12;
// A variant with less than this share of its variance left is explained by the covariates.
constexpr double least_share = 1e-6;

// Takes the mean from the dosages and sets missing ones to 0. Returns the mean and the calls.
std::pair<double, Index> centre(float* values, Index count) {
  return simd::vectorised([=](auto) {
    // Whole numbers add in any order, so this loop vectorises.
    constexpr float unit = 1 << 24;
    std::int64_t sum = 0;
    Index called = 0;
    for (Index index = 0; index < count; ++index) {
      const bool is_called = values[index] == values[index];
      sum += static_cast<std::int32_t>((is_called ? values[index] : 0) * unit);
      called += is_called;
    }
    const double mean = sum / (double{unit} * called);
    for (Index index = 0; index < count; ++index)
      values[index] = values[index] == values[index] ? values[index] - float(mean) : 0;
    return std::pair(mean, called);
  });
}

}  // namespace

Polygenic MixedScan::fit(const PackedSymmetric& grm, const Matrix& basis, const Vector& y,
                         double trace_error) {
  const ProjectedGrms projected({grm}, basis);
  const Vector residuals = projected.project(y);
  const ProfileLikelihood likelihood(projected, residuals);
  const double contrasts = projected.contrasts();
  m_basis = basis.transpose().cast<float>();
  double most = 1, h = likelihood.optimum(trace_error, most);
  double below = -1, above = 2;  // where the exact slope is known to fall and to rise
  for (int round = 1;; ++round) {
    for (double retreat = least_pivot; !invert(projected, h); retreat *= 2) {
      if (h == 0) throw std::invalid_argument("a GRM must be finite");
      most = h = std::max(h - retreat, 0.0);
    }
    m_y = whitened(residuals);
    const Vector solved = projected.project(transposed_times(m_y));
    const Matrix products = projected.multiply_each(solved);
    const Vector change = products.col(0) - solved;  // (K - I) P y
    const double form = m_y.squaredNorm(), form_slope = solved.dot(change);

    // tr(PV) = d gives tr(P (K - I)). Near h = 0 that cancels, but there the probes have no error.
    trace_error = h < 0.005 ? 0 : (contrasts - inverse_trace()) / h - likelihood.trace(h);
    const double slope = likelihood.trace(h) + trace_error - contrasts * form_slope / form;
    const double best = likelihood.optimum(slope - likelihood.slope(h), most);
    const auto [mean_rate, typical_rate] = likelihood.sensitivity(h);
    const bool is_near = std::abs(best - h) * typical_rate < round * largest_change(samples());
    if (!is_near && round < most_rounds) {
      (slope < 0 ? below : above) = h;
      const bool is_between = below < best && best < above;
      h = is_between ? best : (std::max(below, 0.0) + std::min(above, most)) / 2;
      continue;
    }
    const double step = is_near ? best - h : 0;
    m_y -= step * whitened(change);
    m_variance = (form - step * form_slope) / contrasts;
    m_adjustment = 1 - step * mean_rate;
    const bool is_free = best == 1 || best < std::min(most, likelihood.limit());
    return {h + step, is_near && is_free, trace_error};
  }
}

bool MixedScan::invert(const ProjectedGrms& grm, double h) {
  const Eigen::Vector2d variances(h, 1 - h);
  const Matrix &q = grm.basis(), vq = grm.times_basis(variances);
  const Matrix half = (q - vq - grm.project(vq)) / 2;  // L L' = V + Q half' + half Q'
  Matrix left(samples(), 2 * q.cols()), right(samples(), 2 * q.cols());
  left << q, half;
  right << half, q;
  m_whitener.assign(grm.grms(), variances, 1 - h, left, right);
  if (!Cholesky<float>::factor(m_whitener)) return false;
  if (m_whitener.matrix().diagonal().minCoeff() < std::sqrt(least_pivot)) return false;
  Cholesky<float>::invert_factor(m_whitener);
  return true;
}

double MixedScan::inverse_trace() const {
  const auto l = m_whitener.matrix();
  Vector squares(samples());
  parallel_triangle(samples(), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) squares[row] = dot(&l(row, 0), &l(row, 0), row + 1);
  });
  return squares.sum() - m_basis.rows();
}

Vector MixedScan::whitened(const Vector& x) const {
  const auto l = m_whitener.matrix();
  Vector result(samples());
  parallel_triangle(samples(), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) result[row] = dot(x.data(), &l(row, 0), row + 1);
  });
  return result;
}

Vector MixedScan::transposed_times(const Vector& x) const {
  const auto l = m_whitener.matrix();
  Vector result = Vector::Zero(samples());
  simd::vectorised([&, sums = result.data()](auto) {
    for (Index row = 0; row < samples(); ++row) {
      const float* source = &l(row, 0);
      const double multiple = x[row];
      for (Index column = 0; column <= row; ++column) sums[column] += multiple * source[column];
    }
  });
  return result;
}

void MixedScan::whiten(View<float> rows) const {
  MatrixOf<float> along(rows.rows(), m_basis.rows());
  Blas<float>::gemm(1, rows, Op::plain, m_basis, Op::transposed, 0, along);
  Blas<float>::gemm(-1, along, Op::plain, m_basis, Op::plain, 1, rows);
  Blas<float>::trmm(1, Side::right, m_whitener.matrix(), Op::transposed, rows);
}

Tests MixedScan::test(Index variants, const std::function<void(Index, View<float>)>& fill) const {
  Tests tests(1, variants);
  // Long tasks repay BLAS's packing of the triangle, and equal ones end together.
  const Index longest = samples() < 8192 ? 768 : 256;
  const Index tasks = round_up(ceil_div(variants, longest), thread_count());
  parallel_for(std::min(tasks, variants), [&](Index task, int) {
    const Index shares = std::min(tasks, variants);
    const Index first = variants * task / shares, count = variants * (task + 1) / shares - first;
    const Buffer<float> buffer(count * samples());
    Eigen::Map<MatrixOf<float>> rows(buffer.data(), count, samples());
    fill(first, rows);
    Vector spreads(count);
    for (Index row = 0; row < count; ++row) {
      float* x = rows.row(row).data();
      const auto [mean, called] = centre(x, samples());
      tests.frequency(0, first + row) = mean / 2;
      tests.called(0, first + row) = called;
      spreads[row] = dot(x, x, samples());
    }
    whiten(rows);
    for (Index row = 0; row < count; ++row) {
      const float* x = rows.row(row).data();
      const double information = m_adjustment * dot(x, x, samples());
      if (spreads[row] < 1e-8 || information < least_share * spreads[row]) continue;
      const double beta = dot(m_y.data(), x, samples()) / information;
      const double se = std::sqrt(m_variance / information);
      tests.beta(0, first + row) = beta;
      tests.se(0, first + row) = se;
      tests.log10_p(0, first + row) = log10_normal_p(beta / se);
    }
  });
  return tests;
}

Tests MixedScan::test(const Calls& calls) const {
  return test(calls.variants, [&](Index first, View<float> rows) {
    const MatrixOf<float> by_code = Eigen::RowVector4f(2, NAN, 1, 0).replicate(rows.rows(), 1);
    unpack({calls.row(first), rows.rows(), calls.samples}, by_code.data(), rows.data());
  });
}

Tests MixedScan::test(ConstView<float> dosages) const {
  return test(dosages.rows(), [&](Index first, View<float> rows) {
    rows = dosages.middleRows(first, rows.rows());
  });
}

}  // namespace heritas
