#include "ops/conv/conv_shapes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "generator/dice.hpp"

namespace vktune {
namespace {

enum class LayerKind : std::uint8_t { pointwise, spatial, thin };
enum class Wiring : std::uint8_t { dense, stem, depthwise, grouped };

struct Layer {
  Wiring wiring = Wiring::dense;
  int kernel = 3;
  int stride = 1;
  int rank = 2;
};

// clang-format off
Layer draw_layer(Dice& form, LayerKind kind) {
  using enum Wiring;
  if (kind == LayerKind::pointwise) return form.pick<Layer>({{{dense, 1}, 4}, {{dense, 1, 2}, 1}});
  if (kind == LayerKind::spatial) {
    return form.pick<Layer>({{{dense, 3}, 10}, {{dense, 3, 2}, 3.5}, {{dense, 5}, 1.2}, {{dense, 2, 2}, 0.4},
                             {{dense, 3, 1, 1}, 0.4}, {{dense, 7, 1, 1}, 0.3}, {{dense, 3, 1, 3}, 0.6}});
  }
  return form.pick<Layer>({{{depthwise, 3}, 3}, {{depthwise, 3, 2}, 1}, {{depthwise, 5}, 1}, {{depthwise, 7}, 1}, {{grouped, 3}, 0.8},
                           {{stem, 7, 2}, 0.5}, {{stem, 3, 2}, 0.5}, {{stem, 3}, 0.3}, {{stem, 4, 4}, 0.3}});
}
// clang-format on

std::string draw_conv(Dice& form, Dice& sizes, DType /*dtype*/) {
  using enum Wiring;
  const char* const pass = form.pick<const char*>({{"forward", 3}, {"backward_data", 2}, {"backward_weight", 2}});
  const char* const layout = form.pick<const char*>({{"nchw", 1}, {"channels_last", 1}});
  const auto [wiring, kernel, stride, rank] = draw_layer(
      form, form.pick<LayerKind>({{LayerKind::spatial, 4}, {LayerKind::pointwise, 2}, {LayerKind::thin, 2}}));
  const std::int64_t channel_step = form.step(0.75);
  const auto side_step = form.pick<std::int64_t>({{Dice::kAligned, 3}, {2, 1}, {1, 2}});

  std::int64_t in = wiring == stem ? 3 : sizes.size(12, 1536, channel_step);
  std::int64_t out = wiring == stem ? sizes.size(16, 256, channel_step)
                                    : sizes.size(std::max<std::int64_t>(in / 6, 8), 6 * in, channel_step);
  std::int64_t groups = 1;
  if (wiring == depthwise) out = groups = in;
  if (wiring == grouped) {
    groups = sizes.size(2, 32);
    in = out = groups * sizes.size(4, 64, Dice::kAligned / 2);
  }
  const std::int64_t side = sizes.size(std::max(kernel, 6), rank == 1 ? 8192 : 512 >> (3 * (rank - 2)), side_step);
  const std::vector input(static_cast<std::size_t>(rank), side);
  return fmt::format(
      "pass={},batch={},in_channels={},out_channels={},input={},kernel={},stride={},padding={},groups={},layout={}",
      pass, sizes.size(1, 128), in, out, fmt::join(input, "x"), kernel, stride, kernel == stride ? 0 : kernel / 2,
      groups, layout);
}

}  // namespace

ShapeSpace conv_shapes() {
  return {.draw = draw_conv, .dtypes = {DType::f32, DType::f16, DType::bf16}, .weight = 4};
}

}  // namespace vktune
