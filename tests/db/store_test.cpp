#include "db/store.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "db/schema.hpp"
#include "runtime/selection/selector.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/scratch.hpp"
#include "tests/helpers/sql.hpp"

namespace vktune::test {
namespace {

namespace fs = std::filesystem;

const char* const kProblem = "gemm:m=8,n=16,k=32,trans_b=1,dtype=f16";

Store::Run begin(Store& store, const std::string& name = "model") {
  return store.begin_run(hopper_device(),
                         {{.name = name, .entries = {{.problem = parse_problem(kProblem), .count = 12}}}}, 30);
}

void write_sample(const fs::path& path) {
  Store store(path, Store::Mode::write);
  const Store::Run run = begin(store);
  store.add_measurement(run, kProblem,
                        {.config = "gemm/tiled:BM=32", .template_hash = "h", .trial = {.time_ns = 4000}});
  store.add_measurement(
      run, kProblem,
      {.config = "gemm/tiled:BM=16", .template_hash = "h", .trial = {.outcome = Outcome::wrong, .message = "bad"}});
  store.set_winner(run, {.problem = kProblem,
                         .config = "gemm/tiled:BM=32",
                         .template_hash = "h",
                         .time_ns = 4000,
                         .default_config = "gemm/tiled:BM=64",
                         .default_time_ns = 8000});
  store.end_run(run, "finished");
}

/// The number of winners that a program would get, and what it would print.
std::pair<std::size_t, std::string> load(const fs::path& path) {
  testing::internal::CaptureStderr();
  const std::size_t count = load_tuning_data(path, {}).winners.size();
  return {count, testing::internal::GetCapturedStderr()};
}

TEST(Store, HasColumnsThatAUserCanQuery) {
  const Scratch scratch;
  const fs::path path = scratch / "new/folder/what?100%#.db";
  write_sample(path);
  EXPECT_EQ(sql(path, "PRAGMA application_id; PRAGMA user_version"), "1447777358;4");
  EXPECT_EQ(
      sql(path, "SELECT m, n, k, trans_b, dtype, speedup, time_us FROM best JOIN gemm_problems USING (problem_id)"),
      "8|16|32|1|f16|2.0|4.0");
  EXPECT_EQ(sql(path,
                "SELECT outcome, time_ns, message, value + 1 FROM measurements JOIN config_parameters USING "
                "(config_id) ORDER BY id"),
            "ok|4000.0|NULL|33;wrong|NULL|bad|17");
  EXPECT_EQ(sql(path,
                "SELECT name, count, status FROM workloads w JOIN workload_problems ON workload_id = w.id JOIN runs r "
                "ON r.id = run_id"),
            "model|12|finished");
  EXPECT_EQ(std::distance(fs::directory_iterator(path.parent_path()), {}), 1) << "a closed database is one file";
}

TEST(Store, KeepsUsersTextAsText) {
  const Scratch scratch;
  const std::string name = "x'); DROP TABLE runs; -- é";
  Store store(scratch / "a.db", Store::Mode::write);
  begin(store, name);
  EXPECT_EQ(sql(scratch / "a.db", "SELECT name, (SELECT count(*) FROM runs) FROM workloads"), name + "|1");
}

TEST(Store, RefusesWhatIsNotItsOwnAndLeavesItAlone) {
  const Scratch scratch;
  scratch.write("text.db", std::string(5000, 'x'));
  sql(scratch / "foreign.db", "CREATE TABLE notes (text)");
  for (const char* name : {"newer.db", "cut.db"}) write_sample(scratch / name);
  sql(scratch / "newer.db", "PRAGMA user_version = 99");
  fs::resize_file(scratch / "cut.db", fs::file_size(scratch / "cut.db") / 3);
  const std::vector<std::pair<std::string, std::string>> cases = {{"text.db", "not an SQLite file"},
                                                                  {"foreign.db", "another program's"},
                                                                  {"newer.db", "schema version 99"},
                                                                  {"cut.db", "damaged"}};
  for (const auto& [name, word] : cases) {
    const fs::path path = scratch / name;
    const std::string before = scratch.read(name);
    EXPECT_TRUE(throws<InputError>([&] { const Store store(path, Store::Mode::write); }, {name, word}));
    const auto [winners, warnings] = load(path);
    EXPECT_EQ(winners, 0);
    EXPECT_TRUE(has(warnings, {name, word}));
    EXPECT_EQ(std::ranges::count(warnings, '\n'), 1);
    EXPECT_TRUE(scratch.read(name) == before) << name;
  }
}

TEST(Store, AMissingOrLockedFileCostsOneWarning) {
  const Scratch scratch;
  EXPECT_TRUE(has(load(scratch / "absent.db").second, {"absent.db"}));
  EXPECT_FALSE(fs::exists(scratch / "absent.db"));

  write_sample(scratch / "locked.db");
  Connection holder(scratch / "locked.db", Connection::Mode::write);
  holder.run_script("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
  EXPECT_TRUE(has(load(scratch / "locked.db").second, {"locked.db", "is locked"}));
}

/// Root may write anywhere.
void drop_root() {
  if (getuid() == 0 && setuid(65534) != 0) _exit(9);
}

bool refuses_to_write(const fs::path& path, const std::string& cause) {
  return throws<Error>([&] { const Store store(path, Store::Mode::write); }, {cause, "read-only", "--db"});
}

TEST(Store, IsReadableInAReadOnlyFolder) {
  const Scratch scratch;
  write_sample(scratch / "a.db");
  fs::permissions(scratch / "a.db", static_cast<fs::perms>(0666));
  fs::permissions(scratch.path(), static_cast<fs::perms>(0555));
  const auto as_plain_user = [&] {
    drop_root();
    const bool refuses =
        refuses_to_write(scratch / "a.db", "the folder of") && refuses_to_write(scratch / "new.db", "the folder of");
    _exit(refuses && Store(scratch / "a.db", Store::Mode::read).winners().size() == 1 ? 0 : 1);
  };
  EXPECT_EXIT(as_plain_user(), testing::ExitedWithCode(0), "");
  fs::permissions(scratch.path(), fs::perms::owner_all);
}

TEST(Store, ReadsAReadOnlyFileAndLeavesNoLogBesideIt) {
  const Scratch scratch;
  write_sample(scratch / "a.db");
  fs::permissions(scratch / "a.db", static_cast<fs::perms>(0444));
  fs::permissions(scratch.path(), fs::perms::all);
  const auto as_plain_user = [&] {
    drop_root();
    const bool refuses = refuses_to_write(scratch / "a.db", "is read-only; copy it");
    _exit(refuses && Store(scratch / "a.db", Store::Mode::read).winners().size() == 1 ? 0 : 1);
  };
  EXPECT_EXIT(as_plain_user(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 1);
}

TEST(Connection, RunsAStatementAgainInsideItselfAndAfterAFailure) {
  const Scratch scratch;
  Connection connection(scratch / "a.db", Connection::Mode::write);
  connection.run_script("CREATE TABLE t (x UNIQUE)");
  const auto insert = [&](std::int64_t x) { connection.run("INSERT INTO t VALUES (?)", {x}); };
  insert(1);
  EXPECT_THROW(insert(1), Error);
  insert(2);
  insert(3);
  const std::string above = "SELECT x FROM t WHERE x > ? ORDER BY x";
  EXPECT_EQ(connection.integer(above, {std::int64_t{1}}), 3);
  std::string pairs;
  connection.run(above, {std::int64_t{0}}, [&](const Row& outer) {
    connection.run(above, {outer.integer(0)}, [&](const Row& inner) { pairs += outer.text(0) + inner.text(0) + " "; });
  });
  EXPECT_EQ(pairs, "12 13 23 ");
  EXPECT_EQ(connection.integer(above), 0) << "no value stays bound";
}

TEST(Schema, MigratesAllOrNothing) {
  const Scratch scratch;
  const fs::path path = scratch / "a.db";
  write_sample(path);
  Connection connection(path, Connection::Mode::write);
  std::vector<std::string_view> scripts(migrations().begin(), migrations().end());
  scripts.insert(scripts.end(), {"ALTER TABLE runs ADD COLUMN host TEXT DEFAULT 'unknown'", "this fails"});
  EXPECT_THROW(migrate(connection, scripts), Error);
  EXPECT_EQ(schema_version(connection), std::ssize(migrations()));
  EXPECT_TRUE(has(sql(path, "SELECT host FROM runs"), {"no such column"}));

  scripts.pop_back();
  migrate(connection, scripts);
  EXPECT_EQ(schema_version(connection, scripts), std::ssize(scripts));
  EXPECT_EQ(sql(path, "SELECT host, (SELECT count(*) FROM measurements) FROM runs"), "unknown|2");
}

TEST(Store, EightWritersAndTwoReadersLoseNothing) {
  constexpr int kWriters = 8;
  constexpr int kRows = 100;
  const Scratch scratch;
  const fs::path path = scratch / "shared.db";
  const auto work = [&](int index) {
    if (index >= kWriters) {
      while (!fs::exists(path)) usleep(100);
      for (int i = 0; i < kRows; ++i) Store(path, Store::Mode::read).winners();
      return;
    }
    Store store(path, Store::Mode::write);
    const Store::Run run = begin(store);
    for (int i = 0; i < kRows; ++i) {
      const std::string config = "gemm/tiled:BM=" + std::to_string(i);
      store.add_measurement(run, kProblem, {.config = config, .trial = {.time_ns = 1}});
      store.set_winner(run, {.problem = kProblem, .config = config, .time_ns = 1, .default_config = config});
    }
  };
  std::array<pid_t, kWriters + 2> children{};
  for (std::size_t i = 0; i < children.size(); ++i) {
    children[i] = fork();
    if (children[i] != 0) continue;
    try {
      work(static_cast<int>(i));
    } catch (const Error& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(1);
    }
    _exit(0);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(sql(path, "SELECT count(*), count(DISTINCT run_id), count(DISTINCT config_id) FROM measurements"),
            "800|8|100");
}

}  // namespace
}  // namespace vktune::test
