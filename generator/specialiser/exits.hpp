#pragma once

#include "generator/specialiser/variables.hpp"

namespace vktune::specialiser {

/// An operand that is to name a block, once that has begun.
struct Reference {
  Id statement = 0;
  std::size_t operand = 0;
};

/// The constructs that the code is inside, and the branches that leave them. Where those meet, the slots get phis.
class Exits {
 public:
  enum class Kind : std::uint8_t {
    plain,      // a selection's merge, or a loop's continue block; a break passes through it
    breakable,  // a loop or a switch
    implied,    // an inlined call or an unrolled turn, which becomes a switch only if a branch needs one to leave it
  };

  /// A way out, with the variables' values on it.
  struct Edge {
    std::size_t depth;  // of the construct that it leaves last
    Reference branch;
    Slots slots;
  };

  /// What `return_to` needs to undo all that came after.
  struct Mark {
    Id code;
    std::size_t constructs, edges;
    Slots slots;
  };

  Exits(Code& code, Variables& variables) : code_(code), variables_(variables) {}

  /// `target` is the source's label for its end. `merge` is to name that block in the code.
  void open(Kind kind, Id target, Reference merge = {});

  /// Goes on at the end of the innermost construct. False if no branch leads there.
  bool close();

  /// Forgets the innermost construct, and hands over the branches to its end.
  std::vector<Edge> take_edges();

  /// Of the construct that ends there, if the code is inside one.
  std::optional<Kind> kind_of(Id target) const;
  bool is_innermost_end_reached() const;

  /// Ends the current block with a branch there.
  void leave(Id target);

  /// For a branch that has been written.
  void leave_by(Reference branch, Id target);

  /// Begins the block that the reference is to name.
  Id begin_block(Reference reference);

  std::size_t depth() const { return constructs_.size(); }

  /// In statements, with the phis that the open branches may yet need.
  std::size_t code_size() const;

  Mark mark() const { return {code_.end(), constructs_.size(), edges_.size(), variables_.slots()}; }
  void return_to(const Mark& mark);

 private:
  struct Construct {
    Kind kind;
    Id target;
    Reference merge;
    std::size_t first_edge, slots;
  };

  std::optional<std::size_t> depth_of(Id target) const;
  void leave_for(std::size_t depth, Slots slots);
  Reference make_switch(Id start);
  void join(std::vector<Edge>& edges, std::size_t slots);
  bool pass_on(const std::vector<Edge>& edges);

  Code& code_;
  Variables& variables_;
  std::vector<Construct> constructs_;
  std::vector<Edge> edges_;  // that have no block to go to yet
};

}  // namespace vktune::specialiser
