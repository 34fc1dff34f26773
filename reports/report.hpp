#pragma once

#include <filesystem>
#include <string>

#include "generator/template_library.hpp"
#include "support/json.hpp"

namespace vktune {

/// All that a report shows of a database or an export, as docs/reports.md describes it. Its size goes with the
/// problems, not with the measurements. Only devices that mention `gpu` are in it. Throws InputError.
Json build_report(const std::filesystem::path& path, const TemplateLibrary& library, const std::string& gpu);

}  // namespace vktune
