#include "generator/fusion/fused_problem.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "generator/fusion/code.hpp"
#include "generator/fusion/formula_call.hpp"
#include "generator/fusion/operand_list.hpp"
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
    const Call plain = unfused_->dense_call();
    is_formula_ = plain.is_formula;
    is_epilogue_ = plain.joint && plain.operands[*plain.joint].is_output;
    const OperandList operands = OperandList::parse(code->operands);
    Fusion& fusion = fusion_.emplace(Fusion{.formula = code->formula,
                                            .compute = operands.compute,
                                            .joint = View::dense(dtype(), walk_),
                                            .outputs = operands.outputs});
    for (const OperandList::Input& input : operands.inputs) fusion.inputs.push_back(input.view(walk_));
    formula_flops_ = fusion.formula.flops() * static_cast<double>(fusion.joint.elements());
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
  double flops() const override { return unfused_->flops() + (is_epilogue_ ? 0 : formula_flops_); }

  double bytes() const override { return fusion_ ? Problem::bytes() : unfused_->bytes(); }

  Call dense_call() const override {
    if (!fusion_) return unfused_->dense_call();
    Call call = is_formula_ ? call_alone({}, false) : with_fusion(unfused_->dense_call(), *fusion_);
    call.problem = shared_from_this();
    for (Operand& operand : call.operands) {
      if (is_epilogue_) operand.distribution = kExactFactors;
      if (operand.name.ends_with("inputs")) operand.distribution = formula_distribution(operand.dtype);
    }
    return call;
  }

  /// The plain kernels of the two families, one after the other. They share no fusing code with the candidates.
  std::vector<ReferenceStage> reference_stages() const override {
    const Fusion& fusion = required_fusion();
    ReferenceStage plain;
    if (!is_formula_) plain = unfused_->reference_stages().front();
    const std::optional<std::size_t>& joint = plain.call.joint;
    ReferenceStage formula{
        .call = call_alone(joint ? plain.call.operands[*joint] : Operand(), true), .kernel = {}, .operands = {}};
    formula.kernel = fmt::format("{}/reference", formula.call.problem->family());
    while (formula.operands.size() < formula.call.operands.size() - (joint ? 1 : 0))
      formula.operands.emplace_back(plain.operands.size() + formula.operands.size());
    if (!joint) return {std::move(formula)};
    plain.operands[*joint].reset();
    formula.operands.insert(formula.operands.begin() + (is_epilogue_ ? 0 : std::ssize(fusion.inputs)), std::nullopt);
    if (is_epilogue_) return {std::move(plain), std::move(formula)};
    return {std::move(formula), std::move(plain)};
  }

  /// The host checks the family's reference kernel there.
  ProblemPtr miniature() const override {
    const ProblemPtr smaller = unfused_->miniature();
    return smaller ? smaller : unfused_;
  }

  Tolerance tolerance(std::size_t operand, DType stored) const override {
    if (is_formula_ || operand >= unfused_->dense_call().operands.size()) return formula_tolerance(stored);
    Tolerance tolerance = unfused_->tolerance(operand, stored);
    tolerance.absolute *= typical_magnitude(required_fusion().formula, required_fusion().inputs, 0);
    return tolerance;
  }

 private:
  const Fusion& required_fusion() const {
    if (!fusion_) fail<InputError>("{} lacks its formula", key());
    return *fusion_;
  }

  /// The formula as a kernel of its own. It has no `joint` if it is the whole problem.
  Call call_alone(const Operand& joint, bool is_reference) const {
    const Fusion& fusion = required_fusion();
    FormulaLayout layout{.inputs = fusion.inputs, .compute = fusion.compute};
    for (const DType output : fusion.outputs)
      layout.outputs.push_back(View::dense(is_reference ? expected_dtype(output) : output, walk_));
    std::vector<View>& side = joint.is_output ? layout.inputs : layout.outputs;
    if (joint.bytes > 0) side.insert(side.begin(), View::dense(joint.dtype, walk_));
    return formula_call(fusion.formula, layout);
  }

  ProblemPtr unfused_;
  std::string hash_;
  Sizes walk_;
  std::optional<Fusion> fusion_;
  bool is_formula_ = false;
  bool is_epilogue_ = false;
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

Tolerance formula_tolerance(DType stored) {
  const double roundoff = stored == DType::f64 ? 0x1p-53 : 0x1p-24;
  return {.absolute = 256 * roundoff, .relative = (256 * roundoff) + storage_roundoff(stored)};
}

double typical_magnitude(const Formula& formula, std::span<const View> inputs, std::size_t output) {
  constexpr int kSamples = 512;
  std::mt19937_64 random(inputs.size());
  double largest = 1;
  for (int sample = 0; sample < kSamples; ++sample) {
    std::vector<Scalar> values;
    for (const View& input : inputs) {
      const double uniform = (static_cast<double>(random() >> 40U) / 0x1p23) - 1;
      values.push_back(cast(input.dtype, formula_distribution(input.dtype).value_at(static_cast<float>(uniform))));
    }
    const double magnitude = std::abs(to_double(formula.evaluate(DType::f32, values, {}).at(output)));
    if (std::isfinite(magnitude)) largest = std::max(largest, magnitude);
  }
  return largest;
}

}  // namespace vktune
