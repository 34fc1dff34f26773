#pragma once

#include <spirv.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "generator/spirv_cross.hpp"

namespace vktune::specialiser {

using Id = std::uint32_t;

struct Operand {
  std::uint32_t word = 0;
  bool is_id = true;
};

constexpr Operand literal(std::uint32_t word) {
  return {.word = word, .is_id = false};
}

struct Statement {
  SpvOp opcode = SpvOpNop;
  Id type = 0;
  Id result = 0;
  std::vector<Operand> operands{};

  std::uint32_t operator[](std::size_t index) const { return operands[index].word; }
};

/// A constant integer or Boolean.
struct Integer {
  std::uint64_t bits;  // zero above the width
  std::uint32_t width;

  std::int64_t as_signed() const { return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width); }
};

/// A parsed shader, with the constants that specialising adds to it.
class Module {
 public:
  /// Nothing if it has an instruction that SPIRV-Tools does not know.
  static std::optional<Module> parse(const Spirv& spirv);

  const Statement& at(std::size_t position) const { return statements_[position]; }
  std::size_t position_of(Id id) const { return positions_[id]; }
  const Statement& definition(Id id) const { return at(position_of(id)); }
  Id bound() const { return static_cast<Id>(positions_.size()); }

  // The statements are the globals, then the functions, then those that were added.
  std::size_t globals_end() const { return globals_end_; }
  std::size_t functions_end() const { return functions_end_; }
  std::size_t size() const { return statements_.size(); }

  /// The functions that are not inlined: the entry point, and those that an instruction calls back.
  std::vector<Id> roots() const;

  bool is_constant(Id id) const;
  bool is_standard_library(Id set) const { return set == standard_library_; }
  std::optional<Integer> integer(Id id) const;

  /// Whether `constant` takes it: bool, or an integer of 32 or 64 bits. A device may only store the narrower ones.
  bool can_be_constant(Id type) const;

  /// How many components, columns, elements or members a type has. 0 for any other type, and for an unknown length.
  std::uint32_t count_parts(Id type) const;
  Id part_type(Id type, std::size_t index) const;

  /// The id of an equal declaration, which is added if there is none.
  Id declare(SpvOp opcode, Id type, std::vector<Operand> operands = {});
  Id constant(Id type, std::uint64_t bits);
  Id undefined(Id type) { return declare(SpvOpUndef, type); }

 private:
  void add(Statement statement);
  void index_globals();

  std::deque<Statement> statements_;
  std::vector<std::size_t> positions_;
  std::unordered_map<std::u32string, Id> declared_;
  std::size_t globals_end_ = 0, functions_end_ = 0;
  Id standard_library_ = 0;
};

}  // namespace vktune::specialiser
