#include "generator/expression.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <deque>
#include <limits>
#include <mutex>
#include <set>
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
  std::atomic<std::size_t> count = 0;  // for those who do not hold the lock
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
  index_ = known == table.indices.end() ? table.count++ : known->second;
  if (known == table.indices.end()) table.indices.emplace(table.names.emplace_back(name), index_);
}

std::string Symbol::name() const {
  SymbolTable& table = symbol_table();
  const std::scoped_lock lock(table.mutex);
  return table.names[index_];
}

Scope::Scope(const DeviceInfo& device) : device_(&device) {
  static const auto* const kDTypes = [] {  // never freed, as the table of symbols
    auto* const symbols = new std::vector<Symbol>;
    for (const DTypeRow& row : kDTypeTable) symbols->emplace_back(uppercase(to_string(row.dtype)));
    return symbols;
  }();
  constexpr std::size_t kUsualValues = 192;
  values_.reserve(kUsualValues);
  for (std::size_t i = 0; i < kDTypeTable.size(); ++i)
    set((*kDTypes)[i], static_cast<std::int64_t>(kDTypeTable[i].dtype));
  set(device.variables());
}

std::uint32_t Scope::add(Symbol symbol) {
  if (symbol.index() >= places_.size()) places_.resize(symbol_table().count);
  values_.push_back(0);
  return places_[symbol.index()] = static_cast<std::uint32_t>(values_.size());
}

void Scope::set(const Variables& variables) {
  for (const auto& [name, value] : variables) set(Symbol(name), value);
}

/// Turns text into nodes. Each method appends some, and returns the index of its result.
class Expression::Builder {
 public:
  /// The nodes that a function's parameters stand for.
  using Bindings = std::map<std::string_view, std::uint16_t>;

  Builder(std::vector<Node>& nodes, const Vocabulary& vocabulary) : nodes_(&nodes), vocabulary_(&vocabulary) {}

  static Arity arity(std::string_view /*text*/, std::string_view name) {
    const auto* const function = std::ranges::find(kTokens, name, &Token::text);
    if (function == kTokens.end()) return {};
    if (name == "min" || name == "max") return {.least = function->operands};
    return {.least = function->operands, .most = function->operands};
  }

  static bool knows(std::string_view name) { return std::ranges::count(kTokens, name, &Token::text) > 0; }

  std::uint16_t parse(std::string_view text, const Bindings& bindings) {
    Parser parser(text, {.noun = "expression", .arity = arity});
    const Syntax syntax = parser.expression();
    parser.expect_end();
    return build(syntax, bindings);
  }

 private:
  struct Token {
    std::string_view text;
    Operation operation;
    std::size_t operands;
  };
  // clang-format off
  static constexpr auto kTokens = std::to_array<Token>({
    {"?", Operation::choose, 3},  {"||", Operation::either, 2},   {"&&", Operation::both, 2},
    {"!", Operation::equal, 2},   {"==", Operation::equal, 2},    {"!=", Operation::unequal, 2},
    {"<", Operation::less, 2},    {"<=", Operation::at_most, 2},
    {">", Operation::greater, 2}, {">=", Operation::at_least, 2},
    {"+", Operation::add, 2},     {"-", Operation::subtract, 2},  {"*", Operation::multiply, 2},
    {"/", Operation::divide, 2},  {"%", Operation::remainder, 2},
    {"min", Operation::min, 2},   {"max", Operation::max, 2},
    {"ceil_div", Operation::ceil_div, 2},     {"round_up", Operation::round_up, 2},
    {"floor_pow2", Operation::floor_pow2, 1}, {"reciprocal", Operation::reciprocal, 1},
    {"has_matrix", Operation::has_matrix, 4}, {"has_tensor", Operation::has_tensor, 5},
    {"bf16_terms", Operation::bf16_terms, 1}, {"term_products", Operation::term_products, 1},
    {"size_of", Operation::size_of, 1}});
  // clang-format on

  /// Bounds the recursion, and the time of functions that call others several times.
  static void limit(std::size_t steps) {
    constexpr std::size_t kMostSteps = 4096;
    if (steps > kMostSteps)
      fail<InputError>("an expression may take at most {} steps, with those of its functions", kMostSteps);
  }

  std::uint16_t build(const Syntax& syntax, const Bindings& bindings) {
    limit(++built_);
    if (syntax.kind == Syntax::Kind::number) return add({.number = std::get<std::int64_t>(syntax.number)});
    if (syntax.kind == Syntax::Kind::name) {
      if (const auto bound = bindings.find(syntax.text); bound != bindings.end()) return bound->second;
      const auto known = vocabulary_->find(syntax.text);
      if (known != vocabulary_->end() && known->second.parameters.empty()) return expand(syntax, bindings);
      return add({.operation = Operation::variable, .symbol = Symbol(syntax.text)});
    }
    const auto* const token = std::ranges::find(kTokens, syntax.text, &Token::text);
    if (token == kTokens.end()) return expand(syntax, bindings);
    Node node{.operation = token->operation};
    std::size_t count = 0;
    const auto append = [&](std::uint16_t operand) {
      node.operands.at(count++) = operand;
      node.steps += (*nodes_)[operand].steps;
    };
    if (syntax.operands.size() < token->operands) append(add({}));  // -x is 0 - x, and !x is 0 == x
    for (const Syntax& operand : syntax.operands) {
      if (count == token->operands) {  // min and max fold from the left
        count = 0;
        append(add(std::exchange(node, {.operation = token->operation})));
      }
      append(build(operand, bindings));
    }
    return add(node);
  }

  std::uint16_t expand(const Syntax& use, const Bindings& bindings) {
    const auto known = vocabulary_->find(use.text);
    if (known == vocabulary_->end()) fail<InputError>("unknown function {}", quote(use.text));
    const auto& [parameters, body] = known->second;
    if (use.operands.size() != parameters.size()) {
      fail<InputError>("{} takes {} argument{}, but is given {}", quote(use.text), parameters.size(),
                       parameters.size() == 1 ? "" : "s", use.operands.size());
    }
    Bindings arguments;
    for (std::size_t i = 0; i < parameters.size(); ++i) arguments[parameters[i]] = build(use.operands[i], bindings);
    if (!entered_.insert(use.text).second) fail<InputError>("{} depends on itself", quote(use.text));
    const std::uint16_t result = parse(body, arguments);
    entered_.erase(use.text);
    return result;
  }

  std::uint16_t add(const Node& node) {
    limit(node.steps);
    nodes_->push_back(node);
    return static_cast<std::uint16_t>(nodes_->size() - 1);
  }

  std::vector<Node>* nodes_;
  const Vocabulary* vocabulary_;
  std::set<std::string_view> entered_;
  std::size_t built_ = 0;
};

Expression::Expression(std::string text, const Vocabulary& vocabulary)
    : text_(std::move(text)), root_(Builder(nodes_, vocabulary).parse(text_, {})) {}

bool Expression::is_built_in(std::string_view function) {
  return Builder::knows(function);
}

std::string Expression::meaning() const {
  std::string text = std::to_string(root_);
  for (const Node& node : nodes_) {
    text += ' ' + (node.symbol ? node.symbol->name() : std::to_string(node.number));
    text += static_cast<char>(node.operation);
    for (const std::uint16_t operand : node.operands) text += std::to_string(operand) + ',';
  }
  return text + ';';
}

std::vector<Symbol> Expression::symbols() const {
  std::vector<Symbol> symbols;
  for (const Node& node : nodes_) {
    if (node.symbol) symbols.push_back(*node.symbol);
  }
  return symbols;
}

/// A first selection goes through tens of thousands of nodes, so all that is rare stays out of the recursion.
class Expression::Evaluator {
 public:
  Evaluator(const Expression& expression, const Scope& scope)
      : expression_(&expression), nodes_(expression.nodes_.data()), scope_(&scope) {}

  [[gnu::always_inline]] std::int64_t value_of(std::size_t index) const {
    const Node& node = nodes_[index];
    if (node.operation > Operation::variable) return node.operation <= Operation::both ? decide(node) : compute(node);
    if (!node.symbol) return node.number;
    const std::optional<std::int64_t> value = scope_->find(*node.symbol);
    if (!value) refuse_name(*node.symbol);
    return *value;
  }

 private:
  /// These skip an operand.
  std::int64_t decide(const Node& node) const {
    const bool first = value_of(node.operands[0]) != 0;
    if (node.operation == Operation::choose) return value_of(node.operands[first ? 1 : 2]);
    return first == (node.operation == Operation::either) ? first : value_of(node.operands[1]) != 0;
  }

  std::int64_t compute(const Node& node) const {
    if (node.operation > Operation::round_up) return call(node);
    const std::int64_t left = value_of(node.operands[0]);
    const std::int64_t right = value_of(node.operands[1]);
    std::int64_t result = 0;
    const auto checked = [&](bool overflowed) {
      if (overflowed) refuse("overflows");
      return result;
    };
    const auto divisor = [&] {
      if (right == 0 || left == std::numeric_limits<std::int64_t>::min()) refuse("divides by zero");
      return right;
    };
    switch (node.operation) {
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
        return checked(__builtin_mul_overflow(ceil_div(left, divisor()), right, &result));
      case Operation::add:
        return checked(__builtin_add_overflow(left, right, &result));
      case Operation::subtract:
        return checked(__builtin_sub_overflow(left, right, &result));
      default:
        return checked(__builtin_mul_overflow(left, right, &result));
    }
  }

  [[gnu::noinline]] std::int64_t call(const Node& node) const {
    const std::int64_t first = value_of(node.operands[0]);
    const auto operand = [&](std::size_t position) { return value_of(node.operands.at(position)); };
    const auto shape = [&](std::int64_t threads) {
      return MatrixShape{
          .dtype = static_cast<DType>(first), .m = operand(1), .n = operand(2), .k = operand(3), .threads = threads};
    };
    switch (node.operation) {
      case Operation::floor_pow2:
        return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(first, 1))));
      case Operation::reciprocal:
        return division_multiplier(first);
      case Operation::size_of:
        return static_cast<std::int64_t>(size_of(static_cast<DType>(first)));
      case Operation::bf16_terms:
        return bf16_terms(static_cast<Precision>(first));
      case Operation::term_products:
        return term_products(static_cast<std::int32_t>(first));
      case Operation::has_matrix:
        return scope_->device().has_matrix(shape(0));
      default:
        return scope_->device().has_tensor(shape(operand(4)));
    }
  }

  [[noreturn, gnu::noinline]] void refuse(const char* fault) const {
    fail<ArithmeticError>("{} {}", quote(expression_->text_), fault);
  }

  [[noreturn, gnu::noinline]] void refuse_name(Symbol symbol) const {
    fail<InputError>("in the expression {}: unknown name {}", quote(expression_->text_), quote(symbol.name()));
  }

  const Expression* expression_;
  const Node* nodes_;
  const Scope* scope_;
};

std::int64_t Expression::evaluate(const Scope& scope) const {
  return Evaluator(*this, scope).value_of(root_);
}

std::optional<std::int64_t> Expression::try_evaluate(const Scope& scope) const try {
  return evaluate(scope);
} catch (const ArithmeticError&) {
  return std::nullopt;
}

}  // namespace vktune
