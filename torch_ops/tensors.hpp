#pragma once

// From ATen's tensors to the runtime's.

#include <ATen/OpMathType.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "torch_ops/device/devices.hpp"

namespace vk_torch {

using at::IntArrayRef;
using at::Scalar;
using at::Tensor;
using c10::IValue;
using Arguments = c10::ArrayRef<IValue>;
using Outputs = c10::ArrayRef<Tensor>;

/// The device has no kernel for a call. Thrown before any of its results is written, it sends the call to the CPU.
class Unsupported : public std::runtime_error {
 public:
  /// The cause is a clause for the warning, such as "its window is wider than 64".
  explicit Unsupported(const std::string& cause = "its kernel does not take these arguments") : runtime_error(cause) {}

  explicit Unsupported(at::ScalarType lacked);
};

std::optional<vktune::DType> find_dtype(at::ScalarType type);

/// Throws Unsupported if the device lacks it.
vktune::DType require_dtype(at::ScalarType type);

inline at::ScalarType scalar_type_of(vktune::DType dtype) {
  return std::ranges::find(kDtypes, dtype, &decltype(kDtypes)::value_type::second)->first;
}

/// Of f32 matrix products.
vktune::Precision allowed_precision();

/// Whether it is one that GEMM and convolution take.
bool has_matrix_dtype(const Tensor& tensor);

/// Throws PyTorch's usual error.
void require_current_device(const Tensor& tensor);

/// For a tensor on the current device. An undefined one passes.
void require_scalar_type(const Tensor& tensor, at::ScalarType type);

/// All must have one floating dtype. The name is the operator's.
void require_floats(const char* name, const Tensor& first, at::TensorList others = {});

/// The dtype of the intermediate results of an operator that is decomposed.
inline at::ScalarType working_type(const Tensor& tensor) {
  return at::toOpMathType(tensor.scalar_type());
}

inline Tensor in_working_type(const Tensor& tensor) {
  return tensor.to(working_type(tensor));
}

/// Throws Unsupported if the device lacks f64.
Tensor in_doubles(const Tensor& tensor);

/// It must be on the current device. Throws Unsupported for a dtype that the device lacks.
vktune::Tensor view(const Tensor& tensor);

/// The same, as if it had this dtype.
vktune::Tensor view_as(const Tensor& tensor, vktune::DType dtype);

inline std::optional<vktune::Tensor> optional_view(const Tensor& tensor) {
  return tensor.defined() ? std::optional(view(tensor)) : std::nullopt;
}

/// Uninitialised, on the current device.
Tensor fresh(IntArrayRef shape, at::ScalarType type, at::MemoryFormat format = at::MemoryFormat::Contiguous);

Tensor fresh_strided(IntArrayRef shape, IntArrayRef strides, at::ScalarType type);

/// With the same order of memory.
Tensor fresh_like(const Tensor& model, std::optional<at::ScalarType> type = std::nullopt);

/// Whether an operand is a number, which PyTorch may have wrapped in a CPU tensor.
inline bool is_number(const IValue& operand) {
  return !operand.isTensor() || (operand.toTensor().is_cpu() && operand.toTensor().dim() == 0);
}

Scalar scalar_of(const IValue& number);

/// As a scalar of a formula that computes in floats, or in integers.
vktune::Scalar number_of(const IValue& operand, bool is_floating);

/// Throws PyTorch's usual error for a value that overflows the dtype.
void require_room_for(const Scalar& value, at::ScalarType type);

/// A `definition` is "(names) expression", as the runtime's formulas are, but each name may stand for a tensor or a
/// number. `type` is what PyTorch computes in; by default, the first output's dtype.
vktune::Pointwise bind(std::string_view definition, Arguments operands, Outputs outputs,
                       std::optional<at::ScalarType> type = std::nullopt);

/// The same for a formula of the runtime's, whose inputs are the tensors among the operands, and its scalars the rest.
vktune::Pointwise bind_formula(std::string formula, Arguments operands, Outputs outputs, at::ScalarType type);

inline void compute(std::string_view definition, Arguments operands, Outputs outputs) {
  gpu().device.pointwise(bind(definition, operands, outputs));
}

/// Into a new tensor that has the shape of the first operand.
Tensor computed(std::string_view definition, Arguments operands, std::optional<at::ScalarType> type = std::nullopt);

/// Part of a formula: `pattern` for each index below `count`, with the index for "#" and the next one for "@".
std::string unrolled(std::string_view pattern, int count);

/// The tensor, or if it is undefined the number.
inline IValue or_number(const Tensor& tensor, double number) {
  return tensor.defined() ? IValue(tensor) : IValue(number);
}

/// 0 to count - 1, as i64.
Tensor positions(std::int64_t count);

}  // namespace vk_torch
