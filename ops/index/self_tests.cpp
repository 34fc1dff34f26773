#include "ops/index/lookup.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kRows = 67;
constexpr std::int64_t kColumns = 13;

/// Among any `kRows` entries in a row, each row of the table comes once.
std::int64_t row_of_entry(std::int64_t entry) {
  return 29 * entry % kRows;
}

/// The element of the table that an element of the values is paired with.
std::int64_t place_of(std::int64_t element) {
  return (row_of_entry(element / kColumns) * kColumns) + (element % kColumns);
}

Lookup lookup_of_rows(TestBench& bench, std::int64_t entries) {
  const Tensor rows =
      bench.tensor(DType::i32, {entries, 1}, [](std::int64_t i) { return static_cast<double>(row_of_entry(i)); });
  return {.table = bench.tensor(DType::f32, {kRows, kColumns}),
          .coordinates = {rows, std::int64_t{1}},
          .values = bench.tensor(DType::f32, {entries, kColumns}),
          .skips = true};
}

void test_gather(TestBench& bench) {
  const Lookup lookup = lookup_of_rows(bench, 45);
  run_gather(bench.dispatcher(), lookup);
  bench.expect(lookup.values, [](std::int64_t i) { return TestBench::scrambled(place_of(i)); });
}

void test_scatter(TestBench& bench) {
  constexpr std::int64_t kEntries = 45;
  const Lookup lookup = lookup_of_rows(bench, kEntries);
  std::vector<double> table = bench.read(lookup.table);
  for (std::int64_t i = 0; i < kEntries * kColumns; ++i)
    table[static_cast<std::size_t>(place_of(i))] = TestBench::scrambled(i);
  run_scatter(bench.dispatcher(), lookup);
  bench.expect(lookup.table, [&](std::int64_t i) { return table[static_cast<std::size_t>(i)]; });
}

void test_places(TestBench& bench) {
  constexpr std::int64_t kEntries = 303;
  constexpr std::int64_t kPadding = 5;
  const Numbering numbering{.entries = {kEntries, 1}, .steps = {1, 0}, .count = kRows, .padding = kPadding};
  Submission submission(bench.dispatcher());
  const Tensor places = add_places(submission, lookup_of_rows(bench, kEntries), numbering);
  submission.queue();
  bench.expect(places, [](std::int64_t i) {
    return static_cast<double>(row_of_entry(i) == kPadding ? kRows : row_of_entry(i));
  });
}

}  // namespace

void register_lookup_tests(Registry& registry) {
  registry.tests.insert(
      registry.tests.end(),
      {{"index/gather", test_gather}, {"index/scatter", test_scatter}, {"index/places", test_places}});
}

}  // namespace vktune
