#include "generator/formula/formula.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

#include "generator/formula/glsl.hpp"
#include "generator/formula/primitives.hpp"
#include "generator/problem.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

using Kind = FormulaStep::Kind;

bool is_real(Scalar value) {
  return std::holds_alternative<double>(value);
}

bool needs_floats(const FormulaStep& step) {
  return step.primitive != nullptr ? step.primitive->integer == nullptr : is_real(step.literal);
}

void check_defined(const Formula& formula, DType compute) {
  const auto reject = [&](const std::string& cause) {
    fail<InputError>("the formula {} cannot compute in {}: {}", quote(formula.text()), to_string(compute), cause);
  };
  for (const FormulaStep& step : formula.steps()) {
    if (is_floating(compute)) {
      if (step.primitive != nullptr && step.primitive->real == nullptr) {
        reject(fmt::format("{} is for integers only", step.primitive->name));
      }
    } else if (needs_floats(step)) {
      reject("it needs floats");
    } else if (cast(arithmetic_type(compute), step.literal) != step.literal) {
      reject(fmt::format("{} is out of range", std::get<std::int64_t>(step.literal)));
    }
  }
}

const Primitive& primitive_in(DType compute, const FormulaStep& step) {
  const bool negates = compute == DType::boolean && step.primitive->name == "bitwise_not";
  // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn): that primitive is in the table
  return negates ? *find_primitive("logical_not") : *step.primitive;
}

template <typename Number>
Scalar apply(Number (*function)(Operands<Number>), const FormulaStep& step, const std::vector<Scalar>& values,
             DType compute) {
  const auto operand = [&](std::size_t i) {
    return i < step.operands.size() ? std::get<Number>(values[step.operands[i]]) : 0;
  };
  return function({.a = operand(0), .b = operand(1), .c = operand(2), .compute = compute});
}

/// What a value's dtype follows from, as bits. A value with none is a boolean.
enum Source : std::uint8_t { kInteger = 1, kInput = 2, kFloat = 4 };

std::vector<unsigned> dtype_sources(const Formula& formula) {
  std::vector<unsigned> sources;
  for (const FormulaStep& step : formula.steps()) {
    unsigned source = needs_floats(step) ? unsigned{kFloat} : 0;
    if (step.kind == Kind::literal) {
      source |= kInteger;
    } else if (step.kind != Kind::primitive) {
      source |= kInput;
    } else if (!step.primitive->is_predicate) {
      const std::size_t conditions = step.primitive->name == "where" ? 1 : 0;
      for (const std::size_t operand : std::span(step.operands).subspan(conditions)) source |= sources[operand];
    }
    sources.push_back(source);
  }
  return sources;
}

/// Whether scalars are at most chosen between, on their way to integer outputs. Floats would then only lose digits.
bool only_stores_scalars(const Formula& formula, std::span<const DType> outputs) {
  const auto is_integer = [](DType dtype) { return !is_floating(dtype) && dtype != DType::boolean; };
  return std::ranges::all_of(outputs, is_integer) && std::ranges::all_of(formula.steps(), [&](const FormulaStep& step) {
           return step.primitive == nullptr ||
                  (step.primitive->name == "where" && step.operands.front() < formula.inputs());
         });
}

}  // namespace

StepId FormulaSteps::add(FormulaStep step) {
  const auto bits = std::visit([](auto value) { return std::bit_cast<std::uint64_t>(value); }, step.literal);
  const Key key(step.kind, step.number + step.literal.index(), bits, step.primitive, step.operands);
  const auto [known, is_new] = ids_.try_emplace(key, steps_.size());
  if (is_new && step.primitive != nullptr) cost_ += step.primitive->cost;
  if (is_new) steps_.push_back(std::move(step));
  return known->second;
}

std::vector<Scalar> Formula::complete_scalars(std::span<const Scalar> given) const {
  if (given.size() > scalars().size())
    fail<InputError>("the formula {} has {} scalars, not {}", quote(text()), scalars().size(), given.size());
  std::vector<Scalar> values(given.begin(), given.end());
  for (const ScalarParameter& scalar : std::span(scalars()).subspan(given.size())) {
    if (!scalar.fallback) fail<InputError>("the formula {} needs the scalar {}", quote(text()), quote(scalar.name));
    values.push_back(*scalar.fallback);
  }
  return values;
}

DType Formula::compute_type(std::span<const DType> inputs, std::span<const Scalar> scalars,
                            std::span<const DType> outputs) const {
  const std::span<const DType> operands = inputs.empty() ? outputs : inputs;
  const std::vector<ScalarParameter>& parameters = program_->scalars;
  bool floating = std::ranges::any_of(steps(), needs_floats) ||
                  (std::ranges::any_of(scalars, is_real) && !only_stores_scalars(*this, outputs));
  for (std::size_t i = scalars.size(); i < parameters.size(); ++i)
    floating |= is_real(parameters[i].fallback.value_or(Scalar{}));
  // Values play no part, so that a new one compiles nothing. A scalar with a default is an option, not an operand.
  const bool has_scalar_operand = !inputs.empty() && !parameters.empty() && !parameters[0].fallback;
  const auto is_boolean = [](DType dtype) { return dtype == DType::boolean; };

  DType compute = DType::i32;
  if (std::ranges::any_of(operands, is_floating)) {
    compute = std::ranges::count(operands, DType::f64) > 0 ? DType::f64 : DType::f32;
  } else if (floating) {
    compute = std::ranges::count(outputs, DType::f64) > 0 ? DType::f64 : DType::f32;
  } else if (std::ranges::count(operands, DType::i64) > 0) {
    compute = DType::i64;
  } else if (std::ranges::all_of(operands, is_boolean) && !has_scalar_operand) {
    compute = DType::boolean;
  }
  check_defined(*this, compute);
  return compute;
}

DType Formula::result_type(std::size_t output, DType input) const {
  const unsigned source = dtype_sources(*this)[output_step(output)];
  if ((source & kFloat) != 0) return is_floating(input) ? input : DType::f32;
  if ((source & kInput) != 0 && input != DType::boolean) return input;
  return (source & kInteger) != 0 ? DType::i64 : DType::boolean;
}

std::optional<std::size_t> Formula::copied_input(std::size_t output) const {
  const std::size_t step = output_step(output);
  return step < inputs() ? std::optional(step) : std::nullopt;
}

std::string Formula::glsl(DType compute) const {
  check_defined(*this, compute);
  std::vector<std::string> terms;
  std::vector<std::string> statements;
  for (const FormulaStep& step : steps()) {
    if (step.kind == Kind::input) {
      terms.push_back(fmt::format("x{}", step.number));
    } else if (step.kind == Kind::scalar) {
      terms.push_back(fmt::format("s{}", step.number));
    } else if (step.kind == Kind::literal) {
      terms.push_back(glsl_literal(arithmetic_type(compute), step.literal));
    } else {
      std::vector<std::string> operands;
      for (const std::size_t operand : step.operands) operands.push_back(terms[operand]);
      terms.push_back(fmt::format("t{}", statements.size()));
      // Without `precise`, which steps a driver fuses would depend on the kernel around them.
      statements.push_back(fmt::format("{}Real {} = {};", is_floating(compute) ? "precise " : "", terms.back(),
                                       glsl_call(primitive_in(compute, step), std::move(operands))));
    }
  }
  for (std::size_t i = 0; i < outputs(); ++i)
    statements.push_back(fmt::format("Real y{} = {};", i, terms[program_->outputs[i]]));
  return join(statements, " ");
}

void Formula::declare_functions(Call& call) const {
  for (const FormulaStep& step : program_->steps) {
    const Primitive* const function = step.primitive;
    if (function != nullptr && function->is_approximate() && std::ranges::count(call.functions, function) == 0)
      call.functions.push_back(function);
  }
  call.variables.emplace_back("USES_SPECIAL_FUNCTIONS", std::ranges::any_of(call.functions, &Primitive::is_special));
}

std::vector<Scalar> Formula::evaluate(DType compute, std::span<const Scalar> inputs,
                                      std::span<const Scalar> scalars) const {
  check_defined(*this, compute);
  if (inputs.size() != program_->inputs) {
    fail<InputError>("the formula {} has {} inputs, not {}", quote(text()), program_->inputs, inputs.size());
  }
  const DType type = arithmetic_type(compute);
  std::vector<Scalar> values;
  values.reserve(steps().size());
  for (const Scalar input : inputs) values.push_back(cast(type, input));
  for (const Scalar scalar : complete_scalars(scalars)) values.push_back(cast(type, scalar));
  for (const FormulaStep& step : steps() | std::views::drop(values.size())) {
    Scalar value = step.literal;
    if (step.kind == Kind::primitive) {
      const Primitive& primitive = primitive_in(compute, step);
      value =
          is_floating(type) ? apply(primitive.real, step, values, type) : apply(primitive.integer, step, values, type);
    }
    values.push_back(cast(type, value));
  }
  std::vector<Scalar> results;
  for (const std::size_t output : program_->outputs) results.push_back(values[output]);
  return results;
}

}  // namespace vktune
