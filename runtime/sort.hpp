#pragma once

#include "runtime/submission.hpp"
#include "vktune/indexing.hpp"

namespace vktune {

void add_launches(Submission& submission, const Sort& operation);

}  // namespace vktune
