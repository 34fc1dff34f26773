#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace vktune {

using Spirv = std::vector<std::uint32_t>;

inline std::string_view as_bytes(const Spirv& spirv) {
  return {reinterpret_cast<const char*>(spirv.data()), spirv.size() * sizeof(std::uint32_t)};
}

/// A member of the argument block. An array is listed element by element.
struct ShaderArgument {
  std::string name;
  std::uint32_t element = 0;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  bool is_floating = false;
};

struct ShaderInterface {
  std::vector<ShaderArgument> arguments;
  std::uint32_t argument_bytes = 0;
  bool is_indirect = false;  // the arguments are in memory, and only their address is pushed
  std::uint32_t shared_bytes = 0;
  std::uint32_t threads = 0;
  std::uint32_t threads_in_x = 0;
};

ShaderInterface reflect(const Spirv& spirv);

/// Metal Shading Language. Throws InputError for a shader with cooperative matrices.
std::string translate_to_msl(const Spirv& spirv);

}  // namespace vktune
