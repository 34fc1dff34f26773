// Finds the rows and the columns of a reduction of an expansive formula, and gives it to the pairwise family.

#include <algorithm>

#include "graph/inliner.hpp"
#include "ops/pairwise/pairwise_call.hpp"
#include "ops/pairwise/passes.hpp"
#include "support/arithmetic.hpp"

namespace vktune::graph {
namespace {

// With fewer, a workgroup would mostly idle, and the reduce family does better.
constexpr std::int64_t kFewestRows = 16;

/// Its tensors are those of a PairwiseLayout.
class PairwiseOperation final : public Operation {
 public:
  PairwiseOperation(PairwiseLayout bare, std::vector<Tensor> tensors, std::size_t inputs)
      : bare_(std::move(bare)), tensors_(std::move(tensors)), inputs_(inputs) {}

  void describe(Description& description) const override {
    description.depends_on(bare_.kind, bare_.compute, bare_.formula.text());
    for (const Tensor& input : std::span(tensors_).first(inputs_)) description.reads({"an input", "inputs"}, input);
    for (const Tensor& output : std::span(tensors_).subspan(inputs_))
      description.writes({"an output", "outputs"}, output);
    description.trust_overlaps();
  }

  Call call(Placement& placement) const override {
    PairwiseLayout layout = bare_;
    layout.inputs = placement.views("inputs");
    layout.outputs = placement.views("outputs");
    Call call = pairwise_call(layout);
    call.problem = pairwise_problem(layout);
    return call;
  }

  /// Each launch takes as many rows as one submit may hold, so that it still fills the device by splitting its columns.
  void add_to(Submission& submission) const override {
    const Sizes& shape = tensors_.front().shape;
    const std::size_t axis = shape.size() - 2;
    const double flops = pair_flops(bare_) * static_cast<double>(count_elements(shape));
    const double seconds = submission.dispatcher().engine().info().estimate_seconds(flops, 0);
    const auto launches = 1 + static_cast<std::int64_t>(seconds / (0.95 * kMaxSubmitSeconds));
    const auto rows = round_up<std::int64_t>(ceil_div(shape[axis], launches), 1024);
    for (std::int64_t first = 0; first < shape[axis]; first += rows) {
      PairwiseOperation part = *this;
      for (Tensor& tensor : part.tensors_) {
        tensor.shape[axis] = std::min(rows, shape[axis] - first);
        tensor.offset += first * tensor.strides[axis];
      }
      part.add_call_to(submission);
    }
  }

 private:
  PairwiseLayout bare_;
  std::vector<Tensor> tensors_;
  std::size_t inputs_;
};

/// One try at a node. Its formula counts through the axes that are kept, and then through the columns.
class Attempt {
 public:
  /// With several results, the input's last axis is unrolled into them, so that they share their common terms.
  Attempt(Lowering& lowering, const Node& node, PairwiseKind kind, std::size_t axis, std::int64_t results)
      : lowering_(&lowering),
        node_(&node),
        kind_(kind),
        results_(results),
        terms_(lowering.compute_for(node.inputs[0]), lowering.graph().values[node.inputs[0]].elements() / results) {
    Sizes shape = lowering.graph().values[node.inputs[0]].shape;
    Sizes steps = dense_strides(shape);
    Sizes written = shape;
    written[axis] = lowering.graph().values[node.outputs[0]].elements() / (count_elements(shape) / shape[axis]);
    Sizes written_steps = dense_strides(written);
    n_ = shape[axis];
    k_ = written[axis];
    rank_step_ = std::exchange(written_steps[axis], 0);
    shape.back() /= results;
    for (Sizes* each : {&shape, &steps, &written_steps}) {
      const auto columns = each->begin() + static_cast<std::ptrdiff_t>(axis);
      std::rotate(columns, columns + 1, each->end());
    }
    read_ = Layout::of(shape, steps);
    written_ = Layout::of(shape, written_steps);
  }

  bool add() {
    if (k_ > kMostPairwiseResults || !gather_terms()) return false;
    const std::optional<Sizes> shape = common_shape(terms_.layouts());
    if (!shape || shape->size() < 2 || shape->back() != n_) return false;
    Kernel kernel;
    for (const Place& leaf : terms_.leaves()) tensors_.push_back(kernel.bind(leaf, *shape, /*is_written=*/false));
    const std::optional<std::size_t> rows = find_rows(*shape);
    if (!rows) return false;
    add_outputs(kernel, *shape);
    for (Tensor& tensor : tensors_) {
      std::swap(tensor.shape[*rows], tensor.shape[shape->size() - 2]);
      std::swap(tensor.strides[*rows], tensor.strides[shape->size() - 2]);
    }
    const PairwiseLayout bare{.kind = kind_, .formula = terms_.formula(), .compute = terms_.compute()};
    kernel.called = {.operation = std::make_shared<PairwiseOperation>(bare, tensors_, terms_.leaves().size()),
                     .name = "pairwise " + reduced_by(*node_)->kind};
    lowering_->add(std::move(kernel));
    return true;
  }

 private:
  bool gather_terms() {
    Inliner inliner(*lowering_, terms_, {written_}, {.leaves = kMostPairwiseInputs, .cost = 2000, .nodes = 2000});
    for (Layout positions = read_; positions.offset < results_ && !inliner.has_spilled(); ++positions.offset) {
      const Terms::Id term = inliner.express(node_->inputs[0], positions);
      terms_.outputs.push_back({.term = term, .place = {.buffer = kJoint, .layout = written_}});
    }
    return !inliner.has_spilled();
  }

  /// The longest axis that no input which follows the columns follows too. The other axes are the batch.
  std::optional<std::size_t> find_rows(Sizes shape) const {
    bool has_columns = false;
    for (const Tensor& input : tensors_) {
      const Sizes& strides = input.strides;
      if (strides.back() == 0) continue;
      has_columns = true;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = strides[axis] == 0 ? shape[axis] : 0;
    }
    const auto longest = std::ranges::max_element(shape);
    if (!has_columns || *longest < kFewestRows) return std::nullopt;
    return static_cast<std::size_t>(longest - shape.begin());
  }

  void add_outputs(Kernel& kernel, const Sizes& shape) {
    const NodeList& graph = lowering_->graph();
    const auto add = [&](Place place, std::int64_t offset) {
      place.layout = written_;
      Tensor& tensor = tensors_.emplace_back(kernel.bind(place, shape, /*is_written=*/true));
      std::tie(tensor.shape.back(), tensor.strides.back(), tensor.offset) = std::tuple(k_, rank_step_, offset);
    };
    for (std::int64_t i = 0; i < results_; ++i) add(lowering_->place_of(node_->outputs[0]), i);
    if (!is_ranked(kind_)) return;
    add(node_->outputs[1] != kNone
            ? lowering_->place_of(node_->outputs[1])
            : lowering_->scratch(View::dense(terms_.compute(), graph.values[node_->outputs[0]].shape)),
        0);
  }

  Lowering* lowering_;
  const Node* node_;
  PairwiseKind kind_;
  std::int64_t results_;
  Terms terms_;
  std::int64_t n_ = 1;
  std::int64_t k_ = 1;
  std::int64_t rank_step_ = 0;
  Layout read_;
  Layout written_;
  std::vector<Tensor> tensors_;
};

/// Adds the one kernel of a reduction of a formula of rows and columns, if the node is such.
bool add_pairwise(Lowering& lowering, const Node& node) {
  const std::optional<Reduced> reduced = reduced_by(node);
  if (!reduced) return false;
  const std::vector<std::string>& names = pairwise_kind_names();
  const auto name = std::ranges::find(names, reduced->kind);
  const View& input = lowering.graph().values[node.inputs[0]];
  const DType compute = lowering.compute_for(node.inputs[0]);
  if (name == names.end() || reduced->axes.size() != 1 || !lowering.facts(node.inputs[0]).is_expansive ||
      !is_floating(compute))
    return false;
  const auto kind = static_cast<PairwiseKind>(name - names.begin());
  const auto axis = static_cast<std::size_t>(reduced->axes[0]);
  // f32 counts exactly up to 2^24.
  const bool counts_in_f32 = input.dtype == DType::boolean && compute == DType::f32;
  if (input.shape[axis] < 2 || input.shape[axis] > (counts_in_f32 ? std::int64_t{1} << 24 : kMostPairwiseColumns))
    return false;
  if (lowering.graph().values[node.outputs[0]].dtype == DType::f64 && compute != DType::f64) return false;
  const bool has_short_last =
      !is_ranked(kind) && axis + 1 < input.shape.size() && input.shape.back() <= kMostPairwiseResults;
  return (has_short_last && Attempt(lowering, node, kind, axis, input.shape.back()).add()) ||
         Attempt(lowering, node, kind, axis, 1).add();
}

}  // namespace
}  // namespace vktune::graph

namespace vktune {

void register_pairwise(Registry& registry) {
  registry.families.push_back(pairwise_family());
  registry.rewrites.emplace_back(graph::unroll_for_pairwise);
  registry.lowerings.emplace_back(graph::add_pairwise);
}

}  // namespace vktune
