#pragma once

#include <exception>
#include <map>

#include "generator/specialiser/exits.hpp"

namespace vktune::specialiser {

/// What the walks of one module learn, and share.
struct Findings {
  std::set<VariableKey> in_memory;
  std::map<std::pair<std::uint32_t, Id>, std::uint32_t> chains;  // of calls, by the caller's chain and the last call
  std::size_t steps = 0;
};

/// A walk would take too long or write too much, even with loops left rolled.
struct TooLarge : std::exception {};

/// Runs a function as far as its values are known, and writes the code for the rest. It takes glslang's forms of
/// control flow. If the walk adds to `in_memory`, it must be done again.
class Walker {
 public:
  Walker(Code& code, Findings& findings);

  /// Private variables can be held as values only if no other root shares them.
  void write_root(Id function, bool holds_private_variables);

 private:
  /// What an id of the source stands for at present.
  struct Value {
    Id id = 0;
    std::optional<Place> place{};
  };

  /// The function that is being walked.
  struct Frame {
    Id function = 0;
    std::uint32_t chain = 0;
    std::size_t result_slot = 0;
  };

  // walker.cpp: statements and calls.
  Id value_of(Id id);
  void execute(const Statement& statement);
  void declare(const Statement& variable);
  void zero_negative_indices(Statement& chain);
  bool access(const Statement& statement);
  bool call(const Statement& statement);
  void walk_function();

  // control_flow.cpp. Those that return a label give the block to go on with, or 0 if control has left.
  void walk(Id label);
  Id walk_block(Id label);
  Id take_branch(Id from, Id target);
  Id finish(Id label, const Statement& terminator);
  Id select(Id label, const Statement& merge, const Statement& branch);
  Id choose_case(Id label, const Statement& merge, const Statement& branch);
  Id test_loop(const Statement& branch);
  std::optional<Id> unroll(Id header, const Statement& merge, Id first);
  Id keep_loop(Id header, const Statement& merge, Id first);
  bool try_loop(Id header, const Statement& merge, Id first, std::vector<bool>& varies);
  bool has_fuel() const;
  void spend(std::size_t steps);

  Code& code_;
  const Module& module_;
  Findings& findings_;
  Variables variables_;
  Exits exits_;
  std::vector<Value> values_;
  std::map<VariableKey, Id> addresses_;
  std::unordered_map<Id, std::size_t> phi_slots_;
  Frame frame_;
  std::size_t steps_ = 0;
  bool has_unknown_test_ = false;  // of the loop that is being unrolled
};

}  // namespace vktune::specialiser
