#include "heritas/relatedness/int8_product.hpp"

#include "heritas/relatedness/block_plan.hpp"
#include "heritas/relatedness/call_words.hpp"

namespace heritas {
namespace {

using simd::panel_quad_bytes;
using simd::panel_samples;
using simd::tile_columns;

// Groups of 16 terms that are expanded at once: a tile's columns then fill about 0.9 MB of cache.
constexpr Index chunk_groups = 120;
constexpr Index panel_bytes = 4 * chunk_groups * panel_quad_bytes;

class Int8Product {
 public:
  explicit Int8Product(std::span<const WeightedVariant> variants)
      : m_kernels(simd::grm_kernels()),
        m_plan(plan_blocks(variants, m_kernels.max_left_factor)),
        m_slots(round_up(std::ssize(m_plan.terms), 16)),
        m_left_tables(4 * m_slots.size()),
        m_right_tables(4 * m_slots.size()) {
    Index index = 0;
    for (const Block& block : m_plan.blocks) {
      for (; index < block.end; ++index) {
        const Term& term = m_plan.terms[index];
        const WeightedVariant& variant = variants[term.variant];
        m_slots[index / 16 * 16 + 4 * (index % 4) + index % 16 / 4] = {
            variant.row, block.scale * term.left * term.right, variant.mean, variant.coding};
        for (unsigned code = 0; code < 4; ++code) {
          m_left_tables[4 * index + code] = term.left * std::popcount(code);
          m_right_tables[4 * index + code] = term.right * (std::popcount(code) - 1);
        }
      }
    }
  }

  void add(const Calls& calls, Buffer<std::uint32_t>& scratch, PairSums& sums) const {
    const CallWords words(calls, m_slots, 0, sums.band().last, scratch);
    std::vector<Buffer<std::uint8_t>> panels(thread_count());
    words.add_to(sums, [&](const Tile& tile, const CallWords::Totals& totals, int worker) {
      // Rounded up to a huge page, which spreads the panels evenly over the cache.
      panels[worker].reserve(
          std::max<Index>((1 + totals.edge / panel_samples) * panel_bytes, 1 << 20));
      for (Index group = 0; group < words.groups(); group += chunk_groups)
        multiply_chunk(words, tile, group, panels[worker].data(), totals);
    });
  }

 private:
  void multiply_chunk(const CallWords& words, const Tile& tile, Index first_group,
                      std::uint8_t* panels, const CallWords::Totals& totals) const {
    check_interrupt();
    const Index groups = std::min(chunk_groups, words.groups() - first_group);
    const Index begin = 16 * first_group, end = begin + 16 * groups;
    const auto expand = [&](Index sample, const std::vector<std::uint8_t>& tables,
                            std::uint8_t* panel) {
      m_kernels.expand(words.words(sample, first_group), &tables[4 * begin], groups, panel);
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
                         panel_bytes, (to - from) / 4, block->scale, totals.at(row, column));
          from = to;
        }
      }
    }
  }

  const simd::GrmKernels& m_kernels;
  BlockPlan m_plan;
  std::vector<CallWords::Slot> m_slots;
  std::vector<std::uint8_t> m_left_tables, m_right_tables;
};

}  // namespace

void add_int8_product(const Calls& calls, std::span<const WeightedVariant> variants,
                      Buffer<std::uint32_t>& scratch, PairSums& sums) {
  const Index count = std::ssize(variants), parts = ceil_div(count, most_slots);
  for (Index part = 0; part < parts; ++part) {
    const Index first = count * part / parts, last = count * (part + 1) / parts;
    Int8Product(variants.subspan(first, last - first)).add(calls, scratch, sums);
  }
}

}  // namespace heritas
