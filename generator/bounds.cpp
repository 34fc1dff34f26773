// Interval arithmetic. An expression that overflows or divides by zero has no value, so the ranges leave those cases
// out.

#include "generator/bounds.hpp"

#include <algorithm>
#include <map>

#include "support/arithmetic.hpp"

namespace vktune {
namespace {

using Integer = std::int64_t;
using Operation = Expression::Operation;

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

Range bounds_at(const std::vector<Expression::Node>& nodes, std::size_t index, const RangeOfName& names) {
  static const std::map<Operation, Range (*)(Range, Range)> kRules = {
      {Operation::either,
       [](Range a, Range b) { return truth(!a.has_zero() || !b.has_zero(), !a.is_zero() || !b.is_zero()); }},
      {Operation::both,
       [](Range a, Range b) { return truth(!a.has_zero() && !b.has_zero(), !a.is_zero() && !b.is_zero()); }},
      {Operation::equal, equal},
      {Operation::unequal, [](Range a, Range b) { return negated(equal(a, b)); }},
      {Operation::less, less},
      {Operation::greater, [](Range a, Range b) { return less(b, a); }},
      {Operation::at_most, [](Range a, Range b) { return negated(less(b, a)); }},
      {Operation::at_least, [](Range a, Range b) { return negated(less(a, b)); }},
      {Operation::add, [](Range a, Range b) { return at_corners(a, b, plus); }},
      {Operation::subtract, [](Range a, Range b) { return at_corners(a, b, minus); }},
      {Operation::multiply, [](Range a, Range b) { return at_corners(a, b, times); }},
      {Operation::divide, quotient},
      {Operation::remainder, remainder_of},
      {Operation::min, [](Range a, Range b) { return Range{std::min(a.low, b.low), std::min(a.high, b.high)}; }},
      {Operation::max, [](Range a, Range b) { return Range{std::max(a.low, b.low), std::max(a.high, b.high)}; }},
      {Operation::ceil_div, quotient_rounded_up},
      {Operation::round_up, [](Range a, Range b) { return at_corners(quotient_rounded_up(a, b), b, times); }}};
  const Expression::Node& node = nodes[index];
  const auto operand = [&](std::size_t position) { return bounds_at(nodes, node.operands.at(position), names); };
  if (node.symbol) return names(*node.symbol);
  if (node.operation == Operation::number) return {node.number, node.number};
  if (node.operation == Operation::choose) {
    const Range test = operand(0);
    const Range one = operand(test.is_zero() ? 2 : 1);
    const Range other = test.is_zero() || !test.has_zero() ? one : operand(2);
    return {std::min(one.low, other.low), std::max(one.high, other.high)};
  }
  const auto rule = kRules.find(node.operation);
  return rule == kRules.end() ? Range() : rule->second(operand(0), operand(1));
}

}  // namespace

Range bounds_of(const Expression& expression, const RangeOfName& names) {
  return bounds_at(expression.nodes(), expression.root(), names);
}

}  // namespace vktune
