#include "generator/expression.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <limits>
#include <mutex>
#include <unordered_map>

#include "generator/device_info.hpp"
#include "generator/syntax.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

struct SymbolTable {
  std::mutex mutex;
  std::deque<std::string> names;  // it never moves them, so the keys below stay valid
  std::unordered_map<std::string_view, std::size_t> indices;
};

SymbolTable& symbol_table() {
  static auto* const kTable = new SymbolTable;  // never freed: other threads may still dispatch during exit
  return *kTable;
}

}  // namespace

Symbol::Symbol(std::string_view name) {
  SymbolTable& table = symbol_table();
  const std::scoped_lock lock(table.mutex);
  const auto known = table.indices.find(name);
  index_ = known == table.indices.end() ? table.names.size() : known->second;
  if (known == table.indices.end()) table.indices.emplace(table.names.emplace_back(name), index_);
}

std::string Symbol::name() const {
  SymbolTable& table = symbol_table();
  const std::scoped_lock lock(table.mutex);
  return table.names[index_];
}

Scope::Scope(const DeviceInfo& device) : device_(&device) {
  for (const DTypeRow& row : kDTypeTable)
    set(Symbol(uppercase(to_string(row.dtype))), static_cast<std::int64_t>(row.dtype));
  set(device.variables());
}

void Scope::set(Symbol symbol, std::int64_t value) {
  if (symbol.index() >= values_.size()) values_.resize(symbol.index() + 1);
  values_[symbol.index()] = value;
}

void Scope::set(const Variables& variables) {
  for (const auto& [name, value] : variables) set(Symbol(name), value);
}

std::optional<std::int64_t> Scope::find(Symbol symbol) const {
  return symbol.index() < values_.size() ? values_[symbol.index()] : std::nullopt;
}

enum class Expression::Operation : std::uint8_t {
  number,
  variable,
  choose,
  either,
  both,
  floor_pow2,
  reciprocal,
  has_matrix,
  has_tensor,
  equal,
  unequal,
  at_most,
  at_least,
  less,
  greater,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  min,
  max,
  ceil_div,
  round_up,
};

/// Turns a syntax tree into nodes. Each method appends some, and returns the index of its result.
class Expression::Builder {
 public:
  explicit Builder(std::vector<Node>& nodes) : nodes_(&nodes) {}

  static Arity arity(std::string_view text, std::string_view name) {
    const auto* const function = std::ranges::find(kTokens, name, &Token::text);
    if (function == kTokens.end()) fail<InputError>("in {}: unknown function {}", quote(text), quote(name));
    if (name == "min" || name == "max") return {.least = function->operands};
    return {.least = function->operands, .most = function->operands};
  }

  std::size_t build(const Syntax& syntax) {
    if (syntax.kind == Syntax::Kind::number) return add({.number = std::get<std::int64_t>(syntax.number)});
    if (syntax.kind == Syntax::Kind::name)
      return add({.operation = Operation::variable, .symbol = Symbol(syntax.text)});
    const Token& token = *std::ranges::find(kTokens, syntax.text, &Token::text);
    Node node{.operation = token.operation};
    if (syntax.operands.size() < token.operands) node.operands.push_back(add({}));  // -x is 0 - x, and !x is 0 == x
    for (const Syntax& operand : syntax.operands) {
      if (node.operands.size() == token.operands) node.operands = {add(node)};  // min and max fold from the left
      node.operands.push_back(build(operand));
    }
    return add(std::move(node));
  }

 private:
  struct Token {
    std::string_view text;
    Operation operation;
    std::size_t operands;
  };
  static constexpr std::array<Token, 23> kTokens = {{{"?", Operation::choose, 3},
                                                     {"||", Operation::either, 2},
                                                     {"&&", Operation::both, 2},
                                                     {"!", Operation::equal, 2},
                                                     {"==", Operation::equal, 2},
                                                     {"!=", Operation::unequal, 2},
                                                     {"<=", Operation::at_most, 2},
                                                     {">=", Operation::at_least, 2},
                                                     {"<", Operation::less, 2},
                                                     {">", Operation::greater, 2},
                                                     {"+", Operation::add, 2},
                                                     {"-", Operation::subtract, 2},
                                                     {"*", Operation::multiply, 2},
                                                     {"/", Operation::divide, 2},
                                                     {"%", Operation::remainder, 2},
                                                     {"min", Operation::min, 2},
                                                     {"max", Operation::max, 2},
                                                     {"ceil_div", Operation::ceil_div, 2},
                                                     {"round_up", Operation::round_up, 2},
                                                     {"floor_pow2", Operation::floor_pow2, 1},
                                                     {"reciprocal", Operation::reciprocal, 1},
                                                     {"has_matrix", Operation::has_matrix, 4},
                                                     {"has_tensor", Operation::has_tensor, 5}}};

  std::size_t add(Node node) {
    nodes_->push_back(std::move(node));
    return nodes_->size() - 1;
  }

  std::vector<Node>* nodes_;
};

Expression::Expression(std::string text) : text_(std::move(text)) {
  Parser parser(text_, {.noun = "expression", .arity = Builder::arity});
  const Syntax syntax = parser.expression();
  parser.expect_end();
  Builder(nodes_).build(syntax);
}

std::vector<Symbol> Expression::symbols() const {
  std::vector<Symbol> symbols;
  for (const Node& node : nodes_) {
    if (node.symbol) symbols.push_back(*node.symbol);
  }
  return symbols;
}

std::int64_t Expression::evaluate(std::size_t index, const Scope& scope) const {
  const Node& node = nodes_[index];
  if (node.symbol) {
    if (const auto value = scope.find(*node.symbol)) return *value;
    fail<InputError>("in the expression {}: unknown name {}", quote(text_), quote(node.symbol->name()));
  }
  const auto operand = [&](std::size_t position) { return evaluate(node.operands[position], scope); };
  const auto shape = [&](std::int64_t threads) {
    return MatrixShape{
        .dtype = static_cast<DType>(operand(0)), .m = operand(1), .n = operand(2), .k = operand(3), .threads = threads};
  };
  switch (node.operation) {
    case Operation::number:
      return node.number;
    case Operation::choose:
      return operand(operand(0) != 0 ? 1 : 2);
    case Operation::either:
      return operand(0) != 0 || operand(1) != 0;
    case Operation::both:
      return operand(0) != 0 && operand(1) != 0;
    case Operation::floor_pow2:
      return static_cast<std::int64_t>(
          std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(operand(0), 1))));
    case Operation::reciprocal:
      return division_multiplier(operand(0));
    case Operation::has_matrix:
      return scope.device().has_matrix(shape(0));
    case Operation::has_tensor:
      return scope.device().has_tensor(shape(operand(4)));
    default:
      return apply(node.operation, operand(0), operand(1));
  }
}

std::int64_t Expression::apply(Operation operation, std::int64_t left, std::int64_t right) const {
  const auto check = [&](bool overflowed) {
    if (overflowed) fail<ArithmeticError>("{} overflows", quote(text_));
  };
  const auto divisor = [&] {
    if (right == 0 || left == std::numeric_limits<std::int64_t>::min())
      fail<ArithmeticError>("{} divides by zero", quote(text_));
    return right;
  };
  std::int64_t result = 0;
  switch (operation) {
    case Operation::equal:
      return left == right;
    case Operation::unequal:
      return left != right;
    case Operation::at_most:
      return left <= right;
    case Operation::at_least:
      return left >= right;
    case Operation::less:
      return left < right;
    case Operation::greater:
      return left > right;
    case Operation::min:
      return std::min(left, right);
    case Operation::max:
      return std::max(left, right);
    case Operation::divide:
      return left / divisor();
    case Operation::remainder:
      return left % divisor();
    case Operation::ceil_div:
      return ceil_div(left, divisor());
    case Operation::round_up:
      return apply(Operation::multiply, ceil_div(left, divisor()), right);
    case Operation::add:
      check(__builtin_add_overflow(left, right, &result));
      return result;
    case Operation::subtract:
      check(__builtin_sub_overflow(left, right, &result));
      return result;
    default:
      check(__builtin_mul_overflow(left, right, &result));
      return result;
  }
}

}  // namespace vktune
