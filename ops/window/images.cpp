// The structs of image.hpp, as windows.

#include <algorithm>

#include "ops/window/operations.hpp"
#include "ops/window/window_problem.hpp"

namespace vktune {
namespace {

constexpr auto kFilterNames = std::to_array<std::string_view>(
    {"nearest", "bilinear", "bilinear_aligned", "area", "nearest_exact", "bicubic", "bicubic_aligned"});
constexpr std::array kFilterKinds = {WindowKind::nearest,      WindowKind::linear,        WindowKind::linear_aligned,
                                     WindowKind::area,         WindowKind::nearest_exact, WindowKind::cubic,
                                     WindowKind::cubic_aligned};

/// A signal comes as an image of one row, and an image may come as one slice. Those are no axes to the kernels.
void drop_lone_axes(Windows& windows, WindowViews& views) {
  const auto is_lone = [](const WindowAxis& axis) { return std::max({axis.inputs, axis.outputs, axis.kernel}) == 1; };
  while (windows.kind != WindowKind::fractional_max && windows.axes.size() > 1 && is_lone(windows.axes.front())) {
    windows.axes.erase(windows.axes.begin());
    for (View* view : {&views.source, &views.target, &views.indices}) {
      if (view->shape.size() < 3) continue;
      view->shape.erase(view->shape.begin() + 2);
      view->strides.erase(view->strides.begin() + 2);
    }
  }
}

/// The windows come with an axis each for D, H and W, and without their sizes.
Call image_call(Windows windows, Placement& placement) {
  const View input = placement.at(windows.is_backward ? "target" : "source").view;
  const Placed& output = placement.at(windows.is_backward ? "source" : "target");
  const Sizes& made = output.view.shape;
  if (input.shape.size() != made.size() || (made.size() != 4 && made.size() != 5)) {
    fail<InputError>("input has the shape {} and output {}, but both must be [N, C, H, W] or [N, C, D, H, W]",
                     describe(input.shape), describe(made));
  }
  if (made.size() == 4) windows.axes.erase(windows.axes.begin());
  windows.batch = input.shape[0];
  windows.channels = input.shape[1];
  for (std::size_t i = 0; i < windows.axes.size(); ++i) {
    windows.axes[i].inputs = input.shape[2 + i];
    windows.axes[i].outputs = made[2 + i];
  }
  output.expect(windows.output_shape(), input.dtype);
  if (const Placed* indices = placement.find("indices")) indices->expect(made, DType::i64);
  if (const Placed* samples = placement.find("samples"))
    samples->expect({made[0], made[1], std::ssize(windows.axes)}, input.dtype);
  windows.check(input.dtype);
  WindowViews views = place_windows(windows, placement);
  if (windows.is_backward) views.samples = WindowViews().samples;
  drop_lone_axes(windows, views);
  return tuned_window_call(windows, std::move(views));
}

template <typename Pool>
std::vector<WindowAxis> sliding_axes(const Pool& pool) {
  return {{.kernel = pool.depth_kernel, .stride = pool.depth_stride, .padding = pool.depth_padding},
          {.kernel = pool.kernel[0], .stride = pool.stride[0], .padding = pool.padding[0]},
          {.kernel = pool.kernel[1], .stride = pool.stride[1], .padding = pool.padding[1]}};
}

template <typename Pool>
void describe_sliding(Description& description, const Pool& pool) {
  description.option("kernel", pool.kernel);
  description.option("stride", pool.stride);
  description.option("padding", pool.padding);
  description.option("depth_kernel", pool.depth_kernel);
  description.option("depth_stride", pool.depth_stride);
  description.option("depth_padding", pool.depth_padding);
  describe_passes(description, pool);
}

}  // namespace

template <>
struct Described<MaxPool> final : OperationOn<MaxPool> {
  static constexpr const char* kName = "max_pool";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("dilation", op().dilation);
    description.option("depth_dilation", op().depth_dilation);
    description.option("writes_indices", op().writes_indices);
    description.option("orders_zeros", op().orders_zeros);
    description.option("is_adaptive", op().is_adaptive);
    description.option("is_fractional", op().is_fractional);
    describe_sliding(description, op());
    description.reads({"samples"}, op().samples);
    if (op().is_backward) {
      description.reads({"indices"}, op().indices);
    } else if (op().writes_indices) {
      description.writes({"indices"}, op().indices);
    } else {
      description.writes({"indices"}, no_indices_);
    }
  }

  Call call(Placement& placement) const override {
    const MaxPool& pool = op();
    const bool is_fractional = pool.is_fractional || pool.samples;
    if (pool.is_adaptive && is_fractional) fail<InputError>("it takes only one of is_adaptive and fractional windows");
    if (is_fractional && !pool.is_backward && !pool.samples) fail<InputError>("fractional windows need samples");
    Windows windows{.kind = is_fractional ? WindowKind::fractional_max : WindowKind::max,
                    .is_backward = pool.is_backward,
                    .axes = sliding_axes(pool),
                    .orders_zeros = pool.orders_zeros};
    windows.axes[0].dilation = pool.depth_dilation;
    windows.axes[1].dilation = pool.dilation[0];
    windows.axes[2].dilation = pool.dilation[1];
    if (pool.is_adaptive) {
      windows.kind = WindowKind::adaptive_max;
      windows.axes.assign(3, {});
    }
    return image_call(windows, placement);
  }

 private:
  std::optional<Tensor> no_indices_;
};

template <>
struct Described<AveragePool> final : OperationOn<AveragePool> {
  static constexpr const char* kName = "average_pool";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("counts_padding", op().counts_padding);
    description.option("divisor", op().divisor);
    describe_sliding(description, op());
  }

  Call call(Placement& placement) const override {
    return image_call({.kind = WindowKind::average,
                       .is_backward = op().is_backward,
                       .axes = sliding_axes(op()),
                       .counts_padding = op().counts_padding,
                       .divisor = op().divisor},
                      placement);
  }
};

template <>
struct Described<Resize> final : OperationOn<Resize> {
  static constexpr const char* kName = "resize";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("filter", op().filter, kFilterNames);
    description.option("antialiases", op().antialiases);
    description.option("scale", op().scale);
    description.option("depth_scale", op().depth_scale);
    describe_passes(description, op());
  }

  Call call(Placement& placement) const override {
    return image_call({.kind = kFilterKinds.at(static_cast<std::size_t>(op().filter)),
                       .is_backward = op().is_backward,
                       .axes = {{.scale = op().depth_scale}, {.scale = op().scale[0]}, {.scale = op().scale[1]}},
                       .antialiases = op().antialiases},
                      placement);
  }
};

template struct detail::Entry<MaxPool>;
template struct detail::Entry<AveragePool>;
template struct detail::Entry<Resize>;

void register_window(Registry& registry) {
  registry.families.push_back(window_family());
  add_pass_nodes<MaxPool>(registry);
  add_pass_nodes<AveragePool>(registry);
  add_pass_nodes<Resize>(registry);
  register_byte_filter(registry);
  register_pads_and_patches(registry);
}

}  // namespace vktune
