#include "runtime/engine.hpp"

#include <algorithm>

#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

// No CPU maps an address with this bit alone among its upper ones.
constexpr std::uint64_t kGuardTag = std::uint64_t{1} << 55U;

}  // namespace

EngineOptions EngineOptions::from_environment() {
  return {.stream = {.always_barrier = environment_flag("VKTUNE_ALWAYS_BARRIER")},
          .guard_addresses = environment_flag("VKTUNE_GUARD_ADDRESSES")};
}

std::shared_ptr<Engine> Engine::open(int index, const EngineOptions& options) {
  return share_until_fork(new Engine(index, options));
}

Engine::Engine(int index, const EngineOptions& options)
    : address_tag_(options.guard_addresses ? kGuardTag : 0),
      context_(index),
      pipelines_(context_),
      faults_(context_),
      mailbox_(context_, 8 * kMailWords, MemoryUse::download),
      pool_(context_, [this] { stream_.drain(); }),
      stream_(context_, options.stream) {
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

Buffer Engine::allocate(std::uint64_t bytes) {
  const auto held = lock();
  if (bytes == 0) return {};
  return {shared_from_this(), Span(this, pool_.acquire(bytes) ^ address_tag_, bytes)};
}

void Engine::release(Span span) {
  if (fork_guard_.forked()) return;
  const std::scoped_lock held(mutex_);
  pool_.release(span.address() ^ address_tag_);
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
          .free_bytes = std::min(context_.physical().free_memory_bytes().value_or(unreserved), unreserved)};
}

void Engine::reset_peak_memory() {
  const auto held = lock();
  pool_.reset_peak();
}

void Engine::empty_cache() {
  const auto held = lock();
  pool_.free_idle_blocks();
}

void Engine::copy(Span target, Span source) {
  check_span(source, source.size(), "copy: the source");
  check_span(target, source.size(), "copy: the target");
  const auto held = lock();
  if (source.size() > 0) stream_.copy(region(target), region(source), source.size());
}

void Engine::fill(Span target, std::uint32_t word) {
  check_span(target, target.size(), "fill: the target");
  const auto held = lock();
  if (target.size() > 0) stream_.fill(region(target), target.size(), word);
}

std::shared_ptr<const Executable> Engine::prepare(const SearchSpace& space, const Config& config,
                                                  std::shared_ptr<CallCounter> calls) {
  check_not_forked();
  const ProblemPtr& problem = space.call().problem;
  const Executable::Origin origin{
      .kernel = config.kernel->name, .problem = problem ? problem->key() : "", .calls = std::move(calls)};
  return std::make_shared<Executable>(space.plan(config), space.call(), info(), pipelines_, origin);
}

void Engine::check_operands(const Executable& executable, std::span<const Span> operands) const {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    check_span(operands[i], executable.operands()[i].bytes, executable.operands()[i].name);
  }
}

void Engine::gather_addresses(const Executable& executable, std::span<const Span> operands, Span workspace) {
  addresses_.clear();
  for (const Span& operand : operands) addresses_.push_back(operand.address() ^ address_tag_);
  if (workspace.size() > 0 || executable.workspace_bytes() == 0) {
    addresses_.push_back(workspace.address() ^ address_tag_);
  } else {
    // Nothing else is recorded before this work, so the block can go back to the pool at once.
    pool_.release(addresses_.emplace_back(pool_.acquire(executable.workspace_bytes())));
  }
  addresses_.push_back(arrival_counters_.address() ^ address_tag_);
}

void Engine::run(const Executable& executable, std::span<const Span> operands, std::span<const Scalar> scalars,
                 Span workspace) {
  if (workspace.size() > 0) check_span(workspace, executable.workspace_bytes(), "the workspace");
  const auto held = lock();
  gather_addresses(executable, operands, workspace);
  executable.count_call();
  const Stamp start = trace_ ? stamp() : Stamp();
  executable.record(stream_, addresses_, scalars, scratch_);
  if (trace_) trace(executable, start);
}

std::shared_ptr<Replay> Engine::start_replay() const {
  return std::make_shared<Replay>(Replay{.commands = {context_, stream_.options().always_barrier}});
}

void Engine::add_to_replay(Replay& replay, std::shared_ptr<const Executable> executable, std::span<const Span> operands,
                           std::span<const Scalar> scalars, Span workspace) {
  check_span(workspace, executable->workspace_bytes(), "the workspace");
  const auto held = lock();
  gather_addresses(*executable, operands, workspace);
  executable->record(replay.commands, addresses_, scalars, scratch_);
  replay.executables.push_back(std::move(executable));
}

void Engine::run(const std::shared_ptr<const Replay>& replay) {
  const auto held = lock();
  for (const auto& executable : replay->executables) executable->count_call();
  stream_.replay({replay, &replay->commands});
}

bool Engine::is_tracing() {
  const auto held = lock();
  return trace_.has_value();
}

void Engine::timestamp(Timestamps& timestamps) {
  const auto held = lock();
  stream_.timestamp(timestamps);
}

void Engine::flush() {
  const auto held = lock();
  stream_.submit();
}

void Engine::synchronize() {
  auto held = lock();
  const Stream::Ticket ticket = stream_.submit_to_wait();
  held.unlock();
  stream_.wait(ticket);
  faults_.raise();
}

void Engine::trim_pipelines(std::size_t limit) {
  const auto held = lock();
  stream_.drain();
  pipelines_.trim(limit);
}

StreamCounters Engine::counters() {
  const auto held = lock();
  return stream_.counters();
}

}  // namespace vktune
