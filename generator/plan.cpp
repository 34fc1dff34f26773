#include "generator/plan.hpp"

#include <algorithm>
#include <cmath>

#include "generator/device_info.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::string_view kApart = "workspace ";  // no other operand's name has a space

std::uint64_t evaluate_count(const Expression& expression, const Scope& scope) {
  const std::int64_t value = expression.evaluate(scope);
  if (value < 0) fail<InputError>("{} is negative", quote(expression.text()));
  return static_cast<std::uint64_t>(value);
}

class Planner {
 public:
  Planner(const Template& kernel, const Call& call, Scope scope) : call_(&call), scope_(std::move(scope)) {
    for (const Operand& operand : call.operands) {
      add_region({.argument = operand.name,
                  .slot = regions_.size(),
                  .bytes = operand.bytes,
                  .origin = operand.origin,
                  .is_written = operand.is_output});
    }
    add_region({.argument = "counters", .slot = workspace_slot() + 1, .bytes = 4 * kCounters, .is_written = true});
    add_region({.argument = "zeros", .slot = workspace_slot() + 1, .offset = 4 * kCounters, .bytes = kZeroBytes});
    for (const Definition& workspace : kernel.workspaces) {
      const std::uint64_t bytes = evaluate_count(workspace.expression, scope_);
      const std::optional<std::size_t> apart = find_region_apart(call, workspace, bytes);
      add_region({.argument = workspace.symbol.name(),
                  .slot = apart.value_or(workspace_slot()),
                  .offset = apart ? 0 : reserve(bytes),
                  .bytes = bytes,
                  .is_written = true});
    }
    for (const Definition& alias : kernel.aliases) {
      BufferUse region = regions_.at(index_of(alias.expression, scope_));
      region.argument = alias.symbol.name();
      add_region(std::move(region));
    }
  }

  void add(const Pass& pass, const PartPlanner& plan_part) {
    if (!pass.when.holds(scope_)) return;
    if (pass.shader) {
      add_dispatch(pass);
      return;
    }
    const auto part = call_->parts.find(pass.part);
    if (part == call_->parts.end()) fail<InputError>("the call has no part {}", quote(pass.part));
    add_part(*part->second, plan_part(*part->second, pass.part_template), buffers(pass, scope_));
  }

  Plan finish() { return std::move(plan_); }

 private:
  std::size_t workspace_slot() const { return call_->operands.size(); }

  std::uint64_t reserve(std::uint64_t bytes) {
    constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 62U;  // so that the sum cannot wrap
    if (bytes + plan_.workspace_bytes > kMostBytes) fail<InputError>("its workspace overflows 64 bits");
    return std::exchange(plan_.workspace_bytes, plan_.workspace_bytes + round_up(bytes, kBufferAlignment));
  }

  void add_region(BufferUse region) {
    if (!regions_.empty() && regions_.back().argument == region.argument) {
      region.element = regions_.back().element + 1;
    } else {
      scope_.set(Symbol(region.argument), std::ssize(regions_));
    }
    regions_.push_back(std::move(region));
  }

  std::size_t index_of(const Expression& buffer, const Scope& scope) const {
    const std::uint64_t index = evaluate_count(buffer, scope);
    if (index >= regions_.size()) fail<InputError>("{} is not a buffer", quote(buffer.text()));
    return index;
  }

  /// Those that the pass lists, then every buffer under its own name. A shader takes the first of each name it has.
  std::vector<BufferUse> buffers(const Pass& pass, const Scope& scope) const {
    std::vector<BufferUse> uses;
    for (const BufferArgument& argument : pass.buffers) {
      const std::size_t first = index_of(argument.buffer, scope);
      for (std::uint64_t i = first; i < regions_.size() && (i == first || regions_[i].element > 0); ++i) {
        BufferUse& use = uses.emplace_back(regions_[i]);
        use.argument = argument.name;
        use.is_written = argument.is_written;
      }
    }
    uses.insert(uses.end(), regions_.rbegin(), regions_.rend());  // an alias hides an operand of its name
    return uses;
  }

  void add_dispatch(const Pass& pass) {
    Scope local = scope_;
    for (const Definition& value : pass.values) local.set(value.symbol, value.expression.evaluate(local));
    Dispatch dispatch{
        .shader = {.source = pass.shader,
                   .defines = pass.shader->defines(local),
                   .macros = call_->macros,
                   .subgroup_size = static_cast<std::uint32_t>(evaluate_count(pass.subgroup_size, local))},
        .groups = evaluate_count(pass.groups, local),
        .buffers = buffers(pass, local),
        .scope = local,
        .arrays = call_->arrays};
    if (dispatch.groups > 0) plan_.dispatches.push_back(std::move(dispatch));
  }

  /// `given` has this call's buffers, under the names of the part's operands.
  void add_part(const Call& part, Plan plan, const std::vector<BufferUse>& given) {
    const std::uint64_t workspace = reserve(plan.workspace_bytes);
    for (Dispatch& dispatch : plan.dispatches) {
      for (BufferUse& use : dispatch.buffers) {
        if (use.slot >= part.operands.size()) {
          use.offset += use.slot == part.operands.size() ? workspace : 0;
          use.slot += workspace_slot() - part.operands.size();
          continue;
        }
        const std::string& name = part.operands[use.slot].name;
        const auto own = std::ranges::find(given, name, &BufferUse::argument);
        if (use.bytes > (own == given.end() ? 0 : own->bytes)) fail<InputError>("a part is not given its {}", name);
        use.slot = own == given.end() ? 0 : own->slot;
        use.offset = own == given.end() ? 0 : own->offset;
      }
      plan_.dispatches.push_back(std::move(dispatch));
    }
  }

  const Call* call_;
  Scope scope_;
  std::vector<BufferUse> regions_;  // each has its own name as its argument
  Plan plan_;
};

}  // namespace

Variables runtime_variables(const DeviceInfo& device) {
  const double seconds_per_flop = device.estimate_seconds(static_cast<double>(device.cores), 0);  // on one core
  return {{"HAS_FUSION", 0},
          {"has_fusion", 0},
          {"max_counters", kCounters},
          {"max_dispatch_groups", kMostDispatchGroups},
          {"max_group_flops", std::llround(kMaxSubmitSeconds / seconds_per_flop)}};
}

Operand region_apart(const Definition& region, std::uint64_t bytes) {
  return {.name = std::string(kApart) + region.symbol.name(),
          .bytes = round_up(bytes, kBufferAlignment),
          .is_output = true};
}

std::optional<std::size_t> find_region_apart(const Call& call, const Definition& region, std::uint64_t bytes) {
  for (std::size_t i = 0; i < call.operands.size() && call.operands[i].name.starts_with(kApart); ++i) {
    if (call.operands[i].name == region_apart(region, bytes).name && call.operands[i].bytes >= bytes) return i;
  }
  return std::nullopt;
}

std::uint64_t bytes_apart(const Call& call) {
  std::uint64_t bytes = 0;
  for (const Operand& operand : call.operands) bytes += operand.name.starts_with(kApart) ? operand.bytes : 0;
  return bytes;
}

Plan make_plan(const Template& kernel, const Call& call, Scope scope, const PartPlanner& plan_part) {
  Planner planner(kernel, call, std::move(scope));
  for (const Pass& pass : kernel.passes) planner.add(pass, plan_part);
  return planner.finish();
}

}  // namespace vktune
