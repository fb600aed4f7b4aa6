// Tab-separated rows from columns, fast enough for millions of them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "heritas/index.hpp"

namespace heritas {

enum class Notation {
  whole,
  significant,   // six digits, as by printf's %g
  power_of_ten,  // likewise, of 10 to the value, however small that is
};

// Either text, with a line for each row, or values. Those that are not finite are written as NA.
struct OutputColumn {
  std::string_view lines;
  const double* values = nullptr;
  Notation notation = Notation::significant;
};

std::string format_rows(std::vector<OutputColumn> columns, Index rows);

}  // namespace heritas
