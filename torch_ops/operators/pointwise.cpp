// Operators that are one formula. Its operands are the schema's tensors and numbers, in order.

#include <ATen/Dispatch.h>
#include <ATen/ops/acos_meta.h>
#include <ATen/ops/acosh_meta.h>
#include <ATen/ops/add_meta.h>
#include <ATen/ops/addcdiv_meta.h>
#include <ATen/ops/addcmul_meta.h>
#include <ATen/ops/asin_meta.h>
#include <ATen/ops/asinh_meta.h>
#include <ATen/ops/atan2_meta.h>
#include <ATen/ops/atan_meta.h>
#include <ATen/ops/atanh_meta.h>
#include <ATen/ops/bitwise_and_meta.h>
#include <ATen/ops/bitwise_left_shift_meta.h>
#include <ATen/ops/bitwise_not_meta.h>
#include <ATen/ops/bitwise_or_meta.h>
#include <ATen/ops/bitwise_right_shift_meta.h>
#include <ATen/ops/bitwise_xor_meta.h>
#include <ATen/ops/ceil_meta.h>
#include <ATen/ops/clamp_max_meta.h>
#include <ATen/ops/clamp_meta.h>
#include <ATen/ops/clamp_min_meta.h>
#include <ATen/ops/copysign_meta.h>
#include <ATen/ops/cos_meta.h>
#include <ATen/ops/cosh_meta.h>
#include <ATen/ops/digamma_meta.h>
#include <ATen/ops/div_meta.h>
#include <ATen/ops/elu_backward_meta.h>
#include <ATen/ops/elu_meta.h>
#include <ATen/ops/eq_meta.h>
#include <ATen/ops/erf_meta.h>
#include <ATen/ops/erfc_meta.h>
#include <ATen/ops/erfinv_meta.h>
#include <ATen/ops/exp2_meta.h>
#include <ATen/ops/exp_meta.h>
#include <ATen/ops/expm1_meta.h>
#include <ATen/ops/floor_meta.h>
#include <ATen/ops/fmax_meta.h>
#include <ATen/ops/fmin_meta.h>
#include <ATen/ops/fmod_meta.h>
#include <ATen/ops/frac_meta.h>
#include <ATen/ops/ge_meta.h>
#include <ATen/ops/gelu_backward_meta.h>
#include <ATen/ops/gelu_meta.h>
#include <ATen/ops/gt_meta.h>
#include <ATen/ops/hardshrink_backward_meta.h>
#include <ATen/ops/hardshrink_meta.h>
#include <ATen/ops/hardsigmoid_backward_meta.h>
#include <ATen/ops/hardsigmoid_meta.h>
#include <ATen/ops/heaviside_meta.h>
#include <ATen/ops/hypot_meta.h>
#include <ATen/ops/isneginf_meta.h>
#include <ATen/ops/isposinf_meta.h>
#include <ATen/ops/le_meta.h>
#include <ATen/ops/leaky_relu_backward_meta.h>
#include <ATen/ops/leaky_relu_meta.h>
#include <ATen/ops/lerp_meta.h>
#include <ATen/ops/lgamma_meta.h>
#include <ATen/ops/log10_meta.h>
#include <ATen/ops/log1p_meta.h>
#include <ATen/ops/log2_meta.h>
#include <ATen/ops/log_meta.h>
#include <ATen/ops/logaddexp2_meta.h>
#include <ATen/ops/logaddexp_meta.h>
#include <ATen/ops/lt_meta.h>
#include <ATen/ops/maximum_meta.h>
#include <ATen/ops/minimum_meta.h>
#include <ATen/ops/mish_meta.h>
#include <ATen/ops/mul_meta.h>
#include <ATen/ops/ne_meta.h>
#include <ATen/ops/neg_meta.h>
#include <ATen/ops/pow_meta.h>
#include <ATen/ops/reciprocal_meta.h>
#include <ATen/ops/remainder_meta.h>
#include <ATen/ops/round_meta.h>
#include <ATen/ops/rsqrt_meta.h>
#include <ATen/ops/sgn_meta.h>
#include <ATen/ops/sigmoid_backward_meta.h>
#include <ATen/ops/sigmoid_meta.h>
#include <ATen/ops/sign_meta.h>
#include <ATen/ops/signbit_meta.h>
#include <ATen/ops/silu_backward_meta.h>
#include <ATen/ops/silu_meta.h>
#include <ATen/ops/sin_meta.h>
#include <ATen/ops/sinc_meta.h>
#include <ATen/ops/sinh_meta.h>
#include <ATen/ops/softplus_backward_meta.h>
#include <ATen/ops/softplus_meta.h>
#include <ATen/ops/softshrink_backward_meta.h>
#include <ATen/ops/softshrink_meta.h>
#include <ATen/ops/special_xlog1py_meta.h>
#include <ATen/ops/sqrt_meta.h>
#include <ATen/ops/sub_meta.h>
#include <ATen/ops/tan_meta.h>
#include <ATen/ops/tanh_backward_meta.h>
#include <ATen/ops/tanh_meta.h>
#include <ATen/ops/threshold_backward_meta.h>
#include <ATen/ops/threshold_meta.h>
#include <ATen/ops/trunc_meta.h>
#include <ATen/ops/xlogy_meta.h>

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

struct Row {
  const char* name;
  Check check;
  std::vector<Formula> formulas;
  std::size_t (*choose)(Arguments) = nullptr;
  Rounded rounded = Rounded::integers;
};

std::size_t choose_rounding(Arguments arguments) {
  if (arguments.back().isNone()) return 0;
  return arguments.back().toStringView() == "trunc" ? 1 : 2;
}

std::size_t choose_gelu(Arguments arguments) {
  const std::string_view form = arguments.back().toStringView();
  TORCH_CHECK(form == "none" || form == "tanh", "approximate argument must be either none or tanh.");
  return form == "tanh" ? 1 : 0;
}

std::size_t choose_bounds(Arguments arguments) {
  if (arguments[1].isNone()) return 2;
  return arguments[2].isNone() ? 1 : 0;
}

std::size_t choose_power(Arguments arguments) {
  const Scalar exponent = arguments[1].toScalar();
  constexpr std::array kPlain = {2.0, 3.0, 0.5, -0.5};
  return static_cast<std::size_t>(std::ranges::find_if(kPlain, [&](double each) { return exponent.equal(each); }) -
                                  kPlain.begin());
}

// clang-format off
#define META(name) check_structured<at::meta::structured_##name>
#define SAME(name) {#name, META(name), {#name}}
#define BINARY(name) {#name ".Tensor", META(name##_Tensor), {#name}}
#define SCALING(name) {#name ".Tensor", META(name##_Tensor), {#name}, nullptr, Rounded::none}
#define STEPPED(name, overload) {#name "." #overload, META(name##_##overload), {#name}, nullptr, Rounded::all}
#define COMPARISON(name) STEPPED(name, Tensor), STEPPED(name, Scalar)

std::vector<Row> rows() {
  return {
      BINARY(add), BINARY(sub), SCALING(mul), SCALING(div), BINARY(copysign), BINARY(xlogy),
      STEPPED(fmod, Tensor), STEPPED(remainder, Tensor),
      BINARY(bitwise_and), BINARY(bitwise_or), BINARY(bitwise_xor), BINARY(bitwise_left_shift), BINARY(bitwise_right_shift),
      COMPARISON(eq), COMPARISON(ne), COMPARISON(lt), COMPARISON(le), COMPARISON(gt), COMPARISON(ge),
      SAME(neg), SAME(sign), SAME(signbit), SAME(reciprocal), SAME(sqrt), SAME(rsqrt), SAME(bitwise_not),
      SAME(floor), SAME(ceil), SAME(trunc), SAME(round), SAME(frac), SAME(isposinf), SAME(isneginf),
      SAME(exp), SAME(exp2), SAME(expm1), SAME(log), SAME(log2), SAME(log10), SAME(log1p), SAME(logaddexp), SAME(logaddexp2),
      SAME(sin), SAME(cos), SAME(tan), SAME(asin), SAME(acos), SAME(atan), SAME(atan2), SAME(sinc), SAME(hypot),
      SAME(sinh), SAME(cosh), SAME(tanh), SAME(asinh), SAME(acosh), SAME(atanh),
      SAME(erf), SAME(erfc), SAME(erfinv), SAME(lgamma), SAME(digamma),
      SAME(minimum), SAME(maximum), SAME(fmin), SAME(fmax), SAME(heaviside), SAME(clamp_min), SAME(clamp_max),
      SAME(addcmul), SAME(addcdiv),
      SAME(sigmoid), SAME(silu), SAME(mish), SAME(elu), SAME(leaky_relu), SAME(softplus), SAME(threshold),
      SAME(hardsigmoid), SAME(hardshrink), SAME(softshrink),
      SAME(sigmoid_backward), SAME(tanh_backward), SAME(silu_backward), SAME(softplus_backward), SAME(threshold_backward),
      SAME(hardsigmoid_backward), SAME(hardshrink_backward), SAME(softshrink_backward),
      {"sgn", META(sgn), {"sign"}},
      {"special_xlog1py", META(special_xlog1py), {"xlog1py"}},
      {"lerp.Scalar", META(lerp_Scalar), {"lerp"}},
      {"lerp.Tensor", META(lerp_Tensor), {"lerp"}},
      {"clamp_min.Tensor", META(clamp_min_Tensor), {"maximum"}},
      {"clamp_max.Tensor", META(clamp_max_Tensor), {"minimum"}},
      {"clamp", META(clamp), {"clamp", "clamp_min", "clamp_max"}, choose_bounds},
      {"clamp.Tensor", META(clamp_Tensor), {"clamp", "maximum", "minimum"}, choose_bounds},
      {"div.Tensor_mode", META(div_Tensor_mode), {"div", "div_trunc", "div_floor"}, choose_rounding},
      {"pow.Tensor_Tensor", META(pow_Tensor_Tensor), {"pow"}},
      {"pow.Tensor_Scalar", META(pow_Tensor_Scalar),
       {"(a, b) a * a", "(a, b) a * a * a", "(a, b) sqrt(a)", "(a, b) rsqrt(a)", "pow"}, choose_power},
      {"gelu", META(gelu), {"gelu", "gelu_tanh"}, choose_gelu},
      {"gelu_backward", META(gelu_backward), {"gelu_backward", "gelu_tanh_backward"}, choose_gelu},
      {"leaky_relu_backward", META(leaky_relu_backward), {"(grad, a, slope, is_result) leaky_relu_backward(grad, a, slope)"}},
      {"elu_backward", META(elu_backward),
       {"(grad, alpha, scale, input_scale, is_result, a) elu_backward(grad, a, alpha, scale, input_scale)",
        "(grad, alpha, scale, input_scale, is_result, y) elu_backward_from_result(grad, y, alpha, scale, input_scale)"},
       [](Arguments arguments) -> std::size_t { return arguments[4].toBool() ? 1 : 0; }},

      {"abs", check_by<Rule::first>, {"abs"}},
      {"relu", check_by<Rule::first>, {"relu"}},
      {"hardtanh", check_by<Rule::first>, {"hardtanh"}},
      {"hardswish", check_by<Rule::first>, {"hardswish"}},
      {"_prelu_kernel", check_by<Rule::first>, {"prelu"}},
      {"hardtanh_backward", check_by<Rule::first>, {"hardtanh_backward"}},
      {"hardswish_backward", check_by<Rule::first>, {"hardswish_backward"}},
      {"mish_backward", check_by<Rule::first>, {"mish_backward"}},
      {"native_dropout_backward", check_by<Rule::floating>, {"native_dropout_backward"}},
      {"rsub.Tensor", check_by<Rule::promoted>, {"rsub"}},
      {"floor_divide", check_by<Rule::promoted>, {"div_floor"}},
      {"pow.Scalar", check_by<Rule::promoted>, {"pow"}},
      {"remainder.Scalar_Tensor", check_by<Rule::promoted>, {"remainder"}, nullptr, Rounded::all},
      {"isnan", check_by<Rule::predicate>, {"isnan"}},
      {"logical_not", check_by<Rule::predicate>, {"logical_not"}},
      {"logical_and", check_by<Rule::predicate>, {"logical_and"}},
      {"logical_or", check_by<Rule::predicate>, {"logical_or"}},
      {"logical_xor", check_by<Rule::predicate>, {"logical_xor"}},
      {"masked_fill.Scalar", check_by<Rule::masked>, {"masked_fill"}},
      {"masked_fill.Tensor", check_by<Rule::masked>, {"masked_fill"}},
      {"where.self", check_by<Rule::selected>, {"where"}},
  };
}
// clang-format on

#undef META
#undef SAME
#undef BINARY
#undef SCALING
#undef STEPPED
#undef COMPARISON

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
      "(a, exponent, most) n = clamp(exponent, -most, most); third = trunc(n / 3); "
      "a * exp2(third) * exp2(third) * exp2(n - 2 * third)",
      {self, exponent.to(working_type(self)), most}, output);
  return output;
}

void scale_by_power_of_two_into(const Tensor& self, const Tensor& exponent, const Tensor& output) {
  store_in_out(output, scale_by_power_of_two(self, exponent));
}

const AtStart kPointwise([] {
  for (const Row& row : rows()) {
    add_forms(row.name, [row](Arguments arguments, OutputSet& outputs) {
      const at::ScalarType type = row.check(arguments, outputs);
      launch(row.formulas[row.choose == nullptr ? 0 : row.choose(arguments)], arguments, outputs.at(0), type,
             row.rounded);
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
}  // namespace vk_torch
