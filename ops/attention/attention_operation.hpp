#pragma once

// What the operations of plain attention and of FlexAttention share. All throw InputError.

#include "ops/attention/attention_call.hpp"
#include "runtime/dispatch/operation.hpp"

namespace vktune {

/// Checks the operands of `AttentionLayout`, and asks for the layouts that the kernels need.
AttentionLayout place_attention(Placement& placement, bool causal);

/// The view with all four axes of the scores.
View broadcast_to_scores(const View& given, const Sizes& scores);

/// Adds the operation's call. With no scores at all, every query is as if fully masked.
void add_attention(Submission& submission, const Operation& operation, const Tensor& queries, const Tensor& keys);

}  // namespace vktune
