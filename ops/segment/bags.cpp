// The gradients of a weighted sum of gathered rows.

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/index/lookup_calls.hpp"
#include "ops/segment/segment.hpp"

namespace vktune {
namespace {

/// `input` is the table of rows, or its gradient.
void check_bags(const Tensor& grad_output, const Tensor& input, const Tensor& rows, const Tensor& owners) {
  if (grad_output.shape.size() != 2 || input.shape.size() != 2 || grad_output.shape[1] != input.shape[1]) {
    fail<InputError>("grad_output is {} and the input {}, but they must be matrices with as many columns",
                     describe(grad_output.shape), describe(input.shape));
  }
  if (rows.shape.size() != 1 || owners.shape != rows.shape) {
    fail<InputError>("rows is {} and owners {}, but they must be vectors of one length", describe(rows.shape),
                     describe(owners.shape));
  }
  require_positions(rows.dtype);
  require_positions(owners.dtype);
  if (!is_floating(input.dtype) ||
      (grad_output.dtype != input.dtype && grad_output.dtype != arithmetic_type(input.dtype))) {
    fail<InputError>("grad_output is {} and the input {}, but they must have one floating dtype",
                     to_string(grad_output.dtype), to_string(input.dtype));
  }
}

}  // namespace

template <>
struct Described<BagGradient> final : OperationOn<BagGradient> {
  static constexpr const char* kName = "bag_gradient";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("padding", op().padding);
    description.option("divides_by_count", op().divides_by_count);
    description.argument("label", op().label);
    description.reads({"grad_output"}, op().grad_output);
    description.reads({"rows"}, op().rows);
    description.reads({"owners"}, op().owners);
    description.reads({"weights"}, op().weights);
    description.writes({"grad_input"}, op().grad_input);
  }

  void add_to(Submission& submission) const override {
    check_bags(op().grad_output, op().grad_input, op().rows, op().owners);
    if (op().weights && (op().weights->shape != op().rows.shape || op().weights->dtype != op().grad_input.dtype))
      fail<InputError>("the weights must have the shape of rows, and the dtype of grad_input");
    const std::int64_t table_rows = op().grad_input.shape[0];
    Segments segments{.values = op().grad_output,
                      .table = op().grad_input,
                      .rows = op().owners,
                      .weights = op().weights,
                      .folding = {.kind = op().divides_by_count ? Reducing::mean : Reducing::sum}};
    if (op().rows.shape[0] == 0) {
      add_segments(submission, segments);
      return;
    }
    const Lookup lookup{.table = {.shape = {table_rows}}, .coordinates = {op().rows}, .label = op().label};
    const Numbering numbering{.entries = op().rows.shape, .steps = {1}, .count = table_rows, .padding = op().padding};
    add_sorted_segments(submission, add_places(submission, lookup, numbering), table_rows, segments);
  }
};

template <>
struct Described<BagWeightGradient> final : OperationOn<BagWeightGradient> {
  static constexpr const char* kName = "bag_weight_gradient";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("padding", op().padding);
    description.reads({.name = "grad_output", .operand = "gradient"}, op().grad_output);
    description.reads({.name = "input", .operand = "input_rows"}, op().input);
    description.reads({"rows"}, op().rows);
    description.reads({"owners"}, op().owners);
    description.writes({.name = "grad_weights", .operand = "target"}, op().grad_weights);
  }

  Call call(Placement& placement) const override {
    const DType dtype = op().input.dtype;
    check_bags(op().grad_output, op().input, op().rows, op().owners);
    placement.at("gradient").expect(op().grad_output.shape, dtype);
    placement.at("target").expect(op().rows.shape, dtype);
    for (Placed& each : placement.tensors()) each.require_row_major();
    const auto size = static_cast<std::int64_t>(size_of(dtype));
    const std::int64_t table_rows = op().input.shape[0];
    const std::int64_t row_bytes = op().input.shape[1] * size;
    const std::uint64_t addresses = placement.at("gradient").view.address | placement.at("input_rows").view.address;
    const std::int64_t bytes = common_alignment({row_bytes, static_cast<std::int64_t>(addresses)});
    Call call = placement.untuned_call("segment/dots");
    call.watchdog_flops = 12 * static_cast<double>(op().rows.shape[0]) * static_cast<double>(row_bytes);
    const bool has_padding = op().padding >= 0 && op().padding < table_rows;
    call.variables.insert(call.variables.end(), {{"count", op().rows.shape[0]},
                                                 {"VECTOR", bytes / size},
                                                 {"vectors", row_bytes / bytes},
                                                 {"row_count", table_rows},
                                                 {"segments", op().grad_output.shape[0]},
                                                 {"padding", has_padding ? op().padding : -1},
                                                 {"WIDE", needs_wide_offsets(call)}});
    declare_types(call, arithmetic_type(dtype));
    return call;
  }
};

template struct detail::Entry<BagGradient>;
template struct detail::Entry<BagWeightGradient>;

void register_bags(Registry& registry) {
  registry.nodes.insert(registry.nodes.end(), {node_of<BagGradient>(), node_of<BagWeightGradient>()});
}

}  // namespace vktune
