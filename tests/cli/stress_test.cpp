// The commands, on a machine that fails them.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <fstream>

#include "db/store.hpp"
#include "tests/helpers/tuning_test.hpp"
#include "vktune/device.hpp"

namespace vktune::test {
namespace {

namespace fs = std::filesystem;

class Stress : public TuningTest {
 protected:
  std::vector<std::string> bench_toy() const {
    return {"bench", "--json", "--device",  std::to_string(device),
            "--db",  database, "--problem", "gemm:m=24,n=20,k=16"};
  }

  testing::AssertionResult serves_the_winner() const {
    return exits(0, bench_toy(), {R"("source": "exact")", R"("verified": true)"});
  }
};

TEST_F(Stress, AFullDiskIsNamedAndWhatWasStoredStaysAndIsServed) {
  const InjectedFaults faults;
  const ScopedEnvironment disk("VKTUNE_TEST_DISK", scratch / "disk");
  const ScopedEnvironment cache("VKTUNE_CACHE", scratch / "disk/cache");
  write_many_modes(200);
  const std::string kept = scratch.write("disk/kept.json", "the last export");
  fs::create_symlink("kept.json", scratch / "disk/link.json");
  const Command tuner(tune_toy());
  wait_for_rows(1, "winners");
  const int stored = rows();
  scratch.write("disk/full", "");
  const Finished finished = tuner.wait();
  EXPECT_EQ(finished.status, 1);
  EXPECT_TRUE(has(finished.err, {"a.db", "disk is full"}));
  ASSERT_GT(fs::file_size(scratch / "disk/a.db-wal"), 0);
  EXPECT_TRUE(serves_the_winner());
  EXPECT_GE(rows(), stored);
  ASSERT_FALSE(fs::exists(scratch / "disk/a.db-wal")) << "that query has put the log into the file";
  EXPECT_TRUE(serves_the_winner());

  EXPECT_TRUE(exits(1, tune_toy(), {"a.db", "disk is full"}));
  EXPECT_TRUE(
      exits(1, {"db", "merge", source_folder() / "tests/stored/v1/export.json", "--db", database}, {"disk is full"}));
  for (const char* name : {"disk/kept.json", "disk/link.json"})
    EXPECT_TRUE(exits(1, {"db", "export", "--db", database, "--out", scratch / name}, {name, "No space left"}));
  EXPECT_EQ(scratch.read("disk/kept.json"), "the last export");

  fs::remove(scratch / "disk/full");
  fs::permissions(kept, fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_TRUE(exits(0, {"db", "export", "--db", database, "--out", scratch / "disk/link.json"}, {}));
  EXPECT_TRUE(exits(0, {"db", "check", kept, database}, {"kept.json: 1 winners", "a.db: 1 winners"}));
  EXPECT_EQ(fs::status(kept).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Stress, AWarningThatCannotBeWrittenFailsNothing) {
  write_toy_template(scratch, "0");
  const auto open_without_database = [&] {
    if (std::freopen("/dev/full", "w", stderr) == nullptr || std::setvbuf(stderr, nullptr, _IONBF, 0) != 0) _exit(9);
    _exit(Device(device, {.database = scratch / "absent.db"}).name().empty() ? 1 : 0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(open_without_database(), testing::ExitedWithCode(0), "");
}

TEST_F(Stress, AWarningFollowsTheTableInALogOfBothAndHidesNoLostOutput) {
  write_toy_template(scratch, "0");
  const auto tune_too_briefly = [&](const std::string& redirection) {
    const std::string script = R"("$0" --db "$1" --device $2 --workload gpt2-decode --budget 1ms )" + redirection;
    return Command({"-c", script, beside_tests("vktune"), database, std::to_string(device)}, "/bin/sh").wait();
  };
  EXPECT_TRUE(has(tune_too_briefly("2>&1").out, {"a second).\nvktune: "}));
  const Finished lost = tune_too_briefly(">/dev/full");
  EXPECT_EQ(lost.status, 1);
  EXPECT_TRUE(has(lost.err, {"cannot write to stdout"}));
}

TEST_F(Stress, AHomeThatCannotBeWrittenCostsOnlyItsCaches) {
  write_toy_template(scratch, "0");
  // Not even root can make a folder in a file.
  const ScopedEnvironment home("HOME", scratch.write("home", ""));
  const ScopedEnvironment data("XDG_DATA_HOME", "");
  const ScopedEnvironment caches("XDG_CACHE_HOME", "");
  const ScopedEnvironment cache("VKTUNE_CACHE", "");
  EXPECT_TRUE(exits(1, {"--problem", "gemm:m=24,n=20,k=16"}, {"home/.local/share/vktune/tuned.db", "--db"}));
  EXPECT_TRUE(exits(0, tune_toy(), {"gemm/toy"}));
  EXPECT_TRUE(serves_the_winner());
}

TEST_F(Stress, DamagedCacheFilesAreMadeAgain) {
  const ScopedEnvironment cache("VKTUNE_CACHE", scratch / "cache");
  write_toy_template(scratch, "0");
  ASSERT_TRUE(exits(0, tune_toy(), {}));
  std::map<fs::path, std::string> damaged;
  for (const fs::path& path : fs::recursive_directory_iterator(scratch / "cache")) {
    if (!fs::is_regular_file(path)) continue;
    std::string bytes = read_file(path, kGiB);
    bytes.back() ^= 1;
    bytes.resize(std::array{bytes.size(), bytes.size() / 2, std::size_t{0}}.at(damaged.size() % 3));
    write_file(path, damaged[path] = bytes);
  }
  EXPECT_TRUE(serves_the_winner());
  EXPECT_GT(std::ranges::count_if(damaged, [](const auto& each) { return read_file(each.first, kGiB) != each.second; }),
            6);
}

enum class Loss : std::uint8_t { cut, cut_and_noticed, deleted, replaced };

class LostDatabase : public Stress, public testing::WithParamInterface<Loss> {};
INSTANTIATE_TEST_SUITE_P(Stress, LostDatabase,
                         testing::Values(Loss::cut, Loss::cut_and_noticed, Loss::deleted, Loss::replaced));

TEST_P(LostDatabase, TheWinnersOfTheRunAreRescued) {
  write_toy_template(scratch, "0");
  ASSERT_TRUE(exits(0, tune_toy(), {}));
  query("UPDATE winners SET template_hash = 'old'");
  const Winner older = Store(database, Store::Mode::read).winners().at(0);
  fs::copy_file(database, scratch / "older.db");
  write_many_modes(200);
  const Command tuner(tune_toy());
  wait_for_rows(1, "winners WHERE template_hash != 'old'");
  if (GetParam() == Loss::deleted) {
    fs::remove_all(scratch / "disk");
  } else if (GetParam() == Loss::replaced) {
    fs::rename(scratch / "older.db", database);
  } else if (GetParam() == Loss::cut) {
    fs::resize_file(database, 8192);
  } else {
    // After another connection's write, the tuner reads its pages again, and the log no longer has them.
    Connection other(database, Connection::Mode::write);
    other.run_script("PRAGMA wal_checkpoint(TRUNCATE)");
    other.transaction([&] {
      other.run_script("UPDATE runs SET budget_s = budget_s + 1");
      fs::resize_file(database, 8192);
    });
  }
  if (GetParam() != Loss::cut_and_noticed) kill(tuner.pid(), SIGINT);
  const Finished finished = tuner.wait();
  EXPECT_NE(finished.status, 0);
  ASSERT_TRUE(has(finished.err, {"a.db", "rescued"}));

  for (const fs::path& path : fs::directory_iterator(scratch / "disk")) {
    if (path.extension() == ".json") fs::rename(path, scratch / "rescued.json");
  }
  fs::remove_all(scratch / "disk");
  ASSERT_TRUE(exits(0, {"db", "merge", scratch / "rescued.json", "--db", database}, {"1 winners added"}));
  const Winner rescued = Store(database, Store::Mode::read).winners().at(0);
  EXPECT_NE(rescued.template_hash, older.template_hash);
  EXPECT_EQ(rescued.size.memory_bytes, older.size.memory_bytes);
}

TEST_F(Stress, ATunerWaitsForALockWhileProgramsGetTheWinner) {
  write_many_modes(20);
  const Command tuner(tune_toy());
  wait_for_rows(1, "winners");
  Store(database, Store::Mode::write).atomically([&] {
    EXPECT_TRUE(serves_the_winner());
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  });
  EXPECT_EQ(tuner.wait().status, 0);
  EXPECT_EQ(rows(), 20);
}

TEST_F(Stress, AKilledWorkerIsReplacedAndNoConfigIsBlamed) {
  write_many_modes(20);
  const Command tuner(tune_toy());
  wait_for_rows(3);
  int killed = 0;
  for (const fs::path& thread : fs::directory_iterator(fmt::format("/proc/{}/task", tuner.pid()))) {
    std::ifstream children(thread / "children");
    for (pid_t worker = 0; children >> worker;) killed += kill(worker, SIGKILL) == 0 ? 1 : 0;
  }
  EXPECT_EQ(killed, 1);
  EXPECT_EQ(tuner.wait().status, 0);
  EXPECT_EQ(rows("measurements WHERE stage = 'search' AND outcome = 'ok'"), 20);
  EXPECT_EQ(rows(), 20);
}

TEST_F(Stress, AProblemThatOtherProgramsLeaveNoMemoryForIsTunedByTheNextRun) {
  write_toy_template(scratch, "0, 1");
  {
    const InjectedFaults faults;
    const ScopedEnvironment memory("VKTUNE_TEST_MEMORY", "16");
    EXPECT_TRUE(exits(1, tune_toy(), {"gemm:m=24", "cannot allocate"}));
  }
  EXPECT_TRUE(exits(0, tune_toy(), {"2 candidates verified"}));
}

}  // namespace
}  // namespace vktune::test
