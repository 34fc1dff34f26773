#pragma once

#include <memory_resource>
#include <utility>
#include <vector>

#include "runtime/dispatch/description.hpp"
#include "runtime/dispatch/placement.hpp"
#include "runtime/dispatch/submission.hpp"

namespace vktune {

/// The values of a launch's scalars, under the names of the shaders' arguments.
struct Scalars {
  std::span<const Scalar> defaults;  // the call's, which stay if none is added
  std::pmr::vector<std::pair<const char*, Scalar>> named;
  std::vector<DrawnScalar> drawn{};

  void add(const char* name, Scalar value) { named.emplace_back(name, value); }

  void add(const char* name, const Draw& draw, Scalar (*derive)(const Draw&)) {
    drawn.push_back({.index = named.size(), .draw = draw, .derive = derive});
    add(name, derive(draw));
  }
};

/// What a folder of ops/ implements. docs/operations.md walks through one. All members throw InputError.
class Operation {
 public:
  virtual ~Operation() = default;

  /// Lists its tensors and options. It runs for every call, so it checks nothing.
  virtual void describe(Description& description) const = 0;

  /// Checks the shapes, asks for the layouts that its kernels need, and returns their call. It runs once for each
  /// description, and must take strides and alignments from the placement. Operands are matched to tensors by name.
  virtual Call call(Placement& /*placement*/) const { return {}; }

  /// It runs for every call, after `call` has accepted the description.
  virtual void set_scalars(Scalars& /*scalars*/) const {}

  /// Whether the kernels may write over a tensor that they read. If not, they read a copy.
  virtual bool may_overlap(const TensorSlot& /*written*/, const TensorSlot& /*read*/) const { return false; }

  /// One that is made of other operations adds those instead.
  virtual void add_to(Submission& submission) const { add_call_to(submission); }

  /// Adds its own call, with the copies that it needs.
  void add_call_to(Submission& submission) const;
};

/// Runs it as `Device` does. `name` opens the message of an error.
void run_operation(Dispatcher& dispatcher, std::string_view name, const Operation& operation);

/// The call that it would make. It may have no spans.
Call call_of(const Operation& operation, const DeviceInfo& device);

void add_copy(Submission& submission, const Tensor& target, const Tensor& source);

}  // namespace vktune
