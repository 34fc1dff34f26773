// Matrix operators that need no factorisation.

#include <ATen/ExpandUtils.h>
#include <ATen/ops/addr_native.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/linalg_vector_norm.h>

#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

/// Appends the three slices along the axis. `unbind` takes several times as long.
void add_coordinates(std::vector<vktune::Tensor>& slices, const Tensor& vectors, std::int64_t axis) {
  vktune::Tensor slice = view(vectors);
  slice.shape[static_cast<std::size_t>(c10::maybe_wrap_dim(axis, vectors.dim()))] = 1;
  for (int i = 0; i < 3; ++i, slice.offset += vectors.stride(axis)) slices.push_back(slice);
}

void cross_product(Outputs outputs, const Tensor& self, const Tensor& other, std::int64_t axis) {
  require_scalar_type(other, self.scalar_type());
  vktune::Pointwise operation{.formula = "(x, y, z, u, v, w) y * w - z * v, z * u - x * w, x * v - y * u"};
  add_coordinates(operation.inputs, self, axis);
  add_coordinates(operation.inputs, other, axis);
  add_coordinates(operation.outputs, outputs[0], axis);
  gpu().device.pointwise(operation);
}

/// PyTorch's composition takes the other errors, and any result that is not of the matrix's floating dtype.
Tensor add_outer_product(const Tensor& self, const Tensor& column, const Tensor& row, const Scalar& beta,
                         const Scalar& alpha) {
  TORCH_CHECK(self.dim() <= 2, "addr: expected a tensor of at most 2 dimensions to add to, but got ", self.dim());
  const auto fits = [&](const Tensor& vector) {
    return vector.dim() == 1 && c10::promoteTypes(vector.scalar_type(), self.scalar_type()) == self.scalar_type();
  };
  const auto is_real = [](const Scalar& each) { return !each.isComplex() && !each.isBoolean(); };
  const std::array shape = {column.numel(), row.numel()};
  if (!self.is_floating_point() || !fits(column) || !fits(row) || !is_real(beta) || !is_real(alpha) ||
      !at::is_expandable_to(self.sizes(), shape))
    return at::native::math_addr(self, column, row, beta, alpha);
  Tensor output = self.sizes() == IntArrayRef(shape) ? fresh_like(self) : fresh(shape, self.scalar_type());
  if (beta.equal(0)) {
    compute("(column, row, alpha) alpha * column * row", {column.unsqueeze(1), row, alpha}, output);
  } else {
    compute("(column, row, added, beta, alpha) beta * added + alpha * column * row",
            {column.unsqueeze(1), row, self, beta, alpha}, output);
  }
  return output;
}

Tensor sum_diagonal(const Tensor& self) {
  TORCH_CHECK(self.dim() == 2, "trace: expected a matrix, but got tensor with dim ", self.dim());
  return self.diagonal().sum();
}

/// The norm of each slice of an axis, in the working type, with the other axes kept.
Tensor norms_of_slices(const Tensor& self, std::int64_t axis, const Scalar& order) {
  at::DimVector others;
  for (std::int64_t i = 0; i < self.dim(); ++i) {
    if (i != c10::maybe_wrap_dim(axis, self.dim())) others.push_back(i);
  }
  if (others.empty()) return in_working_type(self).abs();
  return at::linalg_vector_norm(self, order, others, /*keepdim=*/true, working_type(self));
}

void limit_norms(Outputs outputs, const Tensor& self, const Scalar& order, std::int64_t axis, const Scalar& most) {
  require_floats("renorm", self);
  if (self.numel() == 0) return;
  compute("(a, norm, most) norm > most ? a * (most / (norm + 1e-7)) : a",
          {self, norms_of_slices(self, axis, order), most}, outputs);
}

std::tuple<Tensor, Tensor> normalize_weight(const Tensor& direction, const Tensor& length, std::int64_t axis) {
  require_floats("weight_norm", direction, length);
  const Tensor norms = norms_of_slices(direction, axis, 2);
  return {computed("(v, g, norm) v * (g / norm)", {direction, length.reshape(norms.sizes()), norms}),
          norms.reshape(length.sizes())};
}

std::tuple<Tensor, Tensor> normalize_weight_backward(const Tensor& grad, const Tensor& direction, const Tensor& length,
                                                     const Tensor& saved_norms, std::int64_t axis) {
  at::DimVector shape(direction.sizes().size(), 1);
  shape[static_cast<std::size_t>(c10::maybe_wrap_dim(axis, direction.dim()))] = length.numel();
  const Tensor norms = saved_norms.reshape(shape);
  const Tensor dots = computed("(grad, v) grad * v", {grad, direction}, working_type(grad)).sum_to_size(shape);
  return {computed("(v, grad, g, norm, dots) g / norm * (grad - v * (dots / norm / norm))",
                   {direction, grad, length.reshape(shape), norms, dots}),
          computed("(dots, norm) dots / norm", {dots, norms}, length.scalar_type()).reshape(length.sizes())};
}

/// Halves each matrix until its norm is at most 1, sums Taylor's series in f64, and squares it back.
Tensor matrix_exponential(const Tensor& self) {
  TORCH_CHECK(self.dim() >= 2, "linalg.matrix_exp: The input tensor A must have at least 2 dimensions.");
  TORCH_CHECK(self.size(-1) == self.size(-2), "linalg.matrix_exp: A must be batches of square matrices, but they are ",
              self.size(-2), " by ", self.size(-1), " matrices");
  require_floats("linalg.matrix_exp", self);
  if (self.numel() == 0) return self.clone();
  const Tensor wide = self.to(find_dtype(at::kDouble) ? at::kDouble : at::kFloat);
  const Tensor halvings = computed("(norm) isfinite(norm) ? maximum(ceil(log2(norm)), 0) : 0",
                                   {wide.abs().sum(-2, /*keepdim=*/true).amax(-1, /*keepdim=*/true)});
  const Tensor small = computed("(a, halvings) a * exp2(-halvings)", {wide, halvings});
  const Tensor identity = at::eye(self.size(-1), wide.options());
  constexpr int kTerms = 18;  // 1 / 19! is under f64's rounding
  Tensor result = identity;
  for (int term = kTerms; term > 0; --term) result = identity.add(small.matmul(result), 1.0 / term);
  for (std::int64_t left = halvings.max().item().toLong(); left > 0; --left)
    result = result.matmul(result).where(halvings.ge(left), result);
  return result.to(self.scalar_type());
}

const AtStart kLinearAlgebra([] {
  using namespace at::meta;
  add_structured<structured_linalg_cross>("linalg_cross", cross_product);
  add_structured<structured_renorm>("renorm", limit_norms);
  add_body("addr", boxed(add_outer_product), Otherwise::composite);
  add("trace", sum_diagonal);
  add("_weight_norm_interface", normalize_weight);
  add("_weight_norm_interface_backward", normalize_weight_backward);
  add("linalg_matrix_exp", matrix_exponential);
});

}  // namespace
}  // namespace vk_torch
