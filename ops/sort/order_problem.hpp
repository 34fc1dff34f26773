#pragma once

// The families `sort` and `select`. Both put rows in order, and differ in the ranks that they keep.

#include "ops/registry.hpp"

namespace vktune {

/// A sort keeps the whole top of its rows.
enum class Ranks : std::uint8_t { top, kth, median, nanmedian };

struct Ordering {
  Ranks ranks = Ranks::top;
  std::optional<std::int64_t> k{};  // how many of the top, or which rank from 1; a sort and a median have none
  std::int64_t bits = 0;            // above 0, the keys are integers from 0 that have no more bits
  bool descending = false;
  bool is_total = false;
};

/// That of the sorted keys, which is narrower than the input's where their bits allow.
DType sorted_dtype(DType input, std::int64_t bits);

/// The call for the operands "unsorted", "sorted" and "indices". Throws InputError.
Call ordering_call(Placement& placement, std::int64_t axis, const Ordering& ordering);

/// What `ordering_call` checks of the results: their dtypes, and that they have the input's shape with `kept` on the
/// axis. Results that leave out an axis of 1 are given it.
void expect_results(Placement& placement, std::size_t axis, std::int64_t kept, DType dtype);

/// A tensor with no axes counts as a row of one element.
std::size_t row_axis(const Sizes& shape, std::int64_t axis);
std::int64_t row_length(const Sizes& shape, std::int64_t axis);

/// Adds an operation's call, or only checks it if it writes nothing to `output`.
void add_unless_empty(Submission& submission, const Operation& operation, const Tensor& output);

void register_order_families(Registry& registry);

}  // namespace vktune
