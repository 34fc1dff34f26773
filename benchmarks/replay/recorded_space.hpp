#pragma once

#include <filesystem>
#include <map>

#include "tuner/search.hpp"

namespace vktune {

struct ReplayOptions {
  std::size_t batch = 1;  // configs that are proposed at a time
  bool is_cold = false;   // without the default and the presets, which may leave a search nothing to find
};

/// The time of every config of a space on some GPU, from benchmarks/record_spaces.py. The library must outlive it.
class RecordedSpace {
 public:
  /// Throws InputError.
  RecordedSpace(const std::filesystem::path& path, const TemplateLibrary& library);

  /// The configs with at least this share of the best one's speed.
  std::size_t count_within(double share) const;

  /// That of the default config.
  double default_share() const;

  /// As in the tuner, the default is measured first, and counts.
  std::size_t measurements_to_reach(double share, Strategy strategy, std::uint64_t seed, ReplayOptions replay) const;

 private:
  SearchSpace space() const { return {*library_, device_, problem_->dense_call()}; }
  Config first_config() const;
  double share_of(double time_ns) const { return time_ns > 0 ? best_ns_ / time_ns : 0; }

  const TemplateLibrary* library_;
  DeviceInfo device_;
  ProblemPtr problem_;
  SearchOptions options_;
  std::map<std::string, double> times_;  // by config; 0 if it failed
  double best_ns_ = 0;
};

}  // namespace vktune
