// What a user's shader and manifest may ask for, and what is refused.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "generator/template_library.hpp"
#include "tests/helpers/api_test.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/twice_kernel.hpp"

namespace vktune::test {
namespace {

class OwnShader : public TwiceKernel<ApiTest> {
 protected:
  /// The number of wrong results.
  std::int64_t launch(const std::string& manifest, std::int64_t size = 100, float factor = 2) {
    std::vector<float> values(static_cast<std::size_t>(size));
    std::iota(values.begin(), values.end(), 1.0F);
    const Tensor y = floats({size});
    device().launch({.kernel = device().load_kernel(manifest), .tensors = {floats({size}, values), y}});
    const Values results = read(y);
    return std::ranges::count_if(values,
                                 [&](float x) { return results[static_cast<std::size_t>(x) - 1] != factor * x; });
  }

  /// Only a CPU driver has so low a limit that a small grid is cut.
  static bool cuts_small_grids() { return Instance().device(0).info().max_groups < kGroups; }

  static constexpr std::int64_t kGroups = 70'000;
};

TEST_F(OwnShader, TheGridsBuiltInsAreRightPastTheDevicesLimit) {
  for (const std::string index :
       {"gl_GlobalInvocationID.x /* not GROUP_INDEX */", "gl_WorkGroupID.x * 8 + gl_LocalInvocationID.x",
        "(gl_NumWorkGroups.x - 1 - GROUP_INDEX) * 8 + gl_GlobalInvocationID.x % 8"}) {
    scratch.write("place.glsl", "uint place() { return " + index + "; }\n");
    EXPECT_EQ(
        launch(write("{}", std::string(kArguments) + "#include \"place.glsl\"\n" + main_with("place()")), 8 * kGroups),
        0)
        << index;
  }
}

TEST_F(OwnShader, ABuiltInThatIsReadBeforeTheArgumentsIsRightOrRefused) {
  const std::string shader = "uint place() { return gl_WorkGroupID.x * 8 + gl_LocalInvocationID.x; }\n" +
                             std::string(kArguments) + main_with("place() + 0 * GROUP_INDEX");
  const std::string manifest = write("{}", shader);
  EXPECT_EQ(launch(manifest), 0);
  if (cuts_small_grids()) {
    EXPECT_TRUE(throws<Error>([&] { launch(manifest, 8 * kGroups); }, {"gl_WorkGroupID", "70000"}));
  } else {
    EXPECT_EQ(launch(manifest, 8 * kGroups), 0);
  }
}

TEST_F(OwnShader, AParameterAfterAnAddressInACommentIsDefined) {
  const std::string shader =
      std::string(kArguments) + "#if /* see https://example.org */ FACTOR == 2\n" + main_with() + "#endif\n";
  EXPECT_EQ(launch(write(R"({"parameters": {"FACTOR": [2]}})", shader)), 0);
}

TEST_F(OwnShader, KernelsWhoseFilesAreNamedAlikeRunTheirOwnCode) {
  EXPECT_EQ(launch(write()), 0);
  const std::string thrice = kArguments + main_with("gl_GlobalInvocationID.x", "3 * load_x(i)");
  EXPECT_EQ(launch(write(R"({"name": "thrice", "reference": {"shader": "twice.comp"}})", thrice), 100, 3), 0);
}

TEST_F(OwnShader, AWorkspaceThatAPassDoesNotListHasItsAddress) {
  if (cpu_device() != 0) GTEST_SKIP() << "a wild address must not reach a GPU";
  const std::string shader = std::string(kArguments) + "layout(buffer_reference) buffer Floats { float at[]; };\n" +
                             main_with("gl_GlobalInvocationID.x", "(Floats(args.spare).at[i] = 2 * load_x(i))");
  EXPECT_EQ(launch(write(R"json({"shader": null, "groups": null, "workspace": {"spare": "4 * n"}, "passes": [
      {"shader": "twice.comp", "groups": "ceil_div(n, 8)", "reads": {"x": "x"}, "writes": {"y": "y"}}]})json",
                         shader)),
            0);
}

TEST_F(OwnShader, DescriptorsAndOtherForeignInputsAreRefusedAtLoad) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"layout(set = 1, binding = 3) buffer Gains { float gain[]; };", "gain[0]", "'Gains' at set 1, binding 3"},
      {"layout(binding = 0) uniform Options { float gain; } options;", "options.gain", "'options' at set 0, binding 0"},
      {"layout(binding = 2, r32f) uniform image2D gains;", "imageLoad(gains, ivec2(0)).x", "binding 2"},
      {"layout(binding = 4) uniform sampler2D gains[2];", "textureLod(gains[1], vec2(0), 0).x", "binding 4"}};
  for (const auto& [declaration, use, cause] : cases) {
    scratch.write("foreign.comp", std::string(kArguments) + declaration + '\n' + main_with("GROUP_INDEX", use));
    for (const char* patch : {R"({"shader": "foreign.comp"})", R"({"reference": {"shader": "foreign.comp"}})",
                              R"({"shader": null, "groups": null, "passes": [{"shader": "twice.comp", "groups": 1},
                                  {"shader": "foreign.comp", "groups": 1, "when": "n > 5000"}]})"}) {
      EXPECT_TRUE(throws<InputError>([&] { device().load_kernel(write(patch)); }, {"foreign.comp", cause})) << patch;
    }
  }
  EXPECT_TRUE(exits(2, {"tune", "--template", write(R"({"shader": "foreign.comp"})")}, {"binding 4"}));
  const std::string manifest = write("{}", "layout(push_constant) uniform P { uint width; } p;\nvoid main() {}\n");
  EXPECT_TRUE(throws<InputError>([&] { device().load_kernel(manifest); }, {"push constant 'width'"}));
}

TEST_F(OwnShader, ADescriptorOfOneConfigFailsThatConfig) {
  const std::string manifest =
      write(R"({"parameters": {"BOUND": [0, 1]}})",
            std::string(kArguments) +
                "#if BOUND\nlayout(binding = 5) buffer Gains { float gain; };\n#else\nconst float gain = 2;\n#endif\n" +
                main_with("gl_GlobalInvocationID.x", "gain * load_x(i)"));
  EXPECT_TRUE(
      exits(1, {"bench", "--template", manifest, "--config", "twice/kernel:BOUND=1"}, {"compile_failed", "binding 5"}));
}

TEST_F(OwnShader, WhatTheDeviceCannotGiveIsRefused) {
  EXPECT_TRUE(throws<Error>([&] { launch(write(R"({"subgroup_size": 3})")); }, {"'subgroup_size' of 3"}));
  for (const auto& [extension, needed, use] :
       {std::tuple("GL_NV_shader_sm_builtins", "VK_NV_shader_sm_builtins", "float(gl_SMIDNV)"),
        {"GL_AMD_shader_trinary_minmax", "VK_AMD_shader_trinary_minmax", "max3(load_x(i), 0.5, 1.0)"}}) {
    if (Instance().device(0).offers(needed)) continue;
    const std::string shader =
        fmt::format("#extension {} : require\n{}{}", extension, kArguments, main_with("gl_GlobalInvocationID.x", use));
    EXPECT_TRUE(throws<Error>([&] { launch(write("{}", shader)); }, {needed, "lacks"}));
  }
  const std::string large =
      "#include \"common/arguments.glsl\"\nlayout(push_constant) uniform P { uint n[40]; } p;\n"
      "void main() {}\n";
  EXPECT_TRUE(throws<Error>([&] { launch(write("{}", large)); }, {"160 bytes of push constants"}));
}

TEST_F(OwnShader, ArgumentsThatOutgrowThePushConstantsGoToMemory) {
  Json patch;
  for (int i = 0; i < 40; ++i) patch["scalars"]["s" + std::to_string(i)] = i;
  EXPECT_EQ(launch(write(patch.dump(), kArguments + main_with("gl_GlobalInvocationID.x", "args.s2 * load_x(i)")),
                   8 * kGroups),
            0);
}

class KeyOrder : public TwiceKernel<> {
 protected:
  std::string sorted(const std::string& patch) const {
    write(patch);
    return scratch.write("twice.json", nlohmann::json::parse(scratch.read("twice.json")).dump());
  }

  static std::string tensors_of(const std::string& manifest) {
    const auto kernel = load_own_kernel(manifest);
    std::string names;
    for (const TensorArgument& tensor : kernel.signature->tensors) names += tensor.name;
    return names;
  }
};

TEST_F(KeyOrder, SortingThatMaySwapTensorsIsRefused) {
  for (const auto& [patch, order] : {std::pair(R"({"inputs": {"w": ["n"]}})", "xwy"),
                                     {R"({"inputs": {"z": {"shape": [3], "dtype": "f16"}}})", "xzy"},
                                     {R"({"outputs": {"count_of": {"shape": [], "dtype": "i32"}}})", "xycount_of"}}) {
    EXPECT_EQ(tensors_of(write(patch)), order);
    const std::string manifest = sorted(patch);
    EXPECT_TRUE(throws<InputError>([&] { tensors_of(manifest); }, {"sorted", "as a list"})) << patch;
  }
}

TEST_F(KeyOrder, SortingIsHarmlessToAListAndToInputsThatALaunchTellsApart) {
  EXPECT_EQ(tensors_of(sorted(R"({"inputs": [{"name": "x", "shape": ["n"]}, {"name": "w", "shape": ["n"]}]})")), "xwy");
  EXPECT_EQ(tensors_of(sorted(R"({"inputs": {"w": {"shape": ["n"], "dtype": "i32"}, "v": ["n", "n"]}})")), "vwxy");
  const char* twice = R"({"inputs": [{"name": "x", "shape": ["n"]}, {"name": "x", "shape": [1]}]})";
  EXPECT_TRUE(throws<InputError>([&] { tensors_of(write(twice)); }, {"'x'", "twice"}));
}

TEST_F(KeyOrder, SortingThatMayChangeAPasssValuesIsRefused) {
  const char* patch = R"({"shader": null, "groups": null, "values": {"STEP": 1},
                          "passes": [{"shader": "twice.comp", "groups": "ALL", "values": {"STEP": 2, "ALL": "n / STEP"}}]})";
  EXPECT_EQ(tensors_of(write(patch)), "xy");
  EXPECT_TRUE(throws<InputError>([&] { tensors_of(sorted(patch)); }, {"sorted", "'STEP'"}));
}

TEST_F(KeyOrder, SortingKeepsTheWinners) {
  const char* patch = R"({"parameters": {"B": [1], "A": [2]}, "scalars": {"gain": 1, "bias": 2}})";
  EXPECT_TRUE(exits(0, {"tune", "--verbose", "--template", write(patch)}, {"B=1,A=2"}));
  EXPECT_TRUE(exits(0, {"explain", "--template", sorted(patch)}, {"source:  exact\n"}));
  EXPECT_TRUE(exits(0, {"tune", "--verbose", "--template", sorted(patch)}, {"A=2,B=1", "\n0 candidates"}));
}

class OutputFile : public TwiceKernel<> {};

TEST_F(OutputFile, IsNeverOneThatTheCommandReads) {
  namespace fs = std::filesystem;
  scratch.write("parts/body.glsl", main_with());
  const std::string manifest = write("{}", std::string(kArguments) + "#include \"parts/body.glsl\"\n");
  const std::string workload = scratch.write("work.json", R"({"problems": [{"op": "twice"}]})");
  const ScopedEnvironment overlay("VKTUNE_TEMPLATES", scratch.write("overlay/mine.glsl", "// mine").parent_path());
  fs::create_symlink("twice.comp", scratch / "link");
  fs::create_hard_link(scratch / "plain.comp", scratch / "hard");
  for (const char* name : {"twice.json", "twice.comp", "plain.comp", "parts/body.glsl", "parts/../twice.comp", "link",
                           "hard", "work.json", "overlay/mine.glsl"}) {
    const std::string before = scratch.read(name);
    EXPECT_TRUE(exits(2, {"emit", "--template", manifest, "--workload", workload, "--out", scratch / name},
                      {"would overwrite"}))
        << name;
    EXPECT_EQ(scratch.read(name), before);
  }
  EXPECT_TRUE(exits(2, {"report", "--template", manifest, "--out", manifest}, {"would overwrite"}));
  EXPECT_TRUE(exits(2, {"db", "export", "--template", manifest, "--out", scratch / "link"}, {"would overwrite"}));
  for (const char* name : {"a.db", "a.db-wal"})
    EXPECT_TRUE(exits(2, {"emit", "--template", manifest, "--out", scratch / name}, {"the database"})) << name;
  for (int time = 0; time < 2; ++time)
    EXPECT_TRUE(exits(0, {"emit", "--template", manifest, "--out", scratch / "emitted.comp"}, {}));
}

}  // namespace
}  // namespace vktune::test
