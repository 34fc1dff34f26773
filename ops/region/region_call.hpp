#pragma once

#include <array>

#include "ops/registry.hpp"
#include "ops/sample/channels.hpp"
#include "vktune/detection.hpp"

namespace vktune {

enum class RegionPass : std::uint8_t { forward, backward };

inline constexpr auto kRegionPassNames = std::to_array<std::string_view>({"forward", "backward"});
inline constexpr auto kBinPoolingNames = std::to_array<std::string_view>({"interpolated", "maximum", "average"});

struct RegionShape {
  RegionPass pass = RegionPass::forward;
  BinPooling pooling = BinPooling::interpolated;
  std::int64_t batch = 1;
  std::int64_t channels = 1;  // of the output
  Sizes input{};
  std::int64_t regions = 1;
  Sizes bins{};
  std::int64_t samples = 0;
  bool is_aligned = false;
  bool is_sensitive = false;
  bool is_channels_last = false;
  DType dtype = DType::f32;

  /// The input's channels for each of the output's.
  std::int64_t own_bins() const { return is_sensitive ? count_elements(bins) : 1; }
  Sizes image_shape() const { return {batch, channels * own_bins(), input[0], input[1]}; }
  Sizes values_shape() const { return {regions, channels, bins[0], bins[1]}; }

  /// Throws InputError.
  void check() const;
};

/// The operands of a call, in this order.
struct RegionViews {
  View image;
  View images;
  View starts;
  View ends;
  View values;
  View indices = absent_view();
  View faults = absent_view();
  bool ends_are_sizes = false;
  double scale = 1;
};

/// All of a call but its problem.
Call region_call(const RegionShape& shape, const RegionViews& views);

ProblemPtr region_problem(const RegionShape& shape);

Family region_family();

}  // namespace vktune
