#include "ops/gemm/matrix_product.hpp"

#include <algorithm>

#include "ops/gemm/gemm_problem.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

std::optional<std::int64_t> leading_of(const View& view, bool is_transposed) {
  return detail::leading_dimension(view.shape, view.strides, is_transposed);
}

const View& as_matrix(Placed& factor) {
  return leading_of(factor.view, false) || leading_of(factor.view, true) ? factor.view : factor.require_row_major();
}

}  // namespace

std::optional<std::int64_t> detail::leading_dimension(std::span<const std::int64_t> shape,
                                                      std::span<const std::int64_t> strides, bool is_transposed) {
  const std::size_t along = shape.size() - (is_transposed ? 2 : 1);
  const std::size_t down = shape.size() - (is_transposed ? 1 : 2);
  if (std::ranges::count(shape, 0) > 0) return shape[along];
  if ((shape[along] > 1 && strides[along] != 1) || strides.front() < 0) return std::nullopt;
  if (shape[down] == 1) return shape[along];
  return strides[down] >= shape[along] ? std::optional(strides[down]) : std::nullopt;
}

void MatrixProduct::describe(Description& description) const {
  description.option("precision", precision_, kPrecisionNames);
  description.reads({"a"}, a_);
  description.reads({"b"}, b_);
  description.reads({"bias"}, bias_);
  description.writes({.name = "output", .operand = "c", .fuses = true}, output_);
}

void MatrixProduct::check() const {
  const Sizes& shape = output_.shape;
  const auto with_ends = [&](std::int64_t rows, std::int64_t columns) {
    return shape.size() == 3 ? Sizes{shape[0], rows, columns} : Sizes{rows, columns};
  };
  if (shape.size() < 2 || shape.size() > 3 || a_.shape.empty() ||
      a_.shape != with_ends(shape[shape.size() - 2], a_.shape.back()) ||
      b_.shape != with_ends(a_.shape.back(), shape.back()) || (bias_ && bias_->shape != Sizes{shape.back()})) {
    fail<InputError>("the shapes {}, {} and {} are not [m, k], [k, n] and [m, n], all with or without a batch{}",
                     vktune::describe(a_.shape), vktune::describe(b_.shape), vktune::describe(shape),
                     bias_ ? ", or the bias is not [n]" : "");
  }
  for (const Tensor* each : {&a_, &b_, &output_}) require_f32_or_half("it", each->dtype);
  if (bias_) graph::require_same_dtype(bias_->dtype, output_.dtype);
  graph::require_row_major(View::of(output_), "output");
}

Call MatrixProduct::call(Placement& placement) const {
  const View& a = as_matrix(placement.at("a"));
  const View& b = as_matrix(placement.at("b"));
  const bool is_batch = a.shape.size() == 3;
  // A dot product gets wide loads only if both vectors count as lying along K.
  const bool is_dot = a.shape[a.shape.size() - 2] == 1 && b.shape.back() == 1 && leading_of(b, true);
  Gemm gemm{.m = a.shape[a.shape.size() - 2],
            .n = b.shape.back(),
            .k = a.shape.back(),
            .batch = is_batch ? a.shape[0] : 1,
            .dtype = a.dtype,
            .trans_a = !leading_of(a, false),
            .trans_b = is_dot || !leading_of(b, false),
            .stride_a = is_batch ? a.strides[0] : 0,
            .stride_b = is_batch ? b.strides[0] : 0,
            .precision = precision_,
            .dtype_b = b.dtype,
            .dtype_c = output_.dtype};
  gemm.lda = leading_of(a, gemm.trans_a);
  gemm.ldb = leading_of(b, gemm.trans_b);
  if (bias_) gemm.bias = Span();
  if (bias_) placement.at("bias").require_row_major();
  GemmLayout layout = gemm_layout(gemm);
  layout.a.address = a.address;
  layout.b.address = b.address;
  return gemm_call(layout);
}

}  // namespace vktune
