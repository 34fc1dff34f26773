#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "runtime/verification/fixture.hpp"
#include "runtime/verification/track_record.hpp"

namespace vktune {

/// Gives the `inputs` of FixtureOptions, if a check comes to need them.
using CheckInputs = std::function<std::vector<Span>()>;

/// Verifies configs on one problem for dispatch: as the tuner would, but in this process. The record remembers each
/// outcome.
class Checker {
 public:
  Checker(std::shared_ptr<Engine> engine, const TemplateLibrary& library, const TrackRecord& record,
          const Problem& problem, CheckInputs inputs)
      : engine_(std::move(engine)),
        library_(&library),
        record_(&record),
        problem_(&problem),
        inputs_(std::move(inputs)) {}

  /// Why the config must not run, if it must not. Throws CompileError only for the config itself.
  std::optional<std::string> find_failure(const Config& config);

 private:
  Fixture& fixture(const Template& kernel);

  std::shared_ptr<Engine> engine_;
  const TemplateLibrary* library_;
  const TrackRecord* record_;
  const Problem* problem_;
  CheckInputs inputs_;
  std::optional<Fixture> fixture_;
};

}  // namespace vktune
