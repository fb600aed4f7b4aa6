#include "heritas/ld/band.hpp"

#include <algorithm>

#include "heritas/parallel.hpp"

namespace heritas::ld {
namespace {

// Rows [0, count) in rising groups of at most `width`, with the two kinds kept apart.
auto group_rows(Index count, Index width, const auto& kind_of) {
  std::vector<std::vector<std::int32_t>> groups;
  Index open[2] = {-1, -1};
  for (std::int32_t row = 0; row < count; ++row) {
    Index& group = open[kind_of(row)];
    if (group < 0 || std::ssize(groups[group]) == width) {
      group = std::ssize(groups);
      groups.emplace_back();
    }
    groups[group].push_back(row);
  }
  return groups;
}

}  // namespace

Band::Band(std::span<const std::int64_t> ends, Missing missing)
    : m_firsts(ends.size()), m_ends(ends.begin(), ends.end()), m_missing(missing) {
  for (std::int32_t variant = 0, first = 0; variant < size(); ++variant) {
    while (m_ends[first] <= variant) ++first;
    m_firsts[variant] = first;
  }
}

void Band::add(const Calls& calls, const std::int32_t* counts) {
  const auto is_rare = [&](Index row) { return CallStrip::is_rare(&counts[4 * row]); };
  add_groups(m_calls, group_rows(calls.variants, CallStrip::width, is_rare),
             [&](CallStrip& strip, const Group& rows) { strip.fill(calls, counts, rows); });
}

void Band::add(const float* dosages, Index variants, Index samples) {
  add_groups(m_dosages, group_rows(variants, DosageStrip::width, [](Index) { return 0; }),
             [&](DosageStrip& strip, const Group& rows) { strip.fill(dosages, samples, rows); });
}

template <typename Strip, typename Fill>
void Band::add_groups(Slots<Strip>& slots, const std::vector<Group>& groups, const Fill& fill) {
  for (auto& slot : slots.live)
    if (end(slot->variants.back()) <= m_added) slots.spare.push_back(std::move(slot));
  std::erase(slots.live, nullptr);

  const Index first_new = std::ssize(slots.live), offset = m_added;
  for (const Group& rows : groups) {
    if (slots.spare.empty()) slots.spare.push_back(std::make_unique<Slot<Strip>>());
    slots.live.push_back(std::move(slots.spare.back()));
    slots.spare.pop_back();
    slots.live.back()->variants = rows;
    for (auto& variant : slots.live.back()->variants) variant += static_cast<std::int32_t>(offset);
    m_added += std::ssize(rows);
  }
  parallel_for(std::ssize(groups), [&](Index group, int) {
    fill(slots.live[first_new + group]->strip, groups[group]);
  });
  compute_tiles(slots, first_new);
}

template <typename Strip>
void Band::compute_tiles(const Slots<Strip>& slots, Index first_new) {
  // Live strips are in order of their first variant.
  const auto& live = slots.live;
  std::vector<std::pair<Index, Index>> tiles;
  for (Index early = 0; early < std::ssize(live); ++early) {
    const Index reach = end(live[early]->variants.back());
    for (Index late = std::max(early, first_new);
         late < std::ssize(live) && live[late]->variants.front() < reach; ++late) {
      const bool late_as_rows = live[late]->strip.suits_rows() && !live[early]->strip.suits_rows();
      tiles.push_back(late_as_rows ? std::pair(early, late) : std::pair(late, early));
    }
  }
  // Tiles that share their columns run together, while those are in cache.
  std::sort(tiles.begin(), tiles.end());

  constexpr Index grain = Strip::tiles_per_task;
  std::vector<Buffer<double>> buffers(thread_count());
  parallel_for(ceil_div(std::ssize(tiles), grain), [&](Index task, int worker) {
    buffers[worker].reserve(Strip::width * Strip::width);
    for (Index index = task * grain; index < std::min(std::ssize(tiles), (task + 1) * grain);
         ++index) {
      const auto &columns = *live[tiles[index].first], &rows = *live[tiles[index].second];
      const Tile tile{rows.variants, columns.variants, buffers[worker].data(), Strip::width};
      Reach reaches[Strip::width];
      find_reaches(tile, reaches);
      rows.strip.correlate(columns.strip, reaches, m_missing, tile.r2);
      for (Index row = 0; row < std::ssize(tile.rows); ++row) {
        std::fill(tile.row(row), tile.row(row) + reaches[row].begin, -1);
        std::fill(tile.row(row) + reaches[row].end, tile.row(row) + tile.stride, -1);
      }
      take(tile);
    }
  });
}

// Spare rows repeat the last.
void Band::find_reaches(const Tile& tile, Reach* reaches) const {
  const bool is_diagonal = tile.rows.data() == tile.columns.data();
  const Index rows = std::ssize(tile.rows), columns = std::ssize(tile.columns);
  Reach reach{0, 0};
  for (Index row = 0; row < tile.stride; ++row) {
    const Index variant = tile.rows[std::min(row, rows - 1)];
    const Index first = is_diagonal ? variant + 1 : m_firsts[variant];
    while (reach.begin < columns && tile.columns[reach.begin] < first) ++reach.begin;
    while (reach.end < columns && tile.columns[reach.end] < end(variant)) ++reach.end;
    reaches[row] = reach;
  }
}

}  // namespace heritas::ld
