#include "generator/shader_types.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vktune {

std::string_view element_name(DType dtype) {
  return dtype == DType::boolean ? "b8" : to_string(dtype);
}

void declare_types(Call& call, DType real) {
  const bool uses_bytes =
      std::ranges::any_of(call.operands, [](const Operand& each) { return size_of(each.dtype) == 1; });
  call.variables.insert(call.variables.end(), {{"REAL", static_cast<std::int64_t>(real)}, {"USES_BYTES", uses_bytes}});
}

void declare_operand(Call& call, const Operand& operand) {
  const std::string name = uppercase(operand.name);
  call.variables.emplace_back("HAS_" + name, operand.bytes > 0);
  call.variables.emplace_back("SIZE_" + name, size_of(operand.dtype));
  call.macros.emplace_back("FROM_" + name, fmt::format("from_{}", element_name(operand.dtype)));
  call.macros.emplace_back("PUT_" + name, fmt::format("put_{}", element_name(operand.dtype)));
}

void add_tensor(Call& call, const Operand& operand) {
  const bool continues_array = !call.operands.empty() && call.operands.back().name == operand.name;
  call.operands.push_back(operand);
  if (continues_array) return;
  declare_operand(call, operand);
  // As a macro, because the shaders paste the name together, and so do not mention it.
  call.macros.emplace_back("SIZE_" + uppercase(operand.name), std::to_string(size_of(operand.dtype)));
}

}  // namespace vktune
