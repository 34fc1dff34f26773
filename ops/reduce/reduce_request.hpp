#pragma once

#include <array>
#include <string_view>

#include "ops/reduce/reduce_call.hpp"
#include "runtime/dispatch/submission.hpp"
#include "vktune/reduce.hpp"

namespace vktune {

/// Any of the reduce family's operations, in one form. It points into the operation.
struct ReduceRequest {
  Form form = Form::reduce;
  bool is_backward = false;
  std::string_view kind;
  Sizes axes{};
  std::int64_t groups = 1;
  std::array<NamedTensor, kSlots> arguments{};
  double parameter = 0;
  double momentum = 0;
};

ReduceRequest request_of(const Reduction& operation);
ReduceRequest request_of(const Scan& operation);
ReduceRequest request_of(const Normalization& operation);
ReduceRequest request_of(const NormalizationBackward& operation);

/// What a request means, and how kernels need its tensors to lie.
struct CheckedRequest {
  ReduceLayout layout;
  std::array<std::optional<View>, kSlots> given;
  std::array<std::optional<View>, kSlots> needed;  // only where that is not as given, so that a copy must stand in
};

/// Checks all but the spans. Throws InputError.
CheckedRequest check_request(const ReduceRequest& request);

}  // namespace vktune
