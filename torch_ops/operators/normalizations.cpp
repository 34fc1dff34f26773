#include <ATen/native/layer_norm.h>

#include <numeric>

#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

using Triple = std::tuple<Tensor, Tensor, Tensor>;
using Wanted = std::array<bool, 3>;

template <bool IsLog>
void softmax_forward(Outputs outputs, const Tensor& self, std::int64_t axis) {
  gpu().device.normalize(
      {.kind = IsLog ? "log_softmax" : "softmax", .input = view(self), .axes = {axis}, .output = view(outputs[0])});
}

template <bool IsLog>
void softmax_backward(Outputs outputs, const Tensor& grad, const Tensor& result, std::int64_t axis) {
  gpu().device.normalize_backward({.kind = IsLog ? "log_softmax" : "softmax",
                                   .input = view(result),
                                   .grad_output = view(grad),
                                   .axes = {axis},
                                   .grad_input = view(outputs[0])});
}

/// The axes that a layer norm works over, and the shape of its statistics.
std::pair<std::vector<std::int64_t>, at::DimVector> split_rows(const Tensor& input, IntArrayRef row,
                                                               const Tensor& weight = {}, const Tensor& bias = {}) {
  at::native::_check_layer_norm_inputs(input, row, weight, bias);
  const std::size_t first = input.sizes().size() - row.size();
  std::vector<std::int64_t> axes(row.size());
  std::iota(axes.begin(), axes.end(), first);
  at::DimVector shape(input.sizes().slice(0, first));
  shape.resize(input.sizes().size(), 1);
  return {axes, shape};
}

/// Gives the gradients of the input, the weight and the bias.
Triple run_backward(vktune::NormalizationBackward operation, const Tensor& grad, const Tensor& input,
                    const Tensor& weight, IntArrayRef parameters, Wanted wanted) {
  const auto gradient = [&](bool is_wanted) {
    return is_wanted ? fresh(parameters, (weight.defined() ? weight : input).scalar_type()) : Tensor();
  };
  const auto [of_input, of_weight, of_bias] = Triple(fresh_like(input), gradient(wanted[1]), gradient(wanted[2]));
  operation.input = view(input);
  operation.grad_output = view(grad);
  operation.weight = optional_view(weight);
  operation.grad_input = view(of_input);
  operation.grad_weight = optional_view(of_weight);
  operation.grad_bias = optional_view(of_bias);
  gpu().device.normalize_backward(operation);
  return {wanted[0] ? of_input : Tensor(), of_weight, of_bias};
}

/// Gives the output, the mean and the reciprocal of the standard deviation.
Triple run_forward(vktune::Normalization operation, const Tensor& input, const Tensor& weight, const Tensor& bias,
                   const Tensor& output, IntArrayRef statistics) {
  const Tensor mean = operation.kind == "rms_norm" ? Tensor() : fresh(statistics, working_type(input));
  const Tensor rstd = fresh(statistics, working_type(input));
  operation.input = view(input);
  operation.weight = optional_view(weight);
  operation.bias = optional_view(bias);
  operation.output = view(output);
  operation.mean = optional_view(mean);
  operation.rstd = view(rstd);
  gpu().device.normalize(operation);
  return {output, mean, rstd};
}

Triple layer_norm(const Tensor& input, IntArrayRef row, const Tensor& weight, const Tensor& bias, double epsilon) {
  const auto [axes, statistics] = split_rows(input, row, weight, bias);
  return run_forward({.kind = "layer_norm", .axes = axes, .epsilon = epsilon}, input, weight, bias,
                     fresh(input.sizes(), input.scalar_type()), statistics);
}

Triple layer_norm_backward(const Tensor& grad, const Tensor& input, IntArrayRef row, const Tensor& mean,
                           const Tensor& rstd, const Tensor& weight, const Tensor& /*bias*/, Wanted wanted) {
  return run_backward(
      {.kind = "layer_norm", .axes = split_rows(input, row).first, .mean = view(mean), .rstd = view(rstd)}, grad, input,
      weight, row, wanted);
}

std::tuple<Tensor, Tensor> rms_norm(const Tensor& input, IntArrayRef row, const Tensor& weight,
                                    std::optional<double> epsilon) {
  const auto [axes, statistics] = split_rows(input, row);
  const double usual = input.scalar_type() == at::kDouble ? std::numeric_limits<double>::epsilon()
                                                          : std::numeric_limits<float>::epsilon();
  const auto [output, mean, rstd] =
      run_forward({.kind = "rms_norm", .axes = axes, .epsilon = epsilon.value_or(usual)}, input, weight, {},
                  fresh(input.sizes(), input.scalar_type()), statistics);
  return {output, rstd};
}

std::tuple<Tensor, Tensor> rms_norm_backward(const Tensor& grad, const Tensor& input, IntArrayRef row,
                                             const Tensor& rstd, const Tensor& weight, std::array<bool, 2> wanted) {
  const auto [of_input, of_weight, of_bias] =
      run_backward({.kind = "rms_norm", .axes = split_rows(input, row).first, .rstd = view(rstd)}, grad, input, weight,
                   row, {wanted[0], wanted[1], false});
  return {of_input, of_weight};
}

Triple group_norm(const Tensor& input, const Tensor& weight, const Tensor& bias, std::int64_t images,
                  std::int64_t /*channels*/, std::int64_t /*pixels*/, std::int64_t groups, double epsilon) {
  return run_forward({.kind = "group_norm", .groups = groups, .epsilon = epsilon}, input, weight, bias,
                     fresh_like(input), {images, groups});
}

Triple group_norm_backward(const Tensor& grad, const Tensor& input, const Tensor& mean, const Tensor& rstd,
                           const Tensor& weight, std::int64_t /*images*/, std::int64_t channels,
                           std::int64_t /*pixels*/, std::int64_t groups, Wanted wanted) {
  return run_backward({.kind = "group_norm", .groups = groups, .mean = view(mean), .rstd = view(rstd)}, grad, input,
                      weight, channels, wanted);
}

Triple batch_norm(const Tensor& input, const Tensor& weight, const Tensor& bias, const Tensor& running_mean,
                  const Tensor& running_var, bool is_training, double momentum, double epsilon) {
  const Tensor output = fresh(input.sizes(), input.scalar_type(), input.suggest_memory_format());
  if (is_training) {
    return run_forward({.kind = "batch_norm",
                        .epsilon = epsilon,
                        .running_mean = optional_view(running_mean),
                        .running_var = optional_view(running_var),
                        .momentum = momentum},
                       input, weight, bias, output, input.size(1));
  }
  TORCH_CHECK(running_mean.defined() && running_var.defined(),
              "running_mean and running_var must be defined in evaluation mode");
  const auto by_channel = [&](const Tensor& each, double absent) {
    const bool is_flat = !each.defined() || each.sizes() == input.sizes().slice(1, 1);
    return or_number(is_flat ? each : each.reshape(input.size(1)), absent);
  };
  vktune::Pointwise operation =
      bind("(a, weight, bias, mean, variance, eps) batch_norm_inference(a, weight, bias, mean, variance, eps)",
           {input, by_channel(weight, 1), by_channel(bias, 0), by_channel(running_mean, 0), by_channel(running_var, 1),
            epsilon},
           output);
  // PyTorch's own views would take as long as the rest of the call.
  for (vktune::Tensor& each : std::span(operation.inputs).subspan(1)) {
    each.shape.resize(input.sizes().size() - 1, 1);
    each.strides.resize(each.shape.size());
  }
  gpu().device.pointwise(operation);
  return {output, fresh({0}, working_type(input)), fresh({0}, working_type(input))};
}

/// Gives the mean and the variance. It cannot fall back, as its schema hides that it writes the running ones.
std::tuple<Tensor, Tensor> update_statistics(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                                             double momentum) {
  const auto [output, mean, rstd] =
      batch_norm(input, {}, {}, running_mean, running_var, /*is_training=*/true, momentum, /*epsilon=*/0);
  return {mean, computed("(rstd) 1 / (rstd * rstd)", {rstd})};
}

Triple batch_norm_backward(const Tensor& grad, const Tensor& input, const Tensor& weight, const Tensor& running_mean,
                           const Tensor& running_var, const Tensor& saved_mean, const Tensor& saved_rstd,
                           bool is_training, double epsilon, Wanted wanted) {
  const at::ScalarType type = working_type(input);
  const Tensor mean = is_training ? saved_mean : running_mean.to(type);
  const Tensor rstd =
      is_training ? saved_rstd : computed("(variance, eps) rsqrt(variance + eps)", {running_var, epsilon}, type);
  return run_backward({.kind = "batch_norm", .mean = view(mean), .rstd = view(rstd), .fixed_statistics = !is_training},
                      grad, input, weight, input.size(1), wanted);
}

Triple batch_norm_without_statistics(const Tensor& input, const Tensor& weight, const Tensor& bias, bool is_training,
                                     double momentum, double epsilon) {
  return batch_norm(input, weight, bias, {}, {}, is_training, momentum, epsilon);
}

auto batch_norm_with_reserve(const Tensor& input, const Tensor& weight, const Tensor& bias, const Tensor& running_mean,
                             const Tensor& running_var, double momentum, double epsilon) {
  return std::tuple_cat(
      batch_norm(input, weight, bias, running_mean, running_var, /*is_training=*/true, momentum, epsilon),
      std::tuple(fresh({0}, at::kByte)));
}

const AtStart kNormalizations([] {
  using namespace at::meta;
  add_structured<structured__softmax>("_softmax", softmax_forward<false>);
  add_structured<structured__log_softmax>("_log_softmax", softmax_forward<true>);
  add_structured<structured__softmax_backward_data>("_softmax_backward_data", softmax_backward<false>);
  add_structured<structured__log_softmax_backward_data>("_log_softmax_backward_data", softmax_backward<true>);
  add("native_layer_norm", layer_norm);
  add("native_layer_norm_backward", layer_norm_backward);
  add("_fused_rms_norm", rms_norm);
  add("_fused_rms_norm_backward", rms_norm_backward);
  add("native_group_norm", group_norm);
  add("native_group_norm_backward", group_norm_backward);
  add("native_batch_norm", batch_norm);
  add("_native_batch_norm_legit", batch_norm);
  add("_native_batch_norm_legit.no_stats", batch_norm_without_statistics);
  add("_batch_norm_with_update", batch_norm_with_reserve);
  add("batch_norm_backward", batch_norm_backward);
  add("batch_norm_update_stats", update_statistics);
  add("native_batch_norm_backward", batch_norm_backward);
});

}  // namespace
}  // namespace vk_torch
