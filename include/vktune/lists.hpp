#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "vktune/device.hpp"

namespace vktune {

// Operations on many tensors, which share a launch. `Device::run` queues them. See docs/lists.md.

/// Copies pieces into the output, one after the other along an axis. They have its rank, and are cast to its dtype.
struct Concatenation {
  std::span<const Tensor> pieces{};
  std::int64_t axis = 0;  ///< a negative one counts from the end
  Tensor output{};
  /// If given, the coordinates at which each piece starts, piece after piece. What no piece covers stays as it is.
  std::span<const std::int64_t> corners{};
};

/// The reverse. The pieces must not overlap each other.
struct Split {
  Tensor input{};
  std::int64_t axis = 0;
  std::span<const Tensor> pieces{};
  std::span<const std::int64_t> corners{};
};

enum class Summary : std::uint8_t {
  norm,       ///< of the order `p`, which may be 0 or infinite
  power_sum,  ///< of |x| to the power `p`
  max,
};

/// One number for each tensor of a list.
struct ListReduction {
  Summary kind = Summary::norm;
  std::span<const Tensor> inputs{};  ///< of one dtype
  Tensor output{};                   ///< [inputs]
  double p = 2;
  /// One element. If given, the inputs are multiplied by it in place, once they have been read.
  std::optional<Tensor> factor{};
};

extern template struct detail::Entry<Concatenation>;
extern template struct detail::Entry<Split>;
extern template struct detail::Entry<ListReduction>;

}  // namespace vktune
