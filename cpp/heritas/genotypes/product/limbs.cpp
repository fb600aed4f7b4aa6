#include "heritas/genotypes/product/limbs.hpp"

#include <bit>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "heritas/parallel.hpp"

namespace heritas {
namespace {

using simd::Panel;

constexpr Index task_rows = 1024;

Eigen::RowVectorXd largest_entries(ConstView<double> block) {
  Matrix largest = Matrix::Zero(ceil_div(block.rows(), task_rows) + 1, block.cols());
  parallel_ranges(block.rows(), task_rows, [&](Index begin, Index end) {
    // Without their signs, doubles order as integers do, and NaN comes last.
    std::vector<std::int64_t> own(block.cols());
    simd::vectorised([&, count = block.cols()](auto) {
      for (Index row = begin; row < end; ++row) {
        const double* source = block.row(row).data();
        for (Index vector = 0; vector < count; ++vector)
          own[vector] =
              std::max(own[vector], std::bit_cast<std::int64_t>(std::abs(source[vector])));
      }
    });
    for (Index vector = 0; vector < block.cols(); ++vector)
      largest(begin / task_rows, vector) = std::bit_cast<double>(own[vector]);
  });
  if (!largest.allFinite()) throw std::invalid_argument("vectors must be finite");
  return largest.colwise().maxCoeff();
}

}  // namespace

Limbs::Limbs(ConstView<double> block, int limbs, std::span<const double> weights)
    : m_limbs(limbs), m_steps(round_up(block.rows(), 16) / 4) {
  const double largest_whole = std::ldexp(127, 8 * (limbs - 1));
  m_units = (largest_entries(block) / largest_whole).cwiseMax(1e-300);
  m_words.reserve(groups() * m_steps * Panel::max_columns);
  Matrix totals = Matrix::Zero(ceil_div(block.rows(), task_rows), vectors());
  parallel_ranges(block.rows(), task_rows, [&](Index begin, Index end) {
    split(block, begin, end, weights, totals.row(begin / task_rows).data());
  });
  m_totals = totals.colwise().sum();
}

void Limbs::split(ConstView<double> block, Index begin, Index end, std::span<const double> weights,
                  double* totals) const {
  // Adding 128 to each byte, carries included, and taking it off again gives signed digits.
  constexpr std::uint32_t bias = 0x80808080;
  const Index count = vectors();
  const Eigen::RowVectorXd inverse = m_units.cwiseInverse();
  std::vector<double> own_totals(count);
  std::vector<std::uint32_t> digits(4 * count), step_words(groups() * Panel::max_columns);
  simd::vectorised([&](auto) {
    for (Index step = begin / 4; step < round_up(end, 16) / 4; ++step) {
      for (int byte = 0; byte < 4; ++byte) {
        const Index row = row_at(step, byte);
        std::uint32_t* __restrict target = digits.data() + byte * count;
        if (row >= end) {
          std::fill_n(target, count, 0);
          continue;
        }
        const double* __restrict source = block.row(row).data();
        const double weight = weights.empty() ? 1 : weights[row];
        for (Index vector = 0; vector < count; ++vector) {
          const double whole = std::nearbyint(source[vector] * inverse[vector]);
          own_totals[vector] += weight * whole;
          target[vector] = (static_cast<std::int32_t>(whole) + bias) ^ bias;
        }
      }
      for (int limb = 0; limb < m_limbs; ++limb) {
        std::uint32_t* __restrict target = step_words.data() + limb * count;
        for (Index vector = 0; vector < count; ++vector) {
          std::uint32_t word = 0;
          for (int byte = 0; byte < 4; ++byte)
            word |= (digits[byte * count + vector] >> 8 * limb & 255) << 8 * byte;
          target[vector] = word;
        }
      }
      for (Index group = 0; group < groups(); ++group)
        std::copy_n(&step_words[group * Panel::max_columns], Panel::max_columns,
                    words(group, step));
    }
  });
  std::ranges::copy(own_totals, totals);
}

void Limbs::multiply(const std::uint8_t* panel, Index steps, Index first_row, std::int32_t* sums,
                     const std::uint8_t* ahead) const {
  for (Index group = 0; group < groups(); ++group) {
    const Index first = group * Panel::max_columns;
    const Index stride = ceil_div(Panel::width, groups());
    simd::multiply({.counts = panel,
                    .steps = steps,
                    .limbs = words(group, first_row / 4),
                    .columns = std::min<int>(Panel::max_columns, columns() - first),
                    .sums = sums + first * Panel::width,
                    .ahead = ahead + group * steps * stride,
                    .ahead_stride = stride});
  }
}

void Limbs::join(const std::int32_t* sums, double* out) const {
  const Index count = vectors();
  simd::vectorised([&](auto) {
    for (Index vector = 0; vector < count; ++vector) {
      double whole[Panel::width] = {};
      for (int limb = m_limbs - 1; limb >= 0; --limb) {
        const std::int32_t* source = sums + (limb * count + vector) * Panel::width;
        for (int place = 0; place < Panel::width; ++place)
          whole[place] = 256 * whole[place] + source[place];
      }
      for (int place = 0; place < Panel::width; ++place) out[place * count + vector] = whole[place];
    }
  });
}

}  // namespace heritas
