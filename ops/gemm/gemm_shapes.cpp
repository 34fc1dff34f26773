#include "ops/gemm/gemm_shapes.hpp"

#include <fmt/format.h>

#include "generator/dice.hpp"

namespace vktune {
namespace {

std::string draw_gemm(Dice& form, Dice& sizes, DType dtype) {
  const auto [trans_a, trans_b] = form.pick<std::pair<bool, bool>>(
      {{{false, true}, 4}, {{false, false}, 3}, {{true, false}, 2}, {{true, true}, 0.5}});
  const bool is_thin = form.chance(trans_a ? 0.1 : 0.3);
  const double aligned = form.chance(0.6) ? 1 : 0.25;
  // A size that no row of a matrix runs along changes no shader.
  const std::int64_t step_m = (trans_a ? form : sizes).step(trans_a ? aligned : 0.6);
  const std::int64_t step_n = form.step(aligned);
  const std::int64_t step_k = (trans_a && !trans_b ? sizes : form).step(aligned);
  const char* const precision =
      dtype == DType::f32 ? form.pick<const char*>({{"highest", 14}, {"high", 1}, {"medium", 0.5}}) : "highest";

  const std::int64_t batch = sizes.chance(0.25) ? sizes.size(2, 512) : 1;
  const std::int64_t m =
      is_thin && !trans_a ? sizes.size(1, 24) : sizes.size(is_thin ? 1 : 16, is_thin ? 24 : 32768, step_m);
  const std::int64_t n = sizes.size(sizes.chance(0.1) ? 1 : 32, 32768, step_n);
  const std::int64_t k = sizes.size(24, trans_a ? 131072 : 16384, step_k);
  return fmt::format("batch={},m={},n={},k={},trans_a={},trans_b={},precision={}", batch, m, n, k, trans_a, trans_b,
                     precision);
}

}  // namespace

ShapeSpace gemm_shapes() {
  return {.draw = draw_gemm, .dtypes = {DType::f32, DType::f16, DType::bf16}, .weight = 2.5};
}

}  // namespace vktune
