#include "generator/cost/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "generator/dice.hpp"
#include "generator/workload.hpp"
#include "support/arithmetic.hpp"

namespace vktune {

Shapes::Shapes(const Subject& subject, const DeviceInfo& device, std::uint64_t seed, std::span<const DType> dtypes)
    : device_(&device), random_(seed), dtype_shift_(random_() / 2) {
  const auto family = std::ranges::find(built_in_families(), subject.family, &Family::name);
  if (family == built_in_families().end()) return;
  family_ = &*family;
  for (const DType dtype : family_->shapes.dtypes) {
    const bool is_wanted = dtypes.empty() || std::ranges::count(dtypes, dtype) > 0;
    if (is_wanted && Subject::of(subject.family, dtype) == subject && !device.lacks(dtype)) dtypes_.push_back(dtype);
  }
}

Shapes::Form Shapes::new_form() {
  Form form{.seed = random_()};
  Dice choices(form.seed);
  Dice sizes(0);
  family_->shapes.draw(choices, sizes, dtypes_.front());
  form.identity = choices.outcomes();
  // The same form in f16 and in bf16 would compile twice, and teach little more.
  form.dtype = dtypes_[std::accumulate(form.identity.begin(), form.identity.end(), dtype_shift_) % dtypes_.size()];
  return form;
}

ProblemPtr Shapes::problem_of(const Form& form) {
  constexpr int kAttempts = 64;
  Dice sizes(random_());
  const double share = sizes.chance(0.5) ? 1 : 0.15;  // the largest take the longest to verify
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Dice choices(form.seed);
    const std::string fields = family_->shapes.draw(choices, sizes, form.dtype);
    ProblemPtr problem = parse_problem(fmt::format("{}:{},dtype={}", family_->name, fields, to_string(form.dtype)));
    if (is_quick(*problem, share)) return problem;
  }
  return nullptr;
}

/// A larger problem is more waves of the same, and teaches nothing new for its time.
bool Shapes::is_quick(const Problem& problem, double share) const {
  constexpr double kMostSeconds = 0.04;  // by the pessimistic estimate
  constexpr double kMostBytesForCore = 2 * kMiB;
  const double room = static_cast<double>(std::min(device_->memory_bytes / 32, device_->max_buffer_bytes / 8));
  return device_->estimate_seconds(problem.flops(), 0) <= share * kMostSeconds &&
         problem.bytes() <= std::min(kMostBytesForCore * static_cast<double>(device_->cores), room);
}

}  // namespace vktune
