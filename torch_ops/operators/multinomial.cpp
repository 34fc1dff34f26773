// Draws of categories by their weights.

#include <ATen/ops/searchsorted.h>

#include <limits>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/operators/random.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using vktune::Law;

/// A race of exponential clocks. In logarithms, no weight overflows or sinks to the level of those that are 0.
Tensor draw_distinct(const Tensor& weights, std::int64_t count, Source generator) {
  const Tensor times = fresh_like(weights).exponential_(1, generator);
  return std::get<1>(computed("(weight, time) log(weight) - log(time)", {weights, times}).topk(count));
}

/// Each category gets its share of some tickets. Their running count is exact, whereas a parallel sum of floats may
/// rise over a weight of 0.
Tensor draw_with_replacement(const Tensor& weights, const Tensor& largest, std::int64_t count, Source generator) {
  constexpr double kTickets = 0x1p40;          // many for each category, and few beside the 2^63 of a draw
  const Tensor scaled = weights.div(largest);  // so that the sum is finite
  const Tensor ends = computed("(weight, sum, tickets) round(weight / sum * tickets)",
                               {scaled, scaled.sum(-1, /*keepdim=*/true), kTickets}, at::kLong)
                          .cumsum(-1);
  at::DimVector shape(weights.sizes());
  shape.back() = count;
  const Tensor tickets =
      draw_into(fresh(shape, at::kLong), Law::integers, 0, std::numeric_limits<std::int64_t>::max(), generator);
  return at::searchsorted(ends, tickets.remainder_(ends.narrow(-1, -1, 1)), /*out_int32=*/false, /*right=*/true);
}

Tensor draw_categories(const Tensor& self, std::int64_t count, bool replaces, Source generator) {
  TORCH_CHECK(self.dim() == 1 || self.dim() == 2, "prob_dist must be 1 or 2 dim");
  TORCH_CHECK(self.is_floating_point(),
              "multinomial only supports floating-point dtypes for input, got: ", self.scalar_type());
  TORCH_CHECK(count > 0, "cannot sample n_sample <= 0 samples");
  TORCH_CHECK(replaces || count <= self.size(-1),
              "cannot sample n_sample > prob_dist.size(-1) samples without replacement");
  TORCH_CHECK(self.size(-1) <= 1 << std::numeric_limits<float>::digits, "number of categories cannot exceed 2^24");
  const Tensor weights = in_working_type(self);
  const Tensor largest = weights.amax(-1, /*keepdim=*/true);
  const Tensor are_valid = computed("(least, most) least >= 0 && most > 0 && isfinite(most)",
                                    {weights.amin(-1, /*keepdim=*/true), largest}, at::kBool);
  require_all(are_valid, "probability tensor contains either `inf`, `nan` or element < 0, or a row of zeros");
  return replaces && count > 1 ? draw_with_replacement(weights, largest, count, generator)
                               : draw_distinct(weights, count, generator);
}

void draw_categories_into(const Tensor& self, std::int64_t count, bool replaces, Source generator,
                          const Tensor& output) {
  require_current_device(output);
  TORCH_CHECK(output.scalar_type() == at::kLong, "multinomial expects Long tensor out, got: ", output.scalar_type());
  store_in_out(output, draw_categories(self, count, replaces, generator));
}

const AtStart kMultinomial([] {
  add_body("multinomial", boxed(draw_categories));
  add("multinomial.out", draw_categories_into);
});

}  // namespace
}  // namespace vk_torch
