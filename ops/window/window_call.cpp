#include "ops/window/window_call.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "support/arithmetic.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

std::int64_t pixels_of(const View& view) {
  return count_elements({view.shape.begin() + 2, view.shape.end()});
}

/// Whether its channels lie closer than its pixels. Nothing if it has no order.
std::optional<bool> has_channels_last(const View& view) {
  if (view.shape.size() < 3 || view.shape[1] < 2 || view.strides[1] == 0) return std::nullopt;
  std::optional<bool> is_last;
  for (std::size_t i = 2; i < view.shape.size(); ++i) {
    if (view.shape[i] > 1 && view.strides[i] != 0)
      is_last = is_last.value_or(true) && std::abs(view.strides[1]) < std::abs(view.strides[i]);
  }
  return is_last;
}

/// Images then count as further channels, which share a thread's taps.
void merge_batch(const std::vector<View*>& views) {
  const auto continues = [](const View* view) {
    return view->shape[0] == 1 || view->shape[1] == 1 || view->strides[0] == view->shape[1] * view->strides[1];
  };
  if (!std::ranges::all_of(views, continues)) return;
  for (View* view : views) {
    if (view->shape[1] == 1) view->strides[1] = view->strides[0];
    view->shape[1] *= std::exchange(view->shape[0], 1);
  }
}

/// The most elements along an axis that one aligned access can take.
std::int64_t aligned_elements(const View& view, std::size_t axis) {
  if (view.strides[axis] != 1) return 1;
  const auto size = static_cast<std::int64_t>(size_of(view.dtype));
  Sizes bytes = {static_cast<std::int64_t>(view.address % 16)};
  for (std::size_t i = 0; i < view.shape.size(); ++i) {
    if (i != axis && view.shape[i] > 1) bytes.push_back(view.strides[i] * size);
  }
  const std::int64_t alignment = common_alignment(bytes);
  return common_alignment({view.shape[axis], alignment == 16 ? 16 : alignment / size});
}

/// As GLSL. It is the maximum of a window that misses every pixel.
std::string lowest_of(DType dtype) {
  if (is_floating(dtype)) return "uintBitsToFloat(0xff800000u)";
  return row_of(dtype).kind == NumberKind::signed_integer ? fmt::format("Real(-1) << {}", row_of(dtype).bits - 1) : "0";
}

/// The one that all averages share, or else 0.
double common_divisor(const Windows& windows) {
  if (windows.kind != WindowKind::average || windows.divisor != 0) return windows.divisor;
  double pixels = 1;
  for (const WindowAxis& axis : windows.axes) {
    const std::int64_t end = ((axis.outputs - 1) * axis.stride) + axis.kernel;
    const bool is_whole = (windows.counts_padding || axis.padding == 0) && end <= axis.inputs + (2 * axis.padding);
    pixels *= is_whole ? static_cast<double>(axis.kernel) : 0;
  }
  return pixels;
}

/// The largest number that the shaders' arithmetic on positions meets.
std::int64_t largest_position(const Windows& windows) {
  std::int64_t largest = 0;
  std::int64_t pixels = 1;
  for (const WindowAxis& axis : windows.axes) {
    pixels *= axis.inputs;
    largest = std::max(largest, axis.inputs + (axis.outputs * axis.stride) + std::abs(axis.padding));
    if (windows.is_adaptive() || windows.kind == WindowKind::fractional_max)
      largest = std::max(largest, (axis.inputs + windows.margin() + 1) * axis.outputs);
  }
  return std::max(largest, pixels);
}

/// Those of sliding windows are constants of the shader, which divides by them. It sees a plane as one slice.
void declare_window_constants(Call& call, const Windows& windows) {
  std::vector<WindowAxis> axes(3 - windows.axes.size());
  axes.insert(axes.end(), windows.axes.begin(), windows.axes.end());
  const auto declare = [&](const char* name, const auto& part) {
    call.macros.emplace_back(name, fmt::format("ivec3({})", fmt::join(axes | std::views::transform(part), ", ")));
  };
  declare("KERNEL", &WindowAxis::kernel);
  declare("STRIDE", &WindowAxis::stride);
  declare("DILATION", &WindowAxis::dilation);
  declare("PADDING", [&](const WindowAxis& axis) { return windows.slides() ? axis.padding : 0; });
  declare("KEPT", [&](const WindowAxis& axis) { return int{windows.keeps(axis)}; });
}

void declare_window_axes(Call& call, const Windows& windows) {
  std::vector<TapCounts> taps(3 - windows.axes.size());
  std::int64_t longest = 1;
  double widest_step = 0;
  for (const WindowAxis& axis : windows.axes) {
    call.arrays["input_size"].push_back(axis.inputs);
    call.arrays["output_size"].push_back(axis.outputs);
    call.arrays["padding"].push_back(axis.padding);
    call.arrays["target_reciprocals"].push_back(division_multiplier(windows.is_backward ? axis.inputs : axis.outputs));
    call.arrays["output_reciprocals"].push_back(division_multiplier(axis.outputs));
    call.arrays["room_reciprocals"].push_back(
        division_multiplier(std::max<std::int64_t>(axis.inputs - axis.kernel, 1)));
    call.scalars.emplace_back("steps", windows.step(axis));
    taps.push_back(windows.taps(axis));
    longest = std::max(longest, axis.outputs);
    widest_step = std::max(widest_step, windows.step(axis));
  }
  for (std::size_t i = 0; const std::string name : {"z", "y", "x"}) {
    const auto [usual, most, is_bound] = taps[i++];
    call.variables.insert(call.variables.end(),
                          {{"usual_" + name, usual}, {"most_" + name, most}, {"bounds_" + name, is_bound}});
  }
  call.variables.insert(call.variables.end(), {{"RANK", std::ssize(windows.axes)},
                                               {"longest", longest},
                                               {"widest_step", static_cast<std::int64_t>(widest_step)},
                                               {"margin", windows.margin()}});
}

void declare_window_layout(Call& call, const Windows& windows, WindowViews views) {
  const bool channels_last = walks_channels_first(windows, views);
  std::vector<View*> given = {&views.source, &views.target, &views.indices, &views.samples};
  std::erase_if(given, [](const View* view) { return view->shape.size() < 3; });
  if (!channels_last) merge_batch(given);
  const auto& [source, target, indices, samples] = views;
  std::int64_t aligned = channels_last ? 16 : 1;
  for (const View* view : given) aligned = std::min(aligned, aligned_elements(*view, 1));
  const std::int64_t width = target.shape.back();
  const std::int64_t spacing = width > 1 ? source.shape.back() / width : pixels_of(source) / pixels_of(target);
  call.arrays.insert({{"source_strides", source.strides},
                      {"target_strides", target.strides},
                      {"indices_strides", indices.strides},
                      {"samples_strides", samples.strides}});
  call.variables.insert(call.variables.end(),
                        {{"CHANNELS_LAST", channels_last},
                         {"INDICES_LIE_ALIKE", indices.strides == (windows.is_backward ? source : target).strides},
                         {"channels", target.shape[1]},
                         {"rows", target.shape[0] * pixels_of(target) / width},
                         {"width", width},
                         {"spacing", spacing},
                         {"aligned", aligned},
                         {"row_aligned", channels_last ? 1 : aligned_elements(target, target.shape.size() - 1)}});
}

}  // namespace

View dense_images(DType dtype, const Sizes& shape, bool channels_last) {
  View view = View::dense(dtype, shape);
  if (!channels_last) return view;
  for (std::size_t i = 2; i < shape.size(); ++i) view.strides[i] *= shape[1];
  view.strides[1] = 1;
  return view;
}

bool walks_channels_first(const Windows& windows, const WindowViews& views) {
  if (pixels_of(views.source) == 1 && pixels_of(views.target) == 1) return true;
  const std::optional<bool> of_source = has_channels_last(views.source);
  const std::optional<bool> of_target = has_channels_last(views.target);
  const bool source_leads = windows.kind != WindowKind::unfold && views.source.elements() > views.target.elements();
  return source_leads ? of_source.value_or(of_target.value_or(false)) : of_target.value_or(of_source.value_or(false));
}

WindowViews place_windows(const Windows& windows, Placement& placement) {
  constexpr std::int64_t kFewChannels = 8;  // these share a line of the cache, in whichever order they are taken
  WindowViews views{.source = placement.at("source").view, .target = placement.at("target").view};
  if (views.source.shape.size() < 3) return views;
  const bool channels_last = walks_channels_first(windows, views);
  const bool folds = windows.kind == WindowKind::unfold && windows.is_backward;
  for (const auto& [name, view] :
       {std::pair("source", &views.source), {"target", &views.target}, {"indices", &views.indices}}) {
    Placed* const placed = placement.find(name);
    if (placed == nullptr) continue;
    if (!folds && placed->view.shape[1] > kFewChannels && has_channels_last(placed->view) == !channels_last)
      placed->copy_as(dense_images(placed->view.dtype, placed->view.shape, channels_last).strides);
    *view = placed->view;
  }
  if (const Placed* samples = placement.find("samples")) views.samples = samples->view;
  return views;
}

Call window_call(const Windows& windows, WindowViews views, ProblemPtr problem) {
  constexpr double kTapCost = 16;
  const DType dtype = views.source.dtype;
  const std::int64_t results = views.target.elements();
  Call call{.problem = std::move(problem),
            .watchdog_flops = kTapCost * windows.all_taps(&TapCounts::usual) * static_cast<double>(results)};
  Operand source = views.source.operand("source", false);
  Operand indices = views.indices.operand("indices", !windows.is_backward);
  Operand samples = views.samples.operand("samples", false);
  if (!is_floating(dtype)) source.distribution = {.centre = 8, .radius = 8};
  const auto half = static_cast<float>(std::bit_floor(static_cast<std::uint64_t>(pixels_of(views.target))));
  indices.distribution = {.centre = half, .radius = half};
  samples.distribution = uniform_between(0, 1);
  for (const Operand& operand : {source, views.target.operand("target", true), indices, samples})
    add_tensor(call, operand);

  const double divisor = common_divisor(windows);
  declare_window_constants(call, windows);
  declare_window_axes(call, windows);
  declare_window_layout(call, windows, std::move(views));
  declare_choice(call, "KIND", windows.kind, kWindowKindNames);
  declare_choice(call, "FORM", windows.form(), {"move", "sum", "peak", "match"});
  declare_types(call, arithmetic_type(dtype));
  call.macros.emplace_back("LOWEST", lowest_of(dtype));
  call.scalars.insert(call.scalars.end(),
                      {{"divisor", divisor}, {"filler", std::int64_t{0}}, {"filler", std::int64_t{0}}});
  call.variables.insert(call.variables.end(), {{"BACKWARD", windows.is_backward},
                                               {"ANTIALIASES", windows.is_widened()},
                                               {"HAS_DIVISOR", divisor != 0},
                                               {"COUNTS_PADDING", windows.counts_padding},
                                               {"ORDERS_ZEROS", windows.orders_zeros},
                                               {"WIDE", needs_wide_offsets(call, largest_position(windows))}});
  return call;
}

}  // namespace vktune
