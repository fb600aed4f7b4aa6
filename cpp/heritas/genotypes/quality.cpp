#include "heritas/genotypes/quality.hpp"

#include <algorithm>
#include <mutex>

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

// A task counts in bytes, over as many variants as they can hold.
void count_missing_by_sample(const Calls& calls, std::int32_t* missing) {
  constexpr Index piece = 2048, in_a_byte = 255;
  std::fill_n(missing, calls.samples, 0);
  std::mutex mutex;
  const Index bytes = row_bytes(calls.samples), pieces = ceil_div(bytes, piece);
  parallel_for(pieces * ceil_div(calls.variants, in_a_byte), [&](Index task, int) {
    const Index first = task / pieces * in_a_byte, start = task % pieces * piece;
    const Index last = std::min(first + in_a_byte, calls.variants);
    const Index length = std::min(piece, bytes - start);
    simd::vectorised([&, length](auto) {
      std::uint8_t counts[4][piece] = {};
      for (Index variant = first; variant < last; ++variant) {
        const std::uint8_t* row = calls.row(variant) + start;
        for (Index byte = 0; byte < length; ++byte) {
          const std::uint8_t flags = row[byte] & ~(row[byte] >> 1);
#pragma GCC unroll 4
          for (int place = 0; place < 4; ++place) counts[place][byte] += flags >> 2 * place & 1;
        }
      }
      const Index samples = std::min(4 * length, calls.samples - 4 * start);
      const std::lock_guard lock(mutex);
      for (Index sample = 0; sample < samples; ++sample)
        missing[4 * start + sample] += counts[sample % 4][sample / 4];
    });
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
