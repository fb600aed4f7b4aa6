// bench_grm [samples] [variants] [missing rate] [threads] [instruction set]
//
// Times the GRM on each instruction set, and checks rows of it against float64. It needs no
// Python, so it is also the way to check another architecture under an emulator.
#include <cmath>
#include <random>
#include <vector>

#include "heritas/parallel.hpp"
#include "heritas/relatedness/accumulator.hpp"
#include "heritas/simd/isa.hpp"
#include "timing.hpp"

using namespace heritas;

namespace {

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

}  // namespace

int main(int count, char** arguments) {
  const auto samples = static_cast<Index>(argument(count, arguments, 1, 3000));
  const auto variants = static_cast<Index>(argument(count, arguments, 2, 50000));
  const Cohort cohort(samples, variants, argument(count, arguments, 3, 0.003));
  set_thread_count(static_cast<int>(argument(count, arguments, 4, 1)));

  double largest_error = 0;
  for (const std::string& isa : simd::supported_isas()) {
    if (count > 5 && isa != arguments[5]) continue;
    simd::use_isa(isa);
    std::vector<float> values(packed_size(samples)), counts(values);
    report(isa, static_cast<double>(packed_size(samples)) * variants, [&] {
      std::ranges::fill(values, 0);
      std::ranges::fill(counts, 0);
      GrmAccumulator accumulator({samples}, values.data(), counts.data());
      accumulator.add_calls(cohort.calls, cohort.means.data(), cohort.weights.data());
      accumulator.finish();
    });
    for (Index k = 0; k < samples; k += 1 + samples / 300) {
      for (const Index i : {k, samples - 1})
        largest_error =
            std::max(largest_error, std::abs(values[packed_size(i) + k] - cohort.entry(i, k)));
    }
  }
  std::printf("largest error %.1e\n", largest_error);
  return largest_error < 1e-6 ? 0 : 1;
}
