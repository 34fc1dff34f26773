// `vktune peak`, and the benchmarks that use what it stores.

#include <gtest/gtest.h>

#include "db/locations.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/made_up_runs.hpp"
#include "tests/helpers/overlay.hpp"

namespace vktune::test {
namespace {

class Peak : public testing::Test {
 protected:
  Scratch scratch;
  std::string database = "--db=" + (scratch / "tuned.db").string();
  std::string problem = "--problem=gemm:m=32,n=32,k=32";
};

TEST_F(Peak, IsStoredAndEveryResultIsAShareOfIt) {
  const Json ceilings = Json::parse(vktune({"peak", "--json", database}).out)["devices"][0]["ceilings"];
  for (const char* name : {"copy_gb_per_s", "f32_tflops", "dispatch_us", "round_trip_us"})
    ASSERT_GT(ceilings.value(name, 0.0), 0) << name;
  EXPECT_EQ(ceilings.contains("f16_matrix_tflops"), !Instance().device(0).info().matrices.empty());
  const double least_us = parse_ceilings(ceilings).roofline(*parse_problem("gemm:m=32,n=32,k=32")).time_ns() / 1e3;

  const Json bench = Json::parse(vktune({"bench", "--json", "--budget=50ms", problem, database}).out);
  EXPECT_EQ(bench["ceilings"], ceilings);
  EXPECT_NEAR(bench["problems"][0]["roofline_share"].get<double>() * bench["problems"][0]["time_us"].get<double>(),
              least_us, 1e-6);
  EXPECT_TRUE(exits(0, {"tune", "--budget=4s", problem, database}, {"roofline", "%\n    gemm/"}));

  const Finished finished =
      Command({problem, database, "--benchmark_format=json", "--benchmark_min_time=0.01"}, "vktune-bench-kernels")
          .wait();
  const Json benchmarks = Json::parse(finished.out)["benchmarks"];
  ASSERT_EQ(benchmarks.size(), 2);
  for (const Json& each : benchmarks) {
    const double time_us = each["real_time"];
    EXPECT_NEAR(each["FLOP/s"].get<double>() * time_us / 1e6, 2 * 32 * 32 * 32, 1);
    EXPECT_NEAR(each["bytes/s"].get<double>() * time_us / 1e6, 12 * 32 * 32, 1);
    EXPECT_NEAR(each["roofline"].get<double>() * time_us, least_us, 1e-3);
  }
  const std::string results = scratch.write("results.json", finished.out);
  EXPECT_TRUE(exits(0, {"compare", results, results}, {"2 same"}));
}

TEST_F(Peak, AKernelThatSkipsWorkIsRefused) {
  const ScopedEnvironment overlay("VKTUNE_TEMPLATES",
                                  write_overlay(scratch, "peak/arithmetic.comp", "step < STEPS", "step < STEPS / 2"));
  EXPECT_TRUE(exits(1, {"peak", database}, {"peak/arithmetic gave a wrong result"}));
}

TEST_F(Peak, TheBenchmarkDoesNotTimeAWrongKernel) {
  const ScopedEnvironment overlay(
      "VKTUNE_TEMPLATES", write_overlay(scratch, "gemm/dense_result.glsl", "sum * args.alpha", "sum + args.alpha"));
  const Finished finished = Command({problem, database, "--benchmark_filter=default"}, "vktune-bench-kernels").wait();
  EXPECT_EQ(finished.status, 1);
  EXPECT_TRUE(has(finished.out, {"results are wrong"}));
}

TEST_F(Peak, TravelsInExportsAndMergesInAnyOrder) {
  const MadeUpRuns runs;
  runs.write(scratch / "a.db", Ceilings{.copy_gb_per_s = 900, .f32_tflops = 60, .dispatch_us = 1});
  runs.write(scratch / "b.db",
             Ceilings{.copy_gb_per_s = 1000, .f32_tflops = 50, .dispatch_us = 2, .round_trip_us = 20});
  ASSERT_TRUE(exits(0, {"db", "export", "--db", scratch / "a.db", "--out", scratch / "a.json"}, {}));
  ASSERT_TRUE(exits(0, {"db", "merge", "--db", scratch / "shipped/ab.db", scratch / "a.json", scratch / "b.db"}, {}));
  ASSERT_TRUE(exits(0, {"db", "merge", "--db", scratch / "ba.db", scratch / "b.db", scratch / "a.json"}, {}));
  const Ceilings best{.copy_gb_per_s = 1000, .f32_tflops = 60, .dispatch_us = 1, .round_trip_us = 20};
  EXPECT_EQ(load_ceilings(scratch / "ba.db", runs.device.identity), best);

  const ScopedEnvironment shipped("VKTUNE_SHIPPED", scratch / "shipped");
  EXPECT_EQ(load_ceilings(std::nullopt, runs.device.identity), best);
  EXPECT_EQ(load_ceilings(scratch / "a.db", runs.device.identity).copy_gb_per_s, 900) << "the user's own come first";
}

TEST(HostBenchmarks, CoverSelectionRecordingAndAllocation) {
  const Finished finished =
      Command({"--benchmark_min_time=0.001", "--benchmark_filter=-/10000"}, "vktune-bench-host").wait();
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_TRUE(has(finished.out, {"first_selection", "dependent_gemms", "allocate_among_many"}));
}

}  // namespace
}  // namespace vktune::test
