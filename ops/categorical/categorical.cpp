// Draws of categories by their weights.

#include <algorithm>

#include "ops/categorical/categorical_problem.hpp"
#include "ops/fill/draws.hpp"
#include "ops/sort/sort.hpp"

namespace vktune {

template <>
struct Described<Categorical> final : OperationOn<Categorical> {
  static constexpr const char* kName = "categorical";

  /// With `scores`, it draws one for each category, and writes those in place of the output.
  explicit Described(const Categorical& fields, const Tensor* scores = nullptr)
      : OperationOn(fields), scores_(scores) {}

  void describe(Description& description) const override {
    description.option("replaces", op().replaces);
    description.depends_on(scores_ != nullptr);
    description.draws({.seed = &op().draw.seed, .offset = &op().draw.offset});
    description.reads({"weights"}, op().weights);
    description.writes({"output", "target"}, scores_ != nullptr ? *scores_ : op().output);
    description.writes({"valid"}, op().valid);
  }

  Call call(Placement& placement) const override {
    check();
    placement.at("valid").expect(op().valid.shape, DType::i32);
    return categorical_call(placement.at("weights").require_row_major(), placement.at("target").require_row_major(),
                            /*races=*/scores_ != nullptr);
  }

  void set_scalars(Scalars& scalars) const override { add_draws(scalars, {&op().draw, 1}); }

  /// Distinct categories are the winners of a race.
  void add_to(Submission& submission) const override {
    check();
    if (op().replaces || op().output.shape.back() <= 1) {
      add_call_to(submission);
      return;
    }
    const TopK winners{.input = submission.temporary(View::dense(DType::f32, op().weights.shape)),
                       .output = submission.temporary(View::dense(DType::f32, op().output.shape)),
                       .indices = op().output};
    Described(op(), &winners.input).add_call_to(submission);
    Described<TopK>(winners).add_to(submission);
  }

 private:
  void check() const {
    const Sizes& shape = op().weights.shape;
    const Sizes& drawn = op().output.shape;
    if (!is_floating(op().weights.dtype))
      fail<InputError>("the weights must have a floating dtype, not {}", to_string(op().weights.dtype));
    if (shape.empty() || shape.back() < 1 || shape.back() > kMostCategories)
      fail<InputError>("the weights have the shape {}, but need 1 to 2^24 on their last axis", vktune::describe(shape));
    if (op().output.dtype != DType::i64 || drawn.size() != shape.size() ||
        !std::equal(shape.begin(), shape.end() - 1, drawn.begin()))
      fail<InputError>("the output must be i64, with the shape {} but for its last axis", vktune::describe(shape));
    if (!op().replaces && drawn.back() > shape.back())
      fail<InputError>("{} categories are too few for {} draws without replacement", shape.back(), drawn.back());
    if (count_elements(op().valid.shape) != 1) fail<InputError>("valid must have one element");
  }

  const Tensor* scores_;
};

template struct detail::Entry<Categorical>;

void register_categorical(Registry& registry) {
  registry.families.push_back(categorical_family());
  registry.nodes.push_back(node_of<Categorical>());
}

}  // namespace vktune
