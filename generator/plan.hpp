#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "generator/problem.hpp"
#include "generator/shader_source.hpp"
#include "generator/template.hpp"

namespace vktune {

/// Of every buffer and every region of a workspace.
constexpr std::uint64_t kBufferAlignment = 256;

/// The bytes behind a shader's pointer argument.
struct BufferUse {
  std::string argument;
  std::size_t slot = 0;  // an operand's index; the workspace comes after the last operand
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  bool is_written = false;
};

struct Dispatch {
  ShaderVariant shader;
  std::uint64_t groups = 0;
  std::vector<BufferUse> buffers;
  Scope scope;  // where the other arguments are found by name, once reflection has listed them
};

/// What a config runs for a call.
struct Plan {
  std::vector<Dispatch> dispatches;
  std::uint64_t workspace_bytes = 0;
};

/// `scope` holds the call's variables, and the template's parameters and values.
Plan make_plan(const Template& kernel, const Call& call, Scope scope);

}  // namespace vktune
