#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "generator/config.hpp"
#include "generator/family.hpp"
#include "generator/own/own_kernel.hpp"

namespace vktune {

/// Every template, by name. Threads may share one that no longer changes.
class TemplateLibrary {
 public:
  /// The embedded files, with those under `overlay` added or in their place.
  explicit TemplateLibrary(const std::optional<std::filesystem::path>& overlay);

  /// With the overlay that VKTUNE_TEMPLATES names.
  TemplateLibrary();

  /// Adds a user's kernel, in the place of any of its name, which it returns. Throws InputError.
  std::string add_own(const std::filesystem::path& manifest);

  OwnFamilies own_families() const { return own_families_; }
  std::vector<std::filesystem::path> own_manifests() const;

  /// Throws InputError.
  const OwnKernel& own_kernel(std::string_view name) const;

  /// Throws InputError.
  const Template& find(std::string_view name) const;

  const std::map<std::string, Template, std::less<>>& all() const { return templates_; }

  /// The templates that compete for a family's problems.
  std::vector<const Template*> candidates(std::string_view family) const;

  /// The names of those that the overlay adds or changes.
  const std::vector<std::string>& overlaid() const { return overlaid_; }

  /// Throws InputError if its manifest has a name that no call gives. Loading checks those that are overlaid.
  void check_variables(const Template& kernel) const;

  bool has_parameter_value(std::string_view name, std::int64_t value) const;

  /// Parameters that are left out take their defaults. Throws InputError.
  Config parse_config(std::string_view text, bool drop_unknown = false) const;

  /// For a stored config, which may be of an older template: parameters that are gone are dropped.
  /// Nothing if the manifest does not allow it.
  std::optional<Config> adapt_config(std::string_view text) const;

 private:
  std::map<std::string, Template, std::less<>> templates_;
  std::map<std::string, OwnKernel, std::less<>> own_kernels_;
  std::vector<Family> own_families_;
  std::vector<std::string> overlaid_;
};

}  // namespace vktune
