#pragma once

#include <cstdint>
#include <filesystem>

#include "generator/template_library.hpp"

namespace vktune {

struct PruneOptions {
  bool old_drivers = false;   // also what a model's latest driver has replaced
  bool measurements = false;  // also all of them
  bool is_dry_run = false;
};

struct PruneReport {
  std::int64_t winners = 0;
  std::int64_t measurements = 0;
};

/// Removes what can no longer be used: the measurements of older templates, and the winners that the manifests refuse.
/// What belongs to a family that the library lacks stays. Throws InputError if there is no such database.
PruneReport prune(const std::filesystem::path& path, const TemplateLibrary& library, const PruneOptions& options);

}  // namespace vktune
