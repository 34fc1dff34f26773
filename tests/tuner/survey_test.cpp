// A survey, on a simulated device whose times follow a law.

#include <gtest/gtest.h>

#include "db/export_file.hpp"
#include "db/locations.hpp"
#include "db/merge.hpp"
#include "runtime/selection/selector.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/made_up_speeds.hpp"
#include "tests/helpers/sql.hpp"
#include "tuner/tuner.hpp"

namespace vktune::test {
namespace {

class LawfulDevice : public Measurer {
 public:
  LawfulDevice(const TemplateLibrary& library, const DeviceInfo& device) : library_(&library), device_(&device) {}

  void prepare(const Candidate& /*candidate*/) override {}
  std::size_t first_ready(const std::vector<Candidate>& /*candidates*/, Clock::time_point /*deadline*/) override {
    return 0;
  }

  std::optional<std::vector<Trial>> measure(const Contest& contest, Clock::time_point /*deadline*/) override {
    const SearchSpace space(*library_, *device_, parse_problem(contest.problem)->dense_call());
    std::vector<Trial> trials;
    for (const std::string& text : contest.configs) {
      const double time_ns = made_up_ns(space, library_->parse_config(text));
      const bool is_wrong = !wrong.empty() && has(text, {wrong});
      trials.push_back({.outcome = is_wrong ? Outcome::wrong : Outcome::ok,
                        .time_ns = time_ns,
                        .min_ns = time_ns,
                        .max_ns = time_ns,
                        .samples = 1});
    }
    return trials;
  }

  std::string wrong;

 private:
  const TemplateLibrary* library_;
  const DeviceInfo* device_;
};

class Surveying : public testing::Test {
 protected:
  Surveying() { device.disable("cooperative_matrix"); }

  TuningResult run(const char* name, const std::vector<std::string>& problems, TuningOptions options) {
    Store store(scratch / name, Store::Mode::write);
    options.shipped = shipped;
    return tune({workload_from_specs(problems, {DType::f32})}, library, device, store, lawful, options);
  }

  TuningResult learn(const char* name, const std::vector<std::string>& problems) {
    return run(name, problems, {.search = {.most_candidates = 12}});
  }

  Selection choose(const char* name, const char* problem) const {
    const Selector selector(library, device, load_tuning_data(scratch / name, device.identity));
    return selector.choose(SearchSpace(library, device, parse_problem(problem)->dense_call())).selection;
  }

  CostModel model_of(const char* name) const { return read_contents(scratch / name).models.at(0).parse(); }

  Scratch scratch;
  ScopedEnvironment nothing_shipped{"VKTUNE_SHIPPED", scratch / "none"};
  TemplateLibrary library;
  DeviceInfo device = hopper_device();
  LawfulDevice lawful{library, device};
  TuningData shipped;
};

TEST_F(Surveying, StoresWhatItMeasuresAndAModelThatItHasCheckedOnOtherShapes) {
  lawful.wrong = "BM=32,BN=32";
  const TuningResult result = run("a.db", {"gemm:m=64,n=64,k=64"},
                                  {.budget_seconds = 8,
                                   .search = {.most_candidates = 2},
                                   .survey = SurveyPlan::of(device, {"gemm"}, {DType::f32})});
  const SurveyResult::Part& part = result.survey.subjects.at({"gemm", DType::f32});
  const CostModel model = model_of("a.db");
  EXPECT_EQ(result.survey.subjects.size(), 1);
  EXPECT_EQ(model.measurements, part.measurements);
  EXPECT_GT(part.measurements, 4 * part.problems);
  EXPECT_EQ(sql(scratch / "a.db", "SELECT count(*) FROM portfolios"), std::to_string(part.portfolio));
  EXPECT_EQ(sql(scratch / "a.db", "SELECT count(*) FROM portfolios WHERE config LIKE '%BM=32,BN=32%'"), "0");
  EXPECT_EQ(sql(scratch / "a.db", "SELECT count(*) FROM measurements WHERE outcome = 'wrong'"),
            std::to_string(result.outcomes.at(Outcome::wrong)));
  ASSERT_EQ(model.checks.size(), part.checks.size());
  for (const Check& check : model.checks) {
    EXPECT_TRUE(
        has(sql(scratch / "a.db",
                fmt::format(
                    "SELECT count(*) IN (1, 2) FROM measurements JOIN problems p ON p.id = problem_id WHERE key = '{}'",
                    check.problem)),
            {"1"}))
        << "only its pick and its default have run";
  }
  EXPECT_EQ(choose("a.db", "gemm:m=1000,n=1008,k=1016,trans_b=1").source, Source::nearest);
}

TEST_F(Surveying, AWorkloadMakesAModelOrImprovesTheShippedOne) {
  learn("a.db", {"gemm:m=512,n=512,k=512", "gemm:m=256,n=2048,k=512"});
  EXPECT_EQ(model_of("a.db").measurements, 24);
  EXPECT_EQ(choose("a.db", "gemm:m=520,n=512,k=512").source, Source::nearest);
  EXPECT_EQ(choose("a.db", "gemm:m=520,n=512,k=512,trans_a=1").source, Source::default_rule);

  shipped.models = read_contents(scratch / "a.db").models;
  learn("b.db", {"gemm:m=512,n=512,k=512,trans_a=1"});
  EXPECT_EQ(model_of("b.db").measurements, 36);
  for (const char* problem : {"gemm:m=520,n=512,k=512", "gemm:m=520,n=512,k=512,trans_a=1"})
    EXPECT_EQ(choose("b.db", problem).source, Source::nearest) << problem;
}

TEST_F(Surveying, AMergeKeepsTheModelThatKnowsMoreAndTheNextRunLearnsFromBoth) {
  learn("a.db", {"gemm:m=512,n=512,k=512", "gemm:m=256,n=2048,k=512"});
  learn("b.db", {"gemm:m=512,n=512,k=512,trans_a=1"});
  const auto exported = [&](const char* name) { return format_export(read_contents(scratch / name)); };
  merge(scratch / "ab.db", {scratch / "a.db", scratch / "b.db", scratch / "a.db"}, library);
  merge(scratch / "ba.db", {scratch.write("b.json", exported("b.db")), scratch.write("a.json", exported("a.db"))},
        library);
  EXPECT_EQ(exported("ab.db"), exported("ba.db"));
  EXPECT_TRUE(has(exported("ab.db"), {R"("version":4)"}));
  EXPECT_EQ(model_of("ab.db").measurements, 24);
  learn("ab.db", {"gemm:m=512,n=512,k=512"});
  EXPECT_EQ(model_of("ab.db").measurements, 36);
}

TEST_F(Surveying, AModelGoesStaleWithItsDriverOrTemplatesAndOneThatIsDamagedIsPassedOver) {
  learn("a.db", {"gemm:m=512,n=512,k=512"});
  const char* const problem = "gemm:m=520,n=512,k=512";
  EXPECT_FALSE(choose("a.db", problem).stale);
  device.identity.driver = "590";
  EXPECT_TRUE(choose("a.db", problem).stale);
  device.identity.driver = "580";
  sql(scratch / "a.db", "UPDATE models SET body = json_set(body, '$.networks[0].template_hash', 'older')");
  EXPECT_TRUE(choose("a.db", problem).stale);
  EXPECT_EQ(choose("a.db", problem).source, Source::nearest);
  EXPECT_TRUE(exits(0, {"db", "check", scratch / "a.db"}, {"1 cost models, 1 of older templates"}));
  sql(scratch / "a.db", "UPDATE models SET body = substr(body, 1, 100)");
  EXPECT_EQ(choose("a.db", problem).source, Source::default_rule);
  EXPECT_TRUE(exits(2, {"db", "check", scratch / "a.db"}, {"a.db", "the cost model for gemm f32"}));
}

TEST(SurveyPlans, HaveEveryDtypeOfTheDeviceAndShareThemOut) {
  const SurveyPlan whole = SurveyPlan::of(hopper_device(), {}, {});
  EXPECT_EQ(whole.subjects.size(), 10);
  EXPECT_EQ(SurveyPlan::of(minimal_device(), {}, {}).subjects.size(), 8);
  EXPECT_EQ(SurveyPlan::of(hopper_device(), {"conv"}, {DType::bf16}).subjects,
            (std::vector<Subject>{{"conv", DType::f16}}));
  std::vector<Subject> shared;
  for (std::size_t i = 0; i < 3; ++i) std::ranges::copy(whole.share(i, 3).subjects, std::back_inserter(shared));
  EXPECT_TRUE(std::ranges::is_permutation(shared, whole.subjects));
  EXPECT_EQ(whole.share(63, 64).subjects.size(), 1);
}

}  // namespace
}  // namespace vktune::test
