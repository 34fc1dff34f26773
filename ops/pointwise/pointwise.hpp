#pragma once

#include <span>

#include "ops/registry.hpp"

namespace vktune {

template <>
struct Described<Pointwise> final : OperationOn<Pointwise> {
  static constexpr const char* kName = "pointwise";

  /// A caller that has the formula's steps gives them, so that it is not parsed.
  explicit Described(const Pointwise& fields, const Formula* formula = nullptr)
      : OperationOn(fields), formula_(formula) {}

  void describe(Description& description) const override;
  Call call(Placement& placement) const override;
  void set_scalars(Scalars& scalars) const override;
  bool may_overlap(const TensorSlot& written, const TensorSlot& read) const override;

 private:
  const Formula* formula_;
};

void describe_tensors(Description& description, const Pointwise& operation);

/// As if one after the other. Neighbours that are alike share a launch. `formula` is that of all, or null.
void add_list(Submission& submission, std::span<const Pointwise> items, const Formula* formula);

/// A pass over graphs: small formulas that are alike, at the start or at the end, become a list.
void share_launches(graph::KernelList& list);

}  // namespace vktune
