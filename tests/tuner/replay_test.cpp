#include "benchmarks/replay/recorded_space.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "generator/workload.hpp"
#include "tests/helpers/devices.hpp"

namespace vktune::test {
namespace {

constexpr const char* kRecordedProblem = "gemm:m=1,n=4096,k=512,trans_b=1";

/// A made-up recording, in which each doubling away from one config costs a fifth more.
class Replaying : public testing::Test {
 protected:
  Replaying() {
    const Template& kernel = library.find("gemm/dot");
    const DeviceInfo device = hopper_device();
    Search search({library, device, parse_problem(kRecordedProblem)->dense_call()},
                  {.strategy = Strategy::exhaustive, .only = {&kernel}}, 1);
    const std::vector configs = search.propose(100000);
    const Config& best = configs.at(configs.size() / 3);
    Json table;
    for (const auto& parameter : kernel.parameters) table["parameters"].push_back(parameter.name);
    for (const Config& config : configs) {
      double doublings = 0;
      for (std::size_t i = 0; i < config.values.size(); ++i) {
        if (config.values[i] == best.values[i]) continue;  // both may be 0
        doublings += std::abs(std::log2(static_cast<double>(config.values[i]) / static_cast<double>(best.values[i])));
      }
      Json row = config.values;
      row.push_back(1000 * std::pow(1.2, doublings));
      table["rows"].push_back(row);
    }
    document = {{"problem", kRecordedProblem},
                {"device", to_profile(device)},
                {"fixed", Json::object()},
                {"templates", {{"gemm/dot", table}}}};
  }

  RecordedSpace load() const { return {scratch.write("space.json", document.dump()), library}; }

  Scratch scratch;
  TemplateLibrary library;
  Json document;
};

TEST_F(Replaying, GuidedSearchNeedsAThirdOfTheMeasurementsOfRandom) {
  const RecordedSpace recording = load();
  ASSERT_EQ(recording.count_within(0.95), 1);
  std::map<Strategy, std::size_t> totals;
  for (const Strategy strategy : {Strategy::guided, Strategy::random}) {
    for (const std::uint64_t seed : {1U, 2U, 3U})
      totals[strategy] += recording.measurements_to_reach(0.95, strategy, seed, {.batch = 4, .is_cold = true});
  }
  EXPECT_LT(3 * totals[Strategy::guided], totals[Strategy::random]);
}

TEST_F(Replaying, OnSpacesFromAGpuGuidedSearchNeedsFewerMeasurementsThanRandom) {
  std::map<Strategy, std::size_t> totals;
  for (const char* name : {"attention_decode", "conv_depthwise", "layer_norm", "matvec_4_rows"}) {
    const RecordedSpace recording(source_folder() / "benchmarks/spaces/held_out" / (std::string(name) + ".json"),
                                  library);
    for (const std::uint64_t seed : {1U, 2U, 3U}) {
      for (const Strategy strategy : {Strategy::guided, Strategy::random})
        totals[strategy] += recording.measurements_to_reach(0.95, strategy, seed, {});
    }
  }
  EXPECT_LT(3 * totals[Strategy::guided], totals[Strategy::random]);
}

TEST_F(Replaying, ARecordingWithNoTimeIsRefusedByName) {
  for (Json& row : document["templates"]["gemm/dot"]["rows"]) row.back() = 0;
  EXPECT_TRUE(throws<InputError>([&] { load(); }, {"space.json", "none of its configs"}));
}

}  // namespace
}  // namespace vktune::test
