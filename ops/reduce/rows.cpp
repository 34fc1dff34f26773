// Checks the tensors of a reduction, a scan or a normalisation, and finds how its rows lie.

#include "ops/reduce/reduce.hpp"

#include <algorithm>

#include "ops/reduce/reduce_call.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

/// Null for those that are absent.
using RowTensors = std::array<Placed*, kSlots>;

void check_presence(const RowTensors& tensors, const Kind& kind) {
  for (std::size_t i = 0; i < kSlots; ++i) {
    const Placed* const tensor = tensors.at(i);
    const bool is_taken = takes(kind, static_cast<Slot>(i));
    if (tensor != nullptr && !is_taken) fail<InputError>("{} has no {}", kind.name, tensor->slot.name);
    if (tensor == nullptr && is_taken && (i == kMean || i == kRstd))
      fail<InputError>("{} needs the {} of its forward pass", kind.name, kSlotNames.at(i));
    if (tensor != nullptr && kind.form == Form::normalize && !is_floating(tensor->view.dtype))
      fail<InputError>("{} must have a floating dtype, not {}", tensor->slot.name, to_string(tensor->view.dtype));
  }
  for (const auto& [one, other] : {std::pair(tensors[kWeight], tensors[kBias]), {tensors[kMean], tensors[kRstd]}}) {
    if (one != nullptr && other != nullptr && one->view.dtype != other->view.dtype) {
      fail<InputError>("{} is {} and {} is {}, but they must be alike", one->slot.name, to_string(one->view.dtype),
                       other->slot.name, to_string(other->view.dtype));
    }
  }
  if ((tensors[kRunningMean] == nullptr) != (tensors[kRunningVar] == nullptr))
    fail<InputError>("running_mean and running_var must be given together");
}

/// The input's own strides if all tensors of its size have them, or else dense ones: the output's, if they are.
View common_view(const Kind& kind, const RowTensors& tensors) {
  const View& input = tensors[kX]->view;
  bool all_alike = true;
  for (std::size_t i = 0; i < kSlots; ++i) {
    if (tensors.at(i) != nullptr && extent_of(kind, static_cast<Slot>(i)) == Extent::element)
      all_alike = all_alike && tensors.at(i)->view.has_layout_of(input);
  }
  if (all_alike) return input;
  const View& output = tensors[kY]->view;
  return output.shape == input.shape && output.is_dense() ? output : View::dense(input.dtype, input.shape);
}

/// A group norm's channels become two axes: the groups, and the channels within one.
void split_channels(ReduceLayout& layout, std::int64_t groups) {
  if (groups < 1 || layout.shape[1] % groups != 0)
    fail<InputError>("{} channels do not divide into {} groups", layout.shape[1], groups);
  layout.shape[1] /= groups;
  layout.shape.insert(layout.shape.begin() + 1, groups);
  layout.strides.insert(layout.strides.begin() + 1, layout.strides[1] * layout.shape[2]);
  count_elements(layout.shape);
}

ReduceLayout find_axes(const RowOptions& options, const Kind& kind, const View& view) {
  ReduceLayout layout{.kind = &kind, .shape = view.shape, .strides = view.strides};
  if (options.groups != 1 && kind.affine != Affine::channels) fail<InputError>("{} has no groups", kind.name);
  if (kind.affine == Affine::kept || kind.affine == Affine::channels) {
    if (view.shape.size() < 2)
      fail<InputError>("{} needs the shape [N, C, ...], not {}", kind.name, describe(view.shape));
    if (!options.axes.empty())
      fail<InputError>("{} takes no axes: its channels are dimension 1, whatever the strides", kind.name);
    if (kind.affine == Affine::channels) split_channels(layout, options.groups);
    layout.reduced = ~AxisSet(kind.affine == Affine::kept ? 0b10 : 0b11);
  } else {
    if (view.shape.empty()) layout.shape = layout.strides = Sizes(1, 1);
    const AxisSet otherwise = kind.form == Form::reduce ? ~AxisSet() : AxisSet().set(layout.shape.size() - 1);
    layout.reduced = options.axes.empty() ? otherwise : axis_set(options.axes, layout.shape.size());
  }
  layout.parameters = parameter_axes(kind, layout.reduced, 0b110);
  return layout;
}

void check_indices_fit(const RowTensors& tensors, const ReduceLayout& layout) {
  const Placed* const indices = tensors.at(layout.kind->form == Form::scan ? kSecond : kFirst);
  if (!layout.kind->is_indexed() || indices == nullptr) return;
  const DType dtype = indices->view.dtype;
  const std::int64_t count = layout.count(layout.reduced);
  // One of two neighbours is odd, which a float that has run out of digits cannot be.
  for (std::int64_t index = std::max<std::int64_t>(count - 2, 0); index < count; ++index) {
    if (to_double(cast(dtype, index)) == static_cast<double>(index)) continue;
    fail<InputError>("{} is {}, which cannot hold positions up to {}", indices->slot.name, to_string(dtype), count - 1);
  }
}

const View& conform(Placed& tensor, Extent extent, const ReduceLayout& layout, const View& common) {
  const View& view = tensor.view;
  if (extent == Extent::element && view.shape != common.shape) {
    fail<InputError>("{}: its shape is {}, but the input's is {}", tensor.slot.name, describe(view.shape),
                     describe(common.shape));
  }
  if (extent != Extent::element && view.elements() != layout.count(extent)) {
    fail<InputError>("{}: it needs {} elements, but its shape is {}", tensor.slot.name, layout.count(extent),
                     describe(view.shape));
  }
  return extent == Extent::element ? tensor.require(common.strides) : tensor.require_row_major();
}

}  // namespace

Call rows_call(const RowOptions& options, Placement& placement) {
  const Kind& kind = find_kind(options.kind, options.is_backward, std::array{options.form});
  RowTensors tensors;
  std::ranges::transform(kSlotNames, tensors.begin(), [&](const char* operand) { return placement.find(operand); });
  check_presence(tensors, kind);
  const View common = common_view(kind, tensors);
  ReduceLayout layout = find_axes(options, kind, common);
  check_indices_fit(tensors, layout);
  for (std::size_t i = 0; i < kSlots; ++i) {
    if (tensors.at(i) == nullptr) continue;
    const View& view = conform(*tensors.at(i), extent_of(kind, static_cast<Slot>(i)), layout, common);
    layout.operands.at(i) = {.dtype = view.dtype, .address = view.address};
  }
  if (tensors[kRunningMean] != nullptr && layout.count(layout.reduced) < 2) {
    fail<InputError>("running statistics need more than one value in a channel, but the shape is {}",
                     describe(common.shape));
  }
  return reduce_call(layout, reduce_problem(layout));
}

}  // namespace vktune
