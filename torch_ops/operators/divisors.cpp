// The greatest common divisor and the least common multiple.

#include <ATen/ops/gcd_meta.h>
#include <ATen/ops/lcm_meta.h>

#include "torch_ops/operators/special.hpp"

namespace vk_torch {
namespace {

Tensor greatest_divisor(const Tensor& first, const Tensor& second) {
  TORCH_CHECK_NOT_IMPLEMENTED(c10::isIntegralType(first.scalar_type(), false), "\"gcd\" not implemented for '",
                              first.scalar_type(), "'");
  // Euclid takes under 1.5 steps for each bit, and so 12 for each byte.
  static const std::string kSteps =
      "(a0, b0)" + unrolled("a@ = b# == 0 ? a# : b#; b@ = b# == 0 ? 0 : fmod(a#, b#);", 12) + "a12, b12";
  const std::array pair = {first.abs(), second.abs()};
  for (std::size_t i = 0; i < first.itemsize(); ++i) compute(kSteps, {pair[0], pair[1]}, pair);
  return pair[0];
}

Tensor least_multiple(const Tensor& a, const Tensor& b) {
  return computed("(divisor, a, b) abs(div_trunc(a, divisor) * b)", {greatest_divisor(a, b), a, b});
}

const AtStart kDivisors([] {
  using namespace at::meta;
  add_binary<structured_gcd>("gcd", greatest_divisor);
  add_binary<structured_lcm>("lcm", least_multiple);
});

}  // namespace
}  // namespace vk_torch
