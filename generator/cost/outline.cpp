#include "generator/cost/outline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <ranges>

#include "support/arithmetic.hpp"

namespace vktune {
namespace {

/// How many workgroups a core holds is the driver's secret, so the model sees the last wave for each of these.
constexpr std::array kOccupancies = {1, 2, 3, 4};

constexpr std::size_t kWordBits = 64;

/// Within 0.01, and exact for powers of two. A first selection takes thousands.
float quick_log2(double value) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  const float fraction = static_cast<float>(bits & 0x7fffffU) * 0x1p-23F;
  return static_cast<float>(static_cast<int>(bits >> 23U) - 127) + (fraction * (1.3466F - (0.3466F * fraction)));
}

/// Those that the manifest names, or else all that it is given.
std::vector<Expression> inputs_of(const Template& kernel) {
  if (!kernel.cost_inputs.empty()) return kernel.cost_inputs;
  std::set<std::string> names;
  for (const NameUse& use : kernel.inputs) names.insert(use.symbol.name());
  return {names.begin(), names.end()};
}

}  // namespace

float magnitude(std::int64_t value) {
  return quick_log2(1 + std::abs(static_cast<double>(value)));
}

std::string_view kind_of_input(std::string_view name) {
  return name.substr(0, name.find(" of "));
}

OutlineRecipe::OutlineRecipe(const Template& kernel) : kernel_(&kernel) {
  for (const Stage& stage : kernel.stages) {
    for (const Definition& value : stage.values) steps_.push_back({Role::value, value.expression, value.symbol});
    for (const Expression& each : stage.constraints) steps_.push_back({Role::constraint, each});
    for (const Expression& each : stage.worthwhile) steps_.push_back({Role::worthwhile, each});
  }
  for (const Definition& region : kernel.workspaces)
    steps_.push_back({Role::workspace, region.expression, region.symbol});
  for (const Pass& pass : kernel.passes) steps_.push_back({Role::pass, pass.when});
  if (kernel.load) {
    for (const Expression& each : {kernel.load->groups, kernel.load->work, kernel.load->fill})
      steps_.push_back({Role::load, each});
  }
  for (const Expression& each : inputs_of(kernel)) steps_.push_back({Role::input, each});

  // Without a `load` the passes tell the workgroups, and those may need any value.
  std::set<std::size_t> needed;
  for (auto step = steps_.end(); kernel.load && step != steps_.begin();) {
    --step;
    if (step->role == Role::value && !needed.contains(step->symbol.value().index())) {
      step = steps_.erase(step);
      continue;
    }
    for (const Symbol symbol : step->expression.symbols()) needed.insert(symbol.index());
  }
  for (const Step& step : steps_) sources_.push_back(kernel.sources_of(step.expression));
  const auto those = [&](const auto& is_chosen) {
    Steps chosen(ceil_div(steps_.size(), kWordBits));
    for (std::size_t i = 0; i < steps_.size(); ++i)
      chosen[i / kWordBits] |= std::uint64_t{is_chosen(i)} << (i % kWordBits);
    return chosen;
  };
  all_ = those([](std::size_t) { return true; });
  heuristics_ = those([&](std::size_t i) { return steps_[i].role == Role::worthwhile; });
  for (std::size_t parameter = 0; parameter < kernel.parameters.size(); ++parameter)
    dependents_.push_back(those([&](std::size_t i) { return (sources_[i] >> parameter & 1U) != 0; }));
}

std::vector<std::string> OutlineRecipe::input_names() const {
  const std::optional<LoadModel>& load = kernel_->load;
  std::vector<std::string> names;
  for (const Parameter& parameter : kernel_->parameters) names.push_back(parameter.name);
  for (const Step& step : steps_) {
    if (step.role == Role::input) names.push_back(step.expression.text());
  }
  names.insert(names.end(),
               {"waves" + (load ? " of " + load->groups.text() : ""), "work" + (load ? " of " + load->work.text() : ""),
                "waste of work", "flops a core", "flops a byte", "workspace a byte", "all passes", "is bf16"});
  for (const int occupancy : kOccupancies) names.push_back(fmt::format("idle at {} a core", occupancy));
  return names;
}

std::set<std::string> OutlineRecipe::variables() const {
  std::set<std::string> names;
  for (const Step& step : steps_ | std::views::reverse) {
    const bool is_needed =
        step.role == Role::value ? names.erase(step.symbol.value().name()) > 0 : step.role >= Role::load;
    if (!is_needed) continue;
    for (const Symbol symbol : step.expression.symbols()) names.insert(symbol.name());
  }
  for (const Parameter& parameter : kernel_->parameters) names.erase(parameter.name);
  return names;
}

struct Outliner::Load {
  double passes = 0;
  double workspace_bytes = 0;
  double groups = 1;
  double work = 1;
  double fill = 1;
};

Outliner::Outliner(const OutlineRecipe& recipe, const SearchSpace& space)
    : recipe_(&recipe),
      space_(&space),
      is_eligible_(std::ranges::count(space.templates(), recipe.kernel_) > 0),
      flops_(std::max(space.call().problem->unfused().flops(), 1.0)),
      bytes_(std::max(space.call().problem->unfused().bytes(), 1.0)),
      scope_(space.scope()),
      results_(recipe.steps_.size()),
      stale_(recipe.all_),
      failed_(stale_.size()) {}

bool Outliner::evaluate(const Config& config, Admit admit) {
  using enum OutlineRecipe::Role;
  for (std::size_t i = 0; i < config.values.size(); ++i) {
    if (!parameters_.empty() && parameters_[i] == config.values[i]) continue;
    std::ranges::transform(stale_, recipe_->dependents_[i], stale_.begin(), std::bit_or());
    scope_.set(config.kernel->parameters[i].symbol, config.values[i]);
  }
  parameters_ = config.values;
  for (std::size_t word = 0; word < stale_.size(); ++word) {
    const std::uint64_t skipped = admit == Admit::legal ? recipe_->heuristics_[word] : 0;
    for (std::uint64_t left = (stale_[word] | failed_[word]) & ~skipped; left != 0; left &= left - 1) {
      const std::size_t i = (word * kWordBits) + static_cast<std::size_t>(std::countr_zero(left));
      const std::uint64_t bit = std::uint64_t{1} << (i % kWordBits);
      const auto& [role, expression, symbol] = recipe_->steps_[i];
      blamed_ = recipe_->sources_[i];
      if ((stale_[word] & bit) == 0) return false;
      results_[i] = expression.evaluate(scope_);
      stale_[word] &= ~bit;
      if (symbol && role == value) scope_.set(*symbol, results_[i]);
      const bool fails = results_[i] == 0 && (role == constraint || role == worthwhile);
      failed_[word] = fails ? failed_[word] | bit : failed_[word] & ~bit;
      if (fails) return false;
    }
  }
  blamed_ = ~ParameterSet{0};
  return true;
}

double Outliner::largest_grid() const {
  std::int64_t groups = 1;
  for (const Pass& pass : recipe_->kernel_->passes) {
    if (!pass.shader || !pass.when.holds(scope_)) continue;
    Scope local = scope_;
    for (const Definition& value : pass.values) local.set(value.symbol, value.expression.evaluate(local));
    groups = std::max(groups, pass.groups.evaluate(local));
  }
  return static_cast<double>(groups);
}

/// With no `load`, the largest pass is taken to share the problem's arithmetic evenly.
Outliner::Load Outliner::gather(std::vector<float>& inputs) const {
  using enum OutlineRecipe::Role;
  const auto& steps = recipe_->steps_;
  const auto at_least = [&](std::int64_t least, std::size_t step) {
    return static_cast<double>(std::max(results_[step], least));
  };
  Load found;
  auto i = static_cast<std::size_t>(
      std::ranges::partition_point(steps, [](const auto& each) { return each.role < workspace; }) - steps.begin());
  for (; i < steps.size() && steps[i].role == workspace; ++i) found.workspace_bytes += at_least(0, i);
  for (; i < steps.size() && steps[i].role == pass; ++i) found.passes += results_[i] != 0 ? 1 : 0;
  const bool has_load = recipe_->kernel_->load.has_value();
  found.groups = has_load ? at_least(1, i++) : largest_grid();
  found.work = has_load ? at_least(1, i++) : flops_ / found.groups;
  found.fill = has_load ? at_least(1, i++) : 1;
  inputs.resize(parameters_.size() + steps.size() - i);
  auto next = inputs.begin();
  for (const std::int64_t value : parameters_) *next++ = magnitude(value);
  for (const std::int64_t value : std::span(results_).subspan(i)) *next++ = magnitude(value);
  return found;
}

bool Outliner::draw(const Config& config, Admit admit, Outline& outline) try {
  if (!is_eligible_ || !evaluate(config, admit)) return false;
  const auto cores = static_cast<double>(space_->device().cores);
  std::vector<float>& inputs = outline.inputs;
  const auto [passes, workspace_bytes, groups, work, fill] = gather(inputs);
  const double waves = outline.waves = groups / cores;
  outline.workspace_bytes = workspace_bytes - static_cast<double>(bytes_apart(space_->call()));
  if (outline.workspace_bytes > static_cast<double>(space_->most_workspace_bytes())) return false;

  // A core takes little less time with fewer workgroups than fill it. A workspace is written, and read again.
  const double turns = std::sqrt((std::ceil(waves) * std::ceil(waves)) + (fill * fill));
  outline.amounts = {quick_log2(std::max(passes, 1.0)), quick_log2(work * turns),
                     quick_log2((bytes_ + (2 * workspace_bytes)) / cores)};
  for (float& amount : outline.amounts) amount *= std::numbers::ln2_v<float>;
  inputs.insert(inputs.end(),
                {quick_log2(waves), quick_log2(work), quick_log2(groups * work / flops_), quick_log2(flops_ / cores),
                 quick_log2(flops_ / bytes_), quick_log2(1 + (workspace_bytes / bytes_)), static_cast<float>(passes),
                 space_->call().problem->dtype() == DType::bf16 ? 1.0F : 0.0F});
  for (const int occupancy : kOccupancies)
    inputs.push_back(static_cast<float>(1 - (waves / (occupancy * std::ceil(waves / occupancy)))));
  return true;
} catch (const ArithmeticError&) {
  return false;
}

}  // namespace vktune
