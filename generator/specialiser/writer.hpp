#pragma once

#include <map>

#include "generator/specialiser/code.hpp"

namespace vktune::specialiser {

/// The source's module with these bodies for its roots, no other function, and no statement that nothing needs.
Spirv write_module(const Spirv& source, const Module& module, const std::map<Id, Code>& bodies);

}  // namespace vktune::specialiser
