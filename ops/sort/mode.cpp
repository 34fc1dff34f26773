// The most frequent element of each row.

#include <algorithm>
#include <utility>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/reduce/reduce.hpp"
#include "ops/sort/order_problem.hpp"
#include "ops/sort/sort.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

/// A pass of sort/mode.comp.
struct ModePass final : Operation {
  const OrderStatistic* whole = nullptr;
  bool picks = false;
  Tensor sorted, order, lengths, longest;  // dense, with a row for each result

  void describe(Description& description) const override {
    description.depends_on(picks);
    description.reads({"sorted"}, sorted);
    if (!picks) {
      description.writes({"lengths"}, lengths);
      return;
    }
    description.reads({"order"}, order);
    description.reads({"longest"}, longest);
    description.writes({"output", "target"}, whole->output);
    description.writes({"indices"}, whole->indices);
  }

  Call call(Placement& placement) const override {
    std::ranges::for_each(placement.tensors(), &Placed::require_row_major);
    Call call = placement.untuned_call("sort/mode");
    const auto [rows, length] = std::array{sorted.shape[0], sorted.shape[1]};
    call.variables.insert(call.variables.end(), {{"PICKS", picks},
                                                 {"count", picks ? rows : rows * length},
                                                 {"row_length", length},
                                                 {"length_reciprocal", division_multiplier(length)},
                                                 {"WIDE", needs_wide_offsets(call, 2 * length)}});
    declare_types(call, arithmetic_type(sorted.dtype));
    return call;
  }
};

void test_mode(TestBench& bench) {
  // In row r, the value r + 1 is at every third place, and no other value is at more than two.
  constexpr std::int64_t kLength = 50;
  const auto value = [](std::int64_t i) {
    return static_cast<double>(i % kLength % 3 == 0 ? (i / kLength) + 1 : -(i / 2));
  };
  const OrderStatistic mode{.kind = Statistic::mode,
                            .input = bench.tensor(DType::f32, {3, kLength}, value),
                            .output = bench.tensor(DType::f32, {3, 1}),
                            .indices = bench.tensor(DType::i64, {3, 1})};
  detail::Entry<OrderStatistic>::run(bench.dispatcher(), mode);
  bench.expect(mode.output, [](std::int64_t row) { return static_cast<double>(row + 1); });
  bench.expect(mode.indices, [](std::int64_t /*row*/) { return 48; });
}

}  // namespace

void add_mode(Submission& submission, const OrderStatistic& operation) {
  const Sizes& shape = operation.input.shape;
  const std::int64_t length = row_length(shape, operation.axis);
  const Sizes by_rows = {count_elements(shape) / length, length};
  ModePass pass;
  pass.whole = &operation;
  pass.sorted = submission.temporary(View::dense(operation.input.dtype, by_rows));
  pass.order = submission.temporary(View::dense(DType::i32, by_rows));
  pass.lengths = submission.temporary(View::dense(DType::i32, by_rows));
  pass.longest = submission.temporary(View::dense(DType::i64, {by_rows[0]}));

  Sizes strides(shape.size(), 1);
  std::int64_t step = length;
  for (std::size_t i = shape.size(); i-- > 0;) {
    if (i != row_axis(shape, operation.axis)) strides[i] = std::exchange(step, step * shape[i]);
  }
  const auto as_input = [&](const Tensor& rows) {
    return Tensor{.data = rows.data, .dtype = rows.dtype, .shape = shape, .strides = strides};
  };
  const Sort sort{.input = operation.input,
                  .axis = operation.axis,
                  .output = as_input(pass.sorted),
                  .indices = as_input(pass.order)};
  Described<Sort>(sort).add_to(submission);
  pass.add_to(submission);
  const Reduction search{.kind = "argmax", .input = pass.lengths, .axes = {1}, .output = pass.longest};
  Described<Reduction>(search).add_to(submission);
  pass.picks = true;
  pass.add_to(submission);
}

void register_mode_test(Registry& registry) {
  registry.tests.push_back({.subject = "sort/mode", .run = test_mode, .dtypes = {DType::i64}});
}

}  // namespace vktune
