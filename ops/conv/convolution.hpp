#pragma once

#include "runtime/dispatch/submission.hpp"
#include "vktune/convolution.hpp"

namespace vktune {

// All of these throw InputError.

Call call_of(const Convolution& operation);

/// That of grad_input if it is given, or else of grad_weight.
Call call_of(const ConvolutionBackward& operation);

void add_launches(Submission& submission, const Convolution& operation);
void add_launches(Submission& submission, const ConvolutionBackward& operation);

}  // namespace vktune
