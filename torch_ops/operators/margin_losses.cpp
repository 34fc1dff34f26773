// Hinge losses between a sample's scores for its own classes and for the others.

#include <ATen/native/LossMulti.h>

#include "torch_ops/operators/layers.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

/// Finishes either loss from each sample's sum of hinges.
Tensor finish_margin_loss(const Tensor& sums, std::int64_t classes, bool is_batch, std::int64_t reduction,
                          at::ScalarType type) {
  return reduced_loss((is_batch ? sums : sums.reshape({})).div_(classes), reduction, type);
}

/// Finishes either gradient from those of the sums, by [sample, class].
Tensor finish_margin_gradient(const Tensor& slopes, const Tensor& grad, const Tensor& self, std::int64_t reduction) {
  require_scalar_type(grad, self.scalar_type());
  const std::int64_t losses = reduction == at::Reduction::None ? slopes.size(0) : 1;
  TORCH_CHECK(grad.numel() == losses, "inconsistent grad_output size, expected ", losses, " but got ", grad.sizes());
  Tensor output = fresh(self.sizes(), self.scalar_type());
  compute("(slope, grad, share) slope * share * grad",
          {slopes, grad.reshape({losses, 1}),
           share_of_loss(reduction, slopes.size(0)) / static_cast<double>(slopes.size(1))},
          output.view(slopes.sizes()));
  return output;
}

/// A `term` of (excess, power, weight) for each [sample, class], where the excess is by how much the class's score
/// breaks the margin. It is 0 for the sample's own class.
Tensor single_label_terms(std::string_view term, const Tensor& self, const Tensor& target, const Scalar& power,
                          const Scalar& margin, const Tensor& class_weights) {
  constexpr const char* kLabel = "multi_margin_loss";
  std::int64_t samples = 0;
  std::int64_t classes = 0;
  TORCH_CHECK(power.toLong() == 1 || power.toLong() == 2, "only p == 1 and p == 2 supported");
  at::native::multi_margin_loss_shape_check(samples, classes, self.dim(), self, target, class_weights);
  require_floats(kLabel, self, class_weights);
  require_scalar_type(target, at::kLong);
  const Tensor scores = self.reshape({samples, classes});
  const Tensor labels = target.reshape({samples, 1});
  const Tensor own = gathered_along(kLabel, scores, 1, labels, labels.sizes());
  const Tensor weights = class_weights.defined()
                             ? gathered_along(kLabel, class_weights.view({classes, 1}), 0, labels, labels.sizes())
                             : Tensor();
  Tensor terms = fresh(scores.sizes(), working_type(self));
  compute(c10::str("(score, own, margin, power, weight) excess = margin - own + score; excess > 0 ? ", term, " : 0"),
          {scores, own, margin, power, or_number(weights, 1)}, terms);
  gpu().device.scatter(lookup_along(kLabel, terms, 1, labels, fresh_like(own, terms.scalar_type()).zero_()));
  return terms;
}

Tensor single_label_margin_loss(const Tensor& self, const Tensor& target, const Scalar& power, const Scalar& margin,
                                const Tensor& class_weights, std::int64_t reduction) {
  const Tensor hinges = single_label_terms("(power == 1 ? excess : excess * excess) * weight", self, target, power,
                                           margin, class_weights);
  return finish_margin_loss(hinges.sum(1), hinges.size(1), target.dim() > 0, reduction, self.scalar_type());
}

Tensor single_label_margin_loss_backward(const Tensor& grad, const Tensor& self, const Tensor& target,
                                         const Scalar& power, const Scalar& margin, const Tensor& class_weights,
                                         std::int64_t reduction) {
  const Tensor slopes =
      single_label_terms("(power == 1 ? 1 : 2 * excess) * weight", self, target, power, margin, class_weights);
  gpu().device.scatter(lookup_along("multi_margin_loss", slopes, 1, target.reshape({slopes.size(0), 1}),
                                    slopes.sum(1).neg_().unsqueeze(1)));
  return finish_margin_gradient(slopes, grad, self, reduction);
}

/// A row of the target lists a sample's classes, up to its first -1. A class that is listed twice counts twice.
struct LabelLists {
  LabelLists(const Tensor& self, const Tensor& target) {
    std::int64_t samples = 0;
    std::int64_t classes = 0;
    at::native::multilabel_margin_loss_shape_check(samples, classes, self.dim(), self, target);
    require_floats(kLabel, self);
    require_scalar_type(target, at::kLong);
    scores = self.reshape({samples, classes});
    const Tensor given = target.reshape(scores.sizes());
    labels = computed("(label) label == -1 ? 0 : label", {given});
    listed_scores = gathered_along(kLabel, scores, 1, labels, scores.sizes());
    is_listed = given.lt(0).cumsum(1).eq(0);
    longest = samples == 0 ? 0 : is_listed.sum(1).max().item().toLong();
    const Tensor counts = zeros();
    add_by_class(counts, 0, is_listed.narrow(1, 0, longest).to(counts.scalar_type()));
    is_own = counts.gt(0);
  }

  Tensor zeros() const { return fresh(scores.sizes(), working_type(scores)).zero_(); }

  /// The values belong to the entries of the lists from `start` on.
  void add_by_class(const Tensor& sums, std::int64_t start, const Tensor& values) const {
    gpu().device.scatter_add(lookup_along(kLabel, sums, 1, labels.narrow(1, start, values.size(1)), values));
  }

  /// Calls `visit(start, hinges)` with those of [sample, entry of its list, class], for some entries at a time.
  template <typename Visit>
  void visit_hinges(const Visit& visit) const {
    for_each_chunk(longest, scores.numel(), [&](std::int64_t start, std::int64_t length) {
      const Tensor hinges = fresh({scores.size(0), length, scores.size(1)}, working_type(scores));
      compute(
          "(score, is_own, listed, is_listed) excess = 1 - listed + score;"
          "is_listed && !is_own && excess > 0 ? excess : 0",
          {scores.unsqueeze(1), is_own.unsqueeze(1), listed_scores.narrow(1, start, length).unsqueeze(2),
           is_listed.narrow(1, start, length).unsqueeze(2)},
          hinges);
      visit(start, hinges);
    });
  }

  static constexpr const char* kLabel = "multilabel_margin_loss";
  Tensor scores;
  Tensor is_own;  // by class; the next three are by entry
  Tensor labels;
  Tensor listed_scores;
  Tensor is_listed;
  std::int64_t longest = 0;
};

std::tuple<Tensor, Tensor> multilabel_loss(const Tensor& self, const Tensor& target, std::int64_t reduction) {
  const LabelLists lists(self, target);
  const Tensor sums = fresh({lists.scores.size(0)}, working_type(self)).zero_();
  lists.visit_hinges([&](std::int64_t /*start*/, const Tensor& hinges) { sums.add_(hinges.sum({1, 2})); });
  return {finish_margin_loss(sums, lists.scores.size(1), self.dim() > 1, reduction, self.scalar_type()),
          lists.is_own.to(self.scalar_type()).view(target.sizes())};
}

Tensor multilabel_loss_backward(const Tensor& grad, const Tensor& self, const Tensor& target, std::int64_t reduction) {
  const LabelLists lists(self, target);
  const Tensor slopes = lists.zeros();
  lists.visit_hinges([&](std::int64_t start, const Tensor& hinges) {
    const Tensor& is_active = hinges.sign_();
    slopes.add_(is_active.sum(1));
    lists.add_by_class(slopes, start, is_active.sum(2).neg_());
  });
  return finish_margin_gradient(slopes, grad, self, reduction);
}

const AtStart kMarginLosses([] {
  add("multi_margin_loss", single_label_margin_loss);
  add("multi_margin_loss_backward", single_label_margin_loss_backward);
  add("multilabel_margin_loss_forward", multilabel_loss);
  add("multilabel_margin_loss_backward", multilabel_loss_backward);
});

}  // namespace
}  // namespace vk_torch
