#include "generator/specialiser/walker.hpp"

#include <utility>

namespace vktune::specialiser {

Walker::Walker(Code& code, Findings& findings)
    : code_(code),
      module_(code.module()),
      findings_(findings),
      variables_(code, findings.in_memory),
      exits_(code, variables_),
      values_(module_.bound()) {
  for (Id id = 0; id < values_.size(); ++id) values_[id].id = id;
}

void Walker::write_root(Id function, bool holds_private_variables) {
  frame_ = {.function = function};
  code_.add(SpvOpLabel);
  for (const VariableKey& key : findings_.in_memory) {
    const Statement& variable = module_.definition(key.second);
    if (variable[0] == SpvStorageClassFunction)
      addresses_[key] = code_.add({SpvOpVariable, variable.type, variable.result, {variable.operands[0]}});
  }
  for (std::size_t position = 0; holds_private_variables && position < module_.globals_end(); ++position) {
    const Statement& global = module_.at(position);
    if (global.opcode == SpvOpVariable && global[0] == SpvStorageClassPrivate &&
        !findings_.in_memory.contains({0, global.result}))
      declare(global);
  }
  walk_function();
}

void Walker::walk_function() {
  Id entry = 0;
  for (std::size_t position = module_.position_of(frame_.function); module_.at(position).opcode != SpvOpFunctionEnd;
       ++position) {
    const Statement& statement = module_.at(position);
    if (statement.opcode == SpvOpLabel && entry == 0) entry = statement.result;
    if (statement.opcode == SpvOpPhi) phi_slots_[statement.result] = variables_.push_slot(statement.type);
  }
  walk(entry);
}

Id Walker::value_of(Id id) {
  const Value& value = values_[id];
  if (!value.place) return value.id;
  variables_.send_to_memory(value.place->variable);
  return code_.module().undefined(module_.definition(id).type);
}

void Walker::declare(const Statement& variable) {
  const VariableKey key{frame_.chain, variable.result};
  const bool is_initialised = variable.operands.size() > 1;
  if (const auto address = addresses_.find(key); address != addresses_.end()) {
    values_[variable.result] = {.id = address->second};
    if (is_initialised) code_.add(SpvOpStore, {{address->second}, variable.operands[1]});
    return;
  }
  const Place place = variables_.push(key, module_.definition(variable.type)[1]);
  values_[variable.result] = {.place = place};
  spend(variables_.slots().size() - place.slot);
  if (is_initialised) variables_.store(place, variable[1]);
}

/// False unless it goes through a pointer into the slots.
bool Walker::access(const Statement& statement) {
  const SpvOp opcode = statement.opcode;
  if (opcode != SpvOpLoad && opcode != SpvOpStore && opcode != SpvOpAccessChain) return false;
  std::optional<Place> place = values_[statement[0]].place;
  if (!place) return false;
  if (opcode != SpvOpAccessChain && !place->is_outside) spend(variables_.count_slots(place->type) - 1);
  if (opcode == SpvOpLoad) {
    values_[statement.result] = {.id = variables_.load(*place)};
  } else if (opcode == SpvOpStore) {
    variables_.store(*place, value_of(statement[1]));
  } else {
    for (std::size_t i = 1; i < statement.operands.size(); ++i)
      place = variables_.element(*place, value_of(statement[i]));
    values_[statement.result] = {.place = place};
  }
  return true;
}

/// Only code that never runs may have them, but SPIR-V forbids them as constants even there.
void Walker::zero_negative_indices(Statement& chain) {
  if (module_.definition(chain.type)[0] == SpvStorageClassPhysicalStorageBuffer) return;
  for (Operand& index : chain.operands) {
    const std::optional<Integer> known = code_.integer(index.word);
    if (!known || known->as_signed() >= 0) continue;
    const Id type = module_.definition(index.word).type;
    if (module_.definition(type)[1] != 0) index.word = code_.module().declare(SpvOpConstantNull, type);
  }
}

void Walker::execute(const Statement& statement) {
  if (statement.opcode == SpvOpVariable) {
    declare(statement);
  } else if (statement.opcode == SpvOpPhi) {
    values_[statement.result] = {.id = variables_.slots()[phi_slots_[statement.result]]};
  } else if (!access(statement)) {
    Statement copy = statement;
    for (Operand& operand : copy.operands) {
      if (operand.is_id) operand.word = value_of(operand.word);
    }
    if (copy.opcode == SpvOpAccessChain) zero_negative_indices(copy);
    values_[statement.result] = {.id = code_.evaluate(std::move(copy))};
  }
}

/// False if it never returns.
bool Walker::call(const Statement& statement) {
  const std::size_t start = module_.position_of(statement[0]);
  for (std::size_t i = 1; i < statement.operands.size(); ++i)
    values_[module_.at(start + i).result] = values_[statement[i]];
  const auto next_chain = static_cast<std::uint32_t>(findings_.chains.size() + 1);
  const std::uint32_t chain = findings_.chains.try_emplace({frame_.chain, statement.result}, next_chain).first->second;
  const Frame caller = std::exchange(frame_, {statement[0], chain, variables_.push_slot(statement.type)});
  exits_.open(Exits::Kind::implied, frame_.function);
  walk_function();
  frame_ = caller;
  if (!exits_.close()) return false;
  values_[statement.result] = {.id = variables_.slots().back()};
  variables_.slots().pop_back();
  return true;
}

}  // namespace vktune::specialiser
