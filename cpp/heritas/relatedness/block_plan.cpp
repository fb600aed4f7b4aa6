#include "heritas/relatedness/block_plan.hpp"

#include <cmath>
#include <random>
#include <unordered_map>
#include <utility>

namespace heritas {
namespace {

constexpr int max_right = 127;

// A weight with share f of the GRM may be off by error_budget / sqrt(f). Errors of different
// weights are independent, so an entry's own error has an SD of error_budget / sqrt(3).
constexpr double error_budget = 1.2e-7;
constexpr double loosest_tolerance = 3e-5;

// Closing a block costs about as much as multiplying this many variants.
constexpr Index smallest_block = 40;
constexpr int scales_tried = 2;

struct Product {
  std::int16_t left, right;
  int value() const { return left * right; }
};

// For each integer up to the largest product, the product that is nearest to it.
std::vector<Product> nearest_products(int max_left) {
  std::vector<Product> exact(max_left * max_right + 1);
  for (std::int16_t left = 1; left <= max_left; ++left)
    for (std::int16_t right = 1; right <= max_right; ++right) exact[left * right] = {left, right};
  std::vector<Product> nearest(exact.size());
  for (int below = 0, above = 1; above < std::ssize(exact); ++above) {
    if (exact[above].left == 0) continue;
    for (int value = below; value <= above; ++value)
      nearest[value] = exact[2 * value <= below + above ? below : above];
    below = above;
  }
  return nearest;
}

// The variants that share a weight, as a linked list.
struct Group {
  double unmet;  // the part of the weight that no term carries yet
  double tolerance;
  std::int32_t first, size;
};

class Planner {
 public:
  Planner(std::span<const WeightedVariant> variants, int max_left)
      : m_nearest(nearest_products(max_left)), m_next(variants.size()) {
    std::unordered_map<double, std::int32_t> group_of_weight;
    std::vector<double> influence;
    double total_influence = 0;
    for (auto index = static_cast<std::int32_t>(variants.size()); index-- > 0;) {
      const WeightedVariant& variant = variants[index];
      const auto [place, is_new] = group_of_weight.try_emplace(variant.weight, m_groups.size());
      if (is_new) {
        m_groups.push_back({variant.weight, 0, -1, 0});
        influence.push_back(0);
      }
      Group& group = m_groups[place->second];
      m_next[index] = std::exchange(group.first, index);
      ++group.size;
      influence[place->second] += variant.weight * variant.variance;
      total_influence += variant.weight * variant.variance;
    }
    // With few variants, a pair may share only a handful, whose errors do not average out.
    const double budget = error_budget * std::min(1.0, std::sqrt(variants.size() / 8000.0));
    for (Index index = 0; Group& group : m_groups) {
      // In a carrier of a rare allele, one variant counts for far more than its average share.
      const double felt = influence[index++] + group.unmet / 10;
      const double share = felt / std::max(total_influence, felt);
      group.tolerance = group.unmet * std::min(loosest_tolerance, budget / std::sqrt(share));
    }
  }

  BlockPlan run() {
    while (!m_groups.empty()) {
      const auto [scale, size] = best_scale();
      if (size < smallest_block) break;
      add_block(scale, false);
    }
    while (!m_groups.empty()) {
      double largest = 0;
      for (const Group& group : m_groups) largest = std::max(largest, std::abs(group.unmet));
      add_block(largest / product_near(0.6), true);
    }
    return std::move(m_plan);
  }

 private:
  int product_near(double share_of_largest) const {
    return m_nearest[static_cast<Index>(share_of_largest * m_nearest.size())].value();
  }

  Product nearest(double ratio) const {
    return m_nearest[static_cast<Index>(std::min(ratio + 0.5, m_nearest.size() - 1.0))];
  }

  static bool fits(const Group& group, double scale, Product product) {
    return std::abs(group.unmet - scale * product.value()) <= group.tolerance;
  }

  // Each scale tried fits one weight exactly, at a product where products lie densest.
  std::pair<double, Index> best_scale() {
    std::pair<double, Index> best{0, 0};
    for (int trial = 0; trial < scales_tried; ++trial) {
      const Group* anchor = &m_groups[m_random() % m_groups.size()];
      for (int rival = 0; rival < 3; ++rival) {
        const Group& other = m_groups[m_random() % m_groups.size()];
        if (other.size > anchor->size) anchor = &other;
      }
      const double scale = anchor->unmet / product_near(0.25 + m_random() % 256 / 1024.0);
      const double inverse = 1 / scale;
      Index size = 0;
      for (const Group& group : m_groups)
        size += group.size * fits(group, scale, nearest(group.unmet * inverse));
      if (size > best.second) best = {scale, size};
    }
    return best;
  }

  void add_block(double scale, bool takes_all) {
    const double inverse = 1 / scale;
    for (Group& group : m_groups) {
      Product product = nearest(std::abs(group.unmet) * inverse);
      if (group.unmet < 0) product.right = -product.right;
      if (product.left == 0 || !(takes_all || fits(group, scale, product))) continue;
      for (std::int32_t variant = group.first; variant >= 0; variant = m_next[variant])
        m_plan.terms.push_back({variant, product.left, product.right});
      group.unmet -= scale * product.value();
    }
    std::erase_if(m_groups, [](const Group& g) { return std::abs(g.unmet) <= g.tolerance; });
    m_plan.terms.resize(round_up(std::ssize(m_plan.terms), 4));
    m_plan.blocks.push_back({scale, std::ssize(m_plan.terms)});
  }

  std::vector<Product> m_nearest;
  std::vector<std::int32_t> m_next;
  std::vector<Group> m_groups;
  std::minstd_rand m_random;
  BlockPlan m_plan;
};

}  // namespace

BlockPlan plan_blocks(std::span<const WeightedVariant> variants, int max_left) {
  return Planner(variants, max_left).run();
}

}  // namespace heritas
