// The driver asks for one point at a time, but traits should share their passes. So it is run
// against the answers known so far, and stopped at its first new question. When every trait's
// question has been answered it is run again from the start, which costs next to nothing.
#pragma once

#include "heritas/reml/driver.hpp"
#include "heritas/reml/stochastic/measure.hpp"

namespace heritas {

class Replay final : public Evaluator {
 public:
  Replay(Index trait, Probes& probes, FitOptions options);

  static void run_together(std::vector<Replay>& replays, Measurer& measurer);
  // Prepares another fit with exactly these probes, so that their errors cancel between the two.
  void restart(FitOptions options);

  std::optional<Evaluation> evaluate(const Vector& variances) override;
  std::optional<Evaluation> sharpen() override;

  const Fit& fit() const { return m_fit; }
  const Measurement& last() const { return m_last; }
  // The Monte Carlo errors of the fit.
  Matrix error_covariance() const;
  double likelihood_error() const;

 private:
  struct NewQuestion {};

  bool try_to_finish();
  void take_answer();
  Evaluation evaluate_last();
  Matrix score_covariance() const;

  Probes& m_probes;
  FitOptions m_options;
  std::vector<std::optional<Evaluation>> m_answers;
  std::size_t m_asked = 0;
  Measurement m_question, m_last;
  TraceEstimates m_traces;
  bool m_is_deflated = false, m_can_sharpen = true;
  Fit m_fit;
};

}  // namespace heritas
