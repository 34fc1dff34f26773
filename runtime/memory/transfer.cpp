// The members of Engine that move bytes between the host and the device.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "runtime/engine.hpp"
#include "support/arithmetic.hpp"
#include "support/clock.hpp"
#include "support/fail.hpp"
#include "support/thread_pool.hpp"

namespace vktune {
namespace {

// Up to this size, an upload travels with the batch's arguments and needs no allocation.
constexpr std::uint64_t kSmallUploadBytes = 16 * kKiB;

/// A large transfer goes in pieces, so that the host copies one while the device copies another. Only the first or the
/// last has nothing to overlap with, so there are at least four where that is worth their submits.
std::uint64_t piece_bytes(std::uint64_t bytes) {
  return std::clamp(round_up(bytes / 4, kMiB), kMiB, 8 * kMiB);
}

/// One core copies at a fraction of the rate of a fast bus, so a few share the work.
void copy_on_host(void* target, const void* source, std::uint64_t bytes) {
  constexpr std::uint64_t kLeastShare = 512 * kKiB;  // worth waking a thread for
  static const std::uint64_t kThreads = std::clamp(core_count() / 2, 1U, 4U);
  const std::uint64_t threads = std::clamp<std::uint64_t>(bytes / kLeastShare, 1, kThreads);
  const std::uint64_t share = round_up(ceil_div(bytes, threads), 4 * kKiB);
  const auto copy_from = [=](std::uint64_t first) {
    std::memcpy(static_cast<std::byte*>(target) + first, static_cast<const std::byte*>(source) + first,
                std::min(share, bytes - first));
  };
  // They must have finished before the caller goes on, even if it does so by an exception.
  struct Helpers {
    ~Helpers() {
      for (std::size_t i = 0; i < count; ++i) copies.at(i).wait();
    }
    std::array<std::shared_future<void>, 3> copies{};
    std::size_t count = 0;
  } helpers;
  for (std::uint64_t first = share; first < bytes; first += share, ++helpers.count) {
    static auto* const kPool = new ThreadPool(static_cast<unsigned>(kThreads - 1));  // a forked child could not join it
    helpers.copies.at(helpers.count) = kPool->submit([=] { copy_from(first); });
  }
  copy_from(0);
}

std::uint64_t words_around(Span source, std::uint64_t bytes) {
  return ceil_div<std::uint64_t>((source.address() % 4) + bytes, 4);
}

}  // namespace

struct HostBuffer::State {
  std::shared_ptr<Engine> engine;
  std::shared_ptr<const Allocation> memory;  // queued copies share it
};

void* HostBuffer::data() const {
  return state_ ? state_->memory->mapped() : nullptr;
}

std::uint64_t HostBuffer::size() const {
  return state_ ? state_->memory->size() : 0;
}

std::shared_ptr<Allocation> Engine::allocate_staging(std::uint64_t bytes) {
  return with_room([&] { return std::make_shared<Allocation>(context(), bytes, MemoryUse::staging); },
                   [&] { empty_cache(); });
}

HostBuffer Engine::allocate_host(std::uint64_t bytes) {
  check_not_forked();
  HostBuffer buffer;
  if (bytes == 0) return buffer;
  if (bytes > info().max_buffer_bytes)
    fail<OutOfMemoryError>("cannot pin {} bytes; a buffer holds at most {}", bytes, info().max_buffer_bytes);
  buffer.state_ =
      share_until_fork(new const HostBuffer::State{.engine = shared_from_this(), .memory = allocate_staging(bytes)});
  return buffer;
}

void Engine::transfer(Span span, const HostBuffer& host, std::uint64_t offset, bool is_upload) {
  check_span(span, span.size(), "the span");
  if (offset > host.size() || span.size() > host.size() - offset)
    fail<InputError>("{} bytes at offset {} do not fit in a host buffer of {}", span.size(), offset, host.size());
  if (span.size() == 0) return;
  if (host.state_->engine.get() != this) fail<InputError>("the host buffer belongs to another Device");
  const Region own{.allocation = host.state_->memory.get(), .offset = offset};
  make_room();
  const auto held = lock();
  backlog_.in_turn([this, memory = host.state_->memory] { stream_.retain(memory, 0); }, is_upload ? span.size() : 0);
  queue_copy(is_upload ? region(span) : own, is_upload ? own : region(span), span.size());
  if (is_upload) note_command(std::array{access(span, span.size(), /*is_write=*/true)});
  if (!is_upload) faults_.note_unawaited_download(access(span, span.size()));
  backlog_.play();
  stream_.submit();  // so that it overlaps what the host does next
}

void Engine::upload(Span target, const void* source, std::uint64_t bytes) {
  check_not_forked();
  check_span(target, bytes, "upload: the target");
  if (bytes > 0 && bytes <= kSmallUploadBytes) {
    make_room();
    const auto held = lock();
    if (backlog_.empty()) {
      const Region place = region(target);
      const auto stash = [&] { return stream_.stash({static_cast<const std::byte*>(source), bytes}); };
      stream_.copy(place, with_room(stash, [&] { pool_.free_idle_blocks(); }), bytes);
      note_command(std::array{access(target, bytes, /*is_write=*/true)});
      return;
    }
  }
  const std::uint64_t piece = piece_bytes(bytes);
  for (std::uint64_t done = 0; done < bytes; done += piece) {
    const std::uint64_t size = std::min(piece, bytes - done);
    wait_for_room();
    // The mailbox keeps a block of this kind of memory pinned and mapped, so a few pieces cost the driver nothing.
    const auto staging = allocate_staging(size);
    copy_on_host(staging->mapped(), static_cast<const std::byte*>(source) + done, size);
    const auto held = lock();
    queue_copy(region(target, done), {.allocation = staging.get()}, size);
    backlog_.in_turn([=, this] { stream_.retain(staging, size); }, size);
    note_command(std::array{access(target.subspan(done), size, /*is_write=*/true)});
    backlog_.play();
    if (piece >= bytes) return;
    stream_.submit();
    stream_.retire_finished_batches();  // so that the next piece takes the memory of an earlier one
  }
}

Call Engine::mail_call() {
  return {.problem = nullptr,
          .variables = {{"WORDS", kMailWords}},
          .operands = {{.name = "source", .bytes = kMostMailBytes},
                       {.name = "mailbox", .bytes = 8 * kMailWords, .is_output = true}},
          .scalars = {{"words", 0}},
          .kernel = "host/mail"};
}

/// Mail arrives before its batch is seen to finish, so a batch of mail alone must not count as work.
void Engine::note_work() {
  if (stream_.current_ticket() != mail_ticket_) work_ticket_ = stream_.current_ticket();
}

bool Engine::read_in_place(void* target, Span source, std::uint64_t bytes) {
  note_work();
  const Region place = region(source);
  if (place.allocation->mapped() == nullptr || stream_.finished_ticket() < work_ticket_) return false;
  place.allocation->read(target, bytes, place.offset);
  return true;
}

void Engine::download_small(const Executable& courier, void* target, Span source, std::uint64_t bytes) {
  check_span(source, bytes, "download: the source");
  // Its taker may be in a long wait, and a wait for a lock could not be interrupted.
  if (is_mailbox_taken_.test_and_set(std::memory_order_acquire)) {
    download(target, source, bytes);
    return;
  }
  const std::unique_ptr<std::atomic_flag, void (*)(std::atomic_flag*)> turn(
      &is_mailbox_taken_, [](std::atomic_flag* flag) { flag->clear(std::memory_order_release); });
  if (is_mail_due_) wait(mail_ticket_);  // its reader was interrupted, and it must not pass for this one
  is_mail_due_ = false;
  auto held = lock();
  clear_backlog();
  const auto reading = faults_.note_download(access(source, bytes));
  if (!read_in_place(target, source, bytes)) {
    send_mail(courier, source, bytes);
    held.unlock();
    receive_mail(target, source, bytes);
    if (reading) held.lock();
  }
  if (reading) faults_.check_download(*reading);
}

void Engine::send_mail(const Executable& courier, Span source, std::uint64_t bytes) {
  const std::uint64_t words = words_around(source, bytes);
  std::fill_n(static_cast<std::uint64_t*>(mailbox_.mapped()), words, 0);
  is_mail_due_ = true;
  stream_.fence();
  const std::array addresses = {region(source).address(), mailbox_.address()};
  courier.record(stream_, addresses, std::array<Scalar, 1>{static_cast<std::int64_t>(words)}, scratch_);
  mail_ticket_ = stream_.submit_to_wait();
  stream_.retire_finished_batches();  // while the GPU works
}

void Engine::receive_mail(void* target, Span source, std::uint64_t bytes) {
  constexpr std::uint64_t kMarks = 0xf0f0f0f0f0f0f0f0;
  auto* const slots = static_cast<std::uint64_t*>(mailbox_.mapped());
  // A CPU driver needs the core.
  const Clock::time_point give_up = seconds_from_now(info().kind == DeviceKind::cpu ? 20e-6 : 5e-3);
  std::array<std::uint32_t, kMailWords> received{};
  for (std::uint64_t word = 0; word < words_around(source, bytes); ++word) {
    const std::atomic_ref slot(slots[word]);
    while ((slot.load() & kMarks) != kMarks) {
      if (Clock::now() < give_up) continue;
      wait(mail_ticket_);  // only then is it sure to be seen
      break;
    }
    const std::uint64_t bits = slot.load() & ~kMarks;
    received.at(word) = static_cast<std::uint32_t>(bits | (bits >> 28U));
  }
  is_mail_due_ = false;
  std::memcpy(target, std::as_bytes(std::span(received)).subspan(source.address() % 4).data(), bytes);
}

void Engine::download(void* target, Span source, std::uint64_t bytes) {
  check_not_forked();
  check_span(source, bytes, "download: the source");
  if (bytes == 0) return;
  const std::uint64_t piece = piece_bytes(bytes);
  // The device fills one half while the host empties the other.
  const auto staging = allocate_staging(std::min(2 * piece, bytes));
  std::shared_ptr<FaultLog::Reading> reading;
  const auto request = [&](std::uint64_t first) {
    const auto held = lock();
    clear_backlog();
    stream_.copy({.allocation = staging.get(), .offset = first % (2 * piece)}, region(source, first),
                 std::min(piece, bytes - first));
    stream_.retain(staging, 0);  // the wait may be interrupted
    if (first == 0) reading = faults_.note_download(access(source, bytes));
    return stream_.submit_to_wait();
  };
  Stream::Ticket next = request(0);
  for (std::uint64_t done = 0; done < bytes; done += piece) {
    wait(std::exchange(next, done + piece < bytes ? request(done + piece) : 0));
    copy_on_host(static_cast<std::byte*>(target) + done,
                 static_cast<std::byte*>(staging->mapped()) + (done % (2 * piece)), std::min(piece, bytes - done));
  }
  const auto held = lock();
  stream_.retire_finished_batches();  // which frees the staging
  if (reading) faults_.check_download(*reading);
}

}  // namespace vktune
