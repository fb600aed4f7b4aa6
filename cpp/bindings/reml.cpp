#include "bindings/common.hpp"
#include "heritas/reml/banded.hpp"
#include "heritas/reml/dense.hpp"

namespace heritas::bindings {
namespace {

void require_basis(const PackedSymmetric& grm, const Matrix& basis) {
  require(grm.size() == basis.rows() && 0 < basis.cols() && basis.cols() < basis.rows(),
          "the basis must have a row for each sample, and fewer columns");
}

}  // namespace

void bind_reml(py::module_& module) {
  py::enum_<FitStatus>(module, "FitStatus")
      .value("converged", FitStatus::converged)
      .value("stalled", FitStatus::stalled)
      .value("iteration_cap", FitStatus::iteration_cap);

  py::class_<TraitFit>(module, "TraitFit")
      .def_readonly("variances", &TraitFit::parameters)
      .def_readonly("covariance", &TraitFit::covariance)
      .def_readonly("is_identified", &TraitFit::is_identified)
      .def_readonly("log_likelihood", &TraitFit::log_likelihood)
      .def_readonly("iterations", &TraitFit::iterations)
      .def_readonly("status", &TraitFit::status)
      .def_readonly("projected_y", &TraitFit::projected_y)
      .def_readonly("fixed_effects", &TraitFit::fixed_effects)
      .def_readonly("fixed_covariance", &TraitFit::fixed_covariance)
      .def_readonly("smallest_pivot", &TraitFit::smallest_pivot);

  py::class_<DenseReml>(module, "DenseReml")
      .def(py::init([](const py::tuple& values, const Matrix& basis, bool is_large) {
             const std::vector<PackedSymmetric> grms = packed_of_each(values);
             require_basis(grms.front(), basis);
             return without_gil([&] { return new DenseReml(grms, basis, is_large); });
           }),
           py::keep_alive<1, 2>())
      .def("fit",
           [](DenseReml& self, const Vector& y, bool constrain) {
             require(y.size() == self.grms().samples(), "y must have a value for each sample");
             return without_gil([&] { return self.fit(y, constrain); });
           })
      .def("nested_log_likelihood", [](DenseReml& self, const Vector& y, bool constrain,
                                       const TraitFit& full, const std::vector<bool>& is_absent) {
        require(y.size() == self.grms().samples() &&
                    std::ssize(is_absent) == self.grms().components() &&
                    full.parameters.size() == self.grms().components(),
                "the trait, the fit and the absent components must match the model");
        return without_gil(
            [&] { return self.nested_log_likelihood(y, constrain, full, is_absent); });
      });

  module.def("fit_banded", [](const Array<float>& values, const Matrix& basis,
                              ConstView<double> traits, bool constrain, bool is_large) {
    const PackedSymmetric grm = packed_of(values);
    require_basis(grm, basis);
    require(traits.rows() == grm.size(), "traits must have a row for each sample");
    return without_gil([&] { return fit_banded(grm, basis, traits, constrain, is_large); });
  });
}

}  // namespace heritas::bindings
