#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "generator/config.hpp"
#include "generator/template.hpp"

namespace vktune {

/// Every template, by name. Immutable, so threads may share it.
class TemplateLibrary {
 public:
  /// The embedded files, with those under `overlay` added or in their place.
  explicit TemplateLibrary(const std::optional<std::filesystem::path>& overlay);

  /// With the overlay that VKTUNE_TEMPLATES names.
  TemplateLibrary();

  /// Throws InputError.
  const Template& find(std::string_view name) const;

  /// The templates that compete for a family's problems.
  std::vector<const Template*> candidates(std::string_view family) const;

  /// Parameters that are left out take their defaults. Throws InputError.
  Config parse_config(std::string_view text) const;

  /// For a stored config, which may be of an older template: parameters that are gone are dropped.
  /// Nothing if the manifest does not allow it.
  std::optional<Config> adapt_config(std::string_view text) const;

 private:
  Config parse_config(std::string_view text, bool drop_unknown) const;

  std::map<std::string, Template, std::less<>> templates_;
};

}  // namespace vktune
