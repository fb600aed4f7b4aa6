// Hard calls in PLINK's layout: a row of bytes for each variant, four samples to a byte, the first
// in the low bits. The unused bits that end a row may hold anything.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

#include "heritas/index.hpp"

namespace heritas {

// Copies of the counted allele, by 2-bit code.
enum Code : int { two_copies = 0, missing_call = 1, one_copy = 2, no_copies = 3 };

constexpr Index row_bytes(Index samples) { return ceil_div(samples, 4); }
constexpr std::uint64_t low_bits = 0x5555555555555555;

struct Calls {
  const std::uint8_t* data;
  Index variants;
  Index samples;

  const std::uint8_t* row(Index variant) const { return data + variant * row_bytes(samples); }
  int code(Index variant, Index sample) const {
    return row(variant)[sample / 4] >> 2 * (sample % 4) & 3;
  }

  // A row as words of 32 samples. Places past the last sample read as `padding`.
  Index words() const { return ceil_div(samples, 32); }
  std::uint64_t word(Index variant, Index index, Code padding = no_copies) const {
    std::uint64_t bits = 0;
    const Index left = samples - 32 * index;
    if (left >= 32) {
      std::memcpy(&bits, row(variant) + 8 * index, 8);
      return bits;
    }
    std::memcpy(&bits, row(variant) + 8 * index, row_bytes(left));
    const std::uint64_t used = (std::uint64_t{1} << 2 * left) - 1;
    return (bits & used) | (low_bits * padding & ~used);
  }
};

// The low bit of each place in `word` that holds `code`.
constexpr std::uint64_t places_of(Code code, std::uint64_t word) {
  const std::uint64_t differences = word ^ low_bits * code;
  return ~(differences | differences >> 1) & low_bits;
}

// Calls visit(sample, code), in order, for each place whose low bit is set in select(word).
template <typename Select, typename Visit>
void visit_calls(const Calls& calls, Index variant, const Select& select, const Visit& visit,
                 Code padding = no_copies) {
  for (Index index = 0; index < calls.words(); ++index) {
    const std::uint64_t word = calls.word(variant, index, padding);
    for (std::uint64_t places = select(word); places != 0; places &= places - 1) {
      const int bit = std::countr_zero(places);
      visit(32 * index + bit / 2, static_cast<int>(word >> bit & 3));
    }
  }
}

// counts (variants x 4): the number of samples with each code.
void count_codes(const Calls& calls, std::int32_t* counts);

// out (variants x samples): values[4 * variant + code] for each call.
void unpack(const Calls& calls, const float* values, float* out);

// out (variants x row_bytes(chosen.size())): the chosen samples, in the order given.
void select_samples(const Calls& calls, std::span<const std::int64_t> chosen, std::uint8_t* out);

// Packs dosages (variants x samples, NaN for missing). Returns false if any is not 0, 1 or 2;
// the missing ones are marked truly even then.
bool pack(const float* dosages, Index variants, Index samples, std::uint8_t* out);

// Packs allele counts (variants x samples, -9 for missing).
void pack_counts(const std::int8_t* counts, Index variants, Index samples, std::uint8_t* out);

// Turns negative dosages into NaN, in place. Returns false if any is above 2.
bool mark_missing(float* dosages, Index count);

}  // namespace heritas
