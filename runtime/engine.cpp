#include "runtime/engine.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "runtime/dispatch/tape.hpp"
#include "support/clock.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

// No CPU maps an address with this bit alone among its upper ones.
constexpr std::uint64_t kGuardTag = std::uint64_t{1} << 55U;

constexpr double kPollSeconds = 2e-3;
constexpr std::uint64_t kSlicesToNudge = 64;  // about 3 s, and then whenever the wait has doubled

/// Gives up a lock while it lives.
class Unlocked {
 public:
  explicit Unlocked(std::mutex& mutex) : mutex_(&mutex) { mutex_->unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { mutex_->lock(); }

 private:
  std::mutex* mutex_;
};

}  // namespace

int& Backstage::depth() {
  thread_local int entered = 0;
  return entered;
}

EngineOptions EngineOptions::from_environment() {
  return {.stream = {.always_barrier = environment_flag("VKTUNE_ALWAYS_BARRIER")},
          .guard_addresses = environment_flag("VKTUNE_GUARD_ADDRESSES")};
}

std::shared_ptr<Engine> Engine::open(int index, const EngineOptions& options) {
  return share_until_fork(new Engine(std::make_shared<Shared>(index), options));
}

std::shared_ptr<Engine> Engine::open_aside() const {
  auto aside =
      share_until_fork(new Engine(shared_, {.stream = stream_.options(), .guard_addresses = address_tag_ != 0}));
  aside->info_ = info_;
  aside->is_aside_ = true;
  return aside;
}

Engine::Engine(std::shared_ptr<Shared> shared, const EngineOptions& options)
    : address_tag_(options.guard_addresses ? kGuardTag : 0),
      shared_(std::move(shared)),
      info_(context().info()),
      mailbox_(context(), 8 * kMailWords, MemoryUse::staging),
      faults_(context()),
      pool_(
          context(), [this] { drain(); }, [this] { return !backlog_.empty(); }),
      backlog_(context(), stream_),
      stream_(context(), options.stream) {
  constexpr std::uint64_t kBytes = (4 * kCounters) + kZeroBytes;
  arrival_counters_ = Span(this, pool_.acquire(kBytes) ^ address_tag_, kBytes);
  fill(arrival_counters_, 0);
}

void Engine::check_not_forked() const {
  if (fork_guard_.forked())
    fail("the device was opened before this process forked, and cannot be used in the child; spawn it instead");
}

std::unique_lock<std::mutex> Engine::lock() {
  check_not_forked();
  return std::unique_lock(mutex_);
}

void Engine::wait(Stream::Ticket ticket) {
  // Waking from the driver's sleep can take longer than the work. A CPU driver needs the core, and a full queue hides
  // it.
  if (info().kind != DeviceKind::cpu && stream_.excess_ticket() == 0) {
    const Clock::time_point give_up = seconds_from_now(kPollSeconds);
    while (stream_.finished_ticket() < ticket && Clock::now() < give_up) continue;
  }
  std::uint64_t slices = 0;
  wait_interruptibly([&](std::chrono::nanoseconds limit) {
    // A driver that has dropped the device's work may say so only after another submit, and else lets a wait go on.
    ++slices;
    if (slices >= kSlicesToNudge && std::has_single_bit(slices)) {
      const auto held = lock();
      stream_.fence();
      stream_.submit();
    }
    return stream_.wait(ticket, limit);
  });
}

void Engine::wait_for_room() {
  check_not_forked();
  if (backlog_.is_full()) submit_all();
  const Stream::Ticket ticket = stream_.excess_ticket();
  if (ticket == 0) return;
  wait(ticket);
  const auto held = lock();
  stream_.retire_finished_batches();
}

/// A deputy leaves that to the thread that it works for, which would else hear of it twice.
void Engine::report_failure() {
  if (is_deputy()) return;
  auto held = lock();
  clear_backlog();
  if (!backlog_.take_failure()) return;
  held.unlock();
  synchronize(Report::all);
}

void Engine::clear_backlog() {
  for (backlog_.play(); !backlog_.empty(); backlog_.play()) {
    const Executable::Future awaited = backlog_.awaited();
    const Unlocked unlocked(mutex_);
    compile_notice_.wait([&](auto limit) { return is_done(awaited, limit); });
  }
}

void Engine::drain() {
  clear_backlog();
  const Stream::Ticket ticket = stream_.submit_to_wait();
  {
    const Unlocked unlocked(mutex_);
    wait(ticket);
  }
  clear_backlog();  // other threads may have queued more
  stream_.drain();
}

Buffer Engine::allocate(std::uint64_t bytes) {
  const auto held = lock();
  if (bytes == 0) return {};
  shorten_fault_log();
  const Tape* const open = tape();
  const std::uint64_t address = open != nullptr ? arenas_.acquire(open->claim(), bytes) : pool_.acquire(bytes);
  return {shared_from_this(), Span(this, address ^ address_tag_, bytes)};
}

Buffer Engine::allocate_shared(std::uint64_t bytes, std::optional<int> descriptor) {
  const auto held = lock();
  if (bytes == 0 || bytes > info().max_buffer_bytes)
    fail<InputError>("a shared buffer has from 1 to {} bytes, not {}", info().max_buffer_bytes, bytes);
  return {shared_from_this(), Span(this, pool_.acquire_shared(bytes, descriptor) ^ address_tag_, bytes)};
}

std::optional<int> Engine::share(Span span) {
  check_span(span, 1, "share: the span");
  const auto held = lock();
  const Allocation& block = *region(span).allocation;
  return block.is_shared() ? std::optional(block.share()) : std::nullopt;
}

void Engine::release(Span span) {
  if (fork_guard_.forked()) return;
  const std::scoped_lock held(mutex_);
  arenas_.release(span.address() ^ address_tag_, span.size());
  faults_.note_release(access(span, span.size()));
}

void Engine::check_span(Span span, std::uint64_t bytes, std::string_view name) const {
  if (span.size() < bytes) fail<InputError>("{} needs {} bytes, but its span has {}", name, bytes, span.size());
  if (bytes > 0 && span.owner_ != this) fail<InputError>("{} belongs to another Device", name);
}

MemoryUsage Engine::memory() {
  const auto held = lock();
  const std::uint64_t reserved = pool_.reserved_bytes();
  const std::uint64_t unreserved = info().memory_bytes - std::min(reserved, info().memory_bytes);
  return {.reserved_bytes = reserved,
          .peak_reserved_bytes = pool_.peak_reserved_bytes(),
          .free_bytes = std::min(context().physical().free_memory_bytes().value_or(unreserved), unreserved)};
}

void Engine::reset_peak_memory() {
  const auto held = lock();
  pool_.reset_peak();
}

void Engine::empty_cache() {
  const auto held = lock();
  pool_.free_idle_blocks();
}

void Engine::queue_copy(Region target, Region source, std::uint64_t bytes) {
  backlog_.in_turn([=, this] { stream_.copy(target, source, bytes); });
}

void Engine::set_memory_limit(std::optional<std::uint64_t> bytes) {
  const auto held = lock();
  pool_.set_limit(bytes);
}

void Engine::copy(Span target, Span source) {
  check_span(source, source.size(), "copy: the source");
  check_span(target, source.size(), "copy: the target");
  const auto held = lock();
  if (source.size() == 0) return;
  queue_copy(region(target), region(source), source.size());
  note_command(std::array{access(source, source.size()), access(target, source.size(), /*is_write=*/true)});
}

void Engine::fill(Span target, std::uint32_t word) {
  check_span(target, target.size(), "fill: the target");
  const auto held = lock();
  if (target.size() == 0) return;
  backlog_.in_turn([=, this, place = region(target)] { stream_.fill(place, target.size(), word); });
  note_command(std::array{access(target, target.size(), /*is_write=*/true)});
}

std::shared_ptr<const Executable> Engine::prepare(const Plan& plan, const Call& call, const Config& config,
                                                  std::shared_ptr<CallCounter> calls) {
  check_not_forked();
  auto executable =
      std::make_shared<const Executable>(plan, call, info(), pipelines(),
                                         Executable::Origin{.kernel = config.kernel->name,
                                                            .problem = call.problem ? call.problem->key() : "",
                                                            .calls = std::move(calls)});
  if (is_aside_) {
    const auto held = lock();
    prepared_aside_.push_back(executable);
  }
  return executable;
}

void Engine::gather_addresses(const Executable& executable, std::span<const Span> operands, Span workspace) {
  std::uint64_t workspace_address = workspace.address() ^ address_tag_;
  if (workspace.size() == 0 && executable.workspace_bytes() > 0) {
    workspace_address = pool_.acquire(executable.workspace_bytes());
    // Nothing else is recorded before this work, so the block can go back to the pool at once.
    pool_.release(workspace_address, executable.workspace_bytes());
  }
  addresses_.clear();
  for (const Span& operand : operands) addresses_.push_back(operand.address() ^ address_tag_);
  addresses_.push_back(workspace_address);
  addresses_.push_back(arrival_counters_.address() ^ address_tag_);
}

std::int64_t Engine::label_of(std::span<const Span> operands, std::span<const Scalar> scalars) const {
  const bool is_lookup = !operands.empty() && operands.back().address() == fault_span().address();
  return is_lookup ? std::get<std::int64_t>(scalars.front()) : 0;
}

void Engine::append_accesses(std::vector<Access>& accesses, const Executable& executable,
                             std::span<const Span> operands) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = executable.operands()[i];
    if (operand.bytes > 0) accesses.push_back(access(operands[i], operand.bytes, operand.is_output));
  }
}

void Engine::make_fault_slots(std::uint32_t lookups) {
  if (faults_.has_slots_for(lookups)) return;
  faults_.catch_up(stream_.finished_ticket());
  if (faults_.has_slots_for(lookups)) return;
  drain();
  faults_.catch_up(stream_.finished_ticket());
}

void Engine::shorten_fault_log() {
  if (faults_.is_long()) faults_.catch_up(stream_.finished_ticket());
}

void Engine::note_command(std::span<const Access> accesses, std::int64_t label) {
  faults_.note_command(accesses, label, stream_.current_ticket());
  shorten_fault_log();
}

void Engine::run(const Executable& executable, std::span<const Span> operands, std::span<const Scalar> scalars,
                 Span workspace) {
  if (workspace.size() > 0) check_span(workspace, executable.workspace_bytes(), "the workspace");
  const std::int64_t label = label_of(operands, scalars);
  const auto held = lock();
  if (label != 0) make_fault_slots(1);
  const bool is_traced = trace_ && !Backstage::is_entered() && !executable.is_promise();
  if (is_traced) clear_backlog();
  gather_addresses(executable, operands, workspace);
  const std::array<Scalar, 1> code = {faults_.next_code()};
  if (label != 0) scalars = code;
  if (backlog_.must_take(executable)) [[unlikely]] {
    auto failure = backlog_.add(executable, addresses_, scalars);
    scratch_.accesses.clear();
    append_accesses(scratch_.accesses, executable, operands);
    faults_.note_held_launch(scratch_.accesses, label, stream_.current_ticket(), std::move(failure));
    backlog_.play();
    return;
  }
  executable.count_call();
  const Stamp start = is_traced ? stamp() : Stamp();
  executable.record(stream_, addresses_, scalars, scratch_);
  if (label != 0 || faults_.is_watching()) {
    scratch_.accesses.clear();
    append_accesses(scratch_.accesses, executable, operands);
    note_command(scratch_.accesses, label);
  }
  if (is_traced) trace(executable, start);
}

std::shared_ptr<Replay> Engine::start_replay() const {
  return std::make_shared<Replay>(Replay{.commands = {context(), stream_.options().always_barrier}});
}

void Engine::add_to_replay(Replay& replay, std::shared_ptr<const Executable> executable, std::span<const Span> operands,
                           std::span<const Scalar> scalars, Span workspace) {
  check_span(workspace, executable->workspace_bytes(), "the workspace");
  const std::int64_t label = label_of(operands, scalars);
  Footprint& footprint = replay.footprint;
  const auto held = lock();
  gather_addresses(*executable, operands, workspace);
  const std::array<Scalar, 1> code = {FaultLog::next_code(footprint)};
  executable->record(replay.commands, addresses_, label != 0 ? code : scalars, scratch_);
  const std::size_t first = footprint.accesses.size();
  append_accesses(footprint.accesses, *executable, operands);
  footprint.commands.push_back({.accesses = footprint.accesses.size() - first, .label = label});
  if (label != 0) ++footprint.lookups;
  replay.executables.push_back(std::move(executable));
}

void Engine::run(const std::shared_ptr<const Replay>& replay) {
  auto held = lock();
  clear_backlog();
  while (backlog_.take_failure()) {
    held.unlock();
    synchronize(Report::all);
    held.lock();
    clear_backlog();
  }
  if (replay->footprint.lookups > 0) {
    make_fault_slots(replay->footprint.lookups);
    stream_.fill({.allocation = &faults_.memory()}, sizeof(std::uint32_t), faults_.next_slot());
  }
  for (const auto& executable : replay->executables) executable->count_call();
  stream_.replay({replay, &replay->commands});
  faults_.note_replay({replay, &replay->footprint}, stream_.current_ticket());
  shorten_fault_log();
}

bool Engine::is_tracing() {
  const auto held = lock();
  return trace_.has_value();
}

void Engine::timestamp(Timestamps& timestamps) {
  const auto held = lock();
  clear_backlog();
  stream_.timestamp(timestamps);
}

void Engine::flush() {
  const auto held = lock();
  backlog_.play();
  stream_.submit();
}

void Engine::submit_all() {
  const auto held = lock();
  clear_backlog();
}

void Engine::synchronize(Report report) {
  auto held = lock();
  clear_backlog();
  const Stream::Ticket ticket = stream_.submit_to_wait();
  const FaultLog::Point point = faults_.now();
  held.unlock();
  wait(ticket);
  held.lock();
  faults_.check_wait(point, report);
}

void Engine::trim_pipelines(std::size_t limit) {
  const auto held = lock();
  drain();
  pipelines().trim(limit);
}

StreamCounters Engine::counters() {
  const auto held = lock();
  return stream_.counters();
}

}  // namespace vktune
