#include "heritas/simd/popcount.hpp"

#include <algorithm>

#include "heritas/simd/isa.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace heritas::simd {
namespace {

// Each set adds d to a one-bit running sum, `odd`, and counts only the carries: one bit count for
// each word, not two. Vectors go by reference, because their calling convention varies by set.

template <int Bytes>
struct PlainLogic {
  using Words = Vector<std::uint32_t, Bytes>;
  static constexpr int rows = 2, vectors = 2;

  // `carry` comes in as the difference of the two-copy planes.
  [[gnu::always_inline]] static void add(Words& odd, Words& carry, std::uint32_t x,
                                         const Words& y) {
    const Words either = x | y;
    carry = (either & odd) | (~either & carry);
    odd ^= either;
  }
};

// Counts held in bytes, which take 31 words before they overflow.
struct ByteCounts {
  static constexpr Index run = 31;

  template <typename Words>
  [[gnu::always_inline]] static void widen(Words& counts) {
    counts = (counts & 0x00ff00ff) + (counts >> 8 & 0x00ff00ff);
    counts = (counts & 0xffff) + (counts >> 16);
  }
};

struct Portable : PlainLogic<16>, ByteCounts {
  static void count(Words& counts, const Words& bits) {
#if defined(__aarch64__)
    counts += (Words)vcntq_u8((uint8x16_t)bits);
#else
    const Words pairs = bits - (bits >> 1 & 0x55555555);
    const Words nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333);
    counts += (nibbles + (nibbles >> 4)) & 0x0f0f0f0f;
#endif
  }
};

#if defined(__x86_64__)
constexpr long long nibble_counts[2] = {0x0302020102010100, 0x0403030203020201};

struct Avx2 : PlainLogic<32>, ByteCounts {
  HERITAS_AVX2 static void count(Words& counts, const Words& bits) {
    const auto [low, high] = nibble_counts;
    const __m256i table = _mm256_set_epi64x(high, low, high, low);
    counts += (Words)_mm256_shuffle_epi8(table, (__m256i)(bits & 0x0f0f0f0f)) +
              (Words)_mm256_shuffle_epi8(table, (__m256i)(bits >> 4 & 0x0f0f0f0f));
  }
};

struct TernaryLogic {
  using Words = Vector<std::uint32_t, 64>;
  static constexpr int rows = 4, vectors = 2;

  HERITAS_AVX512 static void add(Words& odd, Words& carry, std::uint32_t x, const Words& y) {
    constexpr int a = 0xf0, b = 0xcc, c = 0xaa;
    const __m512i before = (__m512i)odd;
    odd = (Words)_mm512_ternarylogic_epi32(before, _mm512_set1_epi32(x), (__m512i)y, a ^ (b | c));
    carry = (Words)_mm512_ternarylogic_epi32((__m512i)carry, before, (__m512i)odd,
                                             ((b ^ c) & b) | (~(b ^ c) & a));
  }
};

struct Avx512 : TernaryLogic, ByteCounts {
  HERITAS_AVX512 static void count(Words& counts, const Words& bits) {
    const auto [low, high] = nibble_counts;
    const __m512i table = _mm512_set4_epi64(high, low, high, low);
    counts += (Words)_mm512_shuffle_epi8(table, (__m512i)(bits & 0x0f0f0f0f)) +
              (Words)_mm512_shuffle_epi8(table, (__m512i)(bits >> 4 & 0x0f0f0f0f));
  }
};

struct Avx512Popcount : TernaryLogic {
  static constexpr Index run = 64;  // Keeps the columns in the first-level cache.

  HERITAS_AVX512_POPCOUNT static void count(Words& counts, const Words& bits) {
    counts += (Words)_mm512_popcnt_epi32((__m512i)bits);
  }
  static void widen(Words&) {}
};
#endif

// The part of the tile that fits in registers, from (row, column).
template <typename Set>
[[gnu::always_inline]] inline void add_patch(const CallPlanes* rows, const CallPlanes* columns,
                                             Index words, Index row, Index column,
                                             std::int32_t* deficits) {
  using Words = typename Set::Words;
  constexpr int width = sizeof(Words) / 4, cells = Set::rows * Set::vectors;
  Words odd[cells] = {}, carries[cells] = {};
  for (Index word = 0; word < words; ++word) {
#pragma GCC unroll 16
    for (int cell = 0; cell < cells; ++cell) {
      const Index x = row + cell / Set::vectors, y = column + cell % Set::vectors * width;
      Words carry = load<Words>(columns[word].two + y) ^ rows[word].two[x];
      Set::add(odd[cell], carry, rows[word].one[x], load<Words>(columns[word].one + y));
      Set::count(carries[cell], carry);
    }
  }
#pragma GCC unroll 16
  for (int cell = 0; cell < cells; ++cell) {
    Words units = {};
    Set::count(units, odd[cell]);
    Set::widen(units);
    Set::widen(carries[cell]);
    std::int32_t* target = deficits + (row + cell / Set::vectors) * popcount_lanes + column +
                           cell % Set::vectors * width;
    store(target, load<Words>(target) + units + 2 * carries[cell]);
  }
}

template <typename Set>
[[gnu::always_inline]] inline void add_tile(const CallPlanes* rows, const CallPlanes* columns,
                                            Index words, const Reach* reaches,
                                            std::int32_t* deficits) {
  constexpr Index width = Set::vectors * sizeof(typename Set::Words) / 4;
  for (Index word = 0; word < words; word += Set::run)
    for (Index column = 0; column < popcount_lanes; column += width)
      for (Index row = 0; row < popcount_lanes; row += Set::rows)
        if (reaches[row].begin < column + width && column < reaches[row + Set::rows - 1].end)
          add_patch<Set>(rows + word, columns + word, std::min(Set::run, words - word), row, column,
                         deficits);
}

#if defined(__x86_64__)
[[gnu::flatten]] HERITAS_AVX2 void add_avx2(auto... arguments) { add_tile<Avx2>(arguments...); }
[[gnu::flatten]] HERITAS_AVX512 void add_avx512(auto... arguments) {
  add_tile<Avx512>(arguments...);
}
[[gnu::flatten]] HERITAS_AVX512_POPCOUNT void add_avx512_popcount(auto... arguments) {
  add_tile<Avx512Popcount>(arguments...);
}
#endif

}  // namespace

void count_deficits(const CallPlanes* rows, const CallPlanes* columns, Index words,
                    const Reach* reaches, std::int32_t* deficits) {
  std::fill_n(deficits, popcount_lanes * popcount_lanes, 0);
#if defined(__x86_64__)
  const Isa isa = active_isa();
  if (isa == Isa::avx512_popcount)
    return add_avx512_popcount(rows, columns, words, reaches, deficits);
  if (isa == Isa::avx512) return add_avx512(rows, columns, words, reaches, deficits);
  if (isa == Isa::avx2) return add_avx2(rows, columns, words, reaches, deficits);
#endif
  add_tile<Portable>(rows, columns, words, reaches, deficits);
}

}  // namespace heritas::simd
