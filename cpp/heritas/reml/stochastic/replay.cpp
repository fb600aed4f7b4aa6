#include "heritas/reml/stochastic/replay.hpp"

#include <cmath>
#include <utility>

namespace heritas {
namespace {

constexpr Index most_batches = 32;
// What the solves' truncation and the operators' rounding can do to the log likelihood.
constexpr double likelihood_slack = 0.05;

// The largest Monte Carlo error of any combination of the parameters, in its standard errors.
double relative_error(const Matrix& information, const Matrix& score_covariance) {
  const Eigenpairs inverse = symmetric_eigenpairs(pseudo_inverse(information));
  const Matrix root = inverse.vectors * inverse.values.cwiseMax(0).cwiseSqrt().asDiagonal();
  const Matrix whitened = root.transpose() * score_covariance * root;
  return std::sqrt(std::max(symmetric_eigenpairs(whitened).values[0], 0.0));
}

}  // namespace

Replay::Replay(Index trait, Probes& probes, FitOptions options)
    : m_probes(probes), m_options(std::move(options)) {
  m_last.trait = trait;
}

void Replay::restart(FitOptions options) {
  m_options = std::move(options);
  m_answers.clear();
  m_can_sharpen = false;
}

void Replay::run_together(std::vector<Replay>& replays, Measurer& measurer) {
  std::vector<Replay*> waiting;
  for (Replay& replay : replays) waiting.push_back(&replay);
  while (true) {
    std::erase_if(waiting, [](Replay* replay) { return replay->try_to_finish(); });
    if (waiting.empty()) return;
    std::vector<Measurement*> questions;
    for (Replay* replay : waiting) questions.push_back(&replay->m_question);
    measurer.measure(questions);
    for (Replay* replay : waiting) replay->take_answer();
  }
}

bool Replay::try_to_finish() {
  m_asked = 0;
  try {
    m_fit = maximise(*this, m_options);
    return true;
  } catch (const NewQuestion&) {
    return false;
  }
}

void Replay::take_answer() {
  if (m_question.is_valid) {
    m_last = std::move(m_question);
    m_answers.emplace_back(evaluate_last());
  } else {
    // If it was new probes that found V singular, the fit goes on with those it had.
    if (m_question.batches > m_last.batches) m_can_sharpen = false;
    m_answers.emplace_back();
  }
}

Evaluation Replay::evaluate_last() {
  const Index count = m_last.variances.size();
  m_traces = m_probes.estimate(m_last.targets, m_last.controls, m_is_deflated);
  return {-(m_traces.values[count] + m_last.fit_form) / 2,
          (m_last.forms - m_traces.values.head(count)) / 2, m_last.information, likelihood_slack,
          relative_error(m_last.information, score_covariance())};
}

std::optional<Evaluation> Replay::evaluate(const Vector& variances) {
  if (m_asked < m_answers.size()) return m_answers[m_asked++];
  m_question = Measurement();
  m_question.trait = m_last.trait;
  m_question.batches = m_last.batches;
  m_question.variances = variances;
  throw NewQuestion();
}

std::optional<Evaluation> Replay::sharpen() {
  if (m_asked < m_answers.size()) return m_answers[m_asked++];
  if (!m_can_sharpen || m_last.batches == most_batches) {
    m_answers.emplace_back();
  } else if (m_last.has_outliers && !std::exchange(m_is_deflated, true)) {
    m_answers.emplace_back(evaluate_last());
  } else {
    const double excess =
        relative_error(m_last.information, score_covariance()) / m_options.accuracy;
    const double wanted = m_probes.count(m_last.batches) * excess * excess;
    m_question = m_last;
    do ++m_question.batches;
    while (m_question.batches < most_batches && m_probes.count(m_question.batches) < wanted);
    throw NewQuestion();
  }
  return m_answers[m_asked++];
}

Matrix Replay::score_covariance() const {
  const Index count = m_last.variances.size();
  return m_traces.covariance.topLeftCorner(count, count) / 4;
}

// A variance that lies on its bound does not move with the probes.
Matrix Replay::error_covariance() const {
  const Vector is_free = (m_fit.parameters.array() > m_options.lower.array()).cast<double>();
  const Matrix inverse =
      pseudo_inverse(is_free.asDiagonal() * m_last.information * is_free.asDiagonal());
  return inverse * score_covariance() * inverse;
}

double Replay::likelihood_error() const {
  return std::sqrt(m_traces.covariance.diagonal().tail<1>()[0]) / 2;
}

}  // namespace heritas
