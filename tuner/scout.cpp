#include "tuner/scout.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "support/platform.hpp"
#include "tuner/config_sampler.hpp"

namespace vktune {
namespace {

constexpr std::size_t kMostConfigs = 40;
constexpr int kVariationsToScore = 96;
constexpr int kStrangersToScore = 24;

// In logarithms of time. A prediction is blurred, as it may be wrong; a config that has seldom run gets a head start.
constexpr double kBlur = 0.12;
constexpr double kHeadStart = 0.2;
constexpr double kHopeless = 1.2;

constexpr double kRunsOfEach = 5;  // two to verify, and up to four to time

/// What a visit may take on the device. With fewer cores to compile on, the device has more time to spare.
double visit_ns() {
  return 400e6 / core_count();
}

}  // namespace

class Scout::Planner {
 public:
  Planner(Scout& scout, Cohort& cohort, const ProblemPtr& problem, const Predictor* predictor)
      : scout_(&scout),
        cohort_(&cohort),
        predictor_(predictor),
        space_(*scout.library_, *scout.device_, problem->dense_call()),
        visit_{.problem = problem} {
    if (predictor != nullptr) forecast_.emplace(predictor->experts(), space_);
  }

  Visit plan(std::size_t compilations) {
    const std::vector<Config> presets = space_.presets();
    for (const Config& preset : presets) consider(preset, known_, /*keeps_split=*/true);
    for (const Config* held : predictor_ == nullptr ? std::vector<const Config*>() : predictor_->portfolio())
      consider(*held, known_);
    for (const Config& config : cohort_->configs) consider(config, known_);
    if (known_.empty()) return visit_;
    score(known_);
    if (compilations > 0) {
      // The default is what every pick must beat, and any preset may be better than the model thinks.
      if (!presets.empty()) compilations -= order(chance(0.4) ? presets.front() : any_preset(presets));
      const std::size_t left = order_best(known_, compilations - (predictor_ == nullptr ? 0 : compilations / 2));
      const std::vector<Lead> novel = invent();
      order_best(novel, left + (predictor_ == nullptr ? 0 : compilations / 2));
    }
    visit_.compilations = visit_.awaited.size();
    if (!presets.empty()) take_if_ordered(presets.front());
    for (const Config& config : std::vector(visit_.configs)) take_if_ordered(with_other_split(config));
    for (const Lead& lead : known_) {
      if (lead.score > kHopeless) break;
      take_if_ordered(lead.config);
      if (chance(0.5)) take_if_ordered(with_other_split(lead.config));
    }
    return visit_;
  }

 private:
  struct Lead {
    Config config;
    std::optional<double> cost_ns{};
    double score = 0;  // the lowest goes first
  };

  std::mt19937_64& random() { return scout_->random_; }
  bool chance(double probability) { return std::bernoulli_distribution(probability)(scout_->random_); }

  /// Each template has the same chance, and its better presets a greater one.
  const Config& any_preset(const std::vector<Config>& presets) {
    std::map<std::string_view, std::vector<const Config*>> by_template;
    for (const Config& preset : presets) by_template[preset.kernel->name].push_back(&preset);
    const auto& own =
        std::next(by_template.begin(), static_cast<std::ptrdiff_t>(random()() % by_template.size()))->second;
    return *own[std::min(random()() % own.size(), random()() % own.size())];
  }

  void consider(const Config& config, std::vector<Lead>& leads, bool keeps_split = false) {
    if (!considered_.insert(config.without_split()).second && !keeps_split) return;
    if (!forecast_ || !forecast_->knows(*config.kernel)) {
      const Config any = keeps_split ? config : with_other_split(config);
      if (keeps_split || !space_.objection(any, Admit::worthwhile)) leads.push_back({.config = any});
      return;
    }
    std::optional<Prediction> best =
        keeps_split ? forecast_->of(config, Admit::legal) : forecast_->with_rough_split(config);
    if (!best) return;
    if (!keeps_split && &leads == &known_) best = forecast_->with_fine_split(*best);
    leads.push_back({.config = best->config, .cost_ns = best->cost_ns});
    best_ns_ = std::min(best_ns_, best->cost_ns);
  }

  /// A template that the model does not know is as good as any.
  void score(std::vector<Lead>& leads) {
    for (Lead& lead : leads) {
      const auto tried = scout_->trials_.find(lead.config.without_split());
      const int trials = tried == scout_->trials_.end() ? 0 : tried->second;
      lead.score = (lead.cost_ns ? std::log(*lead.cost_ns / best_ns_) : 0) -
                   (kHeadStart / std::sqrt(1 + (trials / 4.0))) + std::normal_distribution(0.0, kBlur)(random());
    }
    std::ranges::sort(leads, {}, &Lead::score);
  }

  /// Configs that are new to the problem's form: near the best, and anywhere.
  std::vector<Lead> invent() {
    constexpr std::size_t kParents = 8;
    ConfigSampler sampler(space_, random()());
    std::vector<const Config*> parents;
    for (const Lead& lead : std::span(known_).first(std::min(known_.size(), kParents))) parents.push_back(&lead.config);
    std::vector<Lead> leads;
    for (const Config& config : sampler.neighbours(*parents.front())) consider(config, leads);
    for (int i = 0; i < kVariationsToScore; ++i) {
      if (const std::optional<Config> config = sampler.variation(parents)) consider(*config, leads);
    }
    for (int i = 0; i < kStrangersToScore; ++i) {
      const Template& kernel = i % 2 == 0 ? *parents[random()() % parents.size()]->kernel
                                          : *space_.templates()[random()() % space_.templates().size()];
      if (const auto config = sampler.try_any(kernel, [](const Config&) { return true; }, 2)) consider(*config, leads);
    }
    score(leads);
    return leads;
  }

  /// Mostly one near its own. The config itself if there is no other.
  Config with_other_split(const Config& config) {
    const std::optional<std::size_t> split = config.kernel->split();
    if (!split) return config;
    const double own = std::log1p(static_cast<double>(config.values[*split]));
    const double aim = own + std::normal_distribution(0.0, 1.0)(random());
    std::vector<std::int64_t> values = config.kernel->parameters[*split].values;
    std::ranges::sort(values, {},
                      [&](std::int64_t value) { return std::abs(std::log1p(static_cast<double>(value)) - aim); });
    Config other = config;
    for (const std::int64_t value : values) {
      other.values[*split] = value;
      if (other != config && !space_.objection(other, Admit::worthwhile)) return other;
    }
    return config;
  }

  /// Those that have not compiled yet. Nothing if the config has no plan.
  std::optional<std::vector<std::size_t>> missing_pipelines(const Config& config) const try {
    std::vector<std::size_t> missing;
    for (const Dispatch& pass : space_.plan(config).dispatches) {
      const std::size_t hash = std::hash<std::string>()(pass.shader.key());
      const auto known = scout_->pipelines_.find(hash);
      if (known == scout_->pipelines_.end() || !known->second) missing.push_back(hash);
    }
    return missing;
  } catch (const InputError&) {
    return std::nullopt;
  }

  bool are_ordered(const std::vector<std::size_t>& pipelines) const {
    return std::ranges::all_of(pipelines, [&](std::size_t hash) { return scout_->pipelines_.contains(hash); });
  }

  bool has(const Config& config) const { return std::ranges::count(visit_.configs, config) > 0; }

  void take(const Config& config, const std::vector<std::size_t>& missing) {
    const std::optional<Prediction> prediction = forecast_ ? forecast_->of(config, Admit::legal) : std::nullopt;
    const Problem& problem = *visit_.problem;
    const double guess_ns = 1e8 * scout_->device_->estimate_seconds(problem.flops(), problem.bytes());
    spent_ns_ += kRunsOfEach * (prediction ? prediction->time_ns : guess_ns);
    visit_.configs.push_back(config);
    ++scout_->trials_[config.without_split()];
    if (std::ranges::count(cohort_->configs, config.without_split()) == 0)
      cohort_->configs.push_back(config.without_split());
    if (missing.empty()) return;
    visit_.awaited.push_back(config);
    for (const std::size_t hash : missing) {
      scout_->pipelines_.emplace(hash, false);
      visit_.pipelines.push_back(hash);
    }
  }

  /// Takes it if it needs a compilation, and returns how many that were.
  std::size_t order(const Config& config) {
    const auto missing = has(config) ? std::nullopt : missing_pipelines(config);
    if (!missing || are_ordered(*missing)) return 0;
    take(config, *missing);
    return 1;
  }

  /// Returns the compilations that are left.
  std::size_t order_best(const std::vector<Lead>& leads, std::size_t compilations) {
    // Once all that is promising has compiled, the rest would be a waste.
    constexpr double kUnpromising = 0.15;
    for (auto lead = leads.begin(); lead != leads.end() && compilations > 0 && lead->score < kUnpromising; ++lead)
      compilations -= order(lead->config);
    return compilations;
  }

  void take_if_ordered(const Config& config) {
    constexpr std::size_t kLeastConfigs = 14;
    const std::size_t count = visit_.configs.size();
    if (count >= kMostConfigs || (count >= kLeastConfigs && spent_ns_ > visit_ns()) || has(config)) return;
    const auto missing = missing_pipelines(config);
    if (missing && (missing->empty() || (visit_.compilations > 0 && are_ordered(*missing)))) take(config, *missing);
  }

  Scout* scout_;
  Cohort* cohort_;
  const Predictor* predictor_;
  SearchSpace space_;
  std::optional<Forecast> forecast_;
  Visit visit_;
  std::vector<Lead> known_;
  std::set<Config> considered_;
  double best_ns_ = HUGE_VAL;
  double spent_ns_ = 0;
};

/// The cohort that is most like a new form stands in for it, and so saves compilations, until that has had its share.
/// Each kind of problem thus gets its due, whichever forms happened to come first.
Scout::Cohort& Scout::cohort_to_compile_for() {
  constexpr int kVisitsAsStandIn = 3;
  const Shapes::Form form = shapes_.new_form();
  const auto likeness = [&](const Cohort& each) {
    return std::ranges::mismatch(form.identity, each.form.identity).in1 - form.identity.begin();
  };
  const auto nearest = std::ranges::max_element(
      cohorts_, {}, [&](const Cohort& each) { return std::pair(likeness(each), -each.compiling_visits); });
  const bool will_do = nearest != cohorts_.end() &&
                       (nearest->form.identity == form.identity || (likeness(*nearest) >= ShapeSpace::kMainChoices &&
                                                                    nearest->compiling_visits < kVisitsAsStandIn));
  Cohort& cohort = will_do ? *nearest : cohorts_.emplace_back(form);
  ++cohort.compiling_visits;
  return cohort;
}

/// One whose configs have met few problems.
Scout::Cohort& Scout::cohort_to_measure() {
  const auto any = [&] { return &cohorts_[random_() % cohorts_.size()]; };
  Cohort& cohort = *std::ranges::max({any(), any(), any(), any()}, {}, [](const Cohort* each) {
    return static_cast<double>(each->configs.size()) / (2 + each->other_visits);
  });
  ++cohort.other_visits;
  return cohort;
}

std::optional<Visit> Scout::plan(const Predictor* predictor, std::size_t compilations) {
  if (compilations == 0 && cohorts_.empty()) return std::nullopt;
  Cohort& cohort = compilations > 0 ? cohort_to_compile_for() : cohort_to_measure();
  const ProblemPtr problem = shapes_.problem_of(cohort.form);
  if (!problem) return std::nullopt;
  Visit visit = Planner(*this, cohort, problem, predictor).plan(compilations);
  // With nothing new, a handful is not worth setting a problem up for.
  if (visit.awaited.empty() && visit.configs.size() < 4) return std::nullopt;
  return visit;
}

std::optional<Visit> Scout::plan_check(const Predictor& predictor) {
  const ProblemPtr problem = shapes_.any();
  if (!problem) return std::nullopt;
  const SearchSpace space(*library_, *device_, problem->dense_call());
  if (space.presets(1).empty()) return std::nullopt;
  const std::vector<Prediction> ranking = predictor.rank(space);
  if (ranking.empty()) return std::nullopt;
  Visit visit{.problem = problem, .configs = {ranking.front().config}, .predicted_ns = ranking.front().time_ns};
  if (const Config usual = space.default_config(); usual != ranking.front().config) visit.configs.push_back(usual);
  visit.awaited = visit.configs;
  return visit;
}

void Scout::note_compiled(const Visit& visit) {
  for (const std::size_t hash : visit.pipelines) pipelines_[hash] = true;
}

}  // namespace vktune
