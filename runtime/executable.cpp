#include "runtime/executable.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

template <typename Value>
void put(std::array<std::byte, kMaxArgumentBytes>& arguments, std::uint32_t offset, Value value) {
  std::memcpy(&arguments[offset], &value, sizeof value);
}

}  // namespace

Executable::Executable(const Plan& plan, const Call& call, const DeviceInfo& device, PipelineStore& pipelines)
    : operands_(call.operands), workspace_bytes_(plan.workspace_bytes) {
  for (const Dispatch& dispatch : plan.dispatches) {
    const std::string& name = dispatch.shader.source->path();
    if (std::max(operands_.size(), dispatch.buffers.size()) > kMaxBuffers) {
      fail<CompileError>("{} has more than {} buffers", name, kMaxBuffers);
    }
    Step step{.pipeline = pipelines.get(dispatch.shader), .groups = dispatch.groups};
    for (const ShaderArgument& argument : step.pipeline->interface().arguments)
      bind_argument(step, argument, dispatch, call);
    if (step.buffers.size() != dispatch.buffers.size()) {
      fail<CompileError>("{} lacks an argument that its manifest reads or writes", name);
    }

    // A grid is cut where it passes the device's limit, and where one submit would run too long.
    double bytes = 0;
    for (const BufferUse& use : dispatch.buffers) bytes += static_cast<double>(use.bytes);
    const double seconds = call.problem ? device.estimate_seconds(call.problem->flops(), call.problem->bytes())
                                        : device.estimate_seconds(0, bytes);
    const bool has_watchdog = device.kind != DeviceKind::cpu;
    const double slices = step.first_group && has_watchdog ? std::max(1.0, std::ceil(seconds / kMaxSubmitSeconds)) : 1;
    step.slice_groups = std::min(ceil_div(step.groups, static_cast<std::uint64_t>(slices)),
                                 static_cast<std::uint64_t>(device.max_groups));
    step.slice_seconds = seconds * static_cast<double>(step.slice_groups) / static_cast<double>(step.groups);
    if (step.slice_groups < step.groups &&
        (!step.first_group || step.groups > std::numeric_limits<std::uint32_t>::max())) {
      fail<CompileError>("{} cannot run {} workgroups; past {} it needs a 32-bit first_group argument", name,
                         step.groups, device.max_groups);
    }
    steps_.push_back(std::move(step));
  }
}

void Executable::bind_argument(Step& step, const ShaderArgument& argument, const Dispatch& dispatch, const Call& call) {
  const auto require = [&](bool holds, std::string_view complaint) {
    if (!holds)
      fail<CompileError>("{}: the argument {} {}", dispatch.shader.source->path(), quote(argument.name), complaint);
  };
  const auto buffer = std::ranges::find(dispatch.buffers, argument.name, &BufferUse::argument);
  const auto scalar = std::ranges::find_if(call.scalars, [&](const auto& each) { return each.first == argument.name; });
  if (buffer != dispatch.buffers.end()) {
    require(argument.size == 8, "must be an address");
    step.buffers.emplace_back(argument.offset, *buffer);
  } else if (scalar != call.scalars.end()) {
    require(argument.size == 4, "must be a float");
    step.scalars.emplace_back(argument.offset, scalar - call.scalars.begin());
  } else if (argument.name == "first_group") {
    require(argument.size == 4, "must be a uint");
    step.first_group = argument.offset;
  } else {
    // An operand's name is also a variable, but pushing its index as an address would be a wild pointer.
    const bool is_operand = std::ranges::count(call.operands, argument.name, &Operand::name) > 0;
    const std::optional<std::int64_t> found = dispatch.scope.find(Symbol(argument.name));
    require(found && !is_operand, "is not among the manifest's values, reads or writes");
    const std::int64_t value = found.value_or(0);
    const bool fits = value >= std::numeric_limits<std::int32_t>::min() &&
                      std::cmp_less_equal(value, std::numeric_limits<std::uint32_t>::max());
    require(argument.size == 8 || (argument.size == 4 && fits), fmt::format("cannot hold {}", value));
    if (argument.size == 8) put(step.arguments, argument.offset, value);
    if (argument.size == 4) put(step.arguments, argument.offset, static_cast<std::uint32_t>(value));
  }
}

void Executable::record(Stream& stream, std::span<const std::uint64_t> addresses,
                        std::span<const float> scalars) const {
  std::array<Access, kMaxBuffers> accesses;
  for (const Step& step : steps_) {
    std::array<std::byte, kMaxArgumentBytes> arguments = step.arguments;
    std::size_t count = 0;
    for (const auto& [offset, use] : step.buffers) {
      const std::uint64_t address = addresses[use.slot] + use.offset;
      put(arguments, offset, address);
      accesses[count++] = {.begin = address, .end = address + use.bytes, .is_write = use.is_written};
    }
    for (const auto& [offset, index] : step.scalars) put(arguments, offset, scalars[index]);
    for (std::uint64_t first = 0; first < step.groups; first += step.slice_groups) {
      if (step.first_group) put(arguments, *step.first_group, static_cast<std::uint32_t>(first));
      // The slices of a grid are one command to the tracker: they need no barriers among them.
      stream.dispatch(step.pipeline->handle(), std::span(arguments).first(step.pipeline->interface().argument_bytes),
                      static_cast<std::uint32_t>(std::min(step.slice_groups, step.groups - first)),
                      std::span(accesses).first(first == 0 ? count : 0), step.slice_seconds);
    }
  }
}

}  // namespace vktune
