#include "ops/fill/fill.hpp"

#include <cmath>

#include "generator/strides.hpp"
#include "ops/pointwise/pointwise.hpp"
#include "runtime/dispatch/untuned.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// Each of the four words is an array.
void add_draws(UntunedLaunch& launch, std::span<const Draw> draws) {
  const auto add = [&](const char* name, std::uint64_t Draw::* field, unsigned shift) {
    for (const Draw& draw : draws)
      launch.scalars.emplace_back(name, static_cast<std::int64_t>((draw.*field >> shift) & 0xffffffffU));
  };
  add("seed_low", &Draw::seed, 0);
  add("seed_high", &Draw::seed, 32);
  add("offset_low", &Draw::offset, 0);
  add("offset_high", &Draw::offset, 32);
}

/// Throws InputError.
Scalar drop_threshold(double probability) {
  if (std::isnan(probability) || probability < 0 || probability > 1)
    fail<InputError>("the probability is {}, but must be from 0 to 1", probability);
  return std::round(0x1p31 * probability);
}

/// For the kernels of fill/philox.glsl.
void describe_fours(Call& call, std::span<const View> views) {
  const std::int64_t elements = views.front().elements();
  call.variables.insert(
      call.variables.end(),
      {{"elements", elements}, {"count", ceil_div<std::int64_t>(elements, 4)}, {"WIDE", needs_wide_offsets(call)}});
  for (std::size_t i = 0; i < views.size(); ++i)
    call.macros.emplace_back("ALIGN_" + uppercase(call.operands[i].name),
                             std::to_string(common_alignment({static_cast<std::int64_t>(views[i].address)})));
}

/// Runs the operation on row-major memory, and copies that to its output.
template <typename Operation>
void add_staged(Submission& submission, const Operation& operation) {
  Operation staged = operation;
  staged.output = submission.temporary(View::dense(operation.output.dtype, operation.output.shape));
  add_launches(submission, staged);
  add_copy(submission, operation.output, staged.output);
}

void check_law(const RandomFill& operation) {
  if (operation.law > Law::integers) fail<InputError>("law is not one of its enum's values");
  const double first = to_double(operation.first);
  const double second = to_double(operation.second);
  if (operation.law != Law::integers && !is_floating(operation.output.dtype))
    fail<InputError>("this law needs a floating output, not {}", to_string(operation.output.dtype));
  if (operation.law == Law::normal ? second < 0 : second < first)
    fail<InputError>("the parameters {} and {} leave nothing to draw", first, second);
  if (operation.law != Law::uniform) return;
  const DType dtype = operation.output.dtype;
  const auto holds = [](DType type, double value) { return std::isfinite(to_double(cast(type, value))); };
  if (!holds(dtype, first) || !holds(dtype, second) || !holds(arithmetic_type(dtype), second - first))
    fail<InputError>("the range from {} to {} is out of bounds for {}", first, second, to_string(dtype));
}

/// The next float of the dtype upwards, from one that it holds.
double float_above(DType dtype, double value) {
  if (value == 0) return to_double(from_bits(dtype, 1));
  const std::uint64_t bits = to_bits(dtype, value);
  return to_double(from_bits(dtype, value > 0 ? bits + 1 : bits - 1));
}

/// The least and the largest float that a uniform draw may give. They are in its range whether they are compared with
/// its ends as given, or as rounded to the dtype. A range that has no such float gives its rounded start.
std::pair<double, double> floats_within(const RandomFill& operation) {
  const DType dtype = operation.output.dtype;
  const double start = to_double(cast(dtype, to_double(operation.first)));
  const double end = to_double(cast(dtype, to_double(operation.second)));
  const double least = start < to_double(operation.first) ? float_above(dtype, start) : start;
  const double most = -float_above(dtype, -end);
  return least <= most ? std::pair(least, most) : std::pair(start, start);
}

}  // namespace

void add_launches(Submission& submission, const Sequence& operation) {
  const NamedTensor output{&operation.output, "output"};
  if (!output.view(true).is_row_major()) {
    add_staged(submission, operation);
    return;
  }
  const UntunedLaunch launch{.kernel = "fill/sequence",
                             .arguments = {{"target", output, true}},
                             .scalars = {{"start", operation.start}, {"increment", operation.step}}};
  add_untuned(submission, launch, [&](Call& call, std::span<const View> views) {
    call.variables.insert(call.variables.end(), {{"count", views[0].elements()}, {"WIDE", needs_wide_offsets(call)}});
    const bool has_doubles = submission.dispatcher().engine().info().features.float64;
    return is_floating(views[0].dtype) && has_doubles ? DType::f64 : arithmetic_type(views[0].dtype);
  });
}

void add_launches(Submission& submission, const RandomFill& operation) {
  check_law(operation);
  const NamedTensor output{&operation.output, "output"};
  if (!output.view(true).is_dense()) {
    add_staged(submission, operation);
    return;
  }
  const auto law = static_cast<std::int64_t>(operation.law);
  UntunedLaunch launch{.kernel = "fill/random",
                       .arguments = {{"target", output, true}},
                       .options = {law},
                       .scalars = {{"first", operation.first}, {"second", operation.second}}};
  if (operation.law == Law::uniform) {
    const auto [least, most] = floats_within(operation);
    launch.scalars.insert(launch.scalars.end(), {{"least", least}, {"most", most}});
  }
  add_draws(launch, {&operation.draw, 1});
  add_untuned(submission, launch, [&](Call& call, std::span<const View> views) {
    describe_fours(call, views);
    call.variables.emplace_back("LAW", law);
    return operation.law == Law::integers ? DType::i64 : arithmetic_type(views[0].dtype);
  });
}

void add_launches(Submission& submission, const RandomDrop& operation) {
  const double probability = operation.probability;
  const Scalar threshold = drop_threshold(probability);
  const NamedTensor input{&operation.input, "input"};
  const NamedTensor output{&operation.output, "output"};
  const NamedTensor kept{&operation.kept, "kept"};
  const View view = input.view(false);
  if (!is_floating(view.dtype)) fail<InputError>("input must have a floating dtype, not {}", to_string(view.dtype));
  require_like(output, view.shape, view.dtype);
  require_like(kept, view.shape, DType::boolean);
  if (!view.is_dense() || !output.view(true).has_layout_of(view) || !kept.view(true).has_layout_of(view)) {
    RandomDrop staged = operation;
    for (Tensor* each : {&staged.input, &staged.output, &staged.kept})
      *each = submission.temporary(View::dense(each->dtype, each->shape));
    add_copy(submission, staged.input, operation.input);
    add_launches(submission, staged);
    add_copy(submission, operation.output, staged.output);
    add_copy(submission, operation.kept, staged.kept);
    return;
  }
  UntunedLaunch launch{.kernel = "fill/drop",
                       .arguments = {{"source", input}, {"target", output, true}, {"kept", kept, true}},
                       .scalars = {{"scale", probability < 1 ? 1 / (1 - probability) : 0}, {"drop_below", threshold}}};
  add_draws(launch, {&operation.draw, 1});
  add_untuned(submission, launch, [&](Call& call, std::span<const View> views) {
    describe_fours(call, views);
    return arithmetic_type(view.dtype);
  });
}

void add_launches(Submission& submission, std::span<const DropMask> masks) {
  UntunedLaunch launch{.kernel = "fill/masks", .arguments = {}};
  std::vector<Draw> draws;
  for (const DropMask& mask : masks) {
    launch.arguments.push_back({"kept", {&mask.kept, "a mask"}, true});
    launch.scalars.emplace_back("drop_below", drop_threshold(mask.probability));
    draws.push_back(mask.draw);
  }
  add_draws(launch, draws);
  add_untuned(submission, launch, [&](Call& call, std::span<const View> views) {
    std::int64_t count = 0;
    for (const View& view : views) {
      call.arrays["starts"].push_back(count);
      call.arrays["lengths"].push_back(view.elements());
      count += ceil_div<std::int64_t>(view.elements(), 16);
    }
    call.variables.insert(call.variables.end(),
                          {{"MASKS", std::ssize(views)}, {"count", count}, {"WIDE", needs_wide_offsets(call, count)}});
    return DType::i32;
  });
}

}  // namespace vktune
