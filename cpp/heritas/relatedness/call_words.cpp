#include "heritas/relatedness/call_words.hpp"

namespace heritas {
namespace {

using simd::panel_samples;
using simd::tile_columns;

// Transposes the 16 x 16 squares of 2-bit codes that lie in each 32-bit lane of 16 rows.
template <typename V>
inline void transpose_codes(V* rows) {
  std::uint32_t mask = 0x0000ffff;
#pragma GCC unroll 4
  for (int distance = 8; distance > 0; mask ^= mask << distance, distance /= 2) {
#pragma GCC unroll 16
    for (int row = 0; row < 16; ++row) {
      if (row & distance) continue;
      const V swapped = (rows[row] >> 2 * distance ^ rows[row + distance]) & mask;
      rows[row + distance] ^= swapped;
      rows[row] ^= swapped << 2 * distance;
    }
  }
}

// For each of PLINK's codes, the word that holds its x at every place.
std::array<std::uint32_t, 4> recoding(const CallWords::Slot& slot) {
  std::array<std::uint32_t, 4> words;
  for (int code = 0; code < 4; ++code) words[code] = ((1u << slot.coding[code]) - 1) * 0x55555555;
  return words;
}

template <typename V>
inline V recoded(V codes, const std::array<std::uint32_t, 4>& to) {
  V low = codes & 0x55555555, high = codes >> 1 & 0x55555555;
  low |= low << 1, high |= high << 1;
  return (high & ((low & to[3]) | (~low & to[2]))) | (~high & ((low & to[1]) | (~low & to[0])));
}

}  // namespace

CallWords::CallWords(const Calls& calls, std::span<const Slot> slots, int shift, Index samples,
                     Buffer<std::uint32_t>& scratch)
    : m_groups(std::ssize(slots) / 16), m_panels(round_up(samples, tile_columns) / panel_samples) {
  // The margin saves regrowing for a next block whose plan has a few more slots.
  if (scratch.capacity() < m_panels * m_groups * panel_samples)
    scratch.reserve(m_panels * (m_groups + m_groups / 16) * panel_samples);
  m_words = scratch.data();

  // A fixed number of shares keeps the rounding independent of the threads.
  const Index share = ceil_div(m_groups, 64);
  std::vector<std::vector<Offsets>> parts(ceil_div(m_groups, share));
  parallel_ranges(m_groups, share, [&](Index begin, Index end) {
    std::vector<Offsets>& part = parts[begin / share];
    part.resize(m_panels * panel_samples);
    for (Index group = begin; group < end; ++group) {
      check_interrupt();
      interleave(calls, &slots[16 * group], group);
      add_offsets(&slots[16 * group], shift, group, part);
    }
  });
  m_offsets = std::move(parts.back());
  parts.pop_back();
  for (const auto& part : parts)
    for (Index sample = 0; sample < samples; ++sample) m_offsets[sample] += part[sample];
}

void CallWords::add_to(PairSums& sums,
                       const std::function<void(const Tile&, const Totals&, int)>& multiply) const {
  const BandTiles cover(sums.band().first, sums.band().last, largest_edge, tile_columns);
  const Index edge = cover.edge;
  std::vector<Buffer<double>> buffers(thread_count());
  parallel_for(std::ssize(cover.tiles), [&](Index index, int worker) {
    const Tile& tile = cover.tiles[index];
    buffers[worker].reserve(edge * edge);
    const Totals totals{buffers[worker].data(), edge};
    std::fill_n(totals.values, edge * edge, 0.0);
    multiply(tile, totals, worker);
    simd::vectorised([&](auto) {
      for (Index row = std::max(tile.row, sums.band().first); row < tile.row + tile.rows; ++row) {
        const double row_offset = m_offsets[row][0];
        for (Index first = 0; first < tile.columns; first += tile_columns) {
          const double* piece = totals.at(row - tile.row, first);
          const Index begin = tile.column + first;
          sums.add(row, begin, begin + tile_columns, [&](Index column) {
            return piece[column - begin] + row_offset + m_offsets[column][1];
          });
        }
      }
    });
  });
}

// Turns the rows of a group's 16 variants into a word for each sample.
void CallWords::interleave(const Calls& calls, const Slot* slots, Index group) {
  std::array<std::uint32_t, 4> recodings[16];
  for (int place = 0; place < 16; ++place) recodings[place] = recoding(slots[place]);
  simd::vectorised([&](auto bytes) {
    using V = simd::Vector<std::uint32_t, bytes>;
    constexpr Index lanes = bytes / 4;
    for (Index panel = 0; panel < m_panels; panel += lanes) {
      const Index left = row_bytes(calls.samples) - 4 * panel;
      V rows[16];
      for (int place = 0; place < 16; ++place) {
        const std::uint8_t* source = calls.row(slots[place].row);
        V codes{};
        if (left >= bytes) {
          codes = simd::load<V>(source + 4 * panel);
        } else if (left > 0) {
          std::memcpy(&codes, source + 4 * panel, left);
        }
        rows[place] = recoded(codes, recodings[place]);
      }
      transpose_codes(rows);
      for (Index lane = 0; lane < std::min(lanes, m_panels - panel); ++lane) {
        std::uint32_t* target = words((panel + lane) * panel_samples, group);
        for (int sample = 0; sample < 16; ++sample) target[sample] = rows[sample][lane];
      }
    }
  });
}

// The kernel's sum lacks [x_i (1 - m) + m^2 - 2 shift] + [x_k (shift - m)]. Those are summed a
// byte at a time.
void CallWords::add_offsets(const Slot* slots, int shift, Index group,
                            std::vector<Offsets>& offsets) const {
  Offsets tables[4][256];
  for (int byte = 0; byte < 4; ++byte) {
    tables[byte][0] = Offsets{};
    for (int place = 0, filled = 1; place < 4; ++place, filled *= 4) {
      const double weight = slots[4 * byte + place].weight, mean = slots[4 * byte + place].mean;
      for (int code = 3; code >= 0; --code) {
        const int x = std::popcount<unsigned>(code);
        const Offsets own{weight * (x * (1 - mean) + mean * mean - 2 * shift),
                          weight * x * (shift - mean)};
        for (int lower = 0; lower < filled; ++lower)
          tables[byte][code * filled + lower] = tables[byte][lower] + own;
      }
    }
  }
  Offsets* target = offsets.data();
  for (Index panel = 0; panel < m_panels; ++panel) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(words(panel * panel_samples, group));
    for (int sample = 0; sample < panel_samples; ++sample, bytes += 4)
      *target++ +=
          (tables[0][bytes[0]] + tables[1][bytes[1]]) + (tables[2][bytes[2]] + tables[3][bytes[3]]);
  }
}

}  // namespace heritas
