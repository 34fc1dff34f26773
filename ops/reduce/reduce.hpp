#pragma once

#include "ops/registry.hpp"

namespace vktune {

template <>
class Described<Reduction> final : public OperationOn<Reduction> {
 public:
  static constexpr const char* kName = "reduce";
  using OperationOn::OperationOn;

  void describe(Description& description) const override;
  Call call(Placement& placement) const override;
  void set_scalars(Scalars& scalars) const override;
};

}  // namespace vktune
