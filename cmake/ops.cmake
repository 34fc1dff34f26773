# Writes ops/folders.hpp, which lists the function by which each folder of ops/ registers itself.

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/ops ops/*)
list(FILTER folders EXCLUDE REGEX "\\.")
list(TRANSFORM folders PREPEND register_)
list(JOIN folders "(Registry& registry);\nvoid " declarations)
list(JOIN folders ", " functions)
file(CONFIGURE OUTPUT generated/ops/folders.hpp CONTENT [[
#pragma once
#include <array>
namespace vktune {
struct Registry;
void @declarations@(Registry& registry);
inline constexpr std::array kFolders = {@functions@};
}
]])
target_include_directories(vktune_options INTERFACE ${PROJECT_BINARY_DIR}/generated)
