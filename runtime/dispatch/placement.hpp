#pragma once

#include <string>
#include <vector>

#include "generator/device_info.hpp"
#include "runtime/dispatch/description.hpp"

namespace vktune {

/// A tensor of a call that is being planned.
struct Placed {
  TensorSlot slot;
  View view;               // as the kernels will see it; it has no elements if the tensor is absent
  bool is_copied = false;  // whether they work on a copy

  /// Has the kernels work on an aligned copy with these strides, which leave no gaps.
  void copy_as(const Sizes& strides);

  /// The same, unless it has these strides already.
  const View& require(const Sizes& strides);
  const View& require_row_major() { return require(dense_strides(view.shape)); }

  /// Throws InputError unless it has this shape and dtype.
  void expect(const Sizes& shape, DType dtype) const;
};

/// How an operation's tensors lie. The operation says here which layouts its kernels need: dispatch then copies the
/// tensors that lie otherwise, and a graph stores them as they are needed.
class Placement {
 public:
  /// Checks all but the spans. Throws InputError.
  Placement(const Description& description, const DeviceInfo& device);

  const DeviceInfo& device() const { return *device_; }

  /// In the order of the description.
  std::span<Placed> tensors() { return tensors_; }
  bool has_copies() const;

  /// These go by the operand's name. The first gives null for a tensor that is absent, where the second throws.
  Placed* find(std::string_view operand);
  Placed& at(std::string_view operand);
  std::vector<View> views(std::string_view operand) const;

  /// Starts a call of a template that has no parameters, with an operand for each tensor; see
  /// templates/common/untuned.glsl. It still needs `count`, WIDE and `declare_types`.
  Call untuned_call(std::string kernel) const;

 private:
  const DeviceInfo* device_;
  std::vector<Placed> tensors_;
};

inline View absent_view() {
  return View::dense(DType::f32, {0});
}

/// The view of an operand, which has no elements if it is absent.
inline View view_or_absent(Placement& placement, std::string_view operand) {
  const Placed* const placed = placement.find(operand);
  return placed == nullptr ? absent_view() : placed->view;
}

}  // namespace vktune
