// `vktune db`, and tuning in shards.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "db/contents.hpp"
#include "db/export_file.hpp"
#include "generator/cost/cost_model.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/made_up_runs.hpp"
#include "tests/helpers/sql.hpp"
#include "tests/helpers/toy_template.hpp"

namespace vktune::test {
namespace {

class Databases : public testing::Test {
 protected:
  std::string tuned(const std::string& name, const std::vector<MadeUpResult>& results) const {
    return runs.write(scratch / name, results);
  }

  /// Returns the export of the result.
  std::string merged(const std::string& name, std::vector<std::string> files) const {
    files.insert(files.begin(), {"db", "merge", "--db", scratch / name});
    EXPECT_TRUE(exits(0, files, {"winners added"}));
    return vktune({"db", "export", "--db", scratch / name}).out;
  }

  std::string times(const std::string& name) const {
    return sql(scratch / name, "SELECT m, time_us FROM best JOIN gemm_problems USING (problem_id) ORDER BY m, time_us");
  }

  Scratch scratch;
  MadeUpRuns runs;
};

TEST_F(Databases, MergingIsIdempotentAndIndependentOfOrder) {
  std::vector files = {tuned("a.db", {{8, "BM=32", 300}, {16, "BM=32", 100}, {24, "BM=32", 50}}),
                       tuned("b.db", {{8, "BM=16", 200}, {16, "BM=16", 100}, {24, "BM=32", 0, Outcome::wrong}})};
  runs.template_hash = "older";
  files.push_back(tuned("c.db", {{8, "BK=8", 1}, {32, "BK=8", 400}}));
  std::set<std::string> exports;
  for (int number = 0; number < 6; ++number, std::ranges::next_permutation(files)) {
    const std::string name = fmt::format("all{}.db", number);
    for (const std::string& file : files) merged(name, {file});
    exports.insert(merged(name, files));
    EXPECT_EQ(times(name), "8|0.2;16|0.1;32|0.4");
    EXPECT_EQ(sql(scratch / name, "SELECT count(*) FROM measurements"), "8");
  }
  exports.insert(merged("all0.db", {scratch / "all0.db", scratch / "all1.db"}));
  EXPECT_EQ(exports.size(), 1);
}

TEST_F(Databases, AnExportHasALineForEachWinnerAndComesBackTheSame) {
  runs.device.identity.name = "Robert'); DROP TABLE \"winners\"\n";
  const std::string text = merged("b.db", {tuned("a.db", {{8, "BM=32", 123.456}, {16, "BM=16", 7}})});
  EXPECT_EQ(std::ranges::count(text, '\n'), 5);
  EXPECT_EQ(merged("c.db", {scratch.write("a.json", text)}), text);
  EXPECT_EQ(sql(scratch / "c.db", "SELECT name, cores FROM devices"), runs.device.identity.name + "|132");
  const Json listed = Json::parse(vktune({"db", "list", scratch / "a.json", "--json"}).out);
  EXPECT_EQ(listed["devices"][0]["winners"], 2);
  EXPECT_TRUE(exits(0, {"db", "list", "--db", scratch / "c.db", "--winners"}, {"gemm:m=16,n=64", "123.5"}));
  EXPECT_TRUE(exits(2, {"db", "export", "--db", scratch / "c.db", "--gpu", "radeon"}, {"radeon"}));
  EXPECT_TRUE(exits(2, {"db", "export", "--db", scratch / "c.db", "--out", scratch / "c.db"}, {"would overwrite"}));
  const std::string only_copy = scratch.write("only.json", vktune({"db", "export", "--db", scratch / "c.db"}).out);
  EXPECT_TRUE(exits(2, {"db", "export", "--db", only_copy, "--out", only_copy}, {"would overwrite"}));
}

TEST_F(Databases, ATruncatedOrForeignFileIsRefusedByNameAndNothingChanges) {
  const std::string good = tuned("good.db", {{8, "BM=32", 1}});
  const std::string text = merged("own.db", {tuned("first.db", {{16, "BM=32", 5}})});
  const std::string bytes = scratch.read("good.db");
  sql(scratch / "foreign.db", "CREATE TABLE notes (text)");
  scratch.write("half.db", bytes.substr(0, bytes.size() / 2));
  scratch.write("short.db", bytes.substr(0, bytes.size() - 100));
  scratch.write("half.json", text.substr(0, text.size() - 6));
  scratch.write("empty.db", "");
  scratch.write("workload.json", R"({"problems": []})");
  scratch.write("newer.json", R"({"format": "vktune-export", "version": 99})");
  scratch.write("view.db", bytes);
  sql(scratch / "view.db", "ALTER TABLE winners RENAME TO hidden; CREATE VIEW winners AS SELECT * FROM hidden");
  const std::string before = scratch.read("own.db");
  for (const char* name : {"foreign.db", "half.db", "short.db", "half.json", "empty.db", "workload.json", "newer.json",
                           "view.db", "absent.db"}) {
    EXPECT_TRUE(exits(2, {"db", "merge", good, scratch / name, "--db", scratch / "own.db"}, {name}));
    EXPECT_TRUE(exits(2, {"db", "check", scratch / name}, {name}));
  }
  EXPECT_TRUE(scratch.read("own.db") == before);
}

TEST_F(Databases, ConfigsThatTheManifestsRefuseAreReportedLeftOutAndPruned) {
  const std::string path = tuned("a.db", {{8, "BM=32", 100}, {16, "BM=16", 100}, {24, "BK=8", 100}});
  EXPECT_TRUE(exits(0, {"db", "check", path}, {"3 winners", "0 that"}));
  sql(path,
      "UPDATE configs SET text = 'gemm/tiled:BM=16 #error' WHERE text LIKE '%BM=16%';"
      "UPDATE configs SET text = 'reduce/rows' WHERE text LIKE '%BM=32%'");
  EXPECT_TRUE(exits(1, {"db", "check", path}, {"a.db", "m=16", "no template of the gemm family"}));
  merged("b.db", {path});
  EXPECT_EQ(times("b.db"), "24|0.1");
  EXPECT_TRUE(exits(0, {"db", "prune", "--db", path}, {"removed 2 winners"}));
  EXPECT_EQ(times("a.db"), "24|0.1");
}

TEST_F(Databases, PruningKeepsWhatIsStillUsed) {
  runs.template_hash = "older";
  tuned("a.db", {{8, "BM=32", 100}, {16, "BM=32", 200}});
  runs.template_hash.clear();
  runs.device.identity.driver = "590";
  const std::string path = tuned("a.db", {{8, "BM=16", 300}});
  sql(path, "UPDATE runs SET started_at = '2020' WHERE id = 1");
  EXPECT_TRUE(
      exits(0, {"db", "prune", "--db", path, "--old-drivers", "--dry-run"}, {"would remove 1 winners and 2 m"}));
  EXPECT_TRUE(exits(0, {"db", "prune", "--db", path}, {"removed 0 winners and 2 m"}));
  EXPECT_TRUE(
      exits(0, {"db", "prune", "--db", path, "--old-drivers", "--measurements"}, {"removed 1 winners and 1 m"}));
  EXPECT_EQ(times("a.db"), "8|0.3;16|0.2");
  EXPECT_EQ(sql(path, "PRAGMA foreign_key_check"), "");
}

TEST_F(Databases, ShardsMergeIntoTheWholeAndShipToANewUser) {
  const ScopedEnvironment templates("VKTUNE_TEMPLATES", scratch / "templates");
  const ScopedEnvironment shipped("VKTUNE_SHIPPED", scratch / "shipped");
  write_toy_template(scratch, "0, 1");
  const auto workload = scratch.write("w.json", R"({"problems": [{"op": "gemm", "m": 8, "n": 8, "k": 8},
      {"op": "gemm", "m": 16, "n": 8, "k": 8}, {"op": "gemm", "m": 24, "n": 8, "k": 8}]})");
  std::vector<std::string> files;
  for (const char* shard : {"1/4", "2/4", "3/4", "4/4"}) {
    files.push_back(scratch / fmt::format("{}.db", shard[0]));
    EXPECT_TRUE(exits(0,
                      {"--workload", workload, "--only", "gemm/toy", "--search", "exhaustive", "--shard", shard, "--db",
                       files.back()},
                      {}));
  }
  merged("shipped/gpu.db", files);
  EXPECT_EQ(sql(scratch / "shipped/gpu.db", "SELECT count(*), count(DISTINCT run_id) FROM winners"), "3|1");
  const ScopedEnvironment home("XDG_DATA_HOME", scratch / "home");
  const Finished explained = vktune({"explain", "--problem", "gemm:m=24,n=8,k=8"});
  EXPECT_TRUE(has(explained.out, {"source:  exact"}));
  EXPECT_FALSE(has(explained.err, {"no tuning database"}));
  EXPECT_TRUE(has(vktune({"explain", "--db", scratch / "typo.db"}).err, {"no tuning database"}));
  EXPECT_TRUE(exits(0, {"db", "list"}, {"gpu.db"}));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch / "shipped"), {}), 1)
      << "reading leaves no files";
  for (const char* shard : {"5/4", "1", "1/0", "-1/4"}) EXPECT_TRUE(exits(2, {"--shard", shard}, {"--shard"}));
}

TEST(ShippedDatabases, AreExportsWhoseWinnersAreLegalAndOfAGpu) {
  const TemplateLibrary library;
  for (const auto& file : std::filesystem::directory_iterator(source_folder() / "db/shipped")) {
    const std::vector winners = read_contents(file).winners;
    EXPECT_FALSE(winners.empty());
    EXPECT_TRUE(format_export(read_contents(file)) == read_file(file, kGiB))
        << file << " is not as `db export` writes it";
    for (const StoredModel& stored : read_contents(file).models) {
      const CostModel model = stored.parse();
      for (const Holding& holding : model.portfolio)
        EXPECT_TRUE(library.adapt_config(holding.config)) << holding.config;
      for (const std::string& config : model.router.value_or(Router()).configs)
        EXPECT_TRUE(library.adapt_config(config)) << config;
      for (const Network& network : model.networks) {
        const std::vector names = OutlineRecipe(library.find(network.kernel)).input_names();
        for (const InputScale& input : network.inputs)
          EXPECT_GT(std::ranges::count(names, input.name), 0)
              << network.kernel << " has lost the input " << input.name << ", and so its network";
      }
    }
    for (const Winner& winner : winners) {
      EXPECT_EQ(find_fault(winner, library), std::nullopt) << winner.problem;
      EXPECT_NE(winner.size.kind, DeviceKind::cpu);
    }
  }
}

}  // namespace
}  // namespace vktune::test
