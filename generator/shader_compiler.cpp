#include "generator/shader_compiler.hpp"

#include <cstring>
#include <shaderc/shaderc.hpp>

#include "generator/precise_fma.hpp"
#include "generator/specialiser/specialise.hpp"
#include "generator/spirv_usage.hpp"
#include "support/disk_cache.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::string_view kInterfaceOnly = "#define INTERFACE_ONLY\n#define main kernel_main\n";
constexpr std::string_view kIndirect = "INDIRECT_ARGUMENTS";  // see common/arguments.glsl

const shaderc::Compiler& compiler() {
  static const auto* const kCompiler = new shaderc::Compiler;  // never freed: threads may compile during exit
  return *kCompiler;
}

/// The preprocessor decides, because a comment or a dead branch may name the extension too.
bool enables_extension(const std::string& glsl, std::string_view extension) {
  if (glsl.find(extension) == std::string::npos) return false;
  shaderc::CompileOptions options;
  options.SetTargetEnvironment(shaderc_target_env_vulkan, shaderc_env_version_vulkan_1_3);
  const auto active = compiler().PreprocessGlsl(glsl, shaderc_compute_shader, "", options);
  return std::string(active.cbegin(), active.cend()).find(extension) != std::string::npos;
}

/// With no optimiser: shaderc's takes longer than it saves the driver.
shaderc::SpvCompilationResult run_compiler(const std::string& glsl, const std::string& name, bool marks_fmas = false) {
  shaderc::CompileOptions options;
  if (marks_fmas) options.AddMacroDefinition(std::string(kFmaCall), std::string(kMarkedFma));
  // Cooperative matrix 2 needs SPIR-V 1.6. All else stays at the baseline.
  const bool needs_1_3 =
      glsl.find(kInterfaceOnly) == std::string::npos && enables_extension(glsl, "GL_NV_cooperative_matrix2");
  options.SetTargetEnvironment(shaderc_target_env_vulkan,
                               needs_1_3 ? shaderc_env_version_vulkan_1_3 : shaderc_env_version_vulkan_1_2);
  return compiler().CompileGlslToSpv(glsl, shaderc_compute_shader, name.c_str(), options);
}

Spirv compile_cached(const std::string& glsl, const std::string& name) {
  const DiskCache cache("spirv");
  const std::string key = fmt::format("{} {}\n{}", VKTUNE_COMPILER_ID, kMarkedFma, glsl);
  if (const auto bytes = cache.load(key)) {
    Spirv spirv(bytes->size() / sizeof(std::uint32_t));
    std::memcpy(spirv.data(), bytes->data(), spirv.size() * sizeof(std::uint32_t));
    return spirv;
  }
  shaderc::SpvCompilationResult result = run_compiler(glsl, name, /*marks_fmas=*/true);
  // The macro must not show in a message, or break a shader that has an fma of its own.
  if (result.GetCompilationStatus() != shaderc_compilation_status_success) result = run_compiler(glsl, name);
  if (result.GetCompilationStatus() != shaderc_compilation_status_success) {
    fail<CompileError>("{}", trim(result.GetErrorMessage()));
  }
  Spirv spirv = unmark_fmas({result.cbegin(), result.cend()});
  if (glsl.find(kInterfaceOnly) == std::string::npos) spirv = specialise(spirv);
  cache.store(key, as_bytes(spirv));
  return spirv;
}

/// The compiler drops the functions that an empty main does not call, and with them the cooperative-matrix types
/// that older versions of SPIRV-Cross cannot parse. Push constants and shared arrays stay.
/// A shader hides global matrices behind INTERFACE_ONLY.
std::string interface_only(std::string glsl) {
  glsl.insert(glsl.find('\n') + 1, kInterfaceOnly);
  return glsl + "#undef main\nvoid main() {}\n";
}

}  // namespace

CompiledShader compile_shader(const ShaderVariant& variant) {
  std::string glsl = variant.glsl();
  const std::string& name = variant.source->path();
  ShaderInterface interface = reflect(compile_cached(interface_only(glsl), name));
  const bool is_large = interface.argument_bytes > kMaxArgumentBytes;
  if (is_large) glsl.insert(glsl.find('\n') + 1, fmt::format("#define {}\n", kIndirect));
  Spirv spirv = compile_cached(glsl, name);
  interface.is_indirect = is_large && pushes_only_an_address(spirv);
  return {.glsl = glsl, .spirv = std::move(spirv), .interface = std::move(interface)};
}

bool compiler_supports(const std::string& extension) {
  const DiskCache cache("spirv");
  const std::string key = VKTUNE_COMPILER_ID + extension;
  if (const auto answer = cache.load(key)) return *answer == "yes";
  const std::string glsl = fmt::format("#version 460\n#extension {} : require\nvoid main() {{}}\n", extension);
  const bool supported = run_compiler(glsl, extension).GetCompilationStatus() == shaderc_compilation_status_success;
  cache.store(key, supported ? "yes" : "no");
  return supported;
}

}  // namespace vktune
