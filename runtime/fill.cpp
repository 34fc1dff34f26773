#include "runtime/fill.hpp"

#include <cmath>

#include "generator/strides.hpp"
#include "runtime/pointwise.hpp"
#include "runtime/untuned.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

void add_draw(UntunedLaunch& launch, const Draw& draw) {
  const auto word = [](std::uint64_t bits) { return Scalar(static_cast<std::int64_t>(bits & 0xffffffffU)); };
  launch.scalars.insert(launch.scalars.end(), {{"seed_low", word(draw.seed)},
                                               {"seed_high", word(draw.seed >> 32U)},
                                               {"offset_low", word(draw.offset)},
                                               {"offset_high", word(draw.offset >> 32U)}});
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
  add_draw(launch, operation.draw);
  add_untuned(submission, launch, [&](Call& call, std::span<const View> views) {
    describe_fours(call, views);
    call.variables.emplace_back("LAW", law);
    return operation.law == Law::integers ? DType::i64 : arithmetic_type(views[0].dtype);
  });
}

void add_launches(Submission& submission, const RandomDrop& operation) {
  const double probability = operation.probability;
  if (std::isnan(probability) || probability < 0 || probability > 1)
    fail<InputError>("the probability is {}, but must be from 0 to 1", probability);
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
                       .scalars = {{"scale", probability < 1 ? 1 / (1 - probability) : 0},
                                   {"drop_below", std::round(0x1p31 * probability)}}};
  add_draw(launch, operation.draw);
  add_untuned(submission, launch, [&](Call& call, std::span<const View> views) {
    describe_fours(call, views);
    return arithmetic_type(view.dtype);
  });
}

}  // namespace vktune
