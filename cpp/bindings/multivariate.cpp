#include "bindings/common.hpp"
#include "heritas/linalg/spectral_rotation.hpp"
#include "heritas/mcmc/record_chain.hpp"
#include "heritas/mcmc/spectral_chain.hpp"
#include "heritas/multivariate/dense.hpp"
#include "heritas/multivariate/sparse.hpp"
#include "heritas/multivariate/spectral.hpp"
#include "heritas/multivariate/strata.hpp"
#include "heritas/multivariate/structures.hpp"
#include "heritas/parallel.hpp"

namespace heritas::bindings {
namespace {

void require_design(const Matrix& values, const Matrix& columns, const Flags& applies) {
  require(values.size() > 0 && columns.rows() == values.rows() &&
              applies.rows() == columns.cols() && applies.cols() == values.cols(),
          "values, columns and applies must be records x traits, records x c and c x traits");
}

void require_square(const Matrix& matrix, Index size) {
  require(size > 0 && matrix.rows() == size && matrix.cols() == size,
          "a matrix must be traits x traits");
}

void bind_terms(py::module_& module) {
  py::class_<RandomTerm>(module, "RandomTerm")
      .def(py::init([](const MatrixOf<std::int64_t>& parents, const Array<std::int64_t>& levels) {
        require(parents.cols() == 2, "each level must have two parents");
        for (Index level = 0; level < parents.rows(); ++level)
          require(parents.row(level).maxCoeff() < level, "parents must precede their offspring");
        require_indices(levels, parents.rows());
        const std::vector<Index> own(levels.data(), levels.data() + levels.size());
        return without_gil([&] { return RandomTerm{Pedigree(parents), own}; });
      }))
      .def_property_readonly("inbreeding",
                             [](const RandomTerm& self) { return self.pedigree.inbreeding(); })
      .def("multiply", [](const RandomTerm& self, const Matrix& block) {
        require(block.rows() == std::ssize(self.levels), "the block needs a row for each record");
        return self.spread(self.pedigree.multiply(self.sum_by_level(block)));
      });

  module.def("rotate_to_spectrum", [](const Array<float>& values, const Matrix& basis,
                                      const Matrix& block, bool is_large) {
    const PackedSymmetric grm = packed_of(values);
    require(basis.rows() == grm.size() && block.rows() == grm.size() && 0 < basis.cols() &&
                basis.cols() < grm.size(),
            "the basis and the block must have a row for each sample");
    auto result = without_gil([&] { return rotate_to_spectrum(grm, basis, block, is_large); });
    return std::pair(std::move(result.eigenvalues), std::move(result.rotated));
  });
}

void bind_models(py::module_& module) {
  py::class_<CovarianceModel>(module, "CovarianceModel")
      .def("evaluate", [](CovarianceModel& self, const Vector& point) -> py::object {
        require(point.size() == self.parameters(), "the point must match the model");
        const auto found = without_gil([&] { return self.evaluate(point); });
        if (!found) return py::none();
        return py::make_tuple(found->log_likelihood, found->score, found->information);
      });
  py::class_<RecordModel, CovarianceModel>(module, "RecordModel")
      .def("one_step_estimates",
           [](RecordModel& self, const Vector& point, Index replicates, std::uint32_t seed) {
             require(point.size() == self.parameters() && replicates >= 0,
                     "the point must match the model");
             return without_gil([&] { return self.one_step_estimates(point, replicates, seed); });
           });

  py::class_<StrataModel, CovarianceModel>(module, "StrataModel")
      .def(py::init([](const Matrices& mean_squares, const Vector& df, const Matrix& coefficients) {
        require(coefficients.size() > 0 && std::ssize(mean_squares) == df.size() &&
                    coefficients.rows() == df.size(),
                "each stratum needs mean squares, degrees of freedom and coefficients");
        for (const Matrix& matrix : mean_squares) require_square(matrix, mean_squares[0].rows());
        return new StrataModel(mean_squares, df, coefficients);
      }));
  py::class_<SpectralModel, RecordModel>(module, "SpectralModel")
      .def(py::init([](const Vector& eigenvalues, const Matrix& values, const Matrix& columns,
                       const Flags& applies) {
        require_design(values, columns, applies);
        require(eigenvalues.size() == values.rows(), "each row needs an eigenvalue");
        return new SpectralModel(eigenvalues, values, columns, applies);
      }));
  py::class_<SparseModel, RecordModel>(module, "SparseModel")
      .def(py::init([](const std::vector<RandomTerm>& random, const Matrix& values,
                       const Matrix& columns, const Flags& applies) {
        require_design(values, columns, applies);
        for (const RandomTerm& term : random)
          require(std::ssize(term.levels) == values.rows(), "each record needs a level");
        return without_gil([&] { return new SparseModel(random, values, columns, applies); });
      }))
      .def_property_readonly("bytes", [](SparseModel& self) { return self.equations().bytes(); });
  // The GRMs come as a tuple, which cannot lose the arrays while it is kept alive.
  py::class_<DenseModel, RecordModel>(module, "DenseModel")
      .def(py::init([](const py::tuple& arrays, const Matrix& values, const Matrix& columns,
                       const Flags& applies) {
             require_design(values, columns, applies);
             const std::vector<PackedSymmetric> grms = packed_of_each(arrays);
             require(grms.front().size() == values.rows(), "a GRM needs a row for each record");
             return new DenseModel(grms, values, columns, applies);
           }),
           py::keep_alive<1, 2>());
}

void bind_fits(py::module_& module) {
  py::class_<Fit>(module, "CovarianceFit")
      .def_readonly("parameters", &Fit::parameters)
      .def_readonly("covariance", &Fit::covariance)
      .def_readonly("is_identified", &Fit::is_identified)
      .def_readonly("log_likelihood", &Fit::log_likelihood)
      .def_readonly("iterations", &Fit::iterations)
      .def_readonly("status", &Fit::status);

  module.def("fit_covariances",
             [](const std::vector<CovarianceModel*>& models, const Matrix& starts, bool is_bounded,
                const std::vector<Index>& ranks, double tolerance, int max_iterations) {
               require(starts.rows() == std::ssize(models) && starts.allFinite(),
                       "each model needs a start");
               for (const CovarianceModel* model : models) {
                 require(model && starts.cols() == model->parameters() &&
                             (ranks.empty() || std::ssize(ranks) == model->terms()),
                         "the starts and the ranks must match the models");
                 for (const Index rank : ranks)
                   require(0 <= rank && rank <= model->traits(), "a rank is out of range");
               }
               const Structure structure{is_bounded, ranks, tolerance, max_iterations};
               const py::gil_scoped_release release;
               std::vector<Fit> fits(models.size());
               parallel_for(starts.rows(), [&](Index index, int) {
                 fits[index] = fit_covariances(*models[index], starts.row(index), structure);
               });
               return fits;
             });
}

void require_priors(const std::vector<Prior>& priors, Index terms, Index traits) {
  require(std::ssize(priors) == terms + 1, "each term and the residual needs a prior");
  for (const Prior& prior : priors) {
    require_square(prior.scale, traits);
    require(prior.df > traits - 1 && prior.expansion >= 0, "a prior must be proper");
  }
}

void bind_samplers(py::module_& module) {
  py::class_<Prior>(module, "Prior").def(py::init<Matrix, double, double>());
  py::class_<Schedule>(module, "Schedule")
      .def(py::init([](Index chains, Index burn_in, Index kept, Index thin, std::uint32_t seed) {
        require(chains > 0 && burn_in >= 0 && kept > 0 && thin > 0, "counts must be positive");
        return Schedule{chains, burn_in, kept, thin, seed};
      }));

  module.def("sample_spectral", [](const Vector& eigenvalues, const Matrix& values,
                                   const std::vector<std::pair<double, Index>>& zero_rows,
                                   const std::vector<Prior>& priors, const Schedule& schedule) {
    require(eigenvalues.size() == values.rows(), "each row needs an eigenvalue");
    for (const auto& group : zero_rows) require(group.second > 0, "counts must be positive");
    require_priors(priors, 1, values.cols());
    return without_gil(
        [&] { return sample_spectral({eigenvalues, values, zero_rows}, priors, schedule); });
  });
  module.def("sample_records", [](const Matrix& values, const Matrix& shared, const Matrices& own,
                                  const py::list& terms, const std::vector<Prior>& priors,
                                  const Schedule& schedule) {
    SampledRecords records{values, shared, own, {}};
    bool fits = shared.rows() == values.rows() && std::ssize(own) == values.cols();
    for (const Matrix& basis : own) fits &= basis.rows() == values.rows();
    for (const py::handle term : terms) {
      if (py::isinstance<RandomTerm>(term)) {
        const auto& factor = term.cast<const RandomTerm&>();
        fits &= std::ssize(factor.levels) == values.rows();
        records.terms.emplace_back(factor);
      } else {
        fits &= std::get<Matrix>(records.terms.emplace_back(term.cast<Matrix>())).rows() ==
                values.rows();
      }
    }
    require(fits, "every basis and term needs a row for each record");
    require_priors(priors, std::ssize(records.terms), values.cols());
    return without_gil([&] { return sample_records(records, priors, schedule); });
  });
}

}  // namespace

void bind_multivariate(py::module_& module) {
  bind_terms(module);
  bind_models(module);
  bind_fits(module);
  bind_samplers(module);
}

}  // namespace heritas::bindings
