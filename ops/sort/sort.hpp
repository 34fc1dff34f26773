#pragma once

#include "ops/registry.hpp"

namespace vktune {

template <>
struct Described<Sort> final : OperationOn<Sort> {
  static constexpr const char* kName = "sort";

  /// The total order is IEEE 754's, from -NaN through -0 and 0 to NaN. Otherwise zeros are equal, and NaN is largest.
  explicit Described(const Sort& fields, bool is_total = false) : OperationOn(fields), is_total_(is_total) {}

  void describe(Description& description) const override;
  void add_to(Submission& submission) const override;

 private:
  bool is_total_;
};

/// A graph's node for the first few of a sorted axis. The shape of its results says how many.
struct Top final : Operation {
  Tensor input;
  std::int64_t axis = -1;
  bool is_largest = false;
  bool is_total = false;
  Tensor indices;
  Tensor output;

  void describe(Description& description) const override;
  void add_to(Submission& submission) const override;
};

void register_sort_tests(Registry& registry);

}  // namespace vktune
