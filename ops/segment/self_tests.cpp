#include "ops/segment/segment.hpp"

namespace vktune {
namespace {

void test_bounds(TestBench& bench) {
  constexpr std::int64_t kRun = 3;
  constexpr std::int64_t kRuns = 101;
  // 0, 0, 0, 2, 2, 2, 4 and so on.
  const Tensor sorted = bench.tensor(DType::i32, {kRun * kRuns}, [](std::int64_t i) {
    const std::int64_t run = i / kRun;
    return static_cast<double>(2 * run);
  });
  const auto expect = [&](Bounds bounds, std::int64_t count, std::int64_t (*result)(std::int64_t)) {
    const Tensor target = bench.tensor(DType::i32, {count});
    Submission submission(bench.dispatcher());
    add_bounds(submission, bounds, sorted, target);
    submission.queue();
    bench.expect(target, [&](std::int64_t i) { return static_cast<double>(result(i)); });
  };
  expect(Bounds::owners, 2 * kRuns, [](std::int64_t i) { return (kRun * ((i / 2) + 1)) - 1; });
  expect(Bounds::places, 2 * kRuns, [](std::int64_t i) { return kRun * ((i + 1) / 2); });
  expect(Bounds::runs, (kRun * kRuns) + 1, [](std::int64_t i) { return (i + kRun - 1) / kRun * kRun; });
}

void test_dots(TestBench& bench) {
  constexpr std::int64_t kEntries = 75;
  constexpr std::int64_t kColumns = 44;
  constexpr std::int64_t kRows = 7;
  constexpr std::int64_t kBags = 5;
  const auto cycle = [&](std::int64_t period) {
    return bench.tensor(DType::i32, {kEntries}, [=](std::int64_t i) { return static_cast<double>(i % period); });
  };
  const BagWeightGradient operation{.grad_output = bench.tensor(DType::f32, {kBags, kColumns}),
                                    .input = bench.tensor(DType::f32, {kRows, kColumns}),
                                    .rows = cycle(kRows),
                                    .owners = cycle(kBags),
                                    .grad_weights = bench.tensor(DType::f32, {kEntries})};
  detail::Entry<BagWeightGradient>::run(bench.dispatcher(), operation);
  bench.expect(operation.grad_weights, [](std::int64_t entry) {
    double sum = 0;
    for (std::int64_t i = 0; i < kColumns; ++i) {
      sum +=
          TestBench::scrambled((entry % kBags * kColumns) + i) * TestBench::scrambled((entry % kRows * kColumns) + i);
    }
    return sum;
  });
}

}  // namespace

void register_segment_tests(Registry& registry) {
  registry.tests.insert(registry.tests.end(), {{"segment/bounds", test_bounds}, {"segment/dots", test_dots}});
}

}  // namespace vktune
