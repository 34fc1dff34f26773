#include "generator/syntax.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// By precedence, the loosest first. A sign comes before any shorter one that it starts with.
constexpr std::array<std::array<std::string_view, 4>, 6> kInfixes = {
    {{"||"}, {"&&"}, {"==", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}}};

bool starts_with_digit(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) != 0;
}

/// An initializer list would copy the subtrees.
template <typename... Operands>
Syntax operation(std::string_view sign, Operands... operands) {
  Syntax node{.kind = Syntax::Kind::operation, .text = sign};
  (node.operands.push_back(std::move(operands)), ...);
  return node;
}

}  // namespace

Parser::Parser(std::string_view text, const Dialect& dialect) : text_(text), rest_(text), dialect_(dialect) {
  constexpr std::size_t kLongest = 2000;  // bounds the recursion
  constexpr std::size_t kLongestInAll = 32 * kLongest;
  if (text.size() > kLongestInAll) reject(fmt::format("at most {} characters", kLongestInAll));
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(';', start), text.size());
    if (end - start > kLongest) reject(fmt::format("at most {} characters in an expression", kLongest));
  }
}

void Parser::reject(std::string_view expected) const {
  fail<InputError>("in the {} {}: expected {} at {}", dialect_.noun, quote(text_), expected, quote(trim(rest_)));
}

bool Parser::accept(std::string_view token) {
  rest_ = trim(rest_);
  if (!rest_.starts_with(token)) return false;
  rest_.remove_prefix(token.size());
  return true;
}

void Parser::expect(std::string_view token) {
  if (!accept(token)) reject(quote(token));
}

void Parser::expect_end() const {
  if (!trim(rest_).empty()) reject("an operator");
}

std::string_view Parser::next_word() const {
  const std::string_view rest = trim(rest_);
  return {rest.begin(), std::ranges::find_if_not(rest, is_in_word)};
}

std::string_view Parser::name() {
  const std::string_view word = next_word();
  if (word.empty() || starts_with_digit(word)) reject("a name");
  expect(word);
  return word;
}

std::string_view Parser::assigned_name() {
  const std::string_view after = trim(trim(rest_).substr(next_word().size()));
  if (!after.starts_with('=') || after.starts_with("==")) return {};
  const std::string_view word = name();
  expect("=");
  return word;
}

Syntax Parser::nested(Syntax (Parser::*rule)()) {
  if (++depth_ > dialect_.deepest) reject(fmt::format("at most {} levels of nesting", dialect_.deepest));
  Syntax inner = (this->*rule)();
  --depth_;
  return inner;
}

Syntax Parser::expression() {
  Syntax condition = binary(0);
  if (!accept("?")) return condition;
  Syntax when_true = nested(&Parser::expression);
  expect(":");
  return operation("?", std::move(condition), std::move(when_true), nested(&Parser::expression));
}

Syntax Parser::binary(std::size_t lowest) {
  const auto comes_next = [this](std::string_view sign) { return !sign.empty() && accept(sign); };
  Syntax left = unary();
  for (std::size_t level = kInfixes.size(); level-- > lowest;) {
    const auto& signs = kInfixes.at(level);
    const auto next_sign = [&] { return std::ranges::find_if(signs, comes_next); };
    for (const auto* sign = next_sign(); sign != signs.end(); sign = next_sign())
      left = operation(*sign, std::move(left), binary(level + 1));
  }
  return left;
}

Syntax Parser::unary() {
  for (const std::string_view sign : {"!", "-"}) {
    if (accept(sign)) return operation(sign, nested(&Parser::unary));
  }
  if (accept("(")) {
    Syntax inner = nested(&Parser::expression);
    expect(")");
    return inner;
  }
  if (starts_with_digit(rest_) || (dialect_.has_fractions && rest_.starts_with('.'))) return number();
  if (next_word().empty()) reject("a number or a name");
  const std::string_view word = name();
  return accept("(") ? call(word) : Syntax{.kind = Syntax::Kind::name, .text = word};
}

Syntax Parser::number() {
  const auto read = [&](auto value) {
    const auto [stop, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc() || (stop != rest_.end() && is_in_word(*stop))) {
      reject("a 64-bit decimal number");
    }
    rest_ = {stop, rest_.end()};
    return Syntax{.number = value};
  };
  const std::size_t digits = rest_.find_first_not_of("0123456789");
  const bool is_fraction = dialect_.has_fractions && digits < rest_.size() && rest_.find_first_of(".eE") == digits;
  return is_fraction ? read(0.0) : read(std::int64_t{0});
}

Syntax Parser::call(std::string_view function) {
  const Arity arity = dialect_.arity != nullptr ? dialect_.arity(text_, function) : Arity{};
  Syntax node{.kind = Syntax::Kind::call, .text = function};
  while (true) {
    node.operands.push_back(nested(&Parser::expression));
    if (node.operands.size() < arity.least) {
      expect(",");
    } else if (node.operands.size() == arity.most || !accept(",")) {
      break;
    }
  }
  expect(")");
  return node;
}

}  // namespace vktune
