#include <algorithm>
#include <bit>

#include "generator/shader_types.hpp"
#include "ops/gemm/gemm_problem.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

MatrixLayout matrix_layout(std::int64_t rows, std::int64_t columns, bool transposed, const Span& span,
                           std::optional<std::int64_t> leading, std::optional<std::int64_t> stride) {
  if (transposed) std::swap(rows, columns);
  const std::int64_t row_step = leading.value_or(columns);
  // Where this overflows, gemm_call refuses the sizes.
  const std::int64_t back_to_back = checked_product({rows, std::max(row_step, columns)}).value_or(0);
  return {.rows = rows,
          .columns = columns,
          .leading = row_step,
          .stride = stride.value_or(back_to_back),
          .address = span.address()};
}

/// The elements from a matrix's first to its last.
std::int64_t extent(const MatrixLayout& matrix) {
  return matrix.rows == 0 || matrix.columns == 0 ? 0 : ((matrix.rows - 1) * matrix.leading) + matrix.columns;
}

void add_operand(Call& call, const std::string& name, MatrixLayout matrix, DType dtype, const GemmShape& shape) {
  // A step that is never taken is free to be anything, and must not cost alignment.
  if (matrix.rows <= 1) matrix.leading = matrix.columns;
  if (shape.batch <= 1) matrix.stride = 0;
  if (matrix.leading < matrix.columns || matrix.leading > kMaxGemmSize) {
    fail<InputError>("ld{} is {}, but must be from {}, the length of a stored row, to {}", name, matrix.leading,
                     matrix.columns, kMaxGemmSize);
  }
  const auto element = static_cast<std::int64_t>(size_of(dtype));
  if (matrix.stride < 0 || !checked_product({shape.batch, matrix.stride, 2 * element})) {
    fail<InputError>("stride_{} is {}, which is negative or overflows", name, matrix.stride);
  }
  const bool empty = extent(matrix) == 0 || shape.batch == 0;
  const std::int64_t elements = empty ? 0 : ((shape.batch - 1) * matrix.stride) + extent(matrix);
  call.operands.push_back({.name = name,
                           .dtype = dtype,
                           .bytes = static_cast<std::uint64_t>(elements * element),
                           .is_output = name == "c"});

  const auto row_step = static_cast<std::uint64_t>(matrix.rows > 1 ? matrix.leading * element : 0);
  const std::uint64_t offsets = matrix.address | row_step | static_cast<std::uint64_t>(matrix.stride * element) | 16U;
  call.variables.insert(call.variables.end(), {{"ld" + name, matrix.leading},
                                               {"stride_" + name, matrix.stride * element},
                                               {"ALIGN_" + uppercase(name), 1 << std::countr_zero(offsets)}});
}

void check_outputs_are_apart(const MatrixLayout& c, std::int64_t batch) {
  if (batch <= 1 || c.stride >= extent(c)) return;
  const bool interleaved = c.stride >= c.columns && c.leading >= ((batch - 1) * c.stride) + c.columns;
  if (!interleaved) fail<InputError>("stride_c is {}, so the matrices of C overlap", c.stride);
}

}  // namespace

GemmLayout gemm_layout(const Gemm& gemm) {
  const std::int64_t k = gemm.alpha == 0 ? std::min<std::int64_t>(gemm.k, 0) : gemm.k;
  const ProductTypes types(gemm.dtype, gemm.dtype_b, gemm.dtype_c);
  return {.shape = {.m = gemm.m,
                    .n = gemm.n,
                    .k = k,
                    .batch = gemm.batch,
                    .types = types,
                    .trans_a = gemm.trans_a,
                    .trans_b = gemm.trans_b,
                    .precision = types.a == DType::f32 && types.b == types.a ? gemm.precision : Precision::highest},
          .a = matrix_layout(gemm.m, k, gemm.trans_a, gemm.a, gemm.lda, gemm.stride_a),
          .b = matrix_layout(k, gemm.n, gemm.trans_b, gemm.b, gemm.ldb, gemm.stride_b),
          .c = matrix_layout(gemm.m, gemm.n, false, gemm.c, gemm.ldc, gemm.stride_c),
          .reads_c = gemm.beta != 0,
          .bias = gemm.bias ? 1 + static_cast<std::int64_t>(gemm.bias_axis) : 0,
          .bias_address = gemm.bias ? gemm.bias->address() : 0,
          .activation = gemm.activation};
}

void declare_epilogue(Call& call, Activation activation, std::int64_t bias) {
  declare_choice(call, "ACTIVATION", activation, kActivationNames);
  declare_choice(call, "BIAS", bias, {"no_bias", "per_column", "per_row"});
}

Call gemm_call(const GemmLayout& layout) {
  const GemmShape& shape = layout.shape;
  Call call{.problem = gemm_problem(shape),
            .variables = {{"m", shape.m},
                          {"n", shape.n},
                          {"k", shape.k},
                          {"batch", shape.batch},
                          {"DTYPE", static_cast<std::int64_t>(shape.types.a)},
                          {"DTYPE_B", static_cast<std::int64_t>(shape.types.b)},
                          {"DTYPE_C", static_cast<std::int64_t>(shape.types.c)},
                          {"DTYPE_SUM", static_cast<std::int64_t>(shape.types.sum)},
                          {"TRANS_A", shape.trans_a},
                          {"TRANS_B", shape.trans_b},
                          {"READS_C", layout.reads_c}},
            .operands = {},
            .scalars = {{"alpha", 1.0}, {"beta", 0.0}}};
  declare_choice(call, "precision", shape.precision, kPrecisionNames);
  declare_epilogue(call, layout.activation, layout.bias);
  add_operand(call, "a", layout.a, shape.types.a, shape);
  add_operand(call, "b", layout.b, shape.types.b, shape);
  call.joint = call.operands.size();
  add_operand(call, "c", layout.c, shape.types.c, shape);
  check_outputs_are_apart(layout.c, shape.batch);
  const auto bias_length = static_cast<std::uint64_t>(layout.bias == 1 ? shape.n : shape.m);
  call.operands.push_back(
      {.name = "bias", .dtype = shape.types.c, .bytes = layout.bias == 0 ? 0 : bias_length * size_of(shape.types.c)});
  return call;
}

}  // namespace vktune
