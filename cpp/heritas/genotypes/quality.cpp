#include "heritas/genotypes/quality.hpp"

#include <algorithm>
#include <vector>

#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

// Walks both ways from the outcome seen along a distribution with one peak. `up(k)` and `down(k)`
// give the ratio of the outcome k + 1 steps away to that k steps away, and 0 at the end.
template <typename Up, typename Down>
double exact_p(const Up& up, const Down& down) {
  constexpr double tie = 1 + 1e-10, negligible = 1e-18, overflowing = 1e290;
  double tail = 1, likelier = 0;
  const auto walk = [&](const auto& ratio) {
    double weight = 1;
    for (double steps = 0; negligible < weight && weight < overflowing; ++steps) {
      weight *= ratio(steps);
      (weight <= tie ? tail : likelier) += weight;
    }
  };
  walk(up);
  walk(down);
  return likelier < overflowing ? tail / (tail + likelier) : 0;
}

constexpr Index tests_per_task = 2048;

}  // namespace

void sum_dosages(const float* dosages, Index variants, Index samples, double* sums) {
  parallel_ranges(variants, 1 + (1 << 20) / (samples + 1), [&](Index begin, Index end) {
    simd::vectorised([&](auto bytes) {
      constexpr Index lanes = bytes / 2;  // enough sums in flight to hide their latency
      for (Index variant = begin; variant < end; ++variant) {
        const float* row = dosages + variant * samples;
        std::int32_t called[lanes] = {};
        double total[lanes] = {}, squares[lanes] = {};
        const auto add = [&](Index lane, float value) {
          const double dosage = value == value ? value : 0;
          called[lane] += value == value;
          total[lane] += dosage;
          squares[lane] += dosage * dosage;
        };
        Index sample = 0;
        for (; sample + lanes <= samples; sample += lanes)
#pragma GCC unroll 1
          for (Index lane = 0; lane < lanes; ++lane) add(lane, row[sample + lane]);
        for (Index lane = 0; sample + lane < samples; ++lane) add(lane, row[sample + lane]);
        double* out = sums + 3 * variant;
        std::fill_n(out, 3, 0.0);
        for (Index lane = 0; lane < lanes; ++lane) {
          out[0] += called[lane];
          out[1] += total[lane];
          out[2] += squares[lane];
        }
      }
    });
  });
}

void count_missing_by_sample(const Calls& calls, std::int32_t* missing) {
  std::fill_n(missing, calls.samples, 0);
  // Each task owns some columns, so none shares a counter.
  const Index words_per_task = std::max<Index>(8, ceil_div(calls.words(), thread_count()));
  parallel_ranges(calls.words(), words_per_task, [&](Index begin, Index end) {
    for (Index variant = 0; variant < calls.variants; ++variant)
      for (Index index = begin; index < end; ++index)
        for (auto places = places_of(missing_call, calls.word(variant, index)); places != 0;
             places &= places - 1)
          ++missing[32 * index + __builtin_ctzll(places) / 2];
  });
}

void hardy_weinberg_p(const std::int32_t* counts, Index variants, double* p) {
  parallel_ranges(variants, tests_per_task, [&](Index begin, Index end) {
    for (Index variant = begin; variant < end; ++variant) {
      const std::int32_t* row = counts + 4 * variant;
      const double two = row[two_copies], one = row[one_copy], none = row[no_copies];
      p[variant] = exact_p(
          [&](double k) {
            return 4 * (two - k) * (none - k) / ((one + 2 * k + 1) * (one + 2 * k + 2));
          },
          [&](double k) {
            return (one - 2 * k) * (one - 2 * k - 1) / (4 * (two + k + 1) * (none + k + 1));
          });
    }
  });
}

void fisher_exact_p(const std::int32_t* tables, Index count, double* p) {
  parallel_ranges(count, tests_per_task, [&](Index begin, Index end) {
    for (Index table = begin; table < end; ++table) {
      const std::int32_t* cells = tables + 4 * table;
      const double a = cells[0], b = cells[1], c = cells[2], d = cells[3];
      p[table] = exact_p([&](double k) { return (b - k) * (c - k) / ((a + k + 1) * (d + k + 1)); },
                         [&](double k) { return (a - k) * (d - k) / ((b + k + 1) * (c + k + 1)); });
    }
  });
}

}  // namespace heritas
