#include <fmt/format.h>
#include <gtest/gtest.h>

#include <spirv-tools/libspirv.hpp>

#include "generator/shader_compiler.hpp"

namespace vktune::test {
namespace {

class Specialiser : public testing::Test {
 protected:
  /// Expects valid SPIR-V.
  void compile(const std::string& code) {
    const auto read = [&](const std::string&) {
      return R"(#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_buffer_reference : require
#define FOR(i, count) [[unroll]] for (int i = 0; i < (count); ++i)
layout(local_size_x = 1) in;
layout(buffer_reference) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Words y; int n; };
)" + code + "\n";
    };
    const Spirv spirv = compile_shader({.source = std::make_shared<ShaderSource>("a.comp", read), .defines = {}}).spirv;
    spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_3);
    tools.SetMessageConsumer([](auto, auto, auto, const char* message) { ADD_FAILURE() << message; });
    EXPECT_TRUE(tools.Validate(spirv) && tools.Disassemble(spirv, &text_, SPV_BINARY_TO_TEXT_OPTION_NO_HEADER));
  }

  int count(std::string_view words) const {
    int found = 0;
    for (std::size_t at = text_.find(words); at != std::string::npos; at = text_.find(words, at + 1)) ++found;
    return found;
  }

  /// {0} counts from 0, and {1} is one more.
  static std::string repeat(int times, const char* text) {
    std::string all;
    for (int i = 0; i < times; ++i) all += fmt::format(fmt::runtime(text), i, i + 1);
    return all;
  }

 private:
  std::string text_;
};

TEST_F(Specialiser, LeavesNoMarkedLoopCallOrVariableWhereIndicesAreKnown) {
  compile(R"(void fill(out uint r[4]) { FOR(i, 4) r[i] = y.at[i]; }
             void main() { uint r[4]; fill(r); FOR(i, 4) FOR(j, i) y.at[4 * i + j] = r[j]; })");
  EXPECT_EQ(count("OpLoopMerge") + count("OpFunctionCall") + count(" Function\n"), 0);
  EXPECT_EQ(count("OpStore"), 6);
}

TEST_F(Specialiser, KeepsLoopsThatAreUnmarkedOrHaveARunTimeTest) {
  compile("void main() { FOR(i, n) y.at[i] = 1; for (int i = 0; i < 2; ++i) y.at[i] = 2; }");
  EXPECT_EQ(count("OpLoopMerge"), 2);
}

TEST_F(Specialiser, KeepsPreciseOnEveryCopy) {
  compile(R"(float square(float x) { precise float product = x * x; return product; }
             void main() { FOR(i, 3) y.at[i] = uint(square(y.at[i])); })");
  EXPECT_EQ(count("NoContraction"), 3);
}

TEST_F(Specialiser, LeavesUndefinedArithmeticToTheDriver) {
  compile(R"(void main() { int least = 1 << 31, zero = 0;
                           y.at[0] = least / (zero - 1) + 1 / zero + 1 % zero + (1 << zero + 32); })");
  EXPECT_EQ(count("OpSDiv") + count("OpSMod") + count("OpShiftLeftLogical"), 4);
}

TEST_F(Specialiser, LeavesALoopRolledIfItIsTooLarge) {
  for (const char* code : {
           "void main() { FOR(i, 2000) y.at[i] = 1; }",
           "void main() { FOR(i, 400) FOR(j, 400) y.at[i] += j; }",
           "int f() { FOR(i, 200) FOR(j, 200) if (n == i * j) return i; return 0; } void main() { y.at[0] = f(); }",
           "void main() { uint r[4000], s[4000]; FOR(i, 1000) FOR(j, 1000) { r = s; s = r; } y.at[0] = r[1]; }",
       }) {
    compile(code);
    EXPECT_GE(count("OpLoopMerge"), 1) << code;
    EXPECT_LT(count("\n"), 10000) << code;
    EXPECT_EQ(count("OpFunctionCall"), 0) << code;
  }
}

TEST_F(Specialiser, LeavesAShaderAloneIfInliningMakesItTooLargeOrTooDeep) {
  compile("void f0() { ++y.at[0]; }" + repeat(30, "void f{1}() {{ f{0}(); f{0}(); }}") + "void main() { f30(); }");
  EXPECT_EQ(count("OpFunctionCall"), 61);
  compile("void f0() {}" + repeat(1100, "void f{1}() {{ if (n > 0) f{0}(); }}") + "void main() { f1100(); }");
  EXPECT_EQ(count("OpFunctionCall"), 1101);
}

TEST_F(Specialiser, TakesAnEndlessLoopInAnotherLoopsIncrement) {
  compile("void f() { for (;;) ++y.at[0]; } void main() { for (; y.at[1] > 0; f()) {} }");
  compile(R"(int f(int step) { if (n == 3) for (int i = 0; i < 4; i += step) ++y.at[0]; return 1; }
             void main() { for (int i = 0; i < n; i += f(0)) {} })");
}

TEST_F(Specialiser, WritesNoNegativeIndexInATurnThatNeverRuns) {
  compile("shared uint s[4]; void main() { FOR(i, 4) if (i > n) y.at[i] = s[i - 1]; }");
}

TEST_F(Specialiser, DoesNotMarkATableThatItFillsAsNonWritable) {
  compile("const uint kTable[] = {1, 5, 7}; void main() { y.at[0] = kTable[n]; }");
  EXPECT_EQ(count("NonWritable"), 0);
}

}  // namespace
}  // namespace vktune::test
