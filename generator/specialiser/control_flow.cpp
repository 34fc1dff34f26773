// The members of Walker that follow branches and loops.

#include <utility>

#include "generator/specialiser/walker.hpp"

namespace vktune::specialiser {
namespace {

using Kind = Exits::Kind;

constexpr std::size_t kMostTurns = 1024;
constexpr std::size_t kMostSteps = 4'000'000;
constexpr std::size_t kMostStepsOfAllWalks = 10'000'000;
constexpr std::size_t kMostUnrolledSize = 250'000;
constexpr std::size_t kMostSize = 500'000;
constexpr std::size_t kMostDepth = 1000;  // SPIR-V allows 1023
constexpr std::size_t kSlotsOfAStep = 64;

}  // namespace

/// Without it, no loop is unrolled or walked twice.
bool Walker::has_fuel() const {
  return steps_ < kMostSteps;
}

void Walker::spend(std::size_t steps) {
  steps_ += steps;
  findings_.steps += steps;
  if (findings_.steps > kMostStepsOfAllWalks || exits_.code_size() > kMostSize || exits_.depth() > kMostDepth)
    throw TooLarge();
}

/// Until control leaves the innermost construct.
void Walker::walk(Id label) {
  while (label != 0 && !exits_.kind_of(label)) label = walk_block(label);
  if (label != 0) exits_.leave(label);
}

Id Walker::walk_block(Id label) {
  spend(variables_.slots().size() / kSlotsOfAStep);  // a branch may copy them
  for (std::size_t position = module_.position_of(label) + 1;; ++position, spend(1)) {
    const Statement& statement = module_.at(position);
    switch (statement.opcode) {
      case SpvOpSelectionMerge: {
        const Statement& branch = module_.at(position + 1);
        return branch.opcode == SpvOpSwitch ? choose_case(label, statement, branch) : select(label, statement, branch);
      }
      case SpvOpLoopMerge: {
        const Id first = module_.at(position + 1)[0];
        const std::optional<Id> next = unroll(label, statement, first);
        return next ? *next : keep_loop(label, statement, first);
      }
      case SpvOpBranch:
      case SpvOpBranchConditional:
      case SpvOpReturn:
      case SpvOpReturnValue:
      case SpvOpUnreachable:
        return finish(label, statement);
      case SpvOpFunctionCall:
        if (!call(statement)) return 0;
        break;
      default:
        execute(statement);
    }
  }
}

/// Gives the block's phis their values.
Id Walker::take_branch(Id from, Id target) {
  for (std::size_t position = module_.position_of(target) + 1; module_.at(position).opcode == SpvOpPhi; ++position) {
    const Statement& phi = module_.at(position);
    for (std::size_t i = 0; i < phi.operands.size(); i += 2) {
      if (phi[i + 1] == from) variables_.slots()[phi_slots_[phi.result]] = value_of(phi[i]);
    }
  }
  return target;
}

Id Walker::finish(Id label, const Statement& terminator) {
  if (terminator.opcode == SpvOpBranch) return take_branch(label, terminator[0]);
  if (terminator.opcode == SpvOpBranchConditional) return test_loop(terminator);
  if (terminator.opcode == SpvOpUnreachable || frame_.chain == 0) {
    execute(terminator);
    return 0;
  }
  if (terminator.opcode == SpvOpReturnValue) variables_.slots()[frame_.result_slot] = value_of(terminator[0]);
  return frame_.function;
}

Id Walker::select(Id label, const Statement& merge, const Statement& branch) {
  const Id condition = value_of(branch[0]);
  if (const std::optional<Integer> known = code_.integer(condition))
    return take_branch(label, branch[known->bits != 0 ? 1 : 2]);
  const Id new_merge = code_.add(merge);
  const Id new_branch = code_.add(SpvOpBranchConditional, {{condition}, {}, {}});
  Slots before = variables_.slots();
  exits_.open(Kind::plain, merge[0], {new_merge});
  exits_.begin_block({new_branch, 1});
  walk(take_branch(label, branch[1]));
  variables_.slots() = std::move(before);
  const Id otherwise = exits_.begin_block({new_branch, 2});
  if (!exits_.is_innermost_end_reached()) {
    // The second arm then follows the selection, so there is never a merge block that nothing reaches.
    exits_.take_edges();
    code_.at(new_merge).operands[0].word = otherwise;
    return take_branch(label, branch[2]);
  }
  walk(take_branch(label, branch[2]));
  exits_.close();
  return merge[0];
}

/// A case that falls through gets a copy of the next.
Id Walker::choose_case(Id label, const Statement& merge, const Statement& branch) {
  const Id selector = value_of(branch[0]);
  if (const std::optional<Integer> known = code_.integer(selector); known && known->width == 32) {
    Id target = branch[1];
    for (std::size_t i = 2; i < branch.operands.size(); i += 2) {
      if (branch[i] == known->bits) target = branch[i + 1];
    }
    exits_.open(Kind::implied, merge[0]);
    walk(take_branch(label, target));
    return exits_.close() ? merge[0] : 0;
  }
  exits_.open(Kind::breakable, merge[0], {code_.add(merge)});
  const Id new_branch = code_.add(branch);
  code_.at(new_branch).operands[0].word = selector;
  const Slots before = variables_.slots();
  std::unordered_map<Id, Id> blocks;
  for (std::size_t i = 1; i < branch.operands.size(); ++i) {
    if (!branch.operands[i].is_id) continue;
    if (const auto block = blocks.find(branch[i]); block != blocks.end()) {
      code_.at(new_branch).operands[i].word = block->second;
      continue;
    }
    variables_.slots() = before;
    blocks[branch[i]] = exits_.begin_block({new_branch, i});
    walk(take_branch(label, branch[i]));
  }
  return exits_.close() ? merge[0] : 0;
}

/// Its first target is the loop's body or header, and its second the loop's end.
Id Walker::test_loop(const Statement& branch) {
  const Id condition = value_of(branch[0]);
  const std::optional<Integer> known = code_.integer(condition);
  const bool is_unrolled = exits_.kind_of(branch[2]) == Kind::implied;
  const bool is_back_edge = exits_.kind_of(branch[1]).has_value();  // which a loop must have, even if never taken
  if (known && (is_unrolled || !is_back_edge)) return branch[known->bits != 0 ? 1 : 2];
  if (is_unrolled) {
    has_unknown_test_ = true;
    return 0;
  }
  const Id new_branch = code_.add(SpvOpBranchConditional, {{condition}, {}, {}});
  exits_.leave_by({new_branch, 2}, branch[2]);
  if (is_back_edge) {
    exits_.leave_by({new_branch, 1}, branch[1]);
    return 0;
  }
  exits_.begin_block({new_branch, 1});
  return branch[1];
}

/// Nothing, and no code, unless the loop asks for it, its test is known in every turn, and it is not too large.
std::optional<Id> Walker::unroll(Id header, const Statement& merge, Id first) {
  if ((merge[2] & SpvLoopControlUnrollMask) == 0) return std::nullopt;
  const Exits::Mark start = exits_.mark();
  exits_.open(Kind::implied, merge[0]);
  for (std::size_t turn = 0; turn <= kMostTurns && has_fuel() && exits_.code_size() < kMostUnrolledSize; ++turn) {
    exits_.open(Kind::implied, header);
    exits_.open(Kind::implied, merge[1]);
    walk(first);
    if (!has_unknown_test_ && exits_.close()) walk(merge[1]);
    if (std::exchange(has_unknown_test_, false)) break;
    if (!exits_.close()) return exits_.close() ? merge[0] : 0;
  }
  exits_.return_to(start);
  return std::nullopt;
}

/// A slot keeps its value in the loop, and so a constant stays known, until a walk shows that the loop changes it.
Id Walker::keep_loop(Id header, const Statement& merge, Id first) {
  const Exits::Mark start = exits_.mark();
  std::vector<bool> varies(start.slots.size());
  while (true) {
    if (!has_fuel()) varies.assign(varies.size(), true);
    if (try_loop(header, merge, first, varies)) break;
    exits_.return_to(start);
  }
  if (exits_.close()) return merge[0];
  if (frame_.chain == 0 || code_.at(code_.end() - 1).opcode != SpvOpUnreachable) return 0;
  // It never ends. The call may be in another loop's increment, where all paths must seem to lead to the back edge.
  code_.drop_from(code_.end() - 1);
  variables_.slots() = start.slots;
  return frame_.function;
}

/// Writes all but the loop's end. False if it has found more slots that vary.
bool Walker::try_loop(Id header, const Statement& merge, Id first, std::vector<bool>& varies) {
  const Id entry = code_.add(SpvOpBranch, {{}});
  const Id new_header = exits_.begin_block({entry});
  for (std::size_t slot = 0; slot < varies.size(); ++slot) {
    Id& value = variables_.slots()[slot];
    if (varies[slot]) value = code_.add({SpvOpPhi, variables_.type_of(slot), 0, {{value}, {entry}}});
  }
  const Slots at_header = variables_.slots();
  const Id new_merge = code_.add(merge);
  exits_.begin_block({code_.add(SpvOpBranch, {{}})});
  exits_.open(Kind::breakable, merge[0], {new_merge, 0});
  exits_.open(Kind::plain, header);
  exits_.open(Kind::plain, merge[1], {new_merge, 1});
  walk(first);
  const bool goes_on = exits_.close();
  if (!goes_on) variables_.slots() = at_header;
  walk(goes_on ? merge[1] : header);

  bool is_settled = true;
  for (const Exits::Edge& back : exits_.take_edges()) {
    code_.at(back.branch.statement).operands[back.branch.operand].word = new_header;
    for (std::size_t slot = 0; slot < varies.size(); ++slot) {
      if (varies[slot]) {
        std::vector<Operand>& phi = code_.at(at_header[slot]).operands;
        phi.insert(phi.end(), {{back.slots[slot]}, {back.branch.statement}});
      } else if (back.slots[slot] != at_header[slot]) {
        varies[slot] = true;
        is_settled = false;
      }
    }
  }
  return is_settled;
}

}  // namespace vktune::specialiser
