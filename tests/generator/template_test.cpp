#include <gtest/gtest.h>

#include <set>

#include "generator/search_space.hpp"
#include "generator/shader_compiler.hpp"
#include "generator/workload.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/toy_template.hpp"

namespace vktune::test {
namespace {

std::int64_t evaluate(const std::string& text) {
  const DeviceInfo device = hopper_device();
  Scope scope(device);
  scope.set({{"x", 7}});
  return Expression(text).evaluate(scope);
}

TEST(Expression, FollowsC) {
  EXPECT_EQ(evaluate("1 + 2 * x - 10 / 3 % 2"), 14);
  EXPECT_EQ(evaluate("20 - 5 - -x"), 22);
  EXPECT_EQ(evaluate("x < 3 ? 1 : x <= 7 == 1 ? 2 : 3"), 2);
  EXPECT_EQ(evaluate("1 || 0 && 0"), 1);
  EXPECT_EQ(evaluate("!x != 0 && 1 / 0"), 0);
  EXPECT_EQ(evaluate("ceil_div(x, 2) + round_up(x, 5) + floor_pow2(x) + min(x, 1) + max(x, 100)"), 119);
  EXPECT_EQ(evaluate("9007199254740993 * 2"), 18014398509481986);
  EXPECT_EQ(
      evaluate("has_matrix(F16, 16, 8, 8) + 2 * has_matrix(BF16, 16, 8, 8) + 4 * has_tensor(F16, 64, 32, 16, 256)"), 5);
}

TEST(Expression, NamesWhatIsWrong) {
  for (const char* text : {"x / 0", "x % (x - 7)", "4611686018427387904 * 2", "9223372036854775807 + 1"}) {
    EXPECT_THROW(evaluate(text), ArithmeticError) << text;
  }
  EXPECT_TRUE(throws<InputError>([] { evaluate("x + why"); }, {"unknown name 'why'"}));
  EXPECT_TRUE(throws<InputError>([] { evaluate("sqrt(x)"); }, {"unknown function 'sqrt'"}));
  EXPECT_TRUE(throws<InputError>([] { evaluate("min(x)"); }, {"expected ','"}));
  EXPECT_TRUE(throws<InputError>([] { evaluate("x 1"); }, {"expected an operator at '1'"}));
}

TEST(Template, HashCoversWhatRunsAndNotTheValueLists) {
  const Scratch scratch;
  const auto hash = [&] { return TemplateLibrary(scratch / "templates").find("gemm/toy").hash; };
  write_toy_template(scratch, "0, 1");
  const std::string first = hash();
  write_toy_template(scratch, "0, 1, 2");
  EXPECT_EQ(hash(), first);
  scratch.write("templates/common/convert.glsl", "// A file that is included by an included file.\n");
  EXPECT_NE(hash(), first);
}

TEST(Template, ManifestErrorsNameTheFile) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"passes": [], "constraint": []})", "unknown key 'constraint'"},
      {R"({"passes": [], "values": {"p": "q", "q": "p"}})", "depends on itself"},
      {R"({"passes": [], "include": ["bad.json"]})", "cycle"},
      {R"({"passes": [], "parameters": {"P": {"values": [1], "default": 2}}})", "default is not one of the values"},
      {R"({"passes": [{"shader": "absent.comp", "groups": 1}]})", "absent.comp"}};
  for (const auto& [manifest, word] : cases) {
    const Scratch scratch;
    scratch.write("bad.json", manifest);
    EXPECT_TRUE(throws<InputError>([&] { const TemplateLibrary library(scratch.path()); }, {"bad.json", word}));
  }
}

TEST(Template, CompileErrorsNameTheFileAndLine) {
  const Scratch scratch;
  write_toy_template(scratch, "0, 17");
  const TemplateLibrary library(scratch / "templates");
  DeviceInfo device = minimal_device();
  device.kind = DeviceKind::cpu;
  const Plan plan = SearchSpace(library, device, parse_problem("gemm:m=4,n=4,k=4")->dense_call())
                        .plan(library.parse_config("gemm/toy:MODE=17"));
  EXPECT_TRUE(throws<CompileError>([&] { compile_shader(plan.dispatches[0].shader); }, {"gemm/toy.comp:19"}));
}

TEST(Config, IsCheckedAgainstTheManifest) {
  const TemplateLibrary library;
  const Config config = library.parse_config("gemm/tiled: bm=32, BK=8");
  EXPECT_EQ(library.parse_config(config.text()), config);
  EXPECT_TRUE(has(config.text(), {"BM=32,BN=64", "BK=8"}));
  EXPECT_TRUE(throws<InputError>([&] { library.parse_config("gemm/tiled:BM=33"); }, {"'33'", "16, 32, 64"}));
  EXPECT_TRUE(throws<InputError>([&] { library.parse_config("gemm/tiled:GONE=1"); }, {"'GONE'"}));
  EXPECT_EQ(library.adapt_config("gemm/tiled:BM=32,GONE=1,BK=8"), config);
  EXPECT_EQ(library.adapt_config("gemm/tiled:BM=32\n#error"), std::nullopt);
}

TEST(SearchSpace, VisitsExactlyTheLegalConfigs) {
  const TemplateLibrary library;
  const DeviceInfo device = hopper_device();
  const SearchSpace space(library, device, parse_problem("gemm:m=512,n=512,k=512,dtype=f16")->dense_call());
  const Template& kernel = library.find("gemm/tensor");
  std::set<std::string> visited;
  std::mt19937_64 random(1);
  space.find_random(kernel, Admit::worthwhile, random,
                    [&](const Config& config) { return !visited.insert(config.text()).second; });

  std::vector<Config> all = {Config::with_defaults(kernel)};
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    for (Config config : std::exchange(all, {})) {
      for (const std::int64_t value : kernel.parameters[i].values) {
        config.values[i] = value;
        all.push_back(config);
      }
    }
  }
  std::set<std::string> expected;
  for (const Config& config : all) {
    if (!space.objection(config, Admit::worthwhile)) expected.insert(config.text());
  }
  EXPECT_GT(expected.size(), 100);
  EXPECT_LT(expected.size(), all.size() / 4);
  EXPECT_EQ(visited, expected);
}

TEST(SearchSpace, PrunesByTheDeviceBeforeCompiling) {
  const TemplateLibrary library;
  DeviceInfo device = minimal_device();
  const Call call = parse_problem("gemm:m=512,n=512,k=512,dtype=f16")->dense_call();
  const SearchSpace space(library, device, call);
  EXPECT_EQ(space.objection(library.parse_config("gemm/tiled")), "THREADS <= max_threads");
  EXPECT_EQ(space.objection(library.parse_config("gemm/tiled:TM=8,BK=32,STAGES=2")),
            "shared_bytes <= max_shared_bytes");
  EXPECT_TRUE(has(space.objection(library.parse_config("gemm/matrix")).value_or(""), {"HAS_COOPERATIVE_MATRIX"}));
  device.features.storage16 = false;
  EXPECT_TRUE(throws<InputError>([&] { SearchSpace(library, device, call).default_config(); }, {"16-bit storage"}));
}

}  // namespace
}  // namespace vktune::test
