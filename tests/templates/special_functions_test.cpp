#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "generator/formula/primitives.hpp"
#include "generator/search_space.hpp"
#include "generator/shader_compiler.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/templates/run_formula.hpp"

namespace vktune::test {
namespace {

struct Range {
  double low = 0;
  double high = 0;
};

/// Errors count in roundings of the result, or of `least_size` where a function has roots or its terms cancel.
struct Domain {
  std::string_view names;
  std::vector<Range> arguments;
  double f32 = 1;
  double f64 = 0;
  double least_size = 0;
};

const std::vector<Domain>& domains() {
  static const std::vector<Domain> kDomains = {
      {"erfcx", {{-9, 60}}, 10, 10},
      {"log_ndtr", {{-40, 12}}, 12, 12},
      {"ndtri", {{0, 1}}, 12, 12},
      {"trigamma", {{-20, 40}}, 14, 14},
      {"i0 i1 i0e i1e", {{-60, 60}}, 1, 16},
      {"modified_bessel_k0 modified_bessel_k1 scaled_modified_bessel_k0 scaled_modified_bessel_k1", {{0, 60}}, 1, 24},
      {"bessel_j0 bessel_j1 bessel_y0 bessel_y1", {{-60, 60}}, 1, 24, 0.5},
      {"airy_ai", {{-12, 12}}, 1, 128, 0.25},
      {"zeta", {{1, 30}, {0, 50}}, 1, 64},
      {"polygamma", {{3, 3}, {-20, 40}}, 1, 16},
      {"igamma igammac", {{0, 40}, {0, 40}}, 1, 128, 0.001},
      {"log_poisson_mass", {{0, 60}, {0, 60}}, 1, 64, 1},
      {"standard_gamma_grad", {{0, 40}, {0, 40}}, 1, 256},
      {"dirichlet_grad", {{0, 1}, {0, 10}, {11, 20}}, 1, 256},
      {"chebyshev_polynomial_t chebyshev_polynomial_u chebyshev_polynomial_v chebyshev_polynomial_w "
       "shifted_chebyshev_polynomial_t shifted_chebyshev_polynomial_u shifted_chebyshev_polynomial_v "
       "shifted_chebyshev_polynomial_w laguerre_polynomial_l legendre_polynomial_p",
       {{-1.2, 1.2}, {-2, 20}},
       1,
       256,
       1},
      {"hermite_polynomial_h hermite_polynomial_he", {{-3, 3}, {-2, 8}}, 1, 256, 100},
  };
  return kDomains;
}

/// Every other column is denser near 0, where the methods change.
std::vector<Column> draw_arguments(const Domain& domain, DType dtype) {
  std::mt19937 random(1);  // NOLINT(cert-msc*): the same in every run
  std::vector<Column> columns(domain.arguments.size());
  for (int i = 0; i < 400; ++i) {
    for (std::size_t operand = 0; operand < columns.size(); ++operand) {
      const auto [low, high] = domain.arguments[operand];
      const double origin = std::clamp(0.0, low, high);
      const double value = std::uniform_real_distribution(low, high)(random);
      columns[operand].push_back(cast(dtype, origin + ((value - origin) / (i % 2 == 0 ? 1 : 8))));
    }
  }
  return columns;
}

class SpecialFunctions : public testing::TestWithParam<DType> {};
INSTANTIATE_TEST_SUITE_P(Math, SpecialFunctions, testing::Values(DType::f32, DType::f64),
                         [](const auto& each) { return std::string(to_string(each.param)); });

TEST_P(SpecialFunctions, AreNearTheHosts) {
  const Device device;
  const DType dtype = GetParam();
  std::vector<std::string> tested;
  for (const Domain& domain : domains()) {
    const std::vector<Column> arguments = draw_arguments(domain, dtype);
    for (const std::string& name : split(domain.names, ' ')) {
      const Column results = run_formula(device, name, dtype, arguments).at(0);
      double worst = 0;
      for (std::size_t i = 0; i < results.size(); ++i) {
        const auto at = [&](std::size_t operand) { return to_double(arguments[operand % arguments.size()][i]); };
        const double exact = find_primitive(name)->real({at(0), at(1), at(2), dtype});
        const double result = to_double(results[i]);
        ASSERT_EQ(std::isnan(result), std::isnan(exact)) << name << " of " << at(0) << ", " << at(1);
        if (std::isnan(exact) || results[i] == cast(dtype, exact)) continue;
        const double size = std::max({std::abs(exact), domain.least_size, 1e-30});
        worst = std::max(worst, std::abs(result - exact) / size / (dtype == DType::f32 ? 0x1p-24 : 0x1p-53));
      }
      EXPECT_LE(worst, dtype == DType::f32 ? domain.f32 : domain.f64) << name;
      if (environment("VKTUNE_MATH_SAMPLES")) fmt::print("{:<32}{:.1f}\n", name, worst);
      tested.push_back(name);
    }
  }
  for (const Primitive& each : primitives())
    EXPECT_EQ(std::ranges::count(tested, each.name), each.is_special ? 1 : 0) << each.name;
}

CompiledShader compiled(const std::string& formula, bool has_float64) {
  const Tensor tensor{.dtype = DType::f32, .shape = {1000}};
  DeviceInfo device = hopper_device();
  device.features.float64 = has_float64;
  const TemplateLibrary library;
  const SearchSpace space(
      library, device,
      detail::Entry<Pointwise>::call(device, {.formula = formula, .inputs = {tensor}, .outputs = {tensor}}));
  return compile_shader(space.plan(space.default_config()).dispatches.at(0).shader);
}

TEST(SpecialFunction, TakesDoublesOnlyWhereTheDeviceHasThem) {
  const auto has_doubles = [](const CompiledShader& shader) {
    constexpr std::array<std::uint32_t, 2> kCapabilityFloat64 = {0x20011, 10};
    return !std::ranges::search(shader.spirv, kCapabilityFloat64).empty();
  };
  EXPECT_TRUE(has_doubles(compiled("bessel_j0", true)));
  EXPECT_FALSE(has_doubles(compiled("bessel_j0", false)));
  EXPECT_FALSE(has_doubles(compiled("gelu", true)));
  EXPECT_TRUE(compiled("gelu", true).glsl.find("#define USES_SPECIAL_FUNCTIONS 0") != std::string::npos);
}

}  // namespace
}  // namespace vktune::test
