#pragma once

#include <cstdint>

#include "vktune/device.hpp"

namespace vktune {

// `Device::run` queues these. They rank as `Sort` does: NaN is the largest value, and of equal values the first comes
// first. Indices are i64 or i32. See docs/sorting.md.

/// The first k of a sorted axis, in order. The results have the input's shape, but with k on the axis.
struct TopK {
  Tensor input{};
  std::int64_t axis = -1;
  bool largest = true;
  bool total = false;  ///< whether floats rank in IEEE 754's total order, from -NaN through -0 and 0 to NaN
  Tensor output{};
  Tensor indices{};
};

enum class Statistic : std::uint8_t {
  kth,        ///< the kth smallest
  median,     ///< the lower of two middle values, or the first NaN if there is one
  nanmedian,  ///< the same among the values that are not NaN
  mode,       ///< the most frequent, and of those the smallest; its index is the last one
};

/// One element of each row. The results have the input's shape, but with 1 on the axis or without the axis.
struct OrderStatistic {
  Statistic kind = Statistic::median;
  Tensor input{};
  std::int64_t axis = -1;
  std::int64_t k = 1;  ///< of `kth`, from 1
  Tensor output{};
  Tensor indices{};
};

/// Draws categories, each as likely as its weight. A weight of 0 is drawn only once no other is left.
struct Categorical {
  Tensor weights{};  ///< floats, with up to 2^24 categories on the last axis; they need not add up to 1
  bool replaces = true;
  Draw draw{};
  Tensor output{};  ///< i64, of the weights' shape but with the draws on the last axis
  Tensor valid{};   ///< one i32: 0 if a weight is negative or not finite, or a row has only zeros, and else 1
};

/// Fills a vector of any dtype with the numbers below its length, in a random order.
struct RandomPermutation {
  Draw draw{};
  Tensor output{};
};

extern template struct detail::Entry<TopK>;
extern template struct detail::Entry<OrderStatistic>;
extern template struct detail::Entry<Categorical>;
extern template struct detail::Entry<RandomPermutation>;

}  // namespace vktune
