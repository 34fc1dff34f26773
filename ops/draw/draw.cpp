// Random draws that are not one for each element: categories by their weights, and permutations.

#include <algorithm>
#include <bit>
#include <numeric>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/fill/draws.hpp"
#include "ops/sort/sort.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kMostCategories = std::int64_t{1} << 24;

}  // namespace

template <>
struct Described<Categorical> final : OperationOn<Categorical> {
  static constexpr const char* kName = "categorical";

  /// With `scores`, it draws one for each category, and writes those in place of the output.
  explicit Described(const Categorical& fields, const Tensor* scores = nullptr)
      : OperationOn(fields), scores_(scores) {}

  void describe(Description& description) const override {
    description.option("replaces", op().replaces);
    description.depends_on(scores_ != nullptr);
    description.draws({.seed = &op().draw.seed, .offset = &op().draw.offset});
    description.reads({"weights"}, op().weights);
    description.writes({"output", "target"}, scores_ != nullptr ? *scores_ : op().output);
    description.writes({"valid"}, op().valid);
  }

  Call call(Placement& placement) const override {
    check();
    placement.at("valid").expect(op().valid.shape, DType::i32);
    const View& weights = placement.at("weights").require_row_major();
    placement.at("target").require_row_major();
    Call call = placement.untuned_call("draw/categories");
    call.variables.insert(call.variables.end(), {{"DTYPE", static_cast<std::int64_t>(weights.dtype)},
                                                 {"rows", weights.elements() / weights.shape.back()},
                                                 {"categories", weights.shape.back()},
                                                 {"samples", op().output.shape.back()},
                                                 {"RACES", scores_ != nullptr},
                                                 {"WIDE", needs_wide_offsets(call, 2 * weights.elements())}});
    declare_types(call, DType::i64);
    return call;
  }

  void set_scalars(Scalars& scalars) const override { add_draws(scalars, {&op().draw, 1}); }

  /// Distinct categories are the winners of a race.
  void add_to(Submission& submission) const override {
    check();
    if (op().replaces || op().output.shape.back() <= 1) {
      add_call_to(submission);
      return;
    }
    const TopK winners{.input = submission.temporary(View::dense(DType::f32, op().weights.shape)),
                       .output = submission.temporary(View::dense(DType::f32, op().output.shape)),
                       .indices = op().output};
    Described(op(), &winners.input).add_call_to(submission);
    Described<TopK>(winners).add_to(submission);
  }

 private:
  void check() const {
    const Sizes& shape = op().weights.shape;
    const Sizes& drawn = op().output.shape;
    if (!is_floating(op().weights.dtype))
      fail<InputError>("the weights must have a floating dtype, not {}", to_string(op().weights.dtype));
    if (shape.empty() || shape.back() < 1 || shape.back() > kMostCategories)
      fail<InputError>("the weights have the shape {}, but need 1 to 2^24 on their last axis", vktune::describe(shape));
    if (op().output.dtype != DType::i64 || drawn.size() != shape.size() ||
        !std::equal(shape.begin(), shape.end() - 1, drawn.begin()))
      fail<InputError>("the output must be i64, with the shape {} but for its last axis", vktune::describe(shape));
    if (!op().replaces && drawn.back() > shape.back())
      fail<InputError>("{} categories are too few for {} draws without replacement", shape.back(), drawn.back());
    if (count_elements(op().valid.shape) != 1) fail<InputError>("valid must have one element");
  }

  const Tensor* scores_;
};

template <>
struct Described<RandomPermutation> final : OperationOn<RandomPermutation> {
  static constexpr const char* kName = "permutation";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.draws({.seed = &op().draw.seed, .offset = &op().draw.offset});
    description.writes({"output", "target"}, op().output);
  }

  Call call(Placement& placement) const override {
    const View& view = placement.at("target").require_row_major();
    if (view.shape.size() != 1)
      fail<InputError>("the output has the shape {}, but must have one axis", vktune::describe(view.shape));
    // A grid that is about square and has few spare cells. One of under four by four would mix slowly.
    const std::int64_t count = view.elements();
    const std::int64_t column_bits =
        std::max<std::int64_t>(static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(count))) / 2, 2);
    Call call = placement.untuned_call("draw/permutation");
    call.variables.insert(call.variables.end(),
                          {{"count", count},
                           {"column_bits", column_bits},
                           {"grid_rows", std::max<std::int64_t>(ceil_div(count, std::int64_t{1} << column_bits), 4)},
                           {"WIDE", needs_wide_offsets(call)}});
    constexpr double kElementCost = 1024;  // in f32 operations
    call.watchdog_flops = kElementCost * static_cast<double>(count);
    declare_types(call, arithmetic_type(view.dtype));
    return call;
  }

  void set_scalars(Scalars& scalars) const override { add_draws(scalars, {&op().draw, 1}); }
};

template struct detail::Entry<Categorical>;
template struct detail::Entry<RandomPermutation>;

namespace {

/// Only two categories can be drawn, and one is 2^40 times as likely as the other.
void test_categories(TestBench& bench) {
  constexpr std::int64_t kCategories = 5003;
  const auto weight = [](std::int64_t i) { return (i == 4321 ? 0x1p40 : 0.0) + (i == 77 ? 1.0 : 0.0); };
  for (const bool replaces : {true, false}) {
    const Categorical draw{.weights = bench.tensor(DType::f32, {kCategories}, weight),
                           .replaces = replaces,
                           .output = bench.tensor(DType::i64, {2}),
                           .valid = bench.tensor(DType::i32, {1})};
    detail::Entry<Categorical>::run(bench.dispatcher(), draw);
    bench.expect(draw.output, [&](std::int64_t i) { return replaces || i == 0 ? 4321 : 77; });
    bench.expect(draw.valid, [](std::int64_t /*position*/) { return 1; });
  }
}

void test_permutation(TestBench& bench) {
  const RandomPermutation shuffle{.output = bench.tensor(DType::i32, {701})};
  detail::Entry<RandomPermutation>::run(bench.dispatcher(), shuffle);
  const std::vector<double> given = bench.read(shuffle.output);
  std::vector<double> numbers(given.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  if (given == numbers || !std::ranges::is_permutation(given, numbers))
    fail<WrongResultError>("the numbers below {} are not each there once, in another order", numbers.size());
}

}  // namespace

void register_draw(Registry& registry) {
  registry.nodes.insert(registry.nodes.end(), {node_of<Categorical>(), node_of<RandomPermutation>()});
  registry.tests.insert(registry.tests.end(),
                        {{"draw/categories", test_categories, {DType::i64}}, {"draw/permutation", test_permutation}});
}

}  // namespace vktune
