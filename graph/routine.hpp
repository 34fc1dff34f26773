#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/dispatch/submission.hpp"
#include "vktune/fill.hpp"

namespace vktune::graph {

/// In place of the number of a value, a buffer or a tensor.
constexpr std::size_t kNone = SIZE_MAX;

/// Those that a routine reads, then those that it writes.
using Tensors = std::span<const std::optional<Tensor>>;
using Draws = std::span<const Draw>;

/// How a routine's kernel takes an epilogue or a producer.
struct Host {
  /// Nothing if the tensors do not lie as the kernel needs.
  std::function<std::optional<Call>(Tensors)> describe;
  std::vector<std::size_t> operands;  // the tensor for each operand of that call
  std::size_t own = 0;                // the tensor that the formula replaces
  std::vector<Scalar> scalars;
  std::string signature;  // all that the call depends on beside the tensors
};

/// One operation of the runtime, without its tensors.
struct Routine {
  std::string name;
  std::function<void(Submission&, Tensors, Draws)> add;

  /// The strides of the copy that it wants in place of an input. Nothing if it takes the input as it lies.
  std::function<std::optional<Sizes>(std::size_t input, const View& view)> relayout{};

  /// Outputs that must start as a copy of an input, which it then leaves alone: the input's number, and the output's.
  std::vector<std::pair<std::size_t, std::size_t>> updates{};

  std::optional<Host> host{};
  bool is_random = false;
  bool writes_rows_anywhere = false;  // only the last axis of an output must be contiguous
};

using RoutinePtr = std::shared_ptr<const Routine>;

/// Launches a call that only graphs make. `operands` has the tensor for each of its operands.
void add_call(Submission& submission, std::string_view signature, Tensors tensors,
              std::span<const std::size_t> operands, const std::function<Call()>& describe,
              std::vector<Scalar> scalars = {});

/// One that is known to be there.
const Tensor& tensor_at(Tensors tensors, std::size_t index);

}  // namespace vktune::graph
