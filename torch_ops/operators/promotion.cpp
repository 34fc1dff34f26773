#include "torch_ops/operators/promotion.hpp"

#include <ATen/Dispatch.h>
#include <ATen/ExpandUtils.h>
#include <ATen/native/TypeProperties.h>

namespace vk_torch {
namespace {

class Elementwise : public at::TensorIteratorBase {
 public:
  at::ScalarType shape(Arguments arguments, Rule rule) {
    at::TensorIteratorConfig config;
    config.allow_cpu_scalars(true).check_all_same_dtype(false).add_output(maybe_get_output(0));
    at::native::ResultTypeState state;
    bool has_number = false;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const bool is_mask = (rule == Rule::masked && i == 1) || (rule == Rule::selected && i == 0);
      const bool counts = rule == Rule::first || rule == Rule::floating || rule == Rule::masked ? i == 0 : !is_mask;
      if (!arguments[i].isTensor()) {
        if (counts && i == 0) state = at::native::update_result_type_state(arguments[i].toScalar(), state);
        continue;
      }
      const Tensor& each = arguments[i].toTensor();
      TORCH_CHECK(!is_mask || each.scalar_type() == at::kBool || each.scalar_type() == at::kByte,
                  "expected a boolean mask, but got ", each.scalar_type());
      if (counts) state = at::native::update_result_type_state(each, state);
      // The iterator takes one number at most.
      if (!is_number(arguments[i]) || !std::exchange(has_number, true)) config.add_const_input(each);
    }
    at::ScalarType common = at::native::result_type(state);
    if (rule == Rule::floating && c10::isIntegralType(common, true)) common = c10::get_default_dtype_as_scalartype();
    if (c10::isComplexType(common)) throw Unsupported(common);
    const at::ScalarType result = rule == Rule::predicate ? at::kBool : common;
    const Tensor& given = maybe_get_output(0);
    TORCH_CHECK(!given.defined() || c10::canCast(result, given.scalar_type()), "result type ", result,
                " can't be cast to the desired output type ", given.scalar_type());
    if (!given.defined()) config.declare_static_dtype_and_device(result, {kVk, current_device()});
    build(config);
    return common;
  }
};

/// Unlike other operators' results, a new one of masked_fill is contiguous.
void prepare_masked_fill(const Tensor& self, const Tensor& mask, const IValue& value, OutputSet& outputs) {
  TORCH_CHECK(!value.isTensor() || value.toTensor().dim() == 0,
              "masked_fill only supports a 0-dimensional value tensor, but got tensor with ", value.toTensor().dim(),
              " dimension(s).");
  if (is_number(value) || value.toTensor().is_complex()) require_room_for(scalar_of(value), self.scalar_type());
  if (!outputs.at(0).defined())
    outputs.shape(0, at::infer_size_dimvector(self.sizes(), mask.sizes()), {}, self.options());
}

/// As a cast to `type` leaves it: wrapped around, or rounded.
IValue narrowed(const Scalar& number, at::ScalarType type) {
  if (type == at::kHalf) return static_cast<float>(at::Half(static_cast<float>(number.toDouble())));
  if (type == at::kBFloat16) return static_cast<float>(at::BFloat16(static_cast<float>(number.toDouble())));
  if (!c10::isIntegralType(type, /*includeBool=*/false) || !number.isIntegral(/*includeBool=*/false)) return number;
  const std::uint64_t bits = number.isUnsigned() ? number.toUInt64() : static_cast<std::uint64_t>(number.toLong());
  return AT_DISPATCH_INTEGRAL_TYPES(type, "narrowed", [&] { return Scalar(static_cast<scalar_t>(bits)); });
}

/// PyTorch casts a number that stands for a tensor, as a first argument does. Any other must fit.
void prepare_number(IValue& number, at::ScalarType type, bool is_stepped, bool is_first) {
  if (is_stepped || ((number.isTensor() || is_first) && !c10::isFloatingType(type))) {
    number = narrowed(scalar_of(number), type);
  } else if (number.isInt() && !std::in_range<std::int32_t>(number.toInt()) &&
             c10::isIntegralType(type, /*includeBool=*/false)) {
    require_room_for(number.toScalar(), type);
  }
}

/// Whether the runtime could give another result with the tensor as it is.
bool needs_cast(at::ScalarType own, at::ScalarType type, bool is_stepped) {
  if (own == type || own == at::kBool) return false;
  require_dtype(own);
  if (c10::isReducedFloatingType(type)) return is_stepped || own != at::kFloat;
  return c10::promoteTypes(own, type) != type;
}

}  // namespace

at::ScalarType shape_by(Rule rule, Arguments arguments, OutputSet& outputs) {
  if (rule == Rule::masked)
    prepare_masked_fill(arguments[0].toTensor(), arguments[1].toTensor(), arguments[2], outputs);
  return Shaper<Elementwise>(outputs).shape(arguments, rule);
}

void launch(const Formula& formula, Arguments arguments, const Tensor& output, at::ScalarType type, Rounded rounded) {
  if (output.numel() == 0) return;
  require_dtype(type);
  c10::SmallVector<IValue, 6> operands;
  const bool is_stepped = rounded == Rounded::all;
  const at::ScalarType operand_type = rounded == Rounded::none ? at::toOpMathType(type) : type;
  bool has_type = c10::elementSize(type) < 8;
  for (const IValue& each : arguments) {
    // isScalar leaves out the integers from 2^63 on.
    if (!each.isTensor() && !each.isScalar() && !each.isUnsigned()) continue;
    IValue& operand = operands.emplace_back(each);
    if (is_number(each)) {
      prepare_number(operand, type, is_stepped, /*is_first=*/&each == arguments.begin());
      continue;
    }
    if (needs_cast(each.toTensor().scalar_type(), type, is_stepped)) operand = each.toTensor().to(operand_type);
    has_type = has_type || operand.toTensor().scalar_type() == type;
  }
  // The runtime computes in 64 bits only if an input has them.
  for (IValue& operand : operands) {
    if (!has_type && !is_number(operand)) operand = operand.toTensor().to(type);
  }
  // It never computes in fewer than 32, so a narrow result is stored before it is widened.
  const bool is_widened =
      c10::elementSize(type) < 4 && output.scalar_type() != type && output.scalar_type() != at::kBool;
  const Tensor result = is_widened ? fresh_like(output, type) : output;
  gpu().device.pointwise(formula.bind(operands, result, type));
  if (is_widened) output.copy_(result);
}

}  // namespace vk_torch
