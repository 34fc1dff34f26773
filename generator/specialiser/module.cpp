#include "generator/specialiser/module.hpp"

#include <spirv-tools/libspirv.h>

#include <algorithm>
#include <memory>
#include <span>

#include "generator/spirv_usage.hpp"

namespace vktune::specialiser {
namespace {

Statement from_parsed(const spv_parsed_instruction_t& parsed) {
  Statement statement{.opcode = static_cast<SpvOp>(parsed.opcode), .type = parsed.type_id, .result = parsed.result_id};
  statement.operands.reserve(parsed.num_words);
  const std::size_t leading = (parsed.type_id != 0 ? 1 : 0) + (parsed.result_id != 0 ? 1 : 0);
  for (const spv_parsed_operand_t& operand : std::span(parsed.operands, parsed.num_operands).subspan(leading)) {
    const bool is_id = operand.type == SPV_OPERAND_TYPE_ID || operand.type == SPV_OPERAND_TYPE_TYPE_ID ||
                       operand.type == SPV_OPERAND_TYPE_SCOPE_ID ||
                       operand.type == SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID;
    for (const std::uint32_t word : std::span(parsed.words + operand.offset, operand.num_words))
      statement.operands.push_back({word, is_id});
  }
  return statement;
}

std::u32string key_of(SpvOp opcode, Id type, const std::vector<Operand>& operands) {
  std::u32string key{static_cast<char32_t>(opcode), type};
  for (const Operand& operand : operands) key += static_cast<char32_t>(operand.word);
  return key;
}

}  // namespace

std::optional<Module> Module::parse(const Spirv& spirv) {
  Module module;
  module.positions_.resize(spirv[kBoundWord]);
  const auto take = [](void* into, const spv_parsed_instruction_t* parsed) {
    static_cast<Module*>(into)->add(from_parsed(*parsed));
    return SPV_SUCCESS;
  };
  const std::unique_ptr<spv_context_t, void (*)(spv_context)> context(spvContextCreate(SPV_ENV_VULKAN_1_3),
                                                                      spvContextDestroy);
  if (spvBinaryParse(context.get(), &module, spirv.data(), spirv.size(), nullptr, take, nullptr) != SPV_SUCCESS)
    return std::nullopt;
  module.functions_end_ = module.size();
  module.index_globals();
  return module;
}

void Module::add(Statement statement) {
  if (statement.result != 0) positions_[statement.result] = size();
  statements_.push_back(std::move(statement));
}

void Module::index_globals() {
  for (; globals_end_ < size() && at(globals_end_).opcode != SpvOpFunction; ++globals_end_) {
    const Statement& global = at(globals_end_);
    if (global.result == 0) continue;
    if (is_constant(global.result) || can_be_constant(global.result))
      declared_.emplace(key_of(global.opcode, global.type, global.operands), global.result);
    constexpr std::uint32_t kGlsl = 0x4c534c47;  // the first four letters of GLSL.std.450
    if (global.opcode == SpvOpExtInstImport && global[0] == kGlsl) standard_library_ = global.result;
  }
}

std::vector<Id> Module::roots() const {
  std::vector<Id> roots;
  for (std::size_t position = 0; position < functions_end_; ++position) {
    const Statement& user = at(position);
    if (position < globals_end_ ? user.opcode != SpvOpEntryPoint : user.opcode == SpvOpFunctionCall) continue;
    for (const auto [id, is_id] : user.operands) {
      if (is_id && definition(id).opcode == SpvOpFunction && std::ranges::count(roots, id) == 0) roots.push_back(id);
    }
  }
  return roots;
}

bool Module::is_constant(Id id) const {
  const SpvOp opcode = definition(id).opcode;
  return opcode == SpvOpConstant || opcode == SpvOpConstantTrue || opcode == SpvOpConstantFalse ||
         opcode == SpvOpConstantComposite || opcode == SpvOpConstantNull;
}

bool Module::can_be_constant(Id type) const {
  const Statement& kind = definition(type);
  return kind.opcode == SpvOpTypeBool || (kind.opcode == SpvOpTypeInt && kind[0] >= 32);
}

std::optional<Integer> Module::integer(Id id) const {
  const Statement& value = definition(id);
  if (value.opcode == SpvOpConstantTrue || value.opcode == SpvOpConstantFalse)
    return Integer{.bits = value.opcode == SpvOpConstantTrue, .width = 1};
  if (value.opcode != SpvOpConstant || definition(value.type).opcode != SpvOpTypeInt) return std::nullopt;
  const std::uint32_t width = definition(value.type)[0];
  const std::uint64_t bits = width > 32 ? std::uint64_t{value[1]} << 32U | value[0] : value[0];
  return Integer{.bits = bits & ~std::uint64_t{0} >> (64 - width), .width = width};
}

std::uint32_t Module::count_parts(Id type) const {
  const Statement& whole = definition(type);
  switch (whole.opcode) {
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
      return whole[1];
    case SpvOpTypeArray:
      return static_cast<std::uint32_t>(integer(whole[1]).value_or(Integer{}).bits);
    case SpvOpTypeStruct:
      return static_cast<std::uint32_t>(whole.operands.size());
    default:
      return 0;
  }
}

Id Module::part_type(Id type, std::size_t index) const {
  const Statement& whole = definition(type);
  return whole[whole.opcode == SpvOpTypeStruct ? index : 0];
}

Id Module::declare(SpvOp opcode, Id type, std::vector<Operand> operands) {
  const auto [known, is_new] = declared_.try_emplace(key_of(opcode, type, operands), bound());
  if (is_new) {
    positions_.emplace_back();
    add({.opcode = opcode, .type = type, .result = known->second, .operands = std::move(operands)});
  }
  return known->second;
}

Id Module::constant(Id type, std::uint64_t bits) {
  const Statement& kind = definition(type);
  if (kind.opcode == SpvOpTypeBool) return declare((bits & 1U) != 0 ? SpvOpConstantTrue : SpvOpConstantFalse, type);
  std::vector words{literal(static_cast<std::uint32_t>(bits))};
  if (kind[0] > 32) words.push_back(literal(static_cast<std::uint32_t>(bits >> 32U)));
  return declare(SpvOpConstant, type, std::move(words));
}

}  // namespace vktune::specialiser
