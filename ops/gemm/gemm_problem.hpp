#pragma once

#include <cstdint>

#include "generator/family.hpp"
#include "ops/gemm/product_types.hpp"
#include "vktune/gemm.hpp"

namespace vktune {

/// The limit on each size and leading dimension: a row's bytes then fit the 32 bits that shaders count them in.
constexpr std::int64_t kMaxGemmSize = (std::int64_t{1} << 30) - 1;

// In the order of their enums.
constexpr auto kPrecisionNames = std::to_array<std::string_view>({"highest", "high", "medium"});
constexpr auto kActivationNames =
    std::to_array<std::string_view>({"none", "relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh"});
constexpr auto kBiasAxisNames = std::to_array<std::string_view>({"column", "row"});

/// A workload's key "precision", which only f32 heeds.
Precision parse_precision(const FieldReader& fields, DType dtype);

/// The tuning key.
struct GemmShape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batch = 1;
  ProductTypes types{};
  bool trans_a = false;
  bool trans_b = false;
  Precision precision = Precision::highest;
};

/// How the matrices of one operand lie in memory, in elements.
struct MatrixLayout {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t leading = 0;
  std::int64_t stride = 0;
  std::uint64_t address = 0;  // only its alignment matters to a plan
};

/// All that decides a GEMM's plan.
struct GemmLayout {
  GemmShape shape;
  MatrixLayout a;
  MatrixLayout b;
  MatrixLayout c;
  bool reads_c = false;
  std::int64_t bias = 0;  // 0 for none, or 1 + BiasAxis
  std::uint64_t bias_address = 0;
  Activation activation = Activation::none;
};

/// Fills in the defaults.
GemmLayout gemm_layout(const Gemm& gemm);

/// The choices of templates/gemm/epilogue.glsl. `bias` is as in GemmLayout.
void declare_epilogue(Call& call, Activation activation, std::int64_t bias);

/// Checks sizes and strides; throws InputError. The operands are a, b, c and bias; the scalars are alpha and beta.
Call gemm_call(const GemmLayout& layout);

/// Checks the sizes; throws InputError.
ProblemPtr gemm_problem(const GemmShape& shape);

/// For a sum of k products. docs/tuning.md derives it.
Tolerance product_tolerance(std::int64_t k, DType inputs, DType stored, Precision precision = Precision::highest);

Family gemm_family();

}  // namespace vktune
