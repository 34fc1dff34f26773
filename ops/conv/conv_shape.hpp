#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "generator/view.hpp"
#include "vktune/precision.hpp"

namespace vktune {

/// Shaders have it as PASS.
enum class ConvPass : std::uint8_t { forward, backward_data, backward_weight };
inline constexpr std::array kPassNames = {"forward", "backward_data", "backward_weight"};

/// A transposed convolution is a plain one with x and y swapped, and with them these two passes.
constexpr ConvPass transposed(ConvPass pass) {
  if (pass == ConvPass::backward_weight) return pass;
  return pass == ConvPass::forward ? ConvPass::backward_data : ConvPass::forward;
}

/// The tuning key, of y = x * weights. The lists have a value for each spatial dimension.
struct ConvShape {
  ConvPass pass = ConvPass::forward;
  std::int64_t batch = 1;
  std::int64_t in_channels = 1;
  std::int64_t out_channels = 1;
  Sizes input{};
  Sizes kernel{};
  Sizes stride{};
  Sizes padding{};
  Sizes dilation{};
  std::int64_t groups = 1;
  bool channels_last = false;
  DType dtype = DType::f32;
  Precision precision = Precision::highest;

  /// Throws InputError with the numbers that conflict.
  void check() const;
  void check_groups() const;

  Sizes output() const;
  std::int64_t reach(std::size_t axis) const { return (dilation[axis] * (kernel[axis] - 1)) + 1; }

  /// Dense, in the key's layout.
  View x() const;
  View weights() const;
  View y() const;
};

/// A dense [N, C, ...].
View image_view(DType dtype, const Sizes& shape, bool channels_last);

/// A list of `rank` values from one of that many, of one, or of none. Throws InputError.
Sizes per_dimension(std::string_view name, const Sizes& given, std::size_t rank, std::int64_t fallback);

}  // namespace vktune
