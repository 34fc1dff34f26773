#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtime/verification/fixture.hpp"
#include "runtime/verification/track_record.hpp"

namespace vktune {

/// Verifies configs on one problem for dispatch: as the tuner would, but in this process. The record remembers each
/// outcome.
class Checker {
 public:
  Checker(std::shared_ptr<Engine> engine, const TemplateLibrary& library, const TrackRecord& record,
          const Problem& problem)
      : engine_(std::move(engine)), library_(&library), record_(&record), problem_(&problem) {}

  /// Why the config must not run, if it must not. Throws CompileError only for the config itself.
  std::optional<std::string> find_failure(const Config& config, Standing standing);

 private:
  Fixture& fixture(bool has_outliers);

  std::shared_ptr<Engine> engine_;
  const TemplateLibrary* library_;
  const TrackRecord* record_;
  const Problem* problem_;
  std::optional<Fixture> fixture_;
  bool has_outliers_ = false;
};

}  // namespace vktune
