#pragma once

#include <vector>

#include "generator/bounds.hpp"
#include "generator/search_space.hpp"

namespace vktune {

/// Tells from a template's leading parameters that a condition must fail, whatever values the others take. Without it,
/// a condition on all parameters, such as a limit on their product, would be tried on every config.
class Lookahead {
 public:
  /// The template must outlive it.
  Lookahead(const SearchSpace& space, const Template& kernel, Admit admit);

  /// Such a condition, if it finds one. The scope has the first `depth` parameters, and the values of their stages.
  const Expression* find_doomed(std::size_t depth, const Scope& scope);

 private:
  /// What a stage adds: a parameter, with its range; a value; or a condition, which has no symbol.
  struct Step {
    std::size_t stage = 0;
    std::optional<Symbol> symbol{};
    const Expression* expression = nullptr;
    Range range{};
  };

  std::vector<Step> steps_;
  std::vector<std::optional<Range>> open_;  // the ranges of the names that have no value yet, by symbol
};

}  // namespace vktune
