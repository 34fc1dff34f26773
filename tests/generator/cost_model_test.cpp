#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "generator/cost/shapes.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/dice.hpp"
#include "tests/helpers/made_up_speeds.hpp"
#include "tests/helpers/scratch.hpp"
#include "tuner/config_sampler.hpp"

namespace vktune::test {
namespace {

class CostModels : public testing::Test {
 protected:
  CostModels() { device.disable("cooperative_matrix"); }

  std::vector<Lesson> lessons(unsigned seed, int count, const char* dtype = "f32") const {
    Dice dice(seed);
    const auto size = [&] { return 8 * std::lround(std::exp2(dice.uniform(4, 8.5))); };
    std::vector<Lesson> made;
    while (std::ssize(made) < count) {
      const std::array sizes = {size(), size(), size()};
      made.push_back(made_up_lesson(library, device,
                                    fmt::format("gemm:m={},n={},k={},dtype={}", sizes[0], sizes[1], sizes[2], dtype)));
    }
    return made;
  }

  CostModel fitted() const { return fit_cost_model(library, device, lessons(1, 60), {.effort = 300'000}); }

  SearchSpace space_of(const Lesson& lesson) const { return {library, device, lesson.problem->dense_call()}; }

  /// The geometric mean of the share of the best speed, on problems that no model has seen.
  double share_of_best(const std::function<Config(const SearchSpace&)>& pick) const {
    constexpr int kProblems = 30;
    double sum = 0;
    for (const Lesson& lesson : lessons(2, kProblems)) {
      const SearchSpace space = space_of(lesson);
      sum += std::log(std::ranges::min(lesson.timings, {}, &TimedConfig::time_ns).time_ns /
                      made_up_ns(space, pick(space)));
    }
    return std::exp(sum / kProblems);
  }

  double share_of_best(const Predictor& predictor) const {
    return share_of_best([&](const SearchSpace& space) { return predictor.rank(space).at(0).config; });
  }

  TemplateLibrary library;
  DeviceInfo device = hopper_device();
};

TEST_F(CostModels, PicksNearlyTheBestOnOtherShapesAndTellsItsTime) {
  const Predictor predictor(library, fitted());
  EXPECT_LT(share_of_best([](const SearchSpace& space) { return space.default_config(); }), 0.7);
  EXPECT_GT(share_of_best(predictor), 0.93);
  std::vector<double> errors;
  for (const Lesson& lesson : lessons(3, 20)) {
    const Prediction best = predictor.rank(space_of(lesson)).at(0);
    errors.push_back(std::abs((best.time_ns / made_up_ns(space_of(lesson), best.config)) - 1));
  }
  EXPECT_LT(median(errors), 0.1);
  EXPECT_LE(predictor.model().portfolio.size(), 4) << "only the configs with BK=8 gain anything";
}

TEST_F(CostModels, SplitsOnlyWhereTheTilesLeaveCoresIdle) {
  const Predictor predictor(library, fitted());
  const auto passes = [&](const char* key) {
    const SearchSpace space(library, device, parse_problem(key)->dense_call());
    return space.plan(predictor.rank(space).at(0).config).dispatches.size();
  };
  EXPECT_EQ(passes("gemm:m=136,n=136,k=2800"), 2);
  EXPECT_EQ(passes("gemm:m=2800,n=2800,k=136"), 1);
}

TEST_F(CostModels, ANewProblemIsLearntAndTheOthersAreNotForgotten) {
  const Predictor prior(library, fitted());
  Lesson lesson = made_up_lesson(library, device, "gemm:m=1000,n=1000,k=1000");
  const Config marvel = library.parse_config("gemm/tiled:BM=64,BN=128,TM=8,TN=8,BK=32,STAGES=1");
  lesson.timings.push_back({marvel, std::ranges::min(lesson.timings, {}, &TimedConfig::time_ns).time_ns / 1.5});
  const Predictor improved(library, fit_cost_model(library, device, {lesson}, {.effort = 100'000, .prior = &prior}));
  EXPECT_EQ(improved.rank(SearchSpace(library, device, parse_problem("gemm:m=1008,n=1000,k=1000")->dense_call()))
                .at(0)
                .config.without_split(),
            marvel);
  EXPECT_EQ(improved.model().measurements, prior.model().measurements + std::ssize(lesson.timings));
  for (const Lesson& far : {made_up_lesson(library, device, "gemm:m=136,n=136,k=2800"),
                            made_up_lesson(library, device, "gemm:m=200,n=160,k=160")}) {
    const SearchSpace space = space_of(far);
    EXPECT_LT(made_up_ns(space, improved.rank(space).at(0).config),
              1.2 * made_up_ns(space, prior.rank(space).at(0).config));
  }
}

TEST_F(CostModels, TheRoutersFirstGuessIsNearlyTheBest) {
  const CostModel model = fitted();
  const Predictor predictor(library, model);
  const Guide guide(library, model.router.value());
  EXPECT_GT(share_of_best([&](const SearchSpace& space) {
              Forecast forecast(predictor.experts(), space);
              return forecast
                  .with_fine_split(forecast.with_rough_split(*guide.guess(space.scope(), 1).at(0).config).value())
                  .config;
            }),
            0.88);
}

TEST_F(CostModels, OneWithNoRouterGoesByTheNearestConfigs) {
  const CostModel model = fit_cost_model(library, device, lessons(1, 60), {.effort = 150'000, .routes = false});
  EXPECT_FALSE(model.router);
  EXPECT_GT(share_of_best(Predictor(library, model)), 0.93);
}

TEST_F(CostModels, AConfigThatIsNewerThanTheRouterIsOffered) {
  const Predictor prior(library, fitted());
  Lesson lesson = made_up_lesson(library, device, "gemm:m=1000,n=1000,k=1000");
  const Config marvel = library.parse_config("gemm/tiled:BM=64,BN=128,TM=8,TN=8,BK=32,STAGES=1");
  lesson.timings.push_back({marvel, std::ranges::min(lesson.timings, {}, &TimedConfig::time_ns).time_ns / 1.5});
  const CostModel model =
      fit_cost_model(library, device, {lesson}, {.effort = 100'000, .prior = &prior, .routes = false});
  EXPECT_EQ(model.router.value().weights, prior.model().router.value().weights);
  EXPECT_EQ(Predictor(library, model).rank(space_of(lesson)).at(0).config.without_split(), marvel);
}

TEST_F(CostModels, WhereNoGuessIsLegalTheNearestConfigsAre) {
  CostModel model = fitted();
  model.measurements = 5000;
  for (const char* name : {"gemm/split", "gemm/staged_split", "gemm/dot", "gemm/axpy"}) {
    Network other{.kernel = name, .template_hash = "", .inputs = {}, .members = {}};
    other.add_member(other.shape().first_weights(0), {20, 20, 20});
    model.networks.push_back(other);
  }
  std::ranges::fill(model.router.value().configs, "conv/tiled");
  EXPECT_GT(share_of_best(Predictor(library, model)), 0.93);
}

TEST_F(CostModels, AFewMeasurementsReplaceNoRouterAndAddNoTrustedNetwork) {
  CostModel old = fitted();
  old.measurements = 5000;
  const Predictor prior(library, old);
  const auto improved = [&](const char* key, bool is_own) {
    return fit_cost_model(library, device, {made_up_lesson(library, device, key)},
                          {.effort = 1000, .prior = &prior, .is_prior_own = is_own});
  };
  EXPECT_EQ(improved("gemm:m=1000,n=1000,k=1000", true).router.value().weights, old.router.value().weights);
  EXPECT_NE(improved("gemm:m=1000,n=1000,k=1000", false).router.value().weights, old.router.value().weights);
  EXPECT_EQ(improved("gemm:m=1,n=4000,k=4000,trans_b=1", true).networks.size(), old.networks.size());
}

TEST_F(CostModels, OneThatWasLedAstrayByAbsurdWeightsCanStillBeRead) {
  CostModel old = fit_cost_model(library, device, lessons(1, 2), {.effort = 100});
  std::ranges::fill(old.networks.at(0).members.at(1), 1000);
  const Predictor prior(library, old);
  EXPECT_TRUE(std::isnormal(prior.rank(space_of(lessons(1, 1)[0])).at(0).time_ns));
  const Json stored = to_object(fit_cost_model(library, device, lessons(2, 1), {.effort = 3000, .prior = &prior}));
  EXPECT_EQ(parse_cost_model(Json::parse(to_line(stored))).networks.size(), old.networks.size());
}

TEST_F(CostModels, AnotherDTypesLessonsMakeUpForFewOfItsOwn) {
  const auto error_with = [&](std::vector<Lesson> kin) {
    const Predictor predictor(
        library, fit_cost_model(library, device, lessons(1, 4), {.effort = 150'000, .kin = std::move(kin)}));
    std::vector<double> errors;
    for (const Lesson& lesson : lessons(2, 20)) {
      const SearchSpace space = space_of(lesson);
      Forecast forecast(predictor.experts(), space);
      for (const auto& [config, time_ns] : lesson.timings) {
        if (const auto found = forecast.of(config, Admit::legal))
          errors.push_back(std::abs(std::log(found->time_ns / time_ns)));
      }
    }
    return median(errors);
  };
  EXPECT_LT(error_with(lessons(4, 60, "f16")), 0.8 * error_with({}));
}

TEST_F(CostModels, SurvivesItsTextAndIsTheSameFromTheSameLessons) {
  const std::string text = to_line(to_object(fitted()));
  EXPECT_EQ(to_line(to_object(fitted())), text);
  const CostModel read = parse_cost_model(Json::parse(text));
  EXPECT_EQ(to_line(to_object(read)), text);
  EXPECT_GT(share_of_best(Predictor(library, read)), 0.93);
}

TEST_F(CostModels, DamageIsRefusedByName) {
  const Json sound = to_object(fit_cost_model(library, device, lessons(1, 40), {.effort = 100}));
  const auto refuses = [&](const char* place, const Json& value, const std::vector<std::string>& words) {
    Json damaged = sound;
    damaged[Json::json_pointer(place)] = value;
    return throws<InputError>([&] { parse_cost_model(damaged); }, words);
  };
  EXPECT_TRUE(refuses("/networks/0/members/0/5", "x", {"network 1", "a number"}));
  EXPECT_TRUE(refuses("/networks/0/members/0/5", 1e30, {"network 1", "1000"}));
  EXPECT_TRUE(refuses("/networks/0/members/1", {1, 2}, {"weights"}));
  EXPECT_TRUE(refuses("/networks/0/members", Json::array(), {"no members"}));
  EXPECT_TRUE(refuses("/networks/0/inputs/2/4", 0, {"row 3 of 'inputs'"}));
  EXPECT_TRUE(refuses("/portfolio/0", {"gemm/tiled"}, {"row 1 of 'portfolio'"}));
  EXPECT_TRUE(refuses("/router/configs/0", 7, {"the router", "a text"}));
  EXPECT_TRUE(refuses("/router/configs/-", "gemm/tiled", {"the router", "weights"}));
  EXPECT_TRUE(refuses("/router/inputs/0", {"m"}, {"the router", "row 1 of 'inputs'"}));
  EXPECT_TRUE(refuses("/router/holdings", 1000, {"holdings", "portfolio"}));
  EXPECT_TRUE(refuses("/router", 3, {"router"}));
  EXPECT_TRUE(refuses("/checks/0", {"gemm:m=1,n=1,k=1", 1, 0, 1}, {"row 1 of 'checks'"}));
}

TEST_F(CostModels, ANetworkWhoseInputsHaveChangedTheirMeaningIsNotUsed) {
  CostModel model = fit_cost_model(library, device, lessons(1, 2), {.effort = 100});
  const SearchSpace space = space_of(lessons(1, 1)[0]);
  EXPECT_FALSE(Predictor(library, model).rank(space).empty());
  model.networks.at(0).inputs.back().name = "of another manifest";
  EXPECT_TRUE(Predictor(library, model).rank(space).empty());
}

TEST(Perceptrons, ANarrowedOneGivesWhatTheWideOneGave) {
  Dice dice(1);
  const Perceptron wide{.inputs = 5, .outputs = 2};
  std::vector<float> weights(wide.weight_count());
  for (float& weight : weights) weight = static_cast<float>(dice.uniform(-0.5, 0.5));
  Perceptron::Trace trace;
  std::array<float, 2> wanted{};
  std::array<float, 2> got{};
  wide.run(weights, std::array{0.0F, 1.0F, 0.7F, 0.0F, -2.0F}, trace, wanted);
  Perceptron{.inputs = 2, .outputs = 2}.run(wide.narrowed(weights, std::array<std::size_t, 2>{4, 2}, 1),
                                            std::array{-2.0F, 0.7F}, trace, got);
  for (std::size_t i = 0; i < got.size(); ++i) EXPECT_NEAR(got.at(i), wanted.at(i), 1e-5);
}

TEST(Grades, HaveStudentsInterval) {
  const std::vector<Check> checks = {
      {"", 110, 100, 100}, {"", 100, 100, 200}, {"", 80, 100, 400}, {"", 100, 100, 200}, {"", 130, 100, 200}};
  const Grade graded = grade(checks);
  EXPECT_DOUBLE_EQ(graded.gain, 2);
  EXPECT_NEAR(graded.most_gain, 2 * std::exp2(2.776 * std::sqrt(0.1)), 0.02);
  EXPECT_NEAR(graded.error, 0.1, 1e-9);
}

/// It skips and reuses steps, and must still come to what the search space does.
TEST(Outlines, AdmitWhatTheSearchSpaceAdmitsInAnyOrder) {
  const TemplateLibrary library;
  const DeviceInfo device = hopper_device();
  std::array<int, 2> verdicts{};
  for (const Family& family : built_in_families()) {
    for (const DType dtype : family.shapes.dtypes) {
      Shapes shapes(Subject::of(family.name, dtype), device, 5);
      const SearchSpace home(library, device, shapes.any()->dense_call());
      const SearchSpace space(library, device, shapes.any()->dense_call());
      ConfigSampler sampler(home, 7);
      for (const Template* kernel : home.templates()) {
        const OutlineRecipe recipe(*kernel);
        Outliner reused(recipe, space);
        for (int turn = 0; turn < 24; ++turn) {
          const Config config =
              sampler.try_any(*kernel, [](const Config&) { return true; }).value_or(Config::with_defaults(*kernel));
          const Admit admit = turn % 3 == 0 ? Admit::legal : Admit::worthwhile;
          Outline outline;
          Outline fresh;
          const bool is_admitted = reused.draw(config, admit, outline);
          ASSERT_EQ(is_admitted, !space.objection(config, admit))
              << config.text() << " on " << space.call().problem->key();
          ++verdicts.at(is_admitted);
          if (!is_admitted) continue;
          ASSERT_TRUE(Outliner(recipe, space).draw(config, admit, fresh));
          EXPECT_EQ(outline.inputs, fresh.inputs);
          EXPECT_EQ(outline.inputs.size(), recipe.input_names().size());
        }
      }
    }
  }
  EXPECT_GT(std::ranges::min(verdicts), 100);
}

TEST(ShapeSpaces, GiveEveryDeviceProblemsThatItCanRun) {
  const TemplateLibrary library;
  for (const DeviceInfo& device : {hopper_device(), minimal_device()}) {
    for (const Family& family : built_in_families()) {
      for (const DType dtype : family.shapes.dtypes) {
        Shapes shapes(Subject::of(family.name, dtype), device, 11, std::array{dtype});
        ASSERT_EQ(shapes.empty(), device.lacks(dtype).has_value());
        int found = 0;
        for (int turn = 0; turn < 40; ++turn) {
          const ProblemPtr problem = shapes.any();
          if (!problem) continue;
          EXPECT_EQ(problem->dtype(), dtype);
          EXPECT_TRUE(family.name != "reduce" || problem->bytes() == problem->Problem::bytes()) << problem->key();
          // A few need a feature of their own, as argmax needs int64. The survey passes over those.
          found += SearchSpace(library, device, problem->dense_call()).presets(1).empty() ? 0 : 1;
        }
        EXPECT_GE(found, shapes.empty() ? 0 : 30) << family.name;
      }
    }
  }
}

}  // namespace
}  // namespace vktune::test
