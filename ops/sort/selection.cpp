// Some ranks of each row, without the rest.

#include <algorithm>

#include "ops/sort/order_problem.hpp"
#include "ops/sort/sort.hpp"

namespace vktune {
namespace {

constexpr auto kStatisticNames = std::to_array<std::string_view>({"kth", "median", "nanmedian", "mode"});

/// The passes that may put a pairwise kernel in the node's place rely on all of this.
void check_top(const Described<TopK>& node, std::string& /*step*/) {
  const TopK& top = node.op();
  const std::size_t axis = axis_index(top.axis, top.input.shape.size());
  Sizes shape = top.input.shape;
  if (top.output.shape.size() == shape.size()) shape[axis] = std::min(shape[axis], top.output.shape[axis]);
  if (top.output.shape != shape || top.indices.shape != shape) {
    fail<InputError>("the output and the indices must have the shape {}, but may be shorter on the axis",
                     describe(top.input.shape));
  }
  graph::require_same_dtype(top.input.dtype, top.output.dtype);
  graph::require_row_major(View::of(top.indices), "indices");
  graph::require_row_major(View::of(top.output), "output");
  if (top.total && !top.largest) fail<InputError>("only the largest can be taken in the total order");
}

}  // namespace

void Described<TopK>::describe(Description& description) const {
  description.option("axis", op().axis);
  description.option("largest", op().largest);
  description.option("total", op().total);
  description.reads({"input", "unsorted"}, op().input);
  description.writes({"indices"}, op().indices);
  description.writes({"output", "sorted"}, op().output);
}

Call Described<TopK>::call(Placement& placement) const {
  const std::int64_t length = row_length(op().input.shape, op().axis);
  Ordering ordering{.descending = op().largest, .is_total = op().total};
  if (op().output.shape.size() == op().input.shape.size()) {
    if (const std::int64_t k = row_length(op().output.shape, op().axis); k != length) ordering.k = k;
  }
  return ordering_call(placement, op().axis, ordering);
}

void Described<TopK>::add_to(Submission& submission) const {
  add_unless_empty(submission, *this, op().output);
}

template <>
struct Described<OrderStatistic> final : OperationOn<OrderStatistic> {
  static constexpr const char* kName = "order_statistic";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("kind", op().kind, kStatisticNames);
    description.option("axis", op().axis);
    description.option("k", op().k);
    description.reads({"input", "unsorted"}, op().input);
    description.writes({"output", "sorted"}, op().output);
    description.writes({"indices"}, op().indices);
  }

  /// That of a mode is the call of its sort, which takes most of its time.
  Call call(Placement& placement) const override {
    if (row_length(op().input.shape, op().axis) == 0) fail<InputError>("the axis {} has no elements", op().axis);
    if (op().kind == Statistic::mode) return sorting_call(placement);
    if (op().kind != Statistic::kth)
      return ordering_call(placement, op().axis,
                           {.ranks = op().kind == Statistic::median ? Ranks::median : Ranks::nanmedian});
    if (op().k < 1) fail<InputError>("k is {}, but counts from 1", op().k);
    return ordering_call(placement, op().axis, {.ranks = Ranks::kth, .k = op().k});
  }

  void add_to(Submission& submission) const override {
    if (op().kind == Statistic::mode && count_elements(op().input.shape) > 0) {
      Placement placement(Description(*this), submission.dispatcher().engine().info());
      expect_results(placement, row_axis(op().input.shape, op().axis), 1, op().input.dtype);
      add_mode(submission, op());
    } else if (op().kind == Statistic::mode) {
      call_of(*this, submission.dispatcher().engine().info());
    } else {
      add_unless_empty(submission, *this, op().output);
    }
  }

 private:
  Call sorting_call(Placement& placement) const {
    const Tensor& input = op().input;
    expect_results(placement, row_axis(input.shape, op().axis), 1, input.dtype);
    const Sort sort{.input = input,
                    .axis = op().axis,
                    .output = {.dtype = input.dtype, .shape = input.shape},
                    .indices = {.dtype = DType::i32, .shape = input.shape}};
    return call_of(Described<Sort>(sort), placement.device());
  }
};

template struct detail::Entry<TopK>;
template struct detail::Entry<OrderStatistic>;

void register_selections(Registry& registry) {
  // A node without `largest` takes the smallest.
  const auto make_top = [] { return make_operation<Described<TopK>>({.largest = false}); };
  registry.nodes.push_back(graph::described_node("top", make_top, check_top));
  registry.nodes.push_back(node_of<OrderStatistic>());
}

}  // namespace vktune
