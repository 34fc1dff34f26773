#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/locations.hpp"
#include "runtime/selection/advisers.hpp"
#include "runtime/verification/screen.hpp"
#include "vktune/selection.hpp"

namespace vktune {

struct Choice {
  Config config;
  Selection selection;
  Standing standing = Standing::trusted;  // otherwise it must pass verification on this problem before it runs
  std::vector<Refusal> refusals{};
  std::vector<Prediction> predictions{};  // the best few, if a cost model has made the choice
  bool is_well_founded = false;           // on many measurements of this device, in which spills took their toll
};

/// Picks a config for a call: the problem's own winner, the best by this device's cost model or by a similar
/// device's, or the default. It passes over those that have failed on this device. Threads may share it.
/// The library must outlive it.
class Selector {
 public:
  /// Of two winners for one problem, this driver's and then the earlier in the list is preferred.
  Selector(const TemplateLibrary& library, const DeviceInfo& device, const TuningData& data);

  /// `refusals` are configs that have already failed for this call. Throws NoRightConfigError.
  Choice choose(const SearchSpace& space, std::vector<Refusal> refusals = {}) const;

  /// Those of the best cost model that reaches the call, cheapest first, whether or not it has a winner.
  std::vector<Prediction> predict(const SearchSpace& space) const;

  const TrackRecord& record() const { return record_; }
  const Advisers& advisers() const { return advisers_; }

 private:
  struct Entry {
    Winner winner;
    std::optional<Config> config;  // none if the manifests refuse it
    std::optional<Config> beaten;  // the default that it was measured against
  };

  void add(const Winner& winner, const TemplateLibrary& library);
  void note_staleness(bool has_old_template, const DeviceIdentity& source, Selection& selection) const;
  std::optional<Config> winner_of(const Problem& problem, const SearchSpace& space, Screen& screen,
                                  Selection& selection) const;
  std::optional<Config> exact(const SearchSpace& space, Screen& screen, Selection& selection) const;
  std::optional<Config> predicted(const SearchSpace& space, Screen& screen, Choice& choice) const;
  Config by_rule(const SearchSpace& space, Screen& screen, Selection& selection) const;

  DeviceIdentity device_;
  TrackRecord record_;
  Advisers advisers_;
  std::multimap<std::string, Entry> winners_;  // of this model of device, by problem
};

}  // namespace vktune
