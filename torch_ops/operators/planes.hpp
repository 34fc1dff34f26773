#pragma once

// The runtime filters planes. A signal is a plane of one row, and a volume takes two passes.

#include <array>
#include <functional>

#include "torch_ops/tensors.hpp"

namespace vk_torch {

/// One pass over [N, C, H, W].
struct Planes {
  /// For H and W, from a list with a value for each of the operator's axes, or one for all.
  template <typename Value>
  std::array<Value, 2> pick(c10::ArrayRef<Value> given, Value untouched) const {
    const auto at = [&](std::optional<std::size_t> axis) {
      return axis ? given[std::min(*axis, given.size() - 1)] : untouched;
    };
    return {at(axes[0]), at(axes[1])};
  }

  Tensor input;
  Tensor output;
  std::array<std::optional<std::size_t>, 2> axes;  // of the operator; none if the pass leaves it alone
};

/// For a separable filter over the last `rank` axes. Backward, it reads `output` and writes `input`.
void for_planes(const Tensor& input, const Tensor& output, std::int64_t rank, bool is_backward,
                const std::function<void(const Planes&)>& filter);

/// The shape with its last sizes replaced.
at::DimVector with_last_sizes(const Tensor& model, IntArrayRef sizes);

/// A list with a value for each of so many axes, from that or from one for all.
at::DimVector for_each_axis(const char* name, IntArrayRef given, std::int64_t rank);

/// That it has channels, perhaps a batch, and `rank` more axes that are not empty.
void require_spatial(const char* name, const Tensor& tensor, std::int64_t rank);

/// Bilinear or bicubic, on u8 images of [N, C, H, W]. A scale of 0 goes by the shapes.
void resize_bytes(const Tensor& input, const Tensor& output, vktune::Filter filter, bool antialiases,
                  std::array<double, 2> scales);

}  // namespace vk_torch
