// Seeded random problems on random legal configs, against float64.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "support/arithmetic.hpp"
#include "tests/helpers/dice.hpp"
#include "tests/helpers/gemm_case.hpp"
#include "tests/helpers/template_names.hpp"

namespace vktune::test {
namespace {

class CaseMaker : public Dice {
 public:
  CaseMaker(std::uint64_t seed, std::int64_t largest) : Dice(seed), largest_(largest) {}

  /// Thin products and aligned ones are made often, because some templates take nothing else.
  std::pair<Gemm, std::array<std::int64_t, 4>> next() {
    unit_ = one_in(2) ? 8 : 1;
    Gemm gemm{.m = one_in(3) ? between(1, 9) : size(),
              .n = one_in(4) ? between(1, 9) : size(),
              .k = one_in(4) ? 4 * size() : size(),
              .batch = one_in(2) ? 1 : between(2, 3),
              .dtype = pick({DType::f32, DType::f16, DType::bf16}),
              .trans_a = one_in(2),
              .trans_b = one_in(2)};
    const auto lay_out = [&](std::int64_t rows, std::int64_t columns, auto& leading, auto& stride, bool may_broadcast) {
      leading = round_up(columns, unit_) + padding();
      stride = may_broadcast && one_in(3) ? 0 : (rows * *leading) + padding();
    };
    lay_out(gemm.trans_a ? gemm.k : gemm.m, gemm.trans_a ? gemm.m : gemm.k, gemm.lda, gemm.stride_a, true);
    lay_out(gemm.trans_b ? gemm.n : gemm.k, gemm.trans_b ? gemm.k : gemm.n, gemm.ldb, gemm.stride_b, true);
    const std::array offsets = {padding(), padding(), one_in(3) ? between(0, 7) : 0, between(0, 3)};
    lay_out(gemm.m, gemm.n, gemm.ldc, gemm.stride_c, false);
    if (one_in(2)) gemm.alpha = -0.75F;
    if (one_in(2)) gemm.beta = 1.5F;
    if (one_in(2)) gemm.bias = Span();
    gemm.bias_axis = one_in(2) ? BiasAxis::row : BiasAxis::column;
    if (one_in(2)) gemm.activation = static_cast<Activation>(between(1, 6));
    return {gemm, offsets};
  }

 private:
  std::int64_t size() { return one_in(4) ? round_up<std::int64_t>(between(1, largest_), 32) : between(1, largest_); }
  std::int64_t padding() { return one_in(2) ? 0 : unit_ * between(1, 6); }

  std::int64_t largest_;
  std::int64_t unit_ = 1;
};

bool can_run(const std::string& name, const DeviceInfo& device) {
  if (name == "tensor") return device.features.cooperative_matrix2;
  if (name.ends_with("split") && device.kind != DeviceKind::cpu) return device.features.bfloat16_matrix;
  return !device.matrices.empty() || !(name == "matrix" || name == "packed" || name.ends_with("split"));
}

class RandomGemm : public testing::TestWithParam<std::tuple<std::string, int>> {};

TEST_P(RandomGemm, MatchesFloat64) {
  const auto& [name, part] = GetParam();
  const auto engine = Engine::open(0);
  const TemplateLibrary library;
  const Template& kernel = library.find("gemm/" + name);
  const DeviceInfo& device = engine->info();
  const bool is_split = name.ends_with("split");
  if (!can_run(name, device)) GTEST_SKIP() << device.identity.name << " lacks what " << kernel.name << " needs";
  const bool is_cpu = device.kind == DeviceKind::cpu;
  CaseMaker maker((100 * name.size()) + static_cast<std::uint64_t>(part), is_cpu ? 100 : 300);
  std::uint64_t left = (is_split && is_cpu ? 1 : 3) * rounds();
  for (int attempt = 0; left > 0; ++attempt) {
    ASSERT_LT(attempt, 100000) << "no problem suits the template";
    const auto [gemm, offsets] = maker.next();
    GemmCase test(engine, gemm, offsets, maker.random()());
    SearchSpace space(library, device, test.call());
    // Each emulated multiply is a function's worth of code.
    const std::int64_t tall = maker.between(1, 2);
    if (is_split) space.fix({{"FRAGMENTS_M", is_cpu ? tall : 2 * tall}, {"FRAGMENTS_N", 3 - tall}, {"SUBSTEPS", tall}});
    if (std::ranges::count(space.templates(), &kernel) == 0) continue;
    // Legal, not just worthwhile: dispatch may be given any of these. Only those that take minutes to compile are left
    // out.
    const auto is_quick = [&](const Config& each) {
      const Scope scope = space.plan(each).dispatches.front().scope;
      const auto value = [&](const char* variable) { return scope.find(Symbol(variable)).value_or(1); };
      const std::int64_t sums = std::max(value("BM") * value("BN") / value("THREADS"), value("sum_registers"));
      const std::int64_t loads =
          std::max(value("chunks_per_thread"), value("UNROLL") * value("LINES") * value("CHUNKS"));
      return sums <= (is_cpu ? 32 : 128) && loads * value("ROWS") <= (is_cpu ? 8 : 32) &&
             value("DEPTH") * sums <= (is_cpu ? 64 : 512);
    };
    constexpr std::size_t kMostSteps = 20000;  // after a bad first choice, a million configs may be refused
    const auto config = space.find_random(kernel, Admit::legal, maker.random(), is_quick, kMostSteps);
    if (!config) continue;
    --left;
    SCOPED_TRACE(config->text() + " on " + describe(test.gemm()));
    test.run(space, *config);
    EXPECT_TRUE(test.check());
    const std::vector<std::uint32_t> first = test.result_bits();
    test.run(space, *config);
    EXPECT_TRUE(first == test.result_bits()) << "a second run gave other bits";
  }
}

INSTANTIATE_TEST_SUITE_P(Templates, RandomGemm,
                         testing::Combine(testing::ValuesIn(template_names("gemm")), testing::Range(0, 2)),
                         [](const auto& each) {
                           return std::get<0>(each.param) + std::to_string(std::get<1>(each.param));
                         });

}  // namespace
}  // namespace vktune::test
