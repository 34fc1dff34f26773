// What a compiled shader really uses. This reads the instructions itself, because older versions of SPIRV-Cross cannot
// parse every module.

#include "generator/spirv_usage.hpp"

#include <fmt/format.h>
#include <spirv_cross_c.h>

#include <algorithm>

namespace vktune {
namespace {

std::string literal_text(Instruction words) {
  return reinterpret_cast<const char*>(words.data());
}

/// The instruction whose first operand is this id: a type's definition, or a name.
Instruction about(const Spirv& spirv, std::uint32_t opcode, std::uint32_t id) {
  const std::vector<Instruction> all = instructions(spirv, opcode);
  const auto found = std::ranges::find(all, id, [](Instruction each) { return each[1]; });
  return found == all.end() ? Instruction() : *found;
}

/// The operand of a decoration, by the id that has it.
std::map<std::uint32_t, std::uint32_t> decorated(const Spirv& spirv, std::uint32_t decoration) {
  std::map<std::uint32_t, std::uint32_t> operands;
  for (const Instruction each : instructions(spirv, SpvOpDecorate)) {
    if (each[2] == decoration) operands.emplace(each[1], each[3]);
  }
  return operands;
}

std::uint32_t type_of_variable(const Spirv& spirv, Instruction variable) {
  return about(spirv, SpvOpTypePointer, variable[1])[3];
}

/// In quotes and after a space, or nothing if it has none.
std::string name_of(const Spirv& spirv, std::uint32_t id) {
  const Instruction named = about(spirv, SpvOpName, id);
  const std::string name = named.empty() ? "" : literal_text(named.subspan(2));
  return name.empty() ? "" : fmt::format(" '{}'", name);
}

}  // namespace

std::vector<Instruction> instructions(const Spirv& spirv, std::optional<std::uint32_t> opcode) {
  std::vector<Instruction> found;
  for (std::size_t at = kHeaderWords; at < spirv.size(); at += spirv[at] >> 16U) {
    if (!opcode || (spirv[at] & 0xffffU) == *opcode) found.emplace_back(&spirv[at], spirv[at] >> 16U);
  }
  return found;
}

std::optional<std::string> find_descriptor(const Spirv& spirv) {
  const std::map<std::uint32_t, std::uint32_t> bindings = decorated(spirv, SpvDecorationBinding);
  if (bindings.empty()) return std::nullopt;
  const auto [id, binding] = *std::ranges::min_element(bindings, {}, [](const auto& each) { return each.second; });
  const std::vector<Instruction> variables = instructions(spirv, SpvOpVariable);
  const Instruction variable = *std::ranges::find(variables, id, [](Instruction each) { return each[2]; });
  return fmt::format(
      "it declares the descriptor{}{} at set {}, binding {}, but vktune binds no descriptors; include "
      "\"vktune/arguments.glsl\", and reach tensors with its load_NAME and store_NAME",
      name_of(spirv, type_of_variable(spirv, variable)), name_of(spirv, id),
      decorated(spirv, SpvDecorationDescriptorSet)[id], binding);
}

std::map<std::string, int> count_grid_reads(const Spirv& spirv) {
  const std::map<std::uint32_t, std::string> names = {{SpvBuiltInWorkgroupId, "gl_WorkGroupID"},
                                                      {SpvBuiltInGlobalInvocationId, "gl_GlobalInvocationID"},
                                                      {SpvBuiltInNumWorkgroups, "gl_NumWorkGroups"}};
  const std::map<std::uint32_t, std::uint32_t> built_ins = decorated(spirv, SpvDecorationBuiltIn);
  std::map<std::string, int> reads;
  for (const std::uint32_t opcode : {SpvOpLoad, SpvOpAccessChain}) {
    for (const Instruction read : instructions(spirv, opcode)) {
      const auto built_in = built_ins.find(read[3]);
      if (built_in != built_ins.end() && names.contains(built_in->second)) ++reads[names.at(built_in->second)];
    }
  }
  return reads;
}

bool pushes_only_an_address(const Spirv& spirv) {
  return std::ranges::any_of(instructions(spirv, SpvOpVariable), [&](Instruction variable) {
    if (variable[3] != SpvStorageClassPushConstant) return false;
    const Instruction block = about(spirv, SpvOpTypeStruct, type_of_variable(spirv, variable));
    return block.size() == 3 && !about(spirv, SpvOpTypePointer, block[2]).empty();
  });
}

std::set<std::uint32_t> capabilities_of(const Spirv& spirv) {
  std::set<std::uint32_t> capabilities;
  for (const Instruction each : instructions(spirv, SpvOpCapability)) capabilities.insert(each[1]);
  return capabilities;
}

std::set<std::string> extensions_of(const Spirv& spirv) {
  std::set<std::string> extensions;
  for (const Instruction each : instructions(spirv, SpvOpExtension)) extensions.insert(literal_text(each.subspan(1)));
  // For some of AMD's, glslang declares only the set of instructions.
  for (const Instruction each : instructions(spirv, SpvOpExtInstImport))
    extensions.insert(literal_text(each.subspan(2)));
  return extensions;
}

}  // namespace vktune
