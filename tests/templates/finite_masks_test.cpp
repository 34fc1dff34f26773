// Attention's gradients where a huge but finite mask hides whole rows, on each template.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <spirv-tools/libspirv.hpp>

#include "generator/shader_compiler.hpp"
#include "tests/helpers/attention_case.hpp"
#include "tests/helpers/devices.hpp"

namespace vktune::test {
namespace {

using enum AttentionLayout::Slot;

struct MaskedKernel {
  std::string name;
  DType dtype;
  bool causal = false;
};

class FiniteMasks : public TensorTest, public testing::WithParamInterface<MaskedKernel> {
 protected:
  /// Empty if the device cannot run the template.
  std::string config_for(const Call& call) const {
    const SearchSpace space(library(), engine()->info(), call);
    const Template& kernel = library().find("attention/" + GetParam().name);
    if (std::ranges::count(space.templates(), &kernel) == 0) return {};
    const std::vector<Config> presets = space.presets();
    const auto preset = std::ranges::find(presets, &kernel, &Config::kernel);
    if (preset != presets.end()) return preset->text();
    if (GetParam().name != "split") return {};
    const MatrixShape unit = engine()->info().matrices.front();
    return fmt::format("attention/split:SUBGROUP={},FM={},FN={},FK={},SUBGROUPS=2,FRAGMENTS_N={}",
                       engine()->info().subgroup_size, unit.m, unit.n, unit.k, unit.k / unit.n);
  }
};

TEST_P(FiniteMasks, RowsThatTheyHideKeepTheirGradients) {
  const AttentionShape shape{.heads = 2,
                             .kv_heads = 1,
                             .q_len = 42,
                             .kv_len = 37,
                             .head_dim = 8,
                             .value_dim = 8,
                             .causal = GetParam().causal,
                             .dtype = GetParam().dtype};
  Dice dice(5);
  AttentionCase test(engine(), dice, {.shape = shape, .mask_dtype = DType::f32, .mask_shape = {42, 37}});
  const std::string config = config_for(call_of(test.backward()));
  if (config.empty()) GTEST_SKIP() << "the device lacks the cooperative matrices";

  // In f32 such a mask rounds the scores away, as float64 would not. Queries of zero give it none to round.
  constexpr double kLowest = std::numeric_limits<float>::lowest();
  constexpr auto kRows = std::to_array<double>({-1e9, 0, -1e4, kLowest, -std::numeric_limits<double>::infinity(), 3e7});
  const auto hiding = [&](std::size_t row) { return kRows.at(row % kRows.size()); };
  test.tensor(mask).fill([&](std::size_t i) { return i % 37 % 5 == 4 ? kLowest : hiding(i / 37); });
  test.tensor(query).fill([&](std::size_t i) { return hiding(i / 8 % 42) == 0 ? dice.uniform(-4, 4) : 0; });
  run(test.forward());
  test.check(/*is_backward=*/false);
  run(test.backward(), config);
  test.check(/*is_backward=*/true);
}

TEST(Templates, CompileForHopperWithAnAdditiveMask) {
  const TemplateLibrary library;
  const DeviceInfo device = hopper_device();
  for (const DType dtype : {DType::f32, DType::bf16}) {
    AttentionLayout layout = AttentionLayout::dense(
        {.q_len = 256, .kv_len = 256, .head_dim = 32, .value_dim = 32, .is_backward = true, .dtype = dtype});
    layout.views[mask] = View::dense(dtype, layout.shape_of(mask));
    const SearchSpace space(library, device, attention_call(layout));
    for (const Dispatch& dispatch : space.plan(space.default_config()).dispatches) {
      const CompiledShader shader = compile_shader(dispatch.shader);
      EXPECT_TRUE(spvtools::SpirvTools(SPV_ENV_VULKAN_1_3).Validate(shader.spirv));
      EXPECT_LE(shader.interface.shared_bytes, dispatch.scope.find(Symbol("shared_bytes")));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Templates, FiniteMasks,
                         testing::Values(MaskedKernel{"tiled", DType::f32, true}, MaskedKernel{"tiled", DType::bf16},
                                         MaskedKernel{"matrix", DType::f16, true}, MaskedKernel{"matrix", DType::bf16},
                                         MaskedKernel{"split", DType::f32}),
                         [](const auto& each) {
                           return each.param.name + "_" + std::string(to_string(each.param.dtype));
                         });

}  // namespace
}  // namespace vktune::test
