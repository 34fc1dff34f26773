// Launches are queued before they are built, and must run as if they had waited.

#include <gtest/gtest.h>

#include <array>
#include <future>

#include "runtime/dispatch/dispatcher.hpp"
#include "support/arithmetic.hpp"
#include "tests/helpers/gemm_case.hpp"
#include "tests/helpers/scratch.hpp"
#include "vktune/device.hpp"

namespace vktune::test {
namespace {

constexpr std::int64_t kSide = 4;
using Square = std::array<float, kSide * kSide>;

class Promises : public testing::Test {
 protected:
  Promises() : call(GemmCase(engine, {.m = kSide, .n = kSide, .k = kSide}).call()), product(dispatcher.build(call)) {}

  static Square diagonal(float value) {
    Square square{};
    for (std::size_t i = 0; i < square.size(); i += kSide + 1) square.at(i) = value;
    return square;
  }

  Buffer put(float value) const {
    Buffer buffer = engine->allocate(sizeof(Square));
    engine->upload(buffer, diagonal(value).data(), sizeof(Square));
    return buffer;
  }

  Square get(Span span) const {
    Square square{};
    engine->download(square.data(), span, sizeof square);
    return square;
  }

  Buffer multiply(const Executable& executable, Span a, Span b) const {
    Buffer c = engine->allocate(sizeof(Square));
    engine->run(executable, std::array{a, b, Span(c), Span()}, executable.default_scalars());
    return c;
  }

  std::shared_ptr<const Executable> promise(std::size_t which) {
    return std::make_shared<Executable>(call, 0, builds.at(which).get_future().share());
  }

  std::shared_ptr<Engine> engine = Engine::open(0);
  Dispatcher dispatcher{engine, {}};
  Call call;
  std::shared_ptr<const Executable> product;
  std::array<std::promise<std::shared_ptr<const Executable>>, 2> builds;
};

TEST_F(Promises, RunInOrderWhicheverIsBuiltFirst) {
  const Buffer two = put(2);
  const Event before = engine->record(false);
  const std::uint64_t dispatches = engine->counters().dispatches;
  Buffer x = multiply(*promise(0), two, two);
  x = multiply(*product, x, put(3));  // whose memory the next upload takes
  x = multiply(*promise(1), x, put(5));
  const Buffer copy = engine->allocate(sizeof(Square));
  engine->copy(copy, x);
  engine->fill(x, 0);
  const HostBuffer pinned = engine->allocate_host(sizeof(Square));
  engine->transfer(copy, pinned, 0, /*is_upload=*/false);
  const Event after = engine->record(false);

  before.wait();
  builds[1].set_value(product);
  EXPECT_FALSE(after.is_done());
  EXPECT_EQ(engine->counters().dispatches, dispatches);
  const std::jthread builder([&] { builds[0].set_value(product); });
  after.wait();
  EXPECT_EQ(*static_cast<const Square*>(pinned.data()), diagonal(60));
  EXPECT_EQ(get(x), Square{});
}

TEST_F(Promises, WhatIsReadyGoesToTheDeviceWithoutTheRest) {
  const Buffer two = put(2);
  const Buffer four = multiply(*promise(0), two, two);
  const Buffer eight = multiply(*promise(1), four, two);
  const StreamCounters before = engine->counters();
  builds[0].set_value(product);
  engine->flush();
  EXPECT_GT(engine->counters().dispatches, before.dispatches);
  EXPECT_GT(engine->counters().submits, before.submits);
  builds[1].set_value(product);
  EXPECT_EQ(get(eight), diagonal(8));
}

TEST_F(Promises, AConfigThatTakesTheFirstChoicesPlaceMayNeedMoreWorkspace) {
  const GemmCase test(engine, {.m = 8, .n = 8, .k = 512});
  call = test.call();
  const TemplateLibrary library;
  const auto split = engine->prepare(SearchSpace(library, engine->info(), call),
                                     library.parse_config("gemm/tiled:BM=32,BN=32,SPLIT_K=4"));
  ASSERT_GT(split->workspace_bytes(), 0);
  engine->run(*promise(0), std::array{test.gemm().a, test.gemm().b, test.gemm().c, Span()}, split->default_scalars());
  builds[0].set_value(split);
  EXPECT_TRUE(test.check());
}

TEST_F(Promises, AFailureSpoilsItsResultsAndStopsLaterLaunches) {
  const Buffer two = put(2);
  const Buffer four = multiply(*product, two, two);
  const Buffer never = multiply(*promise(0), two, two);
  const Buffer from_never = multiply(*promise(1), never, two);
  const Buffer weights = put(7);
  engine->run(*product, std::array<Span, 4>{two, two, weights, Span()}, product->default_scalars());
  builds[0].set_exception(std::make_exception_ptr(CompileError("the driver refused it")));
  const std::uint64_t dispatches = engine->counters().dispatches;

  EXPECT_EQ(get(four), diagonal(4));
  for (const Span spoilt : {Span(from_never), Span(never), Span(weights)})
    EXPECT_TRUE(throws<Error>([&] { get(spoilt); }, {"an earlier operation did not run", "the driver refused it"}));
  EXPECT_EQ(engine->counters().dispatches, dispatches);
  engine->make_room();
  EXPECT_EQ(get(multiply(*product, four, two)), diagonal(8));
}

TEST_F(Promises, TheNextOperationThrowsForAFailureThatNobodyHasRead) {
  const Buffer two = put(2);
  multiply(*promise(0), two, two);
  builds[0].set_exception(std::make_exception_ptr(CompileError("the driver refused it")));
  engine->flush();
  EXPECT_TRUE(throws<Error>([&] { engine->make_room(); }, {"the driver refused it"}));
  engine->make_room();
  EXPECT_EQ(get(multiply(*product, two, two)), diagonal(4));
  engine->synchronize();
}

TEST_F(Promises, HoldOnlySoMuchStagingMemory) {
  const Buffer two = put(2);
  multiply(*promise(0), two, two);
  const std::vector<std::byte> bytes(32 * kMiB);
  const Buffer large = engine->allocate(bytes.size());
  auto uploads = std::async(std::launch::async, [&] {
    for (int turn = 0; turn < 10; ++turn) engine->upload(large, bytes.data(), bytes.size());
  });
  EXPECT_EQ(uploads.wait_for(std::chrono::milliseconds(700)), std::future_status::timeout);
  builds[0].set_value(product);
  uploads.get();
}

TEST_F(Promises, HoldOnlySoMuchPinnedMemory) {
  const Buffer two = put(2);
  multiply(*promise(0), two, two);
  const Buffer large = engine->allocate(32 * kMiB);
  const HostBuffer pinned = engine->allocate_host(large.size());
  auto uploads = std::async(std::launch::async, [&] {
    for (int turn = 0; turn < 10; ++turn) engine->transfer(large, pinned, 0, /*is_upload=*/true);
  });
  EXPECT_EQ(uploads.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  builds[0].set_value(product);
  uploads.get();
}

TEST_F(Promises, APipelineThatAThreadWaitsForIsNotTrimmed) {
  const SearchSpace space(*dispatcher.library(), engine->info(), call);
  const ShaderVariant variant = space.plan(space.default_config()).dispatches.at(0).shader;
  PipelineStore store(engine->context());
  std::atomic<bool> is_over = false;
  auto trimmer = std::async(std::launch::async, [&] {
    while (!is_over) store.trim(0);
  });
  for (int round = 0; round < 8; ++round) {
    while (store.size() > 0) std::this_thread::yield();
    const std::shared_ptr<const Pipeline> pipeline = store.get(variant);
    EXPECT_EQ(store.request(variant), pipeline) << "or it would be destroyed with its plan, perhaps while it runs";
  }
  is_over = true;
  trimmer.get();
}

TEST(FirstCalls, MayBeLeftCompilingAtExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const Scratch scratch;
  const ScopedEnvironment cache("VKTUNE_CACHE", scratch / "cache");
  const auto leave = [] {
    const auto* const device = new Device;
    const Buffer buffer = device->allocate(3 * sizeof(Square));
    device->gemm({.m = kSide, .n = kSide, .k = kSide, .a = buffer, .b = buffer, .c = buffer.subspan(sizeof(Square))});
    std::exit(3);
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(3), "");
}

}  // namespace
}  // namespace vktune::test
