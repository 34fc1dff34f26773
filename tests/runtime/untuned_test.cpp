// Lookups, sorts, fills and image operations, through the public API. tests/python compares many more with PyTorch.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/helpers/api_test.hpp"

namespace vktune::test {
namespace {

class Untuned : public ApiTest {
 protected:
  Tensor longs(const Sizes& shape, Sizes values = {}) {
    values.resize(static_cast<std::size_t>(count_elements(shape)));
    return {.data = owned_.emplace_back(device().upload(values)), .dtype = DType::i64, .shape = shape};
  }

  Sizes read_longs(const Tensor& tensor) const { return device().download<std::int64_t>(tensor.data); }

 private:
  std::vector<Buffer> owned_;
};

TEST_F(Untuned, ALookupReadsWritesAndAddsRows) {
  const Tensor table = floats({3, 2}, {1, 2, 3, 4, 5, 6});
  Lookup rows{.table = table, .coordinates = {longs({3, 1}, {2, -3, 2}), 1}, .values = floats({3, 2}), .wraps = true};
  device().gather(rows);
  EXPECT_EQ(read(rows.values), Values({5, 6, 1, 2, 5, 6}));
  device().scatter_add(rows);
  EXPECT_EQ(read(table), Values({2, 4, 3, 4, 15, 18}));
  // The values may be the table itself.
  rows = {.table = table, .coordinates = {longs({3, 1}, {1, 2, 0}), 1}, .values = table};
  device().scatter(rows);
  EXPECT_EQ(read(table), Values({15, 18, 2, 4, 3, 4}));
}

TEST_F(Untuned, ValuesThatMeetAreCombined) {
  for (const auto& [combine, expected] : {std::pair(Combine::multiply, Values({-30, 7})),
                                          {Combine::minimum, Values({-3, 7})},
                                          {Combine::maximum, Values({5, 7})}}) {
    const Tensor table = floats({2}, {2, 7});
    device().scatter_reduce({.table = table, .coordinates = {longs({2})}, .values = floats({2}, {5, -3})}, combine);
    EXPECT_EQ(read(table), expected);
  }
}

TEST_F(Untuned, AProductOfIntegersIsExactWithAnyStrides) {
  constexpr std::int64_t kLarge = (std::int64_t{1} << 55) + 1;
  Product product{
      .left = longs({1, 2, 2}, {kLarge, 2, 3, 4}), .right = longs({1, 2, 1}, {1, -5}), .output = longs({1, 2, 1})};
  product.left.strides = {0, 1, 2};
  device().product(product);
  EXPECT_EQ(read_longs(product.output), Sizes({kLarge - 15, -18}));
}

TEST_F(Untuned, APositionOutOfRangeIsSkippedAndReportedOnce) {
  const Tensor whole = floats({6});
  device().scatter_add({.table = view(whole, {2}, {}, 2),
                        .coordinates = {longs({2}, {1, -1})},
                        .values = floats({2}, {7, 8}),
                        .label = "mine"});
  EXPECT_TRUE(throws<IndexError>([&] { device().synchronize(); }, {"mine", "index -1", "size 2"}));
  EXPECT_EQ(read(whole), Values({0, 0, 0, 7, 0, 0}));
}

TEST_F(Untuned, SortsAreStableAtEveryLength) {
  Dice dice(2);
  for (const std::int64_t length : {1, 2, 37, 1024, 1025, 4100}) {
    Sizes values(static_cast<std::size_t>(length));
    for (std::int64_t& value : values) value = dice.between(-20, 20) * (std::int64_t{1} << dice.pick({0, 40}));
    Sizes order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::int64_t i) { return std::pair(-values[static_cast<std::size_t>(i)], i); });
    const Tensor data = longs({length}, values);
    const Sort in_place{.input = data, .descending = true, .output = data, .indices = longs({length})};
    device().sort(in_place);
    std::ranges::sort(values, std::greater());
    EXPECT_EQ(read_longs(data), values);
    EXPECT_EQ(read_longs(in_place.indices), order);
  }
}

TEST_F(Untuned, DrawsAreThoseOfPhilox) {
  // Random123's known answer for a zero counter and key is 6627e8d5 e169c58d bc57ac4c 9b00dbd8.
  const RandomFill fill{.second = 0x1p24, .output = floats({4})};
  device().random_fill(fill);
  EXPECT_EQ(read(fill.output), Values({0x6627e8, 0xe169c5, 0xbc57ac, 0x9b00db}));
  const RandomDrop drop{.input = floats({3}, {1, 2, 3}),
                        .output = floats({3}),
                        .kept = {.data = fill.output.data, .dtype = DType::boolean, .shape = {3}}};
  device().random_drop(drop);
  EXPECT_EQ(read(drop.output), Values({0, 4, 6}));
}

TEST_F(Untuned, ASequenceFollowsTheShapeAndNotTheStrides) {
  const Tensor output = floats({2, 2});
  device().sequence({.output = view(output, {2, 2}, {1, 2}), .start = 1, .step = 0.5});
  EXPECT_EQ(read(output), Values({1, 2, 1.5, 2.5}));
}

TEST_F(Untuned, PoolingChoosesTheFirstMaximumAndSendsItTheGradient) {
  MaxPool pool{.input = floats({1, 1, 1, 4}, {1, 5, 5, 2}),
               .kernel = {1, 2},
               .output = floats({1, 1, 1, 3}),
               .indices = longs({1, 1, 1, 3})};
  device().max_pool(pool);
  EXPECT_EQ(read_longs(pool.indices), Sizes({1, 1, 2}));
  pool.is_backward = true;
  device().max_pool(pool);
  EXPECT_EQ(read(pool.input), Values({0, 10, 5, 0}));
}

TEST_F(Untuned, AnAverageCountsThePaddingOnlyIfAsked) {
  AveragePool pool{
      .input = floats({1, 1, 1, 3}, {2, 4, 8}), .kernel = {1, 2}, .padding = {0, 1}, .output = floats({1, 1, 1, 4})};
  device().average_pool(pool);
  EXPECT_EQ(read(pool.output), Values({1, 3, 6, 4}));
  pool.counts_padding = false;
  device().average_pool(pool);
  EXPECT_EQ(read(pool.output), Values({2, 3, 6, 8}));
  pool.is_backward = true;
  device().average_pool(pool);
  EXPECT_EQ(read(pool.input), Values({3.5, 4.5, 11}));
}

TEST_F(Untuned, AResizesBackwardPassIsItsTranspose) {
  for (int each = 0; each <= (2 * static_cast<int>(Filter::bicubic_aligned)) + 1; ++each) {
    const Resize forward{.input = random({2, 3, 11, 4}),
                         .filter = static_cast<Filter>(each / 2),
                         .output = floats({2, 3, 3, 13}),
                         .antialiases = each % 2 == 1};
    Resize backward = forward;
    backward.input = floats({2, 3, 11, 4});
    backward.output = random({2, 3, 3, 13});
    backward.is_backward = true;
    device().resize(forward);
    device().resize(backward);
    EXPECT_GT(dot(forward.output, forward.output), 1);
    EXPECT_NEAR(dot(forward.output, backward.output), dot(forward.input, backward.input), 1e-4);
  }
}

TEST_F(Untuned, ASmallDownloadSeesTheLatestWorkWhetherOrNotTheDeviceIsIdle) {
  for (const std::int64_t length : {1, 100'000}) {  // a block that the host maps, and one that it does not
    const Tensor counter = longs({length});
    for (std::int64_t round = 1; round <= 200; ++round) {
      device().sequence({.output = counter, .start = round});
      if (round % 3 == 1) device().flush();
      if (round % 3 == 2) device().synchronize();
      for (int again = 0; again < 3; ++again)
        ASSERT_EQ(device().download<std::int64_t>(counter.data.subspan(0, 8)), Sizes{round});
    }
  }
}

TEST_F(Untuned, BadInputNamesItsCause) {
  const Tensor x = floats({1, 1, 2, 3});
  const Tensor row = floats({3});
  const auto refuses = [](const std::function<void()>& call, const char* words) {
    EXPECT_TRUE(throws<InputError>(call, {words}));
  };
  refuses([&] { device().gather({.table = row, .values = row}); }, "0 coordinates");
  refuses([&] { device().gather({.table = row, .coordinates = {row}, .values = row}); }, "i32 or i64");
  refuses([&] { device().scatter({.table = row, .coordinates = {longs({2})}, .values = row}); }, "do not broadcast");
  refuses([&] { device().scatter_add({.table = row, .coordinates = {0}, .values = floats({4})}); }, "longer");
  refuses([&] { device().sort({.input = row, .axis = 1, .output = row, .indices = longs({3})}); },
          "axis 1 is out of range");
  refuses([&] { device().random_fill({.first = 2, .output = row}); }, "2 and 1");
  refuses(
      [&] {
        device().random_drop({.input = x,
                              .probability = 2,
                              .output = x,
                              .kept = {.data = x.data, .dtype = DType::boolean, .shape = x.shape}});
      },
      "probability is 2");
  refuses([&] { device().max_pool({.input = x, .stride = {2, 1}, .output = x, .indices = longs(x.shape)}); },
          "stride 2");
  refuses(
      [&] {
        device().max_pool(
            {.input = x, .output = x, .indices = longs(x.shape), .is_adaptive = true, .is_fractional = true});
      },
      "only one of");
  refuses([&] { device().max_pool({.input = x, .output = x, .writes_indices = false, .samples = row}); }, "samples is");
  refuses([&] { device().average_pool({.input = x, .kernel = {0, 1}, .output = x}); }, "kernel 0");
  refuses([&] { device().product({.left = row, .right = row, .output = row}); }, "three axes");
  refuses([&] { device().resize({.input = x, .output = row}); }, "[N, C, H, W]");
}

}  // namespace
}  // namespace vktune::test
