// The whole tuner, with its worker and database, against bad kernels and sudden ends. CPU drivers only.

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>

#include <deque>
#include <thread>

#include "tests/helpers/tuning_test.hpp"
#include "tuner/worker_client.hpp"

namespace vktune::test {
namespace {

class Robustness : public TuningTest {};

TEST_F(Robustness, BadCandidatesAreRecordedAsSuchAndNoneWins) {
  write_toy_template(scratch, "0, 1, 10, 11, 12, 13, 14, 15, 16, 17");
  const Finished finished = vktune(tune_toy({"--time-limit", "3s"}));
  EXPECT_EQ(finished.status, 0) << finished.err;
  const auto outcome = [&](int mode) {
    return query(
        fmt::format("SELECT outcome, message FROM measurements JOIN config_parameters USING (config_id) WHERE value = "
                    "{} AND stage = 'search'",
                    mode));
  };
  EXPECT_EQ(outcome(0), "ok|NULL");
  EXPECT_EQ(outcome(1), "ok|NULL");
  EXPECT_TRUE(has(outcome(kFastAndWrong), {"wrong|480 of 480 results"}));
  EXPECT_TRUE(has(outcome(kOneElementOff), {"wrong|1 of 480 results"}));
  EXPECT_EQ(outcome(kWritesPastTheEnd), "wrong|it wrote 1 elements outside its buffers");
  EXPECT_TRUE(has(outcome(kChangesAnInput), {"wrong|", "changed 1 elements of its inputs"}));
  EXPECT_TRUE(has(outcome(kReadsPastTheEnd), {"wrong|480 of 480 results"}));
  EXPECT_TRUE(has(outcome(kCrashes), {"crashed|"}));
  EXPECT_TRUE(has(outcome(kHangs), {"timed_out|"}));
  EXPECT_TRUE(has(outcome(kDoesNotCompile), {"compile_failed|", "gemm/toy.comp:19"}));
  EXPECT_EQ(query("SELECT config IN ('gemm/toy:MODE=0', 'gemm/toy:MODE=1') FROM best"), "1");
  EXPECT_TRUE(has(finished.out, {"2 candidates verified", "5 wrong", "1 compile_failed", "1 crashed", "1 timed_out"}));

  EXPECT_TRUE(has(vktune(tune_toy()).out, {"0 candidates verified", "no more to try"}))
      << "failures are not tried again";
  const Finished bench = vktune({"bench", "--json", "--device", std::to_string(device), "--problem",
                                 "gemm:m=24,n=20,k=16", "--config", "gemm/toy:MODE=11"});
  EXPECT_EQ(bench.status, 1);
  EXPECT_TRUE(has(bench.out, {"\"verified\": false", "\"time_us\": null"}));
}

TEST_F(Robustness, ALostDeviceOrALateCrashIsLaidOnTheRightConfig) {
  write_toy_template(scratch, "0, 1, 18, 19");
  const InjectedFaults faults;
  WorkerClient worker(device);
  const auto outcomes = [&](const std::vector<int>& modes, bool is_screening) {
    Contest contest{.problem = "gemm:m=8,n=8,k=8", .configs = {}, .is_screening = is_screening};
    for (const int mode : modes) contest.configs.push_back(fmt::format("gemm/toy:MODE={}", mode));
    const std::vector<Trial> trials = worker.measure(contest, Clock::time_point::max()).value();
    std::string text;
    for (const Trial& trial : trials) text += fmt::format("{}({}) ", to_string(trial.outcome), trial.message);
    return text;
  };
  EXPECT_EQ(outcomes({kLosesTheDevice, 0}, true), "crashed(vkWaitSemaphores: the device was lost) ok() ");
  EXPECT_EQ(outcomes({1, 0}, true), "ok() ok() ");
  EXPECT_EQ(outcomes({kCrashesWhenTimed, 0}, true), "crashed(the worker ended: Aborted) ok() ");
  EXPECT_EQ(outcomes({1, kCrashesWhenTimed}, true), "ok() crashed(the worker ended: Aborted) ");
  EXPECT_EQ(outcomes({0, kCrashesWhenTimed, 1}, false), "ok() crashed(the worker ended: Aborted) ok() ");
}

TEST_F(Robustness, TimeSpentSuspendedIsNotAHang) {
  write_toy_template(scratch, "0, 1, 2, 3, 4, 5");
  const Command command(tune_toy({"--time-limit", "2s"}, "gemm:m=128,n=128,k=512"));
  wait_for_rows(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  kill(-command.pid(), SIGSTOP);
  std::this_thread::sleep_for(std::chrono::seconds(8));
  kill(-command.pid(), SIGCONT);
  EXPECT_EQ(command.wait().status, 0);
  EXPECT_EQ(query("SELECT DISTINCT outcome FROM measurements"), "ok");
}

TEST_F(Robustness, AWrongReferenceIsCaughtOnTheHost) {
  write_toy_template(scratch, "0");
  scratch.write("templates/gemm/reference.json", R"({"values": {"MODE": 10}, "passes": [
    {"shader": "gemm/toy.comp", "groups": 8, "reads": {"a": "a", "b": "b"}, "writes": {"c": "c"}}]})");
  const Finished finished = vktune(tune_toy());
  EXPECT_EQ(finished.status, 1);
  EXPECT_TRUE(has(finished.err, {"the reference kernel gives", "float64"}));
  EXPECT_EQ(query("SELECT count(*) FROM winners"), "0");
}

TEST_F(Robustness, TheBudgetEndsEvenAHungCandidate) {
  write_toy_template(scratch, "0, 16");
  const Finished finished = vktune(tune_toy({"--budget", "8s", "--time-limit", "24h"}));
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(query("SELECT group_concat(DISTINCT outcome) FROM measurements"), "ok")
      << "running out of budget is not the candidate's failure";
}

TEST_F(Robustness, ARunGoesOnWhereAnInterruptedOrKilledOneStopped) {
  write_many_modes(60);

  const Command interrupted(tune_toy());
  wait_for_rows(3);
  kill(-interrupted.pid(), SIGINT);
  const Finished finished = interrupted.wait();
  EXPECT_EQ(finished.status, 1);
  EXPECT_TRUE(has(finished.out, {"\n    gemm/toy"}));
  EXPECT_TRUE(has(finished.err, {"interrupted"}));

  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const Command killed(tune_toy());
  wait_for_rows(rows() + 3);
  kill(killed.pid(), SIGKILL);
  EXPECT_EQ(killed.wait().status, 128 + SIGKILL);
  EXPECT_GT(waitpid(-killed.pid(), nullptr, 0), 0) << "the worker ends with its parent";
  ASSERT_LT(rows(), 60);

  EXPECT_EQ(vktune(tune_toy()).status, 0);
  EXPECT_EQ(
      query("SELECT count(*), count(DISTINCT config_id), sum(outcome = 'ok') FROM measurements WHERE stage = 'search'"),
      "60|60|60");
  EXPECT_EQ(query("SELECT status FROM runs; PRAGMA integrity_check"), "interrupted;started;finished;ok");
}

TEST_F(Robustness, EightTunersShareOneFileWhileOthersReadIt) {
  write_toy_template(scratch, "0, 1, 2");
  std::deque<Command> tuners;
  for (int i = 1; i <= 8; ++i)
    tuners.emplace_back(tune_toy({"--time-limit", "2m"}, fmt::format("gemm:m={},n=8,k=8", 4 * i)));
  wait_for_rows(1);
  for (int i = 0; i < 3; ++i) {
    EXPECT_FALSE(has(vktune({"explain", "--db", database, "--problem", "gemm:m=4,n=8,k=8"}).err, {"warning"}));
  }
  for (const Command& tuner : tuners) {
    const Finished finished = tuner.wait();
    EXPECT_EQ(finished.status, 0) << finished.err;
  }
  EXPECT_EQ(rows(), 24);
  EXPECT_EQ(query("SELECT count(*) FROM winners"), "8");
}

}  // namespace
}  // namespace vktune::test
