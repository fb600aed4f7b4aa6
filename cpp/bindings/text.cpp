#include "bindings/common.hpp"
#include "heritas/text/format.hpp"
#include "heritas/text/parse.hpp"

namespace heritas::bindings {

void bind_text(py::module_& module) {
  py::enum_<CellKind>(module, "CellKind")
      .value("number", CellKind::number)
      .value("logarithm", CellKind::logarithm)
      .value("key", CellKind::key)
      .value("allele", CellKind::allele)
      .value("chromosome", CellKind::chromosome)
      .value("place", CellKind::place);
  py::class_<TextLayout>(module, "TextLayout")
      .def(py::init<char, char, Index, std::vector<std::string>>());
  py::class_<Fault>(module, "Fault")
      .def_readonly("line", &Fault::line)
      .def_readonly("column", &Fault::column)
      .def_readonly("width", &Fault::width)
      .def_property_readonly("cell", [](const Fault& self) { return py::bytes(self.cell); });
  module.attr("CHROMOSOME_STRIDE") = place_key(1, 0);

  module.def("parse_columns", [](std::string_view text, const TextLayout& layout,
                                 const std::vector<std::pair<Index, CellKind>>& wanted) {
    const Index lines = without_gil([&] { return count_lines(text); });
    Array<std::int64_t> values({std::ssize(wanted), lines});
    std::vector<Field> fields;
    for (const auto& [column, kind] : wanted) {
      require(0 <= column && column < layout.width, "a column is out of range");
      fields.push_back({column, kind, values.mutable_data() + fields.size() * lines});
    }
    const Parsed parsed = without_gil([&] { return parse_columns(text, layout, fields); });
    return py::make_tuple(values, parsed.rows, parsed.fault);
  });

  py::enum_<Notation>(module, "Notation")
      .value("whole", Notation::whole)
      .value("significant", Notation::significant)
      .value("power_of_ten", Notation::power_of_ten)
      .value("nine_digits", Notation::nine_digits)
      .value("exact", Notation::exact);

  using Numbers = std::pair<Array<double>, Notation>;
  module.def("format_rows", [](const std::vector<std::variant<std::string_view, Numbers>>& given,
                               Index rows) {
    require(rows >= 0, "the number of rows cannot be negative");
    std::vector<OutputColumn> columns;
    for (const auto& column : given) {
      const auto* numbers = std::get_if<Numbers>(&column);
      require(!numbers || numbers->first.size() == rows, "a column needs a value for each row");
      columns.push_back(numbers ? OutputColumn{{}, numbers->first.data(), numbers->second}
                                : OutputColumn{std::get<std::string_view>(column)});
    }
    return py::bytes(without_gil([&] { return format_rows(columns, rows); }));
  });
}

}  // namespace heritas::bindings
