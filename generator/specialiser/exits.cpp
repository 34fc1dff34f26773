#include "generator/specialiser/exits.hpp"

#include <algorithm>
#include <map>

namespace vktune::specialiser {

void Exits::open(Kind kind, Id target, Reference merge) {
  if (kind == Kind::implied) {
    merge.statement = code_.end();
    for (int i = 0; i < 3; ++i) code_.add(SpvOpNop);  // for make_switch
  }
  constructs_.push_back({kind, target, merge, edges_.size(), variables_.slots().size()});
}

std::optional<std::size_t> Exits::depth_of(Id target) const {
  for (std::size_t depth = constructs_.size(); depth-- > 0;) {
    if (constructs_[depth].target == target) return depth;
  }
  return std::nullopt;
}

std::optional<Exits::Kind> Exits::kind_of(Id target) const {
  const std::optional<std::size_t> depth = depth_of(target);
  return depth ? std::optional(constructs_[*depth].kind) : std::nullopt;
}

bool Exits::is_innermost_end_reached() const {
  return std::ranges::count(std::span(edges_).subspan(constructs_.back().first_edge), constructs_.size() - 1,
                            &Edge::depth) > 0;
}

std::size_t Exits::code_size() const {
  constexpr std::size_t kLeastForAnEdge = 16;  // keeps a phi within the 65535 words of an instruction
  return code_.end() - Code::kLocal + (edges_.size() * (kLeastForAnEdge + variables_.slots().size()));
}

void Exits::leave_for(std::size_t depth, Slots slots) {
  edges_.push_back({depth, {code_.add(SpvOpBranch, {{}})}, std::move(slots)});
}

void Exits::leave(Id target) {
  leave_for(*depth_of(target), std::move(variables_.slots()));
}

void Exits::leave_by(Reference branch, Id target) {
  edges_.push_back({*depth_of(target), branch, variables_.slots()});
}

Id Exits::begin_block(Reference reference) {
  return code_.at(reference.statement).operands[reference.operand].word = code_.add(SpvOpLabel);
}

void Exits::return_to(const Mark& mark) {
  code_.drop_from(mark.code);
  constructs_.resize(mark.constructs);
  edges_.resize(mark.edges);
  variables_.slots() = mark.slots;
}

std::vector<Exits::Edge> Exits::take_edges() {
  const auto inner = edges_.begin() + static_cast<std::ptrdiff_t>(constructs_.back().first_edge);
  constructs_.pop_back();
  const auto is_own = [&](const Edge& edge) { return edge.depth == constructs_.size(); };
  std::vector<Edge> taken;
  std::copy_if(std::make_move_iterator(inner), std::make_move_iterator(edges_.end()), std::back_inserter(taken),
               is_own);
  edges_.erase(std::remove_if(inner, edges_.end(), is_own), edges_.end());
  return taken;
}

/// One with only a default, whose purpose is that a break can leave it.
Reference Exits::make_switch(Id start) {
  Module& module = code_.module();
  const Id zero = module.constant(module.declare(SpvOpTypeInt, 0, {literal(32), literal(0)}), 0);
  code_.at(start) = {.opcode = SpvOpSelectionMerge, .operands = {{}, literal(SpvSelectionControlMaskNone)}};
  code_.at(start + 1) = {.opcode = SpvOpSwitch, .operands = {{zero}, {start + 2}}};
  code_.at(start + 2) = {.opcode = SpvOpLabel};
  return {start};
}

bool Exits::close() {
  Construct construct = constructs_.back();
  std::vector<Edge> edges = take_edges();
  if (construct.kind == Kind::implied) {
    if (edges.empty()) return false;
    if (edges.size() == 1 && edges[0].branch.statement == code_.end() - 1) {
      code_.drop_from(edges[0].branch.statement);
      variables_.slots() = std::move(edges[0].slots);
      variables_.slots().resize(construct.slots);
      return true;
    }
    construct.merge = make_switch(construct.merge.statement);
  }
  if (construct.kind != Kind::plain) {
    // A branch can leave only one of these at a time, so those that go further stop here first.
    std::ranges::move(std::span(edges_).subspan(construct.first_edge), std::back_inserter(edges));
    edges_.resize(construct.first_edge);
  }
  const Id label = begin_block(construct.merge);
  if (edges.empty()) {
    if (construct.kind != Kind::plain) code_.add(SpvOpUnreachable);
    return false;
  }
  for (const Edge& edge : edges) code_.at(edge.branch.statement).operands[edge.branch.operand].word = label;
  join(edges, construct.slots);
  return pass_on(edges);
}

void Exits::join(std::vector<Edge>& edges, std::size_t slots) {
  Slots joined(slots);
  for (std::size_t slot = 0; slot < slots; ++slot) {
    joined[slot] = edges[0].slots[slot];
    if (std::ranges::all_of(edges, [&](const Edge& edge) { return edge.slots[slot] == joined[slot]; })) continue;
    Statement phi{.opcode = SpvOpPhi, .type = variables_.type_of(slot)};
    for (const Edge& edge : edges)
      phi.operands.insert(phi.operands.end(), {{edge.slots[slot]}, {edge.branch.statement}});
    joined[slot] = code_.add(std::move(phi));
  }
  variables_.slots() = std::move(joined);
}

/// Sends on the edges that only stopped here. False if there were no others.
bool Exits::pass_on(const std::vector<Edge>& edges) {
  std::map<std::size_t, Id> came_for;  // by depth, whether the invocation is on its way there
  for (const Edge& edge : edges) came_for.emplace(edge.depth, 0);
  const std::size_t innermost = came_for.rbegin()->first;
  came_for.erase(innermost);
  Module& module = code_.module();
  for (auto& [depth, flag] : came_for) {
    Statement phi{.opcode = SpvOpPhi, .type = module.declare(SpvOpTypeBool, 0)};
    for (const Edge& edge : edges)
      phi.operands.insert(phi.operands.end(),
                          {{module.constant(phi.type, edge.depth == depth)}, {edge.branch.statement}});
    flag = code_.add(std::move(phi));
  }
  for (const auto& [depth, flag] : came_for) {
    const Id merge = code_.add(SpvOpSelectionMerge, {{}, literal(SpvSelectionControlMaskNone)});
    const Id branch = code_.add(SpvOpBranchConditional, {{flag}, {}, {}});
    begin_block({branch, 1});
    leave_for(depth, variables_.slots());
    code_.at(merge).operands[0].word = begin_block({branch, 2});
  }
  if (innermost == constructs_.size()) return true;
  leave_for(innermost, std::move(variables_.slots()));
  return false;
}

}  // namespace vktune::specialiser
