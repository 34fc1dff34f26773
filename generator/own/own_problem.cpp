#include "generator/own/own_problem.hpp"

#include <algorithm>
#include <limits>

#include "generator/shader_types.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kMostElements = std::numeric_limits<std::int32_t>::max();

}  // namespace

OwnProblem::OwnProblem(std::shared_ptr<const Signature> signature, Variables sizes, DType dtype)
    : signature_(std::move(signature)), sizes_(std::move(sizes)), dtype_(dtype) {
  const auto is_generic = [](const TensorArgument& tensor) { return !tensor.dtype; };
  if (std::ranges::none_of(signature_->tensors, is_generic)) dtype_ = DType::f32;
  if (!computes_in_f32(dtype_))
    fail<InputError>("a tensor with no 'dtype' of its own takes f32, f16 and bf16, not {}", to_string(dtype_));
  for (const auto& [name, size] : sizes_) {
    if (size < 1 || size > kMostElements)
      fail<InputError>("'{}' is {}, but must be from 1 to {}", name, size, kMostElements);
  }
  for (const TensorArgument& tensor : signature_->tensors) {
    const Sizes shape = evaluate_at(tensor.shape, sizes_);
    if (const std::int64_t elements = count_elements(shape); elements < 1 || elements > kMostElements)
      fail<InputError>("{} would be {}, but must have from 1 to {} elements", tensor.name, describe(shape),
                       kMostElements);
    views_.push_back(View::dense(tensor.dtype.value_or(dtype_), shape));
    const std::vector<std::int64_t> ends = evaluate_at(tensor.range, sizes_);
    distributions_.push_back(ends.empty()
                                 ? tensor.distribution
                                 : uniform_between(static_cast<double>(ends[0]), static_cast<double>(ends[1])));
    flops_ = std::max(flops_, static_cast<double>(views_.back().elements()));
  }
  if (signature_->flops) flops_ = std::max(static_cast<double>(evaluate_at({*signature_->flops}, sizes_)[0]), 1.0);
}

std::vector<Field> OwnProblem::fields() const {
  std::vector<Field> fields;
  for (const auto& [name, size] : sizes_) fields.push_back({.name = name, .value = size});
  return fields;
}

std::optional<double> OwnProblem::distance(const Problem& other) const {
  const auto* theirs = dynamic_cast<const OwnProblem*>(&other);
  if (theirs == nullptr || theirs->signature_ != signature_ || theirs->dtype_ != dtype_) return std::nullopt;
  double apart = 0;
  for (std::size_t i = 0; i < sizes_.size(); ++i) apart += doublings(sizes_[i].second, theirs->sizes_[i].second);
  return apart;
}

Tolerance OwnProblem::tolerance(std::size_t /*operand*/, DType stored) const {
  if (!is_floating(stored)) return {};
  // The least that it may be is the step between f16's subnormal numbers.
  return {.absolute = std::max(signature_->tolerance.absolute, stored == DType::f16 ? 0x1p-24 : 0),
          .relative = signature_->tolerance.relative + storage_roundoff(stored)};
}

/// The kernel may compute in f16 whatever its tensors are.
Outliers OwnProblem::outliers() const {
  Outliers outliers{.size = outlier_size(DType::f16)};
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const TensorArgument& tensor = signature_->tensors[i];
    if (!tensor.is_output && !tensor.has_range && is_floating(views_[i].dtype)) outliers.operands.push_back(i);
  }
  return outliers;
}

Call OwnProblem::call(bool is_reference) const {
  Call call{.problem = shared_from_this(), .variables = sizes_, .operands = {}, .scalars = signature_->scalars};
  call.variables.insert(call.variables.end(), {{"DTYPE", static_cast<std::int64_t>(dtype_)}, {"WIDE", 0}});
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const TensorArgument& tensor = signature_->tensors[i];
    View view = views_[i];
    if (is_reference && tensor.is_output) view.dtype = expected_dtype(view.dtype);
    call.operands.emplace_back(view.operand(tensor.name, tensor.is_output)).distribution = distributions_[i];
    declare_operand(call, call.operands.back());
  }
  declare_types(call, DType::f32);
  return call;
}

Family own_family(const std::shared_ptr<const Signature>& signature) {
  Family family{.name = signature->name, .keys = {}, .parse = [signature](const FieldReader& fields, DType dtype) {
                  Variables sizes = signature->sizes;
                  for (auto& [name, size] : sizes) size = fields.integer(name, 1, size);
                  return std::make_shared<OwnProblem>(signature, sizes, dtype);
                }};
  for (const auto& [name, size] : signature->sizes) family.keys.push_back(name);
  return family;
}

}  // namespace vktune
