#include "heritas/text/format.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numbers>

namespace heritas {
namespace {

constexpr Index widest_number = 32;

// Writes mantissa * 10^exponent, for a mantissa from 1 to 10. Three times as fast as to_chars.
char* write_digits(double mantissa, Index exponent, char* out) {
  auto whole = static_cast<std::uint32_t>(mantissa * 1e5 + 0.5);
  if (whole >= 1'000'000) whole /= 10, ++exponent;
  char digits[16] = {};
  for (int place = 5; place >= 0; --place, whole /= 10) digits[place] = '0' + whole % 10;
  int count = 6;
  while (digits[count - 1] == '0') --count;

  if (-4 <= exponent && exponent < 0) {
    std::memcpy(out, "0.000", 5);
    std::memcpy(out + 1 - exponent, digits, 8);
    return out + 1 - exponent + count;
  }
  const bool is_plain = 0 <= exponent && exponent < 6;
  const int before = is_plain ? exponent + 1 : 1;
  std::memcpy(out, digits, 8);
  out[before] = '.';
  std::memcpy(out + before + 1, digits + before, 8);
  out += count > before ? count + 1 : before;
  if (is_plain) return out;
  *out++ = 'e';
  *out++ = exponent < 0 ? '-' : '+';
  if (std::abs(exponent) < 10) *out++ = '0';
  return std::to_chars(out, out + 20, std::abs(exponent)).ptr;
}

char* write_exact(double value, char* out) {
  const double size = std::abs(value);
  const bool is_plain = size == 0 || (1e-4 <= size && size < 1e16);
  out = std::to_chars(out, out + widest_number, value,
                      is_plain ? std::chars_format::fixed : std::chars_format::scientific)
            .ptr;
  return is_plain && value == std::floor(value) ? std::copy_n(".0", 2, out) : out;
}

char* write_number(double value, Notation notation, char* out) {
  const double size = std::abs(value);
  if (notation == Notation::exact && !std::isnan(value)) return write_exact(value, out);
  const bool is_bounded = notation == Notation::whole || notation == Notation::power_of_ten;
  if (!(size < (is_bounded ? 1e18 : HUGE_VAL))) return std::copy_n("NA", 2, out);
  if (notation == Notation::nine_digits)
    return std::to_chars(out, out + widest_number, value, std::chars_format::general, 9).ptr;
  if (notation == Notation::whole)
    return std::to_chars(out, out + widest_number, static_cast<std::int64_t>(value)).ptr;
  if (notation == Notation::power_of_ten) {
    const double exponent = std::floor(value);
    return write_digits(std::exp((value - exponent) * std::numbers::ln10), exponent, out);
  }
  if (size < 1e-12 || size >= 1e6)
    return std::to_chars(out, out + widest_number, value, std::chars_format::general, 6).ptr;
  *out = '-';
  double scale = 1e-5;
  int exponent = 5;
  if (size < 1) scale = 10, exponent = -1;
  for (; size * scale < 1; scale *= 10) --exponent;
  return write_digits(size * scale, exponent, out + (value < 0));
}

}  // namespace

std::string format_rows(std::vector<OutputColumn> columns, Index rows) {
  Index room = widest_number;
  for (const OutputColumn& column : columns)
    room += column.values ? rows * widest_number : rows + std::ssize(column.lines);
  std::string text(room, 0);
  char* out = text.data();
  for (Index row = 0; row < rows; ++row) {
    for (OutputColumn& column : columns) {
      if (column.values) {
        out = write_number(column.values[row], column.notation, out);
      } else {
        std::size_t length = 0;
        for (; length < column.lines.size() && column.lines[length] != '\n'; ++length)
          *out++ = column.lines[length];
        column.lines.remove_prefix(std::min(length + 1, column.lines.size()));
      }
      *out++ = &column == &columns.back() ? '\n' : '\t';
    }
  }
  text.resize(out - text.data());
  return text;
}

}  // namespace heritas
