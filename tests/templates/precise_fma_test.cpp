#include <gtest/gtest.h>

#include <regex>
#include <spirv-tools/libspirv.hpp>

#include "generator/shader_compiler.hpp"

namespace vktune::test {
namespace {

std::string assembly_of(const std::string& functions) {
  const auto read = [&](const std::string&) { return "layout(local_size_x = 1) in;\nshared float x;\n" + functions; };
  const Spirv spirv = compile_shader({.source = std::make_shared<ShaderSource>("fma.comp", read), .defines = {}}).spirv;
  const spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_2);
  std::string text;
  EXPECT_TRUE(tools.Validate(spirv) && tools.Disassemble(spirv, &text, SPV_BINARY_TO_TEXT_OPTION_NO_HEADER));
  return text;
}

/// For each Fma in order, whether it has NoContraction.
std::vector<bool> decorated_fmas(const std::string& assembly) {
  const std::regex fma(R"((%\d+) = OpExtInst \S+ \S+ Fma)");
  std::vector<bool> found;
  for (std::sregex_iterator each(assembly.begin(), assembly.end(), fma), end; each != end; ++each)
    found.push_back(assembly.find("OpDecorate " + each->str(1) + " NoContraction") != std::string::npos);
  return found;
}

TEST(PreciseFma, IsDecoratedAndAPlainOneIsNot) {
  const std::string assembly = assembly_of(
      "precise float twice(float a) { return fma(fma(a, a, 1), a, 2); }\n"
      "void main() { x = twice(x); x = fma(x, x, 3); }");
  EXPECT_EQ(decorated_fmas(assembly), (std::vector{true, true, false}));
  EXPECT_EQ(assembly.find("OpFNegate"), std::string::npos);
}

TEST(PreciseFma, KeepsTheShadersOwnNegationsAndOverloads) {
  EXPECT_NE(assembly_of("void main() { x = -fma(x, x, 3); }").find("OpFNegate"), std::string::npos);
  const std::string overloaded = assembly_of(
      "int fma(int a, int b, int c) { return a * b + c; }\n"
      "void main() { x = fma(int(x), 2, 3); }");
  EXPECT_NE(overloaded.find("OpIMul"), std::string::npos);
}

}  // namespace
}  // namespace vktune::test
