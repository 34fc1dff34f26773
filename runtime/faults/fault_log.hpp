#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/faults/bad_data.hpp"
#include "runtime/vulkan/allocation.hpp"
#include "vktune/event.hpp"

namespace vktune {

/// What a run of commands reads and writes.
struct Footprint {
  struct Command {
    std::size_t accesses = 0;  // how many of the list are its
    std::int64_t label = 0;    // if it is a lookup that reports
  };

  std::vector<Command> commands;
  std::vector<Access> accesses;
  std::uint32_t lookups = 0;
};

/// Brings a lookup's IndexError to whoever reads its results, and likewise the Error of a launch that did not run.
///
/// Each lookup gets the next slot of a ring in host memory, and reports a bad position there; see
/// templates/index/lookup.glsl. Until it has run, later commands go into a journal. That is thrown away if the slot
/// stays empty, and else followed to find the bad data. Only `label_of` is thread-safe.
class FaultLog {
 public:
  static constexpr std::uint32_t kSlots = 16384;

  /// A place in the journal, and the thread that was there.
  struct Point {
    std::uint64_t position = 0;
    std::uint64_t thread = 0;
  };

  struct Reading {
    Point point;
    FaultList faults{};
  };

  explicit FaultLog(const Context& context);

  /// Its first word must hold `next_slot` as a replay starts.
  const Allocation& memory() const { return memory_; }

  /// A number for a lookup's name, and for whether it makes up values.
  std::int64_t label_of(std::string_view name, bool is_gather);

  /// The kernel's argument, for the next lookup of the stream or of a replay.
  std::int64_t next_code() const { return next_slot() + 1; }
  static std::int64_t next_code(const Footprint& replay);
  std::uint32_t next_slot() const { return (first_slot_ + unchecked_) % kSlots; }
  bool has_slots_for(std::uint32_t lookups) const { return unchecked_ + lookups <= kSlots / 4 * 3; }

  /// If not, only a lookup need be noted.
  bool is_watching() const { return unchecked_ > 0 || held_launches_ > 0 || !bad_.empty(); }

  /// These note what has just been queued. A ticket is that of its submit.
  void note_command(std::span<const Access> accesses, std::int64_t label = 0, std::uint64_t ticket = 0);
  void note_held_launch(std::span<const Access> accesses, std::int64_t label, std::uint64_t ticket,
                        std::shared_ptr<const std::string> failure);
  void note_replay(std::shared_ptr<const Footprint> replay, std::uint64_t ticket);
  void note_release(const Access& block);
  void note_unawaited_download(const Access& source);

  /// Null if it cannot throw.
  std::shared_ptr<Reading> note_download(const Access& source);

  Point now() const;

  bool is_long() const { return journal_.size() >= long_size_; }
  void catch_up(std::uint64_t finished_ticket) { follow(0, finished_ticket); }

  /// These throw IndexError or Error. The commands before the point must have run.
  void check_download(const Reading& reading);
  void check_wait(const Point& point, Report report);
  void check_unawaited_downloads(const Point& point);

 private:
  struct Entry {
    enum class Kind : std::uint8_t { command, replay, release, download, unawaited_download };
    Kind kind = Kind::command;
    Footprint::Command command{};
    std::uint64_t ticket = 0;  // 0 unless it has lookups, or was held
    std::uint64_t thread = 0;
    std::shared_ptr<const Footprint> replay{};
    std::shared_ptr<Reading> reading{};
    std::shared_ptr<const std::string> failure{};  // as Backlog::add gives it
  };

  void append(Entry entry, std::span<const Access> accesses);
  void follow(std::uint64_t finished_position, std::uint64_t finished_ticket);
  void follow_entry(const Entry& entry, std::span<const Access> accesses);
  void follow_command(std::span<const Access> accesses, std::int64_t label, std::uint64_t thread);
  void follow_held_launch(const Entry& entry, std::span<const Access> accesses);
  void follow_unawaited_download(const Access& source, std::uint64_t thread);

  template <typename Predicate>
  void raise_if_due(const Point& point, const Predicate& concerns_caller);
  [[noreturn]] void raise(const FaultList& faults, const Point& point, bool is_read);

  Allocation memory_;
  std::mutex names_mutex_;
  std::vector<std::string> names_ = {"lookup"};

  std::uint32_t first_slot_ = 0;
  std::uint32_t unchecked_ = 0;  // the lookups in the journal
  std::size_t held_launches_ = 0;
  std::vector<Entry> journal_;
  std::vector<Access> accesses_;  // of its entries
  std::uint64_t first_position_ = 0;
  std::size_t long_size_ = 0;

  BadData bad_;
  FaultList due_;  // those that a wait may still have to report
};

}  // namespace vktune
