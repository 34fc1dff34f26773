// Sorts and selections on seeded random shapes, strides, dtypes and legal configs, against a stable sort on the host.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "generator/search_space.hpp"
#include "generator/workload.hpp"
#include "ops/sort/grouping.hpp"
#include "ops/sort/sort.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/scratch.hpp"
#include "tests/helpers/tensors.hpp"

namespace vktune::test {
namespace {

std::vector<std::size_t> stable_order(const Values& row, bool descending) {
  std::vector<std::size_t> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  const auto is_less = [](double one, double other) { return !std::isnan(one) && (std::isnan(other) || one < other); };
  std::ranges::stable_sort(order, [&](std::size_t one, std::size_t other) {
    return descending ? is_less(row[other], row[one]) : is_less(row[one], row[other]);
  });
  return order;
}

struct OrderCase {
  std::string kernel;
  DType dtype = DType::f32;
  Sizes shape;  // the rows run along the last axis
  std::optional<Statistic> statistic{};
  std::int64_t k = 0;
};

class RandomOrder : public TensorTest, public testing::WithParamInterface<OrderCase> {
 protected:
  /// One row in three is nearly all ties, which only positions can tell apart.
  static Scalar random_element(Dice& dice, DType dtype, std::size_t row) {
    if (row % 3 == 1) return dice.between(0, 99) / 98;
    if (!is_floating(dtype)) return dice.between(-100, 100) * (std::int64_t{1} << dice.between(0, 40));
    if (dice.one_in(20)) return dice.pick({0.0, -0.0, HUGE_VAL, -HUGE_VAL, row == 0 ? 1 : std::nan("")});
    return dice.uniform(-9, 9);
  }

  static std::size_t first_rank(const OrderCase& test, const Values& row) {
    if (!test.statistic) return 0;
    if (test.statistic == Statistic::kth) return static_cast<std::size_t>(test.k - 1);
    const auto numbers =
        static_cast<std::size_t>(std::ranges::count_if(row, [](double each) { return !std::isnan(each); }));
    return test.statistic == Statistic::median && numbers < row.size() ? numbers : (numbers - 1) / 2;
  }

  template <typename Fields>
  void run_at_random(Dice& dice, const Fields& operation) {
    const Call call = call_of(operation);
    const Config config = random_config(dice, call, GetParam().kernel);
    config_ = config.text();
    run(operation, call, config_);
  }

  const std::string& config() const { return config_; }

 private:
  std::string config_;
};

TEST_P(RandomOrder, MatchesAStableSort) {
  const OrderCase& test = GetParam();
  const auto length = static_cast<std::size_t>(test.shape.back());
  Dice dice(length);
  for (std::uint64_t round = 0; round < rounds(); ++round) {
    Sizes shape = test.shape;
    shape.back() = test.statistic ? 1 : test.k;
    TestTensor input(engine(), random_view(dice, test.dtype, test.shape));
    const TestTensor output(engine(), random_view(dice, test.dtype, shape));
    const TestTensor indices(engine(), random_view(dice, dice.pick({DType::i64, DType::i32}), shape));
    input.fill([&](std::size_t i) { return random_element(dice, test.dtype, i / length); });
    const bool descending = !test.statistic && dice.one_in(2);
    if (test.statistic) {
      run_at_random(
          dice,
          OrderStatistic{.kind = *test.statistic, .input = input, .k = test.k, .output = output, .indices = indices});
    } else {
      run_at_random(dice, TopK{.input = input, .largest = descending, .output = output, .indices = indices});
    }
    const Values given = input.read();
    Values values;
    Values positions;
    for (auto start = given.begin(); start != given.end(); start += test.shape.back()) {
      const Values row(start, start + test.shape.back());
      const std::vector<std::size_t> order = stable_order(row, descending);
      for (const std::size_t i :
           std::span(order).subspan(first_rank(test, row), static_cast<std::size_t>(shape.back()))) {
        values.push_back(row[i]);
        positions.push_back(static_cast<double>(i));
      }
    }
    const Values results = output.read();
    const auto sign = [](double value) { return value == 0 && std::signbit(value); };
    EXPECT_TRUE(are_close(indices.read(), positions)) << config();
    EXPECT_TRUE(are_close(results, values)) << config();
    EXPECT_TRUE(std::ranges::equal(results, values, {}, sign, sign)) << config();
  }
}

INSTANTIATE_TEST_SUITE_P(Templates, RandomOrder,
                         testing::Values(OrderCase{"sort/merge", DType::f32, {5, 7, 37}, {}, 37},
                                         OrderCase{"sort/merge", DType::f64, {3, 3001}, {}, 3001},
                                         OrderCase{"sort/pairs", DType::f32, {3, 611}, {}, 611},
                                         OrderCase{"sort/pairs", DType::i64, {2, 131}, {}, 131},
                                         OrderCase{"sort/radix", DType::bf16, {3, 5003}, {}, 5003},
                                         OrderCase{"sort/radix", DType::i64, {2, 2503}, {}, 2503},
                                         OrderCase{"select/merge", DType::i8, {33, 67}, {}, 6},
                                         OrderCase{"select/groups", DType::f32, {3, 7001}, {}, 50},
                                         OrderCase{"select/groups", DType::f64, {3, 4001}, Statistic::median, 1},
                                         OrderCase{"select/narrow", DType::i32, {3, 7001}, {}, 1500},
                                         OrderCase{"select/narrow", DType::f16, {8, 4501}, Statistic::nanmedian, 1}),
                         [](const auto& each) {
                           std::string name = fmt::format("{}_{}", each.param.kernel, to_string(each.param.dtype));
                           std::ranges::replace(name, '/', '_');
                           return name;
                         });

class Orders : public TensorTest {};

TEST_F(Orders, AGroupingOfAFewThousandEntriesIsOneLaunch) {
  struct Group final : Operation {
    Tensor places, sorted, order;
    std::int64_t last_place = 0;

    void describe(Description& /*description*/) const override {}
    void add_to(Submission& submission) const override {
      const Grouping grouping = add_grouping(submission, places, last_place);
      add_copy(submission, sorted, grouping.places);
      add_copy(submission, order, grouping.order);
    }
  };
  Dice dice(1);
  for (const std::int64_t last_place : {std::int64_t{50256}, (std::int64_t{1} << 33) + 5}) {
    Values places(2003);
    for (double& place : places) place = static_cast<double>(dice.one_in(3) ? last_place : dice.between(0, last_place));
    const TestTensor input = make(DType::i64, {2003}, places);
    const TestTensor sorted = make(DType::i64, {2003});
    const TestTensor order = make(DType::i64, {2003});
    Group group;
    std::tie(group.places, group.sorted, group.order, group.last_place) =
        std::tuple(input.tensor(), sorted.tensor(), order.tensor(), last_place);
    EXPECT_EQ(run(group, Call(), ""), 1U + 2);
    const std::vector<std::size_t> wanted = stable_order(places, /*descending=*/false);
    std::ranges::sort(places);
    EXPECT_EQ(order.read(), Values(wanted.begin(), wanted.end()));
    EXPECT_EQ(sorted.read(), places);
  }
}

TEST_F(Orders, ARadixSortAddsUpBatchesOfChunksOfTiles) {
  constexpr std::int64_t kLength = 17'011;
  Dice dice(2);
  Values keys(kLength);
  for (double& key : keys) key = static_cast<double>(256 * dice.between(0, 255));  // all share the other digits
  const TestTensor input = make(DType::i32, {kLength}, keys);
  const TestTensor sorted = make(DType::i32, {kLength});
  const TestTensor order = make(DType::i64, {kLength});
  const Sort sort{.input = input, .output = sorted, .indices = order};
  run(sort, call_of(sort), "sort/radix:THREADS=64,ITEMS=4,TILES=2,SUBGROUP=0");
  const std::vector<std::size_t> wanted = stable_order(keys, /*descending=*/false);
  EXPECT_EQ(order.read(), Values(wanted.begin(), wanted.end()));
}

TEST_F(Orders, BadShapesAreRefused) {
  const TestTensor row = make(DType::f32, {3});
  const TestTensor one = make(DType::f32, {1});
  const TestTensor index = make(DType::i64, {1});
  const auto refuses = [&](const auto& operation, const char* words) {
    EXPECT_TRUE(throws<InputError>([&] { run(operation); }, {words}));
  };
  refuses(TopK{.input = one, .output = row, .indices = make(DType::i64, {3})}, "k is 3");
  refuses(TopK{.input = row, .output = one, .indices = make(DType::f32, {1})}, "i64 or i32");
  refuses(OrderStatistic{.kind = Statistic::kth, .input = row, .k = 0, .output = one, .indices = index}, "from 1");
  refuses(OrderStatistic{.kind = Statistic::mode, .input = row, .output = row, .indices = index}, "must be f32 [1]");
}

TEST_F(Orders, UsualProblemsTakeFewLaunches) {
  const DeviceInfo device = hopper_device();
  for (const auto& [spec, kernel, launches] : std::vector<std::tuple<std::string, std::string, std::size_t>>{
           {"sort:rows=100000,length=32", "sort/merge", 1},
           {"sort:rows=4096,length=4096", "sort/merge", 1},
           {"sort:length=5000", "sort/pairs", 1},
           {"sort:length=32000", "sort/merge", 2},
           {"sort:length=8192,bits=16,index=i32,dtype=i64", "sort/merge", 1},
           {"sort:length=10000000", "sort/radix", 12},
           {"sort:rows=64,length=150000,dtype=bf16", "sort/radix", 6},
           {"select:rows=16384,length=128,k=8", "select/merge", 1},
           {"select:length=150000,k=50", "select/groups", 2},
           {"select:rows=64,length=150000,k=1000", "select/groups", 2},
           {"select:kind=median,rows=4096,length=4096", "select/groups", 1},
           {"select:kind=median,length=10000000", "select/narrow", 7},
           {"select:length=10000000,k=100000", "select/narrow", 9}}) {
    const SearchSpace space(library(), device, parse_problem(spec)->dense_call());
    const Config config = space.default_config();
    EXPECT_EQ(config.kernel->name, kernel) << spec;
    EXPECT_EQ(space.plan(config).dispatches.size(), launches) << spec;
  }
}

TEST_F(Orders, EveryProblemHasADefaultOnEveryDevice) {
  std::vector<DeviceInfo> devices = {minimal_device(), hopper_device(), recorded_device("intel-dg2"),
                                     recorded_device("adreno-740")};
  for (DeviceInfo& device : devices) {
    device.features.int64 = true;
    DeviceInfo roomy = device;  // for the sizes whose tensors alone can pass the real limit
    roomy.max_buffer_bytes = 1024 * kGiB;
    for (const char* form : {"sort:", "select:k=1,", "select:k=5000,", "select:kind=median,"}) {
      for (const auto& [sizes, target] : {std::pair{"rows=99999,length=5003", &roomy},
                                          {"length=40000", &device},
                                          {"rows=64,length=150000", &device},
                                          {"length=2147483648", &roomy}}) {
        for (const char* dtype : {"f16", "f32", "i64"}) {
          const std::string spec = fmt::format("{}{},dtype={}", form, sizes, dtype);
          const SearchSpace space(library(), *target, parse_problem(spec)->dense_call());
          EXPECT_FALSE(space.presets().empty()) << spec << " on " << device.identity.name;
        }
      }
    }
  }
}

}  // namespace
}  // namespace vktune::test
