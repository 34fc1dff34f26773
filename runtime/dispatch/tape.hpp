#pragma once

#include <functional>
#include <mutex>
#include <variant>
#include <vector>

#include "runtime/dispatch/submission.hpp"

namespace vktune {

/// The work of a `detail::Capture`. Launches become recorded commands, but for those that take a draw: these are queued
/// anew between the recordings.
class Tape {
 public:
  using Step = std::function<void()>;
  using Renew = std::function<Draw(const Draw&)>;

  /// The engine must outlive it. Throws InputError.
  Tape(Engine& engine, std::uint64_t arena);
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  const Arenas::Claim& claim() const { return claim_; }

  void add(const Submission::Launch& launch, Span workspace);
  void add(Step step);

  void finish();
  void replay(const Renew& renew) const;

 private:
  struct Launch : Submission::Launch {
    Span workspace;
  };

  using Entry = std::variant<Launch, Step>;

  void detach();
  void run(const Entry& entry, const Renew& renew) const;

  Engine* engine_;
  Arenas::Claim claim_;
  std::mutex adding_;
  std::vector<Entry> entries_;
  std::vector<std::variant<std::shared_ptr<const Replay>, const Entry*>> pieces_;
};

}  // namespace vktune
