#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <variant>
#include <vector>

namespace vktune {

/// A parsed expression. It points into the parser's text.
struct Syntax {
  enum class Kind : std::uint8_t { number, name, call, operation };

  Kind kind = Kind::number;
  std::string_view text{};  ///< a name, or an operation's sign: "+", "<=", "!", and "?" for the conditional
  std::vector<Syntax> operands{};
  std::variant<std::int64_t, double> number{};
};

struct Arity {
  std::size_t least = 1;
  std::size_t most = std::numeric_limits<std::size_t>::max();
};

/// Where the languages that share the parser differ.
struct Dialect {
  std::string_view noun;  ///< what messages call a text
  bool has_fractions = false;
  std::size_t deepest = std::numeric_limits<std::size_t>::max();

  /// Throws for an unknown function. Without it, any call parses.
  Arity (*arity)(std::string_view text, std::string_view function) = nullptr;
};

/// C's expressions, by precedence climbing, and the tokens to build statements from. Throws InputError.
class Parser {
 public:
  Parser(std::string_view text, const Dialect& dialect);

  Syntax expression();
  std::string_view name();

  /// Takes "name =" if that comes next, and returns the name. Otherwise it takes nothing, and returns no text.
  std::string_view assigned_name();

  bool accept(std::string_view token);
  void expect(std::string_view token);
  void expect_end() const;

 private:
  [[noreturn]] void reject(std::string_view expected) const;
  std::string_view next_word() const;
  Syntax nested(Syntax (Parser::*rule)());
  Syntax binary(std::size_t lowest);
  Syntax unary();
  Syntax number();
  Syntax call(std::string_view function);

  std::string_view text_;
  std::string_view rest_;
  Dialect dialect_;
  std::size_t depth_ = 0;
};

}  // namespace vktune
