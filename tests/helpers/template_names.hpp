#pragma once

#include <set>
#include <string>

#include "generator/template_library.hpp"

namespace vktune::test {

/// The built-in templates that compete for a family's problems, without "FAMILY/".
inline std::set<std::string> template_names(std::string_view family) {
  static const TemplateLibrary kLibrary(std::nullopt);
  std::set<std::string> names;
  for (const Template* kernel : kLibrary.candidates(family)) names.insert(kernel->name.substr(family.size() + 1));
  return names;
}

}  // namespace vktune::test
