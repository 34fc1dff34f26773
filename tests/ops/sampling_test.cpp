#include "vktune/sampling.hpp"

#include "tests/helpers/api_test.hpp"
#include "tests/helpers/tensors.hpp"
#include "vktune/detection.hpp"

namespace vktune::test {
namespace {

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

using Suppression = TensorTest;

TEST_F(Suppression, MarksThePlacesThatItDoesNotFill) {
  const TestTensor kept = make(DType::i64, {3});
  const TestTensor count = make(DType::i64, {});
  const TestTensor boxes = make(DType::f32, {3, 4}, {0, 0, 2, 2, 0, 0, 2, 3, 5, 5, 6, 6});
  const TestTensor scores = make(DType::f32, {3}, {1, 3, 2});
  run(SuppressBoxes{.boxes = boxes, .scores = scores, .threshold = 0.5, .kept = kept, .count = count});
  EXPECT_EQ(kept.read(), (Values{1, 2, -1}));
  EXPECT_EQ(count.read(), Values{2});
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
