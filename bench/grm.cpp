// bench_grm [samples] [variants] [missing rate] [threads] [instruction set]
//
// Times the GRM on each instruction set, and checks rows of it against float64. It needs no
// Python, so it is also the way to check another architecture under an emulator.
#include <cmath>
#include <vector>

#include "cohort.hpp"
#include "heritas/parallel.hpp"
#include "heritas/relatedness/accumulator.hpp"
#include "heritas/simd/isa.hpp"
#include "timing.hpp"

using namespace heritas;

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
      GrmAccumulator accumulator({samples}, variants, values.data(), counts.data());
      accumulator.add_calls(cohort.calls, cohort.means.data(), cohort.weights.data());
      accumulator.finish(true);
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
