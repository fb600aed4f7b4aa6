#include "heritas/genotypes/calls.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

static_assert(std::endian::native == std::endian::little);

// Variants in a task of a few million calls.
Index grain(Index samples) { return 1 + (4 << 20) / (samples + 1); }

// Consecutive samples that one unaligned load can move into one output word.
struct Run {
  Index source_byte;
  std::uint64_t mask;
  int source_shift;
  int target_shift;
  Index target_word;
};

std::vector<Run> plan_runs(std::span<const std::int64_t> chosen) {
  std::vector<Run> runs;
  const Index count = std::ssize(chosen);
  for (Index target = 0; target < count;) {
    const Index source = chosen[target];
    const Index longest = std::min({32 - source % 4, 32 - target % 32, count - target});
    Index length = 1;
    while (length < longest && chosen[target + length] == source + length) ++length;
    runs.push_back({source / 4, ~std::uint64_t{0} >> (64 - 2 * length),
                    static_cast<int>(2 * (source % 4)), static_cast<int>(2 * (target % 32)),
                    target / 32});
    target += length;
  }
  return runs;
}

// From a code in each byte to four in each.
inline void pack_row(const std::uint8_t* __restrict codes, Index bytes,
                     std::uint8_t* __restrict out) {
  for (Index byte = 0; byte < bytes; ++byte) {
    const auto four = simd::load<std::uint32_t>(codes + 4 * byte);
    out[byte] = static_cast<std::uint8_t>(four | four >> 6 | four >> 12 | four >> 18);
  }
}

}  // namespace

void count_codes(const Calls& calls, std::int32_t* counts) {
  parallel_ranges(calls.variants, grain(calls.samples), [&](Index begin, Index end) {
    simd::vectorised([&](auto) {
      for (Index variant = begin; variant < end; ++variant) {
        int low = 0, high = 0, both = 0;
        for (Index index = 0; index < calls.words(); ++index) {
          const std::uint64_t word = calls.word(variant, index, two_copies);
          low += std::popcount(word & low_bits);
          high += std::popcount(word & ~low_bits);
          both += std::popcount(word & word >> 1 & low_bits);
        }
        std::int32_t* row = counts + 4 * variant;
        row[two_copies] = static_cast<std::int32_t>(calls.samples) - low - high + both;
        row[missing_call] = low - both;
        row[one_copy] = high - both;
        row[no_copies] = both;
      }
    });
  });
}

void unpack(const Calls& calls, const float* values, float* out) {
  parallel_ranges(calls.variants, grain(calls.samples), [&](Index begin, Index end) {
    for (Index variant = begin; variant < end; ++variant) {
      const float* value = values + 4 * variant;
      float pairs[16][2];
      for (int codes = 0; codes < 16; ++codes) {
        pairs[codes][0] = value[codes & 3];
        pairs[codes][1] = value[codes >> 2];
      }
      const std::uint8_t* row = calls.row(variant);
      float* target = out + variant * calls.samples;
      const Index whole_bytes = calls.samples / 4;
      for (Index byte = 0; byte < whole_bytes; ++byte) {
        const int codes = row[byte];
        std::memcpy(target + 4 * byte, pairs[codes & 15], sizeof pairs[0]);
        std::memcpy(target + 4 * byte + 2, pairs[codes >> 4], sizeof pairs[0]);
      }
      for (Index sample = 4 * whole_bytes; sample < calls.samples; ++sample)
        target[sample] = value[calls.code(variant, sample)];
    }
  });
}

void select_samples(const Calls& calls, std::span<const std::int64_t> chosen, std::uint8_t* out) {
  const std::vector<Run> runs = plan_runs(chosen);
  const Index count = std::ssize(chosen);
  if (count == 0) return;
  parallel_ranges(calls.variants, grain(calls.samples), [&](Index begin, Index end) {
    std::vector<std::uint8_t> padded(row_bytes(calls.samples) + 8);
    std::vector<std::uint64_t> words(ceil_div(count, 32));
    simd::vectorised([&](auto) {
      for (Index variant = begin; variant < end; ++variant) {
        std::copy_n(calls.row(variant), row_bytes(calls.samples), padded.data());
        std::uint64_t word = 0;
        for (const Run& run : runs) {
          const auto bits = simd::load<std::uint64_t>(padded.data() + run.source_byte);
          word &= -static_cast<std::uint64_t>(run.target_shift != 0);
          word |= (bits >> run.source_shift & run.mask) << run.target_shift;
          words[run.target_word] = word;
        }
        std::memcpy(out + variant * row_bytes(count), words.data(), row_bytes(count));
      }
    });
  });
}

bool pack(const float* dosages, Index variants, Index samples, std::uint8_t* out) {
  std::atomic<bool> all_hard = true;
  parallel_ranges(variants, grain(samples), [&](Index begin, Index end) {
    std::vector<std::uint8_t> code_buffer(round_up(samples, 4));
    simd::vectorised([&, count = samples](auto) {
      std::uint8_t* __restrict codes = code_buffer.data();
      for (Index variant = begin; variant < end; ++variant) {
        const float* __restrict row = dosages + variant * count;
        int hard = 1;
        for (Index sample = 0; sample < count; ++sample) {
          const float dosage = row[sample];
          const int code = missing_call * (dosage != dosage) + one_copy * (dosage == 1) +
                           no_copies * (dosage == 0);
          hard &= (code != two_copies) | (dosage == 2);
          codes[sample] = static_cast<std::uint8_t>(code);
        }
        if (!hard) all_hard = false;
        pack_row(codes, row_bytes(count), out + variant * row_bytes(count));
      }
    });
  });
  return all_hard;
}

void pack_counts(const std::int8_t* counts, Index variants, Index samples, std::uint8_t* out) {
  parallel_ranges(variants, grain(samples), [&](Index begin, Index end) {
    std::vector<std::uint8_t> code_buffer(round_up(samples, 4));
    simd::vectorised([&, count = samples](auto) {
      std::uint8_t* __restrict codes = code_buffer.data();
      for (Index variant = begin; variant < end; ++variant) {
        const std::int8_t* __restrict row = counts + variant * count;
        for (Index sample = 0; sample < count; ++sample)
          codes[sample] = static_cast<std::uint8_t>(missing_call * (row[sample] < 0) +
                                                    one_copy * (row[sample] == 1) +
                                                    no_copies * (row[sample] == 0));
        pack_row(codes, row_bytes(count), out + variant * row_bytes(count));
      }
    });
  });
}

bool mark_missing(float* dosages, Index count) {
  return simd::vectorised([=](auto) {
    int too_large = 0;
    for (Index index = 0; index < count; ++index) {
      too_large |= dosages[index] > 2;
      dosages[index] = dosages[index] < 0 ? __builtin_nanf("") : dosages[index];
    }
    return !too_large;
  });
}

}  // namespace heritas
