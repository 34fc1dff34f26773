// The tuner's decisions, on a simulated device whose times are known.

#include "tuner/tuner.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <thread>

#include "runtime/timing/race.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/sql.hpp"
#include "tests/helpers/toy_template.hpp"

namespace vktune::test {
namespace {

const char* const kProblem = "gemm:m=64,n=64,k=64,dtype=f32";

class SimulatedDevice : public Measurer {
 public:
  std::function<Trial(const Contest& contest, int mode)> trial;
  std::vector<std::pair<std::string, int>> screened;  // problem and mode
  std::chrono::milliseconds delay{0};

  void prepare(const Candidate& /*candidate*/) override {}
  std::size_t first_ready(const std::vector<Candidate>& /*candidates*/, Clock::time_point /*deadline*/) override {
    return 0;
  }

  std::optional<std::vector<Trial>> measure(const Contest& contest, Clock::time_point /*deadline*/) override {
    const auto mode = [](const std::string& config) { return std::stoi(config.substr(config.find('=') + 1)); };
    std::this_thread::sleep_for(delay);
    if (contest.is_screening) screened.emplace_back(contest.problem, mode(contest.configs[0]));
    std::vector<Trial> trials;
    for (const std::string& config : contest.configs) {
      trials.push_back(trial(contest, mode(config)));
      trials.back().samples = 1;
    }
    return trials;
  }
};

class Tuning : public testing::Test {
 protected:
  TuningResult run(const std::string& modes, const std::vector<std::string>& problems = {kProblem},
                   double budget = 60) {
    write_toy_template(scratch, modes, shader_revision);
    const TemplateLibrary library(scratch / "templates");
    Store store(scratch / "a.db", Store::Mode::write);
    simulated.screened.clear();
    return tune(
        {workload_from_specs(problems, {DType::f32})}, library, device, store, simulated,
        {.budget_seconds = budget, .search = {.only = {&library.find("gemm/toy")}}, .shipped = {.winners = shipped}});
  }

  void set_times(const std::map<int, double>& times) {
    simulated.trial = [times](const Contest&, int mode) { return Trial{.time_ns = times.at(mode)}; };
  }

  std::string best() const { return sql(scratch / "a.db", "SELECT config, time_us, default_time_us FROM best"); }

  Scratch scratch;
  SimulatedDevice simulated;
  DeviceInfo device = hopper_device();
  std::string shader_revision;
  std::vector<Winner> shipped;
};

TEST_F(Tuning, WhatDispatchPicksIsMeasuredBeforeAWinnerIsStored) {
  shipped = {{.device = device.identity,
              .problem = "gemm:m=64,n=64,k=80,dtype=f32",
              .config = "gemm/toy:MODE=2",
              .time_ns = 1000}};
  std::string first_winner;
  simulated.trial = [&](const Contest&, int mode) {
    if (first_winner.empty()) first_winner = best();
    return Trial{.time_ns = mode == 2 ? 1000.0 : 4000.0};
  };
  run("0, 1, 2, 3");
  EXPECT_EQ(first_winner, "gemm/toy:MODE=2|1.0|4.0");
}

TEST_F(Tuning, FindsTheFastestAndStopsWhenNothingIsLeft) {
  set_times({{0, 4000}, {1, 5000}, {2, 1000}, {3, 2000}});
  const TuningResult result = run("0, 1, 2, 3");
  EXPECT_EQ(best(), "gemm/toy:MODE=2|1.0|4.0");
  EXPECT_TRUE(result.is_exhausted);
  EXPECT_EQ(simulated.screened.size(), 4);
  EXPECT_EQ(simulated.screened.front().second, 0) << "the default goes first";
}

TEST_F(Tuning, AConfigThatNeedsMuchWorkspaceMustWinByMuch) {
  set_times({{0, 4000}, {1, 3000}, {kHoards, 2000}});
  run("0, 1, 9");
  EXPECT_EQ(best(), "gemm/toy:MODE=1|3.0|4.0");
  shader_revision = "faster";
  set_times({{0, 4000}, {1, 3000}, {kHoards, 1000}});
  run("0, 1, 9");
  EXPECT_EQ(best(), "gemm/toy:MODE=9|1.0|4.0");
}

TEST_F(Tuning, ALuckySampleDoesNotWin) {
  simulated.trial = [](const Contest& contest, int mode) {
    const std::array times = {4000.0, contest.is_screening ? 100.0 : 4500.0, 3990.0};
    return Trial{.time_ns = times.at(static_cast<std::size_t>(mode))};
  };
  run("0, 1, 2");
  EXPECT_EQ(best(), "gemm/toy:MODE=0|4.0|4.0") << "and a gain within the noise does not displace the default";
}

TEST_F(Tuning, AGainWithinTheSpreadOfTheSamplesDoesNotWin) {
  simulated.trial = [](const Contest&, int mode) {
    return Trial{.time_ns = 4000.0 - (200 * mode), .min_ns = 3000, .max_ns = 5000};
  };
  run("0, 1");
  EXPECT_EQ(best(), "gemm/toy:MODE=0|4.0|4.0");
  EXPECT_EQ(sql(scratch / "a.db", "SELECT count(*) FROM measurements WHERE stage = 'final'"), "2")
      << "nor gets a second chance";
}

TEST_F(Tuning, AFinalistThatFailsItsSecondVerificationDoesNotWin) {
  simulated.trial = [](const Contest& contest, int mode) {
    return Trial{.outcome = mode == 2 && !contest.is_screening ? Outcome::wrong : Outcome::ok,
                 .time_ns = 4000.0 - (1000 * mode)};
  };
  run("0, 1, 2");
  EXPECT_EQ(best(), "gemm/toy:MODE=1|3.0|4.0");
}

TEST_F(Tuning, ADropOfTheClockDoesNotHideTheBestConfig) {
  simulated.trial = [](const Contest& contest, int mode) {
    const double slowdown = contest.is_screening && contest.configs[0].ends_with("=1") ? 3 : 1;
    return Trial{.time_ns = slowdown * (mode == 1 ? 2000 : 4000)};
  };
  run("0, 1, 2, 3, 4, 5");
  EXPECT_EQ(best(), "gemm/toy:MODE=1|2.0|4.0");
}

TEST_F(Tuning, ZeroNanosecondsNeverWins) {
  set_times({{0, 4000}, {1, 0}});
  run("0, 1");
  EXPECT_EQ(best(), "gemm/toy:MODE=0|4.0|4.0");
  set_times({{0, 0}, {1, 0}});
  EXPECT_FALSE(run("0, 1", {"gemm:m=1,n=1,k=1"}).problems[0].winner);
}

TEST_F(Tuning, AFailingDefaultDoesNotStopTheSearch) {
  simulated.trial = [](const Contest&, int mode) {
    return Trial{.outcome = mode == 0 ? Outcome::crashed : Outcome::ok, .time_ns = 1000, .message = "why"};
  };
  EXPECT_TRUE(has(run("0").problems[0].error, {"no config has passed", "why"}));
  EXPECT_EQ(run("0, 1").problems[0].error, "");
  EXPECT_EQ(best(), "gemm/toy:MODE=1|1.0|NULL");
}

TEST_F(Tuning, KeepsABetterWinnerThatAnotherProcessFoundMeanwhile) {
  bool other_has_run = false;
  simulated.trial = [&](const Contest&, int mode) {
    if (!std::exchange(other_has_run, true)) run("0, 1, 2");
    return Trial{.time_ns = 4000.0 - (1000 * mode)};
  };
  write_toy_template(scratch, "0, 1, 2");
  const TemplateLibrary library(scratch / "templates");
  Store store(scratch / "a.db", Store::Mode::write);
  tune({workload_from_specs({kProblem}, {DType::f32})}, library, device, store, simulated,
       {.search = {.only = {&library.find("gemm/dot")}}});
  EXPECT_EQ(best(), "gemm/toy:MODE=2|2.0|4.0");
}

TEST_F(Tuning, AGrownSpaceMeasuresOnlyTheNewConfigs) {
  set_times({{0, 4000}, {1, 3000}, {2, 5000}});
  run("0, 1");
  const std::string count = "SELECT count(*) FROM measurements";
  const int before = std::stoi(sql(scratch / "a.db", count));
  run("0, 1");
  EXPECT_EQ(std::stoi(sql(scratch / "a.db", count)), before);
  run("0, 1, 2");
  EXPECT_EQ(std::stoi(sql(scratch / "a.db", count)), before + 1);
  EXPECT_EQ(simulated.screened, (decltype(simulated.screened){{kProblem, 2}}));
}

TEST_F(Tuning, StaleWinnersAreRetunedFirstAndFailuresExpire) {
  simulated.trial = [](const Contest&, int mode) {
    return Trial{.outcome = mode == 1 ? Outcome::wrong : Outcome::ok, .time_ns = 9000.0 - (mode == 3 ? 5000 : 0)};
  };
  run("0, 1, 2, 3");
  for (std::string* changed : {&shader_revision, &device.identity.driver}) {
    *changed += " and newer";
    const std::string fresh = changed == &shader_revision ? "gemm:m=2,n=2,k=4" : "gemm:m=3,n=3,k=4";
    run("0, 1, 2, 3", {fresh, kProblem});
    ASSERT_EQ(simulated.screened.size(), 8);
    EXPECT_EQ(simulated.screened[0], std::pair(std::string(kProblem), 0));
    EXPECT_EQ(simulated.screened[1], std::pair(std::string(kProblem), 3));
  }
}

TEST_F(Tuning, EveryProblemGetsAWinnerBeforeTheHeaviestGetsTheRest) {
  simulated.trial = [](const Contest& contest, int /*mode*/) {
    return Trial{.time_ns = contest.problem.starts_with("gemm:m=2,") ? 1e5 : 1e3};
  };
  simulated.delay = std::chrono::milliseconds(5);
  std::string modes = "0";
  for (int mode = -5000; mode < 0; ++mode) modes += "," + std::to_string(mode);
  const TuningResult result = run(modes, {"gemm:m=1,n=8,k=8", "gemm:m=2,n=8,k=8", "gemm:m=3,n=8,k=8,count=100000"}, 2);
  EXPECT_FALSE(result.is_exhausted);
  ASSERT_GT(simulated.screened.size(), 4);
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_TRUE(result.problems[i].winner);
    EXPECT_EQ(simulated.screened[i].second, 0);
  }
  EXPECT_TRUE(simulated.screened[3].first.starts_with("gemm:m=3,"));
  const auto candidates = [&](const std::string& start) {
    return std::ranges::count_if(simulated.screened, [&](const auto& each) { return each.first.starts_with(start); });
  };
  EXPECT_GT(candidates("gemm:m=3,"), candidates("gemm:m=1,") + candidates("gemm:m=2,"));
}

TEST(DefaultWorkload, SuitsTheDevice) {
  const auto largest = [](const DeviceInfo& device) {
    double flops = 0;
    for (const WorkloadEntry& entry : default_workload(device, {}).entries)
      flops = std::max(flops, entry.problem->family() == "gemm" ? entry.problem->flops() : 0);
    return flops;
  };
  DeviceInfo cpu = minimal_device();
  cpu.kind = DeviceKind::cpu;
  EXPECT_EQ(largest(hopper_device()), 2.0 * 4096 * 4096 * 4096);
  EXPECT_EQ(largest(minimal_device()), 2.0 * 1024 * 1024 * 1024);
  EXPECT_EQ(largest(cpu), 2.0 * 256 * 256 * 256);
}

TEST(Race, TakesMediansOfInterleavedSamplesFromACoarseClock) {
  std::vector<std::size_t> order;
  Race race(
      [&](const std::vector<Sample>& samples) {
        std::vector<double> times;
        for (const auto& [contestant, repeats] : samples) {
          order.push_back(contestant);
          const double outlier = order.size() % 11 == 0 ? 5 : 1;
          times.push_back(1e4 * std::floor(outlier * repeats * (contestant == 0 ? 1000 : 2000) / 1e4));
        }
        return times;
      },
      2);
  order.clear();
  race.run(1, 9, 9);
  EXPECT_EQ(std::vector(order.begin(), order.begin() + 6), (std::vector<std::size_t>{0, 1, 1, 0, 0, 1}));
  for (const std::size_t contestant : {0U, 1U}) {
    Trial trial;
    race.report(contestant, trial);
    EXPECT_NEAR(trial.time_ns, 1000.0 * static_cast<double>(contestant + 1), 60);
    EXPECT_EQ(trial.samples, 9);
  }
}

}  // namespace
}  // namespace vktune::test
