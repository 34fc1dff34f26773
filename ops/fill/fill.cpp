#include <algorithm>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/fill/draws.hpp"
#include "support/arithmetic.hpp"
#include "support/number.hpp"
#include "vktune/triangle.hpp"

namespace vktune {

template <>
struct Described<Sequence> final : OperationOn<Sequence> {
  static constexpr const char* kName = "sequence";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.argument("start", op().start);
    description.argument("step", op().step);
    description.writes({"output", "target"}, op().output);
  }

  Call call(Placement& placement) const override {
    const View& view = placement.at("target").require_row_major();
    Call call = placement.untuned_call("fill/sequence");
    call.variables.insert(call.variables.end(), {{"count", view.elements()}, {"WIDE", needs_wide_offsets(call)}});
    const bool counts_in_f64 = is_floating(view.dtype) && placement.device().features.float64;
    declare_types(call, counts_in_f64 ? DType::f64 : arithmetic_type(view.dtype));
    return call;
  }

  void set_scalars(Scalars& scalars) const override {
    scalars.add("start", op().start);
    scalars.add("increment", op().step);
  }
};

template <>
struct Described<Triangle> final : OperationOn<Triangle> {
  static constexpr const char* kName = "triangle";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("is_lower", op().is_lower);
    description.argument("diagonal", op().diagonal);
    description.reads({"input", "source"}, op().input);
    description.writes({"output", "target"}, op().output);
  }

  Call call(Placement& placement) const override {
    const View& source = placement.at("source").require_row_major();
    if (source.shape.size() < 2)
      fail<InputError>("input has the shape {}, but needs two axes", vktune::describe(source.shape));
    placement.at("target").expect(source.shape, source.dtype);
    const View& target = placement.at("target").require_row_major();
    const std::int64_t rows = source.shape[source.shape.size() - 2];
    const std::int64_t columns = source.shape.back();
    Call call = placement.untuned_call("fill/triangle");
    call.variables.insert(
        call.variables.end(),
        {{"count", ceil_div(source.elements(), static_cast<std::int64_t>(16 / size_of(source.dtype)))},
         {"elements", source.elements()},
         {"rows", rows},
         {"rows_reciprocal", division_multiplier(rows)},
         {"columns", columns},
         {"columns_reciprocal", division_multiplier(columns)},
         {"IS_LOWER", op().is_lower},
         {"ALIGN", common_alignment({static_cast<std::int64_t>(source.address | target.address)})},
         {"WIDE", needs_wide_offsets(call)}});
    declare_types(call, DType::i32);
    return call;
  }

  void set_scalars(Scalars& scalars) const override {
    const Sizes& shape = op().input.shape;
    scalars.add("diagonal", std::clamp(op().diagonal, -shape[shape.size() - 2], shape.back()));
  }

  bool may_overlap(const TensorSlot& written, const TensorSlot& read) const override {
    return is_same_view(*written.tensor, *read.tensor);
  }
};

template struct detail::Entry<Sequence>;
template struct detail::Entry<Triangle>;

void register_fill(Registry& registry) {
  registry.nodes.insert(registry.nodes.end(), {node_of<Sequence>(), node_of<Triangle>()});
  register_random(registry);
  register_masks(registry);
  register_fill_tests(registry);
}

}  // namespace vktune
