#include "ops/sample/sample_call.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "support/arithmetic.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

Sizes joined_sizes(std::initializer_list<Sizes> parts) {
  Sizes all;
  for (const Sizes& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Sizes reciprocals_of(Sizes sizes) {
  std::ranges::transform(sizes, sizes.begin(), division_multiplier);
  return sizes;
}

/// The step from one point to the next, if the axes from `first` up to `end` have one.
std::optional<std::int64_t> point_step(const View& view, std::size_t first, std::size_t end) {
  if (view.elements() == 0) return 0;
  Axes axes;
  for (std::size_t i = end; i-- > first;) axes.push_back({.size = view.shape[i], .strides = {step_of(view, i)}});
  axes = collapse(axes, 1);
  return axes.size() == 1 ? std::optional(axes.front().strides.front()) : std::nullopt;
}

void declare_window(Call& call, const SampleShape& shape) {
  const Sizes sizes = {shape.output[1], shape.output[0], shape.kernel[1]};
  call.arrays.insert({{"window_sizes", sizes},
                      {"window_reciprocals", reciprocals_of(sizes)},
                      {"window_strides", {shape.stride[1], shape.stride[0]}},
                      {"window_margins", {shape.margin[1], shape.margin[0]}},
                      {"window_dilations", {shape.dilation[1], shape.dilation[0]}}});
}

void check_sample_window(const SampleShape& shape) {
  if (shape.rank() != 2 || shape.kernel.size() != 2 || shape.interpolation != Interpolation::linear ||
      shape.padding != Surround::zeros)
    fail<InputError>("deformed patches have two axes, and are sampled linearly with zeros around");
  for (std::size_t i = 0; i < 2; ++i) {
    if (shape.stride.at(i) < 1 || shape.dilation.at(i) < 1 || shape.margin.at(i) < 0)
      fail<InputError>("the stride and the dilation must be positive, and the padding must not be negative");
    for (const auto reach : {checked_product({shape.stride.at(i), shape.output[i]}),
                             checked_product({shape.dilation.at(i), shape.kernel[i]}),
                             {shape.margin.at(i)}}) {
      if (reach.value_or(kLongestImageAxis + 1) > kLongestImageAxis)
        fail<InputError>("the patches reach over more than {} pixels", kLongestImageAxis);
    }
  }
}

}  // namespace

std::int64_t SampleShape::taps() const {
  if (interpolation == Interpolation::cubic) return 4;
  return interpolation == Interpolation::linear ? 2 : 1;
}

std::int64_t SampleShape::cells() const {
  Sizes sizes = {planes()};
  for (const std::int64_t size : input) sizes.push_back(size + taps() - 1);
  return count_elements(sizes);
}

bool SampleShape::is_wide() const {
  const std::int64_t chunks = std::max<std::int64_t>(ceil_div<std::int64_t>(channels / groups, 4), 1);
  const std::int64_t items = std::max(planes() * points(), pass == SamplePass::backward_image ? cells() : 0);
  return needs_wide_offsets({}, count_elements({2, items, chunks}));
}

Sizes SampleShape::image_shape() const {
  return joined_sizes({{batch, channels}, input});
}

Sizes SampleShape::points_shape() const {
  if (is_deformed()) return joined_sizes({{batch, 2 * groups * count_elements(kernel)}, output});
  return joined_sizes({{batch}, output, {rank()}});
}

Sizes SampleShape::mask_shape() const {
  return joined_sizes({{batch, groups * count_elements(kernel)}, output});
}

Sizes SampleShape::values_shape() const {
  return joined_sizes({{batch, channels}, kernel, output});
}

void SampleShape::check() const {
  if ((rank() != 2 && rank() != 3) || output.size() != input.size()) {
    fail<InputError>("the input has the pixels {} and the output {}, but both must have two axes of them, or three",
                     describe(input), describe(output));
  }
  if (std::ranges::min(input) < 1 || std::ranges::max(input) > kLongestImageAxis)
    fail<InputError>("the input has the pixels {}, but each axis needs 1 to {}", describe(input), kLongestImageAxis);
  if (!is_floating(dtype)) fail<InputError>("it takes floats, not {}", to_string(dtype));
  if (groups < 1 || channels % groups != 0)
    fail<InputError>("{} channels cannot be divided into {} groups of offsets", channels, groups);
  if (!is_deformed() && (groups > 1 || has_mask)) fail<InputError>("only deformed patches have groups and a mask");
  count_elements(image_shape());
  count_elements(joined_sizes({{batch, std::max(channels, groups), rank()}, kernel, output}));
  if (is_deformed()) check_sample_window(*this);
}

SampleViews place_samples(const SampleShape& shape, Placement& placement) {
  const auto place = [&](const char* operand, const Sizes& sizes, const auto& is_usable) {
    Placed* const placed = placement.find(operand);
    if (placed == nullptr) return absent_view();
    placed->expect(sizes, placed->view.dtype);
    return is_usable(placed->view) ? placed->view : placed->require_row_major();
  };
  const auto is_dense = [](const View& view) { return view.is_row_major(); };
  const auto has_usable_points = [&](const View& view) {
    return shape.is_deformed() ? view.is_row_major() : point_step(view, 1, view.shape.size() - 1).has_value();
  };
  return {.image = place("image", shape.image_shape(), [](const View& /*view*/) { return true; }),
          .points = place("points", shape.points_shape(), has_usable_points),
          .mask = place("mask", shape.mask_shape(), is_dense),
          .values = place("values", shape.values_shape(),
                          [](const View& view) { return point_step(view, 2, view.shape.size()).has_value(); }),
          .grad_points = place("grad_points", shape.points_shape(), is_dense),
          .grad_mask = place("grad_mask", shape.mask_shape(), is_dense),
          .cells = view_or_absent(placement, "cells"),
          .order = view_or_absent(placement, "order")};
}

Call sample_call(const SampleShape& shape, const SampleViews& views) {
  const auto& [image, points, mask, values, grad_points, grad_mask, cells, order] = views;
  const std::int64_t channels = shape.channels / shape.groups;
  const std::size_t rank = shape.input.size();
  Sizes image_steps = {step_of(image, 0), step_of(image, 1)};
  for (std::size_t i = rank; i-- > 0;) image_steps.push_back(step_of(image, 2 + i));
  const Sizes value_steps = {step_of(values, 0), step_of(values, 1), *point_step(values, 2, values.shape.size())};
  const Sizes sizes(shape.input.rbegin(), shape.input.rend());

  // A tap's scattered load costs about as much as this many operations.
  constexpr double kTapCost = 24;
  Call call{.watchdog_flops = kTapCost * static_cast<double>(shape.tap_count()) *
                              static_cast<double>(count_elements(shape.values_shape()))};
  add_chunked_tensor(call, "image", image, image_steps, channels, shape.pass == SamplePass::backward_image);
  add_tensor(call, points.operand("points", false));
  add_tensor(call, mask.operand("mask", false));
  add_chunked_tensor(call, "values", values, value_steps, channels, shape.pass == SamplePass::forward);
  add_tensor(call, grad_points.operand("grad_points", true));
  add_tensor(call, grad_mask.operand("grad_mask", true));
  add_tensor(call, cells.operand("cells", false));
  add_tensor(call, order.operand("order", false));
  call.arrays.insert({{"sizes", sizes}, {"size_reciprocals", reciprocals_of(sizes)}});
  if (shape.is_deformed()) {
    declare_window(call, shape);
  } else {
    call.arrays["points_strides"] = {step_of(points, 0), *point_step(points, 1, rank + 1), step_of(points, rank + 1)};
  }
  call.variables.insert(call.variables.end(), {{"planes", shape.planes()},
                                               {"groups", shape.groups},
                                               {"groups_reciprocal", division_multiplier(shape.groups)},
                                               {"point_count", shape.points()},
                                               {"point_reciprocal", division_multiplier(shape.points())},
                                               {"pixel_count", count_elements(shape.input)},
                                               {"cell_count", shape.cells()},
                                               {"RANK", shape.rank()},
                                               {"TAPS", shape.taps()},
                                               {"TAP_COUNT", shape.tap_count()},
                                               {"ALIGNS_CORNERS", shape.aligns_corners},
                                               {"IS_DEFORMED", shape.is_deformed()},
                                               {"CHANNELS_LAST", shape.is_channels_last},
                                               {"WIDE", shape.is_wide() || needs_wide_offsets(call)}});
  declare_channels(call, channels);
  declare_choice(call, "PASS", shape.pass, kSamplePassNames);
  declare_choice(call, "INTERPOLATION", shape.interpolation, kInterpolationNames);
  declare_choice(call, "PADDING", shape.padding, kSurroundNames);
  declare_types(call, arithmetic_type(shape.dtype));
  return call;
}

}  // namespace vktune
