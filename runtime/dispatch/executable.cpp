#include "runtime/dispatch/executable.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "generator/own/signature.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

void put(std::span<std::byte> arguments, std::uint32_t offset, std::size_t size, std::uint64_t bits) {
  const auto word = static_cast<std::uint32_t>(bits);
  if (size == sizeof word) std::memcpy(&arguments[offset], &word, sizeof word);
  if (size == sizeof bits) std::memcpy(&arguments[offset], &bits, sizeof bits);
}

DType dtype_of(const ShaderArgument& argument) {
  if (argument.size == 8) return argument.is_floating ? DType::f64 : DType::i64;
  return argument.is_floating ? DType::f32 : DType::i32;
}

/// An array may be longer than its values, so that one shader serves lists of any length.
std::optional<std::int64_t> find_integer(const ShaderArgument& argument, const Dispatch& dispatch) {
  if (const auto array = dispatch.arrays.find(argument.name); array != dispatch.arrays.end()) {
    return argument.element < array->second.size() ? array->second[argument.element] : 0;
  }
  if (argument.element > 0) return 0;
  return dispatch.scope.find(Symbol(argument.name));
}

/// How often a pass runs, if this is the argument that counts those runs.
std::optional<std::int64_t> turns_of(const ShaderArgument& argument, const Dispatch& dispatch) {
  if (argument.name != "turn" || find_integer(argument, dispatch)) return std::nullopt;
  return dispatch.scope.find(Symbol("turns"));
}

}  // namespace

Executable::Executable(const Call& call, std::uint64_t workspace_bytes, Future future)
    : operands_(call.operands), workspace_bytes_(workspace_bytes), future_(std::move(future)) {
  for (const auto& [name, value] : call.scalars) default_scalars_.push_back(value);
}

Executable::Executable(const Plan& plan, const Call& call, const DeviceInfo& device, PipelineStore& pipelines,
                       Origin origin)
    : Executable(call, plan.workspace_bytes, {}) {
  origin_ = std::move(origin);
  for (const Dispatch& dispatch : plan.dispatches) {
    const std::string& name = dispatch.shader.source->path();
    Step step{.pipeline = pipelines.get(dispatch.shader), .groups = dispatch.groups};
    step.arguments.resize(step.pipeline->interface().argument_bytes);
    for (const ShaderArgument& argument : step.pipeline->interface().arguments)
      bind_argument(step, argument, dispatch, call);

    // A grid is cut where it passes the device's limit, and where one submit would run too long.
    double bytes = 0;
    for (const BufferUse& use : dispatch.buffers) bytes += static_cast<double>(use.bytes);
    const double flops = std::max(call.watchdog_flops, call.problem ? call.problem->flops() : 0);
    const double seconds =
        device.estimate_seconds(flops, call.problem ? call.problem->bytes() : bytes) / static_cast<double>(step.turns);
    const bool has_watchdog = device.kind != DeviceKind::cpu;
    const std::optional<std::string> obstacle = why_unsliceable(step);
    const double slices = !obstacle && has_watchdog ? std::max(1.0, std::ceil(seconds / kMaxSubmitSeconds)) : 1;
    step.slice_groups = std::min(ceil_div(step.groups, static_cast<std::uint64_t>(slices)),
                                 static_cast<std::uint64_t>(device.max_groups));
    step.slice_seconds = seconds * static_cast<double>(step.slice_groups) / static_cast<double>(step.groups);
    if (step.groups > kMostDispatchGroups)
      fail<CompileError>("{} cannot run {} workgroups, as their numbers have 32 bits", name, step.groups);
    if (step.slice_groups < step.groups && obstacle) {
      fail<CompileError>("{} cannot run {} workgroups; past {} a grid is cut into slices, but {}", name, step.groups,
                         device.max_groups, *obstacle);
    }
    steps_.push_back(std::move(step));
  }
  for (std::size_t i = steps_.size(); i-- > 1;) {
    if (steps_[i].turns > 1 && steps_[i].turns == steps_[i - 1].turns)
      steps_[i - 1].followers = steps_[i].followers + 1;
  }
}

/// In a slice, the built-ins count from the slice's start. vktune/arguments.glsl reads two of them, once each, and
/// gives the shader corrected ones. A shader with a `first_group` of its own corrects gl_WorkGroupID itself.
std::optional<std::string> Executable::why_unsliceable(const Step& step) {
  for (const auto& [built_in, reads] : step.pipeline->grid_reads()) {
    const bool is_corrected = step.first_thread ? reads == 1 && built_in != "gl_NumWorkGroups"
                                                : step.first_group && built_in == "gl_WorkGroupID";
    if (!is_corrected) return fmt::format("it reads {} without first including \"vktune/arguments.glsl\"", built_in);
  }
  return step.first_group ? std::nullopt : std::optional("it has no first_group argument");
}

std::string Executable::fingerprint() const {
  std::string text = std::to_string(workspace_bytes_);
  for (const Step& step : steps_) {
    text += fmt::format("\n{} {}", step.pipeline->fingerprint(), step.groups);
    if (step.turn) text += fmt::format(" x{}", step.turns);
    for (const auto& [offset, use] : step.buffers)
      text += fmt::format(" {} {} {} {} {}", offset, use.slot, use.offset, use.bytes, use.is_written);
    text.append(reinterpret_cast<const char*>(step.arguments.data()), step.arguments.size());
  }
  return digest(text);
}

Statistics Executable::statistics() const {
  Statistics most;
  for (const Step& step : steps_) most.raise_to(step.pipeline->statistics());
  return most;
}

void Executable::bind_argument(Step& step, const ShaderArgument& argument, const Dispatch& dispatch, const Call& call) {
  const auto require = [&](bool holds, std::string_view complaint) {
    if (!holds)
      fail<CompileError>("{}: the argument {} {}", dispatch.shader.source->path(), quote(argument.name), complaint);
  };
  const auto buffer = std::ranges::find_if(dispatch.buffers, [&](const BufferUse& use) {
    return use.element == argument.element && use.argument == argument.name;
  });
  const auto first_scalar =
      std::ranges::find_if(call.scalars, [&](const auto& each) { return each.first == argument.name; });
  const auto scalar = static_cast<std::size_t>(first_scalar - call.scalars.begin()) + argument.element;
  require(argument.size == 4 || argument.size == 8, "must have 32 or 64 bits");
  if (buffer != dispatch.buffers.end()) {
    require(argument.size == 8, "must be an address");
    step.buffers.emplace_back(argument.offset, *buffer);
  } else if (scalar < call.scalars.size() && call.scalars[scalar].first == argument.name) {
    step.scalars.push_back({.offset = argument.offset, .index = scalar, .dtype = dtype_of(argument)});
  } else if (argument.name == kFirstThreadArgument) {
    step.first_thread = argument.offset;
  } else if (argument.name == kAllGroupsArgument) {
    put(step.arguments, argument.offset, argument.size, step.groups);
  } else if (argument.name == "first_group" || argument.name == kFirstGroupArgument) {
    require(argument.size == 4, "must be a uint");
    step.first_group = argument.offset;
  } else if (const auto turns = turns_of(argument, dispatch)) {
    require(argument.size == 4 && *turns > 0 && std::in_range<std::int32_t>(*turns), "must count 1 to 2^31 - 1 turns");
    step.turn = argument.offset;
    step.turns = static_cast<std::uint64_t>(*turns);
  } else {
    const std::optional<std::int64_t> found = find_integer(argument, dispatch);
    require(found.has_value(), "is not among the manifest's values, reads or writes");
    const std::int64_t value = found.value_or(0);
    const bool fits = value >= std::numeric_limits<std::int32_t>::min() &&
                      std::cmp_less_equal(value, std::numeric_limits<std::uint32_t>::max());
    require(argument.size == 8 || fits, fmt::format("cannot hold {}", value));
    put(step.arguments, argument.offset, argument.size, to_bits(dtype_of(argument), value));
  }
}

inline void Executable::fill_in(const Step& step, std::span<const std::uint64_t> addresses,
                                std::span<const Scalar> scalars, Scratch& scratch) {
  auto& [arguments, accesses] = scratch;
  arguments = step.arguments;
  accesses.clear();
  for (const auto& [offset, use] : step.buffers) {
    const std::uint64_t address = addresses[use.slot] + use.offset;
    put(arguments, offset, sizeof address, address + use.origin);
    accesses.push_back({.begin = address, .end = address + use.bytes, .is_write = use.is_written});
  }
  for (const auto& [offset, index, dtype] : step.scalars)
    put(arguments, offset, size_of(dtype), to_bits(dtype, scalars[index]));
}

void Executable::record(DispatchSink& sink, std::span<const std::uint64_t> addresses, std::span<const Scalar> scalars,
                        Scratch& scratch) const {
  for (std::size_t first = 0; first < steps_.size(); first += steps_[first].followers + 1) {
    const auto round = std::span(steps_).subspan(first, steps_[first].followers + 1);
    for (std::uint64_t turn = 0; turn < round.front().turns; ++turn) {
      for (const Step& step : round) {
        if (turn == 0 || round.size() > 1) fill_in(step, addresses, scalars, scratch);
        if (step.turn) put(scratch.arguments, *step.turn, sizeof(std::uint32_t), turn);
        record_grid(sink, step, scratch);
      }
    }
  }
}

void Executable::record_grid(DispatchSink& sink, const Step& step, Scratch& scratch) {
  std::vector<std::byte>& arguments = scratch.arguments;
  std::span<const Access> accesses = scratch.accesses;
  for (std::uint64_t first = 0; first < step.groups; first += step.slice_groups) {
    if (step.first_group) put(arguments, *step.first_group, sizeof(std::uint32_t), first);
    if (step.first_thread)
      put(arguments, *step.first_thread, sizeof(std::uint32_t), first * step.pipeline->interface().threads_in_x);
    const bool is_indirect = step.pipeline->interface().is_indirect;
    const std::array block = {is_indirect ? sink.stash(arguments).address() : 0};
    sink.dispatch(
        step.pipeline->handle(), is_indirect ? std::as_bytes(std::span<const std::uint64_t>(block)) : arguments,
        static_cast<std::uint32_t>(std::min(step.slice_groups, step.groups - first)), accesses, step.slice_seconds);
    accesses = {};  // the slices of a grid are one command to the tracker: they need no barriers among them
  }
}

}  // namespace vktune
