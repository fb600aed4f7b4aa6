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
  nine_digits,   // as by %.9g
  exact,         // the fewest digits that read back as the value, as by Python's repr()
};

// Either text, with a line for each row, or values. NaN is written as NA, and so is
// infinity unless the notation is exact.
struct OutputColumn {
  std::string_view lines;
  const double* values = nullptr;
  Notation notation = Notation::significant;
};

std::string format_rows(std::vector<OutputColumn> columns, Index rows);

}  // namespace heritas
