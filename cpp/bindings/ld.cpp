#include "bindings/common.hpp"
#include "heritas/ld/links.hpp"
#include "heritas/ld/scores.hpp"
#include "heritas/ld/values.hpp"
#include "heritas/ld/weights.hpp"
#include "heritas/parallel.hpp"

namespace heritas::bindings {
namespace {

using namespace heritas::ld;
using Indices = Array<std::int64_t>;

// Checks the ends of the windows, and returns the number of pairs in them.
Index pairs_in(const Indices& array) {
  const auto ends = span_of(array);
  Index pairs = 0;
  for (Index row = 0; row < array.size(); ++row) {
    require(
        row < ends[row] && ends[row] <= array.size() && (row == 0 || ends[row - 1] <= ends[row]),
        "the ends of windows must rise, and lie after their variants");
    pairs += ends[row] - row - 1;
  }
  return pairs;
}

void require_ranges(const Indices& starts, const Indices& stops, Index size) {
  require(starts.size() == stops.size(), "each range needs a start and a stop");
  for (Index range = 0; range < starts.size(); ++range)
    require(0 <= starts.at(range) && starts.at(range) < stops.at(range) && stops.at(range) <= size,
            "a range is empty or out of bounds");
}

void bind_bands(py::module_& module) {
  py::class_<Band>(module, "Band")
      .def("add_calls",
           [](Band& band, const Array<std::uint8_t>& packed, Index samples,
              const Array<std::int32_t>& counts) {
             const Calls calls = calls_of(packed, samples);
             require(band.added() + calls.variants <= band.size(), "too many variants");
             require(counts.size() == 4 * calls.variants, "counts must be variants x 4");
             without_gil([&] { band.add(calls, counts.data()); });
           })
      .def("add_dosages", [](Band& band, const Array<float>& dosages) {
        require(dosages.ndim() == 2 && band.added() + dosages.shape(0) <= band.size(),
                "dosages must be the band's next variants x samples");
        without_gil([&] { band.add(dosages.data(), dosages.shape(0), dosages.shape(1)); });
      });

  py::class_<ScoreBand, Band>(module, "ScoreBand")
      .def(py::init([](const Indices& ends, double bias, const Array<double>& annotations,
                       Array<double>& sums) {
             pairs_in(ends);
             require(annotations.ndim() == 2 && annotations.shape(0) == ends.size() &&
                         sums.size() == annotations.size() + ends.size(),
                     "annotations and sums need a row for each variant");
             return new ScoreBand(span_of(ends), bias, annotations.data(), annotations.shape(1),
                                  sums.mutable_data());
           }),
           "ends"_a, "bias"_a, "annotations"_a.noconvert(), "sums"_a.noconvert(),
           py::keep_alive<1, 4>(), py::keep_alive<1, 5>());

  py::class_<ValueBand, Band>(module, "ValueBand")
      .def(py::init([](const Indices& ends, Array<double>& values) {
             require(values.size() == pairs_in(ends), "values needs a place for each pair");
             return new ValueBand(span_of(ends), values.mutable_data());
           }),
           "ends"_a, "values"_a.noconvert(), py::keep_alive<1, 3>());

  py::class_<LinkBand, Band>(module, "LinkBand")
      .def(py::init([](const Indices& ends, double threshold, bool pairwise) {
        pairs_in(ends);
        return new LinkBand(span_of(ends), threshold, pairwise ? Missing::pairwise : Missing::mean);
      }))
      .def("has_later_link",
           [](const LinkBand& band) {
             Array<bool> linked(band.size());
             for (Index row = 0; row < band.size(); ++row)
               linked.mutable_at(row) = band.has_later_link(row);
             return linked;
           })
      .def(
          "prune",
          [](const LinkBand& band, const Indices& starts, const Indices& stops,
             const Array<double>& maf, Array<bool>& kept) {
            require_ranges(starts, stops, band.size());
            require(maf.size() == band.size() && kept.size() == band.size(),
                    "maf and kept need a place for each variant");
            without_gil([&, out = kept.mutable_data()] {
              band.prune(span_of(starts), span_of(stops), maf.data(), out);
            });
          },
          "starts"_a, "stops"_a, "maf"_a, "kept"_a.noconvert());
}

}  // namespace

void bind_ld(py::module_& module) {
  bind_bands(module);

  module.def("nonnegative_weights", [](const Indices& ends, const Array<double>& values,
                                       const Indices& starts, const Indices& stops) {
    require(values.size() == pairs_in(ends), "values needs a place for each pair");
    require_ranges(starts, stops, ends.size());
    std::vector<Vector> weights(starts.size());
    without_gil([&] {
      parallel_for(starts.size(), [&](Index section, int) {
        weights[section] = nonnegative_weights({span_of(ends), values.data()},
                                               starts.data()[section], stops.data()[section]);
      });
    });
    return weights;
  });
}

}  // namespace heritas::bindings
