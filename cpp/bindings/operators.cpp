#include "bindings/operators.hpp"

#include <pybind11/functional.h>

#include "heritas/genotypes/product/matrix.hpp"
#include "heritas/linalg/adapters.hpp"
#include "heritas/linalg/lanczos.hpp"

namespace heritas::bindings {
namespace {

class PythonOperator final : public Operator {
 public:
  explicit PythonOperator(py::handle object)
      : m_object(object), m_size(object.attr("size").cast<Index>()) {}

  Index size() const override { return m_size; }

  Matrix multiply(ConstView<double> block) const override {
    const py::gil_scoped_acquire acquire;
    auto result = m_object.attr("multiply")(Matrix(block)).cast<Matrix>();
    require(result.rows() == m_size && result.cols() == block.cols(),
            "an operator's product must have the shape of the block");
    return result;
  }

 private:
  py::handle m_object;
  Index m_size;
};

void require_columns(const Array<double>& centre, const Array<double>& scale, Index variants) {
  require(centre.size() == variants && scale.size() == variants,
          "each variant needs a centre and a scale");
}

void bind_genotype_matrix(py::module_& module) {
  py::class_<GenotypeBlock, std::shared_ptr<GenotypeBlock>>(module, "GenotypeBlock");
  module.attr("SPARSE_SHARE") = sparse_share;

  module.def("block_of_calls", [](const Array<std::uint8_t>& packed, Index samples,
                                  const Array<double>& centre, const Array<double>& scale) {
    const Calls calls = calls_of(packed, samples);
    require_columns(centre, scale, calls.variants);
    return without_gil([&] { return block_of_calls(calls, centre.data(), scale.data()); });
  });

  module.def("block_of_dosages", [](ConstView<float> dosages, const Array<double>& centre,
                                    const Array<double>& scale) {
    require_columns(centre, scale, dosages.rows());
    return without_gil([&] { return block_of_dosages(dosages, centre.data(), scale.data()); });
  });

  module.def("sum_by_sample",
             [](const Array<std::uint8_t>& packed, Index samples, const Array<float>& values) {
               const Calls calls = calls_of(packed, samples);
               require(values.size() == 4 * calls.variants, "values must be variants x 4");
               Vector sums(samples);
               without_gil([&] { sum_by_sample(calls, values.data(), sums.data()); });
               return sums;
             });

  py::class_<GenotypeMatrix, Operator, std::shared_ptr<GenotypeMatrix>>(module, "GenotypeMatrix")
      .def(py::init<Index, std::vector<Index>, GenotypeMatrix::Supplier, int>())
      .def("refine", &GenotypeMatrix::refine)
      .def("transposed_times",
           [](const GenotypeMatrix& self, ConstView<double> block) {
             require(block.rows() == self.size(), "the block must have a row for each sample");
             return without_gil([&] { return self.transposed_times(block); });
           })
      .def("times", [](const GenotypeMatrix& self, ConstView<double> block) {
        require(block.rows() == self.variants(), "the block must have a row for each variant");
        return without_gil([&] { return self.times(block); });
      });
}

}  // namespace

std::shared_ptr<const Operator> operator_of(py::handle object) {
  if (py::isinstance<Operator>(object)) return object.cast<std::shared_ptr<Operator>>();
  return std::make_shared<PythonOperator>(object);
}

void bind_operators(py::module_& module) {
  py::class_<Operator, std::shared_ptr<Operator>>(module, "Operator")
      .def_property_readonly("size", &Operator::size)
      .def("multiply", [](const Operator& self, ConstView<double> block) {
        require(block.rows() == self.size(), "the block must have a row for each sample");
        return without_gil([&] { return self.multiply(block); });
      });

  py::class_<PackedSymmetric, Operator, std::shared_ptr<PackedSymmetric>>(module, "PackedSymmetric")
      .def(py::init(&packed_of), "values"_a.noconvert(), py::keep_alive<1, 2>());

  py::class_<Rescaled, Operator, std::shared_ptr<Rescaled>>(module, "Rescaled")
      .def(py::init([](py::handle object, Vector scale, Vector shift) {
             const auto inner = operator_of(object);
             require(scale.size() == inner->size() && shift.size() == inner->size(),
                     "each row needs a scale and a shift");
             return std::make_shared<Rescaled>(inner, std::move(scale), std::move(shift));
           }),
           py::keep_alive<1, 2>());

  py::class_<Restricted, Operator, std::shared_ptr<Restricted>>(module, "Restricted")
      .def(py::init([](py::handle object, const Array<std::int64_t>& rows) {
             const auto inner = operator_of(object);
             require_indices(rows, inner->size());
             return std::make_shared<Restricted>(
                 inner, std::vector(rows.data(), rows.data() + rows.size()));
           }),
           py::keep_alive<1, 2>());

  bind_genotype_matrix(module);

  module.def("leading_eigenpairs", [](py::handle object, Index count, double tolerance,
                                      int max_passes, std::uint64_t seed) {
    const auto matrix = operator_of(object);
    require(0 < count && count <= matrix->size(), "the count must be from 1 to the size");
    LeadingEigenpairs found = without_gil(
        [&] { return leading_eigenpairs(*matrix, count, tolerance, max_passes, seed); });
    return py::make_tuple(std::move(found.values), std::move(found.vectors),
                          std::move(found.residuals), found.converged, found.passes);
  });
}

}  // namespace heritas::bindings
