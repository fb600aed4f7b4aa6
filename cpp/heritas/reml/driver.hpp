// Average-information REML (Gilmour, Thompson and Cullis 1995): steps, bounds, convergence and
// standard errors, over any evaluator of the restricted likelihood.
//
// Distances are in standard errors: a step d has size sqrt(d' H d), with H the information.
#pragma once

#include <optional>
#include <vector>

#include "heritas/linalg/matrix.hpp"

namespace heritas {

struct Evaluation {
  double log_likelihood;
  Vector score;
  Matrix information;
  double likelihood_error = 0;  // rounding or Monte Carlo error in differences of log_likelihood
  double score_error = 0;       // how far Monte Carlo error in the score moves the optimum
};

class Evaluator {
 public:
  virtual ~Evaluator() = default;
  // Nothing where V is not positive definite on the contrasts.
  virtual std::optional<Evaluation> evaluate(const Vector& parameters) = 0;
  // The last evaluation again with a smaller score_error, if that can be had.
  virtual std::optional<Evaluation> sharpen() { return std::nullopt; }
};

struct FitOptions {
  Vector start;
  Vector safe;  // a point that can surely be evaluated, towards which a failing start retreats
  Vector lower;
  std::vector<bool> is_fixed;  // parameters that stay at their start; may be empty
  bool are_variances = false;  // V is linear in the parameters, with semidefinite terms
  double tolerance = 1e-6;     // on the distance to the optimum, and relative error of the SEs
  double accuracy = 1e-6;      // the score_error that needs no sharpening
  int max_iterations = 100;
  int most_cut_steps = 30;  // steps that needed halving, after which the search has stalled
};

enum class FitStatus { converged, stalled, iteration_cap };

struct Fit {
  Vector parameters;
  Matrix covariance;  // the pseudo-inverse of the information
  std::vector<bool> is_identified;
  double log_likelihood;
  double score_error;
  Vector last_step;  // from the evaluator's last point to `parameters`
  int iterations;
  FitStatus status;
};

// For the variances of components and, last, the residual.
FitOptions variance_options(Vector start, double total_variance, bool constrain);

Fit maximise(Evaluator& evaluator, const FitOptions& options);

// Where a fit's quadratic model peaks once the parameters marked absent are 0.
Vector nested_start(const Fit& full, const std::vector<bool>& is_absent);

// The inverse of a semidefinite matrix on the directions that it determines, whatever their units.
Matrix pseudo_inverse(const Matrix& matrix);

// Which parameters an information matrix determines, given its pseudo-inverse.
std::vector<bool> identified(const Matrix& information, const Matrix& covariance);

}  // namespace heritas
