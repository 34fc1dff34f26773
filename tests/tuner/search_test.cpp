#include "tuner/search.hpp"

#include <gtest/gtest.h>

#include <set>

#include "generator/workload.hpp"
#include "tests/helpers/devices.hpp"

namespace vktune::test {
namespace {

class Searching : public testing::Test {
 protected:
  std::vector<std::string> visit_all(Strategy strategy) const {
    Search search(
        space, {.strategy = strategy, .only = {&library.find("gemm/dot")}, .fixed = {{"VECTOR", 4}, {"UNROLL", 2}}}, 1);
    std::vector<std::string> visited;
    for (std::vector batch = search.propose(16); !batch.empty(); batch = search.propose(16)) {
      for (const Config& config : batch) {
        search.observe(config, 1000 + (visited.size() * 37 % 100));
        visited.push_back(config.text());
      }
    }
    std::ranges::sort(visited);
    return visited;
  }

  TemplateLibrary library;
  DeviceInfo device = hopper_device();
  SearchSpace space{library, device, parse_problem("gemm:m=1,n=4096,k=512,trans_b=1")->dense_call()};
};

TEST_F(Searching, EveryStrategyVisitsEveryConfigOnceAndKeepsFixedValues) {
  const std::vector all = visit_all(Strategy::exhaustive);
  EXPECT_GT(all.size(), 20);
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), all.size());
  for (const std::string& config : all) EXPECT_TRUE(has(config, {"gemm/dot", "VECTOR=4", "UNROLL=2"}));
  EXPECT_EQ(visit_all(Strategy::random), all);
  EXPECT_EQ(visit_all(Strategy::guided), all);
}

TEST_F(Searching, SkippingDeadBranchesLosesNoConfig) {
  const Template& kernel = library.find("gemm/dot");
  std::set<std::string> expected;
  Config config = Config::with_defaults(kernel);
  const std::function<void(std::size_t)> try_all = [&](std::size_t depth) {
    if (depth == config.values.size()) {
      if (!space.objection(config, Admit::worthwhile)) expected.insert(config.text());
      return;
    }
    for (const std::int64_t value : space.values_of(kernel.parameters[depth])) {
      config.values[depth] = value;
      try_all(depth + 1);
    }
  };
  space.fix({{"VECTOR", 4}, {"UNROLL", 2}});
  try_all(0);
  EXPECT_EQ(visit_all(Strategy::exhaustive), std::vector(expected.begin(), expected.end()));
}

TEST_F(Searching, OnlyAGuidedSearchStartsFromASuggestion) {
  const Config suggestion = *space.find_next(library.find("gemm/tiled"), Admit::worthwhile);
  for (const Strategy strategy : {Strategy::guided, Strategy::random}) {
    Search search(space, {.strategy = strategy}, 1);
    search.suggest(suggestion);
    EXPECT_EQ(search.propose(1).front() == suggestion, strategy == Strategy::guided);
  }
}

TEST(Shards, ShareOutEveryProblemOnceEvenIfTwoWorkloadsHaveIt) {
  const std::vector workloads = {builtin_workload("resnet50", {DType::f32}), builtin_workload("gpt2", {DType::f32}),
                                 builtin_workload("gpt2", {DType::f32})};
  std::map<std::string, std::set<std::size_t>> owners;
  for (std::size_t index = 0; index < 5; ++index) {
    const std::vector own = shard(workloads, index, 5);
    EXPECT_GT(count_distinct_problems(own), 5);
    for (const Workload& workload : own) {
      for (const WorkloadEntry& entry : workload.entries) owners[entry.problem->key()].insert(index);
    }
  }
  EXPECT_EQ(owners.size(), count_distinct_problems(workloads));
  for (const auto& [key, indices] : owners) EXPECT_EQ(indices.size(), 1) << key;
}

}  // namespace
}  // namespace vktune::test
