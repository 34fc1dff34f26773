#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "generator/spirv_cross.hpp"

namespace vktune {

// A module's header, and the word in it that is above every id.
constexpr std::size_t kHeaderWords = 5;
constexpr std::size_t kBoundWord = 3;

using Instruction = std::span<const std::uint32_t>;

/// Those of a module that have this opcode, or all.
std::vector<Instruction> instructions(const Spirv& spirv, std::optional<std::uint32_t> opcode = std::nullopt);

/// The first one, in words for the shader's author. Pipelines are given none.
std::optional<std::string> find_descriptor(const Spirv& spirv);

/// The number of places that read each built-in which changes when a grid is cut into slices, by its name in GLSL.
std::map<std::string, int> count_grid_reads(const Spirv& spirv);

/// Whether the push constants are one address and nothing else.
bool pushes_only_an_address(const Spirv& spirv);

std::set<std::uint32_t> capabilities_of(const Spirv& spirv);
std::set<std::string> extensions_of(const Spirv& spirv);

}  // namespace vktune
