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

}  // namespace vktune
