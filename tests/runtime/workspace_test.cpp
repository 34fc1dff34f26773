// How a plan's workspace counts in selection.

#include <gtest/gtest.h>

#include "generator/workload.hpp"
#include "runtime/selection/selector.hpp"
#include "support/text.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/toy_template.hpp"

namespace vktune::test {
namespace {

const char* const kToyProblem = "gemm:m=64,n=64,k=64,dtype=f32";

Selection selection_for(const TemplateLibrary& library, const DeviceInfo& device, const std::string& problem,
                        const TuningData& data = {}) {
  return Selector(library, device, data)
      .choose(SearchSpace(library, device, parse_problem(problem)->dense_call()))
      .selection;
}

TEST(Workspace, AWinnerThatNeedsMuchMustHaveWonByMuch) {
  const Scratch scratch;
  write_toy_template(scratch, "0, 9");
  const TemplateLibrary library(scratch / "templates");
  DeviceInfo device = hopper_device();
  const auto pick = [&](const char* problem, double lead) {
    const Winner winner{.device = device.identity,
                        .problem = kToyProblem,
                        .config = "gemm/toy:MODE=9",
                        .time_ns = 1000,
                        .default_config = "gemm/toy:MODE=0",
                        .default_time_ns = 1000 * lead};
    return selection_for(library, device, problem, {.winners = {winner}});
  };
  for (const char* problem : {kToyProblem, "gemm:m=64,n=64,k=80,dtype=f32"}) {
    EXPECT_EQ(pick(problem, 2.1).config, "gemm/toy:MODE=9");
    EXPECT_EQ(pick(problem, 1.9).config, "gemm/toy:MODE=0");
  }
  EXPECT_TRUE(has(pick(kToyProblem, 1.9).reasons.front(), {"for the workspace"}));
  device.memory_bytes = 8 * kGiB;
  EXPECT_EQ(pick(kToyProblem, 2.1).config, "gemm/toy:MODE=0") << "on a smaller device";
  device.max_buffer_bytes = 256 * kMiB;
  EXPECT_TRUE(has(pick(kToyProblem, 100).reasons.front(), {"a smaller workspace"}));
}

TEST(Workspace, ADefaultThatNeedsMuchOfTheMemoryGivesWay) {
  const TemplateLibrary library;
  const char* const layer = "conv:batch=156,in_channels=128,out_channels=128,input=28x28,kernel=3,padding=1";
  DeviceInfo device = hopper_device();
  EXPECT_TRUE(selection_for(library, device, layer).config.starts_with("conv/winograd2"));
  device.memory_bytes = 8 * kGiB;
  EXPECT_FALSE(selection_for(library, device, layer).config.starts_with("conv/winograd2"));
}

TEST(Workspace, NoPresetNeedsMoreThanOneAllocation) {
  const TemplateLibrary library;
  DeviceInfo device = hopper_device();
  device.max_buffer_bytes = 2 * kGiB;
  for (const char* spec : {"gemm:m=16384,n=16384,k=16384",
                           "conv:batch=3,in_channels=256,out_channels=256,input=1024x1024,kernel=3,padding=1,dtype=f16",
                           "attention:pass=backward,batch=8,heads=32,q_len=16384,head_dim=128,dtype=f16"}) {
    const SearchSpace space(library, device, parse_problem(spec)->dense_call());
    std::vector<Config> configs = space.presets();
    configs.push_back(space.default_config());
    for (const Config& config : configs) EXPECT_LT(space.plan(config).workspace_bytes, 2 * kGiB) << config.text();
  }
}

TEST(Workspace, ALongSortTakesSeveralAllocations) {
  const TemplateLibrary library;
  for (const auto& [name, spec] : {std::pair{"windows-amd-rx-5700", "sort:length=200000000"},
                                   {"nvk-ampere", "sort:length=120000000,dtype=i64"},
                                   {"amd-navi31", "sort:length=400000000"},
                                   {"amd-navi31", "select:length=500000000,k=100000000"}}) {
    const DeviceInfo device = recorded_device(name);
    const SearchSpace whole(library, device, parse_problem(spec)->dense_call());
    EXPECT_THROW(whole.default_config(), OutOfMemoryError) << spec;
    const SearchSpace divided(library, device, whole.divided_call());
    EXPECT_LT(divided.plan(divided.default_config()).workspace_bytes, device.max_buffer_bytes) << spec;
    for (const Operand& operand : divided.call().operands) EXPECT_LT(operand.bytes, device.max_buffer_bytes) << spec;
  }
  const DeviceInfo device = recorded_device("amd-navi31");
  const SearchSpace fitting(library, device, parse_problem("sort:length=200000000")->dense_call());
  EXPECT_EQ(bytes_apart(fitting.divided_call()), 0U);
}

}  // namespace
}  // namespace vktune::test
