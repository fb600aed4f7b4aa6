#include "bindings/common.hpp"
#include "heritas/sumstats/keys.hpp"
#include "heritas/sumstats/moments.hpp"

namespace heritas::bindings {

void bind_sumstats(py::module_& module) {
  py::class_<KeyIndex>(module, "KeyIndex")
      .def(py::init([](const Array<std::int64_t>& keys) {
             require(keys.size() < 1 << 30, "there are too many keys");
             return without_gil([&] { return new KeyIndex(span_of(keys)); });
           }),
           "keys"_a.noconvert(), py::keep_alive<1, 2>())
      .def("find", [](const KeyIndex& self, const Array<std::int64_t>& wanted) {
        Array<std::int64_t> positions(wanted.size());
        without_gil([&, out = positions.mutable_data()] { self.find(span_of(wanted), out); });
        return positions;
      });

  py::class_<Weighting>(module, "Weighting")
      .def(py::init<std::array<double, 3>, std::array<double, 3>, double>());

  module.def("block_moments", [](ConstView<double> scores, const std::array<Array<double>, 6>& by,
                                 const Array<bool>& is_used, const Weighting* weighting,
                                 const Array<std::int64_t>& edges) {
    for (const auto& column : by)
      require(column.size() == scores.rows(), "each column needs a value for each variant");
    require(is_used.size() == scores.rows() && scores.cols() > 0 &&
                (scores.rows() < 2 || scores.outerStride() == scores.cols()),
            "scores must be contiguous, and variants x annotations");
    require_indices(edges, scores.rows() + 1);
    require(edges.size() > 1, "there must be a block");
    const Regression data{scores,       by[0].data(),
                          by[1].data(), by[2].data(),
                          by[3].data(), by[4].data(),
                          by[5].data(), reinterpret_cast<const std::uint8_t*>(is_used.data())};
    return without_gil([&] { return block_moments(data, weighting, span_of(edges)); });
  });
}

}  // namespace heritas::bindings
