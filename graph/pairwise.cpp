// Finds the rows and the columns of a reduction of an expansive formula, and gives it to the pairwise family.

#include <algorithm>
#include <numeric>

#include "graph/inliner.hpp"
#include "ops/pairwise/pairwise_problem.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune::graph {
namespace {

// With fewer, a workgroup would mostly idle, and the reduce family does better.
constexpr std::int64_t kFewestRows = 16;

PairwiseLayout with_tensors(PairwiseLayout layout, Tensors tensors, std::size_t inputs) {
  for (std::size_t i = 0; i < tensors.size(); ++i)
    (i < inputs ? layout.inputs : layout.outputs).push_back(View::of(tensor_at(tensors, i)));
  return layout;
}

/// Each launch takes as many rows as one submit may hold, so that it still fills the device by splitting its columns.
RoutinePtr pairwise_routine(const PairwiseLayout& bare, std::size_t inputs) {
  const std::string signature =
      digest(fmt::format("pairwise {} {} {}", static_cast<int>(bare.kind), to_string(bare.compute), bare.formula));
  const auto add = [=, flops = pair_flops(bare)](Submission& submission, Tensors tensors, Draws /*draws*/) {
    const Sizes& shape = tensor_at(tensors, 0).shape;
    const std::size_t axis = shape.size() - 2;
    const double seconds =
        submission.dispatcher().engine().info().estimate_seconds(flops * static_cast<double>(count_elements(shape)), 0);
    const auto launches = 1 + static_cast<std::int64_t>(seconds / (0.95 * kMaxSubmitSeconds));
    const auto rows = round_up<std::int64_t>(ceil_div(shape[axis], launches), 1024);
    std::vector<std::size_t> operands(tensors.size());
    std::iota(operands.begin(), operands.end(), 0);
    for (std::int64_t first = 0; first < shape[axis]; first += rows) {
      std::vector<std::optional<Tensor>> parts;
      for (std::size_t i = 0; i < tensors.size(); ++i) {
        Tensor part = tensor_at(tensors, i);
        part.shape[axis] = std::min(rows, shape[axis] - first);
        part.offset += first * part.strides[axis];
        parts.emplace_back(std::move(part));
      }
      add_call(submission, signature, parts, operands, [&] {
        const PairwiseLayout layout = with_tensors(bare, parts, inputs);
        Call call = pairwise_call(layout);
        call.problem = pairwise_problem(layout);
        return call;
      });
    }
  };
  return std::make_shared<Routine>(
      Routine{.name = "pairwise " + pairwise_kind_names()[static_cast<std::size_t>(bare.kind)], .add = add});
}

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
    Kernel kernel{.first_written = terms_.leaves().size()};
    for (const Place& leaf : terms_.leaves()) kernel.add_tensor(leaf, *shape);
    const std::optional<std::size_t> rows = find_rows(kernel, *shape);
    if (!rows) return false;
    add_outputs(kernel, *shape);
    for (std::optional<Tensor>& tensor : kernel.tensors) {
      if (!tensor) continue;
      std::swap(tensor->shape[*rows], tensor->shape[shape->size() - 2]);
      std::swap(tensor->strides[*rows], tensor->strides[shape->size() - 2]);
    }
    kernel.routine =
        pairwise_routine({.kind = kind_, .formula = terms_.text(), .compute = terms_.compute()}, kernel.first_written);
    lowering_->add(std::move(kernel));
    return true;
  }

 private:
  bool gather_terms() {
    Inliner inliner(*lowering_, terms_, {written_}, {.leaves = kMostPairwiseInputs, .cost = 2000, .nodes = 2000});
    for (Layout positions = read_; positions.offset < results_ && !inliner.has_spilled(); ++positions.offset) {
      const Terms::Id term = inliner.express(node_->inputs[0], positions);
      terms_.outputs.push_back({.term = term, .place = {.buffer = kOwn, .layout = written_}});
    }
    return !inliner.has_spilled();
  }

  /// The longest axis that no input which follows the columns follows too. The other axes are the batch.
  static std::optional<std::size_t> find_rows(const Kernel& kernel, Sizes shape) {
    bool has_columns = false;
    for (std::size_t i = 0; i < kernel.first_written; ++i) {
      const Sizes& strides = tensor_at(kernel.tensors, i).strides;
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
      Tensor tensor = place.tensor(shape);
      std::tie(tensor.shape.back(), tensor.strides.back(), tensor.offset) = std::tuple(k_, rank_step_, offset);
      kernel.tensors.emplace_back(std::move(tensor));
      kernel.buffers.push_back(place.buffer);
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
};

}  // namespace

bool add_pairwise(Lowering& lowering, const Node& node, const Reduced& reduced) {
  const std::vector<std::string>& names = pairwise_kind_names();
  const auto name = std::ranges::find(names, reduced.kind);
  const View& input = lowering.graph().values[node.inputs[0]];
  const DType compute = lowering.compute_for(node.inputs[0]);
  if (name == names.end() || reduced.axes.size() != 1 || !lowering.facts(node.inputs[0]).is_expansive ||
      !is_floating(compute))
    return false;
  const auto kind = static_cast<PairwiseKind>(name - names.begin());
  const auto axis = static_cast<std::size_t>(reduced.axes[0]);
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

}  // namespace vktune::graph
