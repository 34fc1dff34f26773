#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/image/self_tests.hpp"
#include "ops/registry.hpp"
#include "support/arithmetic.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kMostPixels = (std::int64_t{1} << 30) - 1;
constexpr auto kFilterNames = std::to_array<std::string_view>(
    {"nearest", "bilinear", "bilinear_aligned", "area", "nearest_exact", "bicubic", "bicubic_aligned"});

/// The source and the target of image/pixels.glsl.
template <typename Fields>
void describe_images(Description& description, const Fields& op) {
  description.depends_on(op.is_backward);
  if (op.is_backward) {
    description.reads({"output", "source", "grad_output"}, op.output);
    description.writes({"input", "target", "grad_input"}, op.input);
  } else {
    description.reads({"input", "source"}, op.input);
    description.writes({.name = "output", .operand = "target", .is_movable = true}, op.output);
  }
}

/// `divides_areas` says that the kernel multiplies a size of the source by one of the target, and `only_compares` that
/// it takes volumes and integers too.
Call pixels_call(Placement& placement, std::string kernel, bool is_backward, bool divides_areas = false,
                 bool only_compares = false) {
  const View& input = placement.at(is_backward ? "target" : "source").view;
  const Placed& output = placement.at(is_backward ? "source" : "target");
  Sizes made = output.view.shape;
  if (input.shape.size() != made.size() || (made.size() != 4 && (made.size() != 5 || !only_compares))) {
    fail<InputError>("input has the shape {} and output {}, but both must be [N, C, H, W]{}", describe(input.shape),
                     describe(made), only_compares ? " or [N, C, D, H, W]" : "");
  }
  if (!is_floating(input.dtype) && !only_compares)
    fail<InputError>("input must have a floating dtype, not {}", to_string(input.dtype));
  std::copy_n(input.shape.begin(), 2, made.begin());
  output.expect(made, input.dtype);
  const auto rows_of = [](const Sizes& shape) { return count_elements({shape.begin() + 2, shape.end() - 1}); };
  for (const Sizes& shape : {input.shape, made}) {
    const std::int64_t pixels = count_elements({shape.end() - 2, shape.end()});
    if (std::min(pixels, rows_of(shape)) < 1 || std::max({pixels, rows_of(shape), shape[0], shape[1]}) > kMostPixels)
      fail<InputError>("the shape {} must have from 1 to {} pixels, and no more rows, images or channels",
                       describe(shape), kMostPixels);
  }

  Call call = placement.untuned_call(std::move(kernel));
  const View& target = placement.at("target").view;
  const bool channels_last = target.strides[1] == 1 && made[1] > 1;
  Sizes sizes = {target.shape.back(), rows_of(target.shape)};
  sizes.insert(channels_last ? sizes.begin() : sizes.end(), made[1]);
  call.arrays["sizes"] = sizes;
  for (const std::int64_t size : sizes)
    call.arrays["reciprocals"].push_back(division_multiplier(std::max<std::int64_t>(size, 1)));
  for (const Placed& each : placement.tensors())
    call.arrays[fmt::format("{}_strides", each.slot.operand)] = each.view.strides;
  std::int64_t largest = rows_of(input.shape) * input.shape.back();
  for (std::size_t axis = 2; axis < made.size(); ++axis) {
    call.arrays["input_size"].push_back(input.shape[axis]);
    call.arrays["output_size"].push_back(made[axis]);
    if (divides_areas) largest = std::max(largest, input.shape[axis] * made[axis]);
  }
  call.variables.insert(call.variables.end(), {{"count", target.elements()},
                                               {"RANK", std::ssize(made) - 2},
                                               {"CHANNELS_LAST", channels_last},
                                               {"BACKWARD", is_backward},
                                               {"WIDE", needs_wide_offsets(call, largest)}});
  declare_types(call, arithmetic_type(input.dtype));
  return call;
}

/// The windows along one axis.
struct Windows {
  /// The last must start at least `covered` pixels before the end.
  void check(std::int64_t inputs, std::int64_t outputs, std::int64_t most, std::int64_t covered = 1) const {
    const std::int64_t span = checked_product({kernel, dilation}).value_or(most + 1);
    const bool are_sane = std::min({kernel, stride, dilation}) >= 1 && padding >= 0 && std::max(span, stride) <= most;
    if (are_sane && padding <= span - dilation && (outputs - 1) * stride <= inputs + padding - covered) return;
    fail<InputError>(
        "windows with the kernel {}, the stride {}, the padding {} and the dilation {} cannot take {} pixels to {}",
        kernel, stride, padding, dilation, inputs, outputs);
  }

  std::int64_t kernel = 1, stride = 1, padding = 0, dilation = 1;
};

/// Of axis 0, 1 or 2 of a volume, as which a plane has one slice.
std::int64_t size_along(const Tensor& images, std::size_t axis) {
  return images.shape.size() + axis > 4 ? images.shape[images.shape.size() + axis - 3] : 1;
}

Windows checked_windows(const MaxPool& pool, std::size_t axis) {
  constexpr std::int64_t kMostSpan = kMostPixels / 4;  // so that the kernel's sums fit 32 bits
  if (pool.is_adaptive || pool.input.shape.size() + axis == 4) return {};
  Windows windows{pool.depth_kernel, pool.depth_stride, pool.depth_padding, pool.depth_dilation};
  if (axis > 0)
    windows = {pool.kernel.at(axis - 1), pool.stride.at(axis - 1), pool.padding.at(axis - 1),
               pool.dilation.at(axis - 1)};
  if (pool.samples) windows = {.kernel = windows.kernel};
  if (size_along(pool.output, axis) == 1) windows.stride = std::min(windows.stride, kMostSpan);
  if (windows.kernel == 1) windows.dilation = std::min(windows.dilation, kMostSpan);
  windows.check(size_along(pool.input, axis), size_along(pool.output, axis), kMostSpan,
                pool.samples ? windows.kernel : 1);
  return windows;
}

/// As GLSL. It is the maximum of a window that misses every pixel.
std::string lowest_of(DType dtype) {
  if (is_floating(dtype)) return "uintBitsToFloat(0xff800000u)";
  return row_of(dtype).kind == NumberKind::signed_integer ? fmt::format("Real(-1) << {}", row_of(dtype).bits - 1) : "0";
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

template <typename Fields>
void add_nodes(Registry& registry) {
  const std::string name = Described<Fields>::kName;
  const auto backward = [] { return make_operation<Described<Fields>>({.is_backward = true}); };
  registry.nodes.insert(registry.nodes.end(), {node_of<Fields>(), graph::described_node(name + "_backward", backward)});
}

}  // namespace

template <>
struct Described<MaxPool> final : OperationOn<MaxPool> {
  static constexpr const char* kName = "max_pool";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("kernel", op().kernel);
    description.option("stride", op().stride);
    description.option("padding", op().padding);
    description.option("dilation", op().dilation);
    description.option("writes_indices", op().writes_indices);
    description.option("orders_zeros", op().orders_zeros);
    description.option("depth_kernel", op().depth_kernel);
    description.option("depth_stride", op().depth_stride);
    description.option("depth_padding", op().depth_padding);
    description.option("depth_dilation", op().depth_dilation);
    description.option("is_adaptive", op().is_adaptive);
    describe_images(description, op());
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
    Call call = pixels_call(placement, "image/max_pool", pool.is_backward, pool.is_adaptive, /*only_compares=*/true);
    const Sizes& shape = pool.input.shape;
    if (const Placed* indices = placement.find("indices")) indices->expect(pool.output.shape, DType::i64);
    if (int{pool.is_backward} + int{pool.is_adaptive} + int{pool.samples.has_value()} > 1)
      fail<InputError>("it takes only one of is_backward, is_adaptive and samples");
    if (const Placed* samples = placement.find("samples")) {
      if (!is_floating(pool.input.dtype)) fail<InputError>("with samples, input must have a floating dtype");
      samples->expect({shape[0], shape[1], std::ssize(shape) - 2}, pool.input.dtype);
    }
    std::map<std::string, Sizes> vectors;
    Sizes box;  // no window is larger
    for (const std::size_t axis : {0U, 1U, 2U}) {
      const auto [kernel, stride, padding, dilation] = checked_windows(pool, axis);
      const std::int64_t outputs = size_along(pool.output, axis);
      const std::int64_t covers = std::min(((kernel - 1) * dilation / std::max(stride, dilation)) + 1, outputs);
      vectors["KERNEL"].push_back(kernel);
      vectors["STRIDE"].push_back(stride);
      vectors["DILATION"].push_back(dilation);
      if (pool.is_backward) vectors["COVERS"].push_back(covers);
      if (shape.size() + axis > 4) call.arrays["padding"].push_back(padding);
      box.push_back(pool.is_adaptive ? ceil_div(size_along(pool.input, axis), outputs) + int{outputs > 1} : kernel);
    }
    const std::int64_t taps = checked_product({box[0], box[1], box[2]}).value_or(kMostPixels + 2);
    if (taps > kMostPixels + 1) fail<InputError>("a window of {} has over 2^30 pixels", vktune::describe(box));
    call.watchdog_flops = 16 * static_cast<double>(taps) * static_cast<double>(count_elements(pool.output.shape));
    for (const auto& [name, each] : vectors)
      call.macros.emplace_back(name, fmt::format("ivec3({})", fmt::join(each, ", ")));
    call.macros.emplace_back("LOWEST", lowest_of(pool.input.dtype));
    call.variables.insert(call.variables.end(),
                          {{"taps", taps}, {"IS_ADAPTIVE", pool.is_adaptive}, {"ORDERS_ZEROS", pool.orders_zeros}});
    return call;
  }

  void set_scalars(Scalars& scalars) const override {
    for (std::size_t axis = 5 - op().input.shape.size(); axis < 3 && op().samples; ++axis) {
      const auto room = static_cast<double>(size_along(op().input, axis) - checked_windows(op(), axis).kernel);
      scalars.add("steps", room / std::max(static_cast<double>(size_along(op().output, axis) - 1), 1.0));
    }
  }

 private:
  std::optional<Tensor> no_indices_;
};

template <>
struct Described<AveragePool> final : OperationOn<AveragePool> {
  static constexpr const char* kName = "average_pool";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("kernel", op().kernel);
    description.option("stride", op().stride);
    description.option("padding", op().padding);
    description.option("counts_padding", op().counts_padding);
    description.argument("divisor", op().divisor);
    describe_images(description, op());
  }

  Call call(Placement& placement) const override {
    Call call = pixels_call(placement, "image/average_pool", op().is_backward);
    for (const std::size_t axis : {0U, 1U}) {
      Windows{op().kernel.at(axis), op().stride.at(axis), op().padding.at(axis)}.check(
          op().input.shape[2 + axis], op().output.shape[2 + axis], kMostWindow);
      call.arrays["kernel"].push_back(op().kernel.at(axis));
      call.arrays["stride"].push_back(op().stride.at(axis));
      call.arrays["padding"].push_back(op().padding.at(axis));
    }
    call.variables.emplace_back("counts_padding", op().counts_padding);
    return call;
  }

  void set_scalars(Scalars& scalars) const override { scalars.add("divisor", op().divisor); }
};

template <>
struct Described<Resize> final : OperationOn<Resize> {
  static constexpr const char* kName = "resize";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("filter", op().filter, kFilterNames);
    description.option("antialiases", op().antialiases);
    description.argument("scale", op().scale);
    describe_images(description, op());
  }

  Call call(Placement& placement) const override {
    Call call = pixels_call(placement, "image/resize", op().is_backward, op().filter == Filter::area);
    declare_choice(call, "FILTER", op().filter, kFilterNames);
    call.variables.emplace_back("ANTIALIASES", op().antialiases);
    return call;
  }

  void set_scalars(Scalars& scalars) const override {
    for (const std::size_t axis : {0U, 1U}) scalars.add("steps", step_of(op(), axis));
  }
};

template struct detail::Entry<MaxPool>;
template struct detail::Entry<AveragePool>;
template struct detail::Entry<Resize>;

void register_image(Registry& registry) {
  add_nodes<MaxPool>(registry);
  add_nodes<AveragePool>(registry);
  add_nodes<Resize>(registry);
  register_image_tests(registry);
}

}  // namespace vktune
