// Between a formula's text and its steps.

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <ranges>

#include "generator/formula/formula.hpp"
#include "generator/formula/primitives.hpp"
#include "generator/syntax.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr Dialect kDialect = {.noun = "formula", .has_fractions = true, .deepest = 64};
constexpr double kHighestCost = 4000;  // a driver takes seconds to compile that much

struct Sign {
  std::string_view text;
  std::size_t operands;
  std::string_view primitive;
};

constexpr auto kSigns = std::to_array<Sign>({{"?", 3, "where"},
                                             {"||", 2, "logical_or"},
                                             {"&&", 2, "logical_and"},
                                             {"==", 2, "eq"},
                                             {"!=", 2, "ne"},
                                             {"<=", 2, "le"},
                                             {">=", 2, "ge"},
                                             {"<", 2, "lt"},
                                             {">", 2, "gt"},
                                             {"+", 2, "plus"},
                                             {"-", 2, "minus"},
                                             {"*", 2, "mul"},
                                             {"/", 2, "div"},
                                             {"-", 1, "neg"},
                                             {"!", 1, "logical_not"}});

std::optional<Scalar> named_constant(std::string_view name) {
  if (name == "pi") return std::numbers::pi;
  if (name == "inf") return std::numeric_limits<double>::infinity();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

/// A number or a named constant, with any minus signs before it.
std::optional<Scalar> constant(const Syntax& syntax) {
  if (syntax.kind == Syntax::Kind::number) return syntax.number;
  if (syntax.kind == Syntax::Kind::name) return named_constant(syntax.text);
  if (syntax.text != "-" || syntax.operands.size() != 1) return std::nullopt;
  const std::optional<Scalar> inner = constant(syntax.operands[0]);
  if (!inner) return std::nullopt;
  return std::visit([](auto number) { return Scalar(-number); }, *inner);
}

std::string spell(Scalar literal) {
  if (const auto* integer = std::get_if<std::int64_t>(&literal)) return std::to_string(*integer);
  const double real = std::get<double>(literal);
  const std::string text = std::isnan(real) ? "nan" : fmt::format("{}", real);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

/// Reads one definition: the formula's own, or that of an operator which it calls.
class Definition {
 public:
  /// Reads as far as the end of the parameters.
  Definition(std::string_view text, FormulaSteps& result) : text_(text), parser_(text, kDialect), result_(&result) {
    parser_.expect("(");
    if (parser_.accept(")")) return;
    bool has_scalars = parser_.accept(";");
    if (!has_scalars) {
      do {
        parameters_.push_back(parser_.name());
      } while (parser_.accept(","));
      has_scalars = parser_.accept(";");
    }
    for (bool more = has_scalars; more; more = parser_.accept(",")) read_scalar();
    parser_.expect(")");
  }

  std::size_t inputs() const { return parameters_.size() - scalars_.size(); }
  const std::vector<ScalarParameter>& scalars() const { return scalars_; }

  /// Reads the rest, with a step for each parameter, and returns the steps of the outputs.
  std::vector<std::size_t> read_body(const std::vector<std::size_t>& arguments) {
    for (std::size_t i = 0; i < parameters_.size(); ++i) define(parameters_[i], arguments[i]);
    for (std::string_view local = parser_.assigned_name(); !local.empty(); local = parser_.assigned_name()) {
      define(local, lower(parser_.expression()));
      parser_.expect(";");
    }
    std::vector<std::size_t> outputs;
    do {
      outputs.push_back(lower(parser_.expression()));
    } while (parser_.accept(","));
    parser_.expect_end();
    return outputs;
  }

 private:
  template <typename... Args>
  [[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) const {
    fail<InputError>("in the formula {}: {}", quote(text_), fmt::format(format, std::forward<Args>(args)...));
  }

  void read_scalar() {
    const std::string_view name = parser_.name();
    ScalarParameter scalar{.name = std::string(name)};
    if (parser_.accept("=")) {
      scalar.fallback = constant(parser_.expression());
      if (!scalar.fallback) reject("the default of {} is not a number", quote(name));
    } else if (!scalars_.empty() && scalars_.back().fallback) {
      reject("{} needs a default, as the scalar before it has one", quote(name));
    }
    parameters_.push_back(name);
    scalars_.push_back(std::move(scalar));
  }

  void define(std::string_view name, std::size_t step) {
    if (named_constant(name) || !values_.emplace(name, step).second) reject("{} is already defined", quote(name));
  }

  std::size_t lower(const Syntax& syntax) {
    if (const auto value = constant(syntax)) return result_->literal(*value);
    if (syntax.kind == Syntax::Kind::name) {
      const auto found = values_.find(syntax.text);
      if (found == values_.end()) reject("unknown name {}", quote(syntax.text));
      return found->second;
    }
    std::vector<std::size_t> arguments;
    for (const Syntax& operand : syntax.operands) arguments.push_back(lower(operand));
    if (syntax.kind == Syntax::Kind::call) return call(syntax.text, std::move(arguments));
    const auto* const sign = std::ranges::find_if(
        kSigns, [&](const Sign& each) { return each.text == syntax.text && each.operands == arguments.size(); });
    if (sign == kSigns.end()) reject("{} is ambiguous; call remainder or fmod", quote(syntax.text));
    return call(sign->primitive, std::move(arguments));
  }

  void check_count(std::string_view name, std::size_t given, std::size_t least, std::size_t most) const {
    if (given >= least && given <= most) return;
    const std::string count = least == most ? std::to_string(most) : fmt::format("{} to {}", least, most);
    reject("{} takes {} argument{}, not {}", quote(name), count, most == 1 ? "" : "s", given);
  }

  std::size_t call(std::string_view name, std::vector<std::size_t> arguments) {
    if (const Primitive* const primitive = find_primitive(name)) {
      check_count(name, arguments.size(), primitive->arity, primitive->arity);
      return result_->apply(primitive, std::move(arguments));
    }
    const std::optional<std::string> text = find_definition(name);
    if (!text) reject("unknown function {}", quote(name));
    Definition callee(*text, *result_);
    const std::size_t most = callee.parameters_.size();
    const auto defaults =
        std::ranges::count_if(callee.scalars_, [](const auto& each) { return each.fallback.has_value(); });
    check_count(name, arguments.size(), most - static_cast<std::size_t>(defaults), most);
    while (arguments.size() < most) {
      arguments.push_back(result_->literal(*callee.scalars_[arguments.size() - callee.inputs()].fallback));
    }
    const std::vector<std::size_t> outputs = callee.read_body(arguments);
    if (outputs.size() != 1) reject("{} has {} outputs, so it cannot be called", quote(name), outputs.size());
    return outputs[0];
  }

  std::string_view text_;
  Parser parser_;
  FormulaSteps* result_;
  std::vector<std::string_view> parameters_;  // the inputs, then the scalars
  std::vector<ScalarParameter> scalars_;
  std::map<std::string_view, std::size_t> values_;
};

}  // namespace

Formula::Formula(std::string_view text) {
  Program program{.text = std::string(text)};
  text = trim(text);
  if (text.find('(') == std::string_view::npos) program.name = text;
  const std::optional<std::string> source = program.name == text ? find_definition(text) : std::string(text);
  if (!source) {
    fail<InputError>("unknown operator {}; give an operator's name, or a definition such as '(a, b) a + b'",
                     quote(text));
  }
  Definition definition(*source, program.steps);
  program.inputs = definition.inputs();
  program.scalars = definition.scalars();
  std::vector<StepId> arguments;
  for (std::size_t i = 0; i < program.inputs; ++i) arguments.push_back(program.steps.input(i));
  for (std::size_t i = 0; i < program.scalars.size(); ++i)
    arguments.push_back(program.steps.add({.kind = FormulaStep::Kind::scalar, .number = i}));
  program.outputs = definition.read_body(arguments);
  if (program.steps.cost() > kHighestCost) {
    fail<InputError>("the formula {} is too large: it takes about {} instructions, and the limit is {}", quote(text),
                     program.steps.cost(), kHighestCost);
  }
  program_ = std::make_shared<const Program>(std::move(program));
}

Formula::Formula(const FormulaSteps& steps, std::size_t inputs, const std::vector<StepId>& outputs) {
  std::vector<bool> is_needed(steps.size());
  for (const StepId output : outputs) is_needed[output] = true;
  for (StepId id = steps.size(); id-- > 0;) {
    for (const StepId operand : steps[id].operands) is_needed[operand] = is_needed[operand] || is_needed[id];
  }
  Program program{.text = {}, .inputs = inputs};
  std::vector<std::string> parameters;
  while (parameters.size() < inputs) parameters.push_back(fmt::format("x{}", program.steps.input(parameters.size())));
  program.text = fmt::format("({}) ", fmt::join(parameters, ","));

  std::vector<StepId> copies(steps.size());
  std::vector<std::string> names(steps.size());
  const auto list = [&](const std::vector<StepId>& ids) {
    return fmt::format("{}", fmt::join(ids | std::views::transform([&](StepId id) { return names[id]; }), ", "));
  };
  for (StepId id = 0; id < steps.size(); ++id) {
    if (!is_needed[id]) continue;
    FormulaStep step = steps[id];
    if (step.primitive != nullptr) {
      names[id] = fmt::format("t{}", id);
      program.text += fmt::format("{} = {}({}); ", names[id], step.primitive->name, list(step.operands));
    } else {
      names[id] = step.kind == FormulaStep::Kind::input ? parameters[step.number] : spell(step.literal);
    }
    for (StepId& operand : step.operands) operand = copies[operand];
    copies[id] = program.steps.add(std::move(step));
  }
  for (const StepId output : outputs) program.outputs.push_back(copies[output]);
  program.text += list(outputs);
  program_ = std::make_shared<const Program>(std::move(program));
}

}  // namespace vktune
