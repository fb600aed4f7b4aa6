#include "heritas/genotypes/calls.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <limits>
#include <vector>

#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

static_assert(std::endian::native == std::endian::little);

// Variants in a task of a few million calls.
Index grain(Index samples) { return 1 + (4 << 20) / (samples + 1); }

// The codes with the low bit, the high bit and both, in pieces of three vectors. Sums are widened
// from two bits as they fill, which needs no instruction to count bits in vectors.
template <int Bytes>
std::array<int, 3> count_bits(const std::uint8_t* row, Index pieces) {
  using V = simd::Vector<std::uint64_t, Bytes>;
  constexpr Index pieces_in_a_byte = 21;
  std::array<int, 3> totals{};
  for (Index first = 0; first < pieces; first += pieces_in_a_byte) {
    V by_byte[3] = {};
    for (Index piece = first; piece < std::min(pieces, first + pieces_in_a_byte); ++piece) {
      V by_code[3] = {};
      for (int part = 0; part < 3; ++part) {
        const V codes = simd::load<V>(row + (3 * piece + part) * Bytes);
        const V low = codes & low_bits, high = codes >> 1 & low_bits;
        by_code[0] += low, by_code[1] += high, by_code[2] += low & high;
      }
      for (int kind = 0; kind < 3; ++kind) {
        const V halves =
            (by_code[kind] & 0x3333333333333333) + (by_code[kind] >> 2 & 0x3333333333333333);
        by_byte[kind] += (halves + (halves >> 4)) & 0x0f0f0f0f0f0f0f0f;
      }
    }
    for (int kind = 0; kind < 3; ++kind) {
      const V pairs =
          (by_byte[kind] & 0x00ff00ff00ff00ff) + (by_byte[kind] >> 8 & 0x00ff00ff00ff00ff);
      std::uint64_t sum = 0;
      for (int lane = 0; lane < Bytes / 8; ++lane) sum += pairs[lane];
      totals[kind] += sum * 0x0001000100010001 >> 48;
    }
  }
  return totals;
}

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

// From counts in bytes, whose low bits are 0, 1, 2, or 3 for missing, to codes.
inline void pack_row(const std::int8_t* __restrict counts, Index samples,
                     std::uint8_t* __restrict out) {
  const auto codes = [](std::uint32_t four) {
    four &= 0x03030303;
    four |= four >> 6;
    four |= four >> 12;
    return static_cast<std::uint8_t>(~four ^ (four >> 1 & 0x55));
  };
  for (Index byte = 0; byte < samples / 4; ++byte)
    out[byte] = codes(simd::load<std::uint32_t>(counts + 4 * byte));
  if (const Index left = samples % 4) {
    std::uint32_t four = 0x02020202;  // Pads with code 0.
    std::memcpy(&four, counts + samples - left, left);
    out[samples / 4] = codes(four);
  }
}

// On the floats' bits, since compilers will not vectorise comparisons that could trap.
inline bool to_counts(const float* __restrict dosages, Index samples,
                      std::int8_t* __restrict counts) {
  constexpr auto one = std::bit_cast<std::int32_t>(1.f), two = std::bit_cast<std::int32_t>(2.f);
  constexpr auto infinity = std::bit_cast<std::int32_t>(std::numeric_limits<float>::infinity());
  std::int32_t fractional = 0;
  for (Index sample = 0; sample < samples; ++sample) {
    const auto bits = simd::load<std::int32_t>(dosages + sample);
    const std::int32_t size = bits & 0x7fffffff;
    const std::int32_t count =
        (bits == one ? 1 : 0) | (bits == two ? 2 : 0) | (size > infinity ? 3 : 0);
    fractional |= count == 0 ? size : 0;
    counts[sample] = static_cast<std::int8_t>(count);
  }
  return fractional == 0;
}

}  // namespace

void count_codes(const Calls& calls, std::int32_t* counts) {
  parallel_ranges(calls.variants, grain(calls.samples), [&](Index begin, Index end) {
    simd::vectorised([&](auto bytes) {
      for (Index variant = begin; variant < end; ++variant) {
        const Index pieces = calls.samples / (12 * bytes);
        auto [low, high, both] = count_bits<bytes>(calls.row(variant), pieces);
        for (Index index = pieces * 3 * bytes / 8; index < calls.words(); ++index) {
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
    std::vector<std::int8_t> counts(samples);
    simd::vectorised([&](auto) {
      for (Index variant = begin; variant < end; ++variant) {
        if (!to_counts(dosages + variant * samples, samples, counts.data())) all_hard = false;
        pack_row(counts.data(), samples, out + variant * row_bytes(samples));
      }
    });
  });
  return all_hard;
}

void pack_counts(const std::int8_t* counts, Index variants, Index samples, std::uint8_t* out) {
  parallel_ranges(variants, grain(samples), [&](Index begin, Index end) {
    simd::vectorised([&](auto) {
      for (Index variant = begin; variant < end; ++variant)
        pack_row(counts + variant * samples, samples, out + variant * row_bytes(samples));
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
