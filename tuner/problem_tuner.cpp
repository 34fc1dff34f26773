#include "tuner/problem_tuner.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <ranges>

#include "support/fail.hpp"

namespace vktune {
namespace {

constexpr std::size_t kFinalists = 3;
constexpr double kFinalSeconds = 0.06;

// To displace the default or the winner, a config must be faster by more than the noise.
constexpr double kLeadFactor = 0.99;

// One config's times differ by less than this, unless the GPU's clock has changed.
constexpr double kSlowClock = 0.85;

/// Whether a challenger is ahead by more than the noise, which on a busy machine is far more than the margin.
bool clearly_faster(const Trial& challenger, const Trial& holder) {
  const auto uncertainty = [](const Trial& trial) {
    return (trial.max_ns - trial.min_ns) / (3 * std::sqrt(static_cast<double>(trial.samples)));
  };
  // One stall widens a range without end, but does not make the holder's best sample slow.
  constexpr double kWideLead = 0.7;
  return challenger.time_ns < kWideLead * holder.min_ns ||
         challenger.time_ns <
             std::min(kLeadFactor * holder.time_ns, holder.time_ns - uncertainty(holder) - uncertainty(challenger));
}

Trial with_toll(Trial trial, double toll) {
  trial.time_ns *= toll;
  trial.min_ns *= toll;
  trial.max_ns *= toll;
  return trial;
}

/// The factor that undoes a change of the GPU's clock, judged by a config whose score is known. A small change is
/// taken for noise: corrections for that would pile up, always in favour of later candidates.
double drift_correction(double score_ns, const Trial& now) {
  constexpr double kTimingNoise = 0.04;
  if (!now.is_timed() || std::abs((now.time_ns / score_ns) - 1) < kTimingNoise) return 1;
  return score_ns / now.time_ns;
}

/// A lack of memory may pass.
bool is_faulty(const Trial& trial) {
  return trial.outcome != Outcome::ok && trial.outcome != Outcome::out_of_memory;
}

std::string describe_failure(const Measurement& measurement) {
  return fmt::format("{} ({}: {})", measurement.config, to_string(measurement.trial.outcome),
                     measurement.trial.message);
}

}  // namespace

ProblemTuner::ProblemTuner(TuningContext& context, const ProblemPtr& problem, const SearchOptions& options)
    : context_(&context),
      space_(context.library, context.device, problem->dense_call()),
      key_(problem->key()),
      default_(space_.default_config()),
      // Unseeded, so that processes that share a database try different configs.
      search_(space_, options, std::random_device()()) {
  load();
  warn_if_default_failed();
}

void ProblemTuner::inherit(const std::string& text) {
  was_stale_ = !winner_;
  measure_first(text);
}

void ProblemTuner::consult(const Selector& selector) {
  constexpr std::size_t kPredictionsToTry = 6;
  const std::vector<Prediction> ranking = selector.predict(space_);
  for (const Prediction& each : ranking | std::views::take(kPredictionsToTry) | std::views::reverse)
    search_.suggest(each.config);
  if (!winner_) measure_first(selector.choose(space_).selection.config);
}

void ProblemTuner::measure_first(const std::string& text) {
  const std::optional<Config> config = context_->library.adapt_config(text);
  if (config && *config != default_ && !space_.objection(*config) && std::ranges::count(inherited_, *config) == 0)
    inherited_.push_back(*config);
}

std::optional<Config> ProblemTuner::current_config(const std::string& text, const std::string& template_hash) const {
  const std::optional<Config> config = context_->library.adapt_config(text);
  return config && config->kernel->hash == template_hash && !space_.objection(*config) ? config : std::nullopt;
}

std::optional<Winner> ProblemTuner::stored_winner() const {
  for (Winner winner : context_->store.winners(key_)) {
    const std::optional<Config> config = current_config(winner.config, winner.template_hash);
    if (!config || winner.device.key() != context_->device.identity.key()) continue;
    winner.config = config->text();  // the manifest may have had its parameters in another order
    return winner;
  }
  return std::nullopt;
}

void ProblemTuner::load() {
  winner_ = stored_winner();  // first, so that its measurements are among those that follow
  for (const Measurement& measurement : context_->store.measurements(context_->run, key_)) {
    const std::optional<Config> config = current_config(measurement.config, measurement.template_hash);
    if (config && measurement.trial.outcome != Outcome::out_of_memory) remember(*config, measurement);
  }
  if (winner_ && !latest_.contains(winner_->config)) winner_.reset();
  if (!last_failure_.empty()) drop_refuted_winner();
}

/// Also a stale one, which dispatch would go on using.
void ProblemTuner::drop_refuted_winner() {
  const auto has_failed = [&](const Winner& winner) {
    const std::optional<Config> config = context_->library.adapt_config(winner.config);
    const auto known = config ? latest_.find(config->text()) : latest_.end();
    return known != latest_.end() && is_faulty(known->second.measurement.trial);
  };
  for (const Winner& winner : context_->store.winners(key_)) {
    if (winner.device.key() != context_->device.identity.key() || !has_failed(winner)) continue;
    context_->store.remove_winner(context_->run, winner);
    warn(fmt::format("{}: the stored winner {} has failed, and is dropped", key_, winner.config));
  }
  if (winner_ && has_failed(*winner_)) winner_.reset();
}

void ProblemTuner::warn_if_default_failed() const {
  const auto known = latest_.find(default_.text());
  if (known != latest_.end() && known->second.measurement.trial.outcome != Outcome::ok)
    warn(fmt::format("{}: the default config FAILED: {}", key_, describe_failure(known->second.measurement)));
}

void ProblemTuner::remember(const Config& config, const Measurement& measurement) {
  const std::string text = config.text();
  // A config that was wrong once has a race, however often it passes later.
  if (latest_.contains(text) && latest_.at(text).measurement.trial.outcome == Outcome::wrong) return;
  const double cost_ns = measurement.score_ns * space_.toll(config);
  search_.observe(config, measurement.trial.is_timed() ? std::optional(cost_ns) : std::nullopt);
  if (measurement.trial.outcome != Outcome::ok) last_failure_ = describe_failure(measurement);
  if (!latest_.insert_or_assign(text, Latest{.config = config, .measurement = measurement}).second) {
    std::erase_if(ranking_, [&](const Ranked& entry) { return entry.config == config; });
  }
  if (!measurement.trial.is_timed()) return;
  const auto place = std::ranges::upper_bound(ranking_, cost_ns, {}, &Ranked::cost_ns);
  ranking_.insert(place, {.config = config, .score_ns = measurement.score_ns, .cost_ns = cost_ns});
}

std::vector<Config> ProblemTuner::first_candidates() const {
  std::vector<Config> configs = inherited_;
  configs.insert(configs.begin(), default_);
  std::erase_if(configs, [&](const Config& config) { return latest_.contains(config.text()); });
  return configs;
}

std::vector<Config> ProblemTuner::propose(std::size_t count) {
  // Most of the time is kept for measuring what has been found, and for the other problems.
  std::vector<Config> configs = search_.propose(count, seconds_from_now(seconds_until(context_->deadline) / 4));
  if (configs.empty() && search_.has_given_up() && !context_->must_stop()) {
    warn(
        fmt::format("{}: its legal configs are so rare that the search gave up, and may have missed some; give a "
                    "longer --budget, or shorter lists of values",
                    key_));
  }
  return configs;
}

double ProblemTuner::expected_ns() const {
  // A poor config is a few dozen times slower than the best, and the limit is for those that never end.
  if (winner_) return 8 * std::max(winner_->time_ns, winner_->default_time_ns);
  return generous_ns(problem(), context_->device);
}

void ProblemTuner::record(const Config& config, bool is_final, const Trial& trial, double scale) {
  const Measurement measurement{.config = config.text(),
                                .template_hash = config.kernel->hash,
                                .is_final = is_final,
                                .trial = trial,
                                .score_ns = trial.time_ns * scale};
  context_->store.add_measurement(context_->run, key_, measurement);
  remember(config, measurement);
  if (config == default_) warn_if_default_failed();
  if (!is_faulty(trial)) return;
  drop_refuted_winner();
  for (const Config& twin : std::exchange(twins_[measurement.config], {})) record(twin, /*is_final=*/false, trial, 1);
}

std::optional<Ranked> ProblemTuner::control() const {
  if (winner_) {
    const Latest& latest = latest_.at(winner_->config);
    if (latest.measurement.trial.is_timed())
      return Ranked{.config = latest.config, .score_ns = latest.measurement.score_ns};
  }
  return ranking_.empty() ? std::nullopt : std::optional(ranking_.front());
}

bool ProblemTuner::copy_from_twin(const Config& config) {
  const Candidate candidate{.problem = key_, .config = config.text()};
  const std::string fingerprint = context_->measurer.fingerprint(candidate);
  if (fingerprint.empty()) return false;
  const std::string& original = originals_.try_emplace(fingerprint, candidate.config).first->second;
  if (original == candidate.config || !latest_.contains(original)) return false;
  const Measurement known = latest_.at(original).measurement;
  if (known.trial.outcome == Outcome::out_of_memory) return false;
  context_->measurer.discard(candidate);
  record(config, /*is_final=*/false, known.trial, known.trial.is_timed() ? known.score_ns / known.trial.time_ns : 1);
  std::erase_if(ranking_, [&](const Ranked& entry) { return entry.config == config; });
  if (!is_faulty(known.trial)) twins_[original].push_back(config);
  ++context_->outcomes[known.trial.outcome];
  return true;
}

void ProblemTuner::screen(const Config& config) {
  if (copy_from_twin(config)) return;
  const std::optional<Ranked> rival = control();
  Contest contest{.problem = key_, .configs = {config.text()}, .is_screening = true, .expected_ns = expected_ns()};
  if (rival) contest.configs.push_back(rival->config.text());
  const std::optional<std::vector<Trial>> trials = context_->measurer.measure(contest, context_->deadline);
  if (!trials) return;
  if (rival && trials->back().outcome != Outcome::ok) {
    record(rival->config, /*is_final=*/false, trials->back(), 1);
    screen(config);
    return;
  }
  record(config, /*is_final=*/false, trials->front(), rival ? drift_correction(rival->score_ns, trials->back()) : 1);
  if (winner_ && trials->back().is_timed() && trials->back().time_ns < kSlowClock * winner_->time_ns)
    owes_final_ = true;
  ++context_->outcomes[trials->front().outcome];
}

/// In order of precedence: the default, the winner, then the leaders.
std::vector<Config> ProblemTuner::finalists() const {
  std::vector<Config> configs;
  const auto add = [&](const std::string& text) {
    const auto known = latest_.find(text);
    if (known == latest_.end() || !known->second.measurement.trial.is_timed()) return;
    if (std::ranges::count(configs, known->second.config) == 0) configs.push_back(known->second.config);
  };
  add(default_.text());
  if (winner_) add(winner_->config);
  for (std::size_t i = 0; i < std::min(kFinalists, ranking_.size()); ++i) {
    if (kLeadFactor * ranking_[i].cost_ns < 1.1 * ranking_.front().cost_ns) add(ranking_[i].config.text());
  }
  if (const Ranked* entry = challenger()) add(entry->config.text());
  return configs;
}

/// The best config that is ahead of the winner. One that has lost a final is none, or it would win by luck in the end.
const Ranked* ProblemTuner::challenger() const {
  if (!winner_) return nullptr;
  const Latest& holder = latest_.at(winner_->config);
  const double bar = kLeadFactor * holder.measurement.score_ns * space_.toll(holder.config);
  for (const Ranked& entry : ranking_) {
    if (entry.cost_ns >= bar) break;
    if (!latest_.at(entry.config.text()).measurement.is_final) return &entry;
  }
  return nullptr;
}

bool ProblemTuner::needs_final() const {
  if (ranking_.empty()) return false;
  if (!winner_ || owes_final_ || winner_->default_config != default_.text()) return true;
  return !latest_.at(winner_->config).measurement.trial.is_timed() || challenger() != nullptr;
}

double ProblemTuner::settle_seconds() const {
  if (!needs_final()) return 0;
  constexpr double kRunsEach = 6;  // verification, warm-up and three rounds, with one to spare
  double total = 2 * kFinalSeconds;
  for (const Config& config : finalists())
    total += kRunsEach * latest_.at(config.text()).measurement.trial.time_ns / 1e9;
  return total;
}

void ProblemTuner::settle() {
  // A final that exposes a lucky sample or a fault can leave another config in the lead, which then needs its own.
  constexpr int kMostFinals = 3;
  for (int held = 0; (held < kMostFinals || !winner_) && needs_final() && !context_->must_stop(); ++held) {
    const std::vector<Config> configs = finalists();
    if (!std::exchange(owes_final_, false) && configs == std::vector{default_}) {
      const double time_ns = latest_.at(default_.text()).measurement.trial.time_ns;
      crown(default_, time_ns, time_ns);
    } else {
      hold_final(configs);
    }
  }
}

void ProblemTuner::hold_final(const std::vector<Config>& configs) {
  Contest contest{.problem = key_, .configs = {}, .seconds = kFinalSeconds, .expected_ns = expected_ns()};
  for (const Config& config : configs) contest.configs.push_back(config.text());
  const std::optional<std::vector<Trial>> answer = context_->measurer.measure(contest, context_->deadline);
  if (!answer) return;
  const std::vector<Trial>& trials = *answer;

  double scale = 1;
  if (const std::optional<Ranked> rival = control()) {
    const auto place = static_cast<std::size_t>(std::ranges::find(configs, rival->config) - configs.begin());
    scale = drift_correction(rival->score_ns, trials.at(place));
  }
  const std::optional<std::size_t> best = judge(configs, trials);
  context_->store.atomically([&] {
    for (std::size_t i = 0; i < configs.size(); ++i) {
      const bool has_run = trials[i].outcome != Outcome::ok || trials[i].samples > 0;
      if (has_run) record(configs[i], /*is_final=*/true, trials[i], scale);
    }
    if (!best) return;
    const bool only_slower = is_winner(configs[*best]) && winner_->default_config == default_.text() &&
                             winner_->time_ns < kSlowClock * trials[*best].time_ns;
    const double default_time_ns = configs.front() == default_ ? trials.front().time_ns : 0;
    if (!only_slower) crown(configs[*best], trials[*best].time_ns, default_time_ns);
  });
}

std::optional<std::size_t> ProblemTuner::judge(const std::vector<Config>& configs,
                                               const std::vector<Trial>& trials) const {
  const auto cost = [&](std::size_t i) { return with_toll(trials[i], space_.toll(configs[i])); };
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < configs.size(); ++i) {
    if (!trials[i].is_timed()) continue;
    const bool holds_title = best && (configs[*best] == default_ || is_winner(configs[*best]));
    if (!best || (holds_title ? clearly_faster(cost(i), cost(*best)) : cost(i).time_ns < cost(*best).time_ns)) best = i;
  }
  return best;
}

void ProblemTuner::crown(const Config& config, double time_ns, double default_time_ns) {
  context_->store.atomically([&] {
    // Another process may have crowned a config meanwhile. That one keeps the title until it loses a final.
    const std::optional<Winner> stored = stored_winner();
    if (stored && stored->config != config.text() && (!winner_ || winner_->config != stored->config)) {
      load();
      owes_final_ = true;
      if (winner_) return;
    }
    winner_ = Winner{.device = context_->device.identity,
                     .size = size_of(context_->device),
                     .problem = key_,
                     .config = config.text(),
                     .template_hash = config.kernel->hash,
                     .time_ns = time_ns,
                     .default_config = default_.text(),
                     .default_time_ns = default_time_ns};
    context_->store.set_winner(context_->run, *winner_);
  });
}

}  // namespace vktune
