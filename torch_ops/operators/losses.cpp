#include <ATen/ExpandUtils.h>
#include <ATen/native/TypeProperties.h>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/operators/layers.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

/// Each sample's class, which is 0 where it is ignored, and its weight. They have a size of 1 for the axis of classes.
struct Samples {
  Samples(const Tensor& self, const Tensor& target, const Tensor& class_weights, std::int64_t ignored)
      : axis(self.dim() == 1 ? 0 : 1) {
    at::DimVector shape(self.sizes());
    shape[static_cast<std::size_t>(axis)] = 1;
    classes = fresh(shape, at::kLong);
    is_counted = fresh(shape, at::kBool);
    compute("(target, ignored) target == ignored ? 0 : target, target != ignored", {target.reshape(shape), ignored},
            {classes, is_counted});
    if (!class_weights.defined()) return;
    require_scalar_type(class_weights, self.scalar_type());
    weights = fresh(shape, class_weights.scalar_type());
    gpu().device.gather(
        {.table = view(class_weights), .coordinates = {view(classes)}, .values = view(weights), .label = "nll_loss"});
  }

  Tensor total_weight() const {
    return computed("(is_counted, weight) is_counted ? weight : 0", {is_counted, or_number(weights, 1)}, at::kFloat)
        .sum();
  }

  std::int64_t axis;
  Tensor classes;
  Tensor is_counted;
  Tensor weights;
};

void likelihood_loss(Outputs outputs, const Tensor& self, const Tensor& target, const Tensor& class_weights,
                     std::int64_t reduction, std::int64_t ignored) {
  const Samples samples(self, target, class_weights, ignored);
  const Tensor picked = gathered_along("nll_loss", self, samples.axis, samples.classes, samples.classes.sizes());
  at::DimVector shape(picked.sizes());
  shape.insert(shape.begin(), 2);
  const Tensor terms = fresh(shape, working_type(self));
  compute("(picked, is_counted, weight) is_counted ? -picked * weight : 0, is_counted ? weight : 0",
          {picked, samples.is_counted, or_number(samples.weights, 1)}, terms.unbind());
  if (reduction == at::Reduction::None && self.dim() > 1) {
    outputs[0].copy_(terms[0].squeeze(1));
    outputs[1].zero_();
    return;
  }
  const Tensor sums = terms.flatten(1).sum(1);
  compute(reduction == at::Reduction::Mean ? "(loss, weight) loss / weight, weight" : "(loss, weight) loss, weight",
          {sums[0], sums[1]}, outputs);
}

void likelihood_loss_backward(Outputs outputs, const Tensor& grad, const Tensor& self, const Tensor& target,
                              const Tensor& class_weights, std::int64_t reduction, std::int64_t ignored,
                              const Tensor& total_weight) {
  const Samples samples(self, target, class_weights, ignored);
  const Tensor values = fresh_like(samples.classes, self.scalar_type());
  // The total that the forward pass saved has the input's dtype, and a half cannot count far.
  Tensor total = reduction == at::Reduction::Mean ? total_weight : Tensor();
  if (total.defined() && c10::isReducedFloatingType(total.scalar_type())) total = samples.total_weight();
  compute("(grad, is_counted, weight, total) is_counted ? -grad * weight / total : 0",
          {grad.numel() == 1 ? grad.reshape({}) : grad.unsqueeze(1), samples.is_counted, or_number(samples.weights, 1),
           or_number(total, 1)},
          values);
  gpu().device.scatter(lookup_along("nll_loss", outputs[0].zero_(), samples.axis, samples.classes, values));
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
    // One loss may overflow a half although their mean does not.
    const Tensor losses = fresh_for(self, target, reduction == at::Reduction::None ? type : at::toOpMathType(type));
    compute(forward, {self, target, has_parameter ? arguments[3] : IValue(0)}, losses);
    results.emplace_back(reduced_loss(losses, reduction, type));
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
  return target.squeeze().expand_as(self.squeeze()).reshape(self.sizes());
}

Tensor binary_entropy_loss(const Tensor& self, const Tensor& target, const Tensor& weights, std::int64_t reduction) {
  const Tensor losses = fresh_like(self, working_type(self));
  const Tensor faults = fresh_like(self, at::kByte);
  compute(
      "(a, target, weight) binary_cross_entropy(a, target) * weight,"
      "!(a >= 0 && a <= 1) ? 2 : !(target >= 0 && target <= 1)",
      {self, binary_targets(self, target), or_number(weights.defined() ? weights.expand_as(self) : weights, 1)},
      {losses, faults});
  if (self.numel() > 0) {
    check_value(faults.max(), [](std::int64_t fault) {
      TORCH_CHECK(fault == 0, "all elements of ", fault == 2 ? "input" : "target", " should be between 0 and 1");
    });
  }
  return reduced_loss(losses, reduction, self.scalar_type());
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
