#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "generator/recorded_call.hpp"
#include "generator/search_space.hpp"
#include "generator/workload.hpp"
#include "runtime/dispatch/call_log.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/toy_template.hpp"
#include "vktune/vktune.hpp"

namespace vktune::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kProduct = "gemm:m=8,n=8,k=8";

class Warm : public testing::Test {
 protected:
  Warm() { write_toy_template(scratch, "0"); }

  std::set<fs::path> entries() const { return {fs::recursive_directory_iterator(scratch / "cache"), {}}; }

  fs::path write_recording(const Json& calls) const {
    const Json problems = Json::array({Json::parse(workload_entry(*parse_problem(kProduct)))});
    return scratch.write("mine.json", Json{{"problems", problems}, {"calls", calls}}.dump());
  }

  Scratch scratch;
  ScopedEnvironment cache{"VKTUNE_CACHE", scratch / "cache"};
  ScopedEnvironment database{"VKTUNE_DB", scratch / "tuned.db"};
  ScopedEnvironment templates{"VKTUNE_TEMPLATES", scratch / "templates"};
};

TEST_F(Warm, AProgramThenCompilesAndChecksNothing) {
  EXPECT_TRUE(exits(0, {"warm", "--problem", kProduct}, {scratch / "cache", "0 as recorded, 1 dense"}));
  const std::set<fs::path> warmed = entries();
  const Device device;
  const Buffer ones = device.upload(std::vector<float>(64, 1));
  const Buffer product = device.allocate(64 * sizeof(float));
  device.gemm({.m = 8, .n = 8, .k = 8, .a = ones, .b = ones, .c = product});
  float first = 0;
  device.download(&first, product, sizeof first);
  EXPECT_EQ(first, 8);
  EXPECT_EQ(entries(), warmed);
  EXPECT_TRUE(exits(0, {"warm", "--problem", kProduct, "--device", "all"}, {"0 pipelines and 0 proofs"}));
  EXPECT_FALSE(fs::exists(scratch / "tuned.db"));
}

TEST_F(Warm, FailsIfTheCacheCannotTakeWhatItLacks) {
  scratch.write("cache/pipelines", "not a folder");
  EXPECT_TRUE(exits(1, {"warm", "--problem", kProduct}, {"not warm", scratch / "cache/pipelines", "VKTUNE_CACHE"}));
}

TEST_F(Warm, LeavesOutEditedCallsAndWarmsTheirProblems) {
  std::string edited = format_recorded_call(parse_problem(kProduct)->dense_call());
  edited.replace(edited.find("m=8"), 3, "m=9");
  const Finished finished = vktune({"warm", "--workload", write_recording(Json::array({edited, ""}))});
  EXPECT_EQ(finished.status, 0);
  EXPECT_TRUE(has(finished.err, {"leaving out 2 of the recorded calls of 'mine'", "record the program again"}));
  EXPECT_TRUE(has(finished.out, {"0 as recorded, 1 dense"}));
}

TEST_F(Warm, BadInputExitsWithTwo) {
  EXPECT_TRUE(exits(2, {"warm", "--workload", write_recording(Json::array({1}))}, {"mine.json", "'calls'"}));
  EXPECT_TRUE(exits(2, {"warm", "--workload", "absent.json"}, {"no such file"}));
  const ScopedEnvironment without("VKTUNE_DISABLE", "float64");
  EXPECT_TRUE(exits(2, {"warm", "--problem", "pointwise:kind=add,shape=9,dtype=f64"}, {"64-bit floats"}));
}

TEST_F(Warm, DoesNotCheckAUsersKernelOnMadeUpIndices) {
  const Finished finished = vktune({"warm", "--template", source_folder() / "tests/stored/v1/kernel/lookup.json"});
  EXPECT_EQ(finished.status, 0);
  EXPECT_TRUE(has(finished.err, {"stored_lookup:", "checked at its first launch"}));
}

TEST(RecordedCalls, PlanAsTheirOriginalsDo) {
  const TemplateLibrary library;
  const DeviceInfo device = hopper_device();
  const auto shaders_of = [&](const Call& call) {
    const SearchSpace space(library, device, call);
    std::vector<std::string> keys;
    for (const Config& preset : space.presets()) {
      for (const Dispatch& pass : space.plan(preset).dispatches) keys.push_back(pass.shader.key());
    }
    return keys;
  };
  const Workload workload = load_workload(source_folder() / "tests/stored/v1/workload.json", {DType::f32});
  for (const WorkloadEntry& entry : workload.entries) {
    const Call original = entry.problem->dense_call();
    const Call copy = parse_recorded_call(format_recorded_call(original));
    EXPECT_EQ(copy.problem->key(), entry.problem->key());
    EXPECT_EQ(shaders_of(copy), shaders_of(original)) << entry.problem->key();
    EXPECT_EQ(copy.functions, original.functions);
    EXPECT_EQ(copy.arrays, original.arrays);
  }
}

/// In a process of its own, since a full log would stay so.
TEST(RecordedCalls, TheLogHasEachOnceAndStaysWithinAWorkloadFile) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto fill = [] {
    Call call{.macros = {{"LONG", std::string(kMiB / 4, 'x')}}, .kernel = "made/up"};
    log_call(call);
    log_call(call);
    const bool has_one = logged_calls().size() == 1;
    for (int i = 0; i < 40; ++i) {
      call.variables = {{"n", i}};
      log_call(call);
    }
    std::_Exit(has_one && logged_calls().size() == 16 ? 0 : 1);
  };
  EXPECT_EXIT(fill(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace vktune::test
