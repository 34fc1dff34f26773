#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "benchmarks/replay/recorded_device.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/overlay.hpp"

namespace vktune::test {
namespace {

class Checking : public testing::Test {
 protected:
  Scratch scratch;
  ScopedEnvironment cache{"VKTUNE_CACHE", scratch / "cache"};
};

TEST(WholeCheck, FindsAllRightAndItsJsonHasTheProfileButNoPath) {
  const Finished finished = vktune({"check", "--json"});
  ASSERT_EQ(finished.status, 0) << finished.out << finished.err;
  const Json report = Json::parse(finished.out);
  EXPECT_EQ(report["ok"], true);
  EXPECT_EQ(from_profile(report["device"]).identity.key(), Instance().device(0).info().identity.key());
  EXPECT_GT(report["ceilings"]["f32_tflops"], 0);
  std::set<std::string> right;
  for (const Json& each : report["results"]) {
    if (each["verdict"] == "right") right.insert(each["name"]);
  }
  for (const char* name :
       {"transfers", "barriers", "host/mail", "gemm/tiled", "attention/decode", "sort/merge", "sin", "zeta"})
    EXPECT_TRUE(right.contains(name)) << name;
  for (const std::string& path : {source_folder().string(), std::filesystem::temp_directory_path().string()})
    EXPECT_FALSE(has(finished.out, {path + "/"}));
}

TEST_F(Checking, NamesAFaultSaysWhatToDoAndDispatchAvoidsIt) {
  const ScopedEnvironment overlay(
      "VKTUNE_TEMPLATES",
      write_overlay(scratch, "gemm/axpy.comp", "void main() {", "void main() {\n  if (gl_WorkGroupID.x == 1) return;"));
  const Finished finished = vktune({"check", "--only", "gemm/axpy,barriers"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_TRUE(has(finished.out, {"WRONG: gemm/axpy on gemm:m=3,n=200", "Dispatch now avoids", "VKTUNE_DISABLE"}));
  EXPECT_FALSE(has(finished.out, {"WRONG: barriers"}));
  EXPECT_TRUE(exits(0, {"explain", "--problem", "gemm:m=1,n=512,k=512"},
                    {"config:  gemm/tiled", "gemm/axpy failed verification"}));
}

TEST_F(Checking, BlamesNoKernelForAWorkerThatCanRunNone) {
  {
    const InjectedFaults faults;
    const ScopedEnvironment memory("VKTUNE_TEST_MEMORY", "0");
    EXPECT_TRUE(exits(1, {"check", "--only", "exp, log"}, {"not even a simple kernel runs"}));
  }
  EXPECT_FALSE(std::filesystem::exists(scratch / "cache/checks"));
}

TEST_F(Checking, OutlivesACrash) {
  if (cpu_device() < 0) GTEST_SKIP() << "only a CPU driver may be crashed";
  const ScopedEnvironment overlay("VKTUNE_TEMPLATES",
                                  write_overlay(scratch, "fill/sequence.comp", "void main() {",
                                                "void main() {\n  Store4(args.target ^ args.target).at[1] = 0;"));
  const Finished finished =
      vktune({"check", "--device", std::to_string(cpu_device()), "--only", "fill/sequence,fill/triangle", "--json"});
  EXPECT_EQ(finished.status, 1);
  const Json results = Json::parse(finished.out)["results"];
  EXPECT_TRUE(has(results[0].dump(), {"fill/sequence", "wrong", "the worker ended"}));
  EXPECT_EQ(results[1]["verdict"], "right");
}

TEST_F(Checking, FailsOnADriverThatRunsNothing) {
  const InjectedFaults faults;
  const ScopedEnvironment idle("VKTUNE_TEST_IDLE", "1");
  const Finished finished = vktune({"check", "--only", "barriers,host/mail,pointwise/strided,exp"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_TRUE(
      has(finished.out, {"WRONG: barriers", "WRONG: host/mail", "WRONG: pointwise/strided", "WRONG: exp on f32"}));
}

TEST_F(Checking, RefusesAManifestThatWouldDropOut) {
  {
    const ScopedEnvironment overlay(
        "VKTUNE_TEMPLATES", write_overlay(scratch, "gemm/tiled.json", R"("family": "gemm")", R"("family": "gem")"));
    EXPECT_TRUE(exits(2, {"check"}, {"gemm/tiled.json", "'gem'"}));
  }
  const ScopedEnvironment overlay("VKTUNE_TEMPLATES", write_overlay(scratch, "gemm/tiled.json", R"("family")",
                                                                    R"("samples": [{"m": 3}], "family")"));
  EXPECT_TRUE(exits(2, {"check"}, {"gemm/tiled.json", "'samples'"}));
}

TEST_F(Checking, RefusesAnUnknownName) {
  EXPECT_TRUE(exits(2, {"check", "--only", "gemm/tield"}, {"'gemm/tield' is no template"}));
}

}  // namespace
}  // namespace vktune::test
