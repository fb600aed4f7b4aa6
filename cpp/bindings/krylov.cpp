#include "bindings/operators.hpp"
#include "heritas/parallel.hpp"
#include "heritas/reml/stochastic/quadrature.hpp"

namespace heritas::bindings {
namespace {

void bind_lanczos(py::module_& module) {
  py::class_<Lanczos>(module, "Lanczos")
      .def(py::init<ConstView<double>>())
      .def_property_readonly("frontier", [](const Lanczos& self) { return self.frontier(); })
      .def_property_readonly("projection", [](const Lanczos& self) { return self.projection(); })
      .def("extend", [](Lanczos& self, Matrix image) {
        const Matrix& frontier = self.frontier();
        require(
            image.cols() > 0 && image.rows() == frontier.rows() && image.cols() == frontier.cols(),
            "the image must have the shape of the frontier");
        self.extend(std::move(image));
      });
}

void bind_quadrature(py::module_& module) {
  py::class_<Quadrature>(module, "Quadrature")
      .def_property_readonly("nodes", &Quadrature::nodes)
      .def_property_readonly("weights", [](const Quadrature& self) { return self.weights(); })
      .def("apply", [](const Quadrature& self, const Vector& values) {
        require(values.size() == self.nodes().size(), "each node needs a value");
        return without_gil([&] { return self.apply(values, 0, self.weights().cols()); });
      });
}

std::vector<Quadrature> quadratures(Mixture& mixture, const std::vector<Matrix>& starts,
                                    double scale, double shift, double tolerance,
                                    Index dimensions) {
  for (const Matrix& start : starts)
    require(start.rows() == mixture.samples() && start.allFinite() && start.cols() <= dimensions &&
                !mixture.project(start).isZero(0),
            "a start block must have a finite row for each sample, and some contrast");
  return without_gil([&] {
    std::vector<Quadrature> runs;
    for (const Matrix& start : starts)
      runs.emplace_back(mixture.project(start), Vector::Ones(1), dimensions);
    std::vector<Quadrature*> pointers;
    for (Quadrature& run : runs) pointers.push_back(&run);
    Quadrature::converge(mixture, pointers,
                         std::vector(runs.size(), Quadrature::Goal{scale, shift, tolerance}));
    return runs;
  });
}

}  // namespace

void bind_krylov(py::module_& module) {
  bind_lanczos(module);
  bind_quadrature(module);

  py::class_<Mixture>(module, "ContrastMatrix")
      .def(py::init([](py::handle object, double trace, Matrix basis) {
             const auto matrix = operator_of(object);
             require(matrix->size() == basis.rows(), "the basis must have a row for each sample");
             require(0 < basis.cols() && basis.cols() < basis.rows(), "there must be contrasts");
             return without_gil([&] {
               return std::make_unique<Mixture>(std::vector{matrix}, Vector::Constant(1, trace),
                                                std::move(basis), check_interrupt);
             });
           }),
           py::keep_alive<1, 2>())
      .def_property_readonly("size", &Mixture::samples)
      .def_property_readonly("trace", [](const Mixture& self) { return self.traces()[0]; })
      .def("multiply",
           [](Mixture& self, ConstView<double> block) {
             require(block.rows() == self.samples() && block.cols() > 0,
                     "the block must have a row for each sample");
             return without_gil(
                 [&] { return self.times_sums(block, Matrix::Ones(1, block.cols())); });
           })
      .def("quadratures", &quadratures);
}

}  // namespace heritas::bindings
