// Interval arithmetic. An expression that overflows or divides by zero has no value, so the ranges leave those cases
// out.

#include "generator/bounds.hpp"

#include <algorithm>
#include <map>

#include "generator/syntax.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

using Integer = std::int64_t;
using Rule = Range (*)(Range, Range);

Integer extreme(bool is_negative) {
  return is_negative ? Range().low : Range().high;
}

Integer plus(Integer left, Integer right) {
  Integer sum = 0;
  return __builtin_add_overflow(left, right, &sum) ? extreme(left < 0) : sum;
}

Integer minus(Integer left, Integer right) {
  Integer difference = 0;
  return __builtin_sub_overflow(left, right, &difference) ? extreme(left < 0) : difference;
}

Integer times(Integer left, Integer right) {
  return checked_product({left, right}).value_or(extreme((left < 0) != (right < 0)));
}

/// Of a function that is monotonic in each operand.
Range at_corners(Range left, Range right, Integer (*function)(Integer, Integer)) {
  const auto [low, high] = std::minmax({function(left.low, right.low), function(left.low, right.high),
                                        function(left.high, right.low), function(left.high, right.high)});
  return {low, high};
}

Range truth(bool is_sure, bool is_possible) {
  return {is_sure ? 1 : 0, is_possible ? 1 : 0};
}

bool has_zero(Range range) {
  return range.low <= 0 && range.high >= 0;
}

Range negated(Range condition) {
  return {1 - condition.high, 1 - condition.low};
}

Range less(Range left, Range right) {
  return truth(left.high < right.low, left.low < right.high);
}

Range equal(Range left, Range right) {
  return truth(left.low == right.high && left.high == right.low, left.low <= right.high && right.low <= left.high);
}

Range quotient(Range left, Range right) {
  return right.low > 0 ? at_corners(left, right, [](Integer a, Integer b) { return a / b; }) : Range();
}

Range quotient_rounded_up(Range left, Range right) {
  return right.low > 0 ? at_corners(left, right, ceil_div<Integer>) : Range();
}

Range remainder_of(Range left, Range right) {
  if (left.low < 0 || right.low <= 0) return {};
  // While the quotient stays the same, the remainder rises with the dividend and falls with the divisor.
  if (left.low / right.high == left.high / right.low) return {left.low % right.high, left.high % right.low};
  return {0, std::min(left.high, right.high - 1)};
}

Rule binary_rule(std::string_view sign) {
  static const std::map<std::string_view, Rule> kRules = {
      {"||", [](Range a, Range b) { return truth(!has_zero(a) || !has_zero(b), !a.is_zero() || !b.is_zero()); }},
      {"&&", [](Range a, Range b) { return truth(!has_zero(a) && !has_zero(b), !a.is_zero() && !b.is_zero()); }},
      {"!", equal},
      {"==", equal},
      {"!=", [](Range a, Range b) { return negated(equal(a, b)); }},
      {"<", less},
      {">", [](Range a, Range b) { return less(b, a); }},
      {"<=", [](Range a, Range b) { return negated(less(b, a)); }},
      {">=", [](Range a, Range b) { return negated(less(a, b)); }},
      {"+", [](Range a, Range b) { return at_corners(a, b, plus); }},
      {"-", [](Range a, Range b) { return at_corners(a, b, minus); }},
      {"*", [](Range a, Range b) { return at_corners(a, b, times); }},
      {"/", quotient},
      {"%", remainder_of},
      {"min", [](Range a, Range b) { return Range{std::min(a.low, b.low), std::min(a.high, b.high)}; }},
      {"max", [](Range a, Range b) { return Range{std::max(a.low, b.low), std::max(a.high, b.high)}; }},
      {"ceil_div", quotient_rounded_up},
      {"round_up", [](Range a, Range b) { return at_corners(quotient_rounded_up(a, b), b, times); }}};
  const auto rule = kRules.find(sign);
  return rule == kRules.end() ? nullptr : rule->second;
}

Bounds constant(Range range) {
  return [range](const RangeOfName&) { return range; };
}

Bounds choice(Bounds condition, Bounds first, Bounds second) {
  return [condition = std::move(condition), first = std::move(first),
          second = std::move(second)](const RangeOfName& names) {
    const Range test = condition(names);
    const Range one = test.is_zero() ? second(names) : first(names);
    const Range other = test.is_zero() || !has_zero(test) ? one : second(names);
    return Range{std::min(one.low, other.low), std::max(one.high, other.high)};
  };
}

Bounds build(const Syntax& syntax) {
  const std::vector<Syntax>& operands = syntax.operands;
  if (syntax.kind == Syntax::Kind::number)
    return constant({std::get<Integer>(syntax.number), std::get<Integer>(syntax.number)});
  if (syntax.kind == Syntax::Kind::name)
    return [symbol = Symbol(syntax.text)](const RangeOfName& names) { return names(symbol); };
  if (syntax.text == "?") return choice(build(operands[0]), build(operands[1]), build(operands[2]));
  const Rule rule = binary_rule(syntax.text);
  if (rule == nullptr) return constant({});
  std::vector<Bounds> parts;
  if (operands.size() == 1) parts.push_back(constant({0, 0}));  // -x is 0 - x, and !x is 0 == x
  std::ranges::transform(operands, std::back_inserter(parts), build);
  return [rule, parts = std::move(parts)](const RangeOfName& names) {
    Range range = parts.front()(names);
    for (std::size_t i = 1; i < parts.size(); ++i) range = rule(range, parts[i](names));
    return range;
  };
}

}  // namespace

Bounds bounds_of(const Expression& expression) {
  return build(Parser(expression.text(), {.noun = "expression"}).expression());
}

}  // namespace vktune
