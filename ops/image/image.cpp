#include "ops/image/image.hpp"

#include <algorithm>
#include <cmath>

#include "generator/strides.hpp"
#include "runtime/dispatch/untuned.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kMostPixels = (std::int64_t{1} << 30) - 1;

/// With the source and the target of image/pixels.glsl.
UntunedLaunch start_launch(std::string_view kernel, const Tensor& input, const Tensor& output, bool is_backward) {
  const NamedTensor named_input{&input, "input"};
  const NamedTensor named_output{&output, "output"};
  if (input.shape.size() != 4 || output.shape.size() != 4)
    fail<InputError>("input has the shape {} and output {}, but both must be [N, C, H, W]", describe(input.shape),
                     describe(output.shape));
  if (!is_floating(input.dtype)) fail<InputError>("input must have a floating dtype, not {}", to_string(input.dtype));
  require_like(named_output, {input.shape[0], input.shape[1], output.shape[2], output.shape[3]}, input.dtype);
  for (const Sizes* shape : {&input.shape, &output.shape}) {
    const std::int64_t pixels = count_elements({(*shape)[2], (*shape)[3]});
    if (pixels < 1 || std::max({pixels, (*shape)[0], (*shape)[1]}) > kMostPixels)
      fail<InputError>("the shape {} must have from 1 to {} pixels, and no more images or channels", describe(*shape),
                       kMostPixels);
  }
  return {.kernel = kernel,
          .arguments = {{"source", is_backward ? named_output : named_input},
                        {"target", is_backward ? named_input : named_output, true}},
          .options = {is_backward ? 1 : 0}};
}

DType describe_pixels(Call& call, std::span<const View> views, bool is_backward, std::int64_t largest_product = 0) {
  const Sizes& shape = views[1].shape;
  const bool channels_last = views[1].strides[1] == 1 && shape[1] > 1;
  const Sizes sizes = channels_last ? Sizes{shape[1], shape[3], shape[2]} : Sizes{shape[3], shape[2], shape[1]};
  call.arrays["sizes"] = sizes;
  for (const std::int64_t size : sizes)
    call.arrays["reciprocals"].push_back(division_multiplier(std::max<std::int64_t>(size, 1)));
  for (std::size_t i = 0; i < views.size(); ++i) call.arrays[call.operands[i].name + "_strides"] = views[i].strides;
  call.arrays[is_backward ? "output_size" : "input_size"] = {views[0].shape[2], views[0].shape[3]};
  call.arrays[is_backward ? "input_size" : "output_size"] = {shape[2], shape[3]};
  call.variables.insert(call.variables.end(), {{"count", views[1].elements()},
                                               {"CHANNELS_LAST", channels_last},
                                               {"BACKWARD", is_backward},
                                               {"WIDE", needs_wide_offsets(call, largest_product)}});
  return arithmetic_type(views[0].dtype);
}

template <typename Pool>
void check_windows(const Pool& operation, std::size_t axis, std::int64_t dilation) {
  const std::int64_t kernel = operation.kernel.at(axis);
  const std::int64_t stride = operation.stride.at(axis);
  const std::int64_t padding = operation.padding.at(axis);
  const std::int64_t span = checked_product({kernel, dilation}).value_or(kMostWindow + 1);
  const bool are_sane =
      std::min({kernel, stride, dilation}) >= 1 && padding >= 0 && std::max({span, stride, padding}) <= kMostWindow;
  if (are_sane && padding <= span - dilation &&
      (operation.output.shape[2 + axis] - 1) * stride < operation.input.shape[2 + axis] + padding)
    return;
  fail<InputError>(
      "windows with the kernel {}, the stride {}, the padding {} and the dilation {} cannot take {} pixels to {}",
      kernel, stride, padding, dilation, operation.input.shape[2 + axis], operation.output.shape[2 + axis]);
}

/// Input pixels for an output pixel.
double step_of(const Resize& operation, std::size_t axis) {
  const auto inputs = static_cast<double>(operation.input.shape[2 + axis]);
  const auto outputs = static_cast<double>(operation.output.shape[2 + axis]);
  const double scale = operation.scale.at(axis);
  if (!std::isfinite(scale) || scale < 0)
    fail<InputError>("the scale is {}, but must be finite and not negative", scale);
  if (operation.filter == Filter::bilinear_aligned || operation.filter == Filter::bicubic_aligned)
    return outputs > 1 ? (inputs - 1) / (outputs - 1) : 0;
  return scale > 0 && operation.filter != Filter::area ? 1 / scale : inputs / outputs;
}

}  // namespace

void add_launches(Submission& submission, const MaxPool& operation) {
  UntunedLaunch launch = start_launch("image/max_pool", operation.input, operation.output, operation.is_backward);
  launch.arguments.push_back({"indices", {&operation.indices, "indices"}, !operation.is_backward});
  require_like(launch.arguments.back().tensor, operation.output.shape, DType::i64);
  for (const auto& pair : {operation.kernel, operation.stride, operation.padding, operation.dilation})
    launch.options.insert(launch.options.end(), pair.begin(), pair.end());
  add_untuned(submission, launch, [&](Call& call, std::span<const View> views) {
    for (const auto& [axis, name] : {std::pair<std::size_t, std::string>(0, "_Y"), {1, "_X"}}) {
      check_windows(operation, axis, operation.dilation.at(axis));
      call.variables.insert(call.variables.end(), {{"KERNEL" + name, operation.kernel.at(axis)},
                                                   {"STRIDE" + name, operation.stride.at(axis)},
                                                   {"DILATION" + name, operation.dilation.at(axis)}});
      call.arrays["padding"].push_back(operation.padding.at(axis));
    }
    return describe_pixels(call, views, operation.is_backward);
  });
}

void add_launches(Submission& submission, const AveragePool& operation) {
  UntunedLaunch launch = start_launch("image/average_pool", operation.input, operation.output, operation.is_backward);
  for (const auto& pair : {operation.kernel, operation.stride, operation.padding})
    launch.options.insert(launch.options.end(), pair.begin(), pair.end());
  launch.options.push_back(operation.counts_padding ? 1 : 0);
  launch.scalars = {{"divisor", operation.divisor}};
  add_untuned(submission, launch, [&](Call& call, std::span<const View> views) {
    for (const std::size_t axis : {0U, 1U}) {
      check_windows(operation, axis, 1);
      call.arrays["kernel"].push_back(operation.kernel.at(axis));
      call.arrays["stride"].push_back(operation.stride.at(axis));
      call.arrays["padding"].push_back(operation.padding.at(axis));
    }
    call.variables.emplace_back("counts_padding", operation.counts_padding);
    return describe_pixels(call, views, operation.is_backward);
  });
}

void add_launches(Submission& submission, const Resize& operation) {
  if (operation.filter > Filter::bicubic_aligned) fail<InputError>("filter is not one of its enum's values");
  UntunedLaunch launch = start_launch("image/resize", operation.input, operation.output, operation.is_backward);
  launch.options.insert(launch.options.end(), {static_cast<std::int64_t>(operation.filter), operation.antialiases});
  launch.scalars = {{"steps", step_of(operation, 0)}, {"steps", step_of(operation, 1)}};
  add_untuned(submission, launch, [&](Call& call, std::span<const View> views) {
    call.variables.insert(call.variables.end(), {{"FILTER", static_cast<std::int64_t>(operation.filter)},
                                                 {"ANTIALIASES", operation.antialiases}});
    const auto product = [&](std::size_t axis) { return views[0].shape[axis] * views[1].shape[axis]; };
    return describe_pixels(call, views, operation.is_backward,
                           operation.filter == Filter::area ? std::max(product(2), product(3)) : 0);
  });
}

}  // namespace vktune
