#pragma once

#include "heritas/linalg/matrix.hpp"

namespace heritas {

// A symmetric matrix as solvers see it: a size, and a product with a block of vectors.
class Operator {
 public:
  virtual ~Operator() = default;
  virtual Index size() const = 0;
  virtual Matrix multiply(ConstView<double> block) const = 0;
};

}  // namespace heritas
