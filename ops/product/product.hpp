#pragma once

#include "runtime/dispatch/submission.hpp"
#include "vktune/product.hpp"

namespace vktune {

void add_launches(Submission& submission, const Product& operation);

}  // namespace vktune
