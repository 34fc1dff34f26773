#include "generator/expression.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <limits>
#include <mutex>

#include "generator/device_info.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

struct SymbolTable {
  std::mutex mutex;
  std::vector<std::string> names;
};

SymbolTable& symbol_table() {
  static auto* const kTable = new SymbolTable;  // never freed: other threads may still dispatch during exit
  return *kTable;
}

}  // namespace

Symbol::Symbol(std::string_view name) {
  SymbolTable& table = symbol_table();
  const std::scoped_lock lock(table.mutex);
  index_ = static_cast<std::size_t>(std::ranges::find(table.names, name) - table.names.begin());
  if (index_ == table.names.size()) table.names.emplace_back(name);
}

std::string Symbol::name() const {
  SymbolTable& table = symbol_table();
  const std::scoped_lock lock(table.mutex);
  return table.names[index_];
}

Scope::Scope(const DeviceInfo& device) : device_(&device) {
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
    set(Symbol(uppercase(to_string(dtype))), static_cast<std::int64_t>(dtype));
  }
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

/// Precedence climbing. Each method appends nodes and returns the index of its result.
class Expression::Parser {
 public:
  Parser(std::string_view text, std::vector<Node>& nodes) : text_(text), rest_(text), nodes_(&nodes) {}

  void parse() {
    constexpr std::size_t kLongest = 2000;  // bounds the recursion
    if (text_.size() > kLongest) reject(fmt::format("at most {} characters", kLongest));
    conditional();
    if (!trim(rest_).empty()) reject("an operator");
  }

 private:
  struct Token {
    std::string_view text;
    Operation operation;
    std::size_t level;  // an operator's precedence, or a function's number of arguments
  };
  static constexpr std::array<Token, 13> kOperators = {{{"||", Operation::either, 1},
                                                        {"&&", Operation::both, 2},
                                                        {"==", Operation::equal, 3},
                                                        {"!=", Operation::unequal, 3},
                                                        {"<=", Operation::at_most, 4},
                                                        {">=", Operation::at_least, 4},
                                                        {"<", Operation::less, 4},
                                                        {">", Operation::greater, 4},
                                                        {"+", Operation::add, 5},
                                                        {"-", Operation::subtract, 5},
                                                        {"*", Operation::multiply, 6},
                                                        {"/", Operation::divide, 6},
                                                        {"%", Operation::remainder, 6}}};
  static constexpr std::array<Token, 7> kFunctions = {{{"min", Operation::min, 2},
                                                       {"max", Operation::max, 2},
                                                       {"ceil_div", Operation::ceil_div, 2},
                                                       {"round_up", Operation::round_up, 2},
                                                       {"floor_pow2", Operation::floor_pow2, 1},
                                                       {"has_matrix", Operation::has_matrix, 4},
                                                       {"has_tensor", Operation::has_tensor, 5}}};

  [[noreturn]] void reject(std::string_view expected) const {
    fail<InputError>("in the expression {}: expected {} at {}", quote(text_), expected, quote(trim(rest_)));
  }

  bool accept(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) reject(quote(token));
  }

  std::size_t add(Node node) {
    nodes_->push_back(std::move(node));
    return nodes_->size() - 1;
  }

  std::size_t conditional() {
    const std::size_t condition = binary(1);
    if (!accept("?")) return condition;
    const std::size_t when_true = conditional();
    expect(":");
    return add({.operation = Operation::choose, .operands = {condition, when_true, conditional()}});
  }

  std::size_t binary(std::size_t lowest) {
    std::size_t left = unary();
    while (true) {
      const auto* const token = std::ranges::find_if(
          kOperators, [&](const Token& each) { return each.level >= lowest && accept(each.text); });
      if (token == kOperators.end()) return left;
      left = add({.operation = token->operation, .operands = {left, binary(token->level + 1)}});
    }
  }

  std::size_t unary() {
    if (accept("!")) return add({.operation = Operation::equal, .operands = {add({}), unary()}});
    if (accept("-")) return add({.operation = Operation::subtract, .operands = {add({}), unary()}});
    if (!accept("(")) return word();
    const std::size_t inner = conditional();
    expect(")");
    return inner;
  }

  std::size_t word() {
    const auto* const end =
        std::ranges::find_if(rest_, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; });
    const std::string_view name(rest_.begin(), end);
    if (name.empty()) reject("a number or a name");
    if (std::isdigit(static_cast<unsigned char>(name[0])) != 0) {
      std::int64_t number = 0;
      const auto [stop, error] = std::from_chars(name.begin(), end, number);
      if (error != std::errc() || stop != end) reject("a 64-bit decimal number");
      rest_.remove_prefix(name.size());
      return add({.number = number});
    }
    rest_.remove_prefix(name.size());
    if (!accept("(")) return add({.operation = Operation::variable, .symbol = Symbol(name)});
    return call(name);
  }

  std::size_t call(std::string_view name) {
    const auto* const function = std::ranges::find(kFunctions, name, &Token::text);
    if (function == kFunctions.end()) fail<InputError>("in {}: unknown function {}", quote(text_), quote(name));
    Node node{.operation = function->operation};
    for (std::size_t i = 1; i <= function->level; ++i) {
      node.operands.push_back(conditional());
      if (i < function->level) expect(",");
    }
    std::size_t result = add(node);
    while ((node.operation == Operation::min || node.operation == Operation::max) && accept(",")) {
      result = add({.operation = node.operation, .operands = {result, conditional()}});
    }
    expect(")");
    return result;
  }

  std::string_view text_;
  std::string_view rest_;
  std::vector<Node>* nodes_;
};

Expression::Expression(std::string text) : text_(std::move(text)) {
  Parser(text_, nodes_).parse();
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
    return MatrixShape{.dtype = operand(0), .m = operand(1), .n = operand(2), .k = operand(3), .threads = threads};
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
