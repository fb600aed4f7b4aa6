#include "bindings/common.hpp"
#include "heritas/linalg/packed_rows.hpp"
#include "heritas/relatedness/accumulator.hpp"

namespace heritas::bindings {
namespace {

void require_model(const Array<double>& means, const Array<double>& weights, Index variants) {
  require(means.size() == variants && weights.size() == variants,
          "each variant needs a mean and a weight");
  for (const double weight : span_of(weights))
    require(weight > 1e-200 && weight < 1e200, "weights must be positive and finite");
  for (const double mean : span_of(means)) require(std::isfinite(mean), "means must be finite");
}

}  // namespace

void bind_relatedness(py::module_& module) {
  py::class_<GrmAccumulator>(module, "GrmAccumulator")
      .def(py::init([](Array<float> values, std::optional<Array<float>> counts, Index samples,
                       Index variants, Index first, Index last, Index working_bytes) {
             const TriangleBand band{samples, first, last, working_bytes};
             require(0 <= first && first < last && last <= samples && working_bytes > 0 &&
                         values.size() == band.entries(),
                     "the values must be rows of the triangle");
             require(!counts || counts->size() == values.size(), "counts must match the values");
             return new GrmAccumulator(band, variants, values.mutable_data(),
                                       counts ? counts->mutable_data() : nullptr);
           }),
           "values"_a.noconvert(), "counts"_a.noconvert(), "samples"_a, "variants"_a, "first"_a,
           "last"_a, "working_bytes"_a, py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("add_calls",
           [](GrmAccumulator& self, const Array<std::uint8_t>& packed, const Array<double>& means,
              const Array<double>& weights) {
             const Calls calls = calls_of(packed, self.samples());
             require_model(means, weights, calls.variants);
             without_gil([&] { self.add_calls(calls, means.data(), weights.data()); });
           })
      .def("add_dosages",
           [](GrmAccumulator& self, const Array<float>& dosages, const Array<double>& means,
              const Array<double>& weights) {
             require(dosages.ndim() == 2 && dosages.shape(1) == self.samples(),
                     "dosages must be variants x samples");
             require_model(means, weights, dosages.shape(0));
             without_gil([&] {
               self.add_dosages(dosages.data(), means.size(), means.data(), weights.data());
             });
           })
      .def("finish", [](GrmAccumulator& self, bool keeps_counts) {
        const auto outcome = without_gil([&] { return self.finish(keeps_counts); });
        return std::tuple(outcome.has_counts, outcome.uncalled_pairs, outcome.first_uncalled);
      });

  module.def("packed_multiply", [](const Array<float>& values, ConstView<double> block) {
    const PackedSymmetric matrix = packed_of(values);
    require(block.rows() == matrix.size(), "the block must have a row for each sample");
    return without_gil([&] { return matrix.multiply(block); });
  });

  module.def("update_packed", [](const Array<float>& values, const Matrix& left,
                                 const Matrix& right, const Vector& factors) {
    const Index size = factors.size();
    require(left.rows() == size && right.rows() == size && left.cols() == right.cols() &&
                values.size() == packed_size(size),
            "the matrix, the update and the factors must agree in size");
    Array<float> result(packed_size(size));
    without_gil([&, out = result.mutable_data()] {
      update_packed(values.data(), left, right, factors, out);
    });
    return result;
  });

  module.def("off_diagonal_products", [](const py::tuple& values) {
    const std::vector<PackedSymmetric> matrices = packed_of_each(values);
    return without_gil([&] { return off_diagonal_products(matrices); });
  });

  module.def("off_diagonal_histogram", [](const Array<float>& values, Index bins) {
    require(bins > 0, "there must be a bin");
    const PackedSymmetric matrix = packed_of(values);
    const Histogram result = without_gil([&] { return off_diagonal_histogram(matrix, bins); });
    return std::tuple(result.counts, result.low, result.high);
  });

  module.def("packed_select", [](const Array<float>& values, const Array<std::int64_t>& chosen) {
    const PackedSymmetric matrix = packed_of(values);
    require_indices(chosen, matrix.size());
    Array<float> result(packed_size(chosen.size()));
    without_gil([&, out = result.mutable_data()] { matrix.select(span_of(chosen), out); });
    return result;
  });
}

}  // namespace heritas::bindings
