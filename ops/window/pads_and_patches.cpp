// The structs of windows.hpp, as windows.

#include <algorithm>

#include "generator/strides.hpp"
#include "ops/window/operations.hpp"
#include "ops/window/window_problem.hpp"
#include "support/number.hpp"
#include "vktune/windows.hpp"

namespace vktune {
namespace {

constexpr auto kPadModeNames = std::to_array<std::string_view>({"constant", "reflect", "replicate", "circular"});
constexpr std::array kPadKinds = {WindowKind::constant, WindowKind::reflect, WindowKind::replicate,
                                  WindowKind::circular};

struct PaddedAxis {
  WindowAxis window;
  Sizes strides;  // of the target and the source
};

/// The axes of a padding as channels, a batch, and then those of the windows, the innermost first. Axes that stay as
/// they are merge where they can, and the closest in memory are the channels.
std::vector<PaddedAxis> arrange_axes(const Pad& pad, const WindowViews& views) {
  const std::size_t rank = pad.input.shape.size();
  std::vector<PaddedAxis> changed;
  Axes unchanged;
  for (std::size_t i = 0; i < rank; ++i) {
    const std::int64_t before = i + pad.before.size() < rank ? 0 : pad.before[i + pad.before.size() - rank];
    const WindowAxis window{.inputs = pad.input.shape[i], .outputs = pad.output.shape[i], .padding = before};
    const Sizes strides = {views.target.strides[i], views.source.strides[i]};
    if (before == 0 && window.inputs == window.outputs) {
      unchanged.push_back({.size = window.inputs, .strides = strides});
    } else {
      changed.push_back({.window = window, .strides = strides});
    }
  }
  sort_axes(unchanged);
  unchanged = collapse(unchanged, 2);
  unchanged.resize(std::max<std::size_t>(unchanged.size(), changed.empty() ? 3 : 2), {.strides = {0, 0}});
  std::vector<PaddedAxis> axes;
  for (const Axis& axis : unchanged) axes.push_back({{.inputs = axis.size, .outputs = axis.size}, axis.strides});
  axes.insert(axes.end(), changed.rbegin(), changed.rend());
  std::ranges::stable_sort(axes.begin() + 2, axes.end(), {},
                           [](const PaddedAxis& axis) { return std::abs(axis.strides[0]); });
  return axes;
}

/// In the gradient of a replication, an edge sums all its copies and any other pixel takes one. No config suits both
/// if the copies are many. This finds the number, among `before`, of the axis whose edges are then best taken apart.
std::optional<std::size_t> find_heavy_edges(const Pad& pad) {
  constexpr double kMostEvenTaps = 256;
  const std::size_t rank = pad.input.shape.size();
  if (!pad.is_backward || pad.mode != PadMode::replicate || rank != pad.output.shape.size() ||
      rank < pad.before.size() || overlap(pad.input.data, pad.output.data))
    return std::nullopt;
  std::optional<std::size_t> heaviest;
  std::int64_t widest = 4;
  double taps = 1;
  for (std::size_t i = 0; i < pad.before.size(); ++i) {
    const std::size_t axis = rank - pad.before.size() + i;
    const std::int64_t added = pad.output.shape[axis] - pad.input.shape[axis];
    if (pad.before[i] < 0 || pad.before[i] > added) continue;
    const std::int64_t width = std::max(pad.before[i], added - pad.before[i]);
    taps *= static_cast<double>(width + 1);
    if (pad.input.shape[axis] > 2 && width > widest) std::tie(heaviest, widest) = std::pair(i, width);
  }
  return taps > kMostEvenTaps ? heaviest : std::nullopt;
}

void narrow_axis(Tensor& tensor, std::size_t axis, std::int64_t first, std::int64_t end) {
  tensor.strides = View::of(tensor).strides;
  tensor.offset += first * tensor.strides[axis];
  tensor.shape[axis] = end - first;
}

/// The list's value for an axis.
std::int64_t along(const char* name, const Sizes& list, std::size_t axis, std::size_t rank, std::int64_t otherwise) {
  if (!list.empty() && list.size() != rank)
    fail<InputError>("{} is {}, but the windows have {} axes", name, describe(list), rank);
  return list.empty() ? otherwise : list[axis];
}

}  // namespace

template <>
struct Described<Pad> final : OperationOn<Pad> {
  static constexpr const char* kName = "pad";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("mode", op().mode, kPadModeNames);
    description.option("before", op().before);
    description.argument("value", op().value);
    describe_passes(description, op());
  }

  Call call(Placement& placement) const override {
    constexpr std::size_t kMostAxes = 5;
    const Pad& pad = op();
    if (pad.input.shape.size() != pad.output.shape.size() || pad.before.size() > pad.input.shape.size()) {
      fail<InputError>("input has the shape {} and output {}, but they need equally many axes, and at least {}",
                       vktune::describe(pad.input.shape), vktune::describe(pad.output.shape), pad.before.size());
    }
    placement.at(pad.is_backward ? "source" : "target").expect(pad.output.shape, pad.input.dtype);
    Windows windows{.kind = kPadKinds.at(static_cast<std::size_t>(pad.mode)), .is_backward = pad.is_backward};
    WindowViews views = place_windows(windows, placement);
    std::vector<PaddedAxis> axes = arrange_axes(pad, views);
    if (axes.size() > kMostAxes) {
      views = {.source = placement.at("source").require_row_major(),
               .target = placement.at("target").require_row_major()};
      axes = arrange_axes(pad, views);
    }
    if (axes.size() > kMostAxes)
      fail<InputError>("it changes up to three axes, which in a tensor of over five must be among the last four");

    windows.channels = axes[0].window.inputs;
    windows.batch = axes[1].window.inputs;
    views.target.strides = {axes[1].strides[0], axes[0].strides[0]};
    views.source.strides = {axes[1].strides[1], axes[0].strides[1]};
    for (std::size_t i = axes.size() - 1; i >= 2; --i) {
      windows.axes.push_back(axes[i].window);
      views.target.strides.push_back(axes[i].strides[0]);
      views.source.strides.push_back(axes[i].strides[1]);
    }
    windows.check(pad.input.dtype);
    (pad.is_backward ? views.target : views.source).shape = windows.input_shape();
    (pad.is_backward ? views.source : views.target).shape = windows.output_shape();
    return tuned_window_call(windows, std::move(views));
  }

  void add_to(Submission& submission) const override {
    const std::optional<std::size_t> heavy = find_heavy_edges(op());
    if (!heavy) {
      add_call_to(submission);
      return;
    }
    const std::size_t axis = op().input.shape.size() - op().before.size() + *heavy;
    const std::int64_t before = op().before[*heavy];
    const std::int64_t last = op().input.shape[axis] - 1;
    const Sizes inputs = {0, 1, last, last + 1};
    const Sizes outputs = {0, before + 1, before + last, op().output.shape[axis]};
    for (std::size_t i = 0; i < 3; ++i) {
      Pad part = op();
      part.before[*heavy] = i == 0 ? before : 0;
      narrow_axis(part.input, axis, inputs[i], inputs[i + 1]);
      narrow_axis(part.output, axis, outputs[i], outputs[i + 1]);
      Described(part).add_to(submission);
    }
  }

  void set_scalars(Scalars& scalars) const override {
    const std::uint64_t bits = to_bits(op().input.dtype, op().value);
    for (const std::uint64_t word : {bits, bits >> 32U})
      scalars.add("filler", std::int64_t{static_cast<std::int32_t>(word)});
  }
};

template <>
struct Described<Unfold> final : OperationOn<Unfold> {
  static constexpr const char* kName = "unfold";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("stride", op().stride);
    description.option("padding", op().padding);
    description.option("dilation", op().dilation);
    describe_passes(description, op());
  }

  Call call(Placement& placement) const override {
    const Sizes& from = op().input.shape;
    const Sizes& to = op().output.shape;
    if (from.size() < 3 || to.size() != (2 * from.size()) - 2) {
      fail<InputError>(
          "input has the shape {} and output {}, but they must be [N, C, sizes...] and [N, C, kernel..., counts...]",
          vktune::describe(from), vktune::describe(to));
    }
    const std::size_t rank = from.size() - 2;
    Windows windows{.kind = WindowKind::unfold, .is_backward = op().is_backward, .batch = from[0], .channels = from[1]};
    for (std::size_t i = 0; i < rank; ++i) {
      windows.axes.push_back({.inputs = from[2 + i],
                              .outputs = to[2 + rank + i],
                              .kernel = to[2 + i],
                              .stride = along("stride", op().stride, i, rank, 1),
                              .padding = along("padding", op().padding, i, rank, 0),
                              .dilation = along("dilation", op().dilation, i, rank, 1)});
    }
    placement.at(op().is_backward ? "source" : "target").expect(windows.output_shape(), op().input.dtype);
    windows.check(op().input.dtype);
    return tuned_window_call(windows, place_windows(windows, placement));
  }
};

template struct detail::Entry<Pad>;
template struct detail::Entry<Unfold>;

void register_pads_and_patches(Registry& registry) {
  add_pass_nodes<Pad>(registry);
  add_pass_nodes<Unfold>(registry);
}

}  // namespace vktune
