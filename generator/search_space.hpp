#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <random>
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

/// The configs for one call on one device. It decides from the manifests alone, and compiles nothing.
/// The library and the device must outlive it.
class SearchSpace {
 public:
  SearchSpace(const TemplateLibrary& library, const DeviceInfo& device, Call call);

  const Call& call() const { return call_; }

  /// The family's templates whose requirements hold.
  const std::vector<const Template*>& templates() const { return templates_; }

  /// The first condition that the config fails, if any.
  std::optional<std::string> objection(const Config& config, Admit admit = Admit::legal) const;

  /// Throws InputError with the objection.
  void require_legal(const Config& config) const;

  /// The legal presets, best first.
  std::vector<Config> presets() const;

  /// The default rule: the best preset. Throws InputError if the device can run none.
  Config default_config() const;

  /// The first config, in a random order of each parameter's values, that `accept` takes.
  /// Nothing means that it has seen and refused them all.
  std::optional<Config> find_random(const Template& kernel, Admit admit, std::mt19937_64& random,
                                    const std::function<bool(const Config&)>& accept) const;

  /// Throws InputError if the config is illegal.
  Plan plan(const Config& config) const;

 private:
  const Expression* bind(const Config& config, Admit admit, Scope& scope) const;
  [[noreturn]] void refuse(const Config& config, const std::string& need) const;

  const TemplateLibrary* library_;
  const DeviceInfo* device_;
  Call call_;
  Scope scope_;
  std::vector<const Template*> templates_;
};

}  // namespace vktune
