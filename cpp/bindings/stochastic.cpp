#include <pybind11/functional.h>

#include "bindings/operators.hpp"
#include "heritas/reml/stochastic/fit.hpp"

namespace heritas::bindings {

void bind_stochastic(py::module_& module) {
  py::class_<StochasticFit, TraitFit>(module, "StochasticFit")
      .def_readonly("error_covariance", &StochasticFit::error_covariance)
      .def_readonly("likelihood_error", &StochasticFit::likelihood_error)
      .def_readonly("probes", &StochasticFit::probes)
      .def_readonly("nested_log_likelihood", &StochasticFit::nested_log_likelihood);

  module.def("first_probes", &first_probes);

  module.def(
      "fit_stochastic",
      [](const py::tuple& objects, const Vector& traces, const Matrix& basis, const Matrix& traits,
         bool constrain, const std::vector<bool>& is_absent, double accuracy, std::uint64_t seed,
         Index dimensions, Index runs, const std::function<void()>& on_pass) {
        std::vector<std::shared_ptr<const Operator>> components;
        for (const py::handle object : objects) {
          components.push_back(operator_of(object));
          require(components.back()->size() == basis.rows(), "an operator has the wrong size");
        }
        const Index count = std::ssize(components);
        require(count > 0 && traces.size() == count, "each component needs a trace");
        require(is_absent.empty() || std::ssize(is_absent) == count + 1,
                "the absent components must match the model");
        require(traits.rows() == basis.rows() && traits.cols() > 0 && traits.allFinite(),
                "traits must have a value for each sample");
        require(0 < basis.cols() && basis.cols() < basis.rows(), "there must be contrasts");
        require(runs > 0 && accuracy > 0, "the limits must be positive");
        return without_gil([&] {
          Mixture mixture(components, traces, basis, on_pass);
          return fit_stochastic(mixture, traits,
                                {constrain, is_absent, accuracy, seed, {dimensions, runs}});
        });
      },
      "components"_a, "traces"_a, "basis"_a, "traits"_a, py::kw_only(), "constrain"_a,
      "is_absent"_a, "accuracy"_a, "seed"_a, "dimensions"_a, "runs"_a, "on_pass"_a);
}

}  // namespace heritas::bindings
