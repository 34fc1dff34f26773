#pragma once

#include <string>

#include "support/embedded.hpp"
#include "tests/helpers/scratch.hpp"

namespace vktune::test {

/// Writes a template's file with one edit, and returns the folder for VKTUNE_TEMPLATES.
inline std::filesystem::path write_overlay(const Scratch& scratch, const std::string& path, const std::string& from,
                                           const std::string& to) {
  std::string text(embedded_files().at("templates/" + path));
  scratch.write("overlay/" + path, text.replace(text.find(from), from.size(), to));
  return scratch / "overlay";
}

}  // namespace vktune::test
