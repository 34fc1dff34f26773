#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/verification/track_record.hpp"
#include "vktune/error.hpp"

namespace vktune {

/// Every config that selection tried for a call has failed.
class NoRightConfigError : public Error {
 public:
  using Error::Error;
};

/// A config that selection passes over.
struct Refusal {
  Config config;
  Judgement judgement;

  std::string subject() const { return judgement.is_of_template ? config.kernel->name : config.text(); }
  std::string sentence() const { return subject() + " " + judgement.failure; }
};

/// Keeps the configs that have failed away from one call, and notes those that it turned away.
class Screen {
 public:
  /// `refusals` are those that the record does not know of.
  Screen(const TrackRecord& record, const SearchSpace& space, std::vector<Refusal> refusals)
      : record_(&record), space_(&space), refusals_(std::move(refusals)) {}

  bool admits(const Config& config);

  /// For a call whose usual picks are refused: the first admitted one of the presets, `proven` elsewhere and a fixed
  /// sample of the space; else a suspect. Throws NoRightConfigError if there is neither.
  Config find_other(const std::vector<Config>& proven);

  const std::vector<Refusal>& refusals() const { return refusals_; }

 private:
  std::optional<Config> sample();

  const TrackRecord* record_;
  const SearchSpace* space_;
  std::vector<Refusal> refusals_;
};

}  // namespace vktune
