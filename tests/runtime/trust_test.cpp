// Dispatch never runs a config that is known to be wrong, and checks those that it has no reason to trust.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "db/locations.hpp"
#include "generator/workload.hpp"
#include "runtime/dispatch/dispatcher.hpp"
#include "tests/helpers/gemm_case.hpp"
#include "tests/helpers/tuning_test.hpp"
#include "vktune/device.hpp"

namespace vktune::test {
namespace {

/// y = 2x. A thread has WIDTH elements, and leaves out a last group of fewer. The narrowest is the slowest.
constexpr const char* kDropsTheTail = R"(
  const uint first = (GROUP_INDEX * 64 + gl_LocalInvocationID.x) * WIDTH;
  if (first + WIDTH > args.n) return;
  float nothing = 0;
  for (int i = 0; i < (WIDTH == 1 ? 200 : 0); ++i) nothing += 1e-20 * sin(load_x(first) + i);
  for (uint i = first; i < first + WIDTH; ++i) store_y(i, 2 * load_x(i) + nothing);)";

class UsersKernel : public testing::Test {
 protected:
  void write(const std::string& widths, const std::string& body = kDropsTheTail,
             const std::string& result = "2 * load_x(i)", const std::string& x = R"(["n"])") const {
    const std::string head = "#include \"vktune/arguments.glsl\"\nlayout(local_size_x = 64) in;\nvoid main() {\n";
    scratch.write("twice.comp", head + body + "\n}\n");
    scratch.write("plain.comp", head + element_by_element(result) + "\n}\n");
    scratch.write("twice.json", fmt::format(R"json({{
      "sizes": {{"n": 4096}}, "inputs": {{"x": {}}}, "outputs": {{"y": ["n"]}}, "parameters": {{"WIDTH": [{}]}},
      "shader": "twice.comp", "groups": "ceil_div(n, 64 * WIDTH)",
      "reference": {{"shader": "plain.comp", "groups": "ceil_div(n, 64)"}}}})json",
                                            x, widths));
  }

  static std::string element_by_element(const std::string& result) {
    return "const uint i = GROUP_INDEX * 64 + gl_LocalInvocationID.x;\nif (i < args.n) store_y(i, " + result + ");";
  }

  Finished tune(int n) const { return vktune({"--template", manifest, "--problem", fmt::format("twice:n={}", n)}); }

  std::string explain(int n) const {
    return vktune({"explain", "--template", manifest, "--problem", fmt::format("twice:n={}", n)}).out;
  }

  void crown(int width) const {
    sql(database,
        fmt::format("UPDATE winners SET config_id = (SELECT id FROM configs WHERE text = 'twice/kernel:WIDTH={}')",
                    width));
  }

  /// On a device of its own, as in another process. It notes the launches, and what was printed.
  testing::AssertionResult doubles(std::int64_t n) {
    const Device device;
    std::vector<float> values(static_cast<std::size_t>(n));
    std::iota(values.begin(), values.end(), 1.0F);
    const Buffer x = device.upload(values);
    const Buffer y = device.upload(values);
    const Launch launch{.kernel = device.load_kernel(manifest),
                        .tensors = {{.data = x, .shape = {n}}, {.data = y, .shape = {n}}}};
    device.start_trace();
    device.launch(launch);
    launches = device.stop_trace().size();
    config = device.usage().at(0).selections.at(0).config;
    for (float& value : values) value *= 2;
    return device.download<float>(y) == values ? testing::AssertionSuccess() : testing::AssertionFailure() << config;
  }

  Scratch scratch;
  std::string manifest = scratch / "twice.json";
  std::filesystem::path database = scratch / "a.db";
  ScopedEnvironment database_setting{"VKTUNE_DB", database};
  ScopedEnvironment cache{"VKTUNE_CACHE", scratch / "cache"};
  std::size_t launches = 0;
  std::string config;
};

TEST_F(UsersKernel, WithNoRightConfigIsAnErrorThatNamesTheCheck) {
  write("4, 8");
  const std::vector<std::string> words = {"none of the 2 configs", "WIDTH=4 failed verification",
                                          "3 of 4099 results are wrong"};
  EXPECT_TRUE(throws<Error>([&] { EXPECT_TRUE(doubles(4099)); }, words)) << "untuned";
  EXPECT_EQ(tune(4096).status, 0);
  EXPECT_TRUE(has(tune(4099).out, {"(failed)"}));
  std::filesystem::remove_all(scratch / "cache/checks");
  EXPECT_TRUE(
      throws<Error>([&] { EXPECT_TRUE(doubles(4099)); }, {"failed verification", "3 of 4099 results are wrong"}));
  EXPECT_TRUE(throws<Error>([&] { EXPECT_TRUE(doubles(4101)); }, {"failed verification"}));
  EXPECT_TRUE(doubles(4096));
  EXPECT_EQ(launches, 1) << "tuning has verified these sizes";
  EXPECT_TRUE(doubles(4100)) << "a suspect may run where it passes";
  EXPECT_EQ(config, "twice/kernel:WIDTH=4");
}

TEST_F(UsersKernel, ALoanIsCheckedOnceOnNewSizes) {
  write("1, 8");
  EXPECT_EQ(tune(4096).status, 0);
  crown(8);
  EXPECT_TRUE(has(explain(5003), {"WIDTH=8", "checks it first"}));
  testing::internal::CaptureStderr();
  EXPECT_TRUE(doubles(5003));
  EXPECT_TRUE(has(testing::internal::GetCapturedStderr(), {"warning", "WIDTH=8 failed verification", "WIDTH=1 runs"}));
  EXPECT_GT(launches, 1);
  EXPECT_TRUE(doubles(5003));
  EXPECT_EQ(launches, 1) << "both outcomes are remembered";
  EXPECT_TRUE(has(explain(5003), {"config:  twice/kernel:WIDTH=1", "WIDTH=8 failed"}));
  EXPECT_TRUE(doubles(5008));
  EXPECT_EQ(config, "twice/kernel:WIDTH=8");
}

TEST_F(UsersKernel, AWinnerIsCheckedAfterItsShaderChanged) {
  write("1, 8");
  EXPECT_EQ(tune(4096).status, 0);
  crown(8);
  EXPECT_TRUE(doubles(4096));
  EXPECT_EQ(config, "twice/kernel:WIDTH=8");
  write("1, 8", element_by_element("2 * load_x(i)"));
  EXPECT_TRUE(doubles(4096));
  EXPECT_EQ(config, "twice/kernel:WIDTH=1");
}

TEST_F(UsersKernel, AMergedWinnerIsChecked) {
  write("1, 8");
  EXPECT_EQ(tune(4099).status, 0);
  crown(8);
  sql(database, "DELETE FROM measurements");
  EXPECT_TRUE(exits(0, {"db", "export", "--out", scratch / "a.json"}, {}));
  std::filesystem::remove(database);
  EXPECT_TRUE(exits(0, {"db", "merge", scratch / "a.json", "--template", manifest}, {"1 winners added"}));
  EXPECT_TRUE(doubles(4099));
}

TEST_F(UsersKernel, AFailureOutlivesPruningAndAnExport) {
  write("8, 1");
  tune(4099);
  EXPECT_TRUE(exits(0, {"db", "prune", "--measurements", "--template", manifest}, {}));
  EXPECT_TRUE(exits(0, {"db", "export", "--out", scratch / "a.json"}, {}));
  std::filesystem::remove(database);
  EXPECT_TRUE(exits(0, {"db", "merge", scratch / "a.json", "--template", manifest}, {}));
  EXPECT_TRUE(has(explain(1 << 20), {"config:  twice/kernel:WIDTH=1", "WIDTH=8 failed"}));
}

TEST_F(UsersKernel, MayReadAnOutputOfAnyStrides) {
  const std::string sum = "load_y(i) + load_x(i)";
  write("1", element_by_element(sum), sum);
  const Device device;
  const Buffer x = device.upload(std::vector<float>{10, 20, 30});
  const Buffer y = device.upload(std::vector<float>{1, 2, 3, 4, 5, 6});
  device.launch({.kernel = device.load_kernel(manifest),
                 .tensors = {{.data = x, .shape = {3}}, {.data = y, .shape = {3}, .strides = {2}}}});
  EXPECT_EQ(device.download<float>(y), (std::vector<float>{11, 2, 23, 4, 35, 6}));
  EXPECT_TRUE(exits(0, {"--template", manifest, "--dtype", "f32,bf16"}, {"2 candidates verified"}));
  write("1", element_by_element("load_y(i) - load_x(i)"), sum);
  EXPECT_TRUE(exits(1, {"--template", manifest}, {"results are wrong"}));
}

TEST_F(UsersKernel, ThatIgnoresAnOutputWhichTheReferenceReadsIsWrong) {
  const std::string larger = "load_y(i) > load_x(i) ? load_y(i) : load_x(i)";
  write("1", element_by_element("load_x(i)"), larger);
  EXPECT_TRUE(throws<Error>([&] { EXPECT_TRUE(doubles(100)); }, {"failed verification"}));
  write("1", element_by_element("load_y(i) < load_x(i) ? load_x(i) : load_y(i)"), larger);
  EXPECT_EQ(tune(100).status, 0);
}

TEST_F(UsersKernel, IsCheckedOnTheCallersIndicesAndMayLeaveElementsOut) {
  scratch.write("mark.comp", R"(#include "vktune/arguments.glsl"
void main() { store_y(min(load_place(GROUP_INDEX), args.n - 1), load_place(GROUP_INDEX) < args.n ? 1 : float(STRAY)); })");
  scratch.write(
      "mark.json",
      R"({"sizes": {"n": 50000, "places": 9}, "inputs": {"place": {"shape": ["places"], "dtype": "i32", "range": [0, 50000]}},
    "outputs": {"y": ["n"]}, "values": {"STRAY": 2}, "shader": "mark.comp", "groups": "places",
    "reference": {"values": {"STRAY": 3}, "shader": "mark.comp", "groups": "places"}})");
  const Device device;
  const Buffer places = device.upload(std::vector<std::int32_t>{3, 99, 1});
  const Buffer y = device.upload(std::vector<float>(4, 7));
  device.launch(
      {.kernel = device.load_kernel(scratch / "mark.json"),
       .tensors = {{.data = places, .dtype = DType::i32, .shape = {2}, .strides = {2}}, {.data = y, .shape = {4}}}});
  EXPECT_EQ(device.download<float>(y), (std::vector<float>{7, 1, 7, 1}));
}

TEST_F(UsersKernel, MeetsOutliersUnlessItStatesARange) {
  const std::string leaky =
      "precise float next = load_x((GROUP_INDEX * 64 + gl_LocalInvocationID.x + 1) % args.n);\n"
      "precise float sum = 2 * load_x(GROUP_INDEX * 64 + gl_LocalInvocationID.x) + next - next;\n" +
      element_by_element("sum");
  write("1", leaky);
  EXPECT_TRUE(has(tune(4096).err, {"with outliers"}));
  EXPECT_TRUE(throws<Error>([&] { EXPECT_TRUE(doubles(8192)); }, {"with outliers"}));
  write("1", element_by_element("2 * clamp(load_x(i), -100, 100)"));
  EXPECT_TRUE(has(tune(4096).err, {"with outliers"}));
  write("1", leaky, "2 * load_x(i)", R"({"shape": ["n"], "range": [-1, 1]})");
  EXPECT_EQ(tune(4096).status, 0);
}

class BuiltInKernel : public testing::Test {
 protected:
  SearchSpace space_of(const std::string& problem) const {
    return {library, device, parse_problem(problem)->dense_call()};
  }

  Verification verification(const Config& config, const std::string& problem, Outcome outcome) const {
    return {.device = device.identity,
            .problem = parse_problem(problem)->key(),
            .config = config.text(),
            .template_hash = config.kernel->hash,
            .outcome = outcome,
            .message = "7 results are wrong"};
  }

  Winner winner(const Config& config, const std::string& problem) const {
    return {.device = device.identity,
            .problem = parse_problem(problem)->key(),
            .config = config.text(),
            .template_hash = config.kernel->hash,
            .time_ns = 1};
  }

  Choice choose(const TuningData& data, const std::string& problem) const {
    return Selector(library, device, data).choose(space_of(problem));
  }

  Scratch scratch;
  ScopedEnvironment cache{"VKTUNE_CACHE", scratch / "cache"};
  std::shared_ptr<Engine> engine = Engine::open(0);
  DeviceInfo device = engine->info();
  TemplateLibrary library;
  std::string home = "gemm:m=64,n=64,k=64";
  std::string next_door = "gemm:m=64,n=64,k=72";
  std::string elsewhere = "gemm:m=640,n=64,k=9";
  Config usual = space_of(home).default_config();
};

TEST_F(BuiltInKernel, AFailedConfigRunsOnlyWhereItHasPassed) {
  for (const Outcome outcome : {Outcome::wrong, Outcome::crashed}) {
    TuningData data{.verifications = {verification(usual, elsewhere, outcome)}};
    EXPECT_NE(choose(data, home).config, usual) << "as the default";
    data.winners = {winner(usual, home)};
    EXPECT_NE(choose(data, home).config, usual) << "as a merged winner";
    data.verifications.push_back(verification(usual, home, Outcome::ok));
    EXPECT_EQ(choose(data, home).config, usual);
    EXPECT_EQ(choose(data, home).standing, Standing::trusted);
    EXPECT_NE(choose(data, next_door).config, usual) << "as a prediction";
  }
}

TEST_F(BuiltInKernel, AFailureThatTheManifestNowRulesOutCastsNoDoubt) {
  const std::string layer = "conv:in_channels=64,out_channels=64,input=[12,12],kernel=3";
  const std::vector<Config> presets = space_of(layer + ",precision=high").presets();
  const auto config =
      std::ranges::find(presets, "conv/winograd4", [](const Config& each) { return each.kernel->name; });
  ASSERT_NE(config, presets.end());
  const Config tiled = Config::with_defaults(library.find("gemm/tiled"));
  TuningData data{.winners = {winner(tiled, home)}, .verifications = {verification(*config, layer, Outcome::wrong)}};
  EXPECT_EQ(choose(data, home).standing, Standing::trusted);
  data.verifications = {verification(*config, layer + ",precision=high", Outcome::wrong)};
  EXPECT_EQ(choose(data, home).standing, Standing::unproven) << "they share a shader";
}

TEST_F(BuiltInKernel, AConfigThatHungIsKeptFromThatProblem) {
  const TuningData data{.verifications = {verification(usual, home, Outcome::timed_out)}};
  EXPECT_NE(choose(data, home).config, usual);
  EXPECT_EQ(choose(data, next_door).config, usual);
}

TEST_F(BuiltInKernel, AFailedCheckMakesAConfigASuspectElsewhere) {
  TuningData data{.verifications = {verification(usual, elsewhere, Outcome::wrong)}};
  data.verifications[0].device.driver = "older";
  EXPECT_EQ(choose(data, home).config, usual);
  TrackRecord(library, device, data)
      .remember(*parse_problem(next_door), usual, {.outcome = Outcome::wrong, .message = "bad"});
  EXPECT_NE(choose(data, home).config, usual);
}

TEST_F(BuiltInKernel, AFailureOfAnotherDriverOrTemplateCallsForACheck) {
  EXPECT_EQ(choose({}, home).standing, Standing::trusted);
  for (const bool is_of_driver : {true, false}) {
    TuningData data{.verifications = {verification(usual, elsewhere, Outcome::wrong)}};
    (is_of_driver ? data.verifications[0].device.driver : data.verifications[0].template_hash) = "older";
    EXPECT_EQ(choose(data, home).config, usual);
    EXPECT_EQ(choose(data, home).standing, Standing::unproven);
    data.verifications.push_back(verification(usual, elsewhere, Outcome::ok));
    EXPECT_EQ(choose(data, home).standing, Standing::trusted);
  }
}

TEST_F(BuiltInKernel, ADefaultThatFailedGivesWayWithOneWarning) {
  Dispatcher dispatcher(engine, {.verifications = {verification(usual, elsewhere, Outcome::wrong)}});
  testing::internal::CaptureStderr();
  for (const std::int64_t k : {64, 72, 0}) {
    const GemmCase test(engine, {.m = 64, .n = 64, .k = k});
    detail::Entry<Gemm>::run(dispatcher, test.gemm());
    EXPECT_TRUE(test.check());
  }
  const std::string warnings = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(has(warnings, {usual.text() + " failed verification", "7 results are wrong"}));
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 1) << warnings;
  for (const ProblemUsage& each : dispatcher.usage()) EXPECT_NE(each.selections.at(0).config, usual.text());
}

/// gemm/toy stands for a template that this driver miscompiles.
TEST_F(TuningTest, ATemplateThatIsWrongThroughoutNeverServesAnUntunedShape) {
  const ScopedEnvironment cache("VKTUNE_CACHE", scratch / "cache");
  write_toy_template(scratch, "0, 1");
  std::string shader = scratch.read("templates/gemm/toy.comp");
  scratch.write("templates/gemm/toy.comp", shader.replace(shader.find("sum = 0"), 7, "sum = 1"));
  const auto is_right = [&] {
    const auto engine = Engine::open(device);
    Dispatcher dispatcher(engine, load_tuning_data(database, engine->info().identity));
    const GemmCase test(engine, {.m = 9, .n = 700, .k = 5});
    detail::Entry<Gemm>::run(dispatcher, test.gemm());
    return test.check();
  };
  EXPECT_TRUE(is_right()) << "an overlay is checked as a user's kernel is";
  std::filesystem::remove_all(scratch / "cache/checks");
  EXPECT_TRUE(has(vktune(tune_toy()).err, {"the default config FAILED", "results are wrong"}));
  EXPECT_TRUE(is_right());
  const Finished explained =
      vktune({"explain", "--device", std::to_string(device), "--db", database, "--problem", "gemm:m=9000,n=7,k=5000"});
  EXPECT_TRUE(has(explained.out, {"gemm/toy:MODE=0 failed verification"}));
  EXPECT_FALSE(has(explained.out, {"config:  gemm/toy"}));
}

TEST(UsualDatabase, NeedNotExist) {
  const Finished explained = vktune({"explain", "--problem", "gemm:m=8,n=8,k=8"});
  EXPECT_EQ(explained.status, 0);
  EXPECT_FALSE(has(explained.err, {"warning"}));
}

}  // namespace
}  // namespace vktune::test
