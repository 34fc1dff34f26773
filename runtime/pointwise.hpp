#pragma once

#include <span>

#include "runtime/submission.hpp"
#include "vktune/pointwise.hpp"

namespace vktune {

// All of these throw InputError.

Call call_of(const Pointwise& operation);
void add_launches(Submission& submission, const Pointwise& operation);
void add_launches(Submission& submission, std::span<const Pointwise> operations);

}  // namespace vktune
