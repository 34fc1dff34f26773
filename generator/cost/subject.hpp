#pragma once

#include <string>

#include "generator/problem.hpp"

namespace vktune {

/// What one cost model covers: a family in a dtype. f16 stands for bf16 too, whose kernels are much the same.
struct Subject {
  std::string family;
  DType dtype = DType::f32;

  static Subject of(std::string_view family, DType dtype) {
    return {.family = std::string(family), .dtype = dtype == DType::bf16 ? DType::f16 : dtype};
  }
  static Subject of(const Problem& problem) { return of(problem.family(), problem.dtype()); }

  /// Such as "gemm f16/bf16".
  std::string text() const { return family + ' ' + std::string(dtype == DType::f16 ? "f16/bf16" : to_string(dtype)); }

  auto operator<=>(const Subject&) const = default;
};

}  // namespace vktune
