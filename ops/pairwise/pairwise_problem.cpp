#include "ops/pairwise/pairwise_call.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "generator/fusion/code.hpp"
#include "generator/fusion/fused_problem.hpp"
#include "generator/fusion/operand_list.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

struct PairwiseShape {
  PairwiseKind kind = PairwiseKind::sum;
  std::int64_t batch = 1;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  std::string hash{};
  DType dtype = DType::f32;
};

/// Exact in any arithmetic, so the host and the device rank its values alike. It is what the host checks the reference
/// kernel on, and it stands in for code that the process lacks, as when the problem is read from a database.
Code plain_code(const PairwiseShape& shape) {
  return {.formula = Formula("(a, b) (a - b) * (a - b) - a"),
          .operands = fmt::format("{0}[0] {0}[1] -> {0} -> {1}{0}", to_string(shape.dtype),
                                  is_ranked(shape.kind) ? "i32 " : "")};
}

/// Each input is a dense [batch, m] or [batch, n].
PairwiseLayout dense_layout(const PairwiseShape& shape, const Code& code) {
  const OperandList operands = OperandList::parse(code.operands);
  PairwiseLayout layout{.kind = shape.kind, .formula = code.formula, .compute = operands.compute};
  for (const auto& [dtype, axes] : operands.inputs) {
    if (axes.size() != 1 || axes[0] > 1) fail<InputError>("an input follows either the rows, [0], or the columns, [1]");
    layout.inputs.push_back(
        OperandList::Input{.dtype = dtype, .axes = {0, 1 + axes[0]}}.view({shape.batch, shape.m, shape.n}));
  }
  for (const DType dtype : operands.outputs)
    layout.outputs.push_back(View::dense(dtype, {shape.batch, shape.m, shape.k}));
  return layout;
}

class PairwiseProblem final : public Problem {
 public:
  explicit PairwiseProblem(PairwiseShape shape)
      : shape_(std::move(shape)), layout_(dense_layout(shape_, find_code(shape_.hash).value_or(plain_code(shape_)))) {}

  std::string_view family() const override { return "pairwise"; }
  DType dtype() const override { return layout_.compute; }
  std::vector<Field> code() const override { return code_fields(shape_.hash); }

  std::vector<Field> fields() const override {
    return {{.name = "kind", .value = pairwise_kind_names()[static_cast<std::size_t>(shape_.kind)]},
            {.name = "batch", .value = shape_.batch, .is_default = shape_.batch == 1},
            {.name = "m", .value = shape_.m},
            {.name = "n", .value = shape_.n},
            {.name = "k", .value = shape_.k, .is_default = shape_.k == 1},
            {.name = "expression", .value = shape_.hash}};
  }

  double flops() const override {
    return pair_flops(layout_) * static_cast<double>(shape_.batch * shape_.m * shape_.n);
  }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const PairwiseProblem*>(&other);
    if (theirs == nullptr || theirs->shape_.hash != shape_.hash || theirs->shape_.kind != shape_.kind)
      return std::nullopt;
    const PairwiseShape& near = theirs->shape_;
    return doublings(shape_.batch, near.batch) + doublings(shape_.m, near.m) + (doublings(shape_.n, near.n) / 2) +
           doublings(shape_.k, near.k);
  }

  Call dense_call() const override { return call(layout_); }

  Call reference_call() const override {
    PairwiseLayout layout = layout_;
    for (View& output : layout.outputs) output.dtype = expected_dtype(output.dtype);
    return call(layout);
  }

  ProblemPtr miniature() const override {
    PairwiseShape small{.kind = shape_.kind, .batch = 2, .m = 37, .n = 101, .k = shape_.k, .dtype = dtype()};
    small.hash = remember_code(plain_code(small));
    const bool is_own = shape_.hash == small.hash && shape_.n == small.n;
    return is_own ? nullptr : std::make_shared<PairwiseProblem>(small);
  }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    const auto k = static_cast<std::uint64_t>(shape_.k);
    const std::size_t output = operand - layout_.inputs.size();
    const std::vector<double> row = host_row(element / k, is_ranked(shape_.kind) ? 0 : output, input);
    if (!is_ranked(shape_.kind)) return reduce_row(row);
    const double sign = shape_.kind == PairwiseKind::argmax || shape_.kind >= PairwiseKind::largest ? -1 : 1;
    std::vector<std::size_t> order(row.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t column) {
      return std::tuple(sign * row[column], shape_.kind == PairwiseKind::largest_total && std::signbit(row[column]),
                        column);
    });
    return output == 0 ? static_cast<double>(order[element % k]) : row[order[element % k]];
  }

  double host_flops(std::size_t /*operand*/) const override { return 30 * static_cast<double>(shape_.n); }

  /// Candidates and the reference evaluate the formula to the same bits, and differ only in the order of a sum.
  Tolerance tolerance(std::size_t operand, DType stored) const override {
    if (!is_floating(stored)) return {};
    const double roundoff = 256 * (dtype() == DType::f64 ? 0x1p-53 : 0x1p-24);
    if (shape_.kind == PairwiseKind::logsumexp)
      return {.absolute = roundoff, .relative = roundoff + storage_roundoff(stored)};
    if (shape_.kind > PairwiseKind::mean)
      return {.absolute = stored == DType::f16 ? 0x1p-24 : 0x1p-100, .relative = storage_roundoff(stored)};
    const std::vector<View>& inputs = layout_.inputs;
    const double terms = shape_.kind == PairwiseKind::sum ? std::sqrt(static_cast<double>(shape_.n)) : 1;
    return {.absolute = roundoff * terms * typical_magnitude(layout_.formula, inputs, operand - inputs.size()),
            .relative = roundoff + storage_roundoff(stored)};
  }

 private:
  Call call(const PairwiseLayout& layout) const {
    Call result = pairwise_call(layout);
    result.problem = shared_from_this();
    for (Operand& operand : result.operands) operand.distribution = formula_distribution(operand.dtype);
    return result;
  }

  std::vector<double> host_row(std::uint64_t row, std::size_t result, const InputReader& input) const {
    const auto n = static_cast<std::uint64_t>(shape_.n);
    const std::uint64_t first_column = row / static_cast<std::uint64_t>(shape_.m) * n;
    std::vector<double> values;
    for (std::uint64_t column = 0; column < n; ++column) {
      std::vector<Scalar> inputs;
      for (const View& view : layout_.inputs)
        inputs.emplace_back(input(inputs.size(), follows_columns(view) ? first_column + column : row));
      values.push_back(to_double(layout_.formula.evaluate(dtype(), inputs, {})[result]));
    }
    return values;
  }

  double reduce_row(const std::vector<double>& row) const {
    const auto [least, largest] = std::ranges::minmax(row);
    if (shape_.kind == PairwiseKind::min) return least;
    if (shape_.kind == PairwiseKind::max) return largest;
    double sum = 0;
    for (const double value : row) sum += shape_.kind == PairwiseKind::logsumexp ? std::exp(value - largest) : value;
    if (shape_.kind == PairwiseKind::logsumexp) return largest + std::log(sum);
    return shape_.kind == PairwiseKind::mean ? sum / static_cast<double>(row.size()) : sum;
  }

  PairwiseShape shape_;
  PairwiseLayout layout_;
};

ProblemPtr parse_pairwise(const FieldReader& fields, DType dtype) {
  PairwiseShape shape{.kind = static_cast<PairwiseKind>(fields.choice("kind", pairwise_kind_names(), "sum")),
                      .batch = fields.integer("batch", 1, 1),
                      .m = fields.integer("m", 1),
                      .n = fields.integer("n", 2),
                      .k = fields.integer("k", 1, 1),
                      .hash = read_code(fields),
                      .dtype = dtype == DType::f64 ? dtype : DType::f32};
  if (shape.hash.empty()) fail<InputError>("a pairwise problem needs 'formula' and 'operands'");
  count_elements({shape.batch, shape.m, shape.n});
  const auto problem = std::make_shared<PairwiseProblem>(std::move(shape));
  problem->dense_call();  // which refuses a formula that does not fit
  return problem;
}

}  // namespace

ProblemPtr pairwise_problem(const PairwiseLayout& layout) {
  OperandList operands{.compute = layout.compute};
  for (const View& view : layout.inputs)
    operands.inputs.push_back({.dtype = view.dtype, .axes = {follows_columns(view) ? 1 : 0}});
  for (const View& view : layout.outputs) operands.outputs.push_back(view.dtype);
  const Sizes& shape = layout.inputs.front().shape;
  return std::make_shared<PairwiseProblem>(
      PairwiseShape{.kind = layout.kind,
                    .batch = count_elements(Sizes(shape.begin(), shape.end() - 2)),
                    .m = shape[shape.size() - 2],
                    .n = shape.back(),
                    .k = layout.outputs.front().shape.back(),
                    .hash = remember_code({.formula = layout.formula, .operands = operands.text()}),
                    .dtype = layout.compute});
}

Family pairwise_family() {
  return {.name = "pairwise",
          .keys = {"kind", "batch", "m", "n", "k", "expression", "formula", "operands"},
          .parse = parse_pairwise};
}

}  // namespace vktune
