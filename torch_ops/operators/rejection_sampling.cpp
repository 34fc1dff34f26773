// The laws that are drawn by rejection.

#include <ATen/Dispatch.h>
#include <ATen/ExpandUtils.h>

#include <vktune/random.hpp>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/operators/random.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using vktune::RejectionLaw;

/// Returns `output`.
Tensor draw_rejecting(RejectionLaw law, const Tensor& output, const Tensor& first, const Tensor& second,
                      Source generator) {
  if (law != RejectionLaw::gamma) require_dtype(at::kDouble);
  vktune::RejectionSample sample{
      .law = law, .first = view(first), .second = optional_view(second), .output = view(output)};
  sample.draw = next_draw(generator);
  gpu().device.run(sample);
  return output;
}

/// The least normal number, and the largest below 1.
std::pair<double, double> open_unit_interval(at::ScalarType type) {
  return AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, type, "open_unit_interval", [] {
    using Limits = std::numeric_limits<scalar_t>;
    return std::pair(static_cast<double>(Limits::min()), 1 - (static_cast<double>(Limits::epsilon()) / 2));
  });
}

Tensor draw_gamma(const Tensor& self, Source generator) {
  require_floats("_standard_gamma", self);
  return draw_rejecting(RejectionLaw::gamma, fresh_like(self), self, {}, generator);
}

/// From logarithms, as gamma samples of a small shape underflow even in f64.
Tensor draw_dirichlet(const Tensor& self, Source generator) {
  require_floats("_sample_dirichlet", self);
  const auto [least, most] = open_unit_interval(self.scalar_type());
  const Tensor logarithms = draw_rejecting(RejectionLaw::log_gamma, fresh_like(self, at::kDouble), self, {}, generator);
  return computed("(share, least, most) clamp(share, least, most)", {logarithms.softmax(-1), least, most},
                  self.scalar_type());
}

Tensor draw_poisson(const Tensor& self, Source generator) {
  require_floats("poisson", self);
  require_dtype(at::kDouble);
  require_all(self.ge(0), "invalid Poisson rate, expected rate to be non-negative");
  return draw_rejecting(RejectionLaw::poisson, fresh_like(self), self, {}, generator);
}

Tensor draw_binomial(const Tensor& count, const Tensor& probability, Source generator) {
  TORCH_CHECK_VALUE(count.is_floating_point(),
                    "binomial only supports floating-point dtypes for count, got: ", count.scalar_type());
  TORCH_CHECK_VALUE(probability.is_floating_point(),
                    "binomial only supports floating-point dtypes for prob, got: ", probability.scalar_type());
  TORCH_CHECK(count.scalar_type() == probability.scalar_type(), "Found dtype ", probability.scalar_type(),
              " but expected ", count.scalar_type());
  const Tensor output = fresh(at::infer_size_dimvector(count.sizes(), probability.sizes()), count.scalar_type());
  const auto spread = [&](const Tensor& each) {
    return (is_number(each) ? each.to(output.device()) : each).expand_as(output);
  };
  return draw_rejecting(RejectionLaw::binomial, output, spread(count), spread(probability), generator);
}

const AtStart kRejectionSampling([] {
  add("_standard_gamma", draw_gamma);
  add("_sample_dirichlet", draw_dirichlet);
  add("poisson", draw_poisson);
  add("binomial", draw_binomial);
});

}  // namespace
}  // namespace vk_torch
