#include "generator/lookahead.hpp"

#include <algorithm>

namespace vktune {

Lookahead::Lookahead(const SearchSpace& space, const Template& kernel, Admit admit) {
  for (std::size_t stage = 1; stage < kernel.stages.size(); ++stage) {
    const Parameter& parameter = kernel.parameters[stage - 1];
    const std::span<const std::int64_t> values = space.values_of(parameter);
    const Range range = values.empty() ? Range() : Range{std::ranges::min(values), std::ranges::max(values)};
    steps_.push_back({.stage = stage, .symbol = parameter.symbol, .range = range});
    for (const Definition& value : kernel.stages[stage].values)
      steps_.push_back({.stage = stage, .symbol = value.symbol, .expression = &value.expression});
    const auto add_condition = [&](const Expression& each) { steps_.push_back({.stage = stage, .expression = &each}); };
    std::ranges::for_each(kernel.stages[stage].constraints, add_condition);
    if (admit == Admit::worthwhile) std::ranges::for_each(kernel.stages[stage].worthwhile, add_condition);
  }
  for (const Step& step : steps_) {
    if (step.symbol) open_.resize(std::max(open_.size(), step.symbol->index() + 1));
  }
}

const Expression* Lookahead::find_doomed(std::size_t depth, const Scope& scope) {
  const RangeOfName range_of = [&](Symbol symbol) {
    if (symbol.index() < open_.size() && open_[symbol.index()]) return *open_[symbol.index()];
    const std::optional<std::int64_t> value = scope.find(symbol);
    return value ? Range{*value, *value} : Range();
  };
  for (const Step& step : steps_) {
    std::optional<Range> range;
    if (step.stage > depth) range = step.expression != nullptr ? bounds_of(*step.expression, range_of) : step.range;
    if (step.symbol) open_[step.symbol->index()] = range;
    if (!step.symbol && range && range->is_zero()) return step.expression;
  }
  return nullptr;
}

}  // namespace vktune
