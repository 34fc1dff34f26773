#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/dispatch/hazard_tracker.hpp"

namespace vktune {

struct Fault;
using FaultList = std::vector<std::shared_ptr<Fault>>;

/// A lookup that met a position out of range, a launch that did not run, or a download of their results that did not
/// wait.
struct Fault {
  std::string message;
  std::uint64_t position = 0;  // in the fault log's journal
  std::uint64_t thread = 0;    // that queued it; 0 for a deputy
  FaultList copies{};          // those whose bad data the download took
  bool is_of_index = true;
  bool is_reported = false;

  bool is_on_host() const { return !copies.empty(); }
};

/// The device memory whose contents depend on faults.
///
/// What a gather made up, and all that is computed from it, is bad for good. Memory that was only updated, as a table
/// or a model's weights are, is bad until its fault has been reported, so that a program can go on with it.
class BadData {
 public:
  struct Cause {
    std::shared_ptr<Fault> fault;
    bool is_lasting = false;
  };

  bool empty() const { return marks_.empty(); }

  /// Spreads the faults of what a command reads, and its `own` if it has one, to what it writes.
  void follow(std::span<const Access> command, const Cause& own);

  void release(const Access& block);

  FaultList faults_in(const Access& range) const;
  bool holds(const Fault& fault) const;

  /// Marks them as reported, with the others that have met them in some memory.
  void report(const FaultList& faults);

 private:
  struct Mark {
    Access range;
    Cause cause;
  };

  std::vector<Cause> causes_of(std::span<const Access> command) const;
  void overwrite(const Access& range, std::span<const Cause> causes);
  void add(const Access& range, const Cause& cause);

  std::vector<Mark> marks_;
};

}  // namespace vktune
