#pragma once

#include <span>

#include "runtime/dispatch/submission.hpp"
#include "vktune/pointwise.hpp"

namespace vktune {

// All of these throw InputError.

Call call_of(const Pointwise& operation);
void add_launches(Submission& submission, const Pointwise& operation);
void add_launches(Submission& submission, std::span<const Pointwise> operations);

/// For an operation that works on copies of some of its tensors.
void add_copy(Submission& submission, const Tensor& target, const Tensor& source);

}  // namespace vktune
