#include "bindings/common.hpp"

namespace heritas::bindings {

void bind_genotypes(py::module_& module) {
  module.def("count_codes", [](const Array<std::uint8_t>& packed, Index samples) {
    const Calls calls = calls_of(packed, samples);
    Array<std::int32_t> counts({calls.variants, Index{4}});
    without_gil([&, out = counts.mutable_data()] { count_codes(calls, out); });
    return counts;
  });

  module.def("unpack",
             [](const Array<std::uint8_t>& packed, Index samples, const Array<float>& values) {
               const Calls calls = calls_of(packed, samples);
               require(values.size() == 4 * calls.variants, "values must be variants x 4");
               Array<float> result({calls.variants, samples});
               without_gil([&, out = result.mutable_data()] { unpack(calls, values.data(), out); });
               return result;
             });

  module.def("select_samples", [](const Array<std::uint8_t>& packed, Index samples,
                                  const Array<std::int64_t>& chosen) {
    const Calls calls = calls_of(packed, samples);
    require_indices(chosen, samples);
    Array<std::uint8_t> result({calls.variants, row_bytes(chosen.size())});
    without_gil([&, out = result.mutable_data()] { select_samples(calls, span_of(chosen), out); });
    return result;
  });

  module.def("pack", [](const Array<float>& dosages) -> std::optional<Array<std::uint8_t>> {
    require(dosages.ndim() == 2, "dosages must be variants x samples");
    const Index variants = dosages.shape(0), samples = dosages.shape(1);
    Array<std::uint8_t> result({variants, row_bytes(samples)});
    std::uint8_t* out = result.mutable_data();
    if (without_gil([&] { return pack(dosages.data(), variants, samples, out); })) return result;
    return std::nullopt;
  });

  module.def("pack_counts", [](const Array<std::int8_t>& counts) {
    require(counts.ndim() == 2, "counts must be variants x samples");
    const Index variants = counts.shape(0), samples = counts.shape(1);
    Array<std::uint8_t> result({variants, row_bytes(samples)});
    without_gil(
        [&, out = result.mutable_data()] { pack_counts(counts.data(), variants, samples, out); });
    return result;
  });

  module.def(
      "mark_missing",
      [](Array<float>& dosages) {
        return without_gil(
            [&, data = dosages.mutable_data()] { return mark_missing(data, dosages.size()); });
      },
      "dosages"_a.noconvert());
}

}  // namespace heritas::bindings
