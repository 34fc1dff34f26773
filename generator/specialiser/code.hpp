#pragma once

#include "generator/specialiser/module.hpp"

namespace vktune::specialiser {

/// The body of a specialised function, as it is written. A statement's id is its position, with kLocal set. Its
/// `result` is that of the statement that it came from, whose decorations it takes. A phi names the branch that leads
/// to it, and not that branch's block.
class Code {
 public:
  static constexpr Id kLocal = Id{1} << 31U;
  static bool is_local(Id id) { return (id & kLocal) != 0; }

  explicit Code(Module& module) : module_(&module) {}

  Module& module() const { return *module_; }
  Id end() const { return kLocal | static_cast<Id>(statements_.size()); }
  Statement& at(Id local) { return statements_[local - kLocal]; }
  const Statement& definition(Id id) const { return is_local(id) ? statements_[id - kLocal] : module_->definition(id); }
  std::optional<Integer> integer(Id id) const { return is_local(id) ? std::nullopt : module_->integer(id); }

  Id add(Statement statement);
  Id add(SpvOp opcode, std::vector<Operand> operands = {}) { return add({opcode, 0, 0, std::move(operands)}); }
  void drop_from(Id local) { statements_.resize(local - kLocal); }

  /// Gives a value that is already there if it can, or a constant. Floats are left to the driver, so none changes.
  Id evaluate(Statement statement);

  Id construct(Id type, std::vector<Operand> parts);
  Id extract(Id whole, std::uint32_t index);
  Id insert(Id vector, std::uint32_t index, Id component);

 private:
  bool is_constant(Id id) const { return !is_local(id) && module_->is_constant(id); }
  bool lists_its_parts(const Statement& whole) const;
  std::optional<Id> simplified(const Statement& statement);
  std::optional<Id> without_neutral_operand(const Statement& statement) const;
  std::optional<Id> folded(const Statement& statement);

  Module* module_;
  std::deque<Statement> statements_;
};

}  // namespace vktune::specialiser
