// What a driver has never run right is proved on something small before it serves a user.

#include <gtest/gtest.h>

#include <cmath>

#include "generator/workload.hpp"
#include "runtime/dispatch/dispatcher.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/gemm_case.hpp"
#include "tests/helpers/overlay.hpp"
#include "tests/templates/run_formula.hpp"

namespace vktune::test {
namespace {

class FirstUse : public testing::Test {
 protected:
  /// As a new process would. Returns the pipelines that it took.
  std::size_t multiply(const TuningData& data = {}, const std::vector<std::int64_t>& depths = {96}) {
    const auto engine = Engine::open(0);
    Dispatcher dispatcher(engine, data);
    std::size_t pipelines = 0;
    for (const std::int64_t k : depths) {
      const GemmCase test(engine, {.m = 1, .n = 64, .k = k, .trans_b = true});
      const std::size_t before = engine->pipeline_count();
      detail::Entry<Gemm>::run(dispatcher, test.gemm());
      dispatcher.await_promises();
      pipelines += engine->pipeline_count() - before;
      EXPECT_TRUE(test.check());
    }
    EXPECT_EQ(dispatcher.usage().size(), depths.size()) << "a proof is no use of a problem";
    config = dispatcher.usage().at(0).selections.at(0).config;
    return pipelines;
  }

  static double exponential(const Device& device, double x, std::size_t count = 1) {
    return to_double(run_formula(device, "exp", DType::f32, {Column(count, x)})[0][0]);
  }

  Scratch scratch;
  ScopedEnvironment cache{"VKTUNE_CACHE", scratch / "cache"};
  ScopedEnvironment shipped{"VKTUNE_SHIPPED", scratch / "none"};
  std::string config;
};

TEST_F(FirstUse, ATemplateIsProvedOnceAndThenCostsNothing) {
  EXPECT_GT(multiply(), 2);
  EXPECT_EQ(multiply(), 1);
}

TEST_F(FirstUse, AWinnerOfThisVeryDriverAndTemplateCountsAsProof) {
  const TemplateLibrary library;
  const Config dot = Config::with_defaults(library.find("gemm/dot"));
  const Winner winner{.device = Engine::open(0)->info().identity,
                      .problem = "gemm:m=9999,n=1,k=9,dtype=f32",
                      .config = dot.text(),
                      .template_hash = dot.kernel->hash,
                      .time_ns = 1};
  EXPECT_EQ(multiply({.winners = {winner}}), 1);
  for (const bool is_of_driver : {true, false}) {
    Winner other = winner;
    (is_of_driver ? other.device.driver : other.template_hash) = "older";
    EXPECT_GT(multiply({.winners = {other}}), 2);
    std::filesystem::remove_all(scratch / "cache/checks");
  }
}

TEST_F(FirstUse, AFaultyTemplateGivesWayToTheNextWithOneWarning) {
  const ScopedEnvironment overlay(
      "VKTUNE_TEMPLATES",
      write_overlay(scratch, "gemm/dot.comp", "void main() {", "void main() {\n  if (gl_WorkGroupID.x == 20) return;"));
  for (int process = 0; process < 2; ++process) {
    testing::internal::CaptureStderr();
    multiply({}, {96, 128, 1000});
    const std::string warnings = testing::internal::GetCapturedStderr();
    EXPECT_TRUE(
        has(warnings, {"gemm/dot failed verification on gemm:m=3,n=203", "results are wrong", "runs in its place"}));
    EXPECT_EQ(std::ranges::count(warnings, '\n'), 1) << warnings;
    EXPECT_FALSE(config.starts_with("gemm/dot")) << "though the fault is out of these problems' reach";
  }
}

TEST_F(FirstUse, NeitherACheckOfOtherConfigsNorAWinnerHidesAFailure) {
  const ScopedEnvironment overlay("VKTUNE_TEMPLATES",
                                  write_overlay(scratch, "gemm/dot.comp", "void main() {",
                                                "void main() {\n  if (LANES == 4 && gl_WorkGroupID.x == 1) return;"));
  EXPECT_EQ(vktune({"check", "--only", "gemm/dot"}).status, 0) << "its presets have more lanes";
  std::filesystem::remove_all(scratch / "cache/checks");
  multiply({}, {32});
  EXPECT_EQ(vktune({"check", "--only", "gemm/dot"}).status, 1);

  const TemplateLibrary library;
  const Config dot = Config::with_defaults(library.find("gemm/dot"));
  multiply({.winners = {{.device = Engine::open(0)->info().identity,
                         .problem = "gemm:m=9999,n=1,k=9,dtype=f32",
                         .config = dot.text(),
                         .template_hash = dot.kernel->hash,
                         .time_ns = 1}}});
  EXPECT_FALSE(config.starts_with("gemm/dot"));
}

TEST_F(FirstUse, AWrongFunctionIsAnErrorThatNamesIt) {
  const ScopedEnvironment overlay("VKTUNE_TEMPLATES",
                                  write_overlay(scratch, "math/all.glsl", "#if USES_SPECIAL",
                                                "#define math_exp(x) (1.01 * math_exp(x))\n#if USES_SPECIAL"));
  for (int process = 0; process < 2; ++process)
    EXPECT_TRUE(throws<Error>([&] { exponential(Device(), 1); }, {"exp is wrong", "but should be", "vktune check"}));
  EXPECT_EQ(run_formula(Device(), "sqrt", DType::f32, {{4.0}})[0], Column{2.0});
}

TEST_F(FirstUse, AFunctionThatIsOffByFortyUlpWarnsOnce) {
  const ScopedEnvironment overlay("VKTUNE_TEMPLATES",
                                  write_overlay(scratch, "math/all.glsl", "#if USES_SPECIAL",
                                                "#define math_exp(x) (1.000005 * math_exp(x))\n#if USES_SPECIAL"));
  const Device device;
  testing::internal::CaptureStderr();
  for (const std::size_t count : {1U, 2U}) EXPECT_NEAR(exponential(device, 1, count), std::numbers::e, 1e-4);
  const std::string warnings = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(has(warnings, {"exp is less exact than it should be"}));
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 1) << warnings;
}

TEST_F(FirstUse, AWrongFixedKernelIsAnErrorThatNamesIt) {
  const ScopedEnvironment overlay("VKTUNE_TEMPLATES",
                                  write_overlay(scratch, "fill/sequence.comp", "args.start +", "args.start -"));
  const Device device;
  const Buffer buffer = device.allocate(16);
  EXPECT_TRUE(throws<Error>([&] { device.sequence({.output = {.data = buffer, .shape = {4}}}); },
                            {"fill/sequence is wrong", "element 1"}));
}

TEST_F(FirstUse, ATraceShowsNoProof) {
  const Device device;
  device.start_trace();
  exponential(device, 1);
  EXPECT_EQ(device.stop_trace().size(), 1);
}

TEST(Proofs, EveryTemplateThatServesUsersHasOne) {
  const TemplateLibrary library;
  const DeviceInfo device = hopper_device();
  std::set<std::string> proved;
  for (const Proof& proof : ProofBook(library, device, {}).all()) {
    proved.insert(proof.subject);
    if (!proof.sample) continue;
    std::mt19937_64 random(0);
    const SearchSpace space(library, device, proof.sample->dense_call());
    EXPECT_TRUE(space.find_random(*proof.kernel, Admit::legal, random, [](const Config&) { return true; }))
        << proof.subject << " on " << proof.variant;
  }
  for (const auto& [name, kernel] : library.all()) {
    const bool checks_itself = name.ends_with("/reference") || name.starts_with("verify/") || name.starts_with("peak/");
    EXPECT_TRUE(checks_itself || proved.contains(name)) << name;
  }
}

}  // namespace
}  // namespace vktune::test
