#pragma once

#include "runtime/dispatch/submission.hpp"
#include "vktune/launch.hpp"

namespace vktune {

Call call_of(const TemplateLibrary& library, const Launch& operation);
std::vector<Tensor> missing_outputs_of(const TemplateLibrary& library, const Launch& operation);
void add_launches(Submission& submission, const Launch& operation);

}  // namespace vktune
