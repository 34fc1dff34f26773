// The statistics of a driver's compiler. Lavapipe tells none, so CTest also runs the suite Spills on other drivers.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "db/merge.hpp"
#include "generator/workload.hpp"
#include "runtime/selection/spills.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/made_up_runs.hpp"
#include "tests/helpers/made_up_speeds.hpp"

namespace vktune::test {
namespace {

class Spills : public testing::Test {
 protected:
  void SetUp() override {
    if (!engine->info().has_statistics) GTEST_SKIP() << "this driver tells no statistics";
  }

  Statistics statistics_of(const Config& config) const { return engine->prepare(space, config)->statistics(); }

  Choice settle(const Config& config, Source source) const {
    const Selector selector(library, engine->info(), {});
    return avoid_spills({.config = config, .selection = {.source = source}}, space, selector.record(), *engine);
  }

  std::shared_ptr<Engine> engine = Engine::open(0);
  TemplateLibrary library;
  SearchSpace space{library, engine->info(), parse_problem("gemm:m=1024,n=1024,k=1024")->dense_call()};
  Config lean = library.parse_config("gemm/tiled:BM=32,BN=32");
  Config greedy = library.parse_config("gemm/tiled:BM=256,BN=256,TM=16,TN=16,BK=8,UNROLL=2");
};

TEST_F(Spills, AreTold) {
  EXPECT_GT(statistics_of(lean).registers, 4);
  EXPECT_EQ(statistics_of(lean).spills, 0);
  EXPECT_GE(statistics_of(lean).shared_bytes.value_or(4096), 4096);
  EXPECT_GT(statistics_of(greedy).spills, kHarmlessSpills);
}

TEST_F(Spills, MakeAPickGiveWayUnlessItWasMeasured) {
  for (const Source source : {Source::default_rule, Source::nearest, Source::similar_device}) {
    const Choice choice = settle(greedy, source);
    EXPECT_LE(statistics_of(choice.config).spills, kHarmlessSpills);
    EXPECT_TRUE(has(choice.selection.reasons.at(0), {greedy.text() + " spills", "takes its place"}));
    EXPECT_EQ(settle(lean, source).config, lean);
  }
  EXPECT_EQ(settle(greedy, Source::exact).config, greedy);
}

TEST(CompilerStatistics, AModelThatHasMeasuredMuchMayPickWhatSpillsALittle) {
  const TemplateLibrary library;
  DeviceInfo device = hopper_device();
  device.has_statistics = true;
  const Lesson lesson = made_up_lesson(library, device, "gemm:m=1000,n=1000,k=1000");
  const auto tolerated_after = [&](std::int64_t measurements) {
    CostModel model = fit_cost_model(library, device, {lesson}, {.effort = 10'000});
    model.measurements = measurements;
    const StoredModel stored{.device = device.identity,
                             .size = {},
                             .subject = Subject::of(*lesson.problem),
                             .body = to_line(to_object(model))};
    const Choice choice =
        Selector(library, device, {.models = {stored}}).choose({library, device, lesson.problem->dense_call()});
    EXPECT_EQ(choice.selection.source, Source::nearest);
    return tolerated_spills(choice, device);
  };
  EXPECT_EQ(tolerated_after(20), kHarmlessSpills);
  EXPECT_EQ(tolerated_after(5000), 256);
}

TEST(CompilerStatistics, ExplainHasThemForEachPassOrElseNull) {
  const std::vector<std::string> explain = {"explain", "--json", "--problem", "gemm:m=64,n=64,k=65536"};
  EXPECT_FALSE(has(vktune(explain).out, {"\"statistics\""}));
  std::vector<std::string> compiling = explain;
  compiling.emplace_back("--statistics");
  const Json passes = Json::parse(vktune(compiling).out)["problems"][0]["passes"];
  ASSERT_GE(passes.size(), 2);
  for (const Json& pass : passes) {
    EXPECT_EQ(pass["statistics"].size(), 3);
    EXPECT_TRUE(pass["statistics"].contains("shared_bytes"));
    for (const char* name : {"registers", "spills"})
      EXPECT_EQ(pass["statistics"].at(name).is_number(), Instance().device(0).info().has_statistics);
  }
}

TEST(CompilerStatistics, AreStoredMergedAndReported) {
  const Scratch scratch;
  const MadeUpRuns runs;
  runs.write(
      scratch / "a.db",
      {{.m = 64, .config = "BM=32", .time_ns = 10, .statistics = {.registers = 97, .spills = 0, .shared_bytes = 4352}},
       {.m = 64, .config = "BM=64", .time_ns = 20, .statistics = {.registers = 255, .spills = 40}},
       {.m = 96, .config = "BM=32", .time_ns = 30}});
  merge(scratch / "b.db", {scratch / "a.db"}, runs.library);
  const Json problems =
      Json::parse(vktune({"report", "--db", scratch / "b.db", "--format", "json"}).out)["devices"][0]["problems"];
  EXPECT_EQ(problems[0].get<Statistics>(), (Statistics{.registers = 97, .spills = 0, .shared_bytes = 4352}));
  EXPECT_EQ(problems[0]["spilling_candidates"], 1);
  EXPECT_EQ(problems[1].get<Statistics>(), Statistics());
  EXPECT_TRUE(exits(0, {"report", "--db", scratch / "b.db"}, {"Registers | Spills", "| 97 | 0 | 4352 |"}));
}

}  // namespace
}  // namespace vktune::test
