#include "ops/reduce/reduce_shapes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "generator/dice.hpp"

namespace vktune {
namespace {

enum class Rows : std::uint8_t { last_axis, first_axis, middle_axis, whole, channels };

struct DrawnKind {
  const char* kind = "";
  Rows rows = Rows::last_axis;
  bool has_gradient = false;
};

std::string draw_reduce(Dice& form, Dice& sizes, DType /*dtype*/) {
  using enum Rows;
  // clang-format off
  const auto [kind, rows, has_gradient] = form.pick<DrawnKind>({
      {{"sum"}, 2}, {{"sum", first_axis}, 3}, {{"sum", middle_axis}, 1}, {{"sum", whole}, 1},
      {{"max"}, 0.7}, {{"max", first_axis}, 0.4}, {{"argmax"}, 0.7}, {{"var_mean"}, 0.5}, {{"logsumexp"}, 0.3}, {{"cumsum"}, 0.7},
      {{"softmax", last_axis, true}, 3}, {{"log_softmax", last_axis, true}, 1},
      {{"layer_norm", last_axis, true}, 3}, {{"rms_norm", last_axis, true}, 1.5},
      {{"batch_norm", channels, true}, 2}, {{"batch_norm", first_axis, true}, 3}});
  // clang-format on
  const bool is_backward = has_gradient && form.chance(0.35);
  const std::int64_t step = form.step(0.65);

  const std::string head = fmt::format("kind={},pass={}", kind, is_backward ? "backward" : "forward");
  if (rows == whole) return fmt::format("{},shape={}", head, sizes.size(4096, 1 << 27, step));
  const std::int64_t inner = sizes.size(8, rows == last_axis ? 131072 : 32768, step);
  // Under some thousands of elements, any config takes the time of a launch.
  const std::int64_t outer = sizes.size(std::max<std::int64_t>(4096 / inner, rows == last_axis ? 1 : 4), 262144);
  if (rows == last_axis || rows == first_axis)
    return fmt::format("{},shape={}x{},axes={}", head, outer, inner, rows == last_axis ? 1 : 0);
  const std::int64_t first = sizes.size(2, 128);
  return fmt::format("{},shape={}x{}x{},axes={}", head, first, std::max<std::int64_t>(outer / first, 2), inner,
                     rows == channels ? "0x2" : "1");
}

}  // namespace

ShapeSpace reduce_shapes() {
  return {.draw = draw_reduce, .dtypes = {DType::f32, DType::f16, DType::bf16}, .weight = 2};
}

}  // namespace vktune
