#pragma once

#include "runtime/reduce_request.hpp"
#include "runtime/submission.hpp"

namespace vktune {

// Both throw InputError.

Call call_of(const ReduceRequest& request);
void add_launches(Submission& submission, const ReduceRequest& request);

}  // namespace vktune
