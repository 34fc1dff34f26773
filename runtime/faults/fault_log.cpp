#include "runtime/faults/fault_log.hpp"

#include <algorithm>
#include <atomic>

#include "runtime/caller.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

struct FaultSlot {
  std::uint32_t is_claimed;
  std::int64_t position;
  std::int64_t size;
};

constexpr std::int64_t kCodeOfReplay = std::int64_t{1} << 30;

/// Unlike a thread's id, it is never reused.
std::uint64_t thread_number() {
  static std::atomic<std::uint64_t> last = 0;
  thread_local const std::uint64_t kOwn = ++last;
  return kOwn;
}

std::uint64_t queuing_thread() {
  return is_deputy() ? 0 : thread_number();
}

thread_local bool has_unawaited_download = false;

}  // namespace

FaultLog::FaultLog(const Context& context) : memory_(context, (kSlots + 1) * sizeof(FaultSlot), MemoryUse::staging) {
  std::fill_n(static_cast<FaultSlot*>(memory_.mapped()), kSlots + 1, FaultSlot{});
}

std::int64_t FaultLog::label_of(std::string_view name, bool is_gather) {
  constexpr std::size_t kMostNames = 1024;
  const std::scoped_lock held(names_mutex_);
  const auto index = static_cast<std::size_t>(std::ranges::find(names_, name) - names_.begin()) % kMostNames;
  if (index == names_.size()) names_.emplace_back(name);
  return (2 * static_cast<std::int64_t>(index + 1)) + (is_gather ? 1 : 0);
}

std::int64_t FaultLog::next_code(const Footprint& replay) {
  return kCodeOfReplay + replay.lookups + 1;
}

FaultLog::Point FaultLog::now() const {
  return {.position = first_position_ + journal_.size(), .thread = thread_number()};
}

void FaultLog::append(Entry entry, std::span<const Access> accesses) {
  entry.command.accesses = accesses.size();
  accesses_.insert(accesses_.end(), accesses.begin(), accesses.end());
  journal_.push_back(std::move(entry));
}

void FaultLog::note_command(std::span<const Access> accesses, std::int64_t label, std::uint64_t ticket) {
  if (label != 0) {
    append({.command = {.label = label}, .ticket = ticket, .thread = queuing_thread()}, accesses);
    ++unchecked_;
  } else if (is_watching()) {
    append({}, accesses);
  }
}

void FaultLog::note_held_launch(std::span<const Access> accesses, std::int64_t label, std::uint64_t ticket,
                                std::shared_ptr<const std::string> failure) {
  append({.command = {.label = label}, .ticket = ticket, .thread = queuing_thread(), .failure = std::move(failure)},
         accesses);
  if (label != 0) ++unchecked_;
  ++held_launches_;
}

void FaultLog::note_replay(std::shared_ptr<const Footprint> replay, std::uint64_t ticket) {
  const std::uint32_t lookups = replay->lookups;
  if (lookups == 0 && !is_watching()) return;
  append({.kind = Entry::Kind::replay,
          .ticket = lookups > 0 ? ticket : 0,
          .thread = queuing_thread(),
          .replay = std::move(replay)},
         {});
  unchecked_ += lookups;
}

void FaultLog::note_release(const Access& block) {
  if (is_watching()) append({.kind = Entry::Kind::release}, {&block, 1});
}

void FaultLog::note_unawaited_download(const Access& source) {
  has_unawaited_download = true;
  if (is_watching()) append({.kind = Entry::Kind::unawaited_download, .thread = queuing_thread()}, {&source, 1});
}

std::shared_ptr<FaultLog::Reading> FaultLog::note_download(const Access& source) {
  if (!is_watching() && due_.empty()) return nullptr;
  auto reading = std::make_shared<Reading>(Reading{.point = now()});
  append({.kind = Entry::Kind::download, .reading = reading}, {&source, 1});
  return reading;
}

/// Up to the first lookup that may not have run.
void FaultLog::follow(std::uint64_t finished_position, std::uint64_t finished_ticket) {
  auto entry = journal_.begin();
  auto accesses = accesses_.begin();
  for (; entry != journal_.end(); ++entry, ++first_position_) {
    if (entry->ticket > finished_ticket && first_position_ >= finished_position) break;
    if (entry->ticket != 0 || !bad_.empty()) follow_entry(*entry, {accesses, entry->command.accesses});
    accesses += static_cast<std::ptrdiff_t>(entry->command.accesses);
  }
  journal_.erase(journal_.begin(), entry);
  accesses_.erase(accesses_.begin(), accesses);
  long_size_ = (2 * journal_.size()) + 256;
}

void FaultLog::follow_entry(const Entry& entry, std::span<const Access> accesses) {
  switch (entry.kind) {
    case Entry::Kind::command:
      follow_command(accesses, entry.command.label, entry.thread);
      if (entry.failure) follow_held_launch(entry, accesses);
      break;
    case Entry::Kind::replay:
      for (std::size_t first = 0; const auto& [count, label] : entry.replay->commands) {
        if (label != 0 || !bad_.empty())
          follow_command(std::span(entry.replay->accesses).subspan(first, count), label, entry.thread);
        first += count;
      }
      break;
    case Entry::Kind::release:
      bad_.release(accesses.front());
      break;
    case Entry::Kind::download:
      entry.reading->faults = bad_.faults_in(accesses.front());
      break;
    case Entry::Kind::unawaited_download:
      follow_unawaited_download(accesses.front(), entry.thread);
      break;
  }
}

void FaultLog::follow_command(std::span<const Access> accesses, std::int64_t label, std::uint64_t thread) {
  BadData::Cause own{.fault = nullptr, .is_lasting = label % 2 == 1};
  if (label != 0) {
    FaultSlot& slot = static_cast<FaultSlot*>(memory_.mapped())[first_slot_ + 1];
    first_slot_ = (first_slot_ + 1) % kSlots;
    --unchecked_;
    if (std::atomic_ref(slot.is_claimed).load() != 0) {
      const std::scoped_lock held(names_mutex_);
      const std::string& name = names_.at(static_cast<std::size_t>(label / 2) - 1);
      own.fault = due_.emplace_back(std::make_shared<Fault>(
          Fault{.message = fmt::format("{}: index {} is out of bounds for size {}", name, slot.position, slot.size),
                .position = first_position_,
                .thread = thread}));
      slot = {};
    }
  }
  if (own.fault || !bad_.empty()) bad_.follow(accesses, own);
}

/// Those of a thread that one failure kept from running share a fault, so that one error stands for them all.
void FaultLog::follow_held_launch(const Entry& entry, std::span<const Access> accesses) {
  --held_launches_;
  if (entry.failure->empty()) return;
  auto known = std::ranges::find_if(
      due_, [&](const auto& fault) { return fault->thread == entry.thread && fault->message == *entry.failure; });
  if (known == due_.end()) {
    const Fault fault{
        .message = *entry.failure, .position = first_position_, .thread = entry.thread, .is_of_index = false};
    known = due_.insert(known, std::make_shared<Fault>(fault));
  }
  bad_.follow(accesses, {.fault = *known, .is_lasting = true});
}

/// Nothing sees the host read its copy, so the wait for it must throw.
void FaultLog::follow_unawaited_download(const Access& source, std::uint64_t thread) {
  const FaultList faults = bad_.faults_in(source);
  if (faults.empty()) return;
  std::erase_if(due_, [&](const auto& fault) { return std::ranges::count(faults, fault) > 0; });
  due_.push_back(std::make_shared<Fault>(Fault{.message = faults.front()->message,
                                               .position = first_position_,
                                               .thread = thread,
                                               .copies = faults,
                                               .is_of_index = faults.front()->is_of_index}));
}

template <typename Predicate>
void FaultLog::raise_if_due(const Point& point, const Predicate& concerns_caller) {
  const auto found = std::ranges::find_if(
      due_, [&](const auto& fault) { return fault->position < point.position && concerns_caller(*fault); });
  if (found == due_.end()) return;
  FaultList faults = {*found};
  std::ranges::copy((*found)->copies, std::back_inserter(faults));
  raise(faults, point, /*is_read=*/(*found)->is_on_host() && (*found)->thread == point.thread);
}

void FaultLog::raise(const FaultList& faults, const Point& point, bool is_read) {
  const Fault& first = *faults.front();
  const std::uint64_t caller = thread_number();
  bad_.report(faults);
  // One error stands for all of the caller's so far. A thread still hears of its own if another only waited.
  const bool is_callers = first.thread == caller || first.thread == 0;
  std::erase_if(due_, [&](const auto& fault) {
    if (fault->position < point.position && (fault->thread == caller || (fault->thread == 0 && is_callers)))
      return true;
    return fault->is_reported && (is_read || fault->thread == 0);
  });
  if (first.is_of_index) throw IndexError(first.message);
  throw Error(first.message);
}

void FaultLog::check_download(const Reading& reading) {
  follow(reading.point.position, 0);
  if (!reading.faults.empty()) raise(reading.faults, reading.point, /*is_read=*/true);
  // With no result left to read, there will be no better time.
  raise_if_due(reading.point,
               [&](const Fault& fault) { return fault.thread == thread_number() && !bad_.holds(fault); });
}

void FaultLog::check_wait(const Point& point, Report report) {
  follow(point.position, 0);
  if (report == Report::none) return;
  const bool awaits_own_download = std::exchange(has_unawaited_download, false);
  raise_if_due(point, [&](const Fault& fault) {
    if (fault.thread == thread_number() || (fault.is_on_host() && fault.thread == point.thread)) return true;
    if (fault.is_reported) return false;
    if (report == Report::all || fault.thread == 0) return true;
    return fault.is_on_host() ? !awaits_own_download : !bad_.holds(fault);
  });
}

void FaultLog::check_unawaited_downloads(const Point& point) {
  follow(point.position, 0);
  raise_if_due(point, [&](const Fault& fault) {
    return fault.is_on_host() && (fault.thread == point.thread || fault.thread == thread_number());
  });
}

}  // namespace vktune
