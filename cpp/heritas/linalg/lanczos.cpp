#include "heritas/linalg/lanczos.hpp"

#include <random>

#include "heritas/linalg/by_rows.hpp"
#include "heritas/parallel.hpp"

namespace heritas {
namespace {

constexpr Index task_rows = 2048;
constexpr double rounding = 1e-7;

// Makes `block` an orthonormal Q, less its directions of length up to `floor`. Returns Q' block.
Matrix orthonormalise(Matrix& block, double floor) {
  const Eigenpairs gram = symmetric_eigenpairs(product(block, Op::transposed, block));
  const Index rank = (gram.values.array() > floor * floor).count();
  const Vector lengths = gram.values.head(rank).cwiseSqrt();
  const Matrix inverse = gram.vectors.leftCols(rank) * lengths.cwiseInverse().asDiagonal();
  block = product(block, Op::plain, inverse);
  return lengths.asDiagonal() * gram.vectors.leftCols(rank).transpose();
}

}  // namespace

Lanczos::Lanczos(ConstView<double> start) {
  const Vector lengths = start.colwise().norm().cwiseMax(1e-300);
  m_frontier = start * lengths.cwiseInverse().asDiagonal();
  const Matrix first = orthonormalise(m_frontier, 10 * rounding);
  m_start = orthonormalise(m_frontier, 0.1) * first * lengths.asDiagonal();
  m_coupling.resize(m_frontier.cols(), 0);
}

void Lanczos::extend(Matrix image) {
  const Index before = dimension(), width = m_frontier.cols();
  const Matrix own = product(m_frontier, Op::transposed, image);
  m_projection.conservativeResize(before + width, before + width);
  m_projection.bottomLeftCorner(width, before) = m_coupling;
  m_projection.topRightCorner(before, width) = m_coupling.transpose();
  m_projection.bottomRightCorner(width, width) = (own + own.transpose()) / 2;
  m_basis.emplace_back(by_rows(m_frontier.cast<float>()));
  m_magnitude = std::max(m_magnitude, image.norm());

  m_frontier = std::move(image);
  add_expansion(-1, m_projection.rightCols(width), m_frontier);
  const Matrix first = orthonormalise(m_frontier, rounding * m_magnitude);
  // What now lies mostly inside the basis was only rounding.
  add_expansion(-1, coordinates_of(m_frontier), m_frontier);
  const Matrix second = orthonormalise(m_frontier, 0.1);
  m_coupling.setZero(m_frontier.cols(), dimension());
  m_coupling.rightCols(width) = second * first;
}

Matrix Lanczos::start_coordinates() const {
  Matrix coordinates = Matrix::Zero(dimension(), m_start.cols());
  coordinates.topRows(m_start.rows()) = m_start;
  return coordinates;
}

Matrix Lanczos::expand(ConstView<double> coordinates) const {
  Matrix result = Matrix::Zero(m_frontier.rows(), coordinates.cols());
  add_expansion(1, coordinates, result);
  return result;
}

void Lanczos::compress(const Eigenpairs& kept) {
  const Index size = m_frontier.rows();
  MatrixOf<float> merged(size, kept.values.size());
  for (Index column = 0; column < merged.cols(); column += 32) {
    const Index columns = std::min<Index>(32, merged.cols() - column);
    merged.middleCols(column, columns) =
        expand(kept.vectors.middleCols(column, columns)).cast<float>();
  }
  m_basis.clear();
  m_basis.push_back(std::move(merged));
  m_projection = kept.values.asDiagonal();
  m_coupling = product(m_coupling, Op::plain, kept.vectors);
}

Matrix Lanczos::coordinates_of(ConstView<double> block) const {
  std::vector<MatrixOf<float>> parts(ceil_div(block.rows(), task_rows));
  parallel_ranges(block.rows(), task_rows, [&](Index begin, Index end) {
    const MatrixOf<float> rows = block.middleRows(begin, end - begin).cast<float>();
    MatrixOf<float>& part = parts[begin / task_rows];
    part.resize(dimension(), block.cols());
    Index first = 0;
    for (const MatrixOf<float>& basis : m_basis) {
      Blas<float>::gemm(1, basis.middleRows(begin, end - begin), Op::transposed, rows, Op::plain, 0,
                        part.middleRows(first, basis.cols()));
      first += basis.cols();
    }
  });
  Matrix coordinates = Matrix::Zero(dimension(), block.cols());
  for (const MatrixOf<float>& part : parts) coordinates += part.cast<double>();
  return coordinates;
}

void Lanczos::add_expansion(double multiple, ConstView<double> coordinates,
                            View<double> out) const {
  if (coordinates.size() == 0) return;
  // Scaled, so that no operator's units can leave the range of float32.
  const double largest = std::max(coordinates.cwiseAbs().maxCoeff(), 1e-300);
  const MatrixOf<float> scaled = (coordinates / largest).cast<float>();
  parallel_ranges(out.rows(), task_rows, [&](Index begin, Index end) {
    MatrixOf<float> sum = MatrixOf<float>::Zero(end - begin, out.cols());
    Index first = 0;
    for (const MatrixOf<float>& basis : m_basis) {
      const auto own = scaled.middleRows(first, basis.cols());
      if (!own.isZero(0))
        Blas<float>::gemm(1, basis.middleRows(begin, end - begin), Op::plain, own, Op::plain, 1,
                          sum);
      first += basis.cols();
    }
    out.middleRows(begin, end - begin) += multiple * largest * sum.cast<double>();
  });
}

Matrix random_signs(Index rows, Index columns, std::uint64_t seed, std::uint64_t stream) {
  std::seed_seq sequence{seed & 0xffffffff, seed >> 32, stream};
  std::mt19937_64 engine(sequence);
  Matrix signs(rows, columns);
  std::uint64_t bits = 0;
  for (Index index = 0; index < signs.size(); ++index, bits >>= 1) {
    if (index % 64 == 0) bits = engine();
    signs.data()[index] = 2.0 * (bits & 1) - 1;
  }
  return signs;
}

namespace {

Eigenpairs first_of(const Eigenpairs& pairs, Index count) {
  count = std::min(count, pairs.values.size());
  return {pairs.values.head(count), pairs.vectors.leftCols(count)};
}

// Eigenvalues near 0 are judged on the scale of the largest.
Vector scales_of(const Vector& values) {
  return values.cwiseAbs().cwiseMax(1e-3 * values.cwiseAbs().maxCoeff() + 1e-300);
}

// Plain signs could all be orthogonal to an eigenvector that lives on a pair of twins.
Matrix random_start(Index size, Index width, std::uint64_t seed) {
  const Vector lengths = Vector::LinSpaced(size, 1, 2);
  return lengths.asDiagonal() * random_signs(size, width, seed, 0) +
         0.7 * random_signs(size, width, seed, 1);
}

LeadingEigenpairs search(const Operator& matrix, const Matrix& start, Index count, double tolerance,
                         int max_passes) {
  const Index kept = 2 * count + 4 * start.cols(), capacity = kept + 10 * start.cols();
  Lanczos run(start);
  for (int passes = 1;; ++passes) {
    run.extend(matrix.multiply(run.frontier()));
    const bool exhausted = run.frontier().cols() == 0;
    if (run.dimension() < count && !exhausted) continue;
    const Eigenpairs all = symmetric_eigenpairs(run.projection()), wanted = first_of(all, count);
    const Vector residuals = (run.coupling() * wanted.vectors)
                                 .colwise()
                                 .norm()
                                 .transpose()
                                 .cwiseQuotient(scales_of(wanted.values));
    const bool converged = residuals.maxCoeff() <= tolerance;
    if (converged || passes >= max_passes)
      return {{wanted.values, run.expand(wanted.vectors)}, residuals, converged, passes};
    if (run.dimension() >= capacity) run.compress(first_of(all, kept));
  }
}

// A block finds no more copies of an eigenvalue than it has vectors.
bool may_lack_copies(const Vector& values, Index count, Index width, double tolerance) {
  if (values.size() < count) return true;
  const Vector scales = scales_of(values);
  for (Index first = 0; first + width < count; ++first)
    if (values[first] - values[first + width - 1] <= 10 * tolerance * scales[first]) return true;
  return false;
}

}  // namespace

LeadingEigenpairs leading_eigenpairs(const Operator& matrix, Index count, double tolerance,
                                     int max_passes, std::uint64_t seed) {
  // Narrow blocks need the fewest products in all; much narrower, and a pass waits on memory.
  int passes = 0;
  for (Index width = 8;; width *= 2) {
    const Index size = matrix.size();
    const Matrix start = size <= std::max<Index>(width, 64) ? Matrix(Matrix::Identity(size, size))
                                                            : random_start(size, width, seed);
    LeadingEigenpairs found = search(matrix, start, count, tolerance, max_passes);
    found.passes = passes += found.passes;
    if (start.cols() == size || !may_lack_copies(found.values, count, width, tolerance))
      return found;
  }
}

}  // namespace heritas
