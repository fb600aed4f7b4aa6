// LD scores: l_j = sum_k f(r2_jk) and l_jc = sum_k f(r2_jk) a_kc over j's window, j included, with
// f(r2) = r2 - bias (1 - r2). The annotations a are variants x categories.
//
// Each tile's share is rounded to a grid so coarse that adding shares is exact (about 2e-10 of a
// column's largest annotation). The scores are then the same for any order of threads.
#pragma once

#include <mutex>

#include "heritas/ld/band.hpp"
#include "heritas/linalg/matrix.hpp"

namespace heritas::ld {

class ScoreBand : public Band {
 public:
  // `annotations` must outlive the band. `sums` is variants x (1 + categories): l_j, then l_jc.
  ScoreBand(std::span<const std::int64_t> ends, double bias, const double* annotations,
            Index categories, double* sums);

 private:
  void take(const Tile& tile) override;
  void add_shares(std::span<const std::int32_t> variants, const Matrix& shares);

  double m_bias;
  Eigen::Map<const Matrix> m_annotations;
  Eigen::Map<Matrix> m_sums;
  Vector m_rounders;
  std::mutex m_sums_mutex;
};

}  // namespace heritas::ld
