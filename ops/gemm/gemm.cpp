// A product as the C++ API takes it: in BLAS's terms, on spans.

#include "ops/gemm/gemm_problem.hpp"
#include "ops/gemm/matrix_product.hpp"

namespace vktune {
namespace {

/// Whether two blocks of one larger matrix have no column in common, as in a blocked factorisation.
bool side_by_side(const MatrixLayout& input, const MatrixLayout& c, const GemmShape& shape) {
  const std::int64_t pitch = c.leading;
  if (input.leading != pitch || pitch <= 0) return false;
  if (shape.batch > 1 && (input.stride % pitch != 0 || c.stride % pitch != 0)) return false;
  const auto apart =
      static_cast<std::int64_t>(input.address - c.address) / static_cast<std::int64_t>(size_of(shape.types.c));
  const std::int64_t first_column = ((apart % pitch) + pitch) % pitch;
  return first_column >= c.columns && first_column + input.columns <= pitch;
}

}  // namespace

template <>
struct Described<Gemm> final : OperationOn<Gemm> {
  static constexpr const char* kName = "gemm";

  /// Field by field, as GCC clears a whole `Tensor{...}` first, with a slow instruction.
  explicit Described(const Gemm& gemm) : OperationOn(gemm) {
    std::tie(a_.data, b_.data, c_.data) = std::tie(gemm.a, gemm.b, gemm.c);
    std::tie(a_.dtype, b_.dtype, c_.dtype) =
        std::tuple(gemm.dtype, gemm.dtype_b.value_or(gemm.dtype), gemm.dtype_c.value_or(gemm.dtype));
    if (gemm.bias) bias_ = Tensor{*gemm.bias, c_.dtype};
  }

  void describe(Description& description) const override {
    const Gemm& gemm = op();
    description.depends_on(gemm.m, gemm.n, gemm.k, gemm.batch, gemm.trans_a, gemm.trans_b, gemm.lda, gemm.ldb, gemm.ldc,
                           gemm.stride_a, gemm.stride_b, gemm.stride_c, gemm.alpha == 0, gemm.beta == 0);
    description.option("bias_axis", gemm.bias_axis, kBiasAxisNames);
    description.option("activation", gemm.activation, kActivationNames);
    description.option("precision", gemm.precision, kPrecisionNames);
    description.reads({"a"}, a_);
    description.reads({"b"}, b_);
    description.reads({"bias"}, bias_);
    description.writes({"c"}, c_);
  }

  Call call(Placement& /*placement*/) const override { return gemm_call(gemm_layout(op())); }

  void set_scalars(Scalars& scalars) const override {
    scalars.add("alpha", op().alpha);
    scalars.add("beta", op().beta);
  }

  bool may_overlap(const TensorSlot& /*written*/, const TensorSlot& read) const override {
    const GemmLayout layout = gemm_layout(op());
    MatrixLayout input{.columns = op().bias_axis == BiasAxis::column ? op().n : op().m,
                       .leading = layout.c.leading,
                       .address = layout.bias_address};
    if (read.holder == nullptr) input = read.tensor == &a_ ? layout.a : layout.b;
    if (size_of(read.tensor->dtype) != size_of(c_.dtype) || !side_by_side(input, layout.c, layout.shape))
      fail<InputError>("c overlaps {}", read.name);
    return true;
  }

 private:
  // Where each starts. The call says how far it reaches.
  Tensor a_;
  Tensor b_;
  Tensor c_;
  std::optional<Tensor> bias_;
};

template struct detail::Entry<Gemm>;

void register_gemm(Registry& registry) {
  registry.families.push_back(gemm_family());
  registry.nodes.push_back(graph::described_node(
      "gemm", [] { return std::make_shared<MatrixProduct>(); },
      [](const MatrixProduct& product, std::string& /*step*/) { product.check(); }));
}

}  // namespace vktune
