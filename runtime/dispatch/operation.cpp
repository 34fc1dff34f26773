// From an operation's description to its launch: the cached plan, the checks, and the copies.

#include "runtime/dispatch/operation.hpp"

#include <deque>
#include <map>

#include "generator/fusion/formula_call.hpp"
#include "runtime/dispatch/call_log.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

using Slots = std::span<const TensorSlot>;

class Copy final : public Operation {
 public:
  Copy(const Tensor& target, const Tensor& source) : target_(&target), source_(&source) {}

  void describe(Description& description) const override {
    description.reads({.name = "the source", .operand = "inputs"}, *source_);
    description.writes({.name = "the target", .operand = "outputs"}, *target_);
  }

  Call call(Placement& placement) const override {
    return formula_call(Formula("copy"), {.inputs = placement.views("inputs"), .outputs = placement.views("outputs")});
  }

 private:
  const Tensor* target_;
  const Tensor* source_;
};

template <typename Action>
auto on_slot(const TensorSlot& slot, const Action& action) {
  return with_lazy_context([&] { return slot.label(); }, action);
}

/// The nth operand of a name is the nth tensor with that operand.
std::vector<std::optional<std::size_t>> match_operands(const Call& call, Slots slots) {
  std::map<std::string_view, std::deque<std::size_t>> by_operand;
  for (std::size_t i = 0; i < slots.size(); ++i) by_operand[slots[i].operand].push_back(i);
  std::vector<std::optional<std::size_t>> matches;
  for (const Operand& operand : call.operands) {
    std::deque<std::size_t>& left = by_operand[operand.name];
    if (left.empty() && operand.bytes > 0) fail("the operation describes no tensor for its operand {}", operand.name);
    matches.push_back(left.empty() ? std::nullopt : std::optional(left.front()));
    if (!left.empty()) left.pop_front();
  }
  return matches;
}

/// A check of a user's kernel takes the caller's integers. They may be indices, and random ones would lead astray.
std::vector<Span> copy_integers(Submission& copies, Slots slots, const CachedCall& cached) {
  std::vector<Span> integers(cached.sources.size());
  for (std::size_t i = 0; i < integers.size(); ++i) {
    const TensorSlot& slot = slots[cached.sources[i].value()];
    if (slot.is_written() || is_floating(slot.tensor->dtype)) continue;
    const Tensor dense = copies.temporary(View::dense(slot.tensor->dtype, slot.tensor->shape));
    on_slot(slot, [&] { add_copy(copies, dense, *slot.tensor); });
    integers[i] = dense.data;
  }
  copies.queue();
  return integers;
}

/// `clobbered` are the slots whose kernels must read a copy.
CachedCall plan_call(Dispatcher& dispatcher, const Operation& operation, const Description& description,
                     std::span<const std::size_t> clobbered, std::uint64_t most_workspace_bytes) {
  Placement placement(description, dispatcher.engine().info());
  CachedCall cached;
  for (const Placed& each : placement.tensors()) cached.slots.push_back({.extent = each.view.operand({}, false)});
  for (const std::size_t slot : clobbered) {
    Placed& placed = placement.tensors()[slot];
    placed.copy_as(placed.view.is_dense() ? placed.view.strides : dense_strides(placed.view.shape));
  }
  Call call = operation.call(placement);
  call.most_workspace_bytes = most_workspace_bytes;
  cached.sources = match_operands(call, description.slots());
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    if (!cached.sources[i]) continue;
    const Placed& placed = placement.tensors()[*cached.sources[i]];
    CachedCall::Slot& slot = cached.slots[*cached.sources[i]];
    if (placed.is_copied) slot.copy = placed.view;
    if (!placed.is_copied) slot.extent = call.operands[i];
  }
  std::vector<Scalar> defaults;
  for (const auto& [name, value] : call.scalars) defaults.push_back(value);
  Scalars scalars{.defaults = defaults, .named = {}};
  operation.set_scalars(scalars);
  if (!scalars.named.empty()) call.scalars.assign(scalars.named.begin(), scalars.named.end());

  Submission copies(dispatcher);
  CheckInputs inputs;
  if (call.problem && !call.problem->has_host_result()) {
    inputs = [&, is_captured = dispatcher.engine().tape() != nullptr] {
      if (is_captured) fail<InputError>("it must be checked on real inputs, so call it once before the capture");
      return copy_integers(copies, description.slots(), cached);
    };
  }
  try {
    cached.executable = dispatcher.promise(call, inputs);
  } catch (const Error&) {
    // Only now, so that other calls pay nothing for it.
    call = SearchSpace(*dispatcher.library(), dispatcher.engine().info(), call).divided_call();
    if (bytes_apart(call) == 0) throw;
    cached.operands_apart = call.operands.size() - cached.sources.size();
    cached.sources.insert(cached.sources.begin(), cached.operands_apart, std::nullopt);
    cached.executable = dispatcher.promise(call);
  }
  if (!Backstage::is_entered()) log_call(call);
  return cached;
}

/// The tensors that would be overwritten before they are read.
std::vector<std::size_t> find_clobbered(const Operation& operation, Slots slots, std::span<const Span> spans) {
  std::vector<std::size_t> clobbered;
  for (std::size_t written = 0; written < slots.size(); ++written) {
    if (!slots[written].is_written()) continue;
    for (std::size_t other = 0; other < slots.size(); ++other) {
      if (other == written || !overlap(spans[written], spans[other])) continue;
      if (!slots[other].is_written()) {
        if (!operation.may_overlap(slots[written], slots[other])) clobbered.push_back(other);
      } else if (other < written && surely_collide(*slots[written].tensor, *slots[other].tensor)) {
        fail<InputError>("{} overlaps {}", slots[written].label(), slots[other].label());
      }
    }
  }
  return clobbered;
}

}  // namespace

void Operation::add_call_to(Submission& submission) const {
  Dispatcher& dispatcher = submission.dispatcher();
  Description description(*this, submission.memory());
  const Slots slots = description.slots();
  std::vector<std::size_t> clobbered;
  std::uint64_t most_workspace_bytes = UINT64_MAX;
  const auto plan = [&] { return plan_call(dispatcher, *this, description, clobbered, most_workspace_bytes); };
  std::shared_ptr<const CachedCall> cached = dispatcher.find_or_plan(description.key(), plan);

  std::pmr::vector<Span> given(slots.size(), submission.memory());
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Operand& extent = cached->slots[i].extent;
    if (extent.bytes > 0) given[i] = on_slot(slots[i], [&] { return submission.span_of(*slots[i].tensor, extent); });
  }
  if (!description.trusts_overlaps()) clobbered = find_clobbered(*this, slots, given);
  if (!clobbered.empty()) {
    description.depends_on(clobbered);
    cached = dispatcher.find_or_plan(description.key(), plan);
  }
  if (cached->executable->workspace_bytes() > submission.most_workspace_bytes()) {
    most_workspace_bytes = submission.most_workspace_bytes();
    description.depends_on(most_workspace_bytes);
    cached = dispatcher.find_or_plan(description.key(), plan);
  }
  Scalars scalars{.defaults = cached->executable->default_scalars(),
                  .named = decltype(Scalars::named)(submission.memory())};
  scalars.named.reserve(scalars.defaults.size());
  set_scalars(scalars);

  std::vector<std::pair<const Tensor*, Tensor>> results;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const std::optional<View>& view = cached->slots[i].copy;
    if (!view) continue;
    Tensor copy = submission.temporary(*view);
    given[i] = copy.data;
    if (slots[i].use != Use::written) add_copy(submission, copy, *slots[i].tensor);
    if (slots[i].is_written()) results.emplace_back(slots[i].tensor, std::move(copy));
  }
  const CachedCall& call = *cached;
  Submission::Launch& launch = submission.add({std::move(cached), call.executable.get()});
  for (std::size_t i = 0; i < launch.spans.size(); ++i) {
    if (call.sources[i]) launch.spans[i] = given[*call.sources[i]];
  }
  for (std::size_t i = 0; i < call.operands_apart; ++i) {
    const Operand& apart = call.executable->operands()[i];
    const View flat = View::dense(apart.dtype, {static_cast<std::int64_t>(apart.elements())});
    launch.spans[i] = submission.temporary(flat).data;
  }
  for (std::size_t i = 0; i < scalars.named.size(); ++i) launch.scalars.at(i) = scalars.named[i].second;
  launch.drawn = std::move(scalars.drawn);
  for (const auto& [target, copy] : results) add_copy(submission, *target, copy);
}

void run_operation(Dispatcher& dispatcher, std::string_view name, const Operation& operation) {
  dispatcher.prepare_for_work();
  const auto add = [&](Submission& submission) { with_context(name, [&] { operation.add_to(submission); }); };
  Submission::add_and_queue(dispatcher, std::cref(add));
}

Call call_of(const Operation& operation, const DeviceInfo& device) {
  Placement placement(Description(operation), device);
  return operation.call(placement);
}

void add_copy(Submission& submission, const Tensor& target, const Tensor& source) {
  Copy(target, source).add_to(submission);
}

}  // namespace vktune
