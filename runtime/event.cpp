#include "vktune/event.hpp"

#include "runtime/engine.hpp"
#include "support/fail.hpp"

namespace vktune {

struct Event::State {
  std::shared_ptr<Engine> engine;  // first, so that it outlives the pool of the stamp
  Stream::Ticket ticket = 0;
  FaultLog::Point point{};
  Stamp stamp{};
};

bool Event::is_done() const {
  return state_->engine->has_reached(state_->ticket, state_->point);
}

void Event::wait(Report report) const {
  state_->engine->wait_for(state_->ticket, state_->point, report);
}

double Event::seconds_since(const Event& start) const {
  if (!state_->stamp.pool || !start.state_->stamp.pool) fail<InputError>("both events must be timed");
  if (state_->engine != start.state_->engine) fail<InputError>("the events are of different devices");
  wait();
  start.wait();
  return state_->stamp.seconds_since(start.state_->stamp);
}

Stamp Engine::stamp() {
  constexpr std::uint32_t kPoolSize = 256;
  clear_backlog();
  if (!stamps_ || stamps_->written() == kPoolSize) stamps_ = std::make_shared<Timestamps>(context(), kPoolSize);
  stream_.timestamp(*stamps_);
  stream_.retain(stamps_, 0);
  return {.pool = stamps_, .index = stamps_->written() - 1};
}

Event Engine::record(bool is_timed) {
  const auto held = lock();
  const Stamp now = is_timed ? stamp() : Stamp();
  return Event(share_until_fork(new const Event::State{
      .engine = shared_from_this(), .ticket = stream_.current_ticket(), .point = faults_.now(), .stamp = now}));
}

bool Engine::has_reached(Stream::Ticket ticket, const FaultLog::Point& point) {
  const auto held = lock();
  backlog_.play();
  if (ticket == stream_.current_ticket()) stream_.submit();
  if (stream_.finished_ticket() < ticket) return false;
  faults_.check_unawaited_downloads(point);
  return true;
}

void Engine::wait_for(Stream::Ticket ticket, const FaultLog::Point& point, Report report) {
  auto held = lock();
  if (ticket == stream_.current_ticket()) clear_backlog();
  if (ticket == stream_.current_ticket()) stream_.submit_to_wait();
  held.unlock();
  wait(ticket);
  held.lock();
  faults_.check_wait(point, report);
}

}  // namespace vktune
