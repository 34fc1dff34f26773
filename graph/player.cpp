#include "graph/player.hpp"

#include <algorithm>
#include <numeric>

#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace vktune::graph {
namespace {

// A loop's addresses take turns, as each step's results are alive while the next one's are allocated.
constexpr std::size_t kMostScripts = 16;

void require_apart(std::span<const Span> inputs, std::span<const Span> outputs) {
  std::vector<Span> sorted(outputs.begin(), outputs.end());
  std::ranges::sort(sorted, {}, &Span::address);
  if (std::ranges::adjacent_find(sorted, overlap) != sorted.end()) fail<InputError>("two outputs overlap");
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto after = std::ranges::lower_bound(sorted, inputs[i].address() + inputs[i].size(), {}, &Span::address);
    if (after != sorted.begin() && overlap(*std::prev(after), inputs[i]))
      fail<InputError>("an output overlaps input {}", i);
  }
}

/// Without a workspace for them all, each kernel finds its own, with a plan that needs less if it must.
Buffer allocate_if_room(Engine& engine, std::uint64_t bytes) {
  try {
    return engine.allocate(bytes);
  } catch (const OutOfMemoryError&) {
    return {};
  }
}

}  // namespace

Player::Player(Dispatcher& dispatcher, KernelList list, std::size_t draws)
    : dispatcher_(&dispatcher), list_(std::move(list)), slots_(assign_slots(list_)) {
  Engine& engine = dispatcher.engine();
  const Uncaptured constants;
  seal(list_);
  for (const std::vector<std::byte>& bytes : std::exchange(list_.constants, {}))
    engine.upload(constants_.emplace_back(engine.allocate(bytes.size())), bytes.data(), bytes.size());
  for (const Kernel& kernel : list_.kernels) descriptions_.emplace_back(*kernel.called.operation);
  rehearse(std::vector<Draw>(draws));
}

/// Builds all kernels at once, on addresses that no buffer has. It queues nothing.
void Player::rehearse(Draws draws) {
  const std::uint64_t generation = dispatcher_->generation();
  scripts_.clear();
  spans_.clear();
  std::uint64_t address = std::uint64_t{1} << 60U;
  for (const Storage& buffer : list_.buffers) {
    spans_.push_back(dispatcher_->engine().span_at(address, buffer.bytes));
    address += round_up(buffer.bytes, kBufferAlignment);
  }
  const auto gather_all = [&] {
    workspace_bytes_ = 0;
    for (std::size_t kernel = 0; kernel < list_.kernels.size(); ++kernel) {
      Submission submission(*dispatcher_);
      gather(submission, kernel, draws);
    }
  };
  gather_all();
  dispatcher_->await_promises();
  gather_all();  // for their errors, and the workspaces of their final configs
  generation_ = generation;
}

std::uint64_t Player::scratch_bytes() const {
  return std::accumulate(slots_.begin(), slots_.end(), workspace_bytes_);
}

void Player::gather(Submission& submission, std::size_t kernel, Draws draws) {
  const Kernel& own = list_.kernels[kernel];
  const Description& description = descriptions_[kernel];
  for (std::size_t i = 0; i < own.bindings.size(); ++i) {
    if (own.bindings[i].buffer != kNone) fillable(description.slots()[i].tensor).data = spans_[own.bindings[i].buffer];
  }
  for (std::size_t i = 0; i < own.called.draws.size(); ++i) {
    if (own.called.draws[i] == kNone) continue;
    fillable(description.draws()[i].seed) = draws[own.called.draws[i]].seed;
    fillable(description.draws()[i].offset) = draws[own.called.draws[i]].offset;
  }
  with_context(own.origin, [&] { own.called.operation->add_to(submission); });
  workspace_bytes_ = std::max(workspace_bytes_, submission.workspace_bytes());
}

void Player::queue(std::size_t kernel, Span workspace, Draws draws) {
  const auto add = [&](Submission& submission) { gather(submission, kernel, draws); };
  Submission::add_and_queue(*dispatcher_, std::cref(add), workspace);
}

std::vector<Player::Piece> Player::record(Span workspace, Draws draws) {
  std::vector<Piece> pieces;
  std::shared_ptr<Replay> open = dispatcher_->engine().start_replay();
  const auto close = [&] {
    if (open->executables.empty()) return;
    open->commands.finish();
    pieces.emplace_back(std::exchange(open, dispatcher_->engine().start_replay()));
  };
  for (std::size_t i = 0; i < list_.kernels.size(); ++i) {
    if (std::ranges::none_of(descriptions_[i].draws(), &DrawSlot::is_needed)) {
      Submission submission(*dispatcher_);
      gather(submission, i, draws);
      if (submission.add_to(*open, workspace)) continue;
    }
    close();
    pieces.emplace_back(i);
  }
  close();
  return pieces;
}

std::vector<std::uint64_t> Player::place_buffers(std::span<const Span> inputs, std::span<const Span> outputs,
                                                 const std::vector<Buffer>& slots) {
  std::vector<std::uint64_t> addresses;
  for (std::size_t i = 0; i < spans_.size(); ++i) {
    const auto& [home, index, bytes, is_layered, offset] = list_.buffers[i];
    if (index == kNone) continue;
    if (home == Storage::Home::input) spans_[i] = inputs[index];
    if (home == Storage::Home::output) spans_[i] = outputs[index];
    if (home == Storage::Home::scratch) spans_[i] = slots[index].subspan(offset, bytes);
    if (home == Storage::Home::constant) spans_[i] = constants_[index];
    addresses.push_back(spans_[i].address());
  }
  return addresses;
}

void Player::run(std::span<const Span> inputs, std::span<const Span> outputs, Draws draws) {
  Engine& engine = dispatcher_->engine();
  if (generation_ != dispatcher_->generation()) rehearse(draws);
  std::vector<Buffer> slots;
  for (const std::uint64_t bytes : slots_) slots.push_back(engine.allocate(bytes));
  const Buffer workspace = allocate_if_room(engine, workspace_bytes_);
  std::vector<std::uint64_t> addresses = place_buffers(inputs, outputs, slots);
  addresses.insert(addresses.end(), {workspace.address(), workspace.size()});

  const auto known = std::ranges::find(scripts_, addresses, &Script::addresses);
  const bool is_new = known == scripts_.end();
  if (is_new) {
    require_apart(inputs, outputs);
    if (scripts_.size() == kMostScripts) scripts_.pop_back();
    scripts_.push_front({.addresses = std::move(addresses)});
  } else {
    scripts_.splice(scripts_.begin(), scripts_, known);
  }
  if (is_new || engine.is_tracing() || engine.tape() != nullptr) {
    for (std::size_t kernel = 0; kernel < list_.kernels.size(); ++kernel) queue(kernel, workspace, draws);
    return;
  }
  std::vector<Piece>& pieces = scripts_.front().pieces;
  if (pieces.empty()) pieces = record(workspace, draws);
  for (const Piece& piece : pieces) {
    if (const auto* kernel = std::get_if<std::size_t>(&piece)) queue(*kernel, workspace, draws);
    if (const auto* replay = std::get_if<0>(&piece)) engine.run(*replay);
  }
  ++replays_;
}

}  // namespace vktune::graph
