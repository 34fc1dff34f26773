// Matrix products. The problem is the one that the strides spell, so it matches a workload that was traced from them.

#include "torch_ops/device/capture.hpp"
#include "torch_ops/device/memory.hpp"
#include "torch_ops/operators/lookup.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

std::optional<std::int64_t> leading_of(const Tensor& matrix, bool is_transposed) {
  return vktune::detail::leading_dimension(matrix.sizes(), matrix.strides(), is_transposed);
}

vktune::Span bytes_from(const Tensor& tensor) {
  require_current_device(tensor);
  note_for_capture(tensor.storage());
  const std::size_t skipped = static_cast<std::size_t>(tensor.storage_offset()) * tensor.itemsize();
  return tensor.numel() == 0 ? vktune::Span()
                             : span_of(gpu(), tensor.const_data_ptr(), tensor.storage().nbytes() - skipped);
}

struct Factor {
  /// A single column may be read either way, and `prefers_transposed` then decides.
  explicit Factor(Tensor given, bool prefers_transposed = false) : tensor(std::move(given)) {
    if (read_as(prefers_transposed) || read_as(!prefers_transposed)) return;
    tensor = tensor.contiguous();
    if (!read_as(prefers_transposed)) read_as(!prefers_transposed);
  }

  /// False if its strides do not allow that.
  bool read_as(bool transposed) {
    is_transposed = transposed;
    leading = leading_of(tensor, transposed);
    return leading.has_value();
  }

  Tensor tensor;
  bool is_transposed = false;
  std::optional<std::int64_t> leading;
};

struct Epilogue {
  Tensor added{};  // times beta
  Scalar beta = 0;
  Scalar alpha = 1;
  vktune::Activation activation = vktune::Activation::none;
};

/// For f64 and integers, whose kernels have no epilogue.
void multiply_plainly(const Tensor& output, const Tensor& left, const Tensor& right, const Epilogue& epilogue) {
  TORCH_CHECK_NOT_IMPLEMENTED(left.scalar_type() != at::kBool, "\"addmm\" not implemented for 'Bool'");
  require_dtype(left.scalar_type());
  if (epilogue.activation != vktune::Activation::none)
    throw Unsupported("its kernel takes only float32, float16 and bfloat16");
  const auto batch = [](const Tensor& each) { return each.dim() == 3 ? each : each.unsqueeze(0); };
  const bool adds = !epilogue.beta.equal(0);
  const bool is_bare = !adds && epilogue.alpha.equal(1);
  const Tensor product = is_bare ? output : fresh(output.sizes(), output.scalar_type());
  if (output.size(-1) == 1 && output.size(-2) == 1) {
    product.copy_(left.to(product.scalar_type()).mul(right.mT()).sum(-1, /*keepdim=*/true));
  } else {
    gpu().device.product({.left = view(batch(left)), .right = view(batch(right)), .output = view(batch(product))});
  }
  if (is_bare) return;
  const auto number = [&](const Scalar& each) { return left.is_floating_point() ? each : Scalar(each.toLong()); };
  compute("(product, alpha, added, beta) alpha * product + beta * added",
          {product, number(epilogue.alpha), adds ? IValue(epilogue.added) : IValue(0), number(epilogue.beta)}, output);
}

void multiply(const Tensor& output, const Tensor& left, const Tensor& right, const Epilogue& epilogue = {}) {
  TORCH_CHECK(left.dtype() == right.dtype(), "expected both matrices to have the same dtype, but got ", left.dtype(),
              " and ", right.dtype());
  if (output.numel() == 0) return;
  if (!has_matrix_dtype(left)) {
    multiply_plainly(output, left, right, epilogue);
    return;
  }
  const bool adds = !epilogue.beta.equal(0);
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
  const bool is_bias = epilogue.beta.equal(1) && added.dtype() == output.dtype() && added.dim() == 1 &&
                       added.size(0) == output.size(-1) && added.is_contiguous();
  if (adds && !is_bias && !output.is_same(added)) output.copy_(added);
  const Factor a(left);
  // A dot product gets wide loads only if both vectors count as lying along K.
  const Factor b(right, output.size(-2) == 1 && output.size(-1) == 1);
  gpu().device.gemm({.m = output.size(-2),
                     .n = output.size(-1),
                     .k = left.size(-1),
                     .batch = is_batch ? output.size(0) : 1,
                     .dtype = *find_dtype(left.scalar_type()),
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
                     .alpha = static_cast<float>(epilogue.alpha.toDouble()),
                     .beta = is_bias ? 0 : static_cast<float>(epilogue.beta.toDouble()),
                     .bias = is_bias ? std::optional(bytes_from(added)) : std::nullopt,
                     .activation = epilogue.activation,
                     .precision = allowed_precision(),
                     .dtype_c = find_dtype(output.scalar_type())});
}

void product(Outputs outputs, const Tensor& left, const Tensor& right) {
  multiply(outputs[0], left, right);
}

Epilogue adding(const Tensor& added, const Tensor& factor, const Scalar& beta, const Scalar& alpha) {
  require_current_device(added);
  TORCH_CHECK(added.dtype() == factor.dtype(), "self and the matrices must have the same dtype, but got ",
              added.dtype(), " and ", factor.dtype());
  return {.added = added, .beta = beta, .alpha = alpha};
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

/// The sum of a batch of products is one product over both the batch and the inner axis.
Tensor add_summed_products(const Tensor& added, const Tensor& left, const Tensor& right, const Scalar& beta,
                           const Scalar& alpha) {
  TORCH_CHECK(left.dim() == 3 && right.dim() == 3, "batch1 and batch2 must be 3D tensors");
  TORCH_CHECK(left.size(0) == right.size(0) && left.size(2) == right.size(1),
              "Incompatible sizes for addbmm: ", left.sizes(), " and ", right.sizes());
  return added.addmm(left.transpose(0, 1).flatten(1), right.flatten(0, 1), beta, alpha);
}

/// For the operators whose result has another dtype than their factors, and which have no shaper.
template <std::int64_t Rank>
Tensor product_as(const Tensor& left, const Tensor& right, at::ScalarType type, const Epilogue& epilogue) {
  TORCH_CHECK(left.dim() == Rank && right.dim() == Rank && left.size(-1) == right.size(-2) &&
                  (Rank == 2 || left.size(0) == right.size(0)),
              "the shapes ", left.sizes(), " and ", right.sizes(), " cannot be multiplied as ", Rank, "-D tensors");
  Tensor output = fresh(with_size(left, Rank - 1, right.size(-1)), type);
  multiply(output, left, right, epilogue);
  return output;
}

Tensor product_of_bytes(const Tensor& left, const Tensor& right) {
  require_scalar_type(left, at::kChar);
  return product_as<2>(left, right, at::kInt, {});
}

template <std::int64_t Rank>
Tensor add_wider_product(const Tensor& added, const Tensor& left, const Tensor& right, at::ScalarType type,
                         const Scalar& beta, const Scalar& alpha) {
  TORCH_CHECK(type == left.scalar_type() || (type == at::kFloat && has_matrix_dtype(left)),
              "out_dtype must be the same as the inputs' dtype, or fp32 for fp16 and bf16 inputs");
  return product_as<Rank>(left, right, type, {.added = added, .beta = beta, .alpha = alpha});
}

template <std::int64_t Rank>
Tensor wider_product(const Tensor& left, const Tensor& right, at::ScalarType type) {
  return add_wider_product<Rank>({}, left, right, type, 0, 1);
}

Tensor dot_product(const Tensor& self, const Tensor& other) {
  TORCH_CHECK(self.dim() == 1 && other.dim() == 1, "1D tensors expected, but got ", self.dim(), "D and ", other.dim(),
              "D tensors");
  TORCH_CHECK(self.dtype() == other.dtype(), "dot : expected both vectors to have same dtype, but found ",
              self.scalar_type(), " and ", other.scalar_type());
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
  add("vdot", dot_product);
  add("mm.dtype", wider_product<2>);
  add("bmm.dtype", wider_product<3>);
  add("addmm.dtype", add_wider_product<2>);
  add("baddbmm.dtype", add_wider_product<3>);
  add("_int_mm", product_of_bytes);
  add("addbmm", add_summed_products);
  add("addbmm_", [](const Tensor& self, const Tensor& left, const Tensor& right, const Scalar& beta,
                    const Scalar& alpha) { self.copy_(add_summed_products(self, left, right, beta, alpha)); });
});

}  // namespace
}  // namespace vk_torch
