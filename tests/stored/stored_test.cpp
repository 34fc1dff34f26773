// The files of every released format still open whole.

#include <gtest/gtest.h>

#include <set>

#include "db/contents.hpp"
#include "db/export_file.hpp"
#include "db/merge.hpp"
#include "db/schema.hpp"
#include "db/store.hpp"
#include "generator/cost/predictor.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/sql.hpp"
#include "vktune/device.hpp"

namespace vktune::test {
namespace {

class StoredData : public testing::Test {
 protected:
  StoredData() { library.add_own(manifest); }

  /// Opening a database may write beside it.
  std::filesystem::path copy_of_database(std::size_t version) const {
    const std::string name = fmt::format("v{}/tuned.db", version);
    return scratch.write(name, read_file(folder / name, kMiB));
  }

  /// The winners, the runs, their workloads' entries, the measurements, the ceilings and the baselines.
  static std::string count_rows(const std::filesystem::path& path) {
    return sql(path,
               "SELECT (SELECT count(*) FROM winners), (SELECT count(*) FROM runs WHERE status = 'finished'), "
               "(SELECT count(*) FROM workload_problems), (SELECT count(*) FROM measurements), "
               "(SELECT count(*) FROM ceilings), (SELECT count(*) FROM baselines)");
  }

  static std::string winners_of(const std::filesystem::path& path) {
    return format_export({.winners = read_contents(path).winners});
  }

  std::filesystem::path folder = source_folder() / "tests/stored";
  std::filesystem::path manifest = folder / "v1/kernel/lookup.json";
  std::filesystem::path exported = folder / "v1/export.json";
  TemplateLibrary library;
  Scratch scratch;
};

TEST_F(StoredData, ADatabaseOfEverySchemaIsReadMergedAndMigrated) {
  for (std::size_t version = 1; version <= migrations().size(); ++version) {
    const std::filesystem::path path = copy_of_database(version);
    const std::string rows = version == 1 ? "16|2|16|73|0|0" : "16|2|16|73|5|1";
    EXPECT_EQ(winners_of(path), winners_of(exported));
    EXPECT_TRUE(exits(0, {"report", "--db", path, "--template", manifest}, {"entries=50,places=300"}));
    const std::filesystem::path merged = path.parent_path() / "merged.db";
    EXPECT_EQ(merge(merged, {path}, library).left_out, std::vector<std::string>());
    EXPECT_EQ(count_rows(merged), rows);
    EXPECT_EQ(sql(path, "PRAGMA user_version"), std::to_string(version)) << "a reader does not migrate";

    Store(path, Store::Mode::write).require_sound();
    EXPECT_EQ(count_rows(path), rows);
    EXPECT_EQ(winners_of(path), winners_of(exported));
  }
}

TEST_F(StoredData, AnExportLosesNoWinnerAndNoCeiling) {
  EXPECT_EQ(merge(scratch / "a.db", {exported}, library).left_out, std::vector<std::string>());
  EXPECT_EQ(count_rows(scratch / "a.db"), "16|0|0|0|5|0");
}

TEST_F(StoredData, ADatabaseLosesNoStatisticsAndAnExportNoLimits) {
  merge(scratch / "a.db", {copy_of_database(3)}, library);
  EXPECT_EQ(sql(scratch / "a.db", "SELECT sum(registers), sum(spills), count(shared_bytes) FROM measurements"),
            "2920|146|0");
  merge(scratch / "b.db", {folder / "v3/export.json"}, library);
  const Contents contents = read_contents(scratch / "b.db");
  EXPECT_EQ(contents.ceilings.at(0).ceilings.shared_kib, 32);
  EXPECT_EQ(format_export(contents), read_file(folder / "v3/export.json", kMiB));
}

TEST_F(StoredData, ACostModelLosesNoNumberAndPredictsWhatItDid) {
  merge(scratch / "a.db", {folder / "v4/export.json"}, library);
  EXPECT_EQ(format_export(read_contents(scratch / "a.db")), read_file(folder / "v4/export.json", kMiB));
  const std::vector<StoredModel> models = read_contents(copy_of_database(4)).models;
  ASSERT_EQ(models.size(), 1);
  EXPECT_EQ(models[0].body, read_contents(scratch / "a.db").models.at(0).body);
  DeviceInfo device = hopper_device();
  device.cores = models[0].size.cores;
  const SearchSpace space(library, device,
                          parse_problem("stored_lookup:entries=60,places=400", library.own_families())->dense_call());
  EXPECT_NEAR(Predictor(library, models[0].parse()).rank(space).at(0).time_ns, 34225, 20);
}

TEST_F(StoredData, ARouterLosesNoNumberAndGuessesWhatItDid) {
  merge(scratch / "a.db", {folder / "v5/export.json"}, library);
  const Contents contents = read_contents(scratch / "a.db");
  EXPECT_EQ(format_export(contents), read_file(folder / "v5/export.json", kMiB));
  const Guide guide(library, contents.models.at(0).parse().router.value());
  const DeviceInfo device = hopper_device();
  const auto first_guess = [&](const char* key) {
    return guide.guess(SearchSpace(library, device, parse_problem(key)->dense_call()).scope(), 1)
        .at(0)
        .config->kernel->name;
  };
  EXPECT_EQ(first_guess("gemm:m=1,n=4096,k=4096,trans_b=1"), "gemm/dot");
  EXPECT_EQ(first_guess("gemm:m=4096,n=4096,k=4096"), "gemm/split");
}

TEST_F(StoredData, AnExportLosesNoFailure) {
  const std::filesystem::path failures = folder / "v2/export.json";
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(merge(scratch / "a.db", {failures}, library).left_out, std::vector<std::string>());
  merge(scratch / "b.db", {scratch / "a.db"}, library);
  EXPECT_EQ(count_rows(scratch / "b.db"), "1|0|0|3|0|0");
  EXPECT_EQ(format_export(read_contents(scratch / "b.db")), read_file(failures, kMiB));
}

TEST_F(StoredData, AWorkloadsProblemsHaveTheKeysThatTheirWinnersWereStoredUnder) {
  const Workload workload = load_workload(folder / "v1/workload.json", {DType::f32});
  std::set<std::string> keys = {"stored_lookup:entries=50,places=300,dtype=f32"};
  for (const WorkloadEntry& entry : workload.entries) keys.insert(entry.problem->key());
  std::set<std::string> stored;
  for (const Winner& winner : read_contents(exported).winners) stored.insert(winner.problem);
  EXPECT_EQ(keys, stored);
  EXPECT_EQ(workload.name, "stored");
  EXPECT_EQ(workload.entries.at(1).count, 12);
}

TEST_F(StoredData, ARecordingKeepsItsProblemsAndItsCalls) {
  const Workload workload = load_workload(folder / "v2/workload.json", {DType::f32});
  ASSERT_EQ(workload.entries.size(), 1);
  EXPECT_EQ(workload.entries.front().problem->key(), "gemm:m=4,n=8,k=16,trans_b=1,dtype=f32");
  EXPECT_EQ(workload.calls.size(), 1);
}

TEST_F(StoredData, AManifestRunsWithItsStoredWinner) {
  if (cpu_device() < 0) GTEST_SKIP() << "the winner is lavapipe's";
  const Device device(cpu_device(), {.database = copy_of_database(1)});
  std::vector<float> table(50);
  table.at(7) = 1.5;
  const Buffer entries = device.upload(table);
  const Buffer index = device.upload(std::vector<std::int32_t>(300, 7));
  const Buffer y = device.allocate(300 * sizeof(float));
  const Launch launch{.kernel = device.load_kernel(manifest),
                      .tensors = {{.data = entries, .shape = {50}},
                                  {.data = index, .dtype = DType::i32, .shape = {300}},
                                  {.data = y, .shape = {300}}}};
  device.launch(launch);
  EXPECT_EQ(device.download<float>(y), std::vector<float>(300, 3));
  EXPECT_EQ(device.explain(launch).source, Source::exact);
}

}  // namespace
}  // namespace vktune::test
