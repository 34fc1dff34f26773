#include "runtime/selection/selector.hpp"

#include <gtest/gtest.h>

#include "generator/workload.hpp"
#include "ops/gemm/gemm_problem.hpp"
#include "support/text.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/scratch.hpp"

namespace vktune::test {
namespace {

const char* const kProblem = "gemm:m=512,n=512,k=512,dtype=f16";

class Selecting : public testing::Test {
 protected:
  Winner winner(const std::string& problem, const std::string& config) const {
    const Config parsed = library.parse_config(config);
    return {.device = device.identity,
            .problem = problem,
            .config = parsed.text(),
            .template_hash = parsed.kernel->hash,
            .time_ns = 1};
  }

  Selection choose(const std::vector<Winner>& winners, const Call& call = parse_problem(kProblem)->dense_call()) const {
    TuningData data{.winners = winners};
    for (const Winner& each : winners) {
      if (each.device.vendor_id == device.identity.vendor_id)
        data.ceilings.push_back({.device = each.device, .size = size_of(device), .ceilings = kHopperCeilings});
    }
    return Selector(library, device, data).choose(SearchSpace(library, device, call)).selection;
  }

  TemplateLibrary library;
  DeviceInfo device = hopper_device();
};

TEST_F(Selecting, GoesFromExactToNearestToSimilarDeviceToDefault) {
  std::vector winners = {winner(kProblem, "gemm/tiled:BM=16"), winner(kProblem, "gemm/tiled:BM=32"),
                         winner("gemm:m=600,n=512,k=512,dtype=f16", "gemm/tiled:BN=32"),
                         winner(kProblem, "gemm/tensor")};
  winners[0].device.vendor_id = 0x1002;
  winners[1].device.device_id += 1;
  for (const Source source : {Source::exact, Source::nearest, Source::similar_device}) {
    const Selection selection = choose(winners);
    EXPECT_EQ(selection.source, source);
    const auto up_to_split = [](const std::string& config) { return config.substr(0, config.find("SPLIT_K")); };
    EXPECT_EQ(up_to_split(selection.config), up_to_split(winners.back().config));
    EXPECT_FALSE(selection.stale);
    winners.pop_back();
  }
  EXPECT_EQ(choose(winners).source, Source::default_rule);
}

TEST_F(Selecting, IgnoresWinnersOfOtherDtypesLayoutsAndFarSizes) {
  EXPECT_EQ(choose({winner("gemm:m=512,n=512,k=512,dtype=f32", "gemm/tiled"),
                    winner("gemm:m=512,n=512,k=512,trans_a=1,dtype=f16", "gemm/tiled"),
                    winner("gemm:m=16,n=16,k=16,dtype=f16", "gemm/tiled:BM=16,BN=32")})
                .source,
            Source::default_rule);
}

TEST_F(Selecting, Bf16LearnsFromF16) {
  const Call call = parse_problem("gemm:m=512,n=512,k=512,dtype=bf16")->dense_call();
  EXPECT_EQ(choose({winner(kProblem, "gemm/tensor")}, call).source, Source::nearest);
}

TEST_F(Selecting, WinnersAloneMakeAModelThatTakesTheDefaultWhereTheirTilesWouldBeMostlyEmpty) {
  Winner wide = winner("gemm:m=256,n=65536,k=512,dtype=f32", "gemm/tiled:BM=256,BN=64,TM=8,TN=8");
  const Call narrower = parse_problem("gemm:m=136,n=65536,k=512")->dense_call();
  device.disable("cooperative_matrix");
  wide.default_config = choose({}, narrower).config;
  std::tie(wide.time_ns, wide.default_time_ns) = std::pair(400e3, 480e3);
  EXPECT_EQ(choose({wide}, parse_problem("gemm:m=256,n=32768,k=512")->dense_call()).config.substr(0, 23),
            wide.config.substr(0, 23));
  EXPECT_EQ(choose({wide}, narrower).config, wide.default_config);
}

TEST_F(Selecting, PassesOverAWinnerThatNeedsAlignmentTheCallLacks) {
  const std::vector winners = {winner(kProblem, "gemm/tensor")};
  const GemmLayout aligned =
      gemm_layout({.m = 512, .n = 512, .k = 512, .dtype = DType::f16, .beta = 1, .activation = Activation::gelu});
  EXPECT_EQ(choose(winners, gemm_call(aligned)).source, Source::exact) << "the epilogue is no part of the key";
  GemmLayout odd_stride = aligned;
  odd_stride.a.leading = 513;
  GemmLayout odd_offset = aligned;
  odd_offset.b.address = 2;
  EXPECT_EQ(choose(winners, parse_problem("gemm:m=512,n=512,k=511,dtype=f16")->dense_call()).source,
            Source::default_rule);
  for (const Call& call : {gemm_call(odd_stride), gemm_call(odd_offset)}) {
    const Selection selection = choose(winners, call);
    EXPECT_EQ(selection.source, Source::default_rule);
    EXPECT_TRUE(has(join(selection.reasons, " "), {"ALIGN_A == 16"}));
  }
}

TEST_F(Selecting, UsesAStaleWinnerAndSaysSo) {
  Winner old_template = winner(kProblem, "gemm/tiled");
  old_template.template_hash = "older";
  old_template.config = "gemm/tiled:BM=32,REMOVED=1";
  Winner old_driver = winner(kProblem, "gemm/tiled:BM=32");
  old_driver.device.driver = "570";
  for (const Winner& stale : {old_template, old_driver}) {
    const Selection selection = choose({stale});
    EXPECT_EQ(selection.source, Source::exact);
    EXPECT_EQ(selection.config, old_driver.config);
    EXPECT_TRUE(selection.stale);
  }
  EXPECT_FALSE(choose({old_driver, winner(kProblem, "gemm/tiled")}).stale) << "this driver's winner comes first";
}

TEST_F(Selecting, TakesADatabaseAsData) {
  std::vector winners(4, winner(kProblem, "gemm/tiled"));
  winners[0].config = "gemm/tiled:BM=1000000";
  winners[1].config = "gemm/reference";
  winners[2].config = "../../etc/passwd";
  winners[3].problem = "fft:n=8";
  EXPECT_EQ(choose(winners).source, Source::default_rule);
}

}  // namespace
}  // namespace vktune::test
