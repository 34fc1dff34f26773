#pragma once

#include "ops/registry.hpp"
#include "vktune/ordering.hpp"

namespace vktune {

template <>
struct Described<Sort> final : OperationOn<Sort> {
  static constexpr const char* kName = "sort";

  /// With `bits`, the keys are i32 or i64, from 0, and have no more bits. The output then has their `sorted_dtype`.
  explicit Described(const Sort& fields, std::int64_t bits = 0) : OperationOn(fields), bits_(bits) {}

  void describe(Description& description) const override;
  Call call(Placement& placement) const override;
  void add_to(Submission& submission) const override;

 private:
  std::int64_t bits_;
};

template <>
struct Described<TopK> final : OperationOn<TopK> {
  static constexpr const char* kName = "top";
  using OperationOn::OperationOn;

  void describe(Description& description) const override;
  Call call(Placement& placement) const override;
  void add_to(Submission& submission) const override;
};

/// Sorts the rows, and takes the end of each one's longest run. The shapes have been checked.
void add_mode(Submission& submission, const OrderStatistic& operation);

void register_selections(Registry& registry);
void register_mode_test(Registry& registry);

}  // namespace vktune
