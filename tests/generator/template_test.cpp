#include <gtest/gtest.h>

#include <set>

#include "generator/manifest.hpp"
#include "generator/search_space.hpp"
#include "generator/shader_compiler.hpp"
#include "generator/workload.hpp"
#include "support/embedded.hpp"
#include "support/number.hpp"
#include "support/text.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/toy_template.hpp"

namespace vktune::test {
namespace {

std::int64_t evaluate(const std::string& text, const Vocabulary& vocabulary = {}) {
  const DeviceInfo device = hopper_device();
  Scope scope(device);
  scope.set({{"x", 7}});
  return Expression(text, vocabulary).evaluate(scope);
}

/// The template a.json, from these files alone.
Template link(const std::map<std::string, std::string>& files) {
  ManifestReader reader([&](const std::string& path) { return files.at(path); });
  return link_template("a", reader.read("a.json"));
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

TEST(Expression, ExpandsConstantsAndFunctions) {
  const Vocabulary vocabulary = {{"TEN", {{}, "4 + 6"}},
                                 {"plus_x", {{"a"}, "a + x"}},
                                 {"twice", {{"x"}, "plus_x(x) - 7 + x"}},
                                 {"first", {{"a", "b"}, "a"}}};
  EXPECT_EQ(evaluate("2 * TEN + size_of(BF16)", vocabulary), 22);
  EXPECT_EQ(evaluate("twice(twice(x + 1))", vocabulary), 32) << "a parameter hides a name only in its own function";
  EXPECT_EQ(evaluate("first(x, 1 / 0)", vocabulary), 7);
  std::string doubling = "x";
  for (int i = 0; i < 40; ++i) doubling = fmt::format("twice({})", doubling);
  EXPECT_TRUE(throws<InputError>([&] { evaluate(doubling, vocabulary); }, {"at most 4096 steps"}));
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
  scratch.write("templates/common/convert.glsl", "float included_by_an_included_file;\n");
  EXPECT_NE(hash(), first);
}

TEST(Template, HashIgnoresCommentsAndWhiteSpace) {
  const auto hash = [](const std::string& shader, const std::string& groups = "N*m", const std::string& more = "") {
    const std::string manifest = R"({"constants": {"N": 2, "SIDE": )" + (more.empty() ? "4" : more) +
                                 R"(}, "passes": [{"shader": "a.comp", "groups": ")" + groups + "\"}]}";
    return link({{"a.json", manifest}, {"a.comp", shader}}).hash;
  };
  const std::string plain = "#define F(x) x\nint a=-b- -c;";
  EXPECT_EQ(hash(plain), hash("// A.\n\n  #define F(x) \\\n x // B.\r\nint/* C. */a = - b\n  - -c ;\n", " (2 * m) "));
  EXPECT_EQ(hash(plain), hash(plain, "N*m", "5")) << "nothing uses SIDE";
  EXPECT_NE(hash(plain + "SIDE"), hash(plain + "SIDE", "N*m", "5"));
  EXPECT_NE(hash(plain), hash(plain, "SIDE*m"));
  for (const char* other : {"#define F (x) x\nint a=-b- -c;", "#define F(x) x int a=-b- -c;",
                            "#define F(x) x\ninta=-b- -c;", "#define F(x) x\nint a=-b--c;"})
    EXPECT_NE(hash(plain), hash(other)) << other;
}

TEST(Template, APartsNeedsAndGivesAreChecked) {
  const auto link_with = [](const std::string& keys,
                            const std::string& declared = R"("needs": ["SIDE"], "gives": ["area"])") {
    return link({{"a.json", R"({"include": ["b.part.json"], "passes": [{"part": "p"}], )" + keys + "}"},
                 {"b.part.json", R"({"values": {"area": "SIDE * SIDE", "secret": 1}, )" + declared + "}"}});
  };
  const std::string sound = R"("values": {"SIDE": 2, "twice": "2 * area"})";
  const std::string prying = R"("values": {"SIDE": "secret"})";
  EXPECT_EQ(link_with(sound).stages.at(0).values.size(), 4);
  EXPECT_NO_THROW(link_with(prying, R"("description": "It declares nothing, and so shares all.")"));
  EXPECT_TRUE(throws<InputError>([&] { link_with(R"("values": {})"); }, {"b.part.json needs 'SIDE'"}));
  EXPECT_TRUE(throws<InputError>([&] { link_with(prying); }, {"a.json uses 'secret' of b.part.json"}));
  EXPECT_TRUE(throws<InputError>([&] { link_with(R"("values": {"SIDE": 2, "secret": 2})"); },
                                 {"a.json replaces 'secret', which b.part.json"}));
  EXPECT_TRUE(
      throws<InputError>([&] { link_with(sound, R"("gives": ["area"])"); }, {"b.part.json uses 'SIDE' of a.json"}));
  EXPECT_TRUE(throws<InputError>([&] { link_with(sound, R"("needs": ["SIDE"], "gives": ["area", "volume"])"); },
                                 {"b.part.json gives 'volume'"}));
}

TEST(Template, LoadingFindsAnUnknownNameEvenInABranchThatIsNotTaken) {
  for (const auto& [path, manifest] : std::vector<std::pair<std::string, std::string>>{
           {"gemm/typo.json", R"({"family": "gemm", "passes": [{"part": "p", "when": "m > 0 || q_len"}]})"},
           {"window/typo.json", R"({"passes": [{"shader": "window/gains.comp", "groups": "1 ? count : q_len"}]})"}}) {
    const Scratch scratch;
    scratch.write(path, manifest);
    EXPECT_TRUE(
        throws<InputError>([&] { const TemplateLibrary library(scratch.path()); }, {path, "unknown name 'q_len'"}));
  }
}

TEST(Template, AnOverlayMarksEveryTemplateThatSharesAChangedFileAndNoOther) {
  const auto overlaid_by = [](const std::string& path, const std::string& addition) {
    const Scratch scratch;
    scratch.write(path, std::string(embedded_files().at("templates/" + path)) + addition);
    return TemplateLibrary(scratch.path()).overlaid();
  };
  EXPECT_EQ(overlaid_by("gemm/dense_result.glsl", ""), std::vector<std::string>());
  EXPECT_EQ(overlaid_by("gemm/dot.json", " "), std::vector<std::string>{"gemm/dot"});
  for (const char* path : {"gemm/dense_result.glsl", "gemm/passes.part.json"}) {
    const std::vector<std::string> names = overlaid_by(path, " ");
    for (const char* name : {"gemm/dot", "gemm/tiled"}) EXPECT_EQ(std::ranges::count(names, name), 1) << path;
    EXPECT_EQ(std::ranges::count(names, "fill/sequence"), 0) << path;
  }
}

TEST(Template, IncludesAreExpandedEachTimeAndTheirErrorsGiveThePlace) {
  std::map<std::string, std::string> files = {{"a", "one\n#include \"b\"\n #include \"b\"\r\nfour"}, {"b", "two\n"}};
  const auto expanded = [&] {
    return ShaderSource("a", [&](const std::string& path) { return files.at(path); }).text();
  };
  const std::string included = "#line 1 \"b\"\ntwo\n";
  EXPECT_EQ(expanded(), "#line 1 \"a\"\none\n" + included + "#line 3 \"a\"\n" + included + "#line 4 \"a\"\nfour\n");
  files["b"] = "#include <c>";
  EXPECT_TRUE(throws<InputError>(expanded, {"a:2: b:1: expected #include"}));
  files["b"] = "#include \"a\"";
  EXPECT_TRUE(throws<InputError>(expanded, {"a:2: b:1: a:2", "cycle"}));
}

TEST(Template, NoBuiltInManifestHasAnUnknownName) {
  const TemplateLibrary library(std::nullopt);
  for (const auto& [name, kernel] : library.all()) EXPECT_NO_THROW(library.check_variables(kernel)) << name;
}

TEST(Template, ShadersKnowTheSizeOfEveryDtype) {
  std::string text = "#include \"vktune/sizes.glsl\"\nvoid main() {}\n";
  for (const DTypeRow& row : kDTypeTable) {
    text +=
        fmt::format("int check{0}[BYTES_OF({0}) == {1} ? 1 : -1];\n", uppercase(to_string(row.dtype)), row.bits / 8);
  }
  const auto source = std::make_shared<ShaderSource>("sizes.comp", [&](const std::string&) { return text; });
  const DeviceInfo device;
  EXPECT_NO_THROW(compile_shader({.source = source, .defines = source->defines(Scope(device))}));
}

TEST(Template, ManifestErrorsNameTheFile) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"passes": [], "constraint": []})", "unknown key 'constraint'"},
      {R"({"passes": [], "values": {"p": "q", "q": "p"}})", "depends on itself"},
      {R"({"passes": [], "include": ["a_bad.json"]})", "cycle"},
      {R"({"passes": [], "parameters": {"P": {"values": [1], "default": 2}}})", "default is not one of the values"},
      {R"json({"functions": {"f(a)": "g(a)", "g(a)": "f(a)"}})json", "'f' depends on itself"},
      {R"json({"functions": {"f(a)": "g(a)"}})json", "unknown function 'g'"},
      {R"json({"functions": {"f(a, a)": "a"}})json", "'a' is given twice"},
      {R"json({"functions": {"min(a)": "a"}})json", "'min' is taken"},
      {R"json({"functions": {"f(a)": "a"}, "values": {"p": "f(1, 2)"}})json", "'f' takes 1 argument, but is given 2"},
      {R"({"constants": {"A": "B", "B": "A"}})", "depends on itself"},
      {R"({"constants": {"A": "cores"}})", "'A' depends on 'cores'"},
      {R"({"constants": {"A": 1}, "parameters": {"P": {"choices": ["A"]}}})", "'A' is taken"},
      {R"({"parameters": {"P": {"choices": ["A"], "default": "B"}}})", "default is not one of the values"},
      {R"({"presets": [{"bases": ["absent"]}]})", "unknown base 'absent'"},
      {R"({"passes": [{"shader": "absent.comp", "groups": 1}]})", "absent.comp"}};
  const Scratch scratch;  // its files come first by name, so the rest of the library is never read
  for (const auto& [manifest, word] : cases) {
    scratch.write("a_bad.json", manifest);
    EXPECT_TRUE(throws<InputError>([&] { const TemplateLibrary library(scratch.path()); }, {"a_bad.json", word}));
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
