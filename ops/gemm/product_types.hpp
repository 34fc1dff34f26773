#pragma once

#include <optional>
#include <vector>

#include "generator/field_reader.hpp"
#include "generator/problem.hpp"

namespace vktune {

/// The dtypes of a matrix product: of its two inputs, its result and its sums.
struct ProductTypes {
  /// Those that are not given are A's. The sums are what a kernel computes the widest of the three in.
  ProductTypes(DType of_a = DType::f32, std::optional<DType> of_b = {}, std::optional<DType> of_c = {});

  /// From a workload's keys `dtype_b` and `dtype_c`.
  ProductTypes(const FieldReader& fields, DType of_a);

  bool has(DType dtype) const { return a == dtype || b == dtype || c == dtype; }

  /// Those keys.
  std::array<Field, 2> fields() const;

  /// Of the three matrices.
  double bytes(std::int64_t m, std::int64_t n, std::int64_t k) const;

  DType a;
  DType b;
  DType c;
  DType sum = DType::i32;
};

}  // namespace vktune
