#include "ops/product/product.hpp"

#include <algorithm>

#include "generator/strides.hpp"
#include "runtime/dispatch/untuned.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kTile = 4;

// What a 64-bit operation costs on most GPUs, in f32 ones.
constexpr double kWideCost = 64;

DType describe_product(Call& call, std::span<const View> views) {
  const Sizes& shape = views[2].shape;
  const std::int64_t depth = views[0].shape[2];
  const Sizes bands = {ceil_div(shape[1], kTile), ceil_div(shape[2], kTile)};
  call.arrays["bands"] = bands;
  for (const std::int64_t size : bands)
    call.arrays["reciprocals"].push_back(division_multiplier(std::max<std::int64_t>(size, 1)));
  for (std::size_t i = 0; i < views.size(); ++i) call.arrays[call.operands[i].name + "_strides"] = views[i].strides;
  call.variables.insert(call.variables.end(), {{"count", shape[0] * bands[0] * bands[1]},
                                               {"rows", shape[1]},
                                               {"columns", shape[2]},
                                               {"depth", depth},
                                               {"TILE", kTile},
                                               {"WIDE", needs_wide_offsets(call, depth)}});
  call.untuned_flops = 2 * kWideCost * static_cast<double>(views[2].elements()) * static_cast<double>(depth);
  return arithmetic_type(views[2].dtype);
}

}  // namespace

void add_launches(Submission& submission, const Product& operation) {
  const auto& [left, right, output] = operation;
  if (left.shape.size() != 3 || right.shape.size() != 3)
    fail<InputError>("left has the shape {} and right {}, but both must have three axes", describe(left.shape),
                     describe(right.shape));
  require_like({&right, "right"}, {left.shape[0], left.shape[2], right.shape[2]}, left.dtype);
  require_like({&output, "output"}, {left.shape[0], left.shape[1], right.shape[2]}, left.dtype);
  add_untuned(
      submission,
      {.kernel = "product/plain",
       .arguments = {{"left", {&left, "left"}}, {"right", {&right, "right"}}, {"target", {&output, "output"}, true}}},
      describe_product);
}

}  // namespace vktune
