#include "torch_ops/tensors.hpp"

#include <ATen/Context.h>
#include <ATen/Dispatch.h>
#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/ops/_local_scalar_dense_native.h>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/device/memory.hpp"

namespace vk_torch {
namespace {

constexpr c10::DispatchKeySet kVkKeys(c10::DispatchKey::PrivateUse1);

/// Moves the names of the numbers behind a semicolon.
std::string formula_for(std::string_view definition, Arguments operands) {
  std::string formula = "(";
  std::string numbers;
  std::size_t end = 0;
  for (const IValue& operand : operands) {
    const std::size_t start = end + 1;
    end = definition.find_first_of(",)", start);
    const std::string_view name = definition.substr(start, end - start);
    if (is_number(operand)) {
      numbers += numbers.empty() ? ';' : ',';
      numbers += name;
    } else {
      if (formula.size() > 1) formula += ',';
      formula += name;
    }
  }
  formula.append(numbers).append(definition.substr(end));
  return formula;
}

std::string why_lacked(at::ScalarType type) {
  const std::string name(c10::getDtypeNames(type).first);
  const bool needs_feature = std::ranges::count(kDtypes, type, &decltype(kDtypes)::value_type::first) > 0;
  return needs_feature ? "this device lacks the Vulkan feature for " + name : "vk has no kernels for " + name;
}

}  // namespace

vktune::Scalar number_of(const IValue& operand, bool is_floating) {
  const Scalar value = scalar_of(operand);
  if (value.isComplex()) throw Unsupported(value.type());
  if (is_floating || value.isFloatingPoint()) return value.toDouble();
  return value.toLong();
}

Unsupported::Unsupported(at::ScalarType lacked) : runtime_error(why_lacked(lacked)) {}

std::optional<vktune::DType> find_dtype(at::ScalarType type) {
  return gpu().dtype_for(type);
}

vktune::DType require_dtype(at::ScalarType type) {
  const std::optional<vktune::DType> dtype = find_dtype(type);
  if (!dtype) throw Unsupported(type);
  return *dtype;
}

bool has_matrix_dtype(const Tensor& tensor) {
  return vktune::detail::computes_in_f32(find_dtype(tensor.scalar_type()).value_or(vktune::DType::f64));
}

/// From the settings of the back ends, since asking for the common one throws once a program has set one of those.
vktune::Precision allowed_precision() {
  const auto of = [](at::Float32Backend backend) {
    return at::globalContext().float32Precision(backend, at::Float32Op::MATMUL);
  };
  if (of(at::Float32Backend::CUDA) != at::Float32Precision::TF32) return vktune::Precision::highest;
  return of(at::Float32Backend::MKLDNN) == at::Float32Precision::BF16 ? vktune::Precision::medium
                                                                      : vktune::Precision::high;
}

void require_current_device(const Tensor& tensor) {
  const c10::Device current(kVk, current_device());
  TORCH_CHECK(tensor.device() == current,
              "Expected all tensors to be on the same device, but found at least two devices, ", current, " and ",
              tensor.device(), "!");
}

void require_scalar_type(const Tensor& tensor, at::ScalarType type) {
  if (!tensor.defined()) return;
  require_current_device(tensor);
  TORCH_CHECK(tensor.scalar_type() == type, "expected scalar type ", type, " but found ", tensor.scalar_type());
}

void require_floats(const char* name, const Tensor& first, at::TensorList others) {
  require_current_device(first);
  if (first.is_complex()) throw Unsupported(first.scalar_type());
  TORCH_CHECK_NOT_IMPLEMENTED(first.is_floating_point(), '"', name, "\" not implemented for '", first.scalar_type(),
                              "'");
  for (const Tensor& other : others) require_scalar_type(other, first.scalar_type());
}

Tensor in_doubles(const Tensor& tensor) {
  require_dtype(tensor.scalar_type());
  require_dtype(at::kDouble);
  return tensor.to(at::kDouble);
}

vktune::Tensor view(const Tensor& tensor) {
  return view_as(tensor, require_dtype(tensor.scalar_type()));
}

vktune::Tensor view_as(const Tensor& tensor, vktune::DType dtype) {
  require_current_device(tensor);
  note_for_capture(tensor.storage());
  return {.data = span_of(gpu(), tensor.storage().data(), tensor.storage().nbytes()),
          .dtype = dtype,
          .shape = tensor.sizes().vec(),
          .strides = tensor.strides().vec(),
          .offset = tensor.storage_offset()};
}

Tensor fresh(IntArrayRef shape, at::ScalarType type, at::MemoryFormat format) {
  return at::detail::empty_generic(shape, device_allocator(), kVkKeys, type, format);
}

Tensor fresh_strided(IntArrayRef shape, IntArrayRef strides, at::ScalarType type) {
  return at::detail::empty_strided_generic(shape, strides, device_allocator(), kVkKeys, type);
}

Tensor fresh_like(const Tensor& model, std::optional<at::ScalarType> type) {
  const auto make = [&](IntArrayRef strides) {
    return fresh_strided(model.sizes(), strides, type.value_or(model.scalar_type()));
  };
  return model.is_non_overlapping_and_dense() ? make(model.strides())
                                              : make(at::infer_dense_strides(model.sizes(), model.strides()));
}

Scalar scalar_of(const IValue& number) {
  if (!number.isTensor()) return number.toScalar();
  const Tensor& tensor = number.toTensor();
  // PyTorch's own wrapper is plain memory, and needs no trip through the dispatcher.
  return tensor.unsafeGetTensorImpl()->is_wrapped_number() && tensor.is_cpu()
             ? at::native::_local_scalar_dense_cpu(tensor)
             : tensor.item();
}

void require_room_for(const Scalar& value, at::ScalarType type) {
  require_dtype(type);
  AT_DISPATCH_ALL_TYPES_AND3(at::kBool, at::kHalf, at::kBFloat16, type, "fill", [&] { value.to<scalar_t>(); });
}

vktune::Pointwise bind_formula(std::string formula, Arguments operands, Outputs outputs, at::ScalarType type) {
  vktune::Pointwise operation{.formula = std::move(formula)};
  operation.inputs.reserve(operands.size());
  for (const IValue& operand : operands) {
    if (is_number(operand)) {
      operation.scalars.push_back(number_of(operand, c10::isFloatingType(type)));
    } else {
      operation.inputs.push_back(view(operand.toTensor()));
    }
  }
  operation.outputs.reserve(outputs.size());
  for (const Tensor& output : outputs) operation.outputs.push_back(view(output));
  return operation;
}

vktune::Pointwise bind(std::string_view definition, Arguments operands, Outputs outputs,
                       std::optional<at::ScalarType> type) {
  return bind_formula(formula_for(definition, operands), operands, outputs,
                      type.value_or(outputs.front().scalar_type()));
}

Tensor computed(std::string_view definition, Arguments operands, std::optional<at::ScalarType> type) {
  Tensor output = fresh_like(operands.front().toTensor(), type);
  compute(definition, operands, output);
  return output;
}

std::string unrolled(std::string_view pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    for (const char each : pattern)
      text += each == '#' || each == '@' ? std::to_string(i + static_cast<int>(each == '@')) : std::string(1, each);
  }
  return text;
}

Tensor positions(std::int64_t count) {
  Tensor output = fresh({count}, at::kLong);
  gpu().device.sequence({.output = view(output)});
  return output;
}

}  // namespace vk_torch
