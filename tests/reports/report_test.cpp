#include "reports/report.hpp"

#include <gtest/gtest.h>

#include "tests/helpers/command.hpp"
#include "tests/helpers/made_up_runs.hpp"
#include "tests/helpers/sql.hpp"

namespace vktune::test {
namespace {

class Reporting : public testing::Test {
 protected:
  Json report() const { return build_report(database, runs.library, ""); }
  Json device() const { return report()["devices"][0]; }

  Scratch scratch;
  std::filesystem::path database = scratch / "tuned.db";
  MadeUpRuns runs;
};

TEST_F(Reporting, GivesEachProblemAndWorkloadItsSpeedUpRooflineAndBaseline) {
  runs.count = 3;
  runs.write(database, {{64, "BM=32", 500}, {128, "BM=32", 800}, {1, "BM=32", 1, Outcome::wrong}});
  runs.write(database, Ceilings{.copy_gb_per_s = 1000, .f32_tflops = 2, .dispatch_us = 0.3});
  Json versus = {{"baseline", "Other"},    {"measured_at", "2026"}, {"device", "Hopper"},
                 {"driver", "580"},        {"vendor_id", 0x10de},   {"device_id", 0x2330},
                 {"kind", "discrete GPU"}, {"cores", 132},          {"memory_bytes", 1}};
  versus["problems"] = {{{"problem", made_up_problem(64)}, {"baseline_us", 0.25}},
                        {{"problem", made_up_problem(128)}, {"baseline_us", nullptr}}};
  ASSERT_TRUE(
      exits(0, {"db", "merge", "--db", database, scratch.write("versus.json", versus.dump())}, {"1 baselines"}));

  const Json found = device();
  const Json& large = found["problems"][1];
  const Json& small = found["problems"][2];
  EXPECT_EQ(large["bound"], "arithmetic");
  EXPECT_NEAR(large["roofline_share"], 524.288 / 800, 1e-4);
  EXPECT_EQ(small["bound"], "latency");
  EXPECT_EQ(small["speedup"], 2);
  EXPECT_EQ(small["vs_baseline"], 0.5);
  EXPECT_EQ(found["problems"][0]["time_us"], nullptr);
  const Json& workload = found["workloads"][0];
  EXPECT_EQ(workload["time_us"], 3.9);
  EXPECT_NEAR(workload["speedup"], 2000 / 1300.0, 1e-4);
  EXPECT_NEAR(workload["roofline_share"], 824.288 / 1300, 1e-4);
  EXPECT_EQ(workload["vs_baseline"], nullptr) << "most of the step has no baseline";
  EXPECT_EQ(workload["untuned"], 1);
}

TEST_F(Reporting, TellsAParametersEffectFromThatOfOneThatCameWithIt) {
  // BK=32 doubles the time. PAD does nothing, but the search mostly tried PAD=0 with it.
  std::vector<MadeUpResult> results;
  for (int m = 1; m <= 8; ++m) {
    for (const int bm : {16, 32, 64, 128, 256}) {
      results.push_back({m, fmt::format("BM={},BK=16,PAD={}", bm, bm == 16 ? 0 : 1), 100.0 * m});
      results.push_back({m, fmt::format("BM={},BK=32,PAD={}", bm, bm == 32 ? 1 : 0), 200.0 * m});
    }
  }
  runs.write(database, results);
  const Json parameters = device()["effects"][0]["parameters"];
  ASSERT_EQ(parameters.size(), 3);
  EXPECT_EQ(parameters[0]["name"], "BK");
  EXPECT_NEAR(parameters[0]["weight"], 2, 0.1);
  EXPECT_LT(parameters[1]["weight"], 1.05);
}

TEST_F(Reporting, AValueThatAFewProblemsNeedIsNotAdviceForTheRest) {
  std::vector<MadeUpResult> results;
  for (int m = 1; m <= 7; ++m) {
    results.push_back({m, "SPLIT_K=1", m <= 2 ? 10000.0 : 100});
    results.push_back({m, "SPLIT_K=64", 120});
  }
  runs.write(database, results);
  EXPECT_EQ(device()["effects"][0]["parameters"][0]["values"].dump(),
            R"([{"value":1,"factor":1.0,"problems":7,"wins":5},{"value":64,"factor":1.2,"problems":7,"wins":2}])");
}

TEST_F(Reporting, ShardsOfAWorkloadAddUpAndAnEditedOneReplacesItself) {
  runs.write(database, {{1, "BM=16", 100}, {2, "BM=16", 200}});
  runs.write(database, {{3, "BM=16", 400}});
  EXPECT_EQ(device()["workloads"][0]["time_us"], 0.7);
  runs.write(database, {{1, "BM=16", 100}, {3, "BM=16", 400}});
  EXPECT_EQ(device()["workloads"][0]["time_us"], 0.5);
  EXPECT_EQ(device()["workloads"][1]["name"], "no workload");
}

TEST_F(Reporting, TakesCeilingsFromAShippedDatabaseIfItMust) {
  runs.device.identity.driver = "NVIDIA 580";
  runs.write(database, {{1, "BM=16", 100}});
  const ScopedEnvironment shipped("VKTUNE_SHIPPED", scratch / "shipped");
  runs.device.identity.driver = "NVK 26";
  runs.write(scratch / "shipped/a.db", Ceilings{.copy_gb_per_s = 1000, .f32_tflops = 2});
  EXPECT_EQ(device()["problems"][0]["bound"], nullptr) << "another maker's driver";
  runs.device.identity.driver = "NVIDIA 590";
  runs.write(scratch / "shipped/b.db", Ceilings{.copy_gb_per_s = 1000, .f32_tflops = 2});
  EXPECT_EQ(device()["problems"][0]["bound"], "memory");
}

TEST_F(Reporting, SaysWhetherASearchConvergedAndHowItsCandidatesSpread) {
  std::vector<MadeUpResult> results;
  for (int i = 0; i < 25; ++i) {
    const std::string config = fmt::format("BM={},BN={}", 16 << (i % 5), 16 << (i / 5));
    results.push_back({1, config, i == 3 ? 100.0 : 200});
    results.push_back({2, config, i == 20 ? 100.0 : 200});
  }
  results.push_back({3, "BM=16", 100});
  runs.write(database, results);
  const Json problems = device()["problems"];
  EXPECT_EQ(problems[0]["search"], "converged");
  EXPECT_EQ(problems[0]["progress"].dump(), "[[1,0.5],[4,1.0]]");
  EXPECT_EQ(problems[0]["spread"][4], 24);
  EXPECT_EQ(problems[0]["best_by_value"]["BM"][3].dump(), "[128,1.0,5]");
  EXPECT_EQ(problems[1]["search"], "improving");
  EXPECT_EQ(problems[2]["search"], "too short");
}

TEST_F(Reporting, GroupsFailuresByCauseAndNamesStaleWinners) {
  runs.template_hash = "older";
  runs.write(database, {{1, "BM=16", 100}, {2, "BM=64", 1, Outcome::crashed}});
  runs.template_hash.clear();
  runs.write(database, {{2, "BM=16", 100},
                        {2, "BM=32", 1, Outcome::wrong, 0, "3 of 64 f32 results are wrong"},
                        {3, "BM=32", 1, Outcome::wrong, 0, "17 of 128 f32 results are wrong"}});
  const Json failures = device()["failures"];
  ASSERT_EQ(failures.size(), 1) << "the crash was of a template that has since changed";
  EXPECT_EQ(failures[0]["cause"], "N of N f32 results are wrong");
  EXPECT_EQ(failures[0]["candidates"][1]["problem"], made_up_problem(3));
  EXPECT_EQ(device()["problems"][0]["stale"], "Its template has changed");
  EXPECT_EQ(device()["problems"][1]["stale"], nullptr);

  sql(database, "UPDATE runs SET started_at = '2020'");
  runs.device.identity.driver = "590";
  runs.write(database, {{1, "BM=16", 100}});
  EXPECT_EQ(report()["devices"][1]["problems"][1]["stale"], "The GPU has a later driver: 590");
}

TEST_F(Reporting, NamesStayTextInEveryFormat) {
  runs.device.identity.name = "=cmd|' /C calc'!A0";
  runs.device.identity.driver = "</script><b>\"x\",\n{{data}}\xff";
  runs.workload_name = " @SUM(1) [a](b)";
  runs.write(database, {{1, "BM=16", 100}});
  EXPECT_TRUE(has(to_csv(report()), {"\"'=cmd|' /C calc'!A0\",\"</script><b>\"\"x\"\",\n", "\"' @SUM(1) [a](b)\",1,"}));
  EXPECT_TRUE(has(to_markdown(report()), {R"(=cmd\|')", R"(\</script\>\<b\>)", R"(\[a\](b))"}));
  EXPECT_FALSE(has(to_html(report()), {"<b>\\\"x"}));
}

TEST_F(Reporting, TheCommandTakesTheFormatFromTheFlagOrTheExtension) {
  runs.write(database, {{1, "BM=16", 100}});
  for (const auto& [name, start] :
       {std::pair("a.html", "<!doctype"), {"a", "<!doctype"}, {"a.CSV", "device,"}, {"a.json", "{"}}) {
    ASSERT_TRUE(exits(0, {"report", "--db", database, "--out", scratch / name}, {}));
    EXPECT_TRUE(scratch.read(name).starts_with(start)) << name;
  }
  EXPECT_TRUE(exits(0, {"report", "--db", database}, {"## Hopper", "| model | f32 | 1 | 0.1 us | 10.00× |"}));
  EXPECT_TRUE(
      exits(0, {"report", "--db", source_folder() / "db/shipped/nvidia-h100.json", "--format", "CSV"}, {"H100"}));
  EXPECT_TRUE(exits(2, {"report", "--db", database, "--out", database}, {"would overwrite", "tuned.db"}));
  EXPECT_TRUE(exits(2, {"report", "--db", scratch / "missing.db"}, {"missing.db"}));
  EXPECT_TRUE(exits(2, {"report", "--db", database, "--gpu", "radeon"}, {"radeon"}));
}

TEST_F(Reporting, ADatabaseOfSchemaOneIsReadAsItIsAndMigratedByAWriter) {
  runs.write(database, {{1, "BM=16", 100}});
  for (const std::string column : {"registers", "spills", "shared_bytes"})
    ASSERT_EQ(sql(database, "ALTER TABLE measurements DROP COLUMN " + column), "");
  ASSERT_EQ(sql(database,
                "DROP VIEW portfolios; DROP TABLE models; DROP INDEX failures; DROP TABLE ceilings; DROP TABLE "
                "baselines; PRAGMA user_version = 1"),
            "");
  EXPECT_EQ(device()["problems"][0]["speedup"], 10);
  EXPECT_EQ(sql(database, "PRAGMA user_version"), "1");
  runs.write(database, Ceilings{.copy_gb_per_s = 1000, .f32_tflops = 2});
  EXPECT_EQ(device()["problems"][0]["bound"], "memory");
}

}  // namespace
}  // namespace vktune::test
