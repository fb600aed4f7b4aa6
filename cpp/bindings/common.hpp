// What every binding needs: array types, shape checks, and work without the GIL.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cmath>
#include <span>
#include <stdexcept>

#include "heritas/genotypes/calls.hpp"
#include "heritas/linalg/packed.hpp"

namespace heritas::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

template <typename T>
using Array = py::array_t<T, py::array::c_style>;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <typename T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

inline Calls calls_of(const Array<std::uint8_t>& packed, Index samples) {
  require(samples >= 0 && packed.ndim() == 2 && packed.shape(1) == row_bytes(samples),
          "calls must be variants x ceil(samples / 4) bytes");
  return {packed.data(), packed.shape(0), samples};
}

inline PackedSymmetric packed_of(const Array<float>& values) {
  const auto size = static_cast<Index>(std::sqrt(2.0 * values.size()));
  require(values.ndim() == 1 && values.size() == packed_size(size),
          "a packed triangle must hold n (n + 1) / 2 values");
  return {values.data(), size};
}

// From a tuple, which cannot lose its arrays while it is kept alive.
inline std::vector<PackedSymmetric> packed_of_each(const py::tuple& arrays) {
  std::vector<PackedSymmetric> matrices;
  for (const py::handle array : arrays) {
    require(py::isinstance<Array<float>>(array), "a packed triangle must be contiguous float32");
    matrices.push_back(packed_of(array.cast<Array<float>>()));
    require(matrices.back().size() == matrices.front().size(), "the matrices must be of one size");
  }
  require(!matrices.empty(), "there must be a matrix");
  return matrices;
}

inline void require_indices(const Array<std::int64_t>& indices, Index size) {
  for (const std::int64_t index : span_of(indices))
    require(0 <= index && index < size, "an index is out of range");
}

template <typename Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release release;
  return work();
}

}  // namespace heritas::bindings
