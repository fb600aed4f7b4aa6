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

void append_places(std::uint32_t bits, Index word, std::vector<std::uint32_t>& places) {
  for (; bits; bits &= bits - 1)
    places.push_back(static_cast<std::uint32_t>(32 * word + std::countr_zero(bits)));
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

// A carrier of two copies is listed twice.
void CallStrip::fill_lists() {
  m_carriers.places.clear();
  m_gaps.places.clear();
  m_carriers.starts[0] = m_gaps.starts[0] = 0;
  for (Index lane = 0; lane < width; ++lane) {
    if (lane < m_size && m_rare) {
      for (Index word = 0; word < m_words; ++word) {
        const std::uint32_t one = m_planes[word].one[lane], two = m_planes[word].two[lane];
        if (!(one | two)) continue;
        append_places(one | two, word, m_carriers.places);
        append_places(two, word, m_carriers.places);
      }
    }
    if (lane < m_size && m_called[lane] < static_cast<double>(m_samples)) {
      for (Index word = 0; word < m_words; ++word)
        append_places(m_gap_plane[word][lane], word, m_gaps.places);
    }
    m_carriers.starts[lane + 1] = std::ssize(m_carriers.places);
    m_gaps.starts[lane + 1] = std::ssize(m_gaps.places);
  }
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

// counts[plane] (lists x lanes): how many of a list's samples are set in each lane of the plane.
template <int Planes>
void CallStrip::count_listed(const Lists& lists, Counts* counts) const {
  for (int plane = 0; plane < Planes; ++plane) counts[plane].fill(0);
  if (lists.places.empty()) return;
  const BytePlanes* bytes = byte_planes();
  simd::vectorised([&](auto vector_bytes) {
    using Bytes = simd::Vector<std::uint8_t, vector_bytes>;
    constexpr int vectors = width / vector_bytes;
    constexpr Index run = 255;
    for (Index list = 0; list < width; ++list) {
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
void CallStrip::multiply(const CallStrip& columns, Counts& products) const {
  if (m_rare) {
    alignas(64) Counts copies[2];
    columns.count_listed<2>(m_carriers, copies);
    simd::vectorised([&](auto) {
      for (Index cell = 0; cell < width * width; ++cell)
        products[cell] = copies[0][cell] + 2 * copies[1][cell];
    });
    return;
  }
  simd::count_deficits(m_planes.data(), columns.m_planes.data(), m_words, products.data());
  simd::vectorised([&](auto) {
    for (Index row = 0; row < width; ++row) {
      for (Index lane = 0; lane < width; ++lane) {
        std::int32_t& cell = products[row * width + lane];
        cell = static_cast<std::int32_t>(m_sum[row] + columns.m_sum[lane]) - cell;
      }
    }
  });
}

void CallStrip::correlate(const CallStrip& columns, Missing missing, double* r2) const {
  alignas(64) Counts products;
  multiply(columns, products);
  if (!m_gaps.places.empty() || !columns.m_gaps.places.empty())
    return finish_with_gaps(columns, products, missing, r2);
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
void CallStrip::finish_with_gaps(const CallStrip& columns, const Counts& products, Missing missing,
                                 double* r2) const {
  alignas(64) Counts y_lost[3], x_lost[2];
  columns.count_listed<3>(m_gaps, y_lost);
  count_listed<2>(columns.m_gaps, x_lost);
  simd::vectorised([&](auto) {
    for (Index row = 0; row < m_size; ++row) {
      PerLane<double> shared, x_sum, y_sum, x_twos;
      const Index first = row * width;
      for (Index lane = 0; lane < width; ++lane) {
        x_twos[lane] = x_lost[1][lane * width + row];
        x_sum[lane] = m_sum[row] - x_lost[0][lane * width + row] - 2 * x_twos[lane];
      }
      const double row_gaps = static_cast<double>(m_samples) - m_called[row];
      for (Index lane = 0; lane < width; ++lane) {
        shared[lane] = columns.m_called[lane] - row_gaps + y_lost[2][first + lane];
        y_sum[lane] = columns.m_sum[lane] - (y_lost[0][first + lane] + 2 * y_lost[1][first + lane]);
      }
      double* __restrict out = r2 + first;
      if (missing == Missing::mean) {
        for (Index lane = 0; lane < width; ++lane) {
          const double y_mean = columns.m_mean[lane];
          const double centred = products[first + lane] - y_mean * x_sum[lane] -
                                 m_mean[row] * (y_sum[lane] - y_mean * shared[lane]);
          out[lane] = centred * centred * m_precision[row] * columns.m_precision[lane];
        }
        continue;
      }
      for (Index lane = 0; lane < width; ++lane) {
        const double n = shared[lane], x = x_sum[lane], y = y_sum[lane];
        const double xx = m_squares[row] - (m_sum[row] - x) - 2 * x_twos[lane];
        const double yy =
            columns.m_squares[lane] - (columns.m_sum[lane] - y) - 2 * y_lost[1][first + lane];
        const double centred = n * products[first + lane] - x * y;
        // The spreads are whole numbers, and `centred` is 0 where either is.
        out[lane] = centred * centred / ((n * xx - x * x) * (n * yy - y * y) + 1e-300);
      }
    }
  });
}

}  // namespace heritas::ld
