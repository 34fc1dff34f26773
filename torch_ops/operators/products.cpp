// Matrix products. The problem is the one that the strides spell, so it matches a workload that was traced from them.

#include <ATen/ops/_addmm_activation_meta.h>
#include <ATen/ops/addmm_meta.h>
#include <ATen/ops/addmv_meta.h>
#include <ATen/ops/baddbmm_meta.h>
#include <ATen/ops/bmm_meta.h>
#include <ATen/ops/mm_meta.h>

#include "torch_ops/device/memory.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

/// The leading dimension of a matrix or a batch, if it is stored that way.
std::optional<std::int64_t> leading_of(const Tensor& matrix, bool is_transposed) {
  const std::int64_t along = is_transposed ? -2 : -1;
  const std::int64_t down = is_transposed ? -1 : -2;
  if (matrix.size(along) > 1 && matrix.stride(along) != 1 && matrix.numel() > 0) return std::nullopt;
  if (matrix.size(down) <= 1 || matrix.numel() == 0) return matrix.size(along);
  return matrix.stride(down) >= matrix.size(along) ? std::optional(matrix.stride(down)) : std::nullopt;
}

vktune::Span bytes_from(const Tensor& tensor) {
  require_current_device(tensor);
  const std::size_t skipped = static_cast<std::size_t>(tensor.storage_offset()) * tensor.itemsize();
  return tensor.numel() == 0 ? vktune::Span()
                             : span_of(gpu(), tensor.const_data_ptr(), tensor.storage().nbytes() - skipped);
}

struct Factor {
  explicit Factor(const Tensor& given)
      : tensor(leading_of(given, false) || leading_of(given, true) ? given : given.contiguous()),
        is_transposed(!leading_of(tensor, false)),
        leading(leading_of(tensor, is_transposed)) {}

  Tensor tensor;
  bool is_transposed;
  std::optional<std::int64_t> leading;
};

struct Epilogue {
  Tensor added{};  // times beta
  double beta = 0;
  double alpha = 1;
  vktune::Activation activation = vktune::Activation::none;
};

void multiply(const Tensor& output, const Tensor& left, const Tensor& right, const Epilogue& epilogue = {}) {
  TORCH_CHECK(left.dtype() == right.dtype(), "expected both matrices to have the same dtype, but got ", left.dtype(),
              " and ", right.dtype());
  if (!has_matrix_dtype(output)) throw Unsupported();
  if (output.numel() == 0) return;
  const bool adds = epilogue.beta != 0;
  const Tensor& added = epilogue.added;
  const bool is_batch = output.dim() == 3;
  const bool is_apart = !output.is_alias_of(left) && !output.is_alias_of(right) &&
                        (!adds || output.is_same(added) || !output.is_alias_of(added));
  if (!leading_of(output, false) || !is_apart || (is_batch && !output.is_contiguous())) {
    const Tensor staged = fresh(output.sizes(), output.scalar_type());
    multiply(staged, left, right, epilogue);
    output.copy_(staged);
    return;
  }
  const bool is_bias =
      epilogue.beta == 1 && added.dim() == 1 && added.size(0) == output.size(-1) && added.is_contiguous();
  if (adds && !is_bias && !output.is_same(added)) output.copy_(added);
  const Factor a(left);
  const Factor b(right);
  gpu().device.gemm({.m = output.size(-2),
                     .n = output.size(-1),
                     .k = left.size(-1),
                     .batch = is_batch ? output.size(0) : 1,
                     .dtype = *find_dtype(output.scalar_type()),
                     .trans_a = a.is_transposed,
                     .trans_b = b.is_transposed,
                     .a = bytes_from(a.tensor),
                     .b = bytes_from(b.tensor),
                     .c = bytes_from(output),
                     .lda = a.leading,
                     .ldb = b.leading,
                     .ldc = leading_of(output, false),
                     .stride_a = is_batch ? a.tensor.stride(0) : 0,
                     .stride_b = is_batch ? b.tensor.stride(0) : 0,
                     .alpha = static_cast<float>(epilogue.alpha),
                     .beta = is_bias ? 0 : static_cast<float>(epilogue.beta),
                     .bias = is_bias ? std::optional(bytes_from(added)) : std::nullopt,
                     .activation = epilogue.activation});
}

void product(Outputs outputs, const Tensor& left, const Tensor& right) {
  multiply(outputs[0], left, right);
}

Epilogue adding(const Tensor& added, const Tensor& factor, const Scalar& beta, const Scalar& alpha) {
  if (!has_matrix_dtype(factor)) throw Unsupported();
  require_current_device(added);
  TORCH_CHECK(added.dtype() == factor.dtype(), "self and the matrices must have the same dtype, but got ",
              added.dtype(), " and ", factor.dtype());
  return {.added = added, .beta = beta.toDouble(), .alpha = alpha.toDouble()};
}

void add_product(Outputs outputs, const Tensor& added, const Tensor& left, const Tensor& right, const Scalar& beta,
                 const Scalar& alpha) {
  multiply(outputs[0], left, right, adding(added, right, beta, alpha));
}

void add_product_and_activate(Outputs outputs, const Tensor& added, const Tensor& left, const Tensor& right,
                              const Scalar& beta, const Scalar& alpha, bool is_gelu) {
  Epilogue epilogue = adding(added, right, beta, alpha);
  epilogue.activation = is_gelu ? vktune::Activation::gelu : vktune::Activation::relu;
  multiply(outputs[0], left, right, epilogue);
}

void add_vector_product(Outputs outputs, const Tensor& added, const Tensor& matrix, const Tensor& vector,
                        const Scalar& beta, const Scalar& alpha) {
  multiply(outputs[0].unsqueeze(0), vector.unsqueeze(0), matrix.t(), adding(added, matrix, beta, alpha));
}

Tensor dot_product(const Tensor& self, const Tensor& other) {
  TORCH_CHECK(self.dim() == 1 && other.dim() == 1, "1D tensors expected, but got ", self.dim(), "D and ", other.dim(),
              "D tensors");
  TORCH_CHECK(self.numel() == other.numel(), "inconsistent tensor size: ", self.numel(), " and ", other.numel(),
              " elements");
  Tensor output = fresh({}, self.scalar_type());
  multiply(output.view({1, 1}), self.unsqueeze(0), other.unsqueeze(1));
  return output;
}

const AtStart kProducts([] {
  using namespace at::meta;
  add_structured<structured_mm>("mm", product);
  add_structured<structured_bmm>("bmm", product);
  add_structured<structured_addmm>("addmm", add_product);
  add_structured<structured_baddbmm>("baddbmm", add_product);
  add_structured<structured__addmm_activation>("_addmm_activation", add_product_and_activate);
  add_structured<structured_addmv>("addmv", add_vector_product);
  add("dot", dot_product);
});

}  // namespace
}  // namespace vk_torch
