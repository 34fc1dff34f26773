// The database on a file system that other machines share, where SQLite's write-ahead log is not safe.

#include <gtest/gtest.h>
#include <sys/inotify.h>

#include <array>
#include <list>

#include "tests/helpers/command.hpp"
#include "tests/helpers/made_up_runs.hpp"
#include "tests/helpers/sql.hpp"

namespace vktune::test {
namespace {

namespace fs = std::filesystem;

/// The names of the files that are made in a folder during an action, however briefly.
template <typename Action>
std::string files_made(const fs::path& folder, const Action& action) {
  const int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  EXPECT_GE(inotify_add_watch(watch, folder.c_str(), IN_CREATE), 0);
  action();
  std::array<char, 65536> events{};
  const ssize_t bytes = read(watch, events.data(), events.size());
  close(watch);
  return {events.data(), static_cast<std::size_t>(std::max<ssize_t>(bytes, 0))};
}

class NetworkHome : public testing::Test {
 protected:
  /// This process sees the local disk that is really there.
  std::string write_runs(const std::string& name, int m) const {
    return MadeUpRuns().write(scratch / name, {{.m = m, .config = "BM=32", .time_ns = 500}});
  }

  static testing::AssertionResult lists(const std::string& path, int m) {
    return exits(0, {"db", "list", "--db", path, "--winners"}, {fmt::format("m={},", m)});
  }

  Scratch scratch;
  InjectedFaults faults;
  ScopedEnvironment nfs{"VKTUNE_TEST_FILE_SYSTEM", "0x6969"};
};

TEST_F(NetworkHome, TheFileSystemChoosesTheJournal) {
  const std::string source = write_runs("source.db", 16);
  const std::string database = scratch / "home/tuned.db";
  // NFS, SMB, Lustre, FUSE and one that nobody knows, in turn with ext4 and tmpfs.
  for (const auto& [type, journal] : {std::pair("0x6969", "delete"),
                                      {"0xef53", "wal"},
                                      {"0xfe534d42", "delete"},
                                      {"0x0bd00bd0", "delete"},
                                      {"0x01021994", "wal"},
                                      {"0x65735546", "delete"},
                                      {"0x12345678", "delete"}}) {
    const ScopedEnvironment system("VKTUNE_TEST_FILE_SYSTEM", type);
    ASSERT_TRUE(exits(0, {"db", "merge", source, "--db", database}, {}));
    EXPECT_EQ(sql(database, "PRAGMA journal_mode; SELECT count(*) FROM winners"), std::string(journal) + ";1") << type;
  }
}

TEST_F(NetworkHome, AReaderMakesNoFile) {
  const std::string database = write_runs("home/tuned.db", 16);
  for (const std::string journal : {"wal", "delete"}) {
    ASSERT_EQ(sql(database, "PRAGMA journal_mode = " + journal), journal);
    const std::string before = scratch.read("home/tuned.db");
    EXPECT_EQ(files_made(scratch / "home", [&] { EXPECT_TRUE(lists(database, 16)); }), "");
    EXPECT_TRUE(scratch.read("home/tuned.db") == before);
  }
}

TEST_F(NetworkHome, ALogThatWasLeftBehindIsReadAndThenKept) {
  const std::string source = write_runs("source.db", 16);
  const std::string database = scratch / "home/tuned.db";
  {
    const Store open(scratch / "local.db", Store::Mode::write);
    write_runs("local.db", 48);
    scratch.write("home/tuned.db-wal", scratch.read("local.db-wal"));
    fs::copy_file(scratch / "local.db", database);
  }
  fs::create_symlink(database, scratch / "link.db");
  const auto read_both = [&] { EXPECT_TRUE(lists(database, 48) && lists(scratch / "link.db", 48)); };
  EXPECT_EQ(files_made(scratch / "home", read_both), "");
  const auto merge = [&] { EXPECT_TRUE(exits(0, {"db", "merge", source, "--db", database}, {})); };
  EXPECT_FALSE(has(files_made(scratch / "home", merge), {"-shm"}));
  EXPECT_EQ(sql(database, "PRAGMA journal_mode; SELECT count(*) FROM winners"), "delete;2");
}

TEST_F(NetworkHome, WritersThatStartTogetherAllGetTheirTurn) {
  const std::string database = write_runs("home/tuned.db", 8);
  std::vector<std::string> sources;
  for (int m = 16; m <= 48; m += 8) sources.push_back(write_runs(fmt::format("{}.db", m), m));
  std::list<Command> writers;
  for (const std::string& source : sources)
    writers.emplace_back(std::vector<std::string>{"db", "merge", source, "--db", database});
  for (const Command& writer : writers) EXPECT_EQ(writer.wait().status, 0);
  EXPECT_EQ(sql(database, "PRAGMA journal_mode; SELECT count(*) FROM winners"), "delete;6");
}

TEST_F(NetworkHome, AnotherProgramsFileIsLeftAsItIs) {
  const std::string database = scratch / "other.db";
  ASSERT_EQ(sql(database, "PRAGMA journal_mode = WAL; CREATE TABLE notes (text)"), "wal");
  const std::string before = scratch.read("other.db");
  EXPECT_TRUE(exits(2, {"db", "merge", write_runs("source.db", 16), "--db", database}, {"another program"}));
  EXPECT_TRUE(scratch.read("other.db") == before);
}

}  // namespace
}  // namespace vktune::test
