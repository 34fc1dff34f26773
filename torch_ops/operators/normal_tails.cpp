// The normal distribution's tails, and entropy.

#include <ATen/ops/special_entr_meta.h>
#include <ATen/ops/special_erfcx_meta.h>
#include <ATen/ops/special_log_ndtr_meta.h>
#include <ATen/ops/special_ndtri_meta.h>

#include "torch_ops/operators/special.hpp"

namespace vk_torch {
namespace {

/// Defines `far`, which is exp(t^2) erfc(t) from t = 9 on. Below that, erfc is normal even in f32.
std::string asymptotic_erfcx() {
  return c10::str("r = 0.5 / (t * t); far = (", nested("1 - (2 * # + 1) * r * (", 14, "1"), ") / sqrt(pi) / t;");
}

Tensor scaled_erfc(const Tensor& x) {
  // The square of `head` is exact. The exponential would magnify a rounding.
  static const std::string kScaled =
      c10::str("(t) ", asymptotic_erfcx(),
               "head = round(t * 256) / 256;"
               "t < -27 ? inf : t < 9 ? exp(head * head) * (exp((t - head) * (t + head)) * erfc(t)) : far");
  return computed(kScaled, {x});
}

Tensor log_normal_cdf(const Tensor& x) {
  static const std::string kLogarithm =
      c10::str("(x) t = abs(x) * sqrt(0.5);", asymptotic_erfcx(),
               "tail = 0.5 * erfc(t); x > 0 ? log1p(-tail) : t < 9 ? log(tail) : log(0.5 * far) - 0.5 * x * x");
  return computed(kLogarithm, {x});
}

/// In the tails 2 p - 1 loses p's digits, so Newton's method solves for the logarithm of the lower one.
Tensor normal_quantile(const Tensor& p) {
  const Tensor x = computed(
      "(p) tail = minimum(p, 1 - p); s = -2 * log(tail);"
      "tail > 1e-4 ? sqrt(2) * erfinv(2 * tail - 1) : -sqrt(s - log(2 * pi * s))",
      {p});
  for (int step = 0; step < 3; ++step) {
    compute(
        "(x, reached, p) tail = minimum(p, 1 - p);"
        "tail > 0.25 ? x : x - (reached - log(tail)) * sqrt(2 * pi) * exp(reached + 0.5 * x * x)",
        {x, log_normal_cdf(x), p}, x);
  }
  return computed("(x, p) p == 0 ? -inf : p == 1 ? inf : p > 0.5 ? -x : x", {x, p});
}

Tensor entropy_term(const Tensor& x) {
  return computed("(x) x < 0 ? -inf : x == 0 ? 0 : -x * log(x)", {x});
}

const AtStart kNormalTails([] {
  ADD_SPECIAL(special_erfcx, scaled_erfc, at::kFloat);
  ADD_SPECIAL(special_log_ndtr, log_normal_cdf, at::kFloat);
  ADD_SPECIAL(special_ndtri, normal_quantile, at::kFloat);
  ADD_SPECIAL(special_entr, entropy_term, at::kFloat);
});

}  // namespace
}  // namespace vk_torch
