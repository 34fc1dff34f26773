// A limit on memory, and the plans that need less workspace.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "support/arithmetic.hpp"
#include "support/json.hpp"
#include "tests/helpers/api_test.hpp"
#include "tests/helpers/toy_template.hpp"

namespace vktune::test {
namespace {

using Limits = ApiTest;

TEST_F(Limits, ItBoundsTheReservedBytesAndIdleSegmentsMakeRoom) {
  device().set_memory_limit(20 * kMiB);
  device().reset_peak_memory();
  for (const std::uint64_t bytes : {6 * kMiB, 100 * kKiB, 9 * kMiB, 700 * kKiB, 19 * kMiB}) {
    std::vector<Buffer> hoard;
    const auto fill = [&] {
      while (hoard.size() < 1000) hoard.push_back(device().allocate(bytes));
    };
    EXPECT_TRUE(throws<OutOfMemoryError>(fill, {"set_memory_limit", "allows 20"}));
    EXPECT_GT((hoard.size() + 1) * bytes, 17 * kMiB) << bytes;
  }
  EXPECT_LE(device().memory().peak_reserved_bytes, 20 * kMiB);
  device().set_memory_limit(kMiB);
  EXPECT_LE(device().memory().reserved_bytes, kMiB);
  device().set_memory_limit(std::nullopt);
  EXPECT_EQ(device().allocate(30 * kMiB).address() % 256, 0U);
}

TEST_F(Limits, BelowWhatIsInUseItStillLetsHolesBeFilled) {
  const Buffer held = device().allocate(8 * kMiB);
  device().set_memory_limit(kMiB);
  EXPECT_EQ(read(floats({2}, {3, 4})), Values({3, 4}));
  EXPECT_THROW(device().allocate(2 * kMiB), OutOfMemoryError);
}

TEST_F(Limits, ASpanOfADestroyedBufferIsRefusedThoughItsSegmentStays) {
  const Span stale = device().allocate(1024);
  EXPECT_TRUE(throws<InputError>([&] { device().download<float>(stale); }, {"has been destroyed"}));
}

/// Its default for a product takes 16 MiB of workspace, and the next preset 8.
struct GreedyTemplate {
  GreedyTemplate() {
    write_toy_template(scratch, "0, 1, 3");
    Json manifest = parse_json(read_file(scratch / "templates/gemm/toy.json", kMiB));
    manifest["workspace"] = {{"hoard", "(MODE == 0 ? 16 : 8) * 1048576"}};
    manifest["presets"].push_back({{"rank", 999}, {"config", {{"MODE", 1}}}});
    scratch.write("templates/gemm/toy.json", manifest.dump());
  }

  Scratch scratch;
  ScopedEnvironment templates{"VKTUNE_TEMPLATES", scratch / "templates"};
};

class ShortOfMemory : public ApiTest {
 protected:
  // Before the device opens, which reads the templates.
  static void SetUpTestSuite() { greedy.emplace(); }
  static void TearDownTestSuite() { greedy.reset(); }
  static inline std::optional<GreedyTemplate> greedy;

  /// Returns the MiB that it has reserved, with so many to spare.
  std::uint64_t reserved_by(const std::function<void()>& multiply, std::uint64_t spare) {
    device().pointwise({.formula = "fill", .outputs = {c}, .scalars = {0.0}});
    device().empty_cache();
    const std::uint64_t before = device().memory().reserved_bytes;
    device().set_memory_limit(before + (spare * kMiB));
    for (int turn = 0; turn < 3; ++turn) multiply();
    EXPECT_EQ(read(c), Values(64, 8 * 2 * 2));
    return (device().memory().reserved_bytes - before) / kMiB;
  }

  void expect_it_adapts(const std::function<void()>& multiply) {
    for (const std::uint64_t spare : {100U, 12U, 4U}) reserved_by(multiply, spare);  // first checks take memory too
    EXPECT_EQ(reserved_by(multiply, 100), 16U);
    EXPECT_EQ(reserved_by(multiply, 12), 8U);
    EXPECT_LT(reserved_by(multiply, 4), 4U);
    EXPECT_EQ(reserved_by(multiply, 100), 16U);
  }

  Tensor a = floats({8, 8}, std::vector(64, 2.0F));
  Tensor c = floats({8, 8});
};

TEST_F(ShortOfMemory, ACallTakesTheBestPlanThatFits) {
  expect_it_adapts([&] { device().gemm({.m = 8, .n = 8, .k = 8, .a = a.data, .b = a.data, .c = c.data}); });
}

TEST_F(ShortOfMemory, SoDoesAGraph) {
  const Graph graph(device(), R"json({"values": [{"shape": [8, 8]}, {"shape": [8, 8]}], "inputs": [0], "outputs": [1],
                                      "nodes": [{"op": "gemm", "a": 0, "b": 0, "output": 1}]})json");
  expect_it_adapts([&] { graph.run(std::array{a}, std::array{c.data}); });
}

TEST_F(Limits, ACallThatNoPlanFitsSaysSoAndChangesNothing) {
  const Tensor keys = random({1 << 17});
  const Tensor sorted = floats({1 << 17});
  Tensor indices = floats({1 << 17});
  indices.dtype = DType::i32;
  const Sort sort{.input = keys, .output = sorted, .indices = indices};
  ASSERT_GT(device().explain(sort).workspace_bytes, 400 * kKiB);
  device().sort({.input = keys, .output = keys, .indices = indices});
  device().empty_cache();
  device().set_memory_limit(device().memory().reserved_bytes);
  EXPECT_TRUE(throws<OutOfMemoryError>([&] { device().sort(sort); }, {"cannot allocate", "set_memory_limit"}));
  EXPECT_EQ(dot(sorted, sorted), 0);
}

TEST_F(Limits, AWorkspaceThatNoHoleHoldsIsDivided) {
  constexpr std::int64_t kLength = 400000;
  const Tensor keys = random({kLength});
  const Tensor sorted = floats({kLength});
  Tensor indices = floats({kLength});
  indices.dtype = DType::i32;
  const Sort sort{.input = keys, .output = sorted, .indices = indices};
  Values expected = read(keys);
  std::ranges::sort(expected);
  const std::uint64_t hole = device().explain(sort).workspace_bytes / 3 * 2;
  device().empty_cache();
  device().allocate((2 * hole) + (2 * kMiB));
  Buffer first = device().allocate(hole);
  const Buffer between = device().allocate(2 * kMiB);
  first = {};
  device().set_memory_limit(device().memory().reserved_bytes);
  EXPECT_THROW(device().allocate(hole / 2 * 3), OutOfMemoryError);
  device().sort(sort);
  EXPECT_EQ(read(sorted), expected);
}

}  // namespace
}  // namespace vktune::test
