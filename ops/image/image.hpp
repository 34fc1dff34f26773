#pragma once

#include "runtime/dispatch/submission.hpp"
#include "vktune/image.hpp"

namespace vktune {

void add_launches(Submission& submission, const MaxPool& operation);
void add_launches(Submission& submission, const AveragePool& operation);
void add_launches(Submission& submission, const Resize& operation);

}  // namespace vktune
