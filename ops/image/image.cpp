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

/// `divides_areas` says that the kernel multiplies a size of the source by one of the target.
Call pixels_call(Placement& placement, std::string kernel, bool is_backward, bool divides_areas = false) {
  const View& input = placement.at(is_backward ? "target" : "source").view;
  const Placed& output = placement.at(is_backward ? "source" : "target");
  const Sizes& made = output.view.shape;
  if (input.shape.size() != 4 || made.size() != 4) {
    fail<InputError>("input has the shape {} and output {}, but both must be [N, C, H, W]", describe(input.shape),
                     describe(made));
  }
  if (!is_floating(input.dtype)) fail<InputError>("input must have a floating dtype, not {}", to_string(input.dtype));
  output.expect({input.shape[0], input.shape[1], made[2], made[3]}, input.dtype);
  for (const Sizes* shape : {&input.shape, &made}) {
    const std::int64_t pixels = count_elements({(*shape)[2], (*shape)[3]});
    if (pixels < 1 || std::max({pixels, (*shape)[0], (*shape)[1]}) > kMostPixels)
      fail<InputError>("the shape {} must have from 1 to {} pixels, and no more images or channels", describe(*shape),
                       kMostPixels);
  }

  Call call = placement.untuned_call(std::move(kernel));
  const View& target = placement.at("target").view;
  const Sizes& shape = target.shape;
  const bool channels_last = target.strides[1] == 1 && shape[1] > 1;
  const Sizes sizes = channels_last ? Sizes{shape[1], shape[3], shape[2]} : Sizes{shape[3], shape[2], shape[1]};
  call.arrays.insert(
      {{"sizes", sizes}, {"input_size", {input.shape[2], input.shape[3]}}, {"output_size", {made[2], made[3]}}});
  for (const std::int64_t size : sizes)
    call.arrays["reciprocals"].push_back(division_multiplier(std::max<std::int64_t>(size, 1)));
  for (const Placed& each : placement.tensors())
    call.arrays[fmt::format("{}_strides", each.slot.operand)] = each.view.strides;
  const std::int64_t largest_product = divides_areas ? std::max(input.shape[2] * made[2], input.shape[3] * made[3]) : 0;
  call.variables.insert(call.variables.end(), {{"count", target.elements()},
                                               {"CHANNELS_LAST", channels_last},
                                               {"BACKWARD", is_backward},
                                               {"WIDE", needs_wide_offsets(call, largest_product)}});
  declare_types(call, arithmetic_type(input.dtype));
  return call;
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
    describe_images(description, op());
    if (op().is_backward) {
      description.reads({"indices"}, op().indices);
    } else if (op().writes_indices) {
      description.writes({"indices"}, op().indices);
    } else {
      description.writes({"indices"}, no_indices_);
    }
  }

  Call call(Placement& placement) const override {
    Call call = pixels_call(placement, "image/max_pool", op().is_backward);
    if (const Placed* indices = placement.find("indices")) indices->expect(op().output.shape, DType::i64);
    call.variables.emplace_back("ORDERS_ZEROS", op().orders_zeros);
    for (const auto& [axis, name] : {std::pair<std::size_t, std::string>(0, "_Y"), {1, "_X"}}) {
      check_windows(op(), axis, op().dilation.at(axis));
      call.variables.insert(call.variables.end(), {{"KERNEL" + name, op().kernel.at(axis)},
                                                   {"STRIDE" + name, op().stride.at(axis)},
                                                   {"DILATION" + name, op().dilation.at(axis)}});
      call.arrays["padding"].push_back(op().padding.at(axis));
    }
    return call;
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
      check_windows(op(), axis, 1);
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
