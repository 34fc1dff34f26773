#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "generator/search_space.hpp"
#include "runtime/caller.hpp"
#include "runtime/dispatch/backlog.hpp"
#include "runtime/dispatch/compile_notice.hpp"
#include "runtime/dispatch/executable.hpp"
#include "runtime/dispatch/pipeline_store.hpp"
#include "runtime/faults/fault_log.hpp"
#include "runtime/memory/arenas.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/vulkan/context.hpp"
#include "runtime/vulkan/stream.hpp"
#include "support/platform.hpp"
#include "vktune/buffer.hpp"
#include "vktune/event.hpp"
#include "vktune/status.hpp"
#include "vktune/trace.hpp"

namespace vktune {

class Tape;

struct EngineOptions {
  StreamOptions stream{};

  /// Hands out addresses that fault on the host. A CPU driver's real ones are host pointers, and would hide the bug.
  bool guard_addresses = false;

  /// From VKTUNE_ALWAYS_BARRIER and VKTUNE_GUARD_ADDRESSES.
  static EngineOptions from_environment();
};

/// While it lives, what this thread runs is vktune's own: no trace or log of usage shows it, and it needs no proof.
class Backstage {
 public:
  Backstage() { ++depth(); }
  Backstage(const Backstage&) = delete;
  Backstage& operator=(const Backstage&) = delete;
  ~Backstage() { --depth(); }

  static bool is_entered() { return depth() > 0; }

 private:
  static int& depth();
};

/// Launches that were recorded once, with all their addresses and scalars.
struct Replay {
  Recording commands;
  std::vector<std::shared_ptr<const Executable>> executables{};
  Footprint footprint{};
};

/// A device's memory, pipelines and stream, safe to share between threads. It runs whatever config it is given.
class Engine : public std::enable_shared_from_this<Engine> {
 public:
  static std::shared_ptr<Engine> open(int index, const EngineOptions& options = EngineOptions::from_environment());

  /// Another on the same device and pipelines, whose work waits for none of this one's backlog.
  std::shared_ptr<Engine> open_aside() const;

  const Context& context() const { return shared_->context; }
  const DeviceInfo& info() const { return info_; }

  /// Before anything else uses the engine.
  void set_traits(const DeviceTraits& traits) { info_.traits = traits; }

  Buffer allocate(std::uint64_t bytes);
  HostBuffer allocate_host(std::uint64_t bytes);
  Buffer allocate_shared(std::uint64_t bytes, std::optional<int> descriptor);
  std::optional<int> share(Span span);
  Span span_at(std::uint64_t address, std::uint64_t bytes) const { return {this, address, bytes}; }
  MemoryUsage memory();
  void reset_peak_memory();
  void empty_cache();
  void set_memory_limit(std::optional<std::uint64_t> bytes);

  void transfer(Span span, const HostBuffer& host, std::uint64_t offset, bool is_upload);
  void upload(Span target, const void* source, std::uint64_t bytes);
  void download(void* target, Span source, std::uint64_t bytes);

  /// Downloads up to kMostMailBytes. They are read in place if the device is idle and the host can see them. Else the
  /// courier, the kernel of `mail_call`, sends them, and watching for them is much quicker than a wait.
  static constexpr std::uint64_t kMostMailBytes = 252;
  static Call mail_call();
  void download_small(const Executable& courier, void* target, Span source, std::uint64_t bytes);

  /// Copies all of `source`, which must not overlap the target.
  void copy(Span target, Span source);

  /// The span must start and end on a multiple of four bytes.
  void fill(Span target, std::uint32_t word);

  /// Compiles without holding up other threads.
  std::shared_ptr<const Executable> prepare(const Plan& plan, const Call& call, const Config& config,
                                            std::shared_ptr<CallCounter> calls = nullptr);
  std::shared_ptr<const Executable> prepare(const SearchSpace& space, const Config& config) {
    return prepare(space.plan(config), space.call(), config);
  }
  /// The same for a template that is not tuned, by its name.
  std::shared_ptr<const Executable> prepare_fixed(const TemplateLibrary& library, std::string_view kernel, Call call) {
    return prepare(SearchSpace(library, info(), std::move(call)), Config::with_defaults(library.find(kernel)));
  }

  /// The pipeline of one pass, for its statistics.
  std::shared_ptr<const Pipeline> compile(const ShaderVariant& variant) const { return pipelines().get(variant); }
  PipelineStore& pipelines() const { return shared_->pipelines; }
  CompileNotice& compile_notice() { return compile_notice_; }

  /// Throws InputError for a span that is too short or of another device.
  void check_span(Span span, std::uint64_t bytes, std::string_view name) const;

  /// Waits while too much work is queued. An operation does so before it starts, so that it is queued whole or not at
  /// all. A deputy does not wait: nothing could interrupt it, and the thread that it works for soon will.
  /// Throws Error if a launch of the backlog has failed, and nobody has heard of it.
  void make_room() {
    if (backlog_.has_failed()) report_failure();
    if ((stream_.excess_ticket() != 0 || backlog_.is_full()) && !is_deputy()) wait_for_room();
  }

  /// Queues the work, on spans that are known to fit. An empty `workspace` means one from the pool.
  void run(const Executable& executable, std::span<const Span> operands, std::span<const Scalar> scalars,
           Span workspace = {});

  std::shared_ptr<Replay> start_replay() const;

  /// As `run`, but into a replay, and so the workspace must be given. Finish its commands after the last.
  void add_to_replay(Replay& replay, std::shared_ptr<const Executable> executable, std::span<const Span> operands,
                     std::span<const Scalar> scalars, Span workspace);

  /// The memory at all its addresses must be the caller's. A trace does not see it.
  void run(const std::shared_ptr<const Replay>& replay);
  bool is_tracing();

  /// What records this thread's work in the place of the stream. Null outside a capture.
  Tape* tape() const {
    Tape* const open = tape_.load(std::memory_order_acquire);
    return open != nullptr && is_captured() ? open : nullptr;
  }

  /// On any thread.
  bool is_capturing() const { return tape_.load(std::memory_order_acquire) != nullptr; }

  /// The words on which workgroups count their arrival. Every kernel leaves them zero.
  Span arrival_counters() const { return arrival_counters_; }

  FaultLog& faults() { return faults_; }

  /// The log's memory, for a lookup's last operand. Its one scalar is then its label, or 0 to report nothing.
  Span fault_span() const { return span_at(faults_.memory().address() ^ address_tag_, faults_.memory().size()); }

  Event record(bool is_timed);
  bool has_reached(Stream::Ticket ticket, const FaultLog::Point& point);
  void wait_for(Stream::Ticket ticket, const FaultLog::Point& point, Report report);
  void start_trace();
  std::vector<TracedLaunch> stop_trace();

  void timestamp(Timestamps& timestamps);

  /// Submits what is ready.
  void flush();

  /// Waits for the compiler, but not for the device.
  void submit_all();

  void synchronize(Report report = Report::own);

  /// Waits, then destroys unused pipelines if there are more than `limit`.
  void trim_pipelines(std::size_t limit);
  std::size_t pipeline_count() const { return pipelines().size(); }

  StreamCounters counters();

  /// Throws Error in a forked child, where the driver's state is not valid.
  void check_not_forked() const;

 private:
  friend class Buffer;
  friend class Tape;
  static constexpr std::uint64_t kMailWords = 64;

  struct Trace {
    struct Entry {
      TracedLaunch launch;
      Stamp start;
      Stamp end;
    };
    Stamp origin;
    std::vector<Entry> launches;
  };

  struct Shared {
    explicit Shared(int index) : context(index), pipelines(context) {}

    Context context;
    PipelineStore pipelines;
  };

  Engine(std::shared_ptr<Shared> shared, const EngineOptions& options);

  std::shared_ptr<Allocation> allocate_staging(std::uint64_t bytes);

  // These must not hold the lock, and the caller may interrupt them.
  void wait(Stream::Ticket ticket);
  void wait_for_room();
  void report_failure();
  void receive_mail(void* target, Span source, std::uint64_t bytes);

  // These need the lock. The first five may give it up for a while.
  void clear_backlog();
  Stamp stamp();
  void drain();
  void make_fault_slots(std::uint32_t lookups);
  void gather_addresses(const Executable& executable, std::span<const Span> operands, Span workspace);
  bool read_in_place(void* target, Span source, std::uint64_t bytes);
  void send_mail(const Executable& courier, Span source, std::uint64_t bytes);
  void note_command(std::span<const Access> accesses, std::int64_t label = 0);
  void shorten_fault_log();
  void note_work();
  void queue_copy(Region target, Region source, std::uint64_t bytes);
  void trace(const Executable& executable, const Stamp& start);

  std::int64_t label_of(std::span<const Span> operands, std::span<const Scalar> scalars) const;
  static Access access(Span span, std::uint64_t bytes, bool is_write = false) {
    return {.begin = span.address(), .end = span.address() + bytes, .is_write = is_write};
  }
  static void append_accesses(std::vector<Access>& accesses, const Executable& executable,
                              std::span<const Span> operands);

  std::unique_lock<std::mutex> lock();
  void release(Span span);
  Region region(Span span, std::uint64_t offset = 0) const {
    return pool_.find((span.address() ^ address_tag_) + offset);
  }

  ForkGuard fork_guard_;
  std::uint64_t address_tag_;
  std::shared_ptr<Shared> shared_;
  DeviceInfo info_;
  CompileNotice compile_notice_{pipelines()};
  bool is_aside_ = false;
  std::atomic_flag is_mailbox_taken_;  // only its taker changes the next three
  Allocation mailbox_;
  bool is_mail_due_ = false;
  Stream::Ticket mail_ticket_ = 0;
  std::atomic<Tape*> tape_ = nullptr;
  std::mutex mutex_;                // for all below
  Stream::Ticket work_ticket_ = 0;  // the last that holds more than mail
  FaultLog faults_;
  std::shared_ptr<Timestamps> stamps_;
  std::optional<Trace> trace_;
  MemoryPool pool_;
  Arenas arenas_{pool_};
  Span arrival_counters_;
  std::vector<std::uint64_t> addresses_;
  Executable::Scratch scratch_;
  std::vector<std::shared_ptr<const Executable>> prepared_aside_;  // or the main engine might trim their pipelines
  Backlog backlog_;
  Stream stream_;  // last, so that it waits for the device before anything else is destroyed
};

}  // namespace vktune
