#include "generator/spirv_cross.hpp"

#include <spirv_cross_c.h>

#include <memory>

#include "generator/spirv_usage.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

/// A parsed module. The context owns everything that SPIRV-Cross hands out.
class Module {
 public:
  Module(const Spirv& spirv, spvc_backend backend) {
    spvc_context context = nullptr;
    if (spvc_context_create(&context) != SPVC_SUCCESS) throw std::bad_alloc();
    context_.reset(context);
    spvc_parsed_ir parsed = nullptr;
    check(spvc_context_parse_spirv(context, spirv.data(), spirv.size(), &parsed));
    check(spvc_context_create_compiler(context, backend, parsed, SPVC_CAPTURE_MODE_TAKE_OWNERSHIP, &compiler_));
  }

  void check(spvc_result result) const {
    if (result != SPVC_SUCCESS) fail("SPIRV-Cross: {}", spvc_context_get_last_error_string(context_.get()));
  }

  spvc_compiler compiler() const { return compiler_; }

 private:
  std::unique_ptr<spvc_context_s, decltype(&spvc_context_destroy)> context_{nullptr, spvc_context_destroy};
  spvc_compiler compiler_ = nullptr;
};

std::uint32_t size_in_shared_memory(const Module& module, spvc_type_id id) {
  spvc_type type = spvc_compiler_get_type_handle(module.compiler(), id);
  const unsigned components = spvc_type_get_vector_size(type) == 3 ? 4 : spvc_type_get_vector_size(type);
  std::uint32_t bytes = spvc_type_get_bit_width(type) / 8 * components * spvc_type_get_columns(type);
  for (unsigned i = 0; i < spvc_type_get_num_member_types(type); ++i) {
    bytes += size_in_shared_memory(module, spvc_type_get_member_type(type, i));
  }
  for (unsigned i = 0; i < spvc_type_get_num_array_dimensions(type); ++i)
    bytes *= spvc_type_get_array_dimension(type, i);
  return bytes;
}

void reflect_arguments(const Module& module, ShaderInterface& interface) {
  spvc_resources resources = nullptr;
  module.check(spvc_compiler_create_shader_resources(module.compiler(), &resources));
  const spvc_reflected_resource* block = nullptr;
  std::size_t blocks = 0;
  module.check(spvc_resources_get_resource_list_for_type(resources, SPVC_RESOURCE_TYPE_PUSH_CONSTANT, &block, &blocks));
  if (blocks == 0) return;
  spvc_type type = spvc_compiler_get_type_handle(module.compiler(), block->base_type_id);
  for (unsigned i = 0; i < spvc_type_get_num_member_types(type); ++i) {
    unsigned offset = 0;
    std::size_t size = 0;
    module.check(spvc_compiler_type_struct_member_offset(module.compiler(), type, i, &offset));
    module.check(spvc_compiler_get_declared_struct_member_size(module.compiler(), type, i, &size));
    spvc_type member = spvc_compiler_get_type_handle(module.compiler(), spvc_type_get_member_type(type, i));
    const unsigned elements =
        spvc_type_get_num_array_dimensions(member) == 1 ? spvc_type_get_array_dimension(member, 0) : 1;
    const auto stride = static_cast<std::uint32_t>(size) / elements;
    const spvc_basetype base = spvc_type_get_basetype(member);
    for (std::uint32_t element = 0; element < elements; ++element) {
      interface.arguments.push_back({.name = spvc_compiler_get_member_name(module.compiler(), block->base_type_id, i),
                                     .element = element,
                                     .offset = offset + (element * stride),
                                     .size = stride,
                                     .is_floating = base == SPVC_BASETYPE_FP32 || base == SPVC_BASETYPE_FP64});
    }
    interface.argument_bytes = std::max(interface.argument_bytes, offset + static_cast<std::uint32_t>(size));
  }
}

}  // namespace

ShaderInterface reflect(const Spirv& spirv) {
  const Module module(spirv, SPVC_BACKEND_NONE);
  ShaderInterface interface;
  reflect_arguments(module, interface);
  // The C API lists no workgroup variables, but it does describe their types.
  for (const Instruction& variable : instructions(spirv, SpvOpVariable)) {
    if (variable[3] == SpvStorageClassWorkgroup) interface.shared_bytes += size_in_shared_memory(module, variable[1]);
  }
  const auto local_size = [&](unsigned axis) {
    return spvc_compiler_get_execution_mode_argument_by_index(module.compiler(), SpvExecutionModeLocalSize, axis);
  };
  interface.threads_in_x = local_size(0);
  interface.threads = local_size(0) * local_size(1) * local_size(2);
  return interface;
}

std::string translate_to_msl(const Spirv& spirv) {
  constexpr std::uint32_t kOpTypeCooperativeMatrix = 4456;  // newer than some SPIRV-Cross headers
  if (!instructions(spirv, kOpTypeCooperativeMatrix).empty()) {
    fail<InputError>("only the portable kernels translate to MSL, and this one uses cooperative matrices");
  }
  const Module module(spirv, SPVC_BACKEND_MSL);
  spvc_compiler_options options = nullptr;
  module.check(spvc_compiler_create_compiler_options(module.compiler(), &options));
  module.check(
      spvc_compiler_options_set_uint(options, SPVC_COMPILER_OPTION_MSL_VERSION, SPVC_MAKE_MSL_VERSION(3, 0, 0)));
  module.check(spvc_compiler_install_compiler_options(module.compiler(), options));
  const char* text = nullptr;
  module.check(spvc_compiler_compile(module.compiler(), &text));
  return text;
}

}  // namespace vktune
