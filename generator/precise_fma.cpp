#include "generator/precise_fma.hpp"

#include <GLSL.std.450.h>
#include <spirv.h>

#include "generator/spirv_usage.hpp"

namespace vktune {
namespace {

constexpr std::size_t kResultWord = 2;

std::uint32_t opcode_of(Instruction instruction) {
  return instruction[0] & SpvOpCodeMask;
}

bool negates(Instruction negation, Instruction operand) {
  return opcode_of(negation) == SpvOpFNegate && negation[3] == operand[kResultWord];
}

bool starts_with_marked_fma(std::span<const Instruction> code) {
  return code.size() >= 3 && opcode_of(code[0]) == SpvOpExtInst && code[0][4] == GLSLstd450Fma &&
         negates(code[1], code[0]) && negates(code[2], code[1]);
}

}  // namespace

Spirv unmark_fmas(const Spirv& marked) {
  const std::vector<Instruction> code = instructions(marked);
  std::set<std::uint32_t> removed;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (starts_with_marked_fma(std::span(code).subspan(i)))
      removed.insert({code[i][kResultWord], code[i + 1][kResultWord]});
  }

  Spirv plain(marked.begin(), marked.begin() + kHeaderWords);
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (opcode_of(code[i]) == SpvOpDecorate && removed.contains(code[i][1])) continue;
    const std::size_t start = plain.size();
    plain.insert(plain.end(), code[i].begin(), code[i].end());
    if (starts_with_marked_fma(std::span(code).subspan(i))) {
      i += 2;
      plain[start + kResultWord] = code[i][kResultWord];
    }
  }
  return plain;
}

}  // namespace vktune
