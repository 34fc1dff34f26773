#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "generator/template_library.hpp"

namespace vktune {

struct MergeReport {
  std::int64_t added = 0;  // winners, as are the next three
  std::int64_t replaced = 0;
  std::int64_t passed_over = 0;
  std::int64_t refuted = 0;
  std::int64_t measurements = 0;
  std::int64_t baselines = 0;
  std::int64_t models = 0;
  std::vector<std::string> left_out{};  // what the manifests refuse, and why
};

/// Adds databases and exports to `target`, all or nothing. The winners that result depend neither on the order of the
/// files nor on how often one is merged. Throws InputError for a file that cannot be read, before it opens the target.
MergeReport merge(const std::filesystem::path& target, const std::vector<std::filesystem::path>& files,
                  const TemplateLibrary& library);

}  // namespace vktune
