#include "ops/reduce/reduce_request.hpp"

#include <algorithm>
#include <cmath>

#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// The norms that need no pow have rows of their own.
std::string_view norm_kind(double p) {
  if (std::isinf(p)) return p > 0 ? "norm_inf" : "norm_minus_inf";
  if (p == 0) return "norm0";
  if (p == 1) return "norm1";
  return p == 2 ? "norm2" : "norm";
}

void check_presence(const ReduceRequest& request, const Kind& kind) {
  for (std::size_t i = 0; i < kSlots; ++i) {
    const auto& [tensor, name] = request.arguments.at(i);
    const bool is_taken = takes(kind, static_cast<Slot>(i));
    if (tensor != nullptr && !is_taken) fail<InputError>("{} has no {}", kind.name, name);
    if (tensor == nullptr && is_taken && (i == kMean || i == kRstd))
      fail<InputError>("{} needs the {} of its forward pass", kind.name, name);
    if (tensor != nullptr && kind.form == Form::normalize && !is_floating(tensor->dtype)) {
      fail<InputError>("{} must have a floating dtype, not {}", name, to_string(tensor->dtype));
    }
  }
  for (const auto& [first, second] : {std::pair(kWeight, kBias), {kMean, kRstd}}) {
    const auto& [one, one_name] = request.arguments.at(first);
    const auto& [other, other_name] = request.arguments.at(second);
    if (one != nullptr && other != nullptr && one->dtype != other->dtype) {
      fail<InputError>("{} is {} and {} is {}, but they must be alike", one_name, to_string(one->dtype), other_name,
                       to_string(other->dtype));
    }
  }
  if ((request.arguments[kRunningMean].tensor == nullptr) != (request.arguments[kRunningVar].tensor == nullptr)) {
    fail<InputError>("running_mean and running_var must be given together");
  }
}

/// The input's own strides if all tensors of its size have them, or else dense ones: the output's, if they are.
View common_view(const Kind& kind, const std::array<std::optional<View>, kSlots>& views) {
  const View& input = *views[kX];
  bool all_alike = true;
  for (std::size_t i = 0; i < kSlots; ++i) {
    if (views.at(i) && extent_of(kind, static_cast<Slot>(i)) == Extent::element)
      all_alike = all_alike && views.at(i)->has_layout_of(input);
  }
  if (all_alike) return input;
  return views[kY]->shape == input.shape && views[kY]->is_dense() ? *views[kY] : View::dense(input.dtype, input.shape);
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

ReduceLayout find_axes(const ReduceRequest& request, const Kind& kind, const View& view) {
  ReduceLayout layout{.kind = &kind, .shape = view.shape, .strides = view.strides};
  if (request.groups != 1 && kind.affine != Affine::channels) fail<InputError>("{} has no groups", kind.name);
  if (kind.affine == Affine::kept || kind.affine == Affine::channels) {
    if (view.shape.size() < 2)
      fail<InputError>("{} needs the shape [N, C, ...], not {}", kind.name, describe(view.shape));
    if (!request.axes.empty())
      fail<InputError>("{} takes no axes: its channels are dimension 1, whatever the strides", kind.name);
    if (kind.affine == Affine::channels) split_channels(layout, request.groups);
    layout.reduced = ~AxisSet(kind.affine == Affine::kept ? 0b10 : 0b11);
  } else {
    if (view.shape.empty()) layout.shape = layout.strides = {1};
    const AxisSet otherwise = kind.form == Form::reduce ? ~AxisSet() : AxisSet().set(layout.shape.size() - 1);
    layout.reduced = request.axes.empty() ? otherwise : axis_set(request.axes, layout.shape.size());
  }
  layout.parameters = parameter_axes(kind, layout.reduced, 0b110);
  return layout;
}

void check_indices_fit(const ReduceRequest& request, const ReduceLayout& layout) {
  const auto& [tensor, name] = request.arguments.at(layout.kind->form == Form::scan ? kSecond : kFirst);
  if (!layout.kind->is_indexed() || tensor == nullptr) return;
  const std::int64_t count = layout.count(layout.reduced);
  // One of two neighbours is odd, which a float that has run out of digits cannot be.
  for (std::int64_t index = std::max<std::int64_t>(count - 2, 0); index < count; ++index) {
    if (to_double(cast(tensor->dtype, index)) == static_cast<double>(index)) continue;
    fail<InputError>("{} is {}, which cannot hold positions up to {}", name, to_string(tensor->dtype), count - 1);
  }
}

/// How the kernels need a tensor to lie.
View needed_view(const View& view, Extent extent, const ReduceLayout& layout, const View& common) {
  if (extent == Extent::element) {
    if (view.shape != common.shape)
      fail<InputError>("its shape is {}, but the input's is {}", describe(view.shape), describe(common.shape));
    return {.dtype = view.dtype, .shape = common.shape, .strides = common.strides};
  }
  if (view.elements() != layout.count(extent)) {
    fail<InputError>("it needs {} elements, but its shape is {}", layout.count(extent), describe(view.shape));
  }
  return View::dense(view.dtype, view.shape);
}

}  // namespace

ReduceRequest request_of(const Reduction& operation) {
  const bool is_norm = lowercase(trim(operation.kind)) == "norm";
  ReduceRequest request{.kind = is_norm ? norm_kind(operation.p) : std::string_view(operation.kind),
                        .axes = operation.axes,
                        .parameter = is_norm ? operation.p : operation.correction};
  request.arguments[kX] = {&operation.input, "input"};
  request.arguments[kFirst] = {&operation.output, "output"};
  request.arguments[kSecond] = {given(operation.second), "second"};
  return request;
}

ReduceRequest request_of(const Scan& operation) {
  ReduceRequest request{.form = Form::scan, .kind = operation.kind, .axes = {operation.axis}};
  request.arguments[kX] = {&operation.input, "input"};
  request.arguments[kY] = {&operation.output, "output"};
  request.arguments[kSecond] = {given(operation.indices), "indices"};
  return request;
}

ReduceRequest request_of(const Normalization& operation) {
  ReduceRequest request{.form = Form::normalize,
                        .kind = operation.kind,
                        .axes = operation.axes,
                        .groups = operation.groups,
                        .parameter = operation.epsilon,
                        .momentum = operation.momentum};
  request.arguments[kX] = {&operation.input, "input"};
  request.arguments[kWeight] = {given(operation.weight), "weight"};
  request.arguments[kBias] = {given(operation.bias), "bias"};
  request.arguments[kY] = {&operation.output, "output"};
  request.arguments[kFirst] = {given(operation.mean), "mean"};
  request.arguments[kSecond] = {given(operation.rstd), "rstd"};
  request.arguments[kRunningMean] = {given(operation.running_mean), "running_mean"};
  request.arguments[kRunningVar] = {given(operation.running_var), "running_var"};
  return request;
}

ReduceRequest request_of(const NormalizationBackward& operation) {
  ReduceRequest request{.form = Form::normalize,
                        .is_backward = true,
                        .kind = operation.kind,
                        .axes = operation.axes,
                        .groups = operation.groups};
  if (operation.fixed_statistics) {
    if (lowercase(trim(operation.kind)) != "batch_norm") fail<InputError>("only batch_norm has fixed_statistics");
    request.kind = "fixed_batch_norm";
  }
  request.arguments[kX] = {&operation.input, "input"};
  request.arguments[kDy] = {&operation.grad_output, "grad_output"};
  request.arguments[kWeight] = {given(operation.weight), "weight"};
  request.arguments[kMean] = {given(operation.mean), "mean"};
  request.arguments[kRstd] = {given(operation.rstd), "rstd"};
  request.arguments[kY] = {&operation.grad_input, "grad_input"};
  request.arguments[kFirst] = {given(operation.grad_weight), "grad_weight"};
  request.arguments[kSecond] = {given(operation.grad_bias), "grad_bias"};
  return request;
}

CheckedRequest check_request(const ReduceRequest& request) {
  const Kind& kind = find_kind(request.kind, request.is_backward, std::array{request.form});
  check_presence(request, kind);
  CheckedRequest checked;
  for (std::size_t i = 0; i < kSlots; ++i) {
    if (request.arguments.at(i).tensor != nullptr) checked.given.at(i) = request.arguments.at(i).view(i >= kY);
  }
  const View common = common_view(kind, checked.given);
  checked.layout = find_axes(request, kind, common);
  check_indices_fit(request, checked.layout);
  for (std::size_t i = 0; i < kSlots; ++i) {
    if (!checked.given.at(i)) continue;
    const View& view = *checked.given.at(i);
    const View needed = with_context(request.arguments.at(i).name, [&] {
      return needed_view(view, extent_of(kind, static_cast<Slot>(i)), checked.layout, common);
    });
    if (!view.has_layout_of(needed)) checked.needed.at(i) = needed;
    checked.layout.operands.at(i) = {.dtype = view.dtype, .address = checked.needed.at(i) ? 0 : view.address};
  }
  if (checked.given[kRunningMean] && checked.layout.count(checked.layout.reduced) < 2) {
    fail<InputError>("running statistics need more than one value in a channel, but the shape is {}",
                     describe(common.shape));
  }
  return checked;
}

}  // namespace vktune
