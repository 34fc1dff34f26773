#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "vktune/buffer.hpp"
#include "vktune/dtype.hpp"
#include "vktune/precision.hpp"

namespace vktune {

enum class Activation : std::uint8_t { none, relu, gelu, gelu_tanh, silu, sigmoid, tanh };

/// Which index of C a bias vector follows.
enum class BiasAxis : std::uint8_t {
  column,  ///< n elements, as in a linear layer
  row,     ///< m elements
};

/// Row-major `C = activation(alpha * op(A) * op(B) + beta * C + bias)`, for each of `batch` products.
///
/// Sizes and strides count elements. As in BLAS, C is not read when beta is 0, nor A and B when alpha is 0.
struct Gemm {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batch = 1;
  DType dtype = DType::f32;  ///< of A, and of the others unless they have their own
  bool trans_a = false;      ///< A is stored k x m, not m x k
  bool trans_b = false;      ///< B is stored n x k, not k x n

  Span a{};
  Span b{};
  Span c{};  ///< must not overlap the others

  /// From one stored row to the next. Unset means dense.
  std::optional<std::int64_t> lda{};
  std::optional<std::int64_t> ldb{};
  std::optional<std::int64_t> ldc{};

  /// From one matrix of the batch to the next. Unset means back to back; 0 broadcasts A or B.
  std::optional<std::int64_t> stride_a{};
  std::optional<std::int64_t> stride_b{};
  std::optional<std::int64_t> stride_c{};

  float alpha = 1;
  float beta = 0;
  std::optional<Span> bias{};  ///< shared by the whole batch
  BiasAxis bias_axis = BiasAxis::column;
  Activation activation = Activation::none;
  Precision precision = Precision::highest;  ///< only where A and B are f32

  /// Each of the three may be f32, f16 or bf16. Sums are f32.
  std::optional<DType> dtype_b{};
  std::optional<DType> dtype_c{};  ///< of the bias too
};

namespace detail {

/// The `lda` or `ldb` of a matrix or a batch, if its strides store it that way. The front ends share it, so that a
/// product is the same problem in each.
std::optional<std::int64_t> leading_dimension(std::span<const std::int64_t> shape,
                                              std::span<const std::int64_t> strides, bool is_transposed);

}  // namespace detail

}  // namespace vktune
