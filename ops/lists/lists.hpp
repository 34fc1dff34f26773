#pragma once

// What the kernels of templates/common/list.glsl share.

#include <span>

#include "ops/registry.hpp"
#include "vktune/lists.hpp"

namespace vktune {

/// The most tensors in one launch.
constexpr std::size_t kMostMembers = 512;

/// Lets a call's workgroups share out tensors of so many bytes. Call it once the operands are there.
void declare_members(Call& call, const Sizes& bytes);

/// Reads how many tensors a problem has. Throws InputError.
std::int64_t read_members(const FieldReader& fields);

Family concat_family();
Family list_reduce_family();
graph::NodeKind list_reduction_node();

}  // namespace vktune
