#include <gtest/gtest.h>

#include <array>
#include <random>

#include "generator/workload.hpp"
#include "runtime/dispatch/dispatcher.hpp"
#include "tests/helpers/gemm_case.hpp"
#include "tests/helpers/toy_template.hpp"
#include "vktune/device.hpp"

namespace vktune::test {
namespace {

constexpr std::int64_t kSize = 16;
constexpr std::uint64_t kBytes = kSize * kSize * sizeof(float);
using Matrix = std::array<float, kSize * kSize>;

Gemm product(Span a, Span b, Span c) {
  return {.m = kSize, .n = kSize, .k = kSize, .a = a, .b = b, .c = c};
}

TEST(Stream, PlacesBarriersOnlyWhereRangesConflict) {
  const Backstage without_proofs;
  const auto engine = Engine::open(0, {});
  Dispatcher dispatcher(engine, {});
  const Buffer memory = engine->allocate(4 * kBytes);
  engine->fill(memory, 0);
  const auto barriers_for = [&](std::uint64_t a, std::uint64_t c) {
    const std::uint64_t before = engine->counters().barriers;
    detail::Entry<Gemm>::run(
        dispatcher, product(memory.subspan(a * kBytes), memory.subspan(a * kBytes), memory.subspan(c * kBytes)));
    return engine->counters().barriers - before;
  };
  EXPECT_EQ(barriers_for(0, 1), 1) << "after the fill";
  EXPECT_EQ(barriers_for(0, 2), 0) << "a shared input, and an output next to the last";
  EXPECT_EQ(barriers_for(1, 3), 1) << "read after write";
  EXPECT_EQ(barriers_for(0, 1), 1) << "write after read";
  EXPECT_EQ(barriers_for(0, 1), 1) << "write after write";
}

TEST(Stream, OrdersTheUsesOfReusedMemory) {
  const Backstage without_proofs;
  const auto engine = Engine::open(0, {});
  Dispatcher dispatcher(engine, {});
  const Buffer input = engine->allocate(kBytes);
  const Buffer output = engine->allocate(kBytes);
  Buffer temporary = engine->allocate(kBytes);
  const std::uint64_t address = temporary.address();
  detail::Entry<Gemm>::run(dispatcher, product(temporary, temporary, output));
  const std::uint64_t before = engine->counters().barriers;
  temporary = {};
  temporary = engine->allocate(kBytes);
  ASSERT_EQ(temporary.address(), address);
  detail::Entry<Gemm>::run(dispatcher, product(input, input, temporary));
  EXPECT_EQ(engine->counters().barriers - before, 1);
}

/// Random products of permutation matrices, uploads and frees, with no wait until the end.
std::pair<std::vector<Matrix>, std::vector<Matrix>> run_random_program(const EngineOptions& options) {
  const auto engine = Engine::open(0, options);
  Dispatcher dispatcher(engine, {});
  std::mt19937_64 random(5);
  std::vector<Buffer> buffers(12);
  std::vector<Matrix> host(buffers.size());
  for (std::size_t step = 0; step < 2000; ++step) {
    const std::size_t c = step < buffers.size() ? step : random() % buffers.size();
    const std::size_t a = random() % buffers.size();
    const std::size_t b = random() % buffers.size();
    Buffer result = engine->allocate(kBytes);
    Matrix values{};
    if (step < buffers.size() || step % 50 == 0) {
      const std::uint64_t factor = (2 * random()) + 1;
      for (std::size_t i = 0; i < kSize; ++i) values[(i * kSize) + (((i * factor) + step) % kSize)] = 1;
      engine->upload(result, values.data(), kBytes);
    } else {
      for (std::size_t i = 0; i < values.size() * kSize; ++i) {
        values[i / kSize] +=
            host[a][(i / kSize / kSize * kSize) + (i % kSize)] * host[b][(i % kSize * kSize) + (i / kSize % kSize)];
      }
      detail::Entry<Gemm>::run(dispatcher, product(buffers[a], buffers[b], result));
    }
    host[c] = values;
    buffers[c] = std::move(result);
  }
  std::vector<Matrix> device(buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) engine->download(device[i].data(), buffers[i], kBytes);
  const StreamCounters counters = engine->counters();
  EXPECT_EQ(counters.barriers >= counters.dispatches, options.stream.always_barrier);
  EXPECT_LT(counters.submits, counters.dispatches / 20) << "many dispatches share a submit";
  return {host, device};
}

TEST(Stream, GivesTheSameResultsAsWithABarrierEverywhere) {
  const auto [host, tracked] = run_random_program({});
  EXPECT_TRUE(tracked == host);
  EXPECT_TRUE(tracked == run_random_program({.stream = {.always_barrier = true}}).second);
}

TEST(Stream, SubmitsLongWorkInPiecesWithoutBeingAsked) {
  const auto engine = Engine::open(0);
  const TemplateLibrary library;
  const GemmCase test(engine, {.m = 256, .n = 256, .k = 512});
  // As if it were a GPU so slow that this one product would trip its watchdog.
  DeviceInfo slow = engine->info();
  slow.kind = DeviceKind::integrated;
  slow.cores = 1;
  Call call = test.call();
  call.problem = parse_problem("gemm:m=4096,n=4096,k=2048");
  const SearchSpace space(library, slow, call);
  PipelineStore pipelines(engine->context());
  const Executable executable(space.plan(library.parse_config("gemm/tiled:BM=32,BN=32")), call, slow, pipelines);
  const StreamCounters before = engine->counters();
  const Gemm& gemm = test.gemm();
  engine->run(executable, std::array{gemm.a, gemm.b, gemm.c, Span()}, std::array<Scalar, 2>{1.0, 0.0});
  const double pieces = slow.estimate_seconds(call.problem->flops(), 0) / kMaxSubmitSeconds;
  EXPECT_GT(pieces, 9);
  EXPECT_GE(engine->counters().submits - before.submits, 9);
  EXPECT_EQ(engine->counters().barriers - before.barriers, 1) << "the pieces need none among them";
  EXPECT_TRUE(test.check());
}

TEST(Stream, RefusesMoreThanTheGuaranteedPushConstants) {
  const Scratch scratch;
  scratch.write("big.json", R"({"passes": [{"shader": "big.comp", "groups": 1}]})");
  scratch.write("big.comp", "layout(push_constant) uniform Arguments { uint words[33]; };\nvoid main() {}\n");
  const auto engine = Engine::open(0);
  const TemplateLibrary library(scratch.path());
  EXPECT_TRUE(throws<CompileError>(
      [&] { engine->prepare(SearchSpace(library, engine->info(), {}), library.parse_config("big")); },
      {"132 bytes of push constants", "128"}));
}

TEST(Dispatcher, RunsTheDefaultIfAWinnerDoesNotCompile) {
  const Scratch scratch;
  const ScopedEnvironment templates("VKTUNE_TEMPLATES", scratch / "templates");
  write_toy_template(scratch, "0, 17");
  const auto engine = Engine::open(0);
  Dispatcher dispatcher(engine, {.winners = {{.device = engine->info().identity,
                                              .problem = "gemm:m=8,n=8,k=8,dtype=f32",
                                              .config = "gemm/toy:MODE=17"}}});
  const GemmCase test(engine, {.m = 8, .n = 8, .k = 8});
  testing::internal::CaptureStderr();
  detail::Entry<Gemm>::run(dispatcher, test.gemm());
  EXPECT_TRUE(has(testing::internal::GetCapturedStderr(), {"MODE=17 does not compile"}));
  EXPECT_TRUE(test.check());
}

TEST(Dispatcher, DestroysThePipelinesOfForgottenPlans) {
  const Backstage without_proofs;
  const auto engine = Engine::open(0, {});
  Dispatcher dispatcher(engine, {}, {.plans = 2, .spare_pipelines = 2});
  Matrix identity{};
  for (std::size_t i = 0; i < identity.size(); i += kSize + 1) identity.at(i) = 1;
  const Buffer input = engine->allocate(kBytes);
  const Buffer sum = engine->allocate(kBytes);
  engine->upload(input, identity.data(), kBytes);
  engine->fill(sum, 0);
  constexpr unsigned kVariants = 8;
  for (unsigned i = 0; i < 2 * kVariants; ++i) {
    Gemm gemm = product(input, input, sum);
    gemm.beta = 1;
    gemm.trans_a = (i & 1U) != 0;
    gemm.trans_b = (i & 2U) != 0;
    gemm.activation = (i & 4U) != 0 ? Activation::relu : Activation::none;
    detail::Entry<Gemm>::run(dispatcher, gemm);
    EXPECT_LE(engine->pipeline_count(), 4);
  }
  Matrix result{};
  engine->download(result.data(), sum, kBytes);
  for (float& each : identity) each *= 2 * kVariants;
  EXPECT_EQ(result, identity);
}

TEST(PlanCache, IsBoundedAndKeepsWhatIsInUse) {
  const auto call = std::make_shared<const CachedCall>();
  PlanCache cache(10);
  for (std::int64_t i = 0; i < 1000; ++i) {
    cache.insert(std::array<std::int64_t, 1>{i}, call);
    ASSERT_NE(cache.find(std::array<std::int64_t, 1>{0}), nullptr);
  }
  EXPECT_EQ(cache.find(std::array<std::int64_t, 1>{1}), nullptr);
  EXPECT_LE(call.use_count(), 21);
}

}  // namespace
}  // namespace vktune::test
