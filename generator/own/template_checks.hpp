#pragma once

#include "generator/problem.hpp"
#include "generator/template.hpp"

namespace vktune {

/// Where a built-in template's mistake would show in the tests, a user's must show as it is read: an unknown name, or a
/// shader that asks for what vktune does not give. Throws InputError.
void check_own_template(const Template& kernel, const Call& call);

}  // namespace vktune
