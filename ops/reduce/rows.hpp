#pragma once

#include "ops/reduce/reduce_call.hpp"
#include "runtime/dispatch/placement.hpp"

namespace vktune {

/// What any of the family's operations does with the rows of its input.
struct RowOptions {
  Form form = Form::reduce;
  bool is_backward = false;
  std::string_view kind;
  Sizes axes{};
  std::int64_t groups = 1;
};

/// The tensors' operands are among kSlotNames. Throws InputError.
Call rows_call(const RowOptions& options, Placement& placement);

}  // namespace vktune
