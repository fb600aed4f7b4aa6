#include "heritas/genotypes/quality.hpp"

#include "bindings/common.hpp"

namespace heritas::bindings {
namespace {

template <auto test>
Array<double> test_each_row(const Array<std::int32_t>& counts) {
  require(counts.ndim() == 2 && counts.shape(1) == 4, "counts must have four columns");
  for (const std::int32_t count : span_of(counts)) require(count >= 0, "a count is negative");
  Array<double> p(counts.shape(0));
  without_gil([&, out = p.mutable_data()] { test(counts.data(), counts.shape(0), out); });
  return p;
}

}  // namespace

void bind_quality(py::module_& module) {
  module.def("sum_dosages", [](const Array<float>& dosages) {
    require(dosages.ndim() == 2, "dosages must be variants x samples");
    const Index variants = dosages.shape(0), samples = dosages.shape(1);
    Array<double> sums({variants, Index{3}});
    without_gil(
        [&, out = sums.mutable_data()] { sum_dosages(dosages.data(), variants, samples, out); });
    return sums;
  });

  module.def("count_missing_by_sample", [](const Array<std::uint8_t>& packed, Index samples) {
    const Calls calls = calls_of(packed, samples);
    Array<std::int32_t> missing(samples);
    without_gil([&, out = missing.mutable_data()] { count_missing_by_sample(calls, out); });
    return missing;
  });

  module.def("hardy_weinberg_p", &test_each_row<hardy_weinberg_p>);
  module.def("fisher_exact_p", &test_each_row<fisher_exact_p>);
}

}  // namespace heritas::bindings
