#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "vktune/error.hpp"

namespace vktune {

struct DeviceInfo;

using Variables = std::vector<std::pair<std::string, std::int64_t>>;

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

  void set(Symbol symbol, std::int64_t value);
  void set(const Variables& variables);
  std::optional<std::int64_t> find(Symbol symbol) const;
  const DeviceInfo& device() const { return *device_; }

 private:
  const DeviceInfo* device_;
  std::vector<std::optional<std::int64_t>> values_;
};

/// A manifest's expression: C's operators on checked 64-bit integers. Byte counts pass 2^53, so doubles will not do.
class Expression {
 public:
  /// Throws InputError.
  explicit Expression(std::string text);

  std::int64_t evaluate(const Scope& scope) const { return evaluate(nodes_.size() - 1, scope); }
  bool holds(const Scope& scope) const { return evaluate(scope) != 0; }
  const std::string& text() const { return text_; }
  std::vector<Symbol> symbols() const;

 private:
  class Builder;
  enum class Operation : std::uint8_t;
  struct Node {
    Operation operation{};
    std::vector<std::size_t> operands{};
    std::int64_t number = 0;
    std::optional<Symbol> symbol{};
  };

  std::int64_t evaluate(std::size_t index, const Scope& scope) const;
  std::int64_t apply(Operation operation, std::int64_t left, std::int64_t right) const;

  std::string text_;
  std::vector<Node> nodes_;  // the root is last
};

}  // namespace vktune
