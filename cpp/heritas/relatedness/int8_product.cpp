#include "heritas/relatedness/int8_product.hpp"

#include "heritas/linalg/tiles.hpp"
#include "heritas/relatedness/block_plan.hpp"
#include "heritas/simd/grm_kernels.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

using simd::panel_quad_bytes;
using simd::panel_samples;
using simd::tile_columns;

constexpr Index largest_edge = 480;
// Groups of 16 terms that are expanded at once: a tile's columns then fill about 0.9 MB of cache.
constexpr Index chunk_groups = 120;
constexpr Index panel_bytes = 4 * chunk_groups * panel_quad_bytes;

// The term, within its group, whose code is the `place`-th pair of bits in a word.
constexpr int term_at(int place) { return 4 * (place % 4) + place / 4; }

// A tile's totals are stored as the kernel's 16 x 48 pieces, one after another.
constexpr Index place_in_tile(Index row, Index first_column, Index edge) {
  return (row / panel_samples * edge + first_column) * panel_samples +
         row % panel_samples * tile_columns;
}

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

class Int8Product {
 public:
  Int8Product(const Calls& calls, std::span<const WeightedVariant> variants, Index samples,
              Buffer<std::uint32_t>& scratch)
      : m_kernels(simd::grm_kernels()),
        m_plan(plan_blocks(variants, m_kernels.max_left_factor)),
        m_groups(ceil_div(std::ssize(m_plan.terms), 16)),
        m_panels(round_up(samples, tile_columns) / panel_samples) {
    m_plan.terms.resize(16 * m_groups);
    // The margin saves regrowing for a next block whose plan has a few more terms.
    if (scratch.capacity() < m_panels * m_groups * panel_samples)
      scratch.reserve(m_panels * (m_groups + m_groups / 16) * panel_samples);
    m_words = scratch.data();
    tabulate(variants);

    // A fixed number of shares keeps the rounding independent of the threads.
    const Index share = ceil_div(m_groups, 64);
    std::vector<std::vector<Offsets>> parts(ceil_div(m_groups, share));
    parallel_ranges(m_groups, share, [&](Index begin, Index end) {
      std::vector<Offsets>& part = parts[begin / share];
      part.resize(m_panels * panel_samples);
      for (Index group = begin; group < end; ++group) {
        check_interrupt();
        interleave(calls, variants, group);
        add_offsets(group, part);
      }
    });
    m_offsets = std::move(parts.back());
    parts.pop_back();
    for (const auto& part : parts)
      for (Index sample = 0; sample < samples; ++sample) m_offsets[sample] += part[sample];
  }

  void add_to(PairSums& sums) const {
    const BandTiles cover(sums.band().first, sums.band().last, largest_edge, tile_columns);
    const Index edge = cover.edge;
    std::vector<Buffer<std::uint8_t>> panels(thread_count());
    std::vector<Buffer<double>> totals(thread_count());
    parallel_for(std::ssize(cover.tiles), [&](Index index, int worker) {
      const Tile& tile = cover.tiles[index];
      // Rounded up to a huge page, which spreads the panels evenly over the cache.
      panels[worker].reserve(std::max<Index>((1 + edge / panel_samples) * panel_bytes, 1 << 20));
      totals[worker].reserve(edge * edge);
      double* total = totals[worker].data();
      std::fill_n(total, edge * edge, 0.0);
      for (Index group = 0; group < m_groups; group += chunk_groups)
        multiply_chunk(tile, group, panels[worker].data(), total, edge);
      simd::vectorised([&](auto) {
        for (Index row = std::max(tile.row, sums.band().first); row < tile.row + tile.rows; ++row) {
          const double row_offset = m_offsets[row][0];
          for (Index first = 0; first < tile.columns; first += tile_columns) {
            const double* piece = total + place_in_tile(row - tile.row, first, edge);
            const Index begin = tile.column + first;
            sums.add(row, begin, begin + tile_columns, [&](Index column) {
              return piece[column - begin] + row_offset + m_offsets[column][1];
            });
          }
        }
      });
    });
  }

 private:
  // What centring adds to a sample's row, and to its column.
  using Offsets = simd::Vector<double, 16>;

  struct Centring {
    double weight, mean;
    std::array<std::int8_t, 4> coding;
  };

  std::uint32_t* words(Index panel, Index group) const {
    return m_words + (panel * m_groups + group) * panel_samples;
  }

  void tabulate(std::span<const WeightedVariant> variants) {
    m_left_tables.resize(4 * m_plan.terms.size());
    m_right_tables.resize(4 * m_plan.terms.size());
    m_centring.resize(m_plan.terms.size());
    Index index = 0;
    for (const Block& block : m_plan.blocks) {
      for (; index < block.end; ++index) {
        const Term& term = m_plan.terms[index];
        const auto& coding = variants[term.variant].coding;
        m_centring[index] = {block.scale * term.left * term.right, variants[term.variant].mean,
                             coding};
        for (int code = 0; code < 4; ++code) {
          m_left_tables[4 * index + code] = term.left * coding[code];
          m_right_tables[4 * index + code] = term.right * (coding[code] - 1);
        }
      }
    }
  }

  // Turns the rows of a group's 16 variants into a word for each sample.
  void interleave(const Calls& calls, std::span<const WeightedVariant> variants, Index group) {
    const std::uint8_t* sources[16];
    for (int place = 0; place < 16; ++place)
      sources[place] = calls.row(variants[m_plan.terms[16 * group + term_at(place)].variant].row);
    simd::vectorised([&](auto bytes) {
      using V = simd::Vector<std::uint32_t, bytes>;
      constexpr Index lanes = bytes / 4;
      for (Index panel = 0; panel < m_panels; panel += lanes) {
        const Index left = row_bytes(calls.samples) - 4 * panel;
        V rows[16];
        for (int place = 0; place < 16; ++place) {
          if (left >= bytes) {
            rows[place] = simd::load<V>(sources[place] + 4 * panel);
          } else {
            rows[place] = V{};
            if (left > 0) std::memcpy(&rows[place], sources[place] + 4 * panel, left);
          }
        }
        transpose_codes(rows);
        for (Index lane = 0; lane < std::min(lanes, m_panels - panel); ++lane) {
          std::uint32_t* target = words(panel + lane, group);
          for (int sample = 0; sample < 16; ++sample) target[sample] = rows[sample][lane];
        }
      }
    });
  }

  // (x_i - m)(x_k - m) = x_i (x_k - 1) + [x_i (1 - m) + m^2] - [m x_k], summed a byte at a time.
  void add_offsets(Index group, std::vector<Offsets>& offsets) const {
    Offsets tables[4][256];
    for (int byte = 0; byte < 4; ++byte) {
      tables[byte][0] = Offsets{};
      for (int place = 0, filled = 1; place < 4; ++place, filled *= 4) {
        const auto& [weight, mean, coding] = m_centring[16 * group + term_at(4 * byte + place)];
        for (int code = 3; code >= 0; --code) {
          const Offsets own{weight * (coding[code] * (1 - mean) + mean * mean),
                            -weight * mean * coding[code]};
          for (int lower = 0; lower < filled; ++lower)
            tables[byte][code * filled + lower] = tables[byte][lower] + own;
        }
      }
    }
    Offsets* target = offsets.data();
    for (Index panel = 0; panel < m_panels; ++panel) {
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(words(panel, group));
      for (int sample = 0; sample < panel_samples; ++sample, bytes += 4)
        *target++ += (tables[0][bytes[0]] + tables[1][bytes[1]]) +
                     (tables[2][bytes[2]] + tables[3][bytes[3]]);
    }
  }

  void multiply_chunk(const Tile& tile, Index first_group, std::uint8_t* panels, double* total,
                      Index edge) const {
    check_interrupt();
    const Index groups = std::min(chunk_groups, m_groups - first_group);
    const Index begin = 16 * first_group, end = begin + 16 * groups;
    const auto expand = [&](Index sample, const std::vector<std::uint8_t>& tables,
                            std::uint8_t* panel) {
      m_kernels.expand(words(sample / panel_samples, first_group), &tables[4 * begin], groups,
                       panel);
    };
    std::uint8_t *left = panels, *right = panels + panel_bytes;
    for (Index panel = 0; panel < round_up(tile.columns, tile_columns) / panel_samples; ++panel)
      expand(tile.column + panel * panel_samples, m_right_tables, right + panel * panel_bytes);

    const auto first_block = std::ranges::upper_bound(m_plan.blocks, begin, {}, &Block::end);
    for (Index row = 0; row < tile.rows; row += panel_samples) {
      expand(tile.row + row, m_left_tables, left);
      const Index columns = tile.on_diagonal() ? row + panel_samples : tile.columns;
      for (Index column = 0; column < columns; column += tile_columns) {
        Index from = begin;
        for (auto block = first_block; from < end && block != m_plan.blocks.end(); ++block) {
          const Index to = std::min(block->end, end), skip = (from - begin) / 4 * panel_quad_bytes;
          m_kernels.tile(left + skip, right + column / panel_samples * panel_bytes + skip,
                         panel_bytes, (to - from) / 4, block->scale,
                         total + place_in_tile(row, column, edge));
          from = to;
        }
      }
    }
  }

  const simd::GrmKernels& m_kernels;
  BlockPlan m_plan;
  Index m_groups, m_panels;
  std::uint32_t* m_words;
  std::vector<std::uint8_t> m_left_tables, m_right_tables;
  std::vector<Centring> m_centring;
  std::vector<Offsets> m_offsets;
};

}  // namespace

void add_int8_product(const Calls& calls, std::span<const WeightedVariant> variants,
                      Buffer<std::uint32_t>& scratch, PairSums& sums) {
  if (!variants.empty()) Int8Product(calls, variants, sums.band().last, scratch).add_to(sums);
}

}  // namespace heritas
