#include "generator/search_space.hpp"

#include <algorithm>
#include <map>

#include "support/fail.hpp"

namespace vktune {
namespace {

const Expression* first_false(const std::vector<Expression>& conditions, const Scope& scope) {
  for (const Expression& condition : conditions) {
    try {
      if (!condition.holds(scope)) return &condition;
    } catch (const ArithmeticError&) {
      return &condition;
    }
  }
  return nullptr;
}

/// Adds a stage's values to the scope. Returns the expression that failed, if one did.
const Expression* enter(const Stage& stage, Admit admit, Scope& scope) {
  for (const Definition& value : stage.values) {
    try {
      scope.set(value.symbol, value.expression.evaluate(scope));
    } catch (const ArithmeticError&) {
      return &value.expression;
    }
  }
  const Expression* failed = first_false(stage.constraints, scope);
  return failed == nullptr && admit == Admit::worthwhile ? first_false(stage.worthwhile, scope) : failed;
}

}  // namespace

SearchSpace::SearchSpace(const TemplateLibrary& library, const DeviceInfo& device, Call call)
    : library_(&library), device_(&device), call_(std::move(call)), scope_(device) {
  scope_.set(call_.variables);
  if (!call_.problem) return;
  for (const Template* kernel : library.candidates(call_.problem->family())) {
    with_context(kernel->name, [&] {
      if (first_false(kernel->requirements, scope_) == nullptr) templates_.push_back(kernel);
    });
  }
}

const Expression* SearchSpace::bind(const Config& config, Admit admit, Scope& scope) const {
  const Template& kernel = *config.kernel;
  return with_context(kernel.name, [&] {
    const Expression* failed = first_false(kernel.requirements, scope_);
    for (std::size_t i = 0; failed == nullptr && i < kernel.stages.size(); ++i) {
      if (i > 0) scope.set(kernel.parameters[i - 1].symbol, config.values[i - 1]);
      failed = enter(kernel.stages[i], admit, scope);
    }
    return failed;
  });
}

std::optional<std::string> SearchSpace::objection(const Config& config, Admit admit) const {
  if (config.kernel->family != call_.problem->family()) {
    return fmt::format("a template of the {} family", call_.problem->family());
  }
  Scope scope = scope_;
  const Expression* failed = bind(config, admit, scope);
  return failed == nullptr ? std::nullopt : std::optional(failed->text());
}

void SearchSpace::refuse(const Config& config, const std::string& need) const {
  fail<InputError>("{} cannot run {} on {}: it needs {}", config.text(),
                   call_.problem ? call_.problem->key() : "this call", device_->identity.name, need);
}

void SearchSpace::require_legal(const Config& config) const {
  if (const auto need = objection(config)) refuse(config, *need);
}

std::vector<Config> SearchSpace::presets() const {
  std::multimap<std::int64_t, Config, std::greater<>> ranked;
  for (const Template* kernel : templates_) {
    Scope scope = scope_;
    if (enter(kernel->stages.front(), Admit::legal, scope) != nullptr) continue;
    for (const Preset& preset : kernel->presets) {
      const std::int64_t rank = preset.rank.evaluate(scope);
      Config config = Config::with_defaults(*kernel);
      bool listed = true;
      for (std::size_t i = 0; i < config.values.size(); ++i) {
        const Parameter& parameter = kernel->parameters[i];
        const auto given = preset.parameters.find(parameter.name);
        if (given != preset.parameters.end()) config.values[i] = given->second.evaluate(scope);
        listed = listed && std::ranges::count(parameter.values, config.values[i]) > 0;
      }
      if (rank > 0 && listed && !objection(config))
        ranked.emplace(rank + scope.find(Symbol("rank_offset")).value_or(0), std::move(config));
    }
  }
  std::vector<Config> configs;
  for (auto& [rank, config] : ranked) configs.push_back(std::move(config));
  return configs;
}

Config SearchSpace::default_config() const {
  for (const Operand& operand : call_.operands) {
    if (const auto feature = device_->lacks(operand.dtype); feature && operand.bytes > 0) {
      fail<InputError>("{} can run no kernel for {}: it lacks {}{}", device_->identity.name, call_.problem->key(),
                       *feature, is_floating(operand.dtype) ? "; use f32" : "");
    }
  }
  const std::vector<Config> configs = presets();
  if (!configs.empty()) return configs.front();
  fail<InputError>("{} can run no kernel for {}", device_->identity.name, call_.problem->key());
}

std::optional<Config> SearchSpace::find_random(const Template& kernel, Admit admit, std::mt19937_64& random,
                                               const std::function<bool(const Config&)>& accept) const {
  Scope scope = scope_;
  Config config = Config::with_defaults(kernel);
  const std::function<bool(std::size_t)> descend = [&](std::size_t depth) {
    if (enter(kernel.stages[depth], admit, scope) != nullptr) return false;
    if (depth == kernel.parameters.size()) return accept(config);
    std::vector<std::int64_t> values = kernel.parameters[depth].values;
    std::ranges::shuffle(values, random);
    return std::ranges::any_of(values, [&](std::int64_t value) {
      config.values[depth] = value;
      scope.set(kernel.parameters[depth].symbol, value);
      return descend(depth + 1);
    });
  };
  return with_context(kernel.name, [&] { return descend(0); }) ? std::optional(config) : std::nullopt;
}

Plan SearchSpace::plan(const Config& config) const {
  Scope scope = scope_;
  if (const Expression* failed = bind(config, Admit::legal, scope)) refuse(config, failed->text());
  const PartPlanner plan_part = [&](const Call& part, const std::string& kernel) {
    const SearchSpace space(*library_, *device_, part);
    return space.plan(kernel.empty() ? space.default_config() : Config::with_defaults(library_->find(kernel)));
  };
  return with_context(config.kernel->name, [&] { return make_plan(*config.kernel, call_, scope, plan_part); });
}

}  // namespace vktune
