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

constexpr double kShare = 0.95;

/// The mean over some seeds.
double guided_measurements(const RecordedSpace& recording, ReplayOptions options) {
  constexpr std::uint64_t kSeeds = 3;
  std::size_t total = 0;
  for (std::uint64_t seed = 1; seed <= kSeeds; ++seed)
    total += recording.measurements_to_reach(kShare, Strategy::guided, seed, options);
  return static_cast<double>(total) / kSeeds;
}

/// The mean over all random orders of the configs.
double random_measurements(const RecordedSpace& recording) {
  return static_cast<double>(recording.count_within(0) + 1) / static_cast<double>(recording.count_within(kShare) + 1);
}

TEST_F(Replaying, GuidedSearchNeedsAThirdOfTheMeasurementsOfRandom) {
  const RecordedSpace recording = load();
  ASSERT_EQ(recording.count_within(kShare), 1);
  EXPECT_LT(3 * guided_measurements(recording, {.batch = 4, .is_cold = true}), random_measurements(recording));
}

TEST_F(Replaying, OnSpacesFromAGpuGuidedSearchNeedsFewerMeasurementsThanRandom) {
  double guided = 0;
  double random = 0;
  for (const char* name : {"attention_decode", "conv_depthwise", "layer_norm", "matvec_4_rows"}) {
    const RecordedSpace recording(source_folder() / "benchmarks/spaces/held_out" / (std::string(name) + ".json"),
                                  library);
    guided += guided_measurements(recording, {});
    // Both searches start with the default.
    random += recording.default_share() >= kShare ? 1 : random_measurements(recording);
  }
  EXPECT_LT(3 * guided, random);
}

TEST_F(Replaying, ARecordingWithNoTimeIsRefusedByName) {
  for (Json& row : document["templates"]["gemm/dot"]["rows"]) row.back() = 0;
  EXPECT_TRUE(throws<InputError>([&] { load(); }, {"space.json", "none of its configs"}));
}

}  // namespace
}  // namespace vktune::test
