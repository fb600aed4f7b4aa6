#include "heritas/relatedness/unrelated.hpp"

#include <algorithm>
#include <numeric>
#include <queue>
#include <random>
#include <utility>

#include "heritas/buffer.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

using Sample = std::int32_t;

class Graph {
 public:
  Graph(std::span<const Sample> first, std::span<const Sample> second, const bool* eligible,
        Index samples)
      : m_starts(samples + 1) {
    const auto for_each_end = [&](const auto& visit) {
      for (std::size_t pair = 0; pair < first.size(); ++pair) {
        const Sample a = first[pair], b = second[pair];
        if (a == b || !eligible[a] || !eligible[b]) continue;
        visit(a, b);
        visit(b, a);
      }
    };
    for_each_end([&](Sample sample, Sample) { ++m_starts[sample]; });
    std::partial_sum(m_starts.begin(), m_starts.end(), m_starts.begin());
    m_relatives.reserve(ends());
    for_each_end(
        [&](Sample sample, Sample relative) { m_relatives[--m_starts[sample]] = relative; });
  }

  Index samples() const { return std::ssize(m_starts) - 1; }
  Index ends() const { return m_starts.back(); }
  std::span<const Sample> operator[](Sample sample) const {
    return {m_relatives.data() + m_starts[sample], m_relatives.data() + m_starts[sample + 1]};
  }

 private:
  std::vector<Index> m_starts;
  Buffer<Sample> m_relatives;
};

// A set with no related pair, which knows who stands in each other sample's way.
class Selection {
 public:
  Selection(const Graph& graph, bool* kept)
      : m_graph(graph), m_kept(kept), m_blockers(graph.samples()) {}

  void add(Sample sample) { change(sample, true); }

  // The one kept relative of a sample, or -1 if it has none or several.
  Sample sole_blocker(Sample sample) const {
    return m_blockers[sample].count == 1 ? m_blockers[sample].combined : -1;
  }

  // Puts a sample in place of its sole blocker, then adds whoever that frees.
  void exchange(Sample sample) {
    const Sample blocker = sole_blocker(sample);
    change(blocker, false);
    add(sample);
    for (const Sample relative : m_graph[blocker])
      if (m_blockers[relative].count == 0 && !m_kept[relative]) add(relative);
  }

  // The number of relatives visited so far.
  Index work() const { return m_work; }

 private:
  struct Blockers {
    Sample count = 0, combined = 0;  // Combined by exclusive or.
  };

  void change(Sample sample, bool kept) {
    m_kept[sample] = kept;
    m_work += std::ssize(m_graph[sample]);
    for (const Sample relative : m_graph[sample]) {
      m_blockers[relative].count += kept ? 1 : -1;
      m_blockers[relative].combined ^= sample;
    }
  }

  const Graph& m_graph;
  bool* m_kept;
  std::vector<Blockers> m_blockers;
  Index m_work = 0;
};

void take_lowest_degrees(const Graph& graph, const std::vector<Sample>& candidates,
                         Selection& selection) {
  using Entry = std::pair<Sample, Sample>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  std::vector<Sample> degree(graph.samples()), removed, touched;
  enum State : char { open, changed, closed };
  std::vector<State> state(graph.samples(), open);
  for (const Sample sample : candidates)
    queue.emplace(degree[sample] = static_cast<Sample>(graph[sample].size()), sample);

  // A sample's older entries have higher degrees, so it is closed by the time they come up.
  for (; !queue.empty(); removed.clear(), touched.clear()) {
    const Sample sample = queue.top().second;
    queue.pop();
    if (state[sample] == closed) continue;
    selection.add(sample);
    state[sample] = closed;
    for (const Sample relative : graph[sample])
      if (std::exchange(state[relative], closed) != closed) removed.push_back(relative);
    for (const Sample relative : removed) {
      for (const Sample other : graph[relative]) {
        --degree[other];
        if (state[other] != open) continue;
        state[other] = changed;
        touched.push_back(other);
      }
    }
    for (const Sample other : touched) {
      state[other] = open;
      queue.emplace(degree[other], other);
    }
  }
}

// The limit is on work, not time, so that the answer is the same on every machine.
void wander(const Graph& graph, const std::vector<Sample>& candidates, Selection& selection) {
  const Index limit = std::min<Index>(2000 * graph.ends(), 20'000'000);
  const Index cost_of_draw = 4;
  std::minstd_rand random;
  for (Index draws = 0; selection.work() + cost_of_draw * draws < limit; ++draws) {
    const Sample sample = candidates[random() % candidates.size()];
    if (selection.sole_blocker(sample) >= 0) selection.exchange(sample);
  }
}

}  // namespace

std::vector<Index> count_related(const PackedSymmetric& grm, float cutoff) {
  std::vector<Index> starts(grm.size() + 1);
  parallel_triangle(grm.size(), [&](Index begin, Index end) {
    simd::vectorised([&](auto) {
      for (Index row = begin; row < end; ++row) {
        const float* values = grm.row(row);
        int count = 0;
        for (Index column = 0; column < row; ++column) count += values[column] > cutoff;
        starts[row + 1] = count;
      }
    });
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

void list_related(const PackedSymmetric& grm, float cutoff, std::span<const Index> starts,
                  Sample* first, Sample* second, float* values) {
  parallel_triangle(grm.size(), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      std::fill(second + starts[row], second + starts[row + 1], static_cast<Sample>(row));
      const float* entries = grm.row(row);
      for (Index pair = starts[row], column = 0; pair < starts[row + 1]; ++column) {
        first[pair] = static_cast<Sample>(column);
        values[pair] = entries[column];
        pair += entries[column] > cutoff;
      }
    }
  });
}

void choose_unrelated(std::span<const Sample> first, std::span<const Sample> second,
                      std::span<const std::int64_t> ranks, bool* kept) {
  const Graph graph(first, second, kept, std::ssize(ranks));
  std::vector<Sample> candidates;
  for (Sample sample = 0; sample < graph.samples(); ++sample) {
    if (graph[sample].empty()) continue;
    candidates.push_back(sample);
    kept[sample] = false;
  }
  Selection selection(graph, kept);
  take_lowest_degrees(graph, candidates, selection);
  check_interrupt();
  wander(graph, candidates, selection);

  std::sort(candidates.begin(), candidates.end(),
            [&](Sample a, Sample b) { return std::pair(ranks[a], a) < std::pair(ranks[b], b); });
  for (Index before = -1; before != selection.work();) {
    before = selection.work();
    for (const Sample sample : candidates) {
      const Sample blocker = selection.sole_blocker(sample);
      if (blocker >= 0 && ranks[sample] < ranks[blocker]) selection.exchange(sample);
    }
  }
}

}  // namespace heritas
