#pragma once

#include "runtime/submission.hpp"
#include "vktune/fill.hpp"

namespace vktune {

void add_launches(Submission& submission, const Sequence& operation);
void add_launches(Submission& submission, const RandomFill& operation);
void add_launches(Submission& submission, const RandomDrop& operation);

}  // namespace vktune
