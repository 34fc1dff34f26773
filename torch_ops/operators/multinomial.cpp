// Draws of categories by their weights, and of permutations.

#include <ATen/Dispatch.h>
#include <ATen/native/Resize.h>

#include <limits>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/operators/random.hpp"
#include "torch_ops/registry.hpp"
#include "vktune/ordering.hpp"

namespace vk_torch {
namespace {

Tensor draw_categories(const Tensor& self, std::int64_t count, bool replaces, Source generator) {
  TORCH_CHECK(self.dim() == 1 || self.dim() == 2, "prob_dist must be 1 or 2 dim");
  TORCH_CHECK(self.is_floating_point(),
              "multinomial only supports floating-point dtypes for input, got: ", self.scalar_type());
  TORCH_CHECK(count > 0, "cannot sample n_sample <= 0 samples");
  TORCH_CHECK(replaces || count <= self.size(-1),
              "cannot sample n_sample > prob_dist.size(-1) samples without replacement");
  TORCH_CHECK(self.size(-1) <= 1 << std::numeric_limits<float>::digits, "number of categories cannot exceed 2^24");
  static constexpr const char* kBadWeights =
      "probability tensor contains either `inf`, `nan` or element < 0, or a row of zeros";
  TORCH_CHECK(self.size(-1) > 0, kBadWeights);
  at::DimVector shape(self.sizes());
  shape.back() = count;
  Tensor drawn = fresh(shape, at::kLong);
  const Tensor valid = fresh({}, at::kInt);
  gpu().device.run(vktune::Categorical{.weights = view(self),
                                       .replaces = replaces,
                                       .draw = next_draw(generator),
                                       .output = view(drawn),
                                       .valid = view(valid)});
  check_value(valid, [](std::int64_t holds) { TORCH_CHECK(holds, kBadWeights); });
  return drawn;
}

void draw_categories_into(const Tensor& self, std::int64_t count, bool replaces, Source generator,
                          const Tensor& output) {
  require_current_device(output);
  TORCH_CHECK(output.scalar_type() == at::kLong, "multinomial expects Long tensor out, got: ", output.scalar_type());
  store_in_out(output, draw_categories(self, count, replaces, generator));
}

/// The largest of the consecutive integers that a dtype holds.
template <typename Number>
std::int64_t last_whole_number() {
  using Limits = std::numeric_limits<Number>;
  if constexpr (Limits::is_integer) {
    return Limits::max();
  } else {
    return std::int64_t{1} << Limits::digits;
  }
}

void permute_randomly(std::int64_t count, Source generator, const Tensor& output) {
  TORCH_CHECK(count >= 0, "n must be non-negative, got ", count);
  require_dtype(output.scalar_type());
  const std::int64_t last = AT_DISPATCH_ALL_TYPES_AND3(at::kBool, at::kHalf, at::kBFloat16, output.scalar_type(),
                                                       "randperm", last_whole_number<scalar_t>);
  TORCH_CHECK(count - 1 <= last, "n is too large for ", output.dtype());
  at::native::resize_output(output, {count});
  gpu().device.run(vktune::RandomPermutation{.draw = next_draw(generator), .output = view(output)});
}

const AtStart kMultinomial([] {
  add_body("multinomial", boxed(draw_categories));
  add("multinomial.out", draw_categories_into);
  add("randperm.generator_out", permute_randomly);
});

}  // namespace
}  // namespace vk_torch
