#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/registry.hpp"
#include "support/arithmetic.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kTile = 4;

// What a 64-bit operation costs on most GPUs, in f32 ones.
constexpr double kWideCost = 64;

}  // namespace

template <>
class Described<Product> final : public OperationOn<Product> {
 public:
  static constexpr const char* kName = "product";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.reads({.name = "left", .key = "a"}, op().left);
    description.reads({.name = "right", .key = "b"}, op().right);
    description.writes({"output", "target"}, op().output);
  }

  Call call(Placement& placement) const override {
    const auto& [left, right, output] = op();
    if (left.shape.size() != 3 || right.shape.size() != 3) {
      fail<InputError>("left has the shape {} and right {}, but both must have three axes",
                       vktune::describe(left.shape), vktune::describe(right.shape));
    }
    const std::int64_t depth = left.shape[2];
    placement.at("right").expect({left.shape[0], depth, right.shape[2]}, left.dtype);
    placement.at("target").expect({left.shape[0], left.shape[1], right.shape[2]}, left.dtype);
    Call call = placement.untuned_call("product/plain");
    const Sizes& shape = output.shape;
    const Sizes bands = {ceil_div(shape[1], kTile), ceil_div(shape[2], kTile)};
    call.arrays["bands"] = bands;
    for (const std::int64_t size : bands)
      call.arrays["reciprocals"].push_back(division_multiplier(std::max<std::int64_t>(size, 1)));
    for (const Placed& each : placement.tensors())
      call.arrays[fmt::format("{}_strides", each.slot.operand)] = each.view.strides;
    call.variables.insert(call.variables.end(), {{"count", shape[0] * bands[0] * bands[1]},
                                                 {"rows", shape[1]},
                                                 {"columns", shape[2]},
                                                 {"depth", depth},
                                                 {"TILE", kTile},
                                                 {"WIDE", needs_wide_offsets(call, depth)}});
    call.watchdog_flops = 2 * kWideCost * static_cast<double>(count_elements(shape)) * static_cast<double>(depth);
    declare_types(call, arithmetic_type(output.dtype));
    return call;
  }
};

template struct detail::Entry<Product>;

void register_product(Registry& registry) {
  registry.nodes.push_back(node_of<Product>());
}

}  // namespace vktune
