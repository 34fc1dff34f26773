#include "ops/region/region_call.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/index/lookup.hpp"
#include "support/arithmetic.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

/// As if every region were as large as its image, since only the device knows their sizes.
double most_region_flops(const RegionShape& shape) {
  constexpr double kTapCost = 32;  // of a scattered load, with its share of the weights
  const auto pixels = static_cast<double>(count_elements(shape.input));
  const auto bins = static_cast<double>(count_elements(shape.bins));
  const auto samples = static_cast<double>(shape.samples);
  const bool is_sparse = shape.samples > 0 && shape.pass == RegionPass::forward;
  const double taps = (is_sparse ? 0 : pixels) + (4 * bins * std::max(samples * samples, 1.0));
  return kTapCost * taps * static_cast<double>(shape.regions) * static_cast<double>(shape.channels);
}

}  // namespace

void RegionShape::check() const {
  constexpr std::int64_t kMostSamples = 1024;
  if (input.size() != 2 || bins.size() != 2 || std::ranges::min(input) < 1 || std::ranges::min(bins) < 1)
    fail<InputError>("there are {} pixels and {} bins, but both need two positive sizes", describe(input),
                     describe(bins));
  if (!is_floating(dtype)) fail<InputError>("it takes floats, not {}", to_string(dtype));
  if (samples < 0 || samples > kMostSamples)
    fail<InputError>("samples is {}, but must be 0 to {}", samples, kMostSamples);
  if (pooling != BinPooling::interpolated && (samples > 0 || is_aligned))
    fail<InputError>("only interpolated bins have samples, and can be aligned");
  if (pooling == BinPooling::maximum && is_sensitive) fail<InputError>("a maximum cannot be position-sensitive");
  const std::int64_t most =
      std::max({count_elements({batch, input[0]}), input[1], count_elements({channels, bins[0], bins[1]}),
                pooling == BinPooling::maximum ? count_elements(input) / 4 : 0});
  if (most > kLongestImageAxis) {
    fail<InputError>("{} images of {} pixels, or {} channels of {} bins, are too many to count in 32 bits", batch,
                     describe(input), channels, describe(bins));
  }
  count_elements(image_shape());
  count_elements(values_shape());
}

Call region_call(const RegionShape& shape, const RegionViews& views) {
  const auto& [image, images, starts, ends, values, indices, faults, ends_are_sizes, scale] = views;
  const bool is_forward = shape.pass == RegionPass::forward;
  const std::int64_t channel_step = step_of(image, 1);
  Call call{.watchdog_flops = most_region_flops(shape)};
  add_chunked_tensor(call, "image", image,
                     {step_of(image, 0), shape.channels > 1 ? channel_step * shape.own_bins() : 0, step_of(image, 3),
                      step_of(image, 2), shape.is_sensitive ? channel_step : 0},
                     shape.channels, !is_forward);
  add_tensor(call, images.operand("images", false));
  add_tensor(call, starts.operand("starts", false));
  add_tensor(call, ends.operand("ends", false));
  add_chunked_tensor(call, "values", values,
                     {step_of(values, 0), step_of(values, 1), step_of(values, 3), step_of(values, 2)}, shape.channels,
                     is_forward);
  add_tensor(call, indices.operand("indices", is_forward));
  declare_faults(call, faults);
  const std::uint64_t scale_bits = to_bits(arithmetic_type(shape.dtype), scale);
  call.arrays.insert(
      {{"scale", {static_cast<std::uint32_t>(scale_bits), static_cast<std::uint32_t>(scale_bits >> 32U)}},
       {"starts_strides", {step_of(starts, 0), step_of(starts, 1)}},
       {"ends_strides", {step_of(ends, 0), step_of(ends, 1)}},
       {"sizes", {shape.input[1], shape.input[0]}},
       {"bins", {shape.bins[1], shape.bins[0]}},
       {"bin_reciprocals", {division_multiplier(shape.bins[1]), division_multiplier(shape.bins[0])}}});
  call.variables.insert(call.variables.end(),
                        {{"batch", shape.batch},
                         {"height", shape.input[0]},
                         {"width", shape.input[1]},
                         {"regions", shape.regions},
                         {"bins_y", shape.bins[0]},
                         {"bins_x", shape.bins[1]},
                         {"images_stride", step_of(images, 0)},
                         {"SAMPLES", shape.samples},
                         {"IS_ALIGNED", shape.is_aligned},
                         {"IS_SENSITIVE", shape.is_sensitive},
                         {"ENDS_ARE_SIZES", ends_are_sizes},
                         {"CHANNELS_LAST", shape.is_channels_last},
                         {"WIDE", needs_wide_offsets(call, count_elements(shape.values_shape()))}});
  declare_channels(call, shape.channels);
  declare_choice(call, "PASS", shape.pass, kRegionPassNames);
  declare_choice(call, "POOLING", shape.pooling, kBinPoolingNames);
  declare_types(call, arithmetic_type(shape.dtype));
  return call;
}

}  // namespace vktune
