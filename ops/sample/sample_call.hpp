#pragma once

// Grid samples and deformed patches are one family. They differ only in how they find their points.

#include <array>

#include "ops/registry.hpp"
#include "ops/sample/channels.hpp"
#include "vktune/sampling.hpp"

namespace vktune {

enum class SamplePass : std::uint8_t { forward, backward_points, backward_image };

inline constexpr auto kSamplePassNames =
    std::to_array<std::string_view>({"forward", "backward_points", "backward_image"});
inline constexpr auto kInterpolationNames = std::to_array<std::string_view>({"linear", "nearest", "cubic"});
inline constexpr auto kSurroundNames = std::to_array<std::string_view>({"zeros", "border", "reflection"});

struct SampleShape {
  SamplePass pass = SamplePass::forward;
  std::int64_t batch = 1;
  std::int64_t channels = 1;
  Sizes input{};
  Sizes output{};
  Interpolation interpolation = Interpolation::linear;
  Surround padding = Surround::zeros;
  bool aligns_corners = false;
  bool is_channels_last = false;
  DType dtype = DType::f32;

  // Only deformed patches have these.
  Sizes kernel{};
  std::int64_t groups = 1;
  bool has_mask = false;
  std::array<std::int64_t, 2> stride{1, 1};
  std::array<std::int64_t, 2> margin{0, 0};
  std::array<std::int64_t, 2> dilation{1, 1};

  bool is_deformed() const { return !kernel.empty(); }
  std::int64_t rank() const { return std::ssize(input); }
  std::int64_t planes() const { return batch * groups; }
  std::int64_t points() const { return count_elements(kernel) * count_elements(output); }  // of a plane
  std::int64_t taps() const;                                                               // on an axis
  std::int64_t tap_count() const { return taps() * taps() * (rank() == 3 ? taps() : 1); }
  std::int64_t cells() const;  // of all planes; see templates/sample/cells.glsl

  /// Whether the image's gradient wants the channels of each point side by side. A pixel's points lie anywhere, so
  /// that pays unless each is read only once.
  bool gathers_channels() const { return channels / groups >= 8 && interpolation != Interpolation::nearest; }

  /// Whether cells and entries need 64 bits.
  bool is_wide() const;

  /// Of a vector with the cell of each point.
  View cells_view() const { return View::dense(is_wide() ? DType::i64 : DType::i32, {planes() * points()}); }

  Sizes image_shape() const;
  Sizes points_shape() const;
  Sizes mask_shape() const;
  Sizes values_shape() const;

  /// Throws InputError.
  void check() const;
};

/// The operands of a call, in this order. Those that its pass lacks have no elements.
struct SampleViews {
  View image = absent_view();
  View points = absent_view();
  View mask = absent_view();
  View values = absent_view();
  View grad_points = absent_view();
  View grad_mask = absent_view();
  View cells = absent_view();  // of the points, in order; see templates/sample/cells.glsl
  View order = absent_view();
};

/// Checks the tensors that a placement has against the shape, and asks for the layouts that the kernels need.
SampleViews place_samples(const SampleShape& shape, Placement& placement);

/// All of a call but its problem or its kernel.
Call sample_call(const SampleShape& shape, const SampleViews& views);

/// The same with its problem.
Call tuned_sample_call(SampleShape shape, const SampleViews& views);

Family sample_family();

}  // namespace vktune
