#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "db/locations.hpp"
#include "runtime/selection/loan.hpp"
#include "runtime/selection/neighbour_index.hpp"
#include "runtime/verification/screen.hpp"
#include "vktune/selection.hpp"

namespace vktune {

struct Choice {
  Config config;
  Selection selection;
  Standing standing = Standing::trusted;  // otherwise it must pass verification on this problem before it runs
  std::vector<Refusal> refusals{};
};

/// Picks a config for a call: the problem's own winner, a near problem's, a similar device's, or the default.
/// It passes over those that have failed on this device. Immutable, so threads may share it. The library must outlive
/// it.
class Selector {
 public:
  /// Of two winners for one problem, this driver's and then the earlier in the list is preferred.
  Selector(const TemplateLibrary& library, const DeviceInfo& device, const TuningData& data);

  /// `refusals` are configs that have already failed for this call. Throws NoRightConfigError.
  Choice choose(const SearchSpace& space, std::vector<Refusal> refusals = {}) const;

  const TrackRecord& record() const { return record_; }

 private:
  struct Entry {
    ProblemPtr problem;
    Winner winner;
    std::optional<Config> config;  // none if the manifests refuse it
    std::optional<Config> beaten;  // the default that it was measured against
    HomeLoad load{};
  };

  /// The winners of this model of device, or of others whose limits and ceilings agree with its own.
  struct Circle {
    std::vector<Entry> entries;
    NeighbourIndex index;
  };

  void add(const Winner& winner, const TemplateLibrary& library, const DeviceInfo& device);
  void accept(const Entry& entry, Selection& selection) const;
  std::optional<Config> exact(const SearchSpace& space, Screen& screen, Selection& selection) const;
  static std::optional<Loan> loan_of(const Entry& entry, double distance, const SearchSpace& space,
                                     const Config& usual);
  std::optional<Config> borrow(const SearchSpace& space, const Config& usual, const Circle& circle, Screen& screen,
                               Selection& selection) const;
  Config choose_untuned(const SearchSpace& space, Screen& screen, Selection& selection) const;

  DeviceIdentity device_;
  TrackRecord record_;
  Circle own_;
  Circle similar_;
  std::unordered_map<std::string, std::vector<std::size_t>> own_by_problem_;  // places in own_
  std::multimap<std::string, Entry> fused_;                                   // they serve only their own problem
};

}  // namespace vktune
