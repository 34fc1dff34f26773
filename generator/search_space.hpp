#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "generator/config.hpp"
#include "generator/device_info.hpp"
#include "generator/plan.hpp"
#include "generator/problem.hpp"
#include "generator/template_library.hpp"

namespace vktune {

/// Which of a manifest's conditions a config must meet.
enum class Admit : std::uint8_t { legal, worthwhile };

/// How many times faster than a later preset an earlier one is taken to be, as their ranks do not say.
constexpr double kPresumedLead = 1.5;

/// The configs for one call on one device. It decides from the manifests alone, and compiles nothing.
/// The library and the device must outlive it.
class SearchSpace {
 public:
  SearchSpace(const TemplateLibrary& library, const DeviceInfo& device, Call call);

  const Call& call() const { return call_; }
  const DeviceInfo& device() const { return *device_; }

  /// The variables of the device and the call.
  const Scope& scope() const { return scope_; }
  std::uint64_t most_workspace_bytes() const { return most_workspace_bytes_; }

  /// From now on, a config is worthwhile only with these values, for those of them that are its parameters.
  void fix(Variables parameters) { fixed_ = std::move(parameters); }

  /// From now on, `find_random` and `find_next` ask this every thousand steps, and find nothing if it holds.
  void give_up_when(std::function<bool()> is_late) { is_late_ = std::move(is_late); }

  /// The config with those values.
  Config with_fixed(Config config) const;

  /// Those that a worthwhile config may have.
  std::span<const std::int64_t> values_of(const Parameter& parameter) const;

  /// The family's templates whose requirements hold.
  const std::vector<const Template*>& templates() const { return templates_; }

  /// The first condition that the config fails, if any.
  std::optional<std::string> objection(const Config& config, Admit admit = Admit::legal) const;

  /// A legal config's parameters, and the manifest's values that depend on them.
  std::vector<std::int64_t> traits(const Config& config) const;

  /// Whether it is legal, and meets its manifest's `default_if`.
  bool suits_as_default(const Config& config) const;

  /// The share of a thread's registers that its manifest expects a legal config to take, if it says.
  std::optional<std::int64_t> register_percent(const Config& config) const;

  /// How many times faster than a config with little workspace a legal one must be, to be worth its own. At least 1.
  double toll(const Config& config) const;
  double toll(double workspace_bytes) const;

  /// Throws InputError with the objection.
  void require_legal(const Config& config) const;

  /// The legal presets, best first.
  std::vector<Config> presets(std::size_t most = SIZE_MAX) const;

  /// Quicker: the best legal preset, and then those that rank below it, which may not be legal. Past `most`, it still
  /// gives each template's first.
  std::vector<Config> likely_presets(std::size_t most) const;

  /// The default rule: the best preset that is worth its toll. For a user's kernel with none, its defaults or else its
  /// first legal config. Throws InputError if the device can run none, or OutOfMemoryError if all need too much memory.
  Config default_config() const;

  /// If every config needs more workspace than one allocation may hold, this is the call with the largest regions of
  /// the best preset apart. Otherwise, or if that does not help, it is the call as it is.
  Call divided_call() const;

  /// The first config, in a random order of each parameter's values, that `accept` takes.
  /// Nothing means that it has seen and refused them all, or that it has taken `most_steps` steps.
  std::optional<Config> find_random(const Template& kernel, Admit admit, std::mt19937_64& random,
                                    const std::function<bool(const Config&)>& accept,
                                    std::size_t most_steps = SIZE_MAX) const;

  /// The first config in the order of the manifest's values, or the one that follows `previous`.
  std::optional<Config> find_next(const Template& kernel, Admit admit,
                                  const std::optional<Config>& previous = {}) const;

  /// Throws InputError if the config is illegal.
  Plan plan(const Config& config) const;

 private:
  using Arrange = std::function<void(std::size_t depth, const Config& so_far, std::vector<std::int64_t>& values)>;

  std::optional<Config> find(const Template& kernel, Admit admit, const Arrange& arrange,
                             const std::function<bool(const Config&)>& accept) const;
  std::vector<Config> ranked_presets(std::size_t most_checked, std::size_t most) const;
  Config users_default(const Template& kernel) const;
  SearchSpace with_any_workspace() const;
  std::optional<Config> nearest_within_workspace(std::span<const Config> greedy) const;
  const std::string* bind(const Config& config, Admit admit, Scope& scope, std::size_t first_stage = 0) const;
  [[noreturn]] void refuse(const Config& config, const std::string& need) const;

  const TemplateLibrary* library_;
  const DeviceInfo* device_;
  Call call_;
  Scope scope_;
  std::optional<std::string> missing_feature_;
  std::vector<const Template*> templates_;
  Variables fixed_;
  std::function<bool()> is_late_;
  std::uint64_t most_workspace_bytes_;
};

}  // namespace vktune
