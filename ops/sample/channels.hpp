#pragma once

// The host's side of templates/sample/channels.glsl.

#include <initializer_list>

#include "generator/view.hpp"
#include "runtime/dispatch/placement.hpp"

namespace vktune {

/// The most pixels on an axis, so that kernels can count them in 32 bits.
constexpr std::int64_t kLongestImageAxis = std::int64_t{1} << 29;

/// 0 for an axis that has one element, whose stride may be anything.
std::int64_t step_of(const View& view, std::size_t axis);

/// Dense, with axis 1 innermost.
View channels_last_view(DType dtype, const Sizes& shape);

/// Sets `channels`, `chunks` and WIDTH.
void declare_channels(Call& call, std::int64_t channels);

/// Adds an operand whose channels are `steps[1]` apart. `steps` become its argument NAME_strides.
void add_chunked_tensor(Call& call, const std::string& name, const View& view, const Sizes& steps,
                        std::int64_t channels, bool is_output);

/// Throws InputError unless all are floats that compute in one dtype. Null ones are skipped.
void require_alike_floats(std::initializer_list<const Tensor*> tensors);

inline const Tensor* tensor_or_null(const std::optional<Tensor>& tensor) {
  return tensor ? &*tensor : nullptr;
}

/// For `host_result`, where a kernel's rounding decides which pixels it takes.
inline double as_computed(DType dtype, double value) {
  return dtype == DType::f64 ? value : static_cast<float>(value);
}

}  // namespace vktune
