#include <gtest/gtest.h>

#include "tests/helpers/command.hpp"
#include "tests/helpers/made_up_runs.hpp"

namespace vktune::test {
namespace {

class Comparing : public testing::Test {
 protected:
  /// The exit status, and each verdict in the order of the names.
  static std::string verdicts(const std::string& before, const std::string& after, const std::string& threshold = "5") {
    const Finished finished = vktune({"compare", before, after, "--json", "--threshold", threshold});
    const Json results = Json::parse(finished.out)["devices"][0]["results"];
    std::map<std::string, std::string> by_name;
    for (const Json& result : results) by_name[result["name"]] = result["verdict"];
    std::string text = std::to_string(finished.status);
    for (const auto& [name, verdict] : by_name) text += ' ' + verdict;
    return text;
  }

  Scratch scratch;
  MadeUpRuns runs;
};

TEST_F(Comparing, DatabasesDifferOnlyBeyondTheirNoiseAndTheThreshold) {
  const std::string before = runs.write(scratch / "a.db", {{1, "BM=16", 1000},
                                                           {2, "BM=16", 1000},
                                                           {3, "BM=16", 1000, Outcome::ok, 600},
                                                           {4, "BM=16", 1000},
                                                           {5, "BM=16", 1000}});
  const std::string after =
      runs.write(scratch / "b.db",
                 {{1, "BM=16", 1200}, {2, "BM=16", 1040}, {3, "BM=16", 1200}, {4, "BM=16", 500}, {6, "BM=16", 1000}});
  EXPECT_EQ(verdicts(before, after), "1 slower same same faster missing added");
  EXPECT_EQ(verdicts(before, after, "2.5%"), "1 slower slower same faster missing added");
  EXPECT_EQ(verdicts(before, after, "25"), "0 same same same faster missing added");
  EXPECT_EQ(vktune({"compare", before, after, "--threshold=25", "--strict"}).status, 1);
  EXPECT_TRUE(
      has(vktune({"compare", before, after}).out, {"+20.0%", made_up_problem(1), "1 slower, 1 faster, 2 same"}));

  ASSERT_TRUE(exits(0, {"db", "export", "--db", after, "--out", scratch / "b.json"}, {}));
  EXPECT_EQ(verdicts(after, scratch / "b.json"), "0 same same same same same");
}

TEST_F(Comparing, AResultThatIsNowWrongIsARegression) {
  const auto results = [&](const char* name, const char* problem) {
    return scratch.write(name, fmt::format(R"({{"problems": [{{"problem": "p", {}}}]}})", problem));
  };
  const std::string right = results("right.json", R"("verified": true, "time_us": 5)");
  const std::string wrong = results("wrong.json", R"("verified": false, "time_us": null)");
  EXPECT_EQ(verdicts(right, wrong), "1 failed");
  EXPECT_EQ(verdicts(wrong, right), "0 fixed");
}

TEST_F(Comparing, GoogleBenchmarksRepetitionsGiveTheNoise) {
  const auto results = [&](const char* name, const char* unit, const std::vector<double>& times) {
    Json document;
    for (const double time : times)
      document["benchmarks"].push_back({{"name", "b"}, {"real_time", time}, {"time_unit", unit}});
    return scratch.write(name, document.dump());
  };
  const std::string steady = results("steady.json", "us", {10, 10.1, 9.9});
  EXPECT_EQ(verdicts(steady, results("slow.json", "ns", {12000, 12100, 11900})), "1 slower");
  EXPECT_EQ(verdicts(steady, results("noisy.json", "ns", {12000, 16000, 9000})), "0 same");
}

TEST_F(Comparing, SeveralDevicesArePairedByName) {
  runs.write(scratch / "a.db", {{1, "BM=16", 1000}});
  runs.write(scratch / "b.db", {{1, "BM=16", 1000}});
  runs.device.identity = {.name = "Other", .vendor_id = 1, .device_id = 1, .driver = "1"};
  const std::string before = runs.write(scratch / "a.db", {{1, "BM=16", 3000}});
  runs.device.identity.driver = "2";
  const std::string after = runs.write(scratch / "b.db", {{1, "BM=16", 4000}});
  EXPECT_EQ(vktune({"compare", before, after}).status, 1);
  EXPECT_TRUE(exits(0, {"compare", before, after, "--gpu", "hopper"}, {"1 same"}));
  runs.device = hopper_device();
  EXPECT_TRUE(
      exits(0, {"compare", before, runs.write(scratch / "c.db", {{1, "BM=16", 1000}})}, {"A: Other", "1 missing"}));
}

TEST_F(Comparing, WhatCannotBeComparedIsRefusedByName) {
  const std::string one = runs.write(scratch / "a.db", {{1, "BM=16", 1000}});
  EXPECT_TRUE(exits(2, {"compare", one, runs.write(scratch / "b.db", {{2, "BM=16", 1000}})}, {"in common"}));
  EXPECT_TRUE(exits(2, {"compare", one, scratch.write("cut.json", "{\"problems\": [")}, {"cut.json"}));
  EXPECT_TRUE(exits(2, {"compare", one, source_folder() / "workloads/gpt2.json"}, {"gpt2.json", "time_us"}));
  EXPECT_TRUE(exits(2, {"compare", one, one, "--threshold", "fast"}, {"--threshold", "fast"}));
  EXPECT_TRUE(exits(2, {"compare", one}, {"FILE"}));
}

}  // namespace
}  // namespace vktune::test
