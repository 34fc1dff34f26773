#include "ops/attention/mod_code.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "generator/formula/glsl.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr double kMostInt32 = std::numeric_limits<std::int32_t>::max();
constexpr double kUnbounded = 0x1p63;

/// In the order of promotion. Numbers and truth values are weak: they take the type of the other operands.
enum class Rank : std::uint8_t { weak, i32, i64, real };

struct Term {
  std::string glsl;
  Rank rank = Rank::weak;
  double bound = 0;

  /// What holds it in the shader.
  DType type() const {
    if (rank == Rank::real) return DType::f32;
    return bound > kMostInt32 ? DType::i64 : DType::i32;
  }
};

std::string converted(std::string glsl, DType type) {
  const std::string_view name = detail::row_of(type).glsl;
  constexpr std::string_view kReal = "Real";
  for (std::size_t at = glsl.find(kReal); at != std::string::npos; at = glsl.find(kReal))
    glsl.replace(at, kReal.size(), name);
  return fmt::format("{}({})", name, glsl);
}

Term parameter_term(const ModParameter& parameter) {
  if (is_floating(parameter.dtype)) return {.glsl = parameter.glsl, .rank = Rank::real};
  if (parameter.dtype == DType::boolean) return {.glsl = parameter.glsl, .bound = 1};
  const bool is_wide = parameter.dtype == DType::i64;
  return {.glsl = parameter.glsl,
          .rank = is_wide ? Rank::i64 : Rank::i32,
          .bound = parameter.bound.value_or(is_wide ? kUnbounded : kMostInt32)};
}

Term literal_term(Scalar value) {
  Term term{.rank = std::holds_alternative<double>(value) ? Rank::real : Rank::weak,
            .bound = std::abs(to_double(value))};
  term.glsl = glsl_literal(term.type(), value);
  return term;
}

double bound_of(std::string_view name, std::span<const Term> operands) {
  const double first = operands.front().bound;
  const double last = operands.back().bound;
  if (name == "plus" || name == "minus") return first + last;
  if (name == "mul") return first * last;
  if (name == "pow" || name == "bitwise_left_shift") return kUnbounded;
  if (name == "remainder" || name == "fmod") return last;
  return name.starts_with("bitwise_") ? (2 * std::max(first, last)) + 1 : std::max(first, last);
}

Term primitive_term(const Primitive& primitive, std::span<const Term> operands) {
  const std::size_t conditions = primitive.name == "where" ? 1 : 0;
  const std::span<const Term> values = operands.subspan(conditions);
  const Rank rank = primitive.integer == nullptr ? Rank::real : std::ranges::max(values, {}, &Term::rank).rank;
  if (rank == Rank::real && primitive.real == nullptr) fail<InputError>("{} is for integers only", primitive.name);

  Term result{.bound = 1};
  if (!primitive.is_predicate) {
    result.rank = rank == Rank::weak ? Rank::i64 : rank;
    result.bound = std::min(bound_of(primitive.name, values), rank == Rank::i32 ? kMostInt32 : kUnbounded);
  }
  const double widest = std::max(result.bound, std::ranges::max(values, {}, &Term::bound).bound);
  const DType working = Term{.rank = rank, .bound = widest}.type();
  std::vector<std::string> texts;
  for (const Term& operand : operands)
    texts.push_back(texts.size() < conditions ? operand.glsl : converted(operand.glsl, working));
  result.glsl = glsl_call(primitive, std::move(texts));
  return result;
}

/// The operators with a scale, such as add, multiply by 1. A driver may not drop that where it is precise.
bool multiplies_by_one(const Formula& formula, const FormulaStep& step) {
  if (step.primitive->name != "mul") return false;
  const FormulaStep& factor = formula.steps()[step.operands.front()];
  return factor.kind == FormulaStep::Kind::literal && to_double(factor.literal) == 1;
}

}  // namespace

ModCode mod_code(const Formula& formula, std::span<const ModParameter> parameters) {
  ModCode code;
  std::vector<Term> terms;
  for (const FormulaStep& step : formula.steps()) {
    Term term;
    if (step.primitive != nullptr) {
      std::vector<Term> operands;
      for (const StepId operand : step.operands) operands.push_back(terms[operand]);
      term = primitive_term(*step.primitive, operands);
      if (multiplies_by_one(formula, step)) term.glsl = operands.back().glsl;
    } else if (step.kind == FormulaStep::Kind::input) {
      term = parameter_term(parameters[step.number]);
    } else {
      term = literal_term(step.literal);
    }
    const DType type = term.type();
    const std::string name = fmt::format("t{}", terms.size());
    // Precise, so that every kernel of both passes finds the same score.
    code.statements += fmt::format("{}{} {} = {}; ", type == DType::f32 ? "precise " : "", detail::row_of(type).glsl,
                                   name, converted(term.glsl, type));
    code.needs_int64 = code.needs_int64 || type == DType::i64;
    term.glsl = name;
    terms.push_back(std::move(term));
  }
  for (std::size_t i = 0; i < formula.outputs(); ++i)
    code.results.push_back(converted(terms[formula.output_step(i)].glsl, DType::f32));
  return code;
}

}  // namespace vktune
