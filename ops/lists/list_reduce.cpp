// A norm, a sum of powers or the largest element, of each of many tensors.

#include <algorithm>
#include <cmath>

#include "generator/shader_types.hpp"
#include "ops/lists/lists.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

/// The orders that need no pow are kinds of their own.
enum class Fold : std::uint8_t { norm2, norm1, norm0, norm_inf, norm_minus_inf, norm, squares, powers, max };
constexpr auto kFoldNames = std::to_array<std::string_view>(
    {"norm2", "norm1", "norm0", "norm_inf", "norm_minus_inf", "norm", "squares", "powers", "max"});

constexpr auto kSummaryNames = std::to_array<std::string_view>({"norm", "power_sum", "max"});

constexpr double kSampleOrder = 3;

Fold fold_of(Summary kind, double p) {
  if (kind == Summary::max) return Fold::max;
  if (p == 1) return Fold::norm1;
  if (kind == Summary::power_sum) return p == 2 ? Fold::squares : Fold::powers;
  if (std::isinf(p)) return p > 0 ? Fold::norm_inf : Fold::norm_minus_inf;
  if (p == 0) return Fold::norm0;
  return p == 2 ? Fold::norm2 : Fold::norm;
}

double host_step(Fold fold, double state, double x) {
  switch (fold) {
    case Fold::max:
      return std::max(state, x);
    case Fold::norm_inf:
      return std::max(state, std::abs(x));
    case Fold::norm_minus_inf:
      return std::min(state, std::abs(x));
    case Fold::norm0:
      return state + (x == 0 ? 0 : 1);
    case Fold::norm1:
      return state + std::abs(x);
    case Fold::norm2:
    case Fold::squares:
      return state + (x * x);
    default:
      return state + std::pow(std::abs(x), kSampleOrder);
  }
}

/// Tensors of one length, which is the average of a call's.
class ListReduceProblem final : public Problem {
 public:
  ListReduceProblem(Fold fold, std::int64_t tensors, std::int64_t length, DType dtype)
      : fold_(fold), tensors_(tensors), length_(length), dtype_(dtype) {
    if (fold != Fold::max && !is_floating(dtype))
      fail<InputError>("a norm needs a floating dtype, not {}", to_string(dtype));
  }

  std::string_view family() const override { return "list_reduce"; }
  DType dtype() const override { return dtype_; }
  std::vector<Field> fields() const override {
    return {choice_field("kind", fold_, kFoldNames), {"tensors", tensors_}, {"length", length_}};
  }

  double flops() const override { return 2 * static_cast<double>(tensors_ * length_); }
  double bytes() const override {
    return static_cast<double>(tensors_ * (length_ + 1)) * static_cast<double>(size_of(dtype_));
  }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const ListReduceProblem*>(&other);
    if (theirs == nullptr || !is_as_wide_as(other)) return std::nullopt;
    return doublings(tensors_, theirs->tensors_) + doublings(length_, theirs->length_) + dtype_distance(other) +
           (fold_ == theirs->fold_ ? 0 : 0.5);
  }

  /// The results are f32 at least, as a long sum overflows a half.
  Call dense_call() const override {
    return call(std::vector(static_cast<std::size_t>(tensors_), View::dense(dtype_, {length_})),
                View::dense(expected_dtype(dtype_), {tensors_}), absent_view());
  }

  /// The factor has no elements if there is none.
  Call call(std::span<const View> inputs, const View& output, const View& factor) const {
    constexpr double kPowCost = 64;
    const bool has_pow = fold_ == Fold::norm || fold_ == Fold::powers;
    Call call{.problem = shared_from_this(),
              .scalars = {{"order", kSampleOrder}},
              .watchdog_flops = has_pow ? kPowCost * flops() : 0};
    Sizes bytes;
    for (const View& input : inputs) {
      Operand operand = input.operand("inputs", factor.elements() > 0);
      if (!is_floating(dtype_)) operand.distribution = {.centre = 64, .radius = 64};
      add_tensor(call, operand);
      call.arrays["lengths"].push_back(input.elements());
      bytes.push_back(static_cast<std::int64_t>(operand.bytes + (input.address % 16)));
    }
    add_tensor(call, output.operand("target", true));
    add_tensor(call, factor.operand("factor", false));
    declare_members(call, bytes);
    declare_choice(call, "KIND", fold_, kFoldNames);
    declare_types(call, output.dtype == DType::f64 ? DType::f64 : arithmetic_type(dtype_));
    return call;
  }

  double host_result(std::size_t /*operand*/, std::uint64_t element, const InputReader& input) const override {
    constexpr double kFar = std::numeric_limits<double>::infinity();
    double state = fold_ == Fold::norm_minus_inf ? kFar : 0;
    if (fold_ == Fold::max) state = -kFar;
    for (std::uint64_t i = 0; std::cmp_less(i, length_); ++i) state = host_step(fold_, state, input(element, i));
    if (fold_ == Fold::norm2) return std::sqrt(state);
    return fold_ == Fold::norm ? std::pow(state, 1 / kSampleOrder) : state;
  }
  double host_flops(std::size_t /*operand*/) const override { return 2 * static_cast<double>(length_); }

  ProblemPtr miniature() const override {
    constexpr std::int64_t kMostHostLength = 40001;
    return length_ > kMostHostLength ? std::make_shared<ListReduceProblem>(fold_, 2, kMostHostLength, dtype_) : nullptr;
  }

  Tolerance tolerance(std::size_t /*operand*/, DType stored) const override {
    const bool is_exact = fold_ == Fold::max || fold_ == Fold::norm_inf || fold_ == Fold::norm_minus_inf;
    return {.relative = is_exact ? 0 : 64 * storage_roundoff(stored)};
  }

 private:
  Fold fold_;
  std::int64_t tensors_, length_;
  DType dtype_;
};

ProblemPtr parse_list_reduce(const FieldReader& fields, DType dtype) {
  const auto fold = static_cast<Fold>(fields.choice("kind", {kFoldNames.begin(), kFoldNames.end()}, "norm2"));
  const Sizes sizes = {read_members(fields), fields.integer("length", 1)};
  count_elements(sizes);
  return std::make_shared<ListReduceProblem>(fold, sizes[0], sizes[1], dtype);
}

}  // namespace

template <>
struct Described<ListReduction> final : OperationOn<ListReduction> {
  static constexpr const char* kName = "list_reduction";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("kind", op().kind, kSummaryNames);
    description.argument("p", op().p);
    description.depends_on(fold_of(op().kind, op().p), op().inputs.size());
    for (const Tensor& input : op().inputs) {
      const Role role{.name = "an input", .operand = "inputs", .key = nullptr};
      op().factor ? description.updates(role, input) : description.reads(role, input);
    }
    description.writes({"output", "target"}, op().output);
    description.reads({"factor"}, op().factor);
    // The output is written last, in a pass of its own.
    description.trust_overlaps();
  }

  Call call(Placement& placement) const override {
    if (op().inputs.empty()) fail<InputError>("there are no inputs");
    if (op().inputs.size() > kMostMembers) return call_of(Described(part_from(0)), placement.device());
    const Fold fold = fold_of(op().kind, op().p);
    const DType dtype = op().inputs.front().dtype;
    std::int64_t elements = 0;
    for (Placed& input : placement.tensors().first(op().inputs.size())) {
      input.expect(input.view.shape, dtype);
      if (!input.view.is_dense()) input.require_row_major();
      const bool has_identity = fold != Fold::max && fold != Fold::norm_inf && fold != Fold::norm_minus_inf;
      if (!has_identity && input.view.elements() == 0) fail<InputError>("an empty input has no extreme");
      elements += input.view.elements();
    }
    const Placed* const factor = placement.find("factor");
    if (factor != nullptr && factor->view.elements() != 1) fail<InputError>("factor must have one element");
    const std::int64_t tensors = std::ssize(op().inputs);
    return std::make_shared<ListReduceProblem>(fold, tensors, std::max<std::int64_t>(ceil_div(elements, tensors), 1),
                                               dtype)
        ->call(placement.views("inputs"), placement.at("target").require_row_major(),
               factor != nullptr ? factor->view : absent_view());
  }

  void set_scalars(Scalars& scalars) const override { scalars.add("order", op().p); }

  void add_to(Submission& submission) const override {
    if (op().output.shape.size() != 1 || op().output.shape.front() != std::ssize(op().inputs)) {
      fail<InputError>("there are {} inputs, but the output has the shape {}", op().inputs.size(),
                       vktune::describe(op().output.shape));
    }
    for (std::size_t first = 0; first < op().inputs.size(); first += kMostMembers)
      Described(part_from(first)).add_call_to(submission);
  }

 private:
  ListReduction part_from(std::size_t first) const {
    ListReduction part = op();
    part.inputs = part.inputs.subspan(first, std::min(kMostMembers, part.inputs.size() - first));
    part.output.shape = Sizes(1, std::ssize(part.inputs));
    part.output.offset += static_cast<std::int64_t>(first) * (part.output.strides.empty() ? 1 : part.output.strides[0]);
    return part;
  }
};

template struct detail::Entry<ListReduction>;

graph::NodeKind list_reduction_node() {
  struct Owner {
    explicit Owner(std::size_t count) : inputs(count), fields{.inputs = inputs}, operation(fields) {}

    std::vector<Tensor> inputs;
    ListReduction fields;
    Described<ListReduction> operation;
  };
  const auto read = [](graph::NodeReader& reader) {
    const Sizes inputs = reader.integers("inputs", 0);
    const auto owner = std::make_shared<Owner>(inputs.size());
    return reader.fill({owner, &owner->operation}, Described<ListReduction>::kName, inputs);
  };
  // A graph changes no input, and so has no `factor`.
  return {Described<ListReduction>::kName, {"kind", "p", "inputs", "output"}, read};
}

Family list_reduce_family() {
  return {.name = "list_reduce", .keys = {"kind", "tensors", "length"}, .parse = parse_list_reduce};
}

}  // namespace vktune
