#pragma once

#include <random>
#include <vector>

#include "generator/cost/subject.hpp"
#include "generator/device_info.hpp"
#include "generator/family.hpp"

namespace vktune {

/// Draws a subject's problems, at sizes that a device runs in moments. The device must outlive it.
class Shapes {
 public:
  /// What problems that share their shaders have in common.
  struct Form {
    std::uint64_t seed = 0;
    DType dtype = DType::f32;
    std::vector<std::size_t> identity{};  // the same for seeds that make the same choices
  };

  /// `dtypes` narrows those of the subject.
  Shapes(const Subject& subject, const DeviceInfo& device, std::uint64_t seed, std::span<const DType> dtypes = {});

  /// Whether its family has no space of shapes, or the device has none of its dtypes.
  bool empty() const { return dtypes_.empty(); }

  Form new_form();

  /// Null if it finds none that is small enough.
  ProblemPtr problem_of(const Form& form);

  /// Of a new form. It may be null.
  ProblemPtr any() { return empty() ? nullptr : problem_of(new_form()); }

 private:
  bool is_quick(const Problem& problem, double share) const;

  const Family* family_ = nullptr;
  const DeviceInfo* device_;
  std::vector<DType> dtypes_;
  std::mt19937_64 random_;
  std::size_t dtype_shift_;
};

}  // namespace vktune
