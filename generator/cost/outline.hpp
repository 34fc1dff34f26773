#pragma once

// What the cost model is told of a config on a call. All of it comes from the manifest, so nothing is compiled.

#include <array>
#include <set>
#include <string>
#include <vector>

#include "generator/search_space.hpp"

namespace vktune {

/// A time is the sum of these, each an amount times its price.
enum CostTerm : std::uint8_t { kLaunches, kArithmetic, kMemory, kTermCount };
using Terms = std::array<float, kTermCount>;

/// About the logarithm of 1 + |value|, to base 2. Whole numbers reach the networks in this form.
float magnitude(std::int64_t value);

struct Outline {
  Terms amounts{};            // logarithms: of the passes, and of the busiest core's work and bytes
  std::vector<float> inputs;  // what the prices depend on
  double waves = 0;           // workgroups for each core
  double workspace_bytes = 0;
};

/// An input's name, without what is particular to its template.
std::string_view kind_of_input(std::string_view name);

/// Those of a template's expressions that an outline needs, and that decide whether a config is admitted.
/// The template must outlive it.
class OutlineRecipe {
 public:
  explicit OutlineRecipe(const Template& kernel);

  /// One for each input. They change if an edit of the manifest changes what an input means.
  std::vector<std::string> input_names() const;

  /// Those of the call and the device that its load and its inputs depend on.
  std::set<std::string> variables() const;

 private:
  friend class Outliner;

  enum class Role : std::uint8_t { value, constraint, worthwhile, workspace, pass, load, input };

  using Steps = std::vector<std::uint64_t>;  // a bit for each

  struct Step {
    Role role;
    Expression expression;
    std::optional<Symbol> symbol{};  // of a value or a workspace
  };

  const Template* kernel_;
  std::vector<Step> steps_;  // the first three roles as they depend on each other, and then the others in order
  std::vector<ParameterSet> sources_;
  std::vector<Steps> dependents_;  // of each parameter
  Steps all_;
  Steps heuristics_;
};

/// Makes the outlines of one template's configs for one call. A first selection looks at dozens, so each repeats only
/// the steps that depend on a parameter that has changed. The recipe and the space must outlive it.
class Outliner {
 public:
  Outliner(const OutlineRecipe& recipe, const SearchSpace& space);

  /// Returns false if the config is not admitted. A value that only its shaders need may still overflow.
  bool draw(const Config& config, Admit admit, Outline& outline);

  /// Whether the condition that refused the last config depends on this parameter.
  bool may_blame(std::size_t parameter) const { return (blamed_ >> parameter & 1U) != 0; }

 private:
  struct Load;

  bool evaluate(const Config& config, Admit admit);
  Load gather(std::vector<float>& inputs) const;
  double largest_grid() const;

  const OutlineRecipe* recipe_;
  const SearchSpace* space_;
  bool is_eligible_;
  double flops_;
  double bytes_;
  Scope scope_;
  std::vector<std::int64_t> parameters_;
  std::vector<std::int64_t> results_;  // of each step
  OutlineRecipe::Steps stale_;
  OutlineRecipe::Steps failed_;  // the conditions that did not hold, when they were last evaluated
  ParameterSet blamed_ = 0;
};

}  // namespace vktune
