#include "generator/own/own_kernel.hpp"

#include <algorithm>

#include "generator/device_info.hpp"
#include "generator/own/signature.hpp"
#include "generator/plan.hpp"
#include "generator/shader_compiler.hpp"
#include "generator/spirv_usage.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// It has the features of most devices, so that what is compiled for it is found in the cache later.
DeviceInfo usual_device() {
  DeviceInfo device;
  for (const auto& [name, member, meaning] : kFeatures) device.features.*member = true;
  device.features.cooperative_matrix = device.features.cooperative_matrix2 = device.features.bfloat16_matrix = false;
  return device;
}

/// With the parameters' defaults, whether or not those are legal.
Scope scope_of(const Template& kernel, const Call& call, const DeviceInfo& device) {
  Scope taken(device);
  taken.set(call.variables);
  Scope scope = taken;
  scope.set(runtime_variables(device));  // which the manifest may hide
  scope.set({{"counters", 1}, {"zeros", 1}});
  scope.set(call.variables);
  const auto define = [&](Symbol symbol, std::int64_t value) {
    if (taken.find(symbol)) fail<InputError>("the name {} is taken", quote(symbol.name()));
    taken.set(symbol, value);
    scope.set(symbol, value);
  };
  for (const Operand& operand : call.operands) define(Symbol(operand.name), 1);
  for (const Definition& workspace : kernel.workspaces) define(workspace.symbol, 1);
  kernel.require_inputs(scope);
  for (const Expression& requirement : kernel.requirements) requirement.try_evaluate(scope);  // it sees no parameter
  for (const Parameter& parameter : kernel.parameters) define(parameter.symbol, parameter.default_value);
  for (const Stage& stage : kernel.stages) {
    for (const Definition& value : stage.values) define(value.symbol, value.expression.try_evaluate(scope).value_or(1));
  }
  return scope;
}

void check_interface(const Pass& pass, const Call& call, const Scope& scope) {
  CompiledShader shader;
  try {
    shader = compile_shader({.source = pass.shader, .defines = pass.shader->defines(scope), .macros = call.macros});
  } catch (const CompileError&) {
    return;  // it may compile for the real device, and is checked again when its pipeline is made
  }
  if (const auto descriptor = find_descriptor(shader.spirv)) fail<InputError>("{}", *descriptor);
  for (const ShaderArgument& argument : shader.interface.arguments) {
    const std::string& name = argument.name;
    const bool is_ours = name == "first_group" || name == kFirstGroupArgument || name == kFirstThreadArgument ||
                         name == kAllGroupsArgument;
    const bool is_scalar = std::ranges::any_of(call.scalars, [&](const auto& each) { return each.first == name; });
    const bool is_buffer = std::ranges::count(pass.buffers, name, &BufferArgument::name) > 0;
    if (!is_ours && !is_scalar && !is_buffer && !scope.find(Symbol(name)))
      fail<InputError>("the push constant {} is no tensor, size, scalar or value of the manifest", quote(name));
  }
}

}  // namespace

void check_own_template(const Template& kernel, const Call& call) {
  const DeviceInfo device = usual_device();
  const Scope shared = scope_of(kernel, call, device);
  for (const Pass& pass : kernel.passes) {
    Scope scope = shared;
    for (const Definition& value : pass.values)
      scope.set(value.symbol, value.expression.try_evaluate(scope).value_or(1));
    if (pass.shader) with_context(printable(pass.shader->path()), [&] { check_interface(pass, call, scope); });
  }
}

}  // namespace vktune
