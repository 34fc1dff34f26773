// Products whose inputs and result have different dtypes.

#include <algorithm>
#include "generator/workload.hpp"
#include "runtime/verification/fixture.hpp"
#include "support/number.hpp"
#include "tests/helpers/tensors.hpp"

namespace vktune::test {
namespace {

class MixedGemm : public TensorTest, public testing::WithParamInterface<const char*> {};

/// Small whole numbers, so that the sums are exact and the result is rounded once.
TEST_P(MixedGemm, EachMatrixIsReadAndWrittenInItsOwnDtype) {
  Dice dice(std::string_view(GetParam()).size());
  std::uint64_t runs = 0;
  for (int attempt = 0; attempt < 200 && runs < 3 * rounds(); ++attempt) {
    const auto dtype = [&] { return dice.pick({DType::f32, DType::f16, DType::bf16}); };
    const auto size = [&] { return dice.one_in(2) ? 8 * dice.between(1, 6) : dice.between(1, 50); };
    Gemm gemm{.m = size(),
              .n = size(),
              .k = 3 * size(),
              .dtype = dtype(),
              .trans_a = dice.one_in(2),
              .trans_b = dice.one_in(2)};
    gemm.dtype_b = dtype();
    gemm.dtype_c = dtype();
    gemm.beta = dice.one_in(2) ? 2 : 0;
    const SearchSpace space(library(), engine()->info(), call_of(gemm));
    const bool is_mixed = gemm.dtype_b != gemm.dtype || gemm.dtype_c != gemm.dtype;
    if (!is_mixed || std::ranges::count(space.templates(), GetParam(), &Template::name) == 0) continue;
    const bool needs_like_matrices =
        GetParam() == std::string("gemm/matrix") || GetParam() == std::string("gemm/packed");
    if (needs_like_matrices && gemm.dtype == DType::bf16 && !engine()->info().features.bfloat16_matrix) continue;

    const auto filled = [&](DType type, std::int64_t elements) {
      TestTensor tensor = make(type, {elements});
      tensor.fill([&](std::size_t) { return dice.between(-15, 15); });
      return tensor;
    };
    const auto span = [](const Tensor& tensor) {
      return tensor.data.subspan(first_address(tensor) - tensor.data.address());
    };
    const TestTensor a = filled(gemm.dtype, gemm.m * gemm.k);
    const TestTensor b = filled(*gemm.dtype_b, gemm.k * gemm.n);
    const TestTensor c = filled(*gemm.dtype_c, gemm.m * gemm.n);
    const TestTensor bias = filled(*gemm.dtype_c, gemm.n);
    std::tie(gemm.a, gemm.b, gemm.c, gemm.bias) = std::tuple(span(a), span(b), span(c), span(bias));

    const Call call = call_of(gemm);
    const Config config = random_config(dice, call, GetParam());
    const std::array inputs = {a.read(), b.read(), c.read(), bias.read()};
    const auto input = [&](std::size_t operand, std::uint64_t element) { return inputs.at(operand)[element]; };
    Values wanted;
    for (std::size_t i = 0; i < inputs[2].size(); ++i) {
      const double added = (gemm.beta * inputs[2][i]) + inputs[3][i % inputs[3].size()];
      wanted.push_back(to_double(cast(*gemm.dtype_c, call.problem->host_result(2, i, input) + added)));
    }
    SCOPED_TRACE(config.text() + " on " + call.problem->key());
    run(gemm, call, config.text());
    EXPECT_EQ(c.read(), wanted);
    const Trial trial =
        Fixture(engine(), library(), *parse_problem(call.problem->key()))
            .verify(*engine()->prepare(SearchSpace(library(), engine()->info(), call.problem->dense_call()), config));
    EXPECT_EQ(trial.outcome, Outcome::ok) << trial.message;
    ++runs;
  }
  if (runs == 0) GTEST_SKIP() << "the device cannot run it";
}

INSTANTIATE_TEST_SUITE_P(Templates, MixedGemm,
                         testing::Values("gemm/tiled", "gemm/dot", "gemm/axpy", "gemm/matrix", "gemm/packed",
                                         "gemm/split", "gemm/staged_split", "gemm/tensor"),
                         [](const auto& each) { return std::string(each.param).substr(5); });

}  // namespace
}  // namespace vktune::test
