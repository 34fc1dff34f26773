#include <ATen/ExpandUtils.h>
#include <ATen/native/TypeProperties.h>

#include <vktune/loss.hpp>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/operators/layers.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

vktune::Tensor seen_as(vktune::Tensor tensor, std::vector<std::int64_t> shape, std::vector<std::int64_t> strides) {
  tensor.shape = std::move(shape);
  tensor.strides = std::move(strides);
  return tensor;
}

/// A lone sample is a batch of one.
vktune::Tensor batch_of_samples(const Tensor& self) {
  return self.dim() == 1 ? seen_as(view(self), {1, self.size(0)}, {0, self.stride(0)}) : view(self);
}

vktune::Labels labels_of(const Tensor& self, const Tensor& target, const Tensor& class_weights, std::int64_t ignored) {
  require_floats("nll_loss", self, class_weights);
  TORCH_CHECK(self.dim() > 1 || target.numel() == 1,
              "For 1D input, 1D target must have size 1, but got target size: ", target.numel());
  const bool is_lone = self.dim() == 1 || target.dim() == 0;
  return {.classes = is_lone ? seen_as(view(target), {1}, {}) : view(target),
          .weights = optional_view(class_weights.dim() > 1 ? class_weights.flatten() : class_weights),
          .ignored = ignored};
}

vktune::LossReduction reduction_of(const Tensor& self, std::int64_t reduction) {
  if (reduction == at::Reduction::Mean) return vktune::LossReduction::mean;
  return reduction == at::Reduction::None && self.dim() > 1 ? vktune::LossReduction::none : vktune::LossReduction::sum;
}

void likelihood_loss(Outputs outputs, const Tensor& self, const Tensor& target, const Tensor& class_weights,
                     std::int64_t reduction, std::int64_t ignored) {
  gpu().device.run(vktune::NegativeLogLikelihood{.input = batch_of_samples(self),
                                                 .labels = labels_of(self, target, class_weights, ignored),
                                                 .reduction = reduction_of(self, reduction),
                                                 .output = view(outputs[0]),
                                                 .total_weight = view(outputs[1])});
}

void likelihood_loss_backward(Outputs outputs, const Tensor& grad, const Tensor& self, const Tensor& target,
                              const Tensor& class_weights, std::int64_t reduction, std::int64_t ignored,
                              const Tensor& total_weight) {
  // The total that the forward pass saved has the input's dtype, and a half cannot count far.
  const bool has_total = reduction == at::Reduction::Mean && !c10::isReducedFloatingType(total_weight.scalar_type());
  gpu().device.run(
      vktune::NegativeLogLikelihoodBackward{.grad_output = view(grad),
                                            .labels = labels_of(self, target, class_weights, ignored),
                                            .reduction = reduction_of(self, reduction),
                                            .total_weight = optional_view(has_total ? total_weight : Tensor()),
                                            .grad_input = batch_of_samples(outputs[0])});
}

std::tuple<Tensor, Tensor> image_likelihood_loss(const Tensor& self, const Tensor& target, const Tensor& class_weights,
                                                 std::int64_t reduction, std::int64_t ignored) {
  TORCH_CHECK(self.dim() == 4 && target.sizes() == IntArrayRef({self.size(0), self.size(2), self.size(3)}),
              "size mismatch (got input: ", self.sizes(), " , target: ", target.sizes(), ")");
  TORCH_CHECK(target.scalar_type() == at::kLong, "expected scalar type Long but found ", target.scalar_type());
  TORCH_CHECK(!class_weights.defined() || class_weights.numel() == self.size(1),
              "weight tensor should be defined either for all or no classes");
  const Tensor loss = fresh(reduction == at::Reduction::None ? target.sizes() : IntArrayRef(), self.scalar_type());
  const Tensor total_weight = fresh({}, self.scalar_type());
  likelihood_loss({loss, total_weight}, self, target, class_weights, reduction, ignored);
  return {loss, total_weight};
}

Tensor image_likelihood_loss_backward(const Tensor& grad, const Tensor& self, const Tensor& target,
                                      const Tensor& class_weights, std::int64_t reduction, std::int64_t ignored,
                                      const Tensor& total_weight) {
  Tensor output = fresh_like(self);
  likelihood_loss_backward(output, grad, self, target, class_weights, reduction, ignored, total_weight);
  return output;
}

/// The mean or the sum of a formula that starts with a tensor. Its other tensors broadcast to that one. `second` gets
/// the sum of a second result.
Tensor summed_loss(std::string_view definition, Arguments operands, std::int64_t reduction, at::ScalarType type,
                   const Tensor& second = {}) {
  const Tensor& model = operands.front().toTensor();
  c10::SmallVector<IValue, 4> spread(operands.begin(), operands.end());
  for (IValue& each : spread) {
    if (!is_number(each) && each.toTensor().sizes() != model.sizes()) each = each.toTensor().expand_as(model);
  }
  Tensor output = fresh({}, type);
  vktune::Pointwise bound = vk_torch::bind(definition, spread, output);
  gpu().device.run(vktune::FormulaSum{.formula = std::move(bound.formula),
                                      .inputs = std::move(bound.inputs),
                                      .scalars = std::move(bound.scalars),
                                      .scale = share_of_loss(reduction, model.numel()),
                                      .output = std::move(bound.outputs.front()),
                                      .second = optional_view(second)});
  return output;
}

/// A loss of each element, from (self, target, reduction) and perhaps a parameter, and its gradient. `loss` is an
/// expression of a, target and parameter, and `slope` also of grad and norm.
void add_elementwise_loss(const std::string& name, const char* loss, const char* slope, bool has_parameter) {
  const std::string forward = c10::str("(a, target, parameter) ", loss);
  const std::string backward = c10::str("(grad, a, target, parameter, norm) ", slope);
  const bool promotes = name != "soft_margin_loss";
  const auto type_for = [promotes](const Tensor& self, const Tensor& target) {
    const at::ScalarType type = promotes ? at::native::result_type({self, target}) : self.scalar_type();
    TORCH_CHECK(c10::isFloatingType(type), "a loss needs a floating dtype, not ", type);
    return type;
  };
  const auto fresh_for = [](const Tensor& self, const Tensor& target, at::ScalarType type) {
    return self.sizes() == target.sizes() ? fresh_like(self, type)
                                          : fresh(at::infer_size_dimvector(self.sizes(), target.sizes()), type);
  };
  add_with_out_form(name, [=](Arguments arguments, Results& results) {
    TORCH_CHECK(name != "huber_loss" || arguments[3].toDouble() > 0,
                "huber_loss does not support non-positive values for delta.");
    TORCH_CHECK(name != "smooth_l1_loss" || arguments[3].toDouble() >= 0,
                "smooth_l1_loss does not support negative values for beta.");
    const Tensor& self = arguments[0].toTensor();
    const Tensor& target = arguments[1].toTensor();
    const std::int64_t reduction = arguments[2].toInt();
    const at::ScalarType type = type_for(self, target);
    const IValue parameter = has_parameter ? arguments[3] : IValue(0);
    if (reduction == at::Reduction::None) {
      compute(forward, {self, target, parameter}, results.emplace_back(fresh_for(self, target, type)).toTensor());
      return;
    }
    const Tensor first = is_number(self) ? self.to(target.device()) : self;
    const bool is_whole = self.sizes() == target.sizes();
    const Tensor whole = is_whole ? first : first.expand(at::infer_size_dimvector(self.sizes(), target.sizes()));
    results.emplace_back(summed_loss(forward, {whole, target, parameter}, reduction, type));
  });
  add_with_out_form(name + "_backward", [=](Arguments arguments, Results& results) {
    const Tensor& self = arguments[1].toTensor();
    const Tensor& target = arguments[2].toTensor();
    const Tensor output = fresh_for(self, target, type_for(self, target));
    const double norm = share_of_loss(arguments[3].toInt(), output.numel());
    compute(backward, {arguments[0], self, target, has_parameter ? arguments[4] : IValue(0), norm}, output);
    results.emplace_back(output);
  });
}

/// In the shape of the probabilities, from which it may differ by axes of size 1.
Tensor binary_targets(const Tensor& self, const Tensor& target) {
  require_floats("binary_cross_entropy", self);
  TORCH_CHECK(target.scalar_type() == self.scalar_type(), "Found dtype ", target.scalar_type(), " but expected ",
              self.scalar_type());
  return target.sizes() == self.sizes() ? target : target.squeeze().expand_as(self.squeeze()).reshape(self.sizes());
}

Tensor binary_entropy_loss(const Tensor& self, const Tensor& target, const Tensor& weights, std::int64_t reduction) {
  constexpr const char* kLossAndFault =
      "(a, target, weight) binary_cross_entropy(a, target) * weight, !(a >= 0 && a <= 1 && target >= 0 && target <= 1)";
  const std::array<IValue, 3> operands = {self, binary_targets(self, target),
                                          or_number(weights.defined() ? weights.expand_as(self) : weights, 1)};
  const bool has_each = reduction == at::Reduction::None;
  const Tensor faults = has_each ? fresh_like(self, at::kBool) : fresh({}, at::kBool);
  Tensor loss =
      has_each ? fresh_like(self) : summed_loss(kLossAndFault, operands, reduction, self.scalar_type(), faults);
  if (has_each) compute(kLossAndFault, operands, {loss, faults});
  check_value(has_each ? faults.any() : faults, [input = self.tensor_data()](std::int64_t fault) {
    TORCH_CHECK(fault == 0, "all elements of ", input.clamp(0, 1).equal(input) ? "target" : "input",
                " should be between 0 and 1");
  });
  return loss;
}

/// Operands that promote, or that broadcast the logits, are left to PyTorch's composition.
Tensor logit_entropy_loss(const Tensor& self, const Tensor& target, const Tensor& weights,
                          const Tensor& positive_weights, std::int64_t reduction) {
  for (const Tensor& each : {target, weights, positive_weights}) {
    if (!each.defined()) continue;
    if (each.dtype() != self.dtype() || each.device() != self.device() ||
        !at::is_expandable_to(each.sizes(), self.sizes()))
      throw Unsupported();
  }
  if (!self.is_floating_point() || target.sizes() != self.sizes()) throw Unsupported();
  constexpr const char* kLoss =
      "(target, a, weight, positive) weight * ((1 - target) * a - ((positive - 1) * target + 1) * log_sigmoid(a))";
  const std::array<IValue, 4> operands = {target, self, or_number(weights, 1), or_number(positive_weights, 1)};
  return reduction == at::Reduction::None ? computed(kLoss, operands)
                                          : summed_loss(kLoss, operands, reduction, self.scalar_type());
}

Tensor binary_entropy_loss_backward(const Tensor& grad, const Tensor& self, const Tensor& target, const Tensor& weights,
                                    std::int64_t reduction) {
  return computed(
      "(a, target, grad, weight, norm) binary_cross_entropy_backward(grad, a, target, norm) * weight",
      {self, binary_targets(self, target), grad, or_number(weights, 1), share_of_loss(reduction, self.numel())});
}

const AtStart kLosses([] {
  add_structured<at::meta::structured_nll_loss_forward>("nll_loss_forward", likelihood_loss);
  add_structured<at::meta::structured_nll_loss_backward>("nll_loss_backward", likelihood_loss_backward);
  add("nll_loss2d_forward", image_likelihood_loss);
  add("nll_loss2d_backward", image_likelihood_loss_backward);
  add("binary_cross_entropy", binary_entropy_loss);
  add("binary_cross_entropy_backward", binary_entropy_loss_backward);
  add_body("binary_cross_entropy_with_logits", boxed(logit_entropy_loss), Otherwise::composite);
  add_elementwise_loss("mse_loss", "mse_loss(a, target)", "mse_loss_backward(grad, a, target, norm)",
                       /*has_parameter=*/false);
  add_elementwise_loss("smooth_l1_loss", "smooth_l1_loss(a, target, parameter)",
                       "smooth_l1_loss_backward(grad, a, target, parameter, norm)", /*has_parameter=*/true);
  add_elementwise_loss("huber_loss", "huber_loss(a, target, parameter)",
                       "huber_loss_backward(grad, a, target, parameter, norm)", /*has_parameter=*/true);
  add_elementwise_loss("soft_margin_loss", "-log_sigmoid(a * target)", "-norm * target * sigmoid(-a * target) * grad",
                       /*has_parameter=*/false);
});

}  // namespace
}  // namespace vk_torch
