#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "generator/shader_compiler.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/sql.hpp"
#include "tests/helpers/toy_template.hpp"
#include "vktune/vktune.hpp"

namespace vktune::test {
namespace {

TEST(Commands, WhatIsTunedIsWhatBenchExplainAndAProgramGet) {
  const Scratch scratch;
  const ScopedEnvironment database("VKTUNE_DB", scratch / "tuned.db");
  const ScopedEnvironment templates("VKTUNE_TEMPLATES", scratch / "templates");
  write_toy_template(scratch, "0, 2");
  EXPECT_TRUE(exits(0, {"tune", "--problem", "gemm:m=32,n=32,k=32", "--only", "gemm/toy"},
                    {"default", "best", "speed-up", "GB/s", "gemm/toy"}));
  // The one that needs 16-byte alignment, whichever was faster. With no stored model, the winners make one.
  sql(scratch / "tuned.db", "DELETE FROM models; UPDATE winners SET time_ns = default_time_ns / 2");
  sql(scratch / "tuned.db", "UPDATE winners SET config_id = (SELECT id FROM configs WHERE text = 'gemm/toy:MODE=2')");

  const std::string before = scratch.read("tuned.db");
  const auto workload = scratch.write("w.json", R"({"problems": [{"op": "gemm", "m": 40, "n": 32, "k": 32},
      {"op": "gemm", "m": 32, "n": 32, "k": 32}, {"op": "gemm", "m": 32, "n": 32, "k": 33}]})");
  const Finished bench = vktune({"bench", "--workload", workload, "--json", "--budget", "0.1"});
  std::string picks;
  const Json report = Json::parse(bench.out);
  for (const Json& problem : report["problems"]) {
    picks += problem["source"].get<std::string>() + " " + problem["config"].get<std::string>() + "; ";
    EXPECT_EQ(problem["verified"], true);
    EXPECT_GT(problem["time_us"], 0);
    EXPECT_GT(problem["default_time_us"], 0);
  }
  EXPECT_EQ(picks, "nearest gemm/toy:MODE=2; exact gemm/toy:MODE=2; nearest gemm/toy:MODE=0; ");
  EXPECT_TRUE(exits(0, {"explain", "--workload", workload}, {"source:  nearest", "source:  exact", "predicted:"}));
  EXPECT_EQ(Device().explain({.m = 32, .n = 32, .k = 32}).config, "gemm/toy:MODE=2");
  EXPECT_TRUE(scratch.read("tuned.db") == before);

  write_toy_template(scratch, "0, 2", "changed");
  EXPECT_TRUE(exits(0, {"explain", "--problem", "gemm:m=32,n=32,k=32"}, {"exact (stale)"}));
}

TEST(Commands, TunesTheBuiltInTemplatesAndNeverMakesAProblemSlower) {
  const Scratch scratch;
  const Finished finished = vktune({"--device", "0", "--db", scratch / "a.db", "--problem", "gemm:m=1,n=96,k=100",
                                    "--dtype", "f32,BF16", "--budget", "15s"});
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_TRUE(has(finished.err, {"left"}));
  EXPECT_EQ(static_cast<bool>(has(finished.err, {"no GPU found"})), cpu_device() == 0);
  EXPECT_EQ(
      sql(scratch / "a.db", "SELECT count(*), min(speedup) >= 1 FROM best; SELECT DISTINCT outcome FROM measurements"),
      "2|1;ok");
}

TEST(Commands, EmitsEachLanguage) {
  const Scratch scratch;
  EXPECT_TRUE(exits(0, {"emit", "--config", "gemm/tiled:BM=32"}, {"#version 460", "#define BM 32\n", "void main"}));
  for (const char* problem :
       {"gemm:m=64,n=64,k=64", "gemm:m=1,n=64,k=64,dtype=f16", "gemm:m=1,n=64,k=64,trans_b=1,dtype=bf16"}) {
    EXPECT_TRUE(
        exits(0, {"emit", "--problem", problem, "--format", "MSL"}, {"#include <metal_stdlib>", "kernel void"}));
  }
  EXPECT_TRUE(exits(
      0, {"emit", "--config", "gemm/tiled:SPLIT_K=2", "--pass", "2", "--format", "spirv", "--out", scratch / "a.spv"},
      {}));
  EXPECT_TRUE(scratch.read("a.spv").starts_with("\x03\x02\x23\x07"));
  EXPECT_TRUE(has(scratch.read("a.spv"), {"ld_partials"}));
  EXPECT_TRUE(exits(2, {"emit", "--config", "gemm/tiled", "--pass", "2"}, {"passes are 1 to 1"}));
  EXPECT_TRUE(exits(2, {"emit", "--config", "gemm/dot", "--problem", "gemm:m=99,n=99,k=9"}, {"it needs"}));
  if (cpu_device() == 0 && compiler_supports("GL_KHR_cooperative_matrix")) {
    EXPECT_TRUE(
        exits(2, {"emit", "--config", "gemm/matrix:SUBGROUP=8,FM=8,FN=8,FK=8", "--format", "msl"}, {"portable"}));
  }
}

TEST(Commands, BadUsageExitsWithTwoAndMakesNoDatabase) {
  const Scratch scratch;
  const ScopedEnvironment database("VKTUNE_DB", scratch / "a.db");
  const auto bad = scratch.write("bad.json", R"({"problems": [{"op": "gemm", "m": 1, "n": 1, "k": 1, "cuont": 2}]})");
  const auto huge = scratch.write("huge.json", R"({"problems": [{"op": "gemm", "m": 1e6, "n": 1e6, "k": 1}]})");
  EXPECT_TRUE(exits(2, {"--workload", bad}, {"bad.json", "problem 1", "'cuont'"}));
  EXPECT_TRUE(exits(2, {"--workload", huge}, {"huge.json", "problem 1", "needs 10.9 TiB", "the device has"}));
  EXPECT_TRUE(exits(2, {"bench", "--workload", huge}, {"too large"}));
  EXPECT_TRUE(exits(2, {"--device", "7"}, {"no device 7", "0: "}));
  EXPECT_TRUE(exits(2, {"--budget", "soon"}, {"--budget", "'soon'"}));
  EXPECT_TRUE(exits(2, {"--dtype", "f32,f8"}, {"--dtype", "'f8'"}));
  EXPECT_TRUE(exits(2, {"--only", "gemm/fast"}, {"'gemm/fast'", "gemm/tiled"}));
  EXPECT_TRUE(exits(2, {"--problem", "gemm:m=1.5,n=1,k=1"}, {"'m'", "1.5"}));
  EXPECT_TRUE(exits(2, {"--db", ""}, {"--db"}));
  EXPECT_TRUE(exits(2, {"tuen"}, {"tuen"}));
  EXPECT_TRUE(exits(2, {"--db", scratch.path()}, {"not a file"}));
  EXPECT_FALSE(std::filesystem::exists(scratch / "a.db"));
}

TEST(Commands, ListsDevicesOrSaysWhatToDo) {
  EXPECT_TRUE(exits(0, {"devices"}, {"0: " + Device::names()[0], "matrices"}));
  EXPECT_EQ(Json::parse(vktune({"devices", "--json"}).out)["devices"][0]["name"], Device::names()[0]);
  const ScopedEnvironment no_drivers("VK_DRIVER_FILES", "/absent.json");
  const ScopedEnvironment no_layers("VKTUNE_VALIDATION", "0");
  EXPECT_TRUE(exits(1, {"devices"}, {"no driver", "VK_DRIVER_FILES is '/absent.json'", "lavapipe", "libEGL.so.1"}));
}

}  // namespace
}  // namespace vktune::test
