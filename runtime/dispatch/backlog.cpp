#include "runtime/dispatch/backlog.hpp"

#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

// Room for some steps of a large model, with their inputs.
constexpr std::size_t kMostHeldCommands = 32768;
constexpr std::uint64_t kMostHeldStagingBytes = 256 * kMiB;

}  // namespace

std::shared_ptr<const std::string> Backlog::add(const Executable& executable, std::span<const std::uint64_t> addresses,
                                                std::span<const Scalar> scalars) {
  auto failure = std::make_shared<std::string>();
  if (empty()) stream_->hold_ticket();
  append({.executable = executable.shared_from_this(),
          .addresses = {addresses.begin(), addresses.end()},
          .scalars = {scalars.begin(), scalars.end()},
          .failure = failure},
         0);
  return failure;
}

void Backlog::append(Entry entry, std::uint64_t staging_bytes) {
  entries_.push_back(std::move(entry));
  staging_bytes_ += staging_bytes;
  is_full_ = ++commands_ >= kMostHeldCommands || staging_bytes_ >= kMostHeldStagingBytes;
}

bool Backlog::is_ready(const Entry& entry) const {
  return entry.command || has_failed() || !entry.executable->is_promise() || is_done(entry.executable->future());
}

void Backlog::play() {
  if (empty() || !is_ready(entries_.front())) return;
  const auto finish = [&] {
    if (!empty()) {
      stream_->submit();
      return;
    }
    commands_ = 0;
    staging_bytes_ = 0;
    is_full_ = false;
    spare_workspace_ = nullptr;
    stream_->release_ticket();
  };
  try {
    while (!empty() && is_ready(entries_.front())) {
      Entry entry = std::move(entries_.front());
      entries_.pop_front();
      entry.command ? entry.command() : launch(entry);
    }
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

void Backlog::launch(Entry& entry) {
  try {
    if (!has_failed()) {
      const Executable& given = *entry.executable;
      const Executable& built = given.is_promise() ? *given.future().get() : given;
      if (built.workspace_bytes() > given.workspace_bytes())
        entry.addresses[built.operands().size()] = spare_workspace(built.workspace_bytes());
      built.count_call();
      built.record(*stream_, entry.addresses, entry.scalars, scratch_);
    }
  } catch (const std::exception& error) {
    failure_ = fmt::format("an earlier operation did not run, nor did those after it: {}", error.what());
    has_failed_ = true;
  }
  *entry.failure = failure_;
}

/// For a config that took the first choice's place. The pool cannot serve: what is idle there by now may still be read
/// by later entries.
std::uint64_t Backlog::spare_workspace(std::uint64_t bytes) {
  if (!spare_workspace_ || spare_workspace_->size() < bytes + kBufferAlignment)
    spare_workspace_ = std::make_shared<Allocation>(*context_, bytes + kBufferAlignment, MemoryUse::device);
  stream_->retain(spare_workspace_, 0);
  return spare_workspace_->address();
}

bool Backlog::take_failure() {
  failure_.clear();
  return has_failed_.exchange(false);
}

}  // namespace vktune
