#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "vktune/error.hpp"
#include "vktune/precision.hpp"

namespace vktune {

struct DeviceInfo;

using Variables = std::vector<std::pair<std::string, std::int64_t>>;

/// The terms of 8 bits into which the matrix units split an f32 operand, and the products of two that then count.
constexpr std::int64_t bf16_terms(Precision precision) {
  return precision == Precision::highest ? 3 : 1 + std::int64_t{precision == Precision::high};
}
constexpr std::int64_t term_products(std::int64_t terms) {
  return terms * (terms + 1) / 2;
}

/// An overflow or a division by zero. A config whose expressions do this is illegal for the problem.
class ArithmeticError : public Error {
 public:
  using Error::Error;
};

/// An interned name, so that a search looks variables up by index.
class Symbol {
 public:
  explicit Symbol(std::string_view name);
  std::string name() const;
  std::size_t index() const { return index_; }
  bool operator==(const Symbol&) const = default;

 private:
  std::size_t index_ = 0;
};

/// The variables of an evaluation, and the device that functions such as has_matrix ask.
class Scope {
 public:
  /// Starts with the device's variables and the dtype constants. The device must outlive the scope.
  explicit Scope(const DeviceInfo& device);

  void set(Symbol symbol, std::int64_t value) {
    values_[(has(symbol) ? places_[symbol.index()] : add(symbol)) - 1] = value;
  }
  void set(const Variables& variables);
  std::optional<std::int64_t> find(Symbol symbol) const {
    return has(symbol) ? std::optional(values_[places_[symbol.index()] - 1]) : std::nullopt;
  }
  const DeviceInfo& device() const { return *device_; }

 private:
  bool has(Symbol symbol) const { return symbol.index() < places_.size() && places_[symbol.index()] != 0; }
  std::uint32_t add(Symbol symbol);

  // A search copies a scope for every config, and few of all symbols have a value in it.
  const DeviceInfo* device_;
  std::vector<std::uint32_t> places_;  // of each symbol's value, from 1; 0 if it has none
  std::vector<std::int64_t> values_;
};

/// A function that a manifest defines. One with no parameters is a constant.
struct NamedFormula {
  std::vector<std::string> parameters;
  std::string body;

  bool operator==(const NamedFormula&) const = default;
};

/// The constants and functions that an expression may use.
using Vocabulary = std::map<std::string, NamedFormula, std::less<>>;

/// A manifest's expression: C's operators on checked 64-bit integers. Byte counts pass 2^53, so doubles will not do.
class Expression {
 public:
  // clang-format off
  enum class Operation : std::uint8_t {
    number, variable, choose, either, both, equal, unequal, at_most, at_least, less, greater,
    add, subtract, multiply, divide, remainder,
    min, max, ceil_div, round_up, floor_pow2, reciprocal, size_of, has_matrix, has_tensor, bf16_terms, term_products,
  };
  // clang-format on

  struct Node {
    Operation operation{};
    std::array<std::uint16_t, 5> operands{};  // earlier nodes
    std::size_t steps = 1;                    // the most that evaluating it takes
    std::int64_t number = 0;
    std::optional<Symbol> symbol{};
  };

  /// Expands the constants and functions that it uses. Throws InputError.
  explicit Expression(std::string text, const Vocabulary& vocabulary = {});

  static bool is_built_in(std::string_view function);

  std::int64_t evaluate(const Scope& scope) const;
  bool holds(const Scope& scope) const { return evaluate(scope) != 0; }
  /// Nothing if it overflows or divides by zero.
  std::optional<std::int64_t> try_evaluate(const Scope& scope) const;
  const std::string& text() const { return text_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  std::size_t root() const { return root_; }
  std::vector<Symbol> symbols() const;

  /// For hashes: what it computes, whatever its spacing and the names of its constants and functions.
  std::string meaning() const;

 private:
  class Builder;
  class Evaluator;

  std::string text_;
  std::vector<Node> nodes_;
  std::size_t root_ = 0;
};

}  // namespace vktune
