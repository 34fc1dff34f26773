#pragma once

#include "generator/own/signature.hpp"
#include "generator/template.hpp"

namespace vktune {

/// JSON's objects have no order, and tools sort their keys. Throws InputError if one seems to have sorted this
/// manifest, and that may have changed its meaning.
void check_key_order(const Json& manifest, const Signature& signature, const Template& tuned,
                     const Template& reference);

}  // namespace vktune
