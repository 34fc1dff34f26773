#include "generator/search_space.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "generator/lookahead.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

const Expression* first_false(const std::vector<Expression>& conditions, const Scope& scope) {
  for (const Expression& condition : conditions) {
    if (condition.try_evaluate(scope).value_or(0) == 0) return &condition;
  }
  return nullptr;
}

/// Adds a stage's values to the scope. Returns the expression that failed, if one did.
const Expression* enter(const Stage& stage, Admit admit, Scope& scope) {
  for (const Definition& value : stage.values) {
    const std::optional<std::int64_t> result = value.expression.try_evaluate(scope);
    if (!result) return &value.expression;
    scope.set(value.symbol, *result);
  }
  const Expression* failed = first_false(stage.constraints, scope);
  return failed == nullptr && admit == Admit::worthwhile ? first_false(stage.worthwhile, scope) : failed;
}

/// For a scope that has all of the template's values. `make_plan` reports a size that is negative or overflows.
std::uint64_t bytes_of(const Definition& region, const Scope& scope) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(region.expression.try_evaluate(scope).value_or(0), 0));
}

double workspace_of(const Template& kernel, const Call& call, const Scope& scope) {
  double total = 0;
  for (const Definition& region : kernel.workspaces) {
    const std::uint64_t bytes = bytes_of(region, scope);
    if (!find_region_apart(call, region, bytes)) total += static_cast<double>(round_up(bytes, kBufferAlignment));
  }
  return total;
}

/// Remembers which parameters each of a template's expressions depends on.
class Sources {
 public:
  explicit Sources(const Template& kernel) : kernel_(&kernel) {}

  ParameterSet of(const Expression& expression) {
    const auto [known, is_new] = known_.try_emplace(&expression);
    if (is_new) known->second = kernel_->sources_of(expression);
    return known->second;
  }

  ParameterSet of_workspace() {
    ParameterSet all = 0;
    for (const Definition& region : kernel_->workspaces) all |= of(region.expression);
    return all;
  }

 private:
  const Template* kernel_;
  std::unordered_map<const Expression*, ParameterSet> known_;
};

/// The feature that the call's dtypes or its offsets need, and that the device lacks.
std::optional<std::string> missing_feature(const Call& call, const Scope& scope) {
  std::vector<DType> dtypes;
  for (const Operand& operand : call.operands) dtypes.push_back(operand.dtype);
  if (const auto real = scope.find(Symbol("REAL"))) dtypes.push_back(static_cast<DType>(*real));
  if (scope.find(Symbol("WIDE")).value_or(0) != 0) dtypes.push_back(DType::i64);
  for (const DType dtype : dtypes) {
    if (const auto feature = scope.device().lacks(dtype))
      return fmt::format("{}{}", *feature, is_floating(dtype) ? "; use f32" : "");
  }
  return std::nullopt;
}

/// Nothing if it gives a parameter a value that the manifest does not list.
std::optional<Config> config_of(const Preset& preset, const Template& kernel, const Scope& scope) {
  Config config = Config::with_defaults(kernel);
  for (std::size_t i = 0; i < config.values.size(); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    const auto given = preset.parameters.find(parameter.name);
    if (given != preset.parameters.end()) config.values[i] = given->second.evaluate(scope);
    if (std::ranges::count(parameter.values, config.values[i]) == 0) return std::nullopt;
  }
  return config;
}

}  // namespace

SearchSpace::SearchSpace(const TemplateLibrary& library, const DeviceInfo& device, Call call)
    : library_(&library),
      device_(&device),
      call_(std::move(call)),
      scope_(device),
      most_workspace_bytes_(std::min(call_.most_workspace_bytes, device.max_buffer_bytes - 1)) {
  scope_.set(runtime_variables(device));
  scope_.set(call_.variables);
  missing_feature_ = missing_feature(call_, scope_);
  if (!call_.problem || missing_feature_) return;
  for (const Template* kernel : library.candidates(call_.problem->family())) {
    if (with_context(kernel->name, [&] { return first_false(kernel->requirements, scope_); }) == nullptr)
      templates_.push_back(kernel);
  }
}

const std::string* SearchSpace::bind(const Config& config, Admit admit, Scope& scope, std::size_t first_stage) const {
  if (missing_feature_) return &*missing_feature_;
  const Template& kernel = *config.kernel;
  return with_context(kernel.name, [&] {
    const Expression* failed = first_stage == 0 ? first_false(kernel.requirements, scope_) : nullptr;
    for (std::size_t i = first_stage; failed == nullptr && i < kernel.stages.size(); ++i) {
      if (i > 0) scope.set(kernel.parameters[i - 1].symbol, config.values[i - 1]);
      failed = enter(kernel.stages[i], admit, scope);
    }
    if (failed != nullptr) return &failed->text();
    static const std::string kLessWorkspace = "a smaller workspace, as one allocation cannot hold this one";
    return workspace_of(kernel, call_, scope) <= static_cast<double>(most_workspace_bytes_) ? nullptr : &kLessWorkspace;
  });
}

std::optional<std::string> SearchSpace::objection(const Config& config, Admit admit) const {
  if (config.kernel->family != call_.problem->family()) {
    return fmt::format("a template of the {} family", call_.problem->family());
  }
  if (admit == Admit::worthwhile && !fixed_.empty() && with_fixed(config) != config) return "the fixed values";
  Scope scope = scope_;
  const std::string* need = bind(config, admit, scope);
  return need == nullptr ? std::nullopt : std::optional(*need);
}

std::span<const std::int64_t> SearchSpace::values_of(const Parameter& parameter) const {
  const auto fixed = std::ranges::find(fixed_, parameter.name, &Variables::value_type::first);
  if (fixed == fixed_.end()) return parameter.values;
  const auto value = std::ranges::find(parameter.values, fixed->second);
  return {value, value == parameter.values.end() ? 0U : 1U};
}

Config SearchSpace::with_fixed(Config config) const {
  for (const auto& [name, value] : fixed_) {
    for (std::size_t i = 0; i < config.values.size(); ++i) {
      if (config.kernel->parameters[i].name == name) config.values[i] = value;
    }
  }
  return config;
}

std::vector<std::int64_t> SearchSpace::traits(const Config& config) const {
  Scope scope = scope_;
  bind(config, Admit::legal, scope);
  std::vector<std::int64_t> traits = config.values;
  for (const Stage& stage : std::span(config.kernel->stages).subspan(1)) {
    for (const Definition& value : stage.values) traits.push_back(scope.find(value.symbol).value_or(0));
  }
  return traits;
}

bool SearchSpace::suits_as_default(const Config& config) const {
  Scope scope = scope_;
  return bind(config, Admit::legal, scope) == nullptr && first_false(config.kernel->default_if, scope) == nullptr;
}

std::optional<std::int64_t> SearchSpace::register_percent(const Config& config) const {
  static const Symbol kRegisterPercent("register_percent");
  Scope scope = scope_;
  bind(config, Admit::legal, scope);
  return scope.find(kRegisterPercent);
}

double SearchSpace::toll(const Config& config) const {
  if (config.kernel->workspaces.empty()) return 1;
  Scope scope = scope_;
  bind(config, Admit::legal, scope);
  return toll(workspace_of(*config.kernel, call_, scope));
}

/// What is small beside any model is free. The rest counts against the call's own tensors, which stand for the size of
/// the model, and against the device's memory.
double SearchSpace::toll(double workspace_bytes) const {
  constexpr double kFreeBytes = 32 * kMiB;
  constexpr double kTollForOperands = 0.1;  // for a workspace as large as they are
  constexpr double kTollForMemory = 4;      // for one as large as the device's memory
  const double excess = workspace_bytes - kFreeBytes;
  if (excess <= 0) return 1;
  double operands = kFreeBytes;
  for (const Operand& operand : call_.operands) operands += static_cast<double>(operand.bytes);
  return 1 + (excess * ((kTollForOperands / operands) + (kTollForMemory / static_cast<double>(device_->memory_bytes))));
}

void SearchSpace::refuse(const Config& config, const std::string& need) const {
  fail<InputError>("{} cannot run {} on {}: it needs {}", config.text(),
                   call_.problem ? call_.problem->key() : "this call", device_->identity.name, need);
}

void SearchSpace::require_legal(const Config& config) const {
  if (const auto need = objection(config)) refuse(config, *need);
}

std::vector<Config> SearchSpace::presets(std::size_t most) const {
  return ranked_presets(most, most);
}

std::vector<Config> SearchSpace::likely_presets(std::size_t most) const {
  return ranked_presets(1, most);
}

std::vector<Config> SearchSpace::ranked_presets(std::size_t most_checked, std::size_t most) const {
  static const Symbol kRankOffset("rank_offset");
  std::vector<Scope> scopes(templates_.size(), scope_);
  std::multimap<std::int64_t, std::pair<std::size_t, const Preset*>, std::greater<>> ranked;
  for (std::size_t i = 0; i < templates_.size(); ++i) {
    if (enter(templates_[i]->stages.front(), Admit::legal, scopes[i]) != nullptr) continue;
    for (const Preset& preset : templates_[i]->presets) {
      if (const std::int64_t rank = preset.rank.try_evaluate(scopes[i]).value_or(0); rank > 0)
        ranked.emplace(rank + scopes[i].find(kRankOffset).value_or(0), std::pair(i, &preset));
    }
  }
  std::vector<Config> configs;
  std::vector<Config> last_resorts;
  std::vector<bool> has_one(templates_.size());
  for (const auto& [rank, place] : ranked) {
    const auto& [index, preset] = place;
    if (configs.size() >= most && most == most_checked) break;
    if (configs.size() >= most && has_one[index]) continue;
    has_one[index] = true;
    std::optional<Config> config = config_of(*preset, *templates_[index], scopes[index]);
    if (!config) continue;
    if (configs.size() >= most_checked) {
      configs.push_back(std::move(*config));
      continue;
    }
    Scope scope = scopes[index];
    if (bind(*config, Admit::legal, scope, 1) != nullptr) continue;
    (first_false(config->kernel->default_if, scope) == nullptr ? configs : last_resorts).push_back(std::move(*config));
  }
  configs.insert(configs.end(), last_resorts.begin(), last_resorts.end());
  return configs;
}

Config SearchSpace::users_default(const Template& kernel) const {
  Config defaults = Config::with_defaults(kernel);
  const std::optional<std::string> need = objection(defaults);
  if (!need) return defaults;
  // In steps and not in seconds, so that every process comes to the same answer.
  int thousands_left = 1000;
  SearchSpace limited = *this;
  limited.give_up_when([&] { return --thousands_left == 0; });
  if (const auto first = templates_.empty() ? std::nullopt : limited.find_next(kernel, Admit::legal)) return *first;
  refuse(defaults, *need + (thousands_left > 0 ? ", and no other config is legal"
                                               : ", and a million steps of search found no other legal config; give "
                                                 "the parameters legal defaults"));
}

SearchSpace SearchSpace::with_any_workspace() const {
  SearchSpace unlimited = *this;
  unlimited.most_workspace_bytes_ = UINT64_MAX;
  return unlimited;
}

/// For presets whose workspaces are too large: the config nearest to one of them that fits.
std::optional<Config> SearchSpace::nearest_within_workspace(std::span<const Config> greedy) const {
  for (const Config& preset : greedy) {
    int thousands_left = 10;
    SearchSpace limited = *this;
    limited.give_up_when([&] { return --thousands_left == 0; });
    const Arrange nearest_first = [&](std::size_t depth, const Config&, std::vector<std::int64_t>& values) {
      std::ranges::stable_sort(values, {}, [&](std::int64_t value) { return std::abs(value - preset.values[depth]); });
    };
    if (auto config = limited.find(*preset.kernel, Admit::legal, nearest_first, [](const Config&) { return true; }))
      return config;
  }
  return std::nullopt;
}

Config SearchSpace::default_config() const {
  if (missing_feature_) {
    fail<InputError>("{} can run no kernel for {}: it lacks {}", device_->identity.name, call_.problem->key(),
                     *missing_feature_);
  }
  if (const std::vector<Config> best = presets(1); !best.empty()) {
    const double bar = toll(best.front()) / kPresumedLead;
    if (bar <= 1) return best.front();
    const std::vector<Config> all = presets();
    // A template with no `load` may be a fallback that is a hundred times slower.
    const auto leaner = std::ranges::find_if(
        all, [&](const Config& each) { return each.kernel->load && toll(each) < bar && suits_as_default(each); });
    return leaner != all.end() ? *leaner : best.front();
  }
  const SearchSpace unlimited = with_any_workspace();
  if (const std::vector<Config> greedy = unlimited.presets(); !greedy.empty()) {
    if (const std::optional<Config> config = nearest_within_workspace(greedy)) return *config;
    fail<OutOfMemoryError>("cannot allocate the {} of workspace that {} needs on {}: at most {} fits in one buffer",
                           format_bytes(static_cast<double>(unlimited.plan(greedy.front()).workspace_bytes)),
                           call_.problem->key(), device_->identity.name,
                           format_bytes(static_cast<double>(most_workspace_bytes_)));
  }
  for (const Template* kernel : library_->candidates(call_.problem->family())) {
    if (kernel->is_users) return users_default(*kernel);
  }
  fail<InputError>("{} can run no kernel for {}", device_->identity.name, call_.problem->key());
}

Call SearchSpace::divided_call() const {
  const SearchSpace unlimited = with_any_workspace();
  const bool is_tuned = call_.kernel.empty();
  if (is_tuned && !presets(1).empty()) return call_;
  const std::vector<Config> configs =
      is_tuned ? unlimited.presets() : std::vector{Config::with_defaults(library_->find(call_.kernel))};
  if (is_tuned && nearest_within_workspace(configs)) return call_;
  for (const Config& config : configs) {
    Scope scope = scope_;
    if (config.kernel->is_users || unlimited.bind(config, Admit::legal, scope) != nullptr) continue;
    std::vector<Operand> regions;
    for (const Definition& region : config.kernel->workspaces)
      regions.push_back(region_apart(region, bytes_of(region, scope)));
    std::ranges::stable_sort(regions, std::greater<>(), &Operand::bytes);
    if (regions.empty() || regions.front().bytes > most_workspace_bytes_) continue;
    Call divided = call_;
    for (const Operand& region : regions) {
      if (workspace_of(*config.kernel, divided, scope) <= static_cast<double>(most_workspace_bytes_)) break;
      divided.operands.insert(divided.operands.begin(), region);
      if (divided.joint) ++*divided.joint;
    }
    return divided;
  }
  return call_;
}

std::optional<Config> SearchSpace::find_random(const Template& kernel, Admit admit, std::mt19937_64& random,
                                               const std::function<bool(const Config&)>& accept,
                                               std::size_t most_steps) const {
  std::size_t steps = 0;
  const Arrange shuffle = [&](std::size_t, const Config&, std::vector<std::int64_t>& values) {
    if (++steps > most_steps) values.clear();
    std::ranges::shuffle(values, random);
  };
  return find(kernel, admit, shuffle, accept);
}

std::optional<Config> SearchSpace::find_next(const Template& kernel, Admit admit,
                                             const std::optional<Config>& previous) const {
  const Arrange resume = [&](std::size_t depth, const Config& so_far, std::vector<std::int64_t>& values) {
    if (previous && std::ranges::equal(std::span(so_far.values).first(depth), std::span(previous->values).first(depth)))
      values.erase(values.begin(), std::ranges::find(values, previous->values[depth]));
  };
  return find(kernel, admit, resume, [&](const Config& each) { return each != previous; });
}

/// Depth first. When a condition fails, it turns back to the last parameter that had a part in that, because a space
/// has dead branches of millions of configs.
std::optional<Config> SearchSpace::find(const Template& kernel, Admit admit, const Arrange& arrange,
                                        const std::function<bool(const Config&)>& accept) const {
  Scope scope = scope_;
  Config config = Config::with_defaults(kernel);
  Sources sources(kernel);
  const auto judge_whole = [&](ParameterSet all) -> std::optional<ParameterSet> {
    if (workspace_of(kernel, call_, scope) > static_cast<double>(most_workspace_bytes_)) return sources.of_workspace();
    return accept(config) ? std::nullopt : std::optional(all);
  };
  // The built-in manifests order their parameters so that conditions fail early. A user's need not.
  std::optional<Lookahead> lookahead;
  if (kernel.is_users) lookahead.emplace(*this, kernel, admit);
  std::size_t steps = 0;
  // Returns the parameters to blame, or nothing once it has found a config. To blame none ends the search.
  const std::function<std::optional<ParameterSet>(std::size_t)> descend =
      [&](std::size_t depth) -> std::optional<ParameterSet> {
    if (++steps % 1000 == 0 && is_late_ && is_late_()) return 0;
    const ParameterSet own = ParameterSet{1} << depth;
    const Expression* failed = enter(kernel.stages[depth], admit, scope);
    if (failed == nullptr && lookahead) failed = lookahead->find_doomed(depth, scope);
    if (failed != nullptr) return sources.of(*failed) & (own - 1);
    if (depth == kernel.parameters.size()) return judge_whole(own - 1);
    const std::span<const std::int64_t> allowed = values_of(kernel.parameters[depth]);
    std::vector<std::int64_t> values(allowed.begin(), allowed.end());
    arrange(depth, config, values);
    ParameterSet blamed = values.size() < allowed.size() ? own - 1 : 0;
    for (const std::int64_t value : values) {
      config.values[depth] = value;
      scope.set(kernel.parameters[depth].symbol, value);
      const std::optional<ParameterSet> culprits = descend(depth + 1);
      if (!culprits || (*culprits & own) == 0) return culprits;
      blamed |= *culprits & ~own;
    }
    return blamed;
  };
  return with_context(kernel.name, [&] { return descend(0); }) ? std::nullopt : std::optional(config);
}

Plan SearchSpace::plan(const Config& config) const {
  Scope scope = scope_;
  if (const std::string* need = bind(config, Admit::legal, scope)) refuse(config, *need);
  const PartPlanner plan_part = [&](const Call& part, const std::string& kernel) {
    const SearchSpace space(*library_, *device_, part);
    return space.plan(kernel.empty() ? space.default_config() : Config::with_defaults(library_->find(kernel)));
  };
  try {
    return with_context(config.kernel->name, [&] { return make_plan(*config.kernel, call_, scope, plan_part); });
  } catch (const ArithmeticError& error) {
    fail<InputError>("{}: {}", config.text(), error.what());
  }
}

}  // namespace vktune
