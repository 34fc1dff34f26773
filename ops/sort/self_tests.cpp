#include <algorithm>
#include <numeric>

#include "ops/sort/sort.hpp"

namespace vktune {
namespace {

template <std::int64_t kLength>
void test_sort(TestBench& bench) {
  const Sizes shape = {kLength};
  const Sort sort{.input = bench.tensor(DType::f32, shape),
                  .output = bench.tensor(DType::f32, shape),
                  .indices = bench.tensor(DType::i64, shape)};
  run_operation(bench.dispatcher(), "sort", Described<Sort>(sort));
  Sizes order(kLength);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, TestBench::scrambled);
  const auto source_of = [&](std::int64_t i) { return order[static_cast<std::size_t>(i)]; };
  bench.expect(sort.indices, [&](std::int64_t i) { return static_cast<double>(source_of(i)); });
  bench.expect(sort.output, [&](std::int64_t i) { return TestBench::scrambled(source_of(i)); });
}

}  // namespace

void register_sort_tests(Registry& registry) {
  registry.tests.insert(registry.tests.end(),
                        {{"sort/runs", test_sort<701>, {DType::i64}}, {"sort/merge", test_sort<2503>, {DType::i64}}});
}

}  // namespace vktune
