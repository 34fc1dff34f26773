// Tuning a user's kernel whose space is sparse, has parameters that do nothing, or has configs that fail.

#include <gtest/gtest.h>

#include <set>
#include <thread>

#include "generator/bounds.hpp"
#include "generator/workload.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/sql.hpp"
#include "tests/helpers/twice_kernel.hpp"
#include "tuner/search.hpp"

namespace vktune::test {
namespace {

std::string random_expression(std::mt19937_64& random, int depth) {
  const auto any = [&](const std::vector<std::string>& words) { return words[random() % words.size()]; };
  if (depth == 0) return any({"A", "B", "A", "B", "0", "1", "3", "4611686018427387904"});
  std::array<std::string, 3> parts;
  for (std::string& part : parts)
    part = random_expression(random, static_cast<int>(random() % static_cast<unsigned>(depth)));
  const std::string sign = any({"+", "-", "*", "/", "%", "<", "<=", ">", ">=", "==", "!=", "&&", "||"});
  const std::string infix = fmt::format("({} {} {})", parts[0], sign, parts[1]);
  const std::string call = fmt::format("{}({}, {})", any({"min", "max", "ceil_div", "round_up"}), parts[0], parts[1]);
  return any({infix, infix, infix, call, call, "-" + parts[0], "!" + parts[0],
              fmt::format("({} ? {} : {})", parts[0], parts[1], parts[2])});
}

TEST(Bounds, HaveEveryValueOfRandomExpressions) {
  std::mt19937_64 random(1);
  const DeviceInfo device;
  Scope scope(device);
  const Symbol a("A");
  const Symbol b("B");
  const auto any_range = [&] {
    const auto low = static_cast<std::int64_t>(random() % 12) - 4;
    return Range{low, low + static_cast<std::int64_t>(random() % 4)};
  };
  for (int trial = 0; trial < 5000; ++trial) {
    const Expression expression(random_expression(random, 4));
    const std::array ranges = {any_range(), any_range()};
    const Range range = bounds_of(expression, [&](Symbol symbol) { return ranges[symbol == a ? 0 : 1]; });
    for (std::int64_t i = 0; i < 16; ++i) {
      scope.set(a, std::min(ranges[0].low + (i / 4), ranges[0].high));
      scope.set(b, std::min(ranges[1].low + (i % 4), ranges[1].high));
      try {
        const std::int64_t value = expression.evaluate(scope);
        ASSERT_TRUE(value >= range.low && value <= range.high) << expression.text();
      } catch (const ArithmeticError&) {
        continue;
      }
    }
  }
}

class OwnSpace : public TwiceKernel<> {
 protected:
  /// 8^12 configs, with the values `product` and `sum` of all parameters.
  std::string write_huge(const std::string& constraint) const {
    Json patch = {{"constraints", {constraint}}};
    std::string product = "1";
    std::string sum = "0";
    for (int i = 0; i < 12; ++i) {
      patch["parameters"][fmt::format("P{}", i)] = {1, 2, 3, 4, 5, 6, 7, 8};
      product += fmt::format(" * P{}", i);
      sum += fmt::format(" + P{}", i);
    }
    patch["values"] = {{"product", product}, {"sum", sum}};
    return write(patch.dump());
  }

  SearchSpace space_with(const std::string& constraint) {
    library.add_own(write_huge(constraint));
    return {library, device, parse_problem("twice:", library.own_families())->dense_call()};
  }

  std::string query(const std::string& statement) const { return sql(scratch / "a.db", statement); }

  /// Only the defaults meet it, and no bounds can tell.
  static constexpr const char* kNeedle = "product == 1 || (2 * product + 1) % 2 == 0";

  TemplateLibrary library;
  DeviceInfo device = minimal_device();
};

TEST_F(OwnSpace, EveryStrategyFindsAllOfAFewLegalConfigs) {
  const SearchSpace space = space_with("product <= 4");
  for (const Strategy strategy : {Strategy::guided, Strategy::random, Strategy::exhaustive}) {
    Search search(space, {.strategy = strategy}, 1);
    std::set<std::string> found;
    for (std::vector batch = search.propose(32); !batch.empty(); batch = search.propose(32)) {
      for (const Config& config : batch) found.insert(config.text());
    }
    EXPECT_EQ(found.size(), 1 + (3 * 12) + (12 * 11 / 2));
  }
}

TEST_F(OwnSpace, ConstantsAndFunctionsServeShapesBoundsAndTheReference) {
  library.add_own(write(R"json({
    "constants": {"SIDE": 8}, "functions": {"blocks(size)": "ceil_div(size, SIDE)"},
    "parameters": {"WAY": {"choices": ["NEAR", "FAR"], "default": "FAR"}},
    "values": {"max_counters": 3}, "constraints": ["blocks(WAY + SIDE) == 1 && max_counters == 3"],
    "outputs": {"y": ["SIDE * blocks(n)"]}, "groups": "blocks(n)", "reference": {"groups": "blocks(n)"}})json"));
  const SearchSpace space(library, device, parse_problem("twice:", library.own_families())->dense_call());
  EXPECT_EQ(space.call().operands.back().elements(), 104);
  EXPECT_EQ(space.default_config().text(), "twice/kernel:WAY=0");
  EXPECT_EQ(space.plan(space.default_config()).dispatches.at(0).groups, 13);
}

TEST_F(OwnSpace, AnIllegalDefaultGivesWayOrIsRefused) {
  EXPECT_EQ(space_with("sum == 96").default_config().values, std::vector<std::int64_t>(12, 8));
  EXPECT_TRUE(throws<InputError>([&] { space_with("sum > 96").default_config(); }, {"no other config is legal"}));
  EXPECT_TRUE(
      throws<InputError>([&] { space_with("(2 * product + 1) % 2 == 0").default_config(); }, {"legal defaults"}));
}

TEST_F(OwnSpace, ASearchForWhatIsNotThereEndsWithTheBudget) {
  const SearchSpace space = space_with(kNeedle);
  for (const Strategy strategy : {Strategy::guided, Strategy::random, Strategy::exhaustive}) {
    Search search(space, {.strategy = strategy}, 1);
    search.observe(space.default_config(), 1);
    EXPECT_TRUE(search.propose(4, seconds_from_now(0.01)).empty());
    EXPECT_TRUE(search.has_given_up());
  }
}

TEST_F(OwnSpace, ASignalEndsSuchASearch) {
  const Command command({"tune", "--template", write_huge(kNeedle), "--budget", "29s"});
  const Clock::time_point start = Clock::now();
  while (seconds_since(start) < 29 &&
         (!std::filesystem::exists(scratch / "a.db") || query("SELECT count(*) FROM winners") != "1"))
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  kill(command.pid(), SIGTERM);
  EXPECT_TRUE(has(command.wait().err, {"interrupted"}));
  EXPECT_EQ(query("SELECT status FROM runs"), "interrupted");
}

TEST_F(OwnSpace, ConfigsWithTheSameCodeAreOneCandidate) {
  const std::string manifest = write(R"({"parameters": {"IDLE": [1, 2, 3, 4, 5, 6], "DEAD": [1, 2]}})",
                                     std::string(kArguments) + "#if 0\nDEAD\n#endif\n" + main_with());
  const Finished tuned = vktune({"tune", "--template", manifest, "--budget", "29s"});
  EXPECT_TRUE(has(tuned.err, {"IDLE seems unused", "DEAD seems unused"}));
  EXPECT_EQ(query("SELECT count(*), count(DISTINCT time_ns) FROM measurements"), "12|1");
  EXPECT_EQ(query("SELECT config, time_us = default_time_us FROM best"), "twice/kernel:IDLE=1,DEAD=1|1");
  const Json benched =
      Json::parse(vktune({"bench", "--template", manifest, "--config", "twice/kernel:IDLE=6", "--json"}).out);
  EXPECT_EQ(benched["problems"][0]["time_us"], benched["problems"][0]["default_time_us"]);
}

TEST_F(OwnSpace, AParameterOfTheGridOrOfTheWorkspaceIsUsed) {
  const std::string manifest = write(R"json({"parameters": {"MORE": [0, 1], "ROOM": [256, 512], "IDLE": [1, 2]},
      "groups": "ceil_div(n, 8) + MORE", "workspace": {"spare": "ROOM"}})json");
  const std::string warnings = vktune({"tune", "--template", manifest, "--budget", "29s"}).err;
  EXPECT_TRUE(has(warnings, {"IDLE seems unused"}));
  EXPECT_FALSE(has(warnings, {"MORE"}) || has(warnings, {"ROOM"})) << warnings;
}

TEST_F(OwnSpace, AFailingDefaultIsReportedOnEveryRun) {
  const std::string manifest = write(R"({"parameters": {"FACTOR": [3, 2]}})",
                                     kArguments + main_with("gl_GlobalInvocationID.x", "FACTOR * load_x(i)"));
  for (int run = 0; run < 2; ++run) {
    const Finished tuned = vktune({"tune", "--template", manifest, "--budget", "29s"});
    EXPECT_EQ(tuned.status, 0);
    EXPECT_TRUE(has(tuned.err, {"default config FAILED", "twice/kernel:FACTOR=3 (wrong: ", "100"}));
  }
}

TEST_F(OwnSpace, AWinnerThatAnEditMadeWrongIsDropped) {
  EXPECT_TRUE(exits(0, {"tune", "--template", write(), "--budget", "29s"}, {}));
  const std::string edited = write("{}", kArguments + main_with("gl_GlobalInvocationID.x", "load_x(i)"));
  for (int run = 0; run < 2; ++run) {
    EXPECT_TRUE(exits(1, {"tune", "--template", edited, "--budget", "29s"}, {"no config has passed", "(wrong: "}));
    EXPECT_EQ(query("SELECT count(*) FROM winners"), "0");
  }
}

}  // namespace
}  // namespace vktune::test
