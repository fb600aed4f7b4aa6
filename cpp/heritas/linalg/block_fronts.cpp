// The part of BlockFactor that depends on the pattern alone.
#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <algorithm>
#include <utility>

#include "heritas/linalg/block_factor.hpp"

namespace heritas {
namespace {

void sort_distinct(std::vector<Index>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  values.shrink_to_fit();
}

std::vector<Index> minimum_degree_order(const BlockFactor::Pattern& pattern) {
  const Index size = std::ssize(pattern);
  Eigen::SparseMatrix<float, Eigen::ColMajor, Index> graph(size, size);
  for (Index node = 0; node < size; ++node) {
    graph.startVec(node);
    for (const Index other : pattern[node]) graph.insertBack(other, node) = 1;
  }
  graph.finalize();
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, Index> order;
  Eigen::AMDOrdering<Index>()(graph.selfadjointView<Eigen::Lower>(), order);
  return {order.indices().begin(), order.indices().end()};
}

// Merging pads a child's rows with zeros, but spares moving what it leaves to its parent.
bool is_worth_merging(double own, double later, double parent) {
  return own * (parent * parent - later * later) < 30 * later * later + 2000;
}

}  // namespace

BlockFactor::BlockFactor(Pattern pattern, Index width)
    : m_pattern(std::move(pattern)), m_width(width), m_first_slot{0} {
  for (Index node = 0; node < std::ssize(m_pattern); ++node) {
    m_pattern[node].push_back(node);
    sort_distinct(m_pattern[node]);
    m_first_slot.push_back(slots() + std::ssize(m_pattern[node]));
  }
  build_fronts(minimum_degree_order(m_pattern));
}

Index BlockFactor::slot(Index row, Index column) const {
  const std::vector<Index>& own = m_pattern[row];
  return m_first_slot[row] + (std::ranges::lower_bound(own, column) - own.begin());
}

double BlockFactor::bytes() const {
  double stored = 2.0 * slots(), largest = 0;
  for (const Front& front : m_fronts) {
    stored += 1.0 * front.own * front.nodes.size();
    largest = std::max<double>(largest, front.nodes.size());
  }
  return sizeof(double) * m_width * m_width * (stored + 3 * largest * largest);
}

// Here nodes go by their places in the order, and a front by that of its last own node.
void BlockFactor::build_fronts(const std::vector<Index>& order) {
  const Index size = std::ssize(order);
  std::vector<Index> step_of(size), seen_at(size, -1), roots;
  for (Index step = 0; step < size; ++step) step_of[order[step]] = step;
  std::vector<Front> fronts(size);
  for (Index step = 0; step < size; ++step) {
    std::vector<Index> own, later, children = std::move(fronts[step].children), kept;
    const auto touch = [&](Index other) {
      if (other > step && std::exchange(seen_at[other], step) != step) later.push_back(other);
    };
    for (const Index node : m_pattern[order[step]]) touch(step_of[node]);
    for (const Index child : children) std::ranges::for_each(fronts[child].nodes, touch);

    const auto reach = [&](Index child) {
      return std::ssize(fronts[child].nodes) - fronts[child].own;
    };
    std::ranges::stable_sort(children, std::greater(), reach);
    for (const Index child : children) {
      Front& front = fronts[child];
      const Index rows = std::ssize(own) + 1 + std::ssize(later);
      if (!is_worth_merging(front.own * m_width, reach(child) * m_width, rows * m_width)) {
        kept.push_back(child);
        continue;
      }
      own.insert(own.end(), front.nodes.begin(), front.nodes.begin() + front.own);
      kept.insert(kept.end(), front.children.begin(), front.children.end());
      front = {};
    }
    own.push_back(step);
    (later.empty() ? roots : fronts[std::ranges::min(later)].children).push_back(step);
    fronts[step].own = std::ssize(own);
    own.insert(own.end(), later.begin(), later.end());
    fronts[step].nodes = std::move(own);
    fronts[step].children = std::move(kept);
  }
  for (Front& front : fronts) {
    std::ranges::sort(front.nodes);
    for (Index& node : front.nodes) node = order[node];
  }
  arrange_fronts(std::move(fronts), roots);
}

// Depth first, so that few fronts wait for their parents at once.
void BlockFactor::arrange_fronts(std::vector<Front> merged, const std::vector<Index>& roots) {
  std::vector<Index> waiting = roots, downwards;
  while (!waiting.empty()) {
    const Front& front = merged[downwards.emplace_back(waiting.back())];
    waiting.pop_back();
    waiting.insert(waiting.end(), front.children.begin(), front.children.end());
  }
  std::vector<Index> number_of(merged.size()), place_of(merged.size());
  for (Index index = std::ssize(downwards); index-- > 0;) {
    Front& front = merged[downwards[index]];
    for (Index place = 0; place < std::ssize(front.nodes); ++place)
      place_of[front.nodes[place]] = place;
    for (Index& child : front.children) {
      Front& below = m_fronts[child = number_of[child]];
      for (Index place = below.own; place < std::ssize(below.nodes); ++place)
        below.in_parent.push_back(place_of[below.nodes[place]]);
    }
    number_of[downwards[index]] = std::ssize(m_fronts);
    m_fronts.push_back(std::move(front));
  }
}

}  // namespace heritas
