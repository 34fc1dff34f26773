#include "runtime/dispatch/tape.hpp"

#include "support/fail.hpp"
#include "vktune/capture.hpp"

namespace vktune {

Tape::Tape(Engine& engine, std::uint64_t arena) : engine_(&engine), claim_{.arena = arena} {
  const auto held = engine.lock();
  if (engine.tape_ != nullptr) fail<InputError>("the device is capturing a graph already");
  engine.arenas_.open(claim_);
  engine.tape_ = this;
}

Tape::~Tape() {
  detach();
  const std::scoped_lock held(engine_->mutex_);
  engine_->arenas_.close(claim_);
}

void Tape::detach() {
  Tape* self = this;
  engine_->tape_.compare_exchange_strong(self, nullptr);
}

void Tape::add(const Submission::Launch& launch, Span workspace) {
  const std::scoped_lock turn(adding_);
  entries_.emplace_back(Launch{launch, workspace});
  const auto held = engine_->lock();
  for (const Span& span : launch.spans) {
    if (span.size() > 0) engine_->arenas_.keep(claim_, span.address() ^ engine_->address_tag_);
  }
}

void Tape::add(Step step) {
  const std::scoped_lock turn(adding_);
  entries_.emplace_back(std::move(step));
}

void Tape::finish() {
  detach();
  std::shared_ptr<Replay> open = engine_->start_replay();
  const auto close = [&] {
    if (open->executables.empty()) return;
    open->commands.finish();
    pieces_.emplace_back(std::exchange(open, engine_->start_replay()));
  };
  for (const Entry& entry : entries_) {
    const auto* const launch = std::get_if<Launch>(&entry);
    if (launch != nullptr && launch->drawn.empty()) {
      engine_->add_to_replay(*open, launch->executable, launch->spans, launch->scalars, launch->workspace);
      if (open->footprint.lookups == FaultLog::kSlots / 4) close();  // a replay needs all its slots at once
    } else {
      close();
      pieces_.emplace_back(&entry);
    }
  }
  close();
}

void Tape::run(const Entry& entry, const Renew& renew) const {
  if (const auto* const step = std::get_if<Step>(&entry)) {
    (*step)();
    return;
  }
  const auto& launch = std::get<Launch>(entry);
  std::vector<Scalar> scalars(launch.scalars.begin(), launch.scalars.end());
  for (const auto& [index, draw, derive] : launch.drawn) scalars[index] = derive(renew(draw));
  engine_->run(*launch.executable, launch.spans, scalars, launch.workspace);
}

void Tape::replay(const Renew& renew) const {
  if (engine_->tape() != nullptr) fail<InputError>("a graph cannot be replayed while another is being captured");
  engine_->make_room();
  if (engine_->is_tracing()) {
    for (const Entry& entry : entries_) run(entry, renew);
    return;
  }
  for (const auto& piece : pieces_) {
    if (const auto* const recorded = std::get_if<0>(&piece)) engine_->run(*recorded);
    if (const auto* const entry = std::get_if<1>(&piece)) run(**entry, renew);
  }
}

struct detail::Capture::State {
  State(Device owner, Engine& engine, std::uint64_t arena) : device(std::move(owner)), tape(engine, arena) {}

  Device device;  // first, so that it outlives the recorded commands
  Tape tape;
};

detail::Capture::Capture(const Device& device, std::uint64_t arena)
    : state_(share_until_fork(new State(device, device.dispatcher().engine(), arena))) {}

void detail::Capture::add_step(std::function<void()> step) const {
  state_->tape.add(std::move(step));
}

void detail::Capture::finish() const {
  state_->tape.finish();
}

void detail::Capture::replay(const std::function<Draw(const Draw&)>& renew) const {
  state_->tape.replay(renew);
}

}  // namespace vktune
