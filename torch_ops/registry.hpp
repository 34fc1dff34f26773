#pragma once

// Every kernel is registered boxed, behind one wrapper that picks the device, translates errors and falls back. A
// kernel is a plain function of the schema's leading arguments. An absent tensor is undefined, and an absent list
// empty.

#include <ATen/core/IListRef.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <functional>
#include <span>
#include <string>
#include <tuple>

#include "torch_ops/tensors.hpp"

namespace vk_torch {

using Results = c10::SmallVector<IValue, 4>;
using Body = std::function<void(Arguments arguments, Results& results)>;

/// Where a call goes when its kernel throws Unsupported.
enum class Otherwise : std::uint8_t { cpu, composite };

/// It lasts as long as the process.
torch::Library& new_library(const char* name_space, c10::DispatchKey key);

inline bool is_written(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

/// That of the first vk tensor.
std::optional<c10::Device> find_device(Arguments arguments);

/// For a name such as "add.Tensor". Null if this PyTorch has no such operator.
const c10::FunctionSchema* find_schema(const std::string& name);

/// The full names of an operator's overloads.
std::vector<std::string> overloads_of(const std::string& base);

/// The forms of a functional operator that write to `self`, and to `out`. The name is empty if there is none.
enum class Form : std::uint8_t { in_place, out };
std::string find_form(const std::string& name, Form form);

/// It does nothing for an operator that this PyTorch lacks.
void add_body(const std::string& name, Body body, Otherwise otherwise = Otherwise::cpu);

/// Serves an operator by another of the same arguments.
void add_alias(const std::string& name, const std::string& other);

/// Resizes `out`, and copies.
void store_in_out(const Tensor& out, const Tensor& result);

/// Whether PyTorch lets an operator's `out` share memory with its inputs.
enum class Overlap : std::uint8_t { allowed, refused };

/// Serves an `out` form by a copy of the results of the functional one.
void add_out_form(const std::string& name, const Body& functional, Overlap overlap = Overlap::allowed);

void add_with_out_form(const std::string& name, const Body& body, Overlap overlap = Overlap::allowed);

const Tensor& tensor_or_undefined(const IValue& value);

/// Gives a parameter of this type, or a temporary that converts to it.
template <typename Parameter>
decltype(auto) unpack(const IValue& value) {
  using Type = std::remove_cvref_t<Parameter>;
  struct OptionalScalar {
    std::optional<Scalar> number;
    operator at::OptionalScalarRef() const { return number ? at::OptionalScalarRef(*number) : at::OptionalScalarRef(); }
  };
  if constexpr (std::is_same_v<Type, IValue>) {
    return value;
  } else if constexpr (std::is_same_v<Type, Tensor>) {
    return tensor_or_undefined(value);
  } else if constexpr (std::is_same_v<Type, at::OptionalTensorRef>) {
    return tensor_or_undefined(value).defined() ? at::OptionalTensorRef(value.toTensor()) : at::OptionalTensorRef();
  } else if constexpr (std::is_same_v<Type, IntArrayRef>) {
    return value.isNone() ? at::DimVector() : value.toDimVector();
  } else if constexpr (std::is_same_v<Type, at::OptionalIntArrayRef>) {
    return value.to<c10::OptionalArray<std::int64_t>>();
  } else if constexpr (std::is_same_v<Type, at::OptionalScalarRef>) {
    return OptionalScalar{value.toOptional<Scalar>()};
  } else if constexpr (std::is_same_v<Type, at::TensorList> || std::is_same_v<Type, at::ITensorListRef>) {
    return value.toTensorVector();
  } else if constexpr (std::is_same_v<Type, std::optional<std::string_view>>) {
    return value.isNone() ? Type() : Type(value.toStringView());
  } else {
    return value.to<Type>();
  }
}

/// Calls `function` with the arguments as these parameters.
template <typename... Parameters, typename Function>
decltype(auto) call_unpacked(const Function& function, Arguments arguments) {
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) -> decltype(auto) {
    return function(unpack<Parameters>(arguments[Index])...);
  }(std::index_sequence_for<Parameters...>());
}

template <typename Result, typename... Parameters>
Body boxed(Result (*function)(Parameters...)) {
  return [function](Arguments arguments, Results& results) {
    if constexpr (std::is_void_v<Result>) {
      call_unpacked<Parameters...>(function, arguments);
    } else if constexpr (requires { sizeof(std::tuple_size<Result>); }) {
      std::apply([&](auto&&... each) { (results.emplace_back(std::forward<decltype(each)>(each)), ...); },
                 call_unpacked<Parameters...>(function, arguments));
    } else {
      results.emplace_back(call_unpacked<Parameters...>(function, arguments));
    }
  };
}

/// A lambda must capture nothing. If the function returns nothing, the operator returns the tensors that it writes to.
template <typename Function>
void add(const std::string& name, Function function, Overlap overlap = Overlap::allowed) {
  add_with_out_form(name, boxed(+function), overlap);
}

/// Counts an operator that is about to run on the CPU. It warns once for each cause, or throws, as VKTUNE_FALLBACK
/// says.
void note_fallback(const std::string& name, const Unsupported& cause);

void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack, const Unsupported& cause);

c10::Dict<std::string, std::int64_t> fallback_counts();

}  // namespace vk_torch
