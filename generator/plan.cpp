#include "generator/plan.hpp"

#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

std::uint64_t evaluate_count(const Expression& expression, const Scope& scope) {
  const std::int64_t value = expression.evaluate(scope);
  if (value < 0) fail<InputError>("{} is negative", quote(expression.text()));
  return static_cast<std::uint64_t>(value);
}

}  // namespace

Plan make_plan(const Template& kernel, const Call& call, Scope scope) {
  Plan plan;
  std::vector<BufferUse> regions;
  const auto add_region = [&](Symbol name, std::size_t slot, std::uint64_t offset, std::uint64_t bytes) {
    scope.set(name, static_cast<std::int64_t>(regions.size()));
    regions.push_back({.argument = {}, .slot = slot, .offset = offset, .bytes = bytes});
  };
  for (const Operand& operand : call.operands) add_region(Symbol(operand.name), regions.size(), 0, operand.bytes);
  for (const Definition& workspace : kernel.workspaces) {
    const std::uint64_t bytes = evaluate_count(workspace.expression, scope);
    add_region(workspace.symbol, call.operands.size(), plan.workspace_bytes, bytes);
    plan.workspace_bytes += round_up(bytes, kBufferAlignment);
  }

  for (const Pass& pass : kernel.passes) {
    if (!pass.when.holds(scope)) continue;
    Scope local = scope;
    for (const Definition& value : pass.values) local.set(value.symbol, value.expression.evaluate(local));
    Dispatch dispatch{
        .shader = {.source = pass.shader,
                   .defines = pass.shader->defines(local),
                   .subgroup_size = static_cast<std::uint32_t>(evaluate_count(pass.subgroup_size, local))},
        .groups = evaluate_count(pass.groups, local),
        .buffers = {},
        .scope = local};
    for (const BufferArgument& argument : pass.buffers) {
      const std::uint64_t region = evaluate_count(argument.buffer, local);
      if (region >= regions.size()) fail<InputError>("{} is not a buffer", quote(argument.buffer.text()));
      BufferUse& use = dispatch.buffers.emplace_back(regions[region]);
      use.argument = argument.name;
      use.is_written = argument.is_written;
    }
    if (dispatch.groups > 0) plan.dispatches.push_back(std::move(dispatch));
  }
  return plan;
}

}  // namespace vktune
