#include "generator/shader_types.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vktune {

std::string_view element_name(DType dtype) {
  return dtype == DType::boolean ? "b8" : to_string(dtype);
}

void declare_types(Call& call, DType real) {
  const auto uses = [&](const auto& test) {
    return test(real) || std::ranges::any_of(call.operands, test, &Operand::dtype);
  };
  call.variables.insert(call.variables.end(), {{"REAL", static_cast<std::int64_t>(real)},
                                               {"USES_BYTES", uses([](DType each) { return size_of(each) == 1; })},
                                               {"uses_halves", uses([](DType each) { return size_of(each) == 2; })},
                                               {"uses_int64", uses([](DType each) { return each == DType::i64; })},
                                               {"uses_float64", uses([](DType each) { return each == DType::f64; })}});
}

void declare_operand(Call& call, const Operand& operand) {
  const std::string name = uppercase(operand.name);
  call.variables.emplace_back("HAS_" + name, operand.bytes > 0);
  call.variables.emplace_back("SIZE_" + name, size_of(operand.dtype));
  call.macros.emplace_back("FROM_" + name, fmt::format("from_{}", element_name(operand.dtype)));
  call.macros.emplace_back("PUT_" + name, fmt::format("put_{}", element_name(operand.dtype)));
}

}  // namespace vktune
