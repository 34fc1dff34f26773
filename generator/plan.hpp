#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "generator/problem.hpp"
#include "generator/shader_source.hpp"
#include "generator/template.hpp"

namespace vktune {

/// Of every buffer and every region of a workspace.
constexpr std::uint64_t kBufferAlignment = 256;

/// The words of the buffer `counters`, which are zero between dispatches.
constexpr std::uint64_t kCounters = 16384;

/// Those of the buffer `zeros`, which follows the counters. A load that is out of range may go there instead.
constexpr std::uint64_t kZeroBytes = 16;

/// Shaders count workgroups in 32 bits.
constexpr std::uint64_t kMostDispatchGroups = 0xffffffff;

/// What all manifests know besides the device and the call: these limits, and that no formula is fused.
Variables runtime_variables(const DeviceInfo& device);

/// The bytes behind a shader's pointer argument.
struct BufferUse {
  std::string argument;
  std::size_t element = 0;  // of an array argument
  std::size_t slot = 0;     // an operand's index; after the last operand come the workspace and the counters
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t origin = 0;  // where in those bytes the argument points
  bool is_written = false;
};

struct Dispatch {
  ShaderVariant shader;
  std::uint64_t groups = 0;
  std::vector<BufferUse> buffers;
  Scope scope;  // where the other arguments are found by name, once reflection has listed them
  Arrays arrays;
};

/// What a config runs for a call.
struct Plan {
  std::vector<Dispatch> dispatches;
  std::uint64_t workspace_bytes = 0;
};

/// A region of a workspace that has an allocation of its own. It is an operand, before the call's others, and a plan's
/// workspace leaves it out.
Operand region_apart(const Definition& region, std::uint64_t bytes);

/// The call's operand that holds so many bytes of the region, if it has one.
std::optional<std::size_t> find_region_apart(const Call& call, const Definition& region, std::uint64_t bytes);

/// Those of all such operands.
std::uint64_t bytes_apart(const Call& call);

/// Plans a part of a call with the named template, or by the default rule if the name is empty.
using PartPlanner = std::function<Plan(const Call& part, const std::string& kernel)>;

/// `scope` holds the call's variables, and the template's parameters and values.
Plan make_plan(const Template& kernel, const Call& call, Scope scope, const PartPlanner& plan_part);

}  // namespace vktune
