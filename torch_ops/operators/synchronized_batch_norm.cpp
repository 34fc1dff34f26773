// The steps of nn.SyncBatchNorm, between which its ranks exchange statistics. PyTorch has them only for GPUs.

#include <ATen/ops/var_mean.h>

#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

/// Of an input whose second axis is the channels.
class ChannelLayout {
 public:
  explicit ChannelLayout(const Tensor& input) : type_(working_type(input)) {
    TORCH_CHECK(input.dim() >= 2, "batch norm expects an input of at least 2 dimensions, but got ", input.sizes());
    TORCH_CHECK(input.is_floating_point(), "batch norm expects a floating-point input, but got ", input.scalar_type());
    shape_.assign(input.sizes().size() - 1, 1);
    shape_[0] = input.size(1);
    for (std::int64_t axis = 0; axis < input.dim(); ++axis) {
      if (axis != 1) other_axes_.push_back(axis);
    }
  }

  /// That of the statistics.
  at::ScalarType type() const { return type_; }
  IntArrayRef other_axes() const { return other_axes_; }

  /// A value for each channel, as an operand beside the input.
  IValue spread(const Tensor& values, double absent = 0) const {
    return or_number(values.defined() ? values.reshape(shape_) : values, absent);
  }

 private:
  at::ScalarType type_;
  at::DimVector shape_;
  at::DimVector other_axes_;
};

Tensor inverse_deviation(const Tensor& variance, double epsilon) {
  return computed("(variance, eps) variance == 0 && eps == 0 ? 0 : rsqrt(variance + eps)", {variance, epsilon});
}

std::tuple<Tensor, Tensor> statistics_of_rank(const Tensor& input, double epsilon) {
  const ChannelLayout channels(input);
  const auto [variance, mean] = at::var_mean(input.to(channels.type()), channels.other_axes(), /*unbiased=*/false);
  return {mean, inverse_deviation(variance, epsilon)};
}

/// `means` and `rstds` have a row for each rank, and `counts` the number of values that each row is of.
std::tuple<Tensor, Tensor> join_counted_statistics(const Tensor& /*input*/, const Tensor& means, const Tensor& rstds,
                                                   const Tensor& running_mean, const Tensor& running_var,
                                                   double momentum, double epsilon, const Tensor& counts) {
  TORCH_CHECK(means.dim() == 2 && rstds.sizes() == means.sizes() && counts.numel() == means.size(0),
              "batch_norm_gather_stats expects a row of means and of invstds, and a count, for each rank, but got ",
              means.sizes(), ", ", rstds.sizes(), " and ", counts.sizes());
  const Tensor weights = counts.to(means.scalar_type()).reshape({means.size(0), 1});
  const Tensor total = weights.sum();
  const Tensor mean = computed("(own, count, total) own * (count / total)", {means, weights, total}).sum(0);
  const Tensor variance = computed(
                              "(own, rstd, mean, count, total, eps) spread = rstd == 0 ? 0 : 1 / square(rstd) - eps; "
                              "(spread + square(own - mean)) * (count / total)",
                              {means, rstds, mean, weights, total, epsilon})
                              .sum(0);
  if (running_mean.defined())
    compute("(old, mean, momentum) lerp(old, mean, momentum)", {running_mean, mean, momentum}, running_mean);
  if (running_var.defined()) {
    compute("(old, variance, total, momentum) lerp(old, variance * (total / (total - 1)), momentum)",
            {running_var, variance, total, momentum}, running_var);
  }
  return {mean, inverse_deviation(variance, epsilon)};
}

std::tuple<Tensor, Tensor> join_statistics(const Tensor& input, const Tensor& means, const Tensor& rstds,
                                           const Tensor& running_mean, const Tensor& running_var, double momentum,
                                           double epsilon, std::int64_t count) {
  return join_counted_statistics(input, means, rstds, running_mean, running_var, momentum, epsilon,
                                 fresh(means.size(0), means.scalar_type()).fill_(count));
}

Tensor normalize_by_statistics(const Tensor& input, const Tensor& weight, const Tensor& bias, const Tensor& mean,
                               const Tensor& rstd) {
  const ChannelLayout channels(input);
  return computed(
      "(a, mean, rstd, weight, bias) (a - mean) * rstd * weight + bias",
      {input, channels.spread(mean), channels.spread(rstd), channels.spread(weight, 1), channels.spread(bias)});
}

/// The sums of the gradient and of its product with the centred input; the gradients of the weight and the bias.
std::tuple<Tensor, Tensor, Tensor, Tensor> gradient_sums_of_rank(const Tensor& grad, const Tensor& input,
                                                                 const Tensor& mean, const Tensor& rstd,
                                                                 const Tensor& weight, bool wants_input,
                                                                 bool wants_weight, bool wants_bias) {
  const ChannelLayout channels(input);
  const Tensor sum = grad.sum(channels.other_axes(), /*keepdim=*/false, channels.type());
  const Tensor moment =
      computed("(a, mean, grad) grad * (a - mean)", {input, channels.spread(mean), grad}, channels.type())
          .sum(channels.other_axes());
  const at::ScalarType type = (weight.defined() ? weight : mean).scalar_type();
  return {wants_input ? sum : Tensor(), wants_input ? moment : Tensor(),
          wants_weight ? computed("(moment, rstd) moment * rstd", {moment, rstd}, type) : Tensor(),
          wants_bias ? sum.to(type, /*non_blocking=*/false, /*copy=*/true) : Tensor()};
}

Tensor gradient_from_sums(const Tensor& grad, const Tensor& input, const Tensor& mean, const Tensor& rstd,
                          const Tensor& weight, const Tensor& sum, const Tensor& moment, const Tensor& counts) {
  const ChannelLayout channels(input);
  return computed(
      "(a, grad, mean, rstd, weight, offset, slope) (grad - offset - (a - mean) * slope * square(rstd)) * rstd * "
      "weight",
      {input, grad, channels.spread(mean), channels.spread(rstd), channels.spread(weight, 1),
       channels.spread(sum.div(counts.sum())), channels.spread(moment.div(counts.sum()))});
}

const AtStart kSynchronizedBatchNorm([] {
  add("batch_norm_stats", statistics_of_rank);
  add("batch_norm_gather_stats", join_statistics);
  add("batch_norm_gather_stats_with_counts", join_counted_statistics);
  add("batch_norm_elemt", normalize_by_statistics);
  add("batch_norm_backward_reduce", gradient_sums_of_rank);
  add("batch_norm_backward_elemt", gradient_from_sums);
});

}  // namespace
}  // namespace vk_torch
