#include <algorithm>
#include <bit>

#include "heritas/ld/strips.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas::ld {
namespace {

// The 32 flags in the even bits of a word. Their order changes, but alike for every variant.
constexpr std::uint32_t fold(std::uint64_t flags) {
  return static_cast<std::uint32_t>(flags | flags >> 31);
}

// The rows that reach any column.
Reach rows_in_use(const Reach* reaches) {
  Reach rows{0, CallStrip::width};
  const auto is_empty = [&](Index row) { return reaches[row].begin >= reaches[row].end; };
  while (rows.begin < rows.end && is_empty(rows.begin)) ++rows.begin;
  while (rows.begin < rows.end && is_empty(rows.end - 1)) --rows.end;
  return rows;
}

// Row b has bit b in every byte.
alignas(64) constexpr auto bit_masks = [] {
  std::array<std::array<std::uint8_t, 64>, 8> masks{};
  for (int bit = 0; bit < 8; ++bit) masks[bit].fill(static_cast<std::uint8_t>(1 << bit));
  return masks;
}();

}  // namespace

bool CallStrip::is_rare(const std::int32_t* counts) {
  const Index copies = counts[one_copy] + 2 * std::min(counts[two_copies], counts[no_copies]);
  const Index samples = Index{counts[0]} + counts[1] + counts[2] + counts[3];
  return 16 * copies < samples;  // About where a list costs as much as a popcount row.
}

void CallStrip::fill(const Calls& calls, const std::int32_t* counts,
                     std::span<const std::int32_t> chosen) {
  m_size = std::ssize(chosen);
  m_samples = calls.samples;
  m_words = calls.words();
  m_rare = is_rare(counts + 4 * chosen[0]);
  m_has_bytes = false;
  PerLane<Code> major;
  for (Index lane = 0; lane < width; ++lane) {
    const std::int32_t* count = counts + 4 * chosen[std::min(lane, m_size - 1)];
    major[lane] = count[two_copies] > count[no_copies] ? two_copies : no_copies;
    const double minor_homozygotes = std::min(count[two_copies], count[no_copies]);
    const double called = m_called[lane] = static_cast<double>(m_samples - count[missing_call]);
    const double sum = m_sum[lane] = count[one_copy] + 2 * minor_homozygotes;
    m_squares[lane] = count[one_copy] + 4 * minor_homozygotes;
    m_mean[lane] = sum / std::max(called, 1.0);
    const double spread = called * m_squares[lane] - sum * sum;
    m_precision[lane] = spread > 0 ? called / spread : 0;
  }
  fill_planes(calls, chosen, major);
  fill_lists();
}

// Spare lanes repeat the last variant.
void CallStrip::fill_planes(const Calls& calls, std::span<const std::int32_t> chosen,
                            const PerLane<Code>& major) {
  m_planes.reserve(m_words);
  m_gap_plane.reserve(m_words);
  PerLane<const std::uint8_t*> rows;
  PerLane<std::uint64_t> major_codes;
  for (Index lane = 0; lane < width; ++lane) {
    rows[lane] = calls.row(chosen[std::min(lane, m_size - 1)]);
    major_codes[lane] = low_bits * major[lane];
  }
  simd::vectorised([&](auto) {
    for (Index word = 0; word < m_words; ++word) {
      PerLane<std::uint64_t> codes;
      if (word + 1 < m_words) {
        // Too many rows are read at once for the hardware to fetch ahead.
        for (Index lane = word % 8; lane < width; lane += 8)
          __builtin_prefetch(rows[lane] + 8 * std::min(word + 16, m_words - 1));
        for (Index lane = 0; lane < width; ++lane)
          codes[lane] = simd::load<std::uint64_t>(rows[lane] + 8 * word);
      } else {
        for (Index lane = 0; lane < width; ++lane)
          codes[lane] = calls.word(chosen[std::min(lane, m_size - 1)], word, major[lane]);
      }
      std::uint32_t* __restrict one = m_planes[word].one;
      std::uint32_t* __restrict two = m_planes[word].two;
      std::uint32_t* __restrict gap = m_gap_plane[word].data();
      for (Index lane = 0; lane < width; ++lane) {
        one[lane] = fold(places_of(one_copy, codes[lane]));
        two[lane] = fold(places_of(no_copies, codes[lane] ^ major_codes[lane]));
        gap[lane] = fold(places_of(missing_call, codes[lane]));
      }
    }
  });
}

CallStrip::PerLane<Index> CallStrip::Lists::reset(const PerLane<Index>& sizes) {
  PerLane<Index> next;
  starts[0] = 0;
  for (Index lane = 0; lane < width; ++lane)
    starts[lane + 1] = (next[lane] = starts[lane]) + sizes[lane];
  places.assign(starts[width], 0);
  return next;
}

// Most lanes have no bit and most others one, so this finds the lanes first, without branches.
void CallStrip::Lists::append(const std::uint32_t* bits, Index word, PerLane<Index>& next) {
  std::uint64_t lanes = 0;
  for (Index lane = 0; lane < width; ++lane) lanes |= std::uint64_t{bits[lane] != 0} << lane;
  for (; lanes; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    for (std::uint32_t left = bits[lane]; left && next[lane] < starts[lane + 1]; left &= left - 1)
      places[next[lane]++] = static_cast<std::uint32_t>(32 * word + std::countr_zero(left));
  }
}

// A carrier of two copies is listed twice.
void CallStrip::fill_lists() {
  PerLane<Index> copies = {}, gaps = {};
  for (Index lane = 0; lane < m_size; ++lane) {
    copies[lane] = m_rare ? static_cast<Index>(m_sum[lane]) : 0;
    gaps[lane] = m_samples - static_cast<Index>(m_called[lane]);
  }
  PerLane<Index> next_carrier = m_carriers.reset(copies), next_gap = m_gaps.reset(gaps);
  simd::vectorised([&](auto) {
    for (Index word = 0; word < m_words; ++word) {
      if (!m_gaps.places.empty()) m_gaps.append(m_gap_plane[word].data(), word, next_gap);
      if (!m_rare) continue;
      for (const std::uint32_t* plane :
           {m_planes[word].one, m_planes[word].two, m_planes[word].two})
        m_carriers.append(plane, word, next_carrier);
    }
  });
}

const CallStrip::BytePlanes* CallStrip::byte_planes() const {
  const std::lock_guard lock(m_bytes_mutex);
  if (m_has_bytes) return m_bytes.data();
  m_bytes.reserve(4 * m_words);
  simd::vectorised([&](auto) {
    for (Index word = 0; word < m_words; ++word) {
      const std::uint32_t* sources[] = {m_planes[word].one, m_planes[word].two,
                                        m_gap_plane[word].data()};
      for (int plane = 0; plane < 3; ++plane) {
        const std::uint32_t* __restrict source = sources[plane];
        for (int byte = 0; byte < 4; ++byte) {
          std::uint8_t* __restrict target = m_bytes[4 * word + byte].planes[plane];
          for (Index lane = 0; lane < width; ++lane)
            target[lane] = static_cast<std::uint8_t>(source[lane] >> 8 * byte);
        }
      }
    }
  });
  m_has_bytes = true;
  return m_bytes.data();
}

// counts[plane] (lists x lanes): how many of a wanted list's samples are set in each lane.
template <int Planes>
void CallStrip::count_listed(const Lists& lists, Reach wanted, Counts* counts) const {
  for (int plane = 0; plane < Planes; ++plane) counts[plane].fill(0);
  if (lists.places.empty()) return;
  const BytePlanes* bytes = byte_planes();
  simd::vectorised([&](auto vector_bytes) {
    using Bytes = simd::Vector<std::uint8_t, vector_bytes>;
    constexpr int vectors = width / vector_bytes;
    constexpr Index run = 255;
    for (Index list = wanted.begin; list < wanted.end; ++list) {
      for (Index start = lists.starts[list]; start < lists.starts[list + 1]; start += run) {
        Bytes sums[Planes * vectors] = {};
        const Index stop = std::min(start + run, lists.starts[list + 1]);
        for (Index entry = start; entry < stop; ++entry) {
          const std::uint32_t place = lists.places[entry];
          const auto mask = simd::load<Bytes>(bit_masks[place % 8].data());
          const auto* calls = reinterpret_cast<const std::uint8_t*>(bytes + place / 8);
#pragma GCC unroll 12
          for (int part = 0; part < Planes * vectors; ++part) {
            const Bytes found = simd::load<Bytes>(calls + part * vector_bytes) & mask;
            sums[part] = found == mask ? sums[part] + 1 : sums[part];
          }
        }
        std::uint8_t totals[Planes][width];
#pragma GCC unroll 12
        for (int part = 0; part < Planes * vectors; ++part)
          simd::store(totals[part / vectors] + part % vectors * vector_bytes, sums[part]);
        for (int plane = 0; plane < Planes; ++plane)
          for (Index lane = 0; lane < width; ++lane)
            counts[plane][list * width + lane] += totals[plane][lane];
      }
    }
  });
}

// The sums of products of allele counts, with a missing call as 0.
void CallStrip::multiply(const CallStrip& columns, const Reach* reaches, Counts& products) const {
  if (m_rare) {
    alignas(64) Counts copies[2];
    columns.count_listed<2>(m_carriers, rows_in_use(reaches), copies);
    simd::vectorised([&](auto) {
      for (Index cell = 0; cell < width * width; ++cell)
        products[cell] = copies[0][cell] + 2 * copies[1][cell];
    });
    return;
  }
  simd::count_deficits(m_planes.data(), columns.m_planes.data(), m_words, reaches, products.data());
  simd::vectorised([&](auto) {
    for (Index row = 0; row < width; ++row) {
      for (Index lane = 0; lane < width; ++lane) {
        std::int32_t& cell = products[row * width + lane];
        cell = static_cast<std::int32_t>(m_sum[row] + columns.m_sum[lane]) - cell;
      }
    }
  });
}

void CallStrip::correlate(const CallStrip& columns, const Reach* reaches, Missing missing,
                          double* r2) const {
  alignas(64) Counts products;
  multiply(columns, reaches, products);
  if (!m_gaps.places.empty() || !columns.m_gaps.places.empty())
    return finish_with_gaps(columns, reaches, products, missing, r2);
  simd::vectorised([&](auto) {
    for (Index row = 0; row < m_size; ++row) {
      double* __restrict out = r2 + row * width;
      const double sum = m_sum[row], precision = m_precision[row];
      for (Index lane = 0; lane < width; ++lane) {
        const double centred = products[row * width + lane] - sum * columns.m_mean[lane];
        out[lane] = centred * centred * precision * columns.m_precision[lane];
      }
    }
  });
}

// Each variant's sums lose the samples that the other lacks. x is a row variant, y a column one.
void CallStrip::finish_with_gaps(const CallStrip& columns, const Reach* reaches,
                                 const Counts& products, Missing missing, double* r2) const {
  alignas(64) Counts y_lost[3], x_lost[2];
  columns.count_listed<3>(m_gaps, rows_in_use(reaches), y_lost);
  count_listed<2>(columns.m_gaps, {reaches[0].begin, reaches[width - 1].end}, x_lost);
  simd::vectorised([&](auto vector_bytes) {
    constexpr int step = vector_bytes / sizeof(double);
    using Doubles = simd::Vector<double, vector_bytes>;
    using Integers = simd::Vector<std::int32_t, vector_bytes / 2>;
    for (Index row = 0; row < m_size; ++row) {
      const double row_gaps = static_cast<double>(m_samples) - m_called[row];
      for (Index lane = reaches[row].begin / step * step; lane < reaches[row].end; lane += step) {
        const auto of_y = [&](const PerLane<double>& values) {
          return simd::load<Doubles>(&values[lane]);
        };
        const auto cells = [&](const Counts& counts) {
          return simd::load<Integers>(&counts[row * width + lane]);
        };
        Integers x_ones, x_twos;
        for (int part = 0; part < step; ++part) {
          x_ones[part] = x_lost[0][(lane + part) * width + row];
          x_twos[part] = x_lost[1][(lane + part) * width + row];
        }
        const Integers y_ones = cells(y_lost[0]), y_twos = cells(y_lost[1]);
        const Doubles xy = __builtin_convertvector(cells(products), Doubles);
        const Doubles n =
            of_y(columns.m_called) - row_gaps + __builtin_convertvector(cells(y_lost[2]), Doubles);
        const Doubles x = m_sum[row] - __builtin_convertvector(x_ones + 2 * x_twos, Doubles);
        const Doubles y =
            of_y(columns.m_sum) - __builtin_convertvector(y_ones + 2 * y_twos, Doubles);
        Doubles result;
        if (missing == Missing::mean) {
          const Doubles y_mean = of_y(columns.m_mean);
          const Doubles centred = xy - y_mean * x - m_mean[row] * (y - y_mean * n);
          result = centred * centred * m_precision[row] * of_y(columns.m_precision);
        } else {
          const Doubles xx = m_squares[row] - __builtin_convertvector(x_ones + 4 * x_twos, Doubles);
          const Doubles yy =
              of_y(columns.m_squares) - __builtin_convertvector(y_ones + 4 * y_twos, Doubles);
          const Doubles centred = n * xy - x * y;
          // The spreads are whole numbers, and `centred` is 0 where either is.
          result = centred * centred / ((n * xx - x * x) * (n * yy - y * y) + 1e-300);
        }
        simd::store(r2 + row * width + lane, result);
      }
    }
  });
}

}  // namespace heritas::ld
