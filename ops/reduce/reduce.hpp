#pragma once

#include "ops/reduce/reduce_call.hpp"
#include "ops/registry.hpp"

namespace vktune {

template <>
struct Described<Reduction> final : OperationOn<Reduction> {
  static constexpr const char* kName = "reduce";
  using OperationOn::OperationOn;

  void describe(Description& description) const override;
  Call call(Placement& placement) const override;
  void set_scalars(Scalars& scalars) const override;
};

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
