// Chosen columns of a long delimited table, without making an object of any cell. Text becomes
// 64-bit keys, which is all that a join needs, and p-values may lie far below the range of a
// double.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heritas/index.hpp"

namespace heritas {

// The first two give doubles, with NaN for missing. The others give integers, with 0 for missing.
enum class CellKind {
  number,
  logarithm,   // the number's, to base 10
  key,         // the same for the same text in either case
  allele,      // 1 to 4 for A, C, G and T, and a key for any other
  chromosome,  // the same for 1, 01, 1.0 and chr1, and for X and 23
  place,       // place_key() of a name such as 1:12345 or chr1_12345_A_G
};

constexpr std::int64_t place_key(std::int64_t chromosome, std::int64_t position) {
  return chromosome << 36 | position;
}

struct TextLayout {
  char delimiter;  // a space stands for any run of blanks
  char decimal;
  Index width;  // the cells in a row; empty ones may follow
  std::vector<std::string> missing;
};

struct Field {
  Index column;
  CellKind kind;
  std::int64_t* out;  // room for each line; doubles are stored as their bits
};

// A row of the wrong width if `column` is negative, and otherwise a cell that is not a number.
struct Fault {
  Index line, column, width;
  std::string cell;
};

struct Parsed {
  Index rows = 0;
  std::optional<Fault> fault;
};

Index count_lines(std::string_view text);

// Blank lines are passed over. Stops at the first fault.
Parsed parse_columns(std::string_view text, const TextLayout& layout,
                     const std::vector<Field>& fields);

}  // namespace heritas
