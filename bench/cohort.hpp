// Random hard calls at unlinked variants, for the C++ benchmarks.
#pragma once

#include <cmath>
#include <random>
#include <vector>

#include "heritas/genotypes/calls.hpp"

namespace heritas {

struct Cohort {
  Cohort(Index samples, Index variants, double missing)
      : bytes(variants * row_bytes(samples)), calls{bytes.data(), variants, samples} {
    std::mt19937_64 random(1);
    for (Index variant = 0; variant < variants; ++variant) {
      const double p = std::uniform_real_distribution(0.01, 0.5)(random);
      const auto below = [](std::uint64_t bits, double chance) {
        return static_cast<int>((bits & 0xfffff) < chance * 0x100000);
      };
      for (Index sample = 0; sample < samples; ++sample) {
        const std::uint64_t bits = random();
        constexpr int code_of_copies[] = {no_copies, one_copy, two_copies};
        const int called = code_of_copies[below(bits, p) + below(bits >> 20, p)];
        const int code = below(bits >> 40, missing) ? missing_call : called;
        bytes[variant * row_bytes(samples) + sample / 4] |= code << 2 * (sample % 4);
      }
      means.push_back(2 * p);
      weights.push_back(1 / (2 * p * (1 - p)));
    }
  }

  double entry(Index i, Index k) const {
    constexpr double copies[] = {2, NAN, 1, 0};
    double sum = 0, count = 0;
    for (Index j = 0; j < calls.variants; ++j) {
      const double term =
          (copies[calls.code(j, i)] - means[j]) * (copies[calls.code(j, k)] - means[j]);
      if (std::isnan(term)) continue;
      sum += weights[j] * term;
      ++count;
    }
    return sum / count;
  }

  std::vector<std::uint8_t> bytes;
  Calls calls;
  std::vector<double> means, weights;
};

}  // namespace heritas
