#include "heritas/genotypes/product/dense_rows.hpp"

#include <mutex>
#include <utility>

#include "heritas/parallel.hpp"

namespace heritas {
namespace {

using simd::Panel;

// The counts are kept in square tiles of 64 KB, a band of rows by a strip of samples, so that
// either product reads memory in long runs. A tile yields eight panels for each.
constexpr Index tile_side = 4 * Panel::max_steps;
constexpr Index tile_row_bytes = tile_side / 4;
constexpr Index panel_bytes = Panel::max_steps * Panel::width;
constexpr Index fewest_strips_in_task = 4, most_strips_in_task = 32;

// Transposes each 4 x 4 square of Bits-wide fields that lies across four vectors.
template <int Bits, typename Words>
void transpose_fields(Words (&words)[4]) {
  const auto exchange = [&](int first, int second, int shift) {
    const std::uint32_t low = 0xffffffff / ((1u << shift) + 1);
    const Words a = words[first], b = words[second];
    words[first] = (a & low) | (b << shift & ~low);
    words[second] = (a >> shift & low) | (b & ~low);
  };
  exchange(0, 1, Bits), exchange(2, 3, Bits), exchange(0, 2, 2 * Bits), exchange(1, 3, 2 * Bits);
}

// Transposes a square of words, by as many perfect shuffles as its side has bits.
template <typename Words, int... Lane>
void transpose_words(Words (&words)[sizeof...(Lane)], std::integer_sequence<int, Lane...>) {
  constexpr int side = sizeof...(Lane);
#pragma GCC unroll 4
  for (int round = 1; round < side; round *= 2) {
    Words next[side];
#pragma GCC unroll 8
    for (int pair = 0; pair < side / 2; ++pair) {
      const Words a = words[pair], b = words[pair + side / 2];
      next[2 * pair] = __builtin_shufflevector(a, b, (Lane / 2 + Lane % 2 * side)...);
      next[2 * pair + 1] = __builtin_shufflevector(a, b, ((Lane + side) / 2 + Lane % 2 * side)...);
    }
    ((words[Lane] = next[Lane]), ...);
  }
}

// A panel whose steps run over a tile's samples, and whose sums are 64 of its rows, in order.
void pack_over_samples(const std::uint8_t* rows, std::uint8_t* panel) {
  simd::vectorised([=](auto bytes) {
    using Words = simd::Vector<std::uint32_t, bytes>;
    constexpr int side = bytes / 4;
    for (int row = 0; row < Panel::width; row += side) {
      for (int word = 0; word < tile_row_bytes / 4; word += side) {
        Words square[side];
#pragma GCC unroll 16
        for (int place = 0; place < side; ++place)
          square[place] = simd::load<Words>(rows + (row + place) * tile_row_bytes + 4 * word);
        transpose_words(square, std::make_integer_sequence<int, side>());
#pragma GCC unroll 16
        for (int place = 0; place < side; ++place)
          simd::store(panel + 4 * (word + place) * Panel::width + 4 * row, square[place]);
      }
    }
    for (std::uint8_t* steps = panel; steps < panel + panel_bytes; steps += 4 * Panel::width) {
      for (int part = 0; part < Panel::width; part += bytes) {
        Words four[4];
        for (int step = 0; step < 4; ++step)
          four[step] = simd::load<Words>(steps + step * Panel::width + part);
        transpose_fields<2>(four);
        for (int step = 0; step < 4; ++step)
          simd::store(steps + step * Panel::width + part, four[step]);
      }
    }
  });
}

// Four panels whose steps run over a tile's rows, and whose sums are 256 of its samples.
void pack_over_rows(const std::uint8_t* rows, Index steps, std::uint8_t* panels) {
  simd::vectorised([=](auto bytes) {
    using Words = simd::Vector<std::uint32_t, bytes>;
    for (Index step = 0; step < steps; ++step) {
      for (int part = 0; part < Panel::width; part += bytes) {
        Words four[4];
        for (int byte = 0; byte < 4; ++byte)
          four[byte] = simd::load<Words>(rows + Limbs::row_at(step, byte) * tile_row_bytes + part);
        transpose_fields<8>(four);
        for (int panel = 0; panel < 4; ++panel)
          simd::store(panels + panel * panel_bytes + step * Panel::width + part, four[panel]);
      }
    }
  });
}

// Where a sum of a tile's panel from pack_over_rows() stands among the tile's samples.
constexpr Index sample_at(Index panel, Index place) {
  return panel / 4 * 256 + place % 16 * 16 + panel % 4 * 4 + place / 16;
}

}  // namespace

Index DenseRows::bands() const { return ceil_div(rows(), tile_side); }
Index DenseRows::strips() const { return ceil_div(m_samples, tile_side); }

Index DenseRows::height(Index band) const {
  return std::min(tile_side, round_up(rows(), Panel::width) - band * tile_side);
}

std::uint8_t* DenseRows::tile(Index band, Index strip) const {
  return m_tiles.data() + (band * tile_side * strips() + strip * height(band)) * tile_row_bytes;
}

DenseRows::DenseRows(const Calls& calls, const std::vector<Row>& chosen)
    : m_samples(calls.samples) {
  for (const Row& row : chosen) m_means.push_back(row.mean);
  const Index padded_rows = round_up(rows(), Panel::width);
  m_tiles.reserve(padded_rows * strips() * tile_row_bytes);
  // Places past the last sample may hold any count: their limbs are 0, or their sums are unused.
  parallel_ranges(padded_rows, Panel::width, [&](Index begin, Index end) {
    simd::vectorised([&](auto bytes) {
      using Words = simd::Vector<std::uint64_t, bytes>;
      for (Index index = begin; index < end; ++index) {
        const Row& row = chosen[std::min(index, rows() - 1)];
        const auto places = [](Code code, Words words) {
          const Words differences = words ^ low_bits * code;
          return ~(differences | differences >> 1) & low_bits;
        };
        for (Index strip = 0; strip < strips(); ++strip) {
          const std::uint8_t* source = calls.row(row.variant) + strip * tile_row_bytes;
          std::uint8_t* target =
              tile(index / tile_side, strip) + index % tile_side * tile_row_bytes;
          if (strip + 1 == strips()) {
            std::fill_n(target, tile_row_bytes, 0);
            std::copy(source, calls.row(row.variant + 1), target);
            source = target;
          }
          for (int part = 0; part < tile_row_bytes; part += bytes) {
            const auto words = simd::load<Words>(source + part);
            const Words ones = places(row.one, words);
            simd::store(target + part, row.two ? ones | places(*row.two, words) << 1 : ones);
          }
        }
      }
    });
  });
}

Matrix DenseRows::times(const Limbs& by_sample) const {
  const Index vectors = by_sample.vectors(), sums_in_panel = by_sample.columns() * Panel::width;
  const Index strips_in_task = thread_count() == 1
                                   ? most_strips_in_task
                                   : std::clamp(strips() * bands() / (6 * thread_count()),
                                                fewest_strips_in_task, most_strips_in_task);
  const Index shares = ceil_div(strips(), strips_in_task);
  Matrix result(rows(), vectors);
  std::vector<Index> finished(bands());
  std::mutex mutex;
  parallel_for(bands() * shares, [&](Index task, int) {
    const Index band = task / shares, panels = height(band) / Panel::width;
    const Index first = task % shares * strips_in_task;
    const Buffer<std::int32_t> sums(panels * sums_in_panel);
    std::fill_n(sums.data(), panels * sums_in_panel, 0);
    alignas(64) std::uint8_t packed[panel_bytes];
    for (Index strip = first; strip < std::min(strips(), first + strips_in_task); ++strip) {
      const Index steps = round_up(std::min(tile_side, m_samples - strip * tile_side), 16) / 4;
      for (Index panel = 0; panel < panels; ++panel) {
        const std::uint8_t* source = tile(band, strip) + panel * panel_bytes;
        pack_over_samples(source, packed);
        by_sample.multiply(packed, steps, strip * tile_side, &sums[panel * sums_in_panel],
                           source + 2 * panel_bytes);
      }
    }

    Matrix whole(height(band), vectors);
    for (Index panel = 0; panel < panels; ++panel)
      by_sample.join(&sums[panel * sums_in_panel], whole.row(panel * Panel::width).data());
    // Whole numbers add exactly, so the order in which the shares arrive does not matter.
    const Index count = std::min(tile_side, rows() - band * tile_side);
    auto target = result.middleRows(band * tile_side, count);
    const std::lock_guard lock(mutex);
    if (finished[band]++ > 0) whole.topRows(count) += target;
    if (finished[band] < shares) {
      target = whole.topRows(count);
      return;
    }
    for (Index row = 0; row < count; ++row)
      target.row(row) = (whole.row(row) - m_means[band * tile_side + row] * by_sample.totals())
                            .cwiseProduct(by_sample.units());
  });
  return result;
}

void DenseRows::add_transposed_times(ConstView<double> by_row, int limbs,
                                     const Eigen::RowVectorXd& constant, View<double> out) const {
  const Limbs split(by_row, limbs, m_means);
  const Eigen::RowVectorXd shift = constant - split.totals().cwiseProduct(split.units());
  const Index sums_in_panel = split.columns() * Panel::width;
  parallel_for(strips(), [&](Index strip, int) {
    const Index samples = std::min(tile_side, m_samples - strip * tile_side);
    const Index panels = 4 * ceil_div(samples, 4 * Panel::width);
    const Buffer<std::int32_t> sums(panels * sums_in_panel);
    std::fill_n(sums.data(), panels * sums_in_panel, 0);
    alignas(64) std::uint8_t packed[4 * panel_bytes];
    for (Index band = 0; band < bands(); ++band) {
      const Index steps = round_up(std::min(tile_side, rows() - band * tile_side), 16) / 4;
      const std::uint8_t* ahead = band + 1 < bands() ? tile(band + 1, strip) : tile(0, strip + 1);
      for (Index panel = 0; panel < panels; ++panel) {
        if (panel % 4 == 0)
          pack_over_rows(tile(band, strip) + panel / 4 * Panel::width, steps, packed);
        split.multiply(packed + panel % 4 * panel_bytes, steps, band * tile_side,
                       &sums[panel * sums_in_panel], ahead + panel * panel_bytes);
      }
    }

    Matrix whole(Panel::width, split.vectors());
    for (Index panel = 0; panel < panels; ++panel) {
      split.join(&sums[panel * sums_in_panel], whole.data());
      for (Index place = 0; place < Panel::width; ++place)
        if (const Index sample = sample_at(panel, place); sample < samples)
          out.row(strip * tile_side + sample) +=
              whole.row(place).cwiseProduct(split.units()) + shift;
    }
  });
}

}  // namespace heritas
