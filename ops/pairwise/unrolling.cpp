#include <algorithm>
#include <map>
#include <ranges>

#include "ops/gemm/matrix_product.hpp"
#include "ops/pairwise/pairwise_call.hpp"
#include "ops/pairwise/passes.hpp"
#include "ops/reduce/reduce.hpp"
#include "ops/sort/sort.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune::graph {
namespace {

/// Whether a node is a short sum or a product with a short inner dimension.
bool is_unrollable(const NodeList& graph, const Node& node) {
  const View& output = graph.values[node.outputs[0]];
  if (node.calls<MatrixProduct>() != nullptr)
    return graph.values[node.inputs[0]].shape.back() <= thin_limit(output.elements(), output.dtype);
  const std::optional<Reduced> reduced = reduced_by(node);
  if (!reduced) return false;
  constexpr auto kKinds = std::to_array<std::string_view>({"sum", "mean", "prod", "min", "max"});
  const View& input = graph.values[node.inputs[0]];
  return std::ranges::count(kKinds, reduced->kind) > 0 && (is_floating(input.dtype) || input.dtype == DType::boolean) &&
         input.elements() / output.elements() <= kMostPairwiseResults;
}

Called reduction(const Reduced& reduced) {
  return {.operation = make_operation<Described<Reduction>>({.kind = reduced.kind, .axes = reduced.axes}),
          .name = reduced.kind};
}

/// The comparison that a formula of two integers is, if it is nothing more.
std::optional<std::string_view> integer_comparison(const Node& node) {
  const auto* computed = node.as<Computed>();
  if (computed == nullptr || (computed->compute != DType::i32 && computed->compute != DType::i64)) return std::nullopt;
  const FormulaSteps& steps = computed->formula.steps();
  if (node.inputs.size() != 2 || steps.size() != 3 || steps[2].operands != std::vector<std::size_t>{0, 1})
    return std::nullopt;
  const std::string_view name = steps[2].primitive->name;
  return steps[2].primitive->is_predicate && name.size() == 2 ? std::optional(name) : std::nullopt;
}

class Unroller {
 public:
  explicit Unroller(NodeList graph)
      : old_(std::move(graph)),
        facts_(find_facts(old_, [this](const Node& node) { return is_unrollable(old_, node); })),
        new_(old_),
        wanted_(old_.values.size()) {
    new_.nodes.clear();
  }

  NodeList run() {
    for (const Node& node : old_.nodes | std::views::reverse) mark_wanted(node);
    for (const Node& node : old_.nodes) {
      origin_ = node.origin;
      rewrite(node);
    }
    return std::move(new_);
  }

 private:
  /// Which factor of a product is a formula of many pairs, beside a thin one.
  std::optional<std::size_t> wide_factor(const Node& node) const {
    if (node.calls<MatrixProduct>() == nullptr) return std::nullopt;
    const View& output = old_.values[node.outputs[0]];
    for (const std::size_t side : {0U, 1U}) {
      ValueId base = node.inputs[side];
      const std::int64_t limit = thin_limit(old_.values[base].elements(), output.dtype);
      while (old_.producer(base).as<Viewed>() != nullptr) base = old_.producer(base).inputs[0];
      if (facts_[base].is_expansive && output.shape[output.shape.size() - 1 - side] <= limit) return side;
    }
    return std::nullopt;
  }

  /// An expansive value is wanted if a reduction takes it, and then so are its expansive operands.
  void mark_wanted(const Node& node) {
    const bool is_long = !is_unrollable(old_, node) || !facts_[node.outputs[0]].is_expansive;
    const bool reduces = (reduced_by(node) && is_long) || wide_factor(node);
    if (!reduces && !wanted_[node.outputs[0]]) return;
    const DType type = wanted_[node.outputs[0]].value_or(DType::f32);
    for (const ValueId input : node.inputs) {
      if (input == kNone || !facts_[input].is_expansive) continue;
      const auto* computed = node.as<Computed>();
      const bool is_double =
          old_.values[input].dtype == DType::f64 || (computed != nullptr && computed->compute == DType::f64);
      wanted_[input] = is_double ? DType::f64 : type;
    }
  }

  void rewrite(const Node& node) {
    const std::optional<DType> wanted = wanted_[node.outputs[0]];
    const std::optional<Reduced> reduced = reduced_by(node);
    const bool reduces_formula = reduced && facts_[node.inputs[0]].is_expansive;
    if (wanted && is_unrollable(old_, node)) {
      reduced ? unroll_reduction(node, *reduced) : unroll_product(node);
    } else if (const auto side = wide_factor(node)) {
      multiply_by_thin(node, *side);
    } else if (const auto name = integer_comparison(node); name && wanted) {
      compare_as_floats(node, *name, *wanted);
    } else if (!reduces_formula || !reduce_in_two_stages(node, *reduced)) {
      new_.add(node);
    }
  }

  ValueId fresh(DType dtype, const Sizes& shape) {
    new_.values.push_back(View::dense(dtype, shape));
    return new_.values.size() - 1;
  }

  ValueId add(decltype(Node::what) what, std::vector<ValueId> inputs, ValueId output) {
    Node node{.what = std::move(what), .inputs = std::move(inputs), .outputs = {output}, .origin = origin_};
    if (node.as<Called>() != nullptr) node.outputs.push_back(kNone);
    new_.add(std::move(node));
    return output;
  }

  ValueId compute(const std::string& text, DType type, std::vector<ValueId> inputs, ValueId output) {
    const Formula& formula = formulas_.try_emplace(text, text).first->second;
    return add(Computed{.formula = formula, .compute = type}, std::move(inputs), output);
  }

  ValueId view(ValueId input, const Sizes& shape, Layout layout) {
    return add(Viewed{std::move(layout)}, {input}, fresh(new_.values[input].dtype, shape));
  }

  ValueId fold(const std::string& text, DType type, const std::vector<ValueId>& terms) {
    const Sizes shape = new_.values[terms[0]].shape;
    ValueId result = terms[0];
    for (const ValueId term : terms | std::views::drop(1))
      result = compute(text, type, {result, term}, fresh(type, shape));
    return result;
  }

  void unroll_reduction(const Node& node, const Reduced& reduced) {
    const View& input = old_.values[node.inputs[0]];
    const Sizes strides = dense_strides(input.shape);
    Sizes kept = input.shape;
    Sizes offsets = {0};
    for (const std::int64_t each : reduced.axes) {
      const auto axis = static_cast<std::size_t>(each);
      for (const std::int64_t first : std::exchange(offsets, {})) {
        for (std::int64_t i = 0; i < kept[axis]; ++i) offsets.push_back(first + (i * strides[axis]));
      }
      kept[axis] = 1;
    }
    std::vector<ValueId> terms;
    for (const std::int64_t offset : offsets)
      terms.push_back(view(node.inputs[0], old_.values[node.outputs[0]].shape, Layout::of(kept, strides, offset)));
    const std::map<std::string, std::string> combines = {
        {"sum", "plus"}, {"mean", "plus"}, {"prod", "mul"}, {"min", "minimum"}, {"max", "maximum"}};
    const DType type = input.dtype == DType::f64 ? DType::f64 : DType::f32;
    const ValueId total = fold(fmt::format("(a, b) {}(a, b)", combines.at(reduced.kind)), type, terms);
    compute(reduced.kind == "mean" ? fmt::format("(a) a / {}", terms.size()) : "(a) a", type, {total}, node.outputs[0]);
  }

  /// A product's sizes, with a batch of 1 if it has none.
  std::array<std::int64_t, 4> sizes_of(const Node& node) const {
    const Sizes& shape = old_.values[node.outputs[0]].shape;
    return {shape.size() == 3 ? shape[0] : 1, shape[shape.size() - 2], shape.back(),
            old_.values[node.inputs[0]].shape.back()};
  }

  void finish_product(const Node& node, ValueId sums) {
    const auto [batch, m, n, k] = sizes_of(node);
    if (node.inputs[2] == kNone) {
      compute("(a) a", DType::f32, {sums}, node.outputs[0]);
      return;
    }
    const ValueId bias = view(node.inputs[2], {batch, m, n}, Layout::of({batch * m, n}, {0, 1}));
    compute("(a, b) a + b", DType::f32, {sums, bias}, node.outputs[0]);
  }

  void unroll_product(const Node& node) {
    const auto [batch, m, n, k] = sizes_of(node);
    const Sizes shape = {batch, m, n};
    std::vector<ValueId> terms;
    for (std::int64_t i = 0; i < k; ++i) {
      const ValueId a = view(node.inputs[0], shape, Layout::of(shape, {m * k, k, 0}, i));
      const ValueId b = view(node.inputs[1], shape, Layout::of(shape, {k * n, 0, 1}, i * n));
      terms.push_back(compute("(a, b) a * b", DType::f32, {a, b}, fresh(DType::f32, shape)));
    }
    finish_product(node, fold("(a, b) a + b", DType::f32, terms));
  }

  /// As a sum over [batch, the wide factor's outer axis, k, the thin one's].
  void multiply_by_thin(const Node& node, std::size_t wide) {
    const auto [batch, m, n, k] = sizes_of(node);
    const Sizes shape = wide == 0 ? Sizes{batch, m, k, n} : Sizes{batch, n, k, m};
    const ValueId a =
        view(node.inputs[0], shape, Layout::of(shape, wide == 0 ? Sizes{m * k, k, 1, 0} : Sizes{m * k, 0, 1, k}));
    const ValueId b =
        view(node.inputs[1], shape, Layout::of(shape, wide == 0 ? Sizes{k * n, 0, n, 1} : Sizes{k * n, 1, n, 0}));
    const ValueId terms = compute("(a, b) a * b", DType::f32, {a, b}, fresh(DType::f32, shape));
    const bool is_direct = wide == 0 && node.inputs[2] == kNone;
    const ValueId sums = add(reduction({.kind = "sum", .axes = {2}}), {terms},
                             is_direct ? node.outputs[0] : fresh(DType::f32, {batch, shape[1], shape[3]}));
    if (is_direct) return;
    finish_product(node, wide == 0 ? sums : view(sums, {batch, m, n}, Layout::of({batch, m, n}, {m * n, 1, m})));
  }

  /// A pairwise kernel reduces one axis: the longest.
  bool reduce_in_two_stages(const Node& node, const Reduced& reduced) {
    constexpr auto kKinds = std::to_array<std::string_view>({"sum", "mean", "min", "max", "logsumexp"});
    const View& input = old_.values[node.inputs[0]];
    if (reduced.axes.size() < 2 || std::ranges::count(kKinds, reduced.kind) == 0) return false;
    const std::int64_t longest = std::ranges::max(reduced.axes | std::views::reverse, {}, [&](std::int64_t axis) {
      return input.shape[static_cast<std::size_t>(axis)];
    });
    Sizes shape = input.shape;
    shape[static_cast<std::size_t>(longest)] = 1;
    const DType result = old_.values[node.outputs[0]].dtype;
    const ValueId partial = fresh(is_floating(result) ? arithmetic_type(result) : result, shape);
    add(reduction({.kind = reduced.kind, .axes = {longest}}), {node.inputs[0]}, partial);
    add(reduction(reduced), {partial}, node.outputs[0]);
    return true;
  }

  /// A formula of a value, applied beneath its views, where it is small.
  ValueId beneath_views(ValueId value, const std::string& text, DType type) {
    std::vector<ValueId> views;
    for (; old_.producer(value).as<Viewed>() != nullptr; value = old_.producer(value).inputs[0]) views.push_back(value);
    ValueId result = compute(text, type, {value}, fresh(DType::f32, old_.values[value].shape));
    for (const ValueId each : views | std::views::reverse)
      result = view(result, old_.values[each].shape, old_.producer(each).as<Viewed>()->layout);
    return result;
  }

  /// In pieces of 22 bits. Their difference is rounded only when it is too large for later pieces to change its sign.
  void compare_as_floats(const Node& node, std::string_view name, DType type) {
    const DType integer = node.as<Computed>()->compute;
    const int top = integer == DType::i64 ? 44 : 22;
    std::vector<ValueId> differences;
    for (int shift = top; shift >= 0; shift -= 22) {
      const std::string piece =
          fmt::format("(a) bitwise_and(bitwise_right_shift(a, {}), {})", shift, shift == top ? -1 : 0x3fffff);
      differences.push_back(
          compute("(a, b) a - b", type,
                  {beneath_views(node.inputs[0], piece, integer), beneath_views(node.inputs[1], piece, integer)},
                  fresh(type, old_.values[node.outputs[0]].shape)));
    }
    compute(fmt::format("(a) {}(a, 0)", name), type, {fold("(a, b) a * 4194304 + b", type, differences)},
            node.outputs[0]);
  }

  NodeList old_;
  std::vector<Facts> facts_;
  NodeList new_;
  std::vector<std::optional<DType>> wanted_;  // by a kernel that computes in this type
  std::map<std::string, Formula> formulas_;
  std::string origin_;
};

}  // namespace

std::int64_t thin_limit(std::int64_t pairs, DType dtype) {
  return dtype == DType::f32 && pairs >= kCrowdingPairs ? kMostPairwiseResults : kThin;
}

std::optional<Reduced> reduced_by(const Node& node) {
  if (const auto* reduction = node.calls<Described<Reduction>>())
    return Reduced{reduction->op().kind, reduction->op().axes};
  const auto* top = node.calls<Described<TopK>>();
  if (top == nullptr) return std::nullopt;
  const TopK& fields = top->op();
  return Reduced{fmt::format("{}{}", fields.largest ? "largest" : "smallest", fields.total ? "_total" : ""),
                 {static_cast<std::int64_t>(axis_index(fields.axis, fields.input.shape.size()))}};
}

NodeList unroll_for_pairwise(NodeList graph) {
  return Unroller(std::move(graph)).run();
}

}  // namespace vktune::graph
