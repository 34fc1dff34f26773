#include "runtime/dispatch/placement.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {

void Placed::copy_as(const Sizes& strides) {
  view.strides = strides;
  view.address = 0;
  is_copied = true;
}

const View& Placed::require(const Sizes& strides) {
  if (!view.has_layout_of({.shape = view.shape, .strides = strides})) copy_as(strides);
  return view;
}

void Placed::expect(const Sizes& shape, DType dtype) const {
  if (view.shape == shape && view.dtype == dtype) return;
  fail<InputError>("{} is {} {}, but must be {} {}", slot.label(), to_string(view.dtype), describe(view.shape),
                   to_string(dtype), describe(shape));
}

Placement::Placement(const Description& description, const DeviceInfo& device) : device_(&device) {
  for (const TensorSlot& slot : description.slots()) {
    const auto checked_view = [&] {
      View view = slot.tensor == nullptr ? absent_view() : View::of(*slot.tensor);
      if (slot.is_written()) view.require_distinct_elements();
      return view;
    };
    tensors_.push_back({.slot = slot, .view = with_lazy_context([&] { return slot.label(); }, checked_view)});
  }
}

bool Placement::has_copies() const {
  return std::ranges::any_of(tensors_, &Placed::is_copied);
}

Placed* Placement::find(std::string_view operand) {
  const auto found = std::ranges::find_if(tensors_, [&](const Placed& each) { return each.slot.operand == operand; });
  return found == tensors_.end() || found->slot.tensor == nullptr ? nullptr : &*found;
}

Placed& Placement::at(std::string_view operand) {
  Placed* const found = find(operand);
  if (found == nullptr) fail("the operation describes no operand {}", quote(operand));
  return *found;
}

std::vector<View> Placement::views(std::string_view operand) const {
  std::vector<View> all;
  for (const Placed& each : tensors_) {
    if (each.slot.operand == operand && each.slot.tensor != nullptr) all.push_back(each.view);
  }
  return all;
}

Call Placement::untuned_call(std::string kernel) const {
  Call call{.kernel = std::move(kernel)};
  for (const auto& [slot, view, is_copied] : tensors_) add_tensor(call, view.operand(slot.operand, slot.is_written()));
  return call;
}

}  // namespace vktune
