#pragma once

#include <map>
#include <string_view>

namespace vktune {

/// The files of templates/ and workloads/, by their path in the source tree. The build generates the definition.
const std::map<std::string_view, std::string_view>& embedded_files();

}  // namespace vktune
