#pragma once

#include <filesystem>
#include <string>

#include "generator/template_library.hpp"
#include "support/json.hpp"

namespace vktune {

/// All that a report shows of a database or an export, as docs/reports.md describes it. Its size goes with the
/// problems, not with the measurements. Only devices that mention `gpu` are in it. Throws InputError.
Json build_report(const std::filesystem::path& path, const TemplateLibrary& library, const std::string& gpu);

/// One page that needs no other file, and may load none. In each form, names from files and drivers stay text.
std::string to_html(const Json& report);

/// A row for each device, workload and problem.
std::string to_csv(const Json& report);

std::string to_markdown(const Json& report);

}  // namespace vktune
