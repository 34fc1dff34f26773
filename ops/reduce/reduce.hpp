#pragma once

#include "ops/reduce/reduce_request.hpp"
#include "runtime/dispatch/submission.hpp"

namespace vktune {

// Both throw InputError.

Call call_of(const ReduceRequest& request);
void add_launches(Submission& submission, const ReduceRequest& request);

}  // namespace vktune
