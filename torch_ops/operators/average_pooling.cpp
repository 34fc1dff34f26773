#include "torch_ops/operators/planes.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

struct Averaging {
  std::int64_t rank;
  IntArrayRef kernel;
  IntArrayRef stride;
  IntArrayRef padding;
  bool counts_padding;
  std::optional<std::int64_t> divisor;
};

void run_average_pool(const Tensor& input, const Tensor& output, const Averaging& how, bool is_backward) {
  const IntArrayRef stride = how.stride.empty() ? how.kernel : how.stride;
  if (std::max(std::ranges::max(how.kernel), std::ranges::max(stride)) > vktune::kMostWindow) throw Unsupported();
  if (settles_empty(input, output, is_backward)) return;
  gpu().device.average_pool({.input = images_of(input, how.rank),
                             .kernel = pair_of(how.kernel),
                             .stride = pair_of(stride),
                             .padding = pair_of(how.padding),
                             .counts_padding = how.counts_padding,
                             .divisor = static_cast<double>(how.divisor.value_or(0)),
                             .output = images_of(output, how.rank),
                             .is_backward = is_backward,
                             .depth_kernel = how.kernel[0],
                             .depth_stride = stride[0],
                             .depth_padding = how.padding[0]});
}

template <std::int64_t Rank>
void average_pool(Outputs outputs, const Tensor& self, IntArrayRef kernel, IntArrayRef stride, IntArrayRef padding,
                  bool /*rounds_up*/, bool counts_padding, std::optional<std::int64_t> divisor) {
  if (self.is_floating_point()) {
    run_average_pool(self, outputs[0], {Rank, kernel, stride, padding, counts_padding, divisor}, /*is_backward=*/false);
    return;
  }
  // Whole sums and counts, so that a whole quotient is exact.
  if (self.is_complex() || !find_dtype(at::kDouble)) throw Unsupported();
  const auto pooled = [&](const Tensor& input, std::optional<std::int64_t> by) {
    Tensor result = fresh(outputs[0].sizes(), at::kDouble);
    run_average_pool(input, result, {Rank, kernel, stride, padding, counts_padding, by}, /*is_backward=*/false);
    return result;
  };
  const Tensor ones = fresh({}, at::kDouble).fill_(1).expand(self.sizes());
  compute("(sum, pixels, share) trunc(sum / round(pixels / share))",
          {pooled(self.to(at::kDouble), 1), pooled(ones, 1), pooled(ones, divisor)}, outputs);
}

template <std::int64_t Rank>
void average_pool_backward(Outputs outputs, const Tensor& grad, const Tensor& /*self*/, IntArrayRef kernel,
                           IntArrayRef stride, IntArrayRef padding, bool /*rounds_up*/, bool counts_padding,
                           std::optional<std::int64_t> divisor) {
  run_average_pool(outputs[0], grad, {Rank, kernel, stride, padding, counts_padding, divisor}, /*is_backward=*/true);
}

const AtStart kAveragePooling([] {
  using namespace at::meta;
  add_structured<structured_avg_pool2d>("avg_pool2d", average_pool<2>);
  add_structured<structured_avg_pool3d>("avg_pool3d", average_pool<3>);
  add_structured<structured_avg_pool2d_backward>("avg_pool2d_backward", average_pool_backward<2>);
  add_structured<structured_avg_pool3d_backward>("avg_pool3d_backward", average_pool_backward<3>);
});

}  // namespace
}  // namespace vk_torch
