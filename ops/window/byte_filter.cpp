#include <cmath>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/window/operations.hpp"
#include "vktune/windows.hpp"

namespace vktune {

template <>
struct Described<FilterBytes> final : OperationOn<FilterBytes> {
  static constexpr const char* kName = "filter_bytes";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("axis", op().axis);
    description.option("fraction_bits", op().fraction_bits);
    description.reads({"input", "source"}, op().input);
    description.reads({"filters"}, op().filters);
    description.writes({"output", "target"}, op().output);
  }

  Call call(Placement& placement) const override {
    const View& source = placement.at("source").view;
    const View& target = placement.at("target").view;
    const Sizes& table = placement.at("filters").require_row_major().shape;
    if (source.shape.size() != 4 || table.size() != 2 || table[1] < 2) {
      fail<InputError>("input has the shape {} and filters {}, but they must be [N, C, H, W] and [outputs, 1 + taps]",
                       vktune::describe(source.shape), vktune::describe(table));
    }
    const std::size_t axis = axis_index(op().axis, 4);
    if (source.shape[axis] == 0) fail<InputError>("the axis {} of input is empty", op().axis);
    if (op().fraction_bits < 1 || op().fraction_bits > 30)
      fail<InputError>("fraction_bits is {}, but must be from 1 to 30", op().fraction_bits);
    Sizes made = source.shape;
    made[axis] = table[0];
    placement.at("source").expect(source.shape, DType::u8);
    placement.at("filters").expect(table, DType::i32);
    placement.at("target").expect(made, DType::u8);

    Axes axes;
    for (std::size_t i = 0; i < made.size(); ++i)
      axes.push_back({made[i], {target.strides[i], i == axis ? 0 : source.strides[i], i == axis ? table[1] : 0}});
    sort_axes(axes);
    Call call = placement.untuned_call("window/bytes");
    StrideCode code;
    call.macros.emplace_back("WALK", code.walk(collapse(axes, 3)));
    code.finish(call, source.shape[axis] + table[1]);
    call.variables.insert(call.variables.end(), {{"count", target.elements()},
                                                 {"taps", table[1] - 1},
                                                 {"inputs", source.shape[axis]},
                                                 {"stride", source.strides[axis]},
                                                 {"fraction_bits", op().fraction_bits}});
    call.watchdog_flops = 16 * static_cast<double>(table[1]) * static_cast<double>(target.elements());
    declare_types(call, DType::i32);
    return call;
  }
};

template struct detail::Entry<FilterBytes>;

namespace {

void test_byte_filter(TestBench& bench) {
  constexpr std::int64_t kRows = 7;
  constexpr std::int64_t kWidth = 11;
  const auto pixel = [](std::int64_t i) { return static_cast<double>(i * 37 % 256); };
  // Each output is the mean of an input and the next.
  const auto filter = [](std::int64_t i) { return static_cast<double>(i % 3 == 0 ? i / 3 : 8); };
  const FilterBytes operation{.input = bench.tensor(DType::u8, {1, 1, kRows, kWidth}, pixel),
                              .filters = bench.tensor(DType::i32, {kWidth, 3}, filter),
                              .fraction_bits = 4,
                              .output = bench.tensor(DType::u8, {1, 1, kRows, kWidth})};
  detail::Entry<FilterBytes>::run(bench.dispatcher(), operation);
  bench.expect(operation.output,
               [&](std::int64_t i) { return std::ceil((pixel(i) + pixel(i % kWidth == kWidth - 1 ? i : i + 1)) / 2); });
}

}  // namespace

void register_byte_filter(Registry& registry) {
  registry.nodes.push_back(node_of<FilterBytes>());
  registry.tests.push_back({.subject = "window/bytes", .run = test_byte_filter, .dtypes = {DType::u8}});
}

}  // namespace vktune
