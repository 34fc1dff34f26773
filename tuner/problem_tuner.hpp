#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/selection/selector.hpp"
#include "tuner/context.hpp"
#include "tuner/search.hpp"

namespace vktune {

/// A verified config and its score.
struct Ranked {
  Config config;
  double score_ns = 0;
  double cost_ns = 0;  // the score times the toll for its workspace, which is what competes
};

/// The tuning of one problem: its measurements so far, its search and its winner. Every measurement is stored as it
/// is made, so a new one of these goes on where the last one stopped.
class ProblemTuner {
 public:
  ProblemTuner(TuningContext& context, const ProblemPtr& problem, const SearchOptions& options);
  ProblemTuner(const ProblemTuner&) = delete;
  ProblemTuner& operator=(const ProblemTuner&) = delete;

  const Problem& problem() const { return *space_.call().problem; }
  const std::string& key() const { return key_; }

  /// Only one that is valid for this driver and these templates.
  const std::optional<Winner>& winner() const { return winner_; }

  /// A winner of this problem on this model of device: a stale, merged or shipped one. Dispatch may have been using
  /// it, so it is measured with the default, and no winner is stored before it has had its chance.
  void inherit(const std::string& text);

  /// The same for the config that dispatch picks today, so that a short run cannot make the problem slower. The cost
  /// model's next best are the first that the search tries.
  void consult(const Selector& selector);

  bool was_stale() const { return was_stale_; }

  /// Why the last config that failed did.
  const std::string& last_failure() const { return last_failure_; }

  /// Those of the default and the inherited winners that have not been measured yet.
  std::vector<Config> first_candidates() const;

  /// Up to `count` configs that have not been measured. None means that it can find no more.
  std::vector<Config> propose(std::size_t count);

  /// Whether the last proposal may have missed some.
  bool has_given_up() const { return search_.has_given_up(); }

  /// Another problem's winner, to be tried early.
  void suggest(const Config& config) { search_.suggest(config); }

  /// Verifies a config, times it against the winner, and stores the result. One with the same binaries and plan as
  /// an earlier one, its *twin*, takes over that result and does not compete.
  void screen(const Config& config);

  /// If a new config leads, or there is no winner, times the finalists and the default together and stores the winner.
  void settle();

  /// The time that `settle` would take now.
  double settle_seconds() const;

 private:
  void measure_first(const std::string& text);
  std::optional<Config> current_config(const std::string& text, const std::string& template_hash) const;
  std::optional<Winner> stored_winner() const;
  void load();
  void drop_refuted_winner();
  void warn_if_default_failed() const;
  bool copy_from_twin(const Config& config);
  void remember(const Config& config, const Measurement& measurement);
  std::optional<Ranked> control() const;
  std::vector<Config> finalists() const;
  const Ranked* challenger() const;
  bool needs_final() const;
  double expected_ns() const;
  void record(const Config& config, bool is_final, const Trial& trial, double scale);
  void hold_final(const std::vector<Config>& configs);
  std::optional<std::size_t> judge(const std::vector<Config>& configs, const std::vector<Trial>& trials) const;
  bool is_winner(const Config& config) const { return winner_ && winner_->config == config.text(); }
  void crown(const Config& config, double time_ns, double default_time_ns);

  struct Latest {
    Config config;
    Measurement measurement;
  };

  TuningContext* context_;
  SearchSpace space_;
  std::string key_;
  Config default_;
  Search search_;
  std::map<std::string, Latest> latest_;  // by config
  std::vector<Ranked> ranking_;           // the timed ones, cheapest first
  std::optional<Winner> winner_;
  std::vector<Config> inherited_;
  std::map<std::string, std::string> originals_;      // the first config of each fingerprint
  std::map<std::string, std::vector<Config>> twins_;  // by the config that was measured for them
  bool was_stale_ = false;
  bool owes_final_ = false;  // the winner was timed at a low clock, or is another process's
  std::string last_failure_;
};

}  // namespace vktune
