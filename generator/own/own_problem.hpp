#pragma once

#include <memory>

#include "generator/family.hpp"
#include "generator/own/signature.hpp"
#include "generator/view.hpp"

namespace vktune {

/// A user's kernel at some sizes.
class OwnProblem final : public Problem {
 public:
  /// With a value for each of the signature's sizes, in its order. Throws InputError.
  OwnProblem(std::shared_ptr<const Signature> signature, Variables sizes, DType dtype);

  /// Of the signature's tensors.
  const std::vector<View>& views() const { return views_; }

  std::string_view family() const override { return signature_->name; }
  DType dtype() const override { return dtype_; }
  std::vector<Field> fields() const override;
  double flops() const override { return flops_; }
  std::optional<double> distance(const Problem& other) const override;
  Call dense_call() const override { return call(/*is_reference=*/false); }
  Call reference_call() const override { return call(/*is_reference=*/true); }
  bool has_host_result() const override { return false; }
  Tolerance tolerance(std::size_t operand, DType stored) const override;
  Outliers outliers() const override;

 private:
  Call call(bool is_reference) const;

  std::shared_ptr<const Signature> signature_;
  Variables sizes_;
  DType dtype_;
  std::vector<View> views_;
  std::vector<Distribution> distributions_;
  double flops_ = 0;
};

Family own_family(const std::shared_ptr<const Signature>& signature);

}  // namespace vktune
