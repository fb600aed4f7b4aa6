#include "bindings/common.hpp"
#include "heritas/association/linear.hpp"
#include "heritas/association/mixed.hpp"
#include "heritas/association/tails.hpp"

namespace heritas::bindings {
namespace {

template <typename Scan>
py::class_<Scan> bind_scan(py::module_& module, const char* name) {
  return py::class_<Scan>(module, name)
      .def("test_calls",
           [](const Scan& self, const Array<std::uint8_t>& packed) {
             const Calls calls = calls_of(packed, self.samples());
             return without_gil([&] { return self.test(calls); });
           })
      .def("test_dosages", [](const Scan& self, ConstView<float> dosages) {
        require(dosages.cols() == self.samples(), "dosages must be variants x samples");
        return without_gil([&] { return self.test(dosages); });
      });
}

}  // namespace

void bind_association(py::module_& module) {
  module.def("log10_student_p", &log10_student_p);

  py::class_<Tests>(module, "Tests")
      .def_readonly("beta", &Tests::beta)
      .def_readonly("se", &Tests::se)
      .def_readonly("log10_p", &Tests::log10_p)
      .def_readonly("frequency", &Tests::frequency)
      .def_readonly("called", &Tests::called);

  using Parts = std::vector<std::tuple<Array<std::int64_t>, Matrix, Matrix>>;
  bind_scan<LinearScan>(module, "LinearScan").def(py::init([](Index samples, const Parts& parts) {
    std::vector<Cohort> cohorts;
    for (const auto& [rows, basis, residuals] : parts) {
      require_indices(rows, samples);
      require(rows.size() > 0 && basis.rows() == rows.size() && residuals.rows() == rows.size(),
              "a cohort's basis and residuals must have a row for each of its samples");
      cohorts.push_back({{rows.data(), rows.data() + rows.size()}, basis, residuals});
    }
    require(!cohorts.empty(), "there must be a cohort");
    return new LinearScan(samples, cohorts);
  }));

  bind_scan<MixedScan>(module, "MixedScan")
      .def(py::init<Index>())
      .def("fit", [](MixedScan& self, const Array<float>& values, const Matrix& basis,
                     const Vector& y, double trace_error) {
        const PackedSymmetric grm = packed_of(values);
        require(grm.size() == self.samples() && y.size() == grm.size() &&
                    basis.rows() == grm.size() && 0 < basis.cols() && basis.cols() < grm.size() - 1,
                "the GRM, the basis and the trait must have a row for each sample");
        const Polygenic fit = without_gil([&] { return self.fit(grm, basis, y, trace_error); });
        return py::make_tuple(fit.h, fit.is_settled, fit.trace_error);
      });
}

}  // namespace heritas::bindings
