#include "ops/conv/conv_call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "generator/fusion/formula_call.hpp"
#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/gemm/gemm_problem.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

/// A convolution as its kernels see it.
struct Roles {
  explicit Roles(const ConvShape& shape)
      : is_reversed(shape.pass == ConvPass::backward_data),
        source(is_reversed ? shape.y() : shape.x()),
        target(is_reversed ? shape.x() : shape.y()),
        depth(source.shape[1] / shape.groups),
        width(target.shape[1] / shape.groups),
        plane(count_elements(is_reversed ? shape.input : shape.output())),
        taps(count_elements(shape.kernel)),
        is_pointwise(taps == 1 && count_elements(shape.stride) == 1 && std::ranges::max(shape.padding) == 0) {}

  bool is_reversed;
  View source;
  View target;
  std::int64_t depth;
  std::int64_t width;
  std::int64_t plane;  // the pixels of one image of the target
  std::int64_t taps;
  bool is_pointwise;
};

void declare_axes(Call& call, const ConvShape& shape, const Roles& roles) {
  std::int64_t phase_taps = 1;
  for (std::size_t back = 1; back <= 3; ++back) {
    const auto at = [&](const Sizes& sizes, std::int64_t absent) {
      return back <= shape.input.size() ? sizes[sizes.size() - back] : absent;
    };
    const std::int64_t stride = at(shape.stride, 1);
    const std::int64_t tap_step = roles.is_reversed ? stride / std::gcd(stride, at(shape.dilation, 1)) : 1;
    phase_taps *= ceil_div(at(shape.kernel, 1), tap_step);
    for (const auto& [name, value] : {std::pair("KERNEL", at(shape.kernel, 1)),
                                      {"STRIDE", stride},
                                      {"DILATION", at(shape.dilation, 1)},
                                      {"PADDING", at(shape.padding, 0)},
                                      {"TAP_STEP", tap_step}}) {
      call.variables.emplace_back(fmt::format("{}_{}", name, "XYZ"[back - 1]), value);
    }
    call.variables.emplace_back(fmt::format("source_{}", "xyz"[back - 1]), at(roles.source.shape, 1));
    call.variables.emplace_back(fmt::format("target_{}", "xyz"[back - 1]), at(roles.target.shape, 1));
  }
  call.variables.insert(
      call.variables.end(),
      {{"RANK", shape.input.size() == 3 ? 3 : 2},
       {"PHASES", roles.is_reversed ? count_elements(shape.stride) : 1},
       {"phase_taps", phase_taps},
       {"HAS_PADDING", roles.is_reversed ? !roles.is_pointwise : std::ranges::max(shape.padding) > 0}});
}

/// The bands along x, y and z that make the images fill fragments of 16 lines with the least waste. Lines may be
/// empty, a last band may be short, and each band has its own copy of what the kernel reaches beyond it.
void declare_bands(Call& call, const ConvShape& shape, const Roles& roles) {
  constexpr std::int64_t kLines = 16;
  constexpr double kCopyingShare = 0.1;  // of the time, about
  using Bands = std::array<std::int64_t, 3>;
  const auto cost_of = [&](const Bands& bands) {
    auto pixels = static_cast<double>(round_up(shape.batch * bands[0] * bands[1] * bands[2], kLines));
    double copied = pixels;
    for (std::size_t back = 0; back < shape.input.size(); ++back) {
      const std::size_t axis = shape.input.size() - 1 - back;
      const std::int64_t phases = roles.is_reversed ? shape.stride[axis] : 1;
      const std::int64_t size = ceil_div(roles.target.shape[axis + 2], phases * bands.at(back));
      const std::int64_t halo = (shape.reach(axis) - 1) / shape.stride[axis];
      pixels *= static_cast<double>(size);
      copied *= static_cast<double>(size + halo);
    }
    return pixels + (kCopyingShare * copied);
  };
  Bands best = {1, 1, 1};
  for (std::int64_t x = 1; x <= kLines; ++x) {
    for (std::int64_t y = 1; x * y <= kLines; ++y) {
      for (std::int64_t z = 1; x * y * z <= kLines; ++z) best = std::ranges::min(best, Bands{x, y, z}, {}, cost_of);
    }
  }
  call.variables.insert(call.variables.end(), {{"bands_x", best[0]}, {"bands_y", best[1]}, {"bands_z", best[2]}});
}

void declare_operands(Call& call, const ConvLayout& layout, const Roles& roles) {
  const ConvShape& shape = layout.shape;
  const bool writes_weights = shape.pass == ConvPass::backward_weight;
  call.operands = {roles.source.operand("source", false), shape.weights().operand("weights", writes_weights),
                   roles.target.operand("target", !writes_weights),
                   View::dense(shape.dtype, {layout.has_bias ? roles.target.shape[1] : 0}).operand("bias", false)};
  if (!writes_weights) call.joint = kTarget;
  const auto aligned = [](std::int64_t elements) { return common_alignment({elements, 8}); };
  for (std::size_t i = 0; i < kConvBias; ++i) {
    const Operand& operand = call.operands[i];
    call.variables.emplace_back(operand.name + "_bytes", operand.bytes);
    call.variables.emplace_back(operand.name + "_aligned",
                                aligned(static_cast<std::int64_t>(layout.addresses.at(i) % 16 / size_of(shape.dtype))));
  }
  call.variables.insert(call.variables.end(), {{"depth_aligned", aligned(roles.depth)},
                                               {"width_aligned", aligned(roles.width)},
                                               {"groups_aligned", aligned(shape.groups)},
                                               {"plane_aligned", aligned(roles.plane)},
                                               {"filter_aligned", aligned(roles.depth * roles.taps)},
                                               {"WIDE", needs_wide_offsets(call)}});
}

/// The variables of the GEMM that a 1 x 1 convolution is. templates/conv/plain.part.json picks its operands.
Variables plain_variables(const ConvLayout& layout, const Roles& roles) {
  const ConvShape& shape = layout.shape;
  const std::int64_t pixels = shape.batch * roles.plane;
  Gemm gemm{.m = pixels, .n = roles.width, .k = roles.depth, .dtype = shape.dtype, .trans_b = !roles.is_reversed};
  std::array slots = {kSource, kWeights, kTarget};
  if (shape.pass == ConvPass::backward_weight) {
    gemm = {.m = roles.width, .n = roles.depth, .k = pixels, .dtype = shape.dtype, .trans_a = true};
    slots = {kTarget, kSource, kWeights};
  } else if (!shape.channels_last) {
    gemm = {.m = roles.width,
            .n = roles.plane,
            .k = roles.depth,
            .batch = shape.batch,
            .dtype = shape.dtype,
            .trans_a = roles.is_reversed,
            .stride_a = 0,
            .bias_axis = BiasAxis::row};
    slots = {kWeights, kSource, kTarget};
  }
  if (layout.has_bias) gemm.bias = Span();
  gemm.activation = layout.activation;
  GemmLayout product = gemm_layout(gemm);
  product.a.address = layout.addresses.at(slots[0]);
  product.b.address = layout.addresses.at(slots[1]);
  product.c.address = layout.addresses.at(slots[2]);
  return gemm_call(product).variables;
}

/// The copy between a channels-first tensor and a channels-last workspace, in the direction that its data go.
std::shared_ptr<const Call> move(const Operand& operand, View first, std::uint64_t address) {
  const View last = image_view(first.dtype, first.shape, true);
  first.address = address;
  const FormulaLayout layout{.inputs = {operand.is_output ? last : first},
                             .outputs = {operand.is_output ? first : last}};
  return std::make_shared<Call>(formula_call(Formula("copy"), layout));
}

}  // namespace

Call conv_call(const ConvLayout& layout, ProblemPtr problem) {
  const ConvShape& shape = layout.shape;
  const Roles roles(shape);
  const bool is_plain =
      roles.is_pointwise && shape.groups == 1 && (shape.channels_last || shape.pass != ConvPass::backward_weight);
  Call call{.problem = std::move(problem),
            .variables = is_plain ? plain_variables(layout, roles) : Variables(),
            .operands = {},
            .scalars = {{"alpha", 1.0}, {"beta", 0.0}}};
  declare_axes(call, shape, roles);
  declare_bands(call, shape, roles);
  declare_operands(call, layout, roles);
  if (!is_plain) declare_epilogue(call, layout.activation, 0);
  declare_choice(call, "PASS", shape.pass, kPassNames);
  declare_choice(call, "precision", shape.precision, kPrecisionNames);
  call.variables.insert(call.variables.end(), {{"DTYPE", static_cast<std::int64_t>(shape.dtype)},
                                               {"dtype", static_cast<std::int64_t>(shape.dtype)},
                                               {"activation", static_cast<std::int64_t>(layout.activation)},
                                               {"has_bias", layout.has_bias},
                                               {"is_channels_last", shape.channels_last},
                                               {"IS_POINTWISE", roles.is_pointwise},
                                               {"is_plain", is_plain},
                                               {"images", shape.batch},
                                               {"groups", shape.groups},
                                               {"depth", roles.depth},
                                               {"width", roles.width},
                                               {"taps", roles.taps}});
  if (shape.channels_last) return call;
  for (const auto& [slot, view] :
       {std::pair(kSource, roles.source), {kWeights, shape.weights()}, {kTarget, roles.target}}) {
    call.parts["move_" + call.operands[slot].name] = move(call.operands[slot], view, layout.addresses.at(slot));
  }
  return call;
}

}  // namespace vktune
