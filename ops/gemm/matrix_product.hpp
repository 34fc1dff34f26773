#pragma once

#include "ops/registry.hpp"

namespace vktune {

/// A product as graphs have it: of tensors [m, k] and [k, n], both with or without a batch.
class MatrixProduct final : public Operation {
 public:
  void describe(Description& description) const override;
  Call call(Placement& placement) const override;

  /// The shapes, which the passes rely on. Throws InputError.
  void check() const;

 private:
  Tensor a_;
  Tensor b_;
  std::optional<Tensor> bias_;
  Tensor output_;
  Precision precision_ = Precision::highest;
};

}  // namespace vktune
