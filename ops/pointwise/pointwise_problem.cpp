#include <algorithm>
#include <array>

#include "generator/fusion/fused_problem.hpp"
#include "ops/pointwise/pointwise_call.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

constexpr std::array kClassNames = {"contiguous", "broadcast", "transposed", "list"};

class PointwiseProblem final : public Problem {
 public:
  explicit PointwiseProblem(PointwiseShape key) : key_(std::move(key)), formula_(key_.kind) {}

  std::string_view family() const override { return "pointwise"; }
  DType dtype() const override { return key_.dtype; }

  std::vector<Field> fields() const override {
    return {{.name = "kind", .value = key_.kind},
            {.name = "shape", .value = key_.shape},
            choice_field("layout", key_.layout, kClassNames)};
  }

  double flops() const override { return formula_.flops() * static_cast<double>(elements()); }

  double bytes() const override {
    const FormulaLayout item = layout(false);
    double total = 0;
    for (const auto* views : {&item.inputs, &item.outputs}) {
      for (const View& view : *views) total += static_cast<double>(view.operand({}, false).bytes);
    }
    return total * static_cast<double>(items());
  }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const PointwiseProblem*>(&other);
    if (theirs == nullptr || theirs->key_.layout != key_.layout || !is_as_wide_as(other)) return std::nullopt;
    // Once the GPU is full, more of the same changes little.
    double apart = doublings(elements(), theirs->elements()) / 2;
    for (std::size_t i = 1; i < key_.shape.size(); ++i) apart += doublings(key_.shape[i], theirs->key_.shape[i]) / 2;
    return apart + (key_.kind == theirs->key_.kind && dtype() == other.dtype() ? 0 : 1) +
           doublings(operands(), theirs->operands());
  }

  Call dense_call() const override { return call(false); }
  Call reference_call() const override { return call(true); }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    const std::size_t position = operand - std::max<std::size_t>(items() * formula_.inputs(), 1);
    const std::size_t item = position / formula_.outputs();
    std::vector<Scalar> inputs;
    for (std::size_t i = 0; i < formula_.inputs(); ++i) {
      const double value =
          input((item * formula_.inputs()) + i, i + 1 == formula_.inputs() ? in_last_input(element) : element);
      inputs.push_back(cast(dtype(), value));
    }
    const std::size_t output = position % formula_.outputs();
    const DType result = formula_.result_type(output, dtype());
    const DType compute = formula_.compute_type(std::vector(inputs.size(), dtype()), scalars(), std::array{result});
    return to_double(cast(expected_dtype(result), formula_.evaluate(compute, inputs, scalars())[output]));
  }

  double host_flops(std::size_t /*operand*/) const override { return 100 + (10 * formula_.flops()); }

  Tolerance tolerance(std::size_t /*operand*/, DType stored) const override { return formula_tolerance(stored); }

 private:
  std::int64_t elements() const { return count_elements(key_.shape); }
  std::int64_t operands() const { return static_cast<std::int64_t>(formula_.inputs() + formula_.outputs()); }
  std::size_t items() const {
    return key_.layout == PointwiseClass::list ? static_cast<std::size_t>(key_.shape.front()) : 1;
  }

  std::vector<Scalar> scalars() const {
    std::vector<Scalar> values;
    for (const ScalarParameter& parameter : formula_.scalars()) {
      values.push_back(parameter.fallback.value_or(is_floating(dtype()) ? Scalar(0.25) : Scalar(std::int64_t{3})));
    }
    return values;
  }

  std::uint64_t in_last_input(std::uint64_t element) const {
    const auto length = static_cast<std::uint64_t>(key_.shape.back());
    if (key_.layout == PointwiseClass::broadcast) return element % length;
    if (key_.layout != PointwiseClass::transposed) return element;
    const auto height = static_cast<std::uint64_t>(key_.shape[1]);
    return (element - (element % (height * length))) + (element % length * height) + (element / length % height);
  }

  FormulaLayout layout(bool is_reference) const {
    const Sizes shape = key_.layout == PointwiseClass::list ? Sizes{key_.shape.back()} : key_.shape;
    FormulaLayout result{.inputs = std::vector(formula_.inputs(), View::dense(dtype(), shape)), .scalars = scalars()};
    if (key_.layout == PointwiseClass::broadcast) result.inputs.back() = View::dense(dtype(), {shape.back()});
    if (key_.layout == PointwiseClass::transposed) result.inputs.back().strides = {shape[1] * shape[2], 1, shape[1]};
    for (std::size_t i = 0; i < formula_.outputs(); ++i) {
      const DType stored = formula_.result_type(i, dtype());
      result.outputs.push_back(View::dense(is_reference ? expected_dtype(stored) : stored, shape));
    }
    return result;
  }

  Call call(bool is_reference) const {
    Call result = key_.layout == PointwiseClass::list
                      ? pointwise_list_call(formula_, std::vector(items(), layout(is_reference)))
                      : formula_call(formula_, layout(is_reference));
    result.problem = shared_from_this();
    for (Operand& operand : result.operands) {
      // Wide enough for rounding and for acosh, with zeros for the comparisons and the logical operators.
      operand.distribution = {.radius = is_floating(dtype()) ? 4.0F : 16.0F,
                              .share = dtype() == DType::boolean ? 0.5F : 0.125F};
    }
    return result;
  }

  PointwiseShape key_;
  Formula formula_;
};

/// The shape with all but its last `kept` dimensions merged into one.
Sizes merge_leading(const Sizes& shape, std::ptrdiff_t kept) {
  Sizes merged = {count_elements(Sizes(shape.begin(), shape.end() - kept))};
  merged.insert(merged.end(), shape.end() - kept, shape.end());
  return merged;
}

ProblemPtr parse_pointwise(const FieldReader& fields, DType dtype) {
  const std::vector<std::string> operators = operator_names();
  const std::size_t layout = fields.choice("layout", {kClassNames.begin(), kClassNames.end()}, kClassNames.front());
  PointwiseShape key{.kind = operators[fields.choice("kind", operators)],
                     .shape = fields.integers("shape", 1),
                     .layout = static_cast<PointwiseClass>(layout),
                     .dtype = dtype};
  count_elements(key.shape);
  const bool is_list = key.layout == PointwiseClass::list;
  if (key.layout != PointwiseClass::contiguous &&
      (key.shape.size() < 2 || (!is_list && Formula(key.kind).inputs() == 0))) {
    fail<InputError>("the layout {} needs a shape of two or more dimensions{}", kClassNames.at(layout),
                     is_list ? "" : ", and an operator with an input");
  }
  if (is_list) key.shape = {key.shape.front(), count_elements(key.shape) / key.shape.front()};
  if (is_list && (std::cmp_greater(key.shape.front(), kListCapacity) || key.shape.back() > kMostListedElements)) {
    fail<InputError>("a launch takes up to {} tensors of {} elements, not {}", kListCapacity, kMostListedElements,
                     describe(key.shape));
  }
  if (!is_list) key.shape = merge_leading(key.shape, static_cast<std::ptrdiff_t>(layout));
  ProblemPtr problem = pointwise_problem(std::move(key));
  problem->dense_call();  // which refuses an operator that the dtype does not have
  return problem;
}

}  // namespace

ProblemPtr pointwise_problem(PointwiseShape shape) {
  return std::make_shared<PointwiseProblem>(std::move(shape));
}

Family pointwise_family() {
  return {.name = "pointwise", .keys = {"kind", "shape", "layout"}, .parse = parse_pointwise, .fuses = true};
}

}  // namespace vktune
