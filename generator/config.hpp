#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "generator/template.hpp"

namespace vktune {

/// A template with a value for each parameter. The template's library must outlive it.
struct Config {
  const Template* kernel = nullptr;
  std::vector<std::int64_t> values;

  static Config with_defaults(const Template& kernel);

  Variables parameters() const;

  /// Such as "gemm/tiled:BM=64,BN=64". `TemplateLibrary::parse_config` reads it back.
  std::string text() const;

  /// With the first value of the parameter that splits its work, if it has one.
  Config without_split() const;

  auto operator<=>(const Config&) const = default;
};

}  // namespace vktune
