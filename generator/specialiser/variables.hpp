#pragma once

#include <set>

#include "generator/specialiser/code.hpp"

namespace vktune::specialiser {

/// A variable of the source, with a number for the chain of calls that led to its function.
using VariableKey = std::pair<std::uint32_t, Id>;

/// The value that each scalar, vector or address in the variables has at one point of the code.
using Slots = std::vector<Id>;

/// A pointer into a variable that is held in slots.
struct Place {
  VariableKey variable{};
  Id type = 0;  // of what it points to; with `component`, of that vector
  std::size_t slot = 0;
  Id component = 0;
  bool is_outside = false;  // past an array's end, where only code that never runs may go
};

/// Holds variables as values, so that their loads and stores leave no code. The slots are a stack.
class Variables {
 public:
  /// `in_memory` gets each variable that turns out to need an address. The code is then of no use.
  Variables(Code& code, std::set<VariableKey>& in_memory) : code_(code), in_memory_(in_memory) {}

  Slots& slots() { return slots_; }
  Id type_of(std::size_t slot) const { return types_[slot]; }
  std::size_t count_slots(Id type);

  /// One undefined slot, for a value of any type.
  std::size_t push_slot(Id type);
  Place push(VariableKey variable, Id type);

  Place element(Place place, Id index);
  Id load(const Place& place);
  void store(const Place& place, Id value);
  void send_to_memory(VariableKey variable) { in_memory_.insert(variable); }

 private:
  bool is_leaf(Id type) const;
  void push_leaves(Id type);
  Id load_whole(Id type, std::size_t& slot);
  void store_whole(Id type, std::size_t& slot, Id value);

  Code& code_;
  std::set<VariableKey>& in_memory_;
  Slots slots_;
  std::vector<Id> types_;
  std::unordered_map<Id, std::size_t> slot_counts_;
};

}  // namespace vktune::specialiser
