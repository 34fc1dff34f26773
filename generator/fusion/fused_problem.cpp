#include "generator/fusion/fused_problem.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "generator/fusion/code.hpp"
#include "generator/fusion/operand_list.hpp"
#include "ops/pointwise/pointwise_call.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

// Sums of products of these are exact in any order, so an epilogue's jumps cannot tell two right kernels apart.
constexpr Distribution kExactFactors{.step = 0.25};

/// Without its code, as when read from a database, it has the work and the calls of the unfused problem.
class FusedProblem final : public Problem {
 public:
  FusedProblem(ProblemPtr unfused, std::string hash, Sizes walk)
      : unfused_(std::move(unfused)), hash_(std::move(hash)), walk_(std::move(walk)) {
    const std::optional<Code> code = find_code(hash_);
    if (!code) return;
    const OperandList operands = OperandList::parse(code->operands);
    Fusion& fusion = fusion_.emplace(Fusion{.formula = code->formula,
                                            .compute = operands.compute,
                                            .own = View::dense(dtype(), walk_),
                                            .outputs = operands.outputs});
    for (const OperandList::Input& input : operands.inputs) fusion.inputs.push_back(input.view(walk_));
    formula_flops_ = Formula(fusion.formula).flops() * static_cast<double>(fusion.own.elements());
  }

  std::string_view family() const override { return unfused_->family(); }
  DType dtype() const override { return unfused_->dtype(); }
  Precision precision() const override { return unfused_->precision(); }
  const Problem& unfused() const override { return *unfused_; }
  std::vector<Field> code() const override { return code_fields(hash_); }
  std::optional<double> distance(const Problem& /*other*/) const override { return std::nullopt; }

  std::vector<Field> fields() const override {
    std::vector<Field> all = unfused_->fields();
    all.insert(all.end(), {{.name = "expression", .value = hash_}, {.name = "walk", .value = walk_}});
    return all;
  }

  // An epilogue runs beside the multiplies, and is no part of their rate.
  double flops() const override { return unfused_->flops() + (is_product() ? 0 : formula_flops_); }

  double bytes() const override {
    if (!fusion_) return unfused_->bytes();
    double total = 0;
    for (const Operand& operand : dense_call().operands) total += static_cast<double>(operand.bytes);
    return total;
  }

  Call dense_call() const override {
    if (!fusion_) return unfused_->dense_call();
    Call call = is_pointwise() ? formula_call({}, false) : with_fusion(unfused_->dense_call(), *fusion_);
    call.problem = shared_from_this();
    for (Operand& operand : call.operands) {
      if (is_product()) operand.distribution = kExactFactors;
      if (operand.name.ends_with("inputs")) operand.distribution = formula_distribution(operand.dtype);
    }
    return call;
  }

  /// The plain kernels of the two families, one after the other. They share no fusing code with the candidates.
  std::vector<ReferenceStage> reference_stages() const override {
    const Fusion& fusion = required_fusion();
    ReferenceStage plain = is_pointwise() ? ReferenceStage() : unfused_->reference_stages().front();
    const std::optional<std::size_t> own = is_pointwise() ? std::nullopt : own_operand(plain.call);
    ReferenceStage formula{.call = formula_call(own ? plain.call.operands[*own] : Operand(), true),
                           .kernel = "pointwise/reference",
                           .operands = {}};
    while (formula.operands.size() < formula.call.operands.size() - (own ? 1 : 0))
      formula.operands.emplace_back(plain.operands.size() + formula.operands.size());
    if (!own) return {std::move(formula)};
    plain.operands[*own].reset();
    formula.operands.insert(formula.operands.begin() + (is_product() ? 0 : std::ssize(fusion.inputs)), std::nullopt);
    if (is_product()) return {std::move(plain), std::move(formula)};
    return {std::move(formula), std::move(plain)};
  }

  /// The host checks the family's reference kernel there.
  ProblemPtr miniature() const override {
    const ProblemPtr smaller = unfused_->miniature();
    return smaller ? smaller : unfused_;
  }

  double host_result(std::size_t /*operand*/, std::uint64_t /*element*/, const InputReader& /*input*/) const override {
    fail("a fused problem is checked through its miniature");
  }

  double host_flops(std::size_t /*operand*/) const override { return 1; }

  Tolerance tolerance(std::size_t operand, DType stored) const override {
    if (is_pointwise() || operand >= unfused_->dense_call().operands.size()) return formula_tolerance(stored);
    std::vector<DType> dtypes;
    for (const View& input : required_fusion().inputs) dtypes.push_back(input.dtype);
    Tolerance tolerance = unfused_->tolerance(operand, stored);
    tolerance.absolute *= typical_magnitude(Formula(required_fusion().formula), dtypes, 0);
    return tolerance;
  }

 private:
  bool is_pointwise() const { return family() == "pointwise"; }
  bool is_product() const { return family() == "gemm" || family() == "conv"; }

  const Fusion& required_fusion() const {
    if (!fusion_) fail<InputError>("{} lacks its formula", key());
    return *fusion_;
  }

  /// The formula as a kernel of its own. `own` is the operand that it shares with the other kernel, if there is one.
  Call formula_call(const Operand& own, bool is_reference) const {
    const Fusion& fusion = required_fusion();
    PointwiseLayout layout{.inputs = fusion.inputs, .compute = fusion.compute};
    for (const DType output : fusion.outputs)
      layout.outputs.push_back(View::dense(is_reference ? expected_dtype(output) : output, walk_));
    std::vector<View>& side = own.is_output ? layout.inputs : layout.outputs;
    if (own.bytes > 0) side.insert(side.begin(), View::dense(own.dtype, walk_));
    return pointwise_call(Formula(fusion.formula), layout);
  }

  ProblemPtr unfused_;
  std::string hash_;
  Sizes walk_;
  std::optional<Fusion> fusion_;
  double formula_flops_ = 0;
};

}  // namespace

ProblemPtr fused_problem(ProblemPtr unfused, const Fusion& fusion) {
  Axes axes = fused_axes(fusion);
  std::ranges::reverse(axes);
  Sizes walk;
  for (const Axis& axis : axes) walk.push_back(axis.size);
  OperandList operands{.compute = fusion.compute, .outputs = fusion.outputs};
  for (std::size_t i = 0; i < fusion.inputs.size(); ++i) {
    Sizes strides;
    for (const Axis& axis : axes) strides.push_back(axis.strides[i + 1]);
    operands.add_input(fusion.inputs[i].dtype, strides);
  }
  const std::string hash = remember_code({.formula = fusion.formula, .operands = operands.text()});
  return std::make_shared<FusedProblem>(std::move(unfused), hash, std::move(walk));
}

std::vector<std::string> fusion_keys() {
  return {"expression", "formula", "operands", "walk"};
}

ProblemPtr parse_fusion(ProblemPtr unfused, const FieldReader& fields) {
  const std::string hash = read_code(fields);
  if (hash.empty() && fields.find("walk") != nullptr) fail<InputError>("'walk' needs a formula and operands");
  if (hash.empty()) return unfused;
  const Sizes walk = fields.integers("walk", 1);
  count_elements(walk);
  const auto problem = std::make_shared<FusedProblem>(std::move(unfused), hash, walk);
  problem->dense_call();  // which refuses a formula that does not fit
  return problem;
}

Distribution formula_distribution(DType dtype) {
  if (dtype == DType::boolean) return {.centre = 2, .share = 0.5};
  return is_floating(dtype) ? Distribution{.centre = 1.25, .step = 0.125} : Distribution{.centre = 9, .radius = 8};
}

double typical_magnitude(const Formula& formula, std::span<const DType> inputs, std::size_t output) {
  constexpr int kSamples = 512;
  std::mt19937_64 random(inputs.size());
  double largest = 1;
  for (int sample = 0; sample < kSamples; ++sample) {
    std::vector<Scalar> values;
    for (const DType dtype : inputs) {
      const double uniform = (static_cast<double>(random() >> 40U) / 0x1p23) - 1;
      values.push_back(cast(dtype, formula_distribution(dtype).value_at(static_cast<float>(uniform))));
    }
    const double magnitude = std::abs(to_double(formula.evaluate(DType::f32, values, {}).at(output)));
    if (std::isfinite(magnitude)) largest = std::max(largest, magnitude);
  }
  return largest;
}

}  // namespace vktune
