// The kernels for hardware that the test machine may lack must at least compile, and be what their manifests say.

#include <gtest/gtest.h>

#include <ranges>
#include <set>
#include <spirv-tools/libspirv.hpp>

#include "generator/search_space.hpp"
#include "generator/shader_compiler.hpp"
#include "generator/workload.hpp"
#include "ops/attention/attention_call.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/scratch.hpp"

namespace vktune::test {
namespace {

std::string validation_errors(const Spirv& spirv) {
  std::string errors;
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_3);
  tools.SetMessageConsumer(
      [&](spv_message_level_t, const char*, const spv_position_t&, const char* text) { errors += text; });
  return tools.Validate(spirv) ? errors : "invalid: " + errors;
}

void expect_plan_compiles(const SearchSpace& space, const Config& config, const DeviceInfo& device) {
  SCOPED_TRACE(config.text() + " on " + space.call().problem->key());
  for (const Dispatch& dispatch : space.plan(config).dispatches) {
    const auto [glsl, spirv, interface] = compile_shader(dispatch.shader);
    EXPECT_EQ(validation_errors(spirv), "");
    EXPECT_EQ(interface.argument_bytes > kMaxArgumentBytes, interface.is_indirect);
    EXPECT_LE(interface.threads, device.max_threads);
    EXPECT_LE(interface.shared_bytes, device.max_shared_bytes);
    if (dispatch.shader.source->path() != config.kernel->name + ".comp") continue;
    EXPECT_EQ(interface.threads, dispatch.scope.find(Symbol("THREADS")));
    // The driver, not the shader, allocates the shared memory of workgroup-scope matrices.
    if (config.kernel->name != "gemm/tensor") {
      // A manifest gives the most that any of its passes takes.
      const std::int64_t declared = dispatch.scope.find(Symbol("shared_bytes")).value_or(0);
      EXPECT_LE(interface.shared_bytes, declared);
      EXPECT_GE(interface.shared_bytes, declared * 7 / 8);
    }
  }
}

/// The positions that argmax gives are i64.
DeviceInfo with_int64(DeviceInfo device) {
  device.features.int64 = true;
  return device;
}

void expect_samples_compile(const DeviceInfo& device) {
  const TemplateLibrary library;
  std::mt19937_64 random(7);
  for (const char* spec :
       {"gemm:m=512,n=512,k=4096,dtype=f16", "gemm:m=999,n=1024,k=512", "gemm:m=512,n=509,k=512,trans_b=1,dtype=bf16",
        "gemm:m=2,n=999,k=64", "gemm:m=8,n=512,k=512,trans_a=1,trans_b=1,dtype=bf16",
        "gemm:m=512,n=512,k=64,trans_a=1,dtype=f16,dtype_c=f32",
        "conv:batch=8,in_channels=64,out_channels=64,input=28x28,kernel=3,padding=1,dtype=bf16",
        "conv:batch=8,in_channels=128,out_channels=128,input=28x28,kernel=3,padding=1",
        "conv:pass=backward_weight,in_channels=32,out_channels=32,input=9x28x28,kernel=3,groups=32,layout=nhwc",
        "attention:heads=4,kv_heads=2,q_len=2,kv_len=999,head_dim=256,dtype=bf16",
        "attention:pass=backward,heads=4,q_len=512,head_dim=80,causal=1,dtype=bf16",
        "attention:pass=backward,heads=4,q_len=512,head_dim=40,causal=1",
        "reduce:kind=layer_norm,pass=backward,shape=4096x768,dtype=f16", "reduce:kind=argmax,shape=99999x64,axes=0",
        "pairwise:kind=smallest,k=8,m=999,n=99999,formula=hypot,operands=f32[0] f16[1] -> f32 -> i32 f32",
        "reduce:kind=cumsum,shape=4x99999", "pointwise:kind=gelu,shape=512x512,layout=transposed,dtype=bf16"}) {
    const DeviceInfo able = has(spec, {"argmax"}) ? with_int64(device) : device;
    const SearchSpace space(library, able, parse_problem(spec)->dense_call());
    expect_plan_compiles(space, space.default_config(), device);
    for (const Template* kernel : space.templates()) {
      const auto config = space.find_random(*kernel, Admit::worthwhile, random, [](const Config&) { return true; });
      if (config) expect_plan_compiles(space, *config, device);
    }
  }
}

TEST(Templates, CompileForTheLeastDevice) {
  expect_samples_compile(minimal_device());
}

TEST(Templates, CompileForMatrixUnits) {
  if (!compiler_supports("GL_EXT_bfloat16")) GTEST_SKIP() << "this shaderc is too old";
  expect_samples_compile(hopper_device());
}

TEST(Templates, CompileForMatrixUnitsWithMods) {
  if (!compiler_supports("GL_EXT_bfloat16")) GTEST_SKIP() << "this shaderc is too old";
  const TemplateLibrary library;
  const DeviceInfo device = with_int64(hopper_device());
  const BlockListLayout list{View::dense(DType::i32, {1, 1, 4}), View::dense(DType::i32, {1, 1, 4, 4})};
  for (const bool is_backward : {false, true}) {
    AttentionLayout layout = AttentionLayout::dense({.q_len = 512,
                                                     .kv_len = 512,
                                                     .head_dim = 64,
                                                     .value_dim = 64,
                                                     .is_backward = is_backward,
                                                     .dtype = DType::bf16});
    const View by_key{.dtype = DType::i64, .shape = layout.shape_of(AttentionLayout::mask), .strides = {0, 0, 0, 1}};
    layout.flex = {.score_mod = ModLayout{Formula("(s, b, h, q, k) sin(s) + (q - k), cos(s)"), {}},
                   .mask_mod = ModLayout{Formula("(b, h, q, k, first) q >= first"), {by_key}},
                   .block_mask = BlockMaskLayout{.query_block = 128, .key_block = 128, .partial = list, .full = list}};
    const SearchSpace space(library, device, attention_call(layout));
    EXPECT_EQ(space.default_config().kernel->name, "attention/matrix");
    expect_plan_compiles(space, space.default_config(), device);
  }
}

/// Of each template that the model workloads get by default, it compiles the default or a random config.
TEST(Templates, FitTheRecordedLimitsOfOtherVendors) {
  if (!compiler_supports("GL_KHR_cooperative_matrix")) GTEST_SKIP() << "this shaderc is too old";
  const TemplateLibrary library;
  std::mt19937_64 random(7);
  ASSERT_GE(recorded_devices().size(), 8);
  for (const DeviceInfo& recorded : recorded_devices()) {
    SCOPED_TRACE(recorded.identity.name);
    const DeviceInfo device = with_int64(recorded);
    std::set<std::string> compiled;
    for (const std::string& name : builtin_workload_names()) {
      for (const WorkloadEntry& entry : builtin_workload(name, {DType::f32, DType::f16}).entries) {
        const SearchSpace space(library, device, entry.problem->dense_call());
        const Config config = space.default_config();
        for (const Dispatch& dispatch : space.plan(config).dispatches) {
          if (dispatch.shader.subgroup_size == 0) continue;
          EXPECT_GE(dispatch.shader.subgroup_size, device.min_subgroup_size) << config.text();
          EXPECT_LE(dispatch.shader.subgroup_size, device.max_subgroup_size) << config.text();
        }
        if (!compiled.insert(config.kernel->name).second) continue;
        const auto other =
            space.find_random(*config.kernel, Admit::worthwhile, random, [](const Config&) { return true; });
        expect_plan_compiles(space, compiled.size() % 2 == 0 ? config : other.value_or(config), device);
      }
    }
  }
}

TEST(Templates, APatchEmbeddingsInputGradientIsNotUnrolled) {
  const TemplateLibrary library;
  const DeviceInfo device = hopper_device();
  const ProblemPtr problem =
      parse_problem("conv:pass=backward_data,in_channels=3,out_channels=768,input=224x224,kernel=16,stride=16");
  EXPECT_EQ(SearchSpace(library, device, problem->dense_call()).default_config().kernel->name, "conv/tiled");
}

TEST(Templates, EveryModelProblemHasADefaultOnEveryDevice) {
  const TemplateLibrary library;
  std::vector devices = recorded_devices();
  devices.insert(devices.end(), {minimal_device(), hopper_device()});
  for (const DeviceInfo& device : devices | std::views::transform(with_int64)) {
    SCOPED_TRACE(device.identity.name);
    for (const std::string& name : builtin_workload_names()) {
      for (const WorkloadEntry& entry : builtin_workload(name, {DType::f32, DType::f16, DType::bf16}).entries) {
        const SearchSpace space(library, device, entry.problem->dense_call());
        const Config config = space.default_config();
        const Problem& problem = *entry.problem;
        // Where narrow subgroups share their registers, attention's fragments may not fit.
        const bool wants_matrix_units = std::ranges::count(device.matrices, problem.dtype(), &MatrixShape::dtype) > 0 &&
                                        !device.has_slow_matrices && problem.flops() > 1e9 && !problem.memory_bound() &&
                                        (device.min_subgroup_size >= 32 || problem.family() != "attention");
        const bool uses_them = has(config.kernel->name, {"matrix"}) || config.kernel->name == "gemm/packed";
        EXPECT_TRUE(uses_them || !wants_matrix_units) << problem.key() << " gets " << config.text();
        EXPECT_FALSE(space.plan(config).dispatches.empty());
      }
    }
  }
}

}  // namespace
}  // namespace vktune::test
