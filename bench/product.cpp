// bench_product [samples] [variants] [missing rate] [threads] [vectors] [limbs]
//
// Times ZZ'V on each instruction set, and checks it against float64.
#include <vector>

#include "cohort.hpp"
#include "heritas/genotypes/product/matrix.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"
#include "timing.hpp"

using namespace heritas;

namespace {

Vector plain_product(const Cohort& cohort, const Vector& vector) {
  Vector result = Vector::Zero(vector.size()), column(vector.size());
  for (Index variant = 0; variant < cohort.calls.variants; ++variant) {
    const double mean = cohort.means[variant], values[] = {2 - mean, 0, 1 - mean, -mean};
    for (Index sample = 0; sample < vector.size(); ++sample)
      column[sample] = values[cohort.calls.code(variant, sample)];
    result += cohort.weights[variant] * column.dot(vector) * column;
  }
  return result;
}

}  // namespace

int main(int count, char** arguments) {
  const auto samples = static_cast<Index>(argument(count, arguments, 1, 8000));
  const auto variants = static_cast<Index>(argument(count, arguments, 2, 8192));
  const Cohort cohort(samples, variants, argument(count, arguments, 3, 0.003));
  set_thread_count(static_cast<int>(argument(count, arguments, 4, 1)));
  const Matrix vectors = Matrix::Random(samples, argument(count, arguments, 5, 16));
  const auto limbs = static_cast<int>(argument(count, arguments, 6, 2));
  const Vector scales = Vector::Map(cohort.weights.data(), variants).cwiseSqrt();
  const Vector expected = plain_product(cohort, vectors.rightCols(1));

  double largest_error = 0;
  for (const std::string& isa : simd::supported_isas()) {
    simd::use_isa(isa);
    const auto block = block_of_calls(cohort.calls, cohort.means.data(), scales.data());
    const GenotypeMatrix matrix(samples, {0, variants}, [&](Index) { return block; }, limbs);
    Matrix image;
    report(isa, 2.0 * variants * vectors.size() * limbs, [&] { image = matrix.multiply(vectors); });
    largest_error =
        std::max(largest_error, (image.rightCols(1) - expected).norm() / expected.norm());
  }
  std::printf("largest error %.1e\n", largest_error);
  return largest_error < std::ldexp(16, -8 * limbs) + 1e-6 ? 0 : 1;
}
