// Samples at points and pooled regions: random configs against the references, which are checked against float64.

#include "vktune/sampling.hpp"

#include "generator/search_space.hpp"
#include "generator/workload.hpp"
#include "runtime/verification/fixture.hpp"
#include "tests/helpers/api_test.hpp"
#include "tests/helpers/devices.hpp"
#include "vktune/detection.hpp"

namespace vktune::test {
namespace {

constexpr auto kSamplingProblems = std::to_array<const char*>({
    "sample:batch=2,channels=12,input=5x7,output=9x11,interpolation=cubic,padding=reflection,channels_last=1,dtype=f16",
    "sample:channels=3,input=4x5x6,output=3x7x5,interpolation=nearest,padding=border,aligned=1,dtype=bf16",
    "sample:batch=2,channels=14,input=9x8,output=4x7,kernel=3x2,groups=2,mask=1",
    "sample:pass=backward_points,channels=21,input=5x7,output=9x11,interpolation=cubic,padding=border",
    "sample:pass=backward_points,batch=2,channels=24,input=9x8,output=4x7,kernel=2x3,groups=2,mask=1,channels_last=1",
    "region:batch=2,channels=12,input=13x17,regions=9,bins=2x3,samples=3,aligned=1,channels_last=1,dtype=f16",
    "region:pooling=average,channels=5,input=13x17,regions=9,bins=2x3,sensitive=1",
    "region:channels=5,input=13x17,regions=3,bins=2x1,samples=95",
    "region:pass=backward,batch=2,channels=6,input=13x17,regions=40,bins=9x2,samples=2,dtype=bf16",
    "region:pass=backward,channels=5,input=9x17,regions=40,bins=2x3,aligned=1,sensitive=1",
    "region:pass=backward,pooling=maximum,channels=5,input=5x6,regions=1100,bins=2x2",
});

using SamplingConfigs = TensorTest;

TEST_F(SamplingConfigs, AgreeWithTheReference) {
  Dice dice(1);
  for (const char* spec : kSamplingProblems) {
    const ProblemPtr problem = parse_problem(spec);
    const SearchSpace space(library(), engine()->info(), problem->dense_call());
    Fixture fixture(engine(), library(), *problem, {.is_timed = false});
    for (std::uint64_t round = 0; round < rounds(); ++round) {
      const Config config = random_config(dice, space.call());
      const Trial trial = fixture.verify(*engine()->prepare(space, config));
      EXPECT_EQ(trial.outcome, Outcome::ok) << spec << " with " << config.text() << ": " << trial.message;
    }
  }
}

TEST(SamplingDefaults, FitEveryRecordedDevice) {
  const TemplateLibrary library;
  std::vector<DeviceInfo> devices = recorded_devices();
  devices.push_back(minimal_device());
  for (const DeviceInfo& device : devices) {
    for (const char* spec : kSamplingProblems) {
      const SearchSpace space(library, device, parse_problem(spec)->dense_call());
      EXPECT_EQ(space.objection(space.default_config()), std::nullopt) << spec << " on " << device.identity.name;
    }
  }
}

using SamplingApi = ApiTest;

TEST_F(SamplingApi, AGradientMayReplaceItsInput) {
  const Tensor image = floats({1, 1, 2, 2}, {1, 2, 4, 8});
  const GridSampleBackward backward{
      .forward = {.input = image, .grid = floats({1, 1, 1, 2}, {0, 0.5}), .aligns_corners = true},
      .grad_output = floats({1, 1, 1, 1}, {8}),
      .grad_input = image,
      .grad_grid = floats({1, 1, 1, 2})};
  device().run(backward);
  EXPECT_TRUE(are_close(read(image), {1, 1, 3, 3}));
  EXPECT_TRUE(are_close(read(*backward.grad_grid), {13, 18}));
}

TEST_F(SamplingApi, RefusesShapesThatDoNotFit) {
  const Tensor image = random({1, 2, 3, 3});
  EXPECT_THROW(device().run(GridSample{.input = image, .grid = random({1, 2, 2, 3}), .output = random({1, 2, 2, 2})}),
               InputError);
  const Regions regions{.images = floats({1}), .starts = floats({1, 2}), .ends = floats({1, 2})};
  EXPECT_THROW(device().run(RegionPool{.input = image, .regions = regions, .output = random({2, 2, 2, 2})}),
               InputError);
  EXPECT_THROW(device().run(RegionPoolBackward{.forward = {.regions = regions, .pooling = BinPooling::maximum},
                                               .grad_output = random({1, 2, 2, 2}),
                                               .grad_input = image}),
               InputError);
}

}  // namespace
}  // namespace vktune::test
