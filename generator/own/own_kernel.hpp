#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "generator/own/signature.hpp"
#include "generator/template.hpp"

namespace vktune {

/// A user's manifest, as a family of its own with two templates. docs/own-kernels.md has the format.
struct OwnKernel {
  std::filesystem::path manifest;  // absolute
  std::shared_ptr<const Signature> signature;
  Template tuned;
  Template reference;
  std::vector<std::filesystem::path> files{};  // all that it was read from
};

/// Throws InputError.
OwnKernel load_own_kernel(const std::filesystem::path& manifest);

/// JSON's objects have no order, and tools sort their keys. Throws InputError if one seems to have sorted this
/// manifest, and that may have changed its meaning.
void check_key_order(const Json& manifest, const Signature& signature, const Template& tuned,
                     const Template& reference);

/// Where a built-in template's mistake would show in the tests, a user's must show as it is read: an unknown name, or a
/// shader that asks for what vktune does not give. Throws InputError.
void check_own_template(const Template& kernel, const Call& call);

}  // namespace vktune
