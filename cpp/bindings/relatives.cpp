#include "bindings/common.hpp"
#include "heritas/relatedness/treelets.hpp"
#include "heritas/relatedness/unrelated.hpp"

namespace heritas::bindings {

void bind_relatives(py::module_& module) {
  module.def("count_related", [](const Array<float>& values, float cutoff) {
    return without_gil([&, grm = packed_of(values)] { return count_related(grm, cutoff).back(); });
  });

  module.def("related_pairs", [](const Array<float>& values, float cutoff) {
    const PackedSymmetric grm = packed_of(values);
    const std::vector<Index> starts = without_gil([&] { return count_related(grm, cutoff); });
    Array<std::int32_t> first(starts.back()), second(starts.back());
    Array<float> related(starts.back());
    without_gil([&] {
      list_related(grm, cutoff, starts, first.mutable_data(), second.mutable_data(),
                   related.mutable_data());
    });
    return std::tuple(first, second, related);
  });

  module.def(
      "choose_unrelated",
      [](const Array<std::int32_t>& first, const Array<std::int32_t>& second,
         const Array<std::int64_t>& ranks, Array<bool>& kept) {
        require(first.size() == second.size() && ranks.size() == kept.size(),
                "each pair needs two samples, and each sample a rank");
        const Index samples = kept.size();
        for (const auto side : {span_of(first), span_of(second)})
          for (const std::int32_t sample : side)
            require(0 <= sample && sample < samples, "a sample is out of range");
        without_gil([&, out = kept.mutable_data()] {
          choose_unrelated(span_of(first), span_of(second), span_of(ranks), out);
        });
      },
      "first"_a, "second"_a, "ranks"_a, "kept"_a.noconvert());

  py::class_<Treelets>(module, "Treelets")
      .def(py::init([](const Array<float>& values) {
        for (const float value : span_of(values))
          require(std::isfinite(value), "the matrix must be finite");
        return without_gil([matrix = packed_of(values)] { return new Treelets(matrix); });
      }))
      .def("smooth", [](Treelets& treelets, double lambda) {
        Array<float> result(packed_size(treelets.size()));
        without_gil([&, out = result.mutable_data()] { treelets.smooth(lambda, out); });
        return result;
      });
}

}  // namespace heritas::bindings
