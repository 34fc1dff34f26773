// Operators that are one formula. Its operands are the schema's tensors and numbers, in order.
// torch.compile reads the same table, so a row is also fused.

#include <ATen/Dispatch.h>
#include <ATen/ExpandUtils.h>

#include "torch_ops/operators/promotion.hpp"

namespace vk_torch {
namespace {

/// Checks the arguments and shapes the output. Returns the dtype that PyTorch computes in.
using Check = at::ScalarType (*)(Arguments, OutputSet&);

template <typename Meta>
at::ScalarType check_structured(Arguments arguments, OutputSet& outputs) {
  Shaper<Meta> shaper(outputs);
  shaper.run(arguments);
  return shaper.common_dtype();
}

template <Rule Dtypes>
at::ScalarType check_by(Arguments arguments, OutputSet& outputs) {
  return shape_by(Dtypes, arguments, outputs);
}

/// For an operator that takes only floats, or only integers, although its other checks let both pass.
template <Check Others, bool TakesFloats = true>
at::ScalarType only(Arguments arguments, OutputSet& outputs) {
  const at::ScalarType type = Others(arguments, outputs);
  TORCH_CHECK_NOT_IMPLEMENTED(TakesFloats ? c10::isFloatingType(type) : c10::isIntegralType(type, false),
                              "this operator is not implemented for '", type, "'");
  return type;
}

struct Row {
  const char* name;
  Check check;
  std::vector<Formula> formulas;
  /// Picks the formula, given the dtype. It must not look at tensors, which torch.compile replaces by NaN.
  std::size_t (*choose)(Arguments, at::ScalarType) = nullptr;
  Rounded rounded = Rounded::integers;

  const Formula& formula(Arguments arguments, at::ScalarType type) const {
    return formulas[choose == nullptr ? 0 : choose(arguments, type)];
  }
};

std::size_t choose_rounding(Arguments arguments, at::ScalarType /*type*/) {
  if (arguments.back().isNone()) return 0;
  return arguments.back().toStringView() == "trunc" ? 1 : 2;
}

std::size_t choose_gelu(Arguments arguments, at::ScalarType /*type*/) {
  const std::string_view form = arguments.back().toStringView();
  TORCH_CHECK(form == "none" || form == "tanh", "approximate argument must be either none or tanh.");
  return form == "tanh" ? 1 : 0;
}

std::size_t choose_bounds(Arguments arguments, at::ScalarType /*type*/) {
  if (arguments[1].isNone()) return 2;
  return arguments[2].isNone() ? 1 : 0;
}

std::size_t choose_power(Arguments arguments, at::ScalarType /*type*/) {
  const Scalar exponent = arguments[1].toScalar();
  constexpr std::array kPlain = {1.0, 2.0, 3.0, 0.5, -0.5};
  return static_cast<std::size_t>(std::ranges::find_if(kPlain, [&](double each) { return exponent.equal(each); }) -
                                  kPlain.begin());
}

std::size_t choose_logical(Arguments /*arguments*/, at::ScalarType type) {
  return type == at::kBool ? 1 : 0;
}

// clang-format off
#define META(name) check_structured<at::meta::structured_##name>
#define SAME(name) {#name, META(name), {#name}}
#define BINARY(name) {#name ".Tensor", META(name##_Tensor), {#name}}
#define SPECIAL(name) {"special_" #name, META(special_##name), {#name}}
#define BITWISE(name) {"bitwise_" #name ".Tensor", META(bitwise_##name##_Tensor), {"bitwise_" #name, "logical_" #name}, choose_logical}
#define SCALING(name) {#name ".Tensor", META(name##_Tensor), {#name}, nullptr, Rounded::none}
#define STEPPED(name, overload) {#name "." #overload, META(name##_##overload), {#name}, nullptr, Rounded::all}
#define COMPARISON(name) STEPPED(name, Tensor), STEPPED(name, Scalar)

const std::vector<Row>& rows() {
  static const auto* const kRows = new std::vector<Row>{  // never freed: other threads may still call during exit
      BINARY(add), BINARY(sub), SCALING(mul), SCALING(div), BINARY(copysign), BINARY(xlogy),
      STEPPED(fmod, Tensor), STEPPED(remainder, Tensor),
      BITWISE(and), BITWISE(or), BITWISE(xor), BINARY(bitwise_left_shift), BINARY(bitwise_right_shift),
      COMPARISON(eq), COMPARISON(ne), COMPARISON(lt), COMPARISON(le), COMPARISON(gt), COMPARISON(ge),
      SAME(neg), SAME(sign), SAME(signbit), SAME(reciprocal), SAME(sqrt), SAME(rsqrt),
      SAME(floor), SAME(ceil), SAME(trunc), SAME(round), SAME(frac), SAME(isposinf), SAME(isneginf),
      SAME(exp), SAME(exp2), SAME(expm1), SAME(log), SAME(log2), SAME(log10), SAME(log1p), SAME(logaddexp), SAME(logaddexp2),
      SAME(sin), SAME(cos), SAME(tan), SAME(asin), SAME(acos), SAME(atan), SAME(atan2), SAME(sinc), SAME(hypot),
      SAME(sinh), SAME(cosh), SAME(tanh), SAME(asinh), SAME(acosh), SAME(atanh),
      SAME(erf), SAME(erfc), SAME(erfinv), SAME(lgamma), SAME(digamma), SAME(i0),
      SPECIAL(erfcx), SPECIAL(log_ndtr), SPECIAL(ndtri), SPECIAL(entr), SPECIAL(xlog1py), SPECIAL(zeta), SPECIAL(airy_ai),
      SPECIAL(bessel_j0), SPECIAL(bessel_j1), SPECIAL(bessel_y0), SPECIAL(bessel_y1), SPECIAL(spherical_bessel_j0),
      SPECIAL(i0e), SPECIAL(i1), SPECIAL(i1e), SPECIAL(modified_bessel_k0), SPECIAL(modified_bessel_k1),
      SPECIAL(scaled_modified_bessel_k0), SPECIAL(scaled_modified_bessel_k1),
      SPECIAL(chebyshev_polynomial_t), SPECIAL(chebyshev_polynomial_u), SPECIAL(chebyshev_polynomial_v), SPECIAL(chebyshev_polynomial_w),
      SPECIAL(shifted_chebyshev_polynomial_t), SPECIAL(shifted_chebyshev_polynomial_u),
      SPECIAL(shifted_chebyshev_polynomial_v), SPECIAL(shifted_chebyshev_polynomial_w),
      SPECIAL(hermite_polynomial_h), SPECIAL(hermite_polynomial_he), SPECIAL(laguerre_polynomial_l), SPECIAL(legendre_polynomial_p),
      SAME(minimum), SAME(maximum), SAME(fmin), SAME(fmax), SAME(heaviside), SAME(clamp_min), SAME(clamp_max),
      SAME(addcmul), SAME(addcdiv),
      SAME(sigmoid), SAME(silu), SAME(mish), SAME(elu), SAME(leaky_relu), SAME(softplus), SAME(threshold),
      SAME(hardsigmoid), SAME(hardshrink), SAME(softshrink),
      SAME(sigmoid_backward), SAME(tanh_backward), SAME(silu_backward), SAME(softplus_backward), SAME(threshold_backward),
      SAME(hardsigmoid_backward), SAME(hardshrink_backward), SAME(softshrink_backward), SAME(logit_backward),
      {"sgn", META(sgn), {"sign"}},
      {"bitwise_not", META(bitwise_not), {"bitwise_not", "logical_not"}, choose_logical},
      {"special_modified_bessel_i0", META(special_modified_bessel_i0), {"i0"}},
      {"special_modified_bessel_i1", META(special_modified_bessel_i1), {"i1"}},
      {"gcd", only<META(gcd), false>, {"gcd"}},
      {"lcm", only<META(lcm), false>, {"lcm"}},
      {"igamma", only<META(igamma)>, {"igamma"}},
      {"igammac", only<META(igammac)>, {"igammac"}},
      {"polygamma", META(polygamma), {"(n, a) digamma(a)", "(n, a) trigamma(a)", "polygamma"},
       [](Arguments arguments, at::ScalarType) { return std::min<std::size_t>(static_cast<std::size_t>(arguments[0].toInt()), 2); }},
      {"lerp.Scalar", META(lerp_Scalar), {"lerp"}},
      {"lerp.Tensor", META(lerp_Tensor), {"lerp"}},
      {"clamp_min.Tensor", META(clamp_min_Tensor), {"maximum"}},
      {"clamp_max.Tensor", META(clamp_max_Tensor), {"minimum"}},
      {"clamp", META(clamp), {"clamp", "clamp_min", "clamp_max"}, choose_bounds},
      {"clamp.Tensor", META(clamp_Tensor), {"clamp", "maximum", "minimum"}, choose_bounds},
      {"div.Tensor_mode", META(div_Tensor_mode), {"div", "div_trunc", "div_floor"}, choose_rounding},
      {"pow.Tensor_Tensor", META(pow_Tensor_Tensor), {"pow"}},
      {"pow.Tensor_Scalar", META(pow_Tensor_Scalar),
       {"(a, b) a", "(a, b) a * a", "(a, b) a * a * a", "(a, b) sqrt(a)", "(a, b) rsqrt(a)", "pow"}, choose_power},
      {"gelu", META(gelu), {"gelu", "gelu_tanh"}, choose_gelu},
      {"gelu_backward", META(gelu_backward), {"gelu_backward", "gelu_tanh_backward"}, choose_gelu},
      {"leaky_relu_backward", META(leaky_relu_backward), {"(grad, a, slope, is_result) leaky_relu_backward(grad, a, slope)"}},
      {"elu_backward", META(elu_backward),
       {"(grad, alpha, scale, input_scale, is_result, a) elu_backward(grad, a, alpha, scale, input_scale)",
        "(grad, alpha, scale, input_scale, is_result, y) elu_backward_from_result(grad, y, alpha, scale, input_scale)"},
       [](Arguments arguments, at::ScalarType) -> std::size_t { return arguments[4].toBool() ? 1 : 0; }},

      {"abs", check_by<Rule::first>, {"abs"}},
      {"relu", check_by<Rule::first>, {"relu"}},
      {"hardtanh", check_by<Rule::first>, {"hardtanh"}},
      {"hardswish", check_by<Rule::first>, {"hardswish"}},
      {"_prelu_kernel", check_by<Rule::first>, {"prelu"}},
      {"hardtanh_backward", check_by<Rule::first>, {"hardtanh_backward"}},
      {"hardswish_backward", check_by<Rule::first>, {"hardswish_backward"}},
      {"mish_backward", check_by<Rule::first>, {"mish_backward"}},
      {"native_dropout_backward", check_by<Rule::floating>, {"native_dropout_backward"}},
      {"logit", check_by<Rule::floating>, {"logit"}},
      {"angle", check_by<Rule::floating>, {"(a) isnan(a) ? a : a < 0 ? pi : 0"}},
      {"_standard_gamma_grad", only<check_by<Rule::first>>, {"standard_gamma_grad"}},
      {"_dirichlet_grad", only<check_by<Rule::first>>, {"dirichlet_grad"}},
      {"rsub.Tensor", check_by<Rule::promoted>, {"rsub"}},
      {"floor_divide", check_by<Rule::promoted>, {"div_floor"}},
      {"pow.Scalar", check_by<Rule::promoted>, {"pow"}},
      {"remainder.Scalar_Tensor", check_by<Rule::promoted>, {"remainder"}, nullptr, Rounded::all},
      {"isnan", check_by<Rule::predicate>, {"isnan"}},
      {"isinf", check_by<Rule::predicate>, {"isinf"}},
      {"logical_not", check_by<Rule::predicate>, {"logical_not"}},
      {"logical_and", check_by<Rule::predicate>, {"logical_and"}},
      {"logical_or", check_by<Rule::predicate>, {"logical_or"}},
      {"logical_xor", check_by<Rule::predicate>, {"logical_xor"}},
      {"masked_fill.Scalar", check_by<Rule::masked>, {"masked_fill"}},
      {"masked_fill.Tensor", check_by<Rule::masked>, {"masked_fill"}},
      {"where.self", check_by<Rule::selected>, {"where"}},
  };
  return *kRows;
}
// clang-format on

#undef META
#undef SAME
#undef BINARY
#undef SPECIAL
#undef BITWISE
#undef SCALING
#undef STEPPED
#undef COMPARISON

/// Of the rows that this PyTorch has.
std::vector<std::string> row_names() {
  std::vector<std::string> names;
  for (const Row& row : rows()) {
    if (find_schema(row.name) != nullptr) names.emplace_back(row.name);
  }
  return names;
}

void describe_call(const c10::OperatorHandle& /*op*/, torch::jit::Stack* stack) {
  const at::ScalarType type = torch::jit::pop(*stack).toScalarType();
  const IValue arguments = torch::jit::pop(*stack);
  const std::string name = torch::jit::pop(*stack).toStringRef();
  const auto row = std::ranges::find(rows(), name, &Row::name);
  TORCH_CHECK(row != rows().end(), "the table of pointwise operators has no row ", name);
  torch::jit::push(*stack, row->formula(arguments.toListRef(), type).text(), row->rounded == Rounded::all,
                   row->rounded == Rounded::none);
}

Tensor replace_special_values(const Tensor& self, std::optional<double> nan, std::optional<double> high,
                              std::optional<double> low) {
  if (!self.is_floating_point()) return computed("(a) a", {self});
  const double most = AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, self.scalar_type(), "nan_to_num", [] {
    return static_cast<double>(std::numeric_limits<scalar_t>::max());
  });
  return computed("(a, b, c, d) nan_to_num(a, b, c, d)",
                  {self, nan.value_or(0), high.value_or(most), low.value_or(-most)});
}

/// PyTorch composes ldexp only for other dtypes. The power comes in three factors, as it may overflow by itself.
Tensor scale_by_power_of_two(const Tensor& self, const Tensor& exponent) {
  if (!self.is_floating_point() || !c10::isIntegralType(exponent.scalar_type(), /*includeBool=*/true))
    throw Unsupported();
  const int most = self.scalar_type() == at::kDouble ? 3000 : 300;  // spans all of the dtype's numbers
  const at::DimVector shape = at::infer_size_dimvector(self.sizes(), exponent.sizes());
  Tensor output = self.sizes() == IntArrayRef(shape) ? fresh_like(self) : fresh(shape, self.scalar_type());
  compute(
      "(a, exponent, most) n = clamp(exponent, -most, most); third = trunc(n * 0.3333); "
      "a * exp2(third) * exp2(third) * exp2(n - 2 * third)",
      {self, exponent, most}, output);
  return output;
}

void scale_by_power_of_two_into(const Tensor& self, const Tensor& exponent, const Tensor& output) {
  store_in_out(output, scale_by_power_of_two(self, exponent));
}

const AtStart kPointwise([] {
  for (const Row& row : rows()) {
    add_forms(row.name, [&row](Arguments arguments, OutputSet& outputs) {
      const at::ScalarType type = row.check(arguments, outputs);
      launch(row.formula(arguments, type), arguments, outputs.at(0), type, row.rounded);
    });
  }
  add("nan_to_num", replace_special_values);
  add_body("ldexp.Tensor", boxed(scale_by_power_of_two), Otherwise::composite);
  add_body("ldexp.out", boxed(scale_by_power_of_two_into), Otherwise::composite);
  for (const std::string overload : {"Tensor", "Scalar"}) {
    const std::string twin = overload == "Tensor" ? ".Tensor" : ".Tensor_Scalar";
    add_alias("__lshift__." + overload, "bitwise_left_shift" + twin);
    add_alias("__rshift__." + overload, "bitwise_right_shift" + twin);
    add_alias("__ilshift__." + overload, "bitwise_left_shift_" + twin);
    add_alias("__irshift__." + overload, "bitwise_right_shift_" + twin);
  }
});

}  // namespace

TORCH_LIBRARY_FRAGMENT(vktune, library) {
  library.def("pointwise_rows", &row_names);
  library.def(
      "pointwise_formula(str row, Any[] arguments, ScalarType dtype) -> (str formula, bool is_stepped, bool "
      "is_scaling)",
      torch::CppFunction::makeFromBoxedFunction<&describe_call>());
}

}  // namespace vk_torch
