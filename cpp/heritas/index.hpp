#pragma once

#include <cstddef>

namespace heritas {

using Index = std::ptrdiff_t;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }

}  // namespace heritas
