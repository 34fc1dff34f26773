#pragma once

#include <functional>
#include <map>
#include <string>

#include "db/store.hpp"
#include "generator/template_library.hpp"
#include "support/platform.hpp"
#include "tuner/measurer.hpp"

namespace vktune {

/// What the parts of a run share.
struct TuningContext {
  const TemplateLibrary& library;
  const DeviceInfo& device;
  Store& store;
  Store::Run run;
  Measurer& measurer;
  Clock::time_point deadline;
  const TuningData& shipped;
  std::function<void(int candidates, const std::string& problem)> on_progress{};
  std::map<Outcome, int> outcomes{};  // of this run's candidates

  bool must_stop() const { return interrupted() || Clock::now() >= deadline; }

  /// The winners, ceilings and models of the store, and then the shipped ones.
  TuningData known() const;

  void report_progress(const std::string& problem) const;
};

}  // namespace vktune
