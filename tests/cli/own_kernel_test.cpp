// A user's kernel, from the manifest to its launch.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/helpers/api_test.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/sql.hpp"

namespace vktune::test {
namespace {

/// y = factor * the transpose of x. With STEP 3 it skips elements.
class OwnKernel : public ApiTest {
 protected:
  std::string write(const std::string& patch = "{}", const std::string& body = "") const {
    Json manifest = Json::parse(R"json({
      "sizes": {"rows": 20, "columns": 30}, "inputs": {"x": ["rows", "columns"]}, "outputs": {"y": ["columns", "rows"]},
      "scalars": {"factor": 2}, "parameters": {"STEP": {"values": [1, 2, 3], "default": 1}},
      "shader": "flip.comp", "groups": "ceil_div(rows * columns, 32 * STEP)",
      "reference": {"shader": "plain.comp", "groups": "rows * columns"}})json");
    manifest.merge_patch(Json::parse(patch));
    scratch.write("my kernels/move.glsl",
                  "void move(uint i) {\n  if (i >= args.rows * args.columns) return;" + body +
                      "\n  store_y(i, args.factor * load_x(i % args.rows * args.columns + i / args.rows));\n}\n");
    const std::string head = "#version 450\n#include \"vktune/arguments.glsl\"\n#include \"move.glsl\"\n";
    scratch.write("my kernels/plain.comp", head + "layout(local_size_x = 1) in;\nvoid main() { move(GROUP_INDEX); }\n");
    scratch.write("my kernels/flip.comp",
                  head +
                      "layout(local_size_x = 32) in;\nvoid main() {\n"
                      "  for (uint i = 0; i < min(STEP, 2); ++i) move(gl_GlobalInvocationID.x * STEP + i);\n}\n");
    return scratch.write("my kernels/flip.json", manifest.dump());
  }

  Scratch scratch;
  ScopedEnvironment database{"VKTUNE_DB", scratch / "a.db"};
};

TEST_F(OwnKernel, IsVerifiedTunedAndLaunchedWithItsWinner) {
  const std::string manifest = write();
  EXPECT_TRUE(exits(0, {"tune", "--template", manifest, "--dtype", "f32,f16"},
                    {"flip rows=20 columns=30 f16", "2 wrong", "no more"}));
  EXPECT_EQ(sql(scratch / "a.db",
                "SELECT DISTINCT text FROM measurements JOIN configs c ON c.id = config_id WHERE outcome = 'wrong'"),
            "flip/kernel:STEP=3");
  sql(scratch / "a.db", "UPDATE winners SET config_id = (SELECT id FROM configs WHERE text = 'flip/kernel:STEP=2')");

  const Device fresh;
  EXPECT_EQ(fresh.load_kernel(manifest), "flip");
  const Selection selection =
      fresh.explain(Launch{.kernel = "flip", .tensors = {{.shape = {20, 30}}, {.shape = {30, 20}}}});
  EXPECT_EQ(selection.source, Source::exact);
  EXPECT_EQ(selection.config, "flip/kernel:STEP=2");
  EXPECT_TRUE(exits(0, {"bench", "--template", manifest, "--problem", "flip:rows=33"}, {"yes", "nearest"}));
  EXPECT_TRUE(exits(0, {"db", "prune"}, {"removed 0 winners and 0 m"}))
      << "without its manifest, nothing of it is lost";
  EXPECT_TRUE(exits(0, {"explain", "--template", write("{}", "// changed")}, {"exact\n"}));
  EXPECT_TRUE(exits(0, {"explain", "--template", write("{}", "#define CHANGED")}, {"exact (stale)"}));
}

TEST_F(OwnKernel, TakesAnyStridesAndAnOutputOverItsInput) {
  device().load_kernel(write());
  const Tensor x = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor y = floats({3, 2});
  device().launch({.kernel = "flip", .tensors = {x, y}});
  EXPECT_EQ(read(y), (Values{2, 8, 4, 10, 6, 12}));
  device().launch(
      {.kernel = "flip", .tensors = {view(x, {2, 2}, {3, 1}, 1), view(y, {2, 2}, {1, 3})}, .values = {{"factor", 1}}});
  EXPECT_EQ(read(y), (Values{2, 3, 4, 5, 6, 12}));
  device().launch({.kernel = "flip", .tensors = {x, view(x, {3, 2})}, .values = {{"factor", -1}}});
  EXPECT_EQ(read(x), (Values{-1, -4, -2, -5, -3, -6}));
  EXPECT_EQ(device().missing_outputs({.kernel = "flip", .tensors = {x}}).at(0).shape, (Sizes{3, 2}));
}

TEST_F(OwnKernel, ABadLaunchNamesItsCause) {
  const Tensor x = floats({2, 3});
  const auto refuses = [&](const Launch& launch, const std::vector<std::string>& words) {
    return throws<InputError>([&] { device().launch(launch); }, words);
  };
  EXPECT_TRUE(refuses({.kernel = "flip"}, {"flip", "load"}));
  device().load_kernel(write());
  EXPECT_TRUE(refuses({.kernel = "flip", .tensors = {x}}, {"tensors x, y"}));
  EXPECT_TRUE(refuses({.kernel = "flip", .tensors = {x, floats({2, 3})}}, {"y", "[3, 2]"}));
  EXPECT_TRUE(refuses({.kernel = "flip", .tensors = {x, view(floats({5}), {3, 2})}}, {"y"}));
  EXPECT_TRUE(refuses({.kernel = "flip", .tensors = {x, floats({3, 2})}, .values = {{"facter", 1}}}, {"'facter'"}));
}

TEST_F(OwnKernel, AGlslErrorShowsTheUsersFileAndLine) {
  const std::string manifest = write("{}", "\n\n  undeclared = 1;");
  EXPECT_TRUE(exits(2, {"tune", "--template", manifest}, {"move.glsl:4", "undeclared"}));
  scratch.write("my kernels/flip.comp",
                "#version 450\r\n#include \"vktune/arguments.glsl\"\r\nvoid main() { oops }\r\n");
  EXPECT_TRUE(exits(2, {"tune", "--template", manifest}, {"flip.comp:3"}));
  EXPECT_FALSE(std::filesystem::exists(scratch / "a.db"));
}

TEST_F(OwnKernel, ABadManifestNamesItsCause) {
  for (const auto& [patch, cause] :
       std::map<std::string, std::string>{{R"({"reference": null})", "'reference' is missing"},
                                          {R"({"outputs": null})", "'outputs'"},
                                          {R"({"name": "gemm"})", "taken"},
                                          {R"({"name": "x; DROP TABLE winners"})", "'name'"},
                                          {R"({"scalars": {"a; float b": 1}})", "'scalars'"},
                                          {R"({"inputs": {"x": ["rows", "colums"]}})", "'colums'"},
                                          {R"({"groups": "rows / STEPS"})", "'STEPS'"},
                                          {R"({"constraints": ["STEP > 3"]})", "STEP > 3"},
                                          {R"({"presets": [{"rank": "rows > 0 ? 1 : colums"}]})", "'colums'"},
                                          {R"json({"functions": {"unused(a)": "a + colums"}})json", "'colums'"},
                                          {R"({"constants": {"STEP": 1}})", "taken by a constant"},
                                          {R"({"shader": "absent.comp"})", "absent.comp"},
                                          {R"({"paramters": {}})", "'paramters'"}}) {
    EXPECT_TRUE(exits(2, {"tune", "--template", write(patch)}, {cause})) << patch;
  }
}

}  // namespace
}  // namespace vktune::test
