#pragma once

#include <memory>

#include "bindings/common.hpp"
#include "heritas/linalg/operator.hpp"

namespace heritas::bindings {

// One of the core's operators, or any Python object with `size` and `multiply`.
// The caller keeps the object alive.
std::shared_ptr<const Operator> operator_of(py::handle object);

}  // namespace heritas::bindings
