#include "heritas/text/parse.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

using Text = std::string_view;

constexpr bool is_digit(char c) { return '0' <= c && c <= '9'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr char upper(char c) { return 'a' <= c && c <= 'z' ? c - 32 : c; }

Text trimmed(Text cell) {
  const auto is_padding = [](char c) { return is_blank(c) || c == '"'; };
  while (!cell.empty() && is_padding(cell.front())) cell.remove_prefix(1);
  while (!cell.empty() && is_padding(cell.back())) cell.remove_suffix(1);
  return cell;
}

// digits * 10^exponent
struct Decimal {
  double digits;
  int exponent;

  double value() const {
    static constexpr auto powers = [] {
      std::array<double, 23> table{1};
      for (int power = 1; power < 23; ++power) table[power] = 10 * table[power - 1];
      return table;
    }();
    if (-23 < exponent && exponent <= 0) return digits / powers[-exponent];
    return digits * std::pow(10.0, exponent);
  }
  double logarithm() const { return std::log10(digits) + exponent; }
};

std::optional<Decimal> read_decimal(Text cell, char point) {
  const char *at = cell.data(), *end = at + cell.size();
  const auto read_sign = [&] {
    const bool is_negative = at < end && *at == '-';
    at += is_negative || (at < end && *at == '+');
    if (!Text(at, end).starts_with("\u2212")) return is_negative ? -1 : 1;
    at += 3;
    return -1;
  };
  const int sign = read_sign();
  std::int64_t digits = 0;
  int exponent = 0, count = 0;
  const auto read_digits = [&](int place) {
    for (; at < end && is_digit(*at); ++at, ++count) {
      const bool has_room = digits < 100'000'000'000'000'000;
      if (has_room) digits = 10 * digits + (*at - '0');
      exponent += place + !has_room;
    }
  };
  read_digits(0);
  if (at < end && *at == point) ++at, read_digits(-1);
  if (count == 0) return std::nullopt;
  if (at < end && upper(*at) == 'E') {
    ++at;
    const int direction = read_sign();
    int power = 0;
    if (at == end) return std::nullopt;
    for (; at < end && is_digit(*at) && power < 100'000'000; ++at) power = 10 * power + (*at - '0');
    exponent += direction * power;
  }
  if (at != end) return std::nullopt;
  return Decimal{static_cast<double>(sign * digits), exponent};
}

// FNV-1a, kept clear of 0 and of the small codes of alleles.
std::int64_t key_of(Text cell) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : cell) hash = (hash ^ static_cast<std::uint8_t>(upper(c))) * 0x100000001b3;
  return hash >> 2 | std::uint64_t{1} << 62;
}

std::int64_t allele_of(Text cell) {
  static constexpr auto bases = [] {
    std::array<char, 256> table{};
    for (int base = 0; base < 4; ++base) table["ACGT"[base]] = table["acgt"[base]] = base + 1;
    return table;
  }();
  const int base = cell.size() == 1 ? bases[static_cast<std::uint8_t>(cell[0])] : 0;
  return base ? base : key_of(cell);
}

// Numbers are their own codes, and other labels come after them.
std::int64_t chromosome_of(Text cell) {
  constexpr std::int64_t numbers = 1 << 20, labels = 1 << 25;
  if (cell.size() > 3 && key_of(cell.substr(0, 3)) == key_of("CHR")) cell.remove_prefix(3);
  if (cell.ends_with(".0")) cell.remove_suffix(2);
  if (cell.size() == 1 && upper(cell[0]) == 'X') return 23;
  std::uint32_t number = 0;
  const auto [stop, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
  const bool is_number = error == std::errc() && stop == cell.data() + cell.size();
  return is_number && number < numbers ? number : numbers + key_of(cell) % labels;
}

std::int64_t place_of(Text cell) {
  const char *first = cell.data(), *end = first + cell.size();
  const char* split =
      std::find_if(first, end, [](char c) { return c == ':' || c == '_' || c == '-'; });
  if (split == end) return 0;
  if (const char* colon = std::find(split, end, ':'); colon != end) split = colon;
  std::uint32_t position = 0;
  std::from_chars(split + 1, end, position);
  return position ? place_key(chromosome_of({first, split}), position) : 0;
}

class Reader {
 public:
  Reader(Text text, const TextLayout& layout)
      : m_at(text.data()), m_end(m_at + text.size()), m_layout(layout), m_cells(layout.width) {
    for (const char c : {'\n', '\r', '"', layout.delimiter, layout.delimiter == ' ' ? '\t' : '"'})
      m_is_special[static_cast<std::uint8_t>(c)] = true;
    for (const std::string& code : layout.missing) {
      m_starts_missing[static_cast<std::uint8_t>(code[0])] = true;
      m_longest_missing = std::max(m_longest_missing, code.size());
    }
  }

  bool has_more() const { return m_at < m_end; }
  Text cell(Index column) const { return m_cells[column]; }

  // Splits the next line. Returns its width without spare empty cells, or 0 if all are empty.
  Index split() {
    const bool at_blanks = m_layout.delimiter == ' ';
    Index count = 0, filled = 0;
    const char* at = m_at;
    for (bool goes_on = true; goes_on;) {
      const char* start = at;
      at = cell_end(at);
      const Text own = trimmed({start, at});
      if (!at_blanks || at > start) {
        if (count < m_layout.width) m_cells[count] = own;
        ++count;
        if (!own.empty()) filled = count;
      }
      goes_on = at < m_end && *at != '\n' && *at != '\r';
      at += at < m_end;
    }
    m_at = at + (at < m_end && at[-1] == '\r' && *at == '\n');
    return filled ? std::max(filled, std::min(count, m_layout.width)) : 0;
  }

  // Nothing if a number is wanted and the cell is neither that nor missing.
  std::optional<std::int64_t> convert(Text own, CellKind kind) const {
    if (kind == CellKind::number || kind == CellKind::logarithm) {
      if (const auto number = read_decimal(own, m_layout.decimal))
        return std::bit_cast<std::int64_t>(kind == CellKind::number ? number->value()
                                                                    : number->logarithm());
      if (is_missing(own)) return std::bit_cast<std::int64_t>(double{NAN});
      return std::nullopt;
    }
    if (is_missing(own)) return 0;
    if (kind == CellKind::key) return key_of(own);
    if (kind == CellKind::allele) return allele_of(own);
    return kind == CellKind::chromosome ? chromosome_of(own) : place_of(own);
  }

 private:
  const char* cell_end(const char* at) const {
    for (bool is_quoted = false;; ++at) {
      while (at < m_end && !m_is_special[static_cast<std::uint8_t>(*at)]) ++at;
      if (at == m_end || *at == '\n' || *at == '\r' || (*at != '"' && !is_quoted)) return at;
      is_quoted ^= *at == '"';
    }
  }

  bool is_missing(Text own) const {
    if (own.empty()) return true;
    return own.size() <= m_longest_missing && m_starts_missing[static_cast<std::uint8_t>(own[0])] &&
           std::ranges::find(m_layout.missing, own) != m_layout.missing.end();
  }

  const char *m_at, *m_end;
  const TextLayout& m_layout;
  std::vector<Text> m_cells;
  std::array<bool, 256> m_is_special{}, m_starts_missing{};
  std::size_t m_longest_missing = 0;
};

}  // namespace

Index count_lines(Text text) {
  if (text.empty()) return 0;
  return simd::vectorised([=](auto) {
    Index count = 1;
    for (std::size_t at = 0; at + 1 < text.size(); ++at)
      count += int{text[at] == '\n'} | (int{text[at] == '\r'} & int{text[at + 1] != '\n'});
    return count;
  });
}

Parsed parse_columns(Text text, const TextLayout& layout, const std::vector<Field>& fields) {
  Reader reader(text, layout);
  Index rows = 0;
  for (Index line = 0; reader.has_more(); ++line) {
    const Index width = reader.split();
    if (width == 0) continue;
    if (width != layout.width) return {rows, Fault{line, -1, width, ""}};
    for (const Field& field : fields) {
      const Text cell = reader.cell(field.column);
      const auto value = reader.convert(cell, field.kind);
      if (!value) return {rows, Fault{line, field.column, width, std::string(cell)}};
      field.out[rows] = *value;
    }
    ++rows;
  }
  return {rows, std::nullopt};
}

}  // namespace heritas
