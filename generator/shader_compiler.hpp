#pragma once

#include <cstdint>
#include <string>

#include "generator/shader_source.hpp"
#include "generator/spirv_cross.hpp"
#include "vktune/error.hpp"

namespace vktune {

/// The GLSL compiler or the driver refused a shader.
class CompileError : public Error {
 public:
  using Error::Error;
};

/// All the push constants that Vulkan guarantees.
constexpr std::uint32_t kMaxArgumentBytes = 128;

struct CompiledShader {
  std::string glsl;  // as it was compiled
  Spirv spirv;
  ShaderInterface interface;
};

/// Compiles in process, through the disk cache. Any number of threads may call it at once.
CompiledShader compile_shader(const ShaderVariant& variant);

/// Whether the GLSL compiler knows an extension, such as GL_KHR_cooperative_matrix.
bool compiler_supports(const std::string& extension);

}  // namespace vktune
