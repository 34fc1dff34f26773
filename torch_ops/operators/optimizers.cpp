// The fused optimisers and GradScaler's two operators. None waits for the device.

#include "torch_ops/operators/lists.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using at::TensorList;

/// A number, or a tensor of one element.
IValue single(const IValue& value, double absent) {
  if (!value.isTensor()) return value.isNone() ? IValue(absent) : value;
  return value.toTensor().defined() ? IValue(value.toTensor().reshape({})) : IValue(absent);
}

void require_lengths(TensorList parameters, std::initializer_list<TensorList> others) {
  for (const TensorList& each : others)
    TORCH_CHECK(each.size() == parameters.size(), "a list has ", each.size(), " tensors, but there are ",
                parameters.size(), " parameters");
}

/// For each parameter, runs the formula on its tensors of the lists that are `read`, and then on the `shared` operands.
/// An empty list reads as 0, and is not written.
void step_each(const std::string& definition, std::initializer_list<TensorList> read, Arguments shared,
               std::initializer_list<TensorList> written) {
  PointwiseList operations;
  std::vector<IValue> own(read.size(), IValue(0));
  std::vector<const IValue*> operands;
  for (const Arguments part : {Arguments(own), shared}) {
    for (const IValue& each : part) operands.push_back(&each);
  }
  std::vector<const Tensor*> outputs;
  for (std::size_t i = 0; i < read.begin()->size(); ++i) {
    for (std::size_t next = 0; const TensorList& list : read) {
      if (!list.empty()) own[next] = list[i];
      ++next;
    }
    outputs.clear();
    for (const TensorList& list : written) {
      if (!list.empty()) outputs.push_back(&list[i]);
    }
    operations.add(operands, outputs, [&] {
      return vk_torch::bind(definition, pointed_at<IValue>(operands), pointed_at<Tensor>(outputs));
    });
  }
  operations.run();
}

template <bool IsDecoupled>
void step_adam(TensorList parameters, TensorList grads, TensorList means, TensorList squares, TensorList peaks,
               TensorList steps, const IValue& rate, double beta1, double beta2, double decay, double epsilon,
               bool has_peaks, bool maximizes, const IValue& scale, const IValue& found_inf) {
  require_lengths(parameters, {grads, means, squares, steps, has_peaks ? peaks : parameters});
  const bool is_scaled = single(scale, 1).isTensor();
  // The corrections come from logarithms, because 1 - 0.999f has few correct digits.
  std::string definition =
      "(param, grad, mean, mean_square, peak, step, rate, scale, skips, gain1, gain2, log_beta1, log_beta2, decay, "
      "eps, direction)";
  definition += is_scaled ? "unscaled = grad / scale;" : "unscaled = grad;";
  definition += IsDecoupled ? "g = direction * unscaled; start = param - rate * decay * param;"
                            : "g = direction * unscaled + decay * param; start = param;";
  definition += "m = lerp(mean, g, gain1); v = lerp(mean_square, g * g, gain2);";
  definition += has_peaks ? "top = maximum(peak, v);" : "top = v;";
  definition += "size = rate / -expm1(step * log_beta1); spread = sqrt(top) * rsqrt(-expm1(step * log_beta2)) + eps;";
  definition += "skips ? param : start - size * m / spread, skips ? mean : m, skips ? mean_square : v";
  if (has_peaks) definition += ", skips ? peak : top";
  if (is_scaled) definition += ", skips ? grad : unscaled";
  if (!has_peaks) peaks = {};
  step_each(definition, {parameters, grads, means, squares, peaks, steps},
            {single(rate, 0), single(scale, 1), single(found_inf, 0), 1 - beta1, 1 - beta2, std::log(beta1),
             std::log(beta2), decay, epsilon, maximizes ? -1 : 1},
            {parameters, means, squares, peaks, is_scaled ? grads : TensorList()});
}

void step_sgd(TensorList parameters, TensorList grads, TensorList velocities, double decay, double momentum,
              const IValue& rate, double dampening, bool is_nesterov, bool maximizes, bool is_first_step,
              const IValue& scale, const IValue& found_inf) {
  const bool has_momentum = !velocities.empty();
  require_lengths(parameters, {grads, has_momentum ? velocities : parameters});
  const bool is_scaled = single(scale, 1).isTensor();
  std::string definition =
      "(param, grad, velocity, rate, scale, skips, decay, momentum, dampening, direction, is_first)";
  definition += is_scaled ? "unscaled = grad / scale;" : "unscaled = grad;";
  definition += "g = direction * unscaled + decay * param;";
  definition += has_momentum ? "v = is_first ? g : momentum * velocity + (1 - dampening) * g;" : "v = g;";
  definition += is_nesterov ? "skips ? param : param - rate * (g + momentum * v)" : "skips ? param : param - rate * v";
  // The first step's buffers are uninitialised, and a skipped step must not leave them so.
  if (has_momentum) definition += ", skips ? (is_first ? 0 : velocity) : v";
  if (is_scaled) definition += ", skips ? grad : unscaled";
  step_each(definition, {parameters, grads, velocities},
            {single(rate, 0), single(scale, 1), single(found_inf, 0), decay, momentum, dampening, maximizes ? -1 : 1,
             is_first_step ? 1 : 0},
            {parameters, velocities, is_scaled ? grads : TensorList()});
}

void step_adagrad(TensorList parameters, TensorList grads, TensorList sums, TensorList steps, const IValue& rate,
                  double rate_decay, double decay, double epsilon, bool maximizes, const IValue& scale,
                  const IValue& found_inf) {
  require_lengths(parameters, {grads, sums, steps});
  const bool is_scaled = single(scale, 1).isTensor();
  std::string definition =
      "(param, grad, sum, step, rate, scale, skips, rate_decay, decay, eps, direction) unscaled = grad / scale;"
      "g = direction * unscaled + decay * param; total = sum + g * g; size = rate / (1 + (step - 1) * rate_decay);"
      "skips ? param : param - size * g / (sqrt(total) + eps), skips ? sum : total";
  if (is_scaled) definition += ", skips ? grad : unscaled";
  step_each(definition, {parameters, grads, sums, steps},
            {single(rate, 0), single(scale, 1), single(found_inf, 0), rate_decay, decay, epsilon, maximizes ? -1 : 1},
            {parameters, sums, is_scaled ? grads : TensorList()});
}

/// One pass over the gradients of each dtype finds their peaks, and unscales them.
void check_and_unscale(TensorList grads, const Tensor& found_inf, const Tensor& inverse_scale) {
  for (const Tensor& grad : grads) {
    require_floats("_amp_foreach_non_finite_check_and_unscale_", grad);
    require_dtype(grad.scalar_type());
  }
  for (const at::ScalarType type : {at::kFloat, at::kHalf, at::kBFloat16, at::kDouble}) {
    Views inputs;
    for (const Tensor& grad : grads) {
      if (grad.scalar_type() == type && grad.numel() > 0) inputs.add_view(grad);
    }
    if (inputs.all().empty()) continue;
    const Tensor peaks = fresh({std::ssize(inputs.all())}, at::toOpMathType(type));
    gpu().device.run(vktune::ListReduction{.inputs = inputs.all(),
                                           .output = view(peaks),
                                           .p = std::numeric_limits<double>::infinity(),
                                           .factor = view(inverse_scale)});
    compute("(found, peak) isfinite(peak) ? found : 1", {found_inf, peaks.max()}, found_inf);
  }
}

void update_scale(const Tensor& scale, const Tensor& streak, const Tensor& found_inf, double growth, double backoff,
                  std::int64_t interval) {
  compute(
      "(scale, streak, found, growth, backoff, interval) is_due = streak + 1 == interval; grown = scale * growth;"
      "found ? scale * backoff : is_due && isfinite(grown) ? grown : scale, found || is_due ? 0 : streak + 1",
      {scale.reshape({}), streak.reshape({}), found_inf.reshape({}), growth, backoff, interval},
      {scale.reshape({}), streak.reshape({})});
}

const AtStart kOptimizers([] {
  for (const std::string overload : {"", ".tensor_lr"}) {
    add("_fused_adam_" + overload, step_adam<false>);
    add("_fused_adamw_" + overload, step_adam<true>);
    add("_fused_sgd_" + overload, step_sgd);
    add("_fused_adagrad_" + overload, step_adagrad);
  }
  add("_amp_foreach_non_finite_check_and_unscale_", check_and_unscale);
  add("_amp_update_scale_", update_scale);
});

}  // namespace
}  // namespace vk_torch
