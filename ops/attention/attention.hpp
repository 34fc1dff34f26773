#pragma once

#include "runtime/dispatch/submission.hpp"
#include "vktune/attention.hpp"

namespace vktune {

// All of these throw InputError.

Call call_of(const Attention& operation);
Call call_of(const AttentionBackward& operation);
void add_launches(Submission& submission, const Attention& operation);
void add_launches(Submission& submission, const AttentionBackward& operation);

}  // namespace vktune
