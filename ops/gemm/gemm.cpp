#include <algorithm>
#include <array>

#include "ops/gemm/gemm_problem.hpp"
#include "runtime/dispatch/dispatcher.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

std::array<std::int64_t, 13> call_key(const GemmLayout& layout) {
  const GemmShape& shape = layout.shape;
  const auto pack = [](auto... fields) {
    std::uint64_t word = 0;
    ((word = (word << 8U) | static_cast<std::uint8_t>(fields)), ...);
    return static_cast<std::int64_t>(word);
  };
  const auto alignment = [](const MatrixLayout& matrix) { return std::countr_zero(matrix.address | 16U); };
  return {
      static_cast<std::int64_t>(CallKind::gemm),
      shape.m,
      shape.n,
      shape.k,
      shape.batch,
      layout.a.leading,
      layout.b.leading,
      layout.c.leading,
      layout.a.stride,
      layout.b.stride,
      layout.c.stride,
      pack(shape.dtype, shape.trans_a, shape.trans_b, layout.reads_c, layout.bias, layout.activation, shape.precision),
      pack(alignment(layout.a), alignment(layout.b), alignment(layout.c), layout.bias_address % size_of(shape.dtype))};
}

/// Whether two blocks of one larger matrix have no column in common, as in a blocked factorisation.
bool side_by_side(const MatrixLayout& input, const MatrixLayout& c, const GemmShape& shape) {
  const std::int64_t pitch = c.leading;
  if (input.leading != pitch || pitch <= 0) return false;
  if (shape.batch > 1 && (input.stride % pitch != 0 || c.stride % pitch != 0)) return false;
  const auto apart =
      static_cast<std::int64_t>(input.address - c.address) / static_cast<std::int64_t>(size_of(shape.dtype));
  const std::int64_t first_column = ((apart % pitch) + pitch) % pitch;
  return first_column >= c.columns && first_column + input.columns <= pitch;
}

void check_no_overlap(const GemmLayout& layout, const std::vector<Operand>& operands, std::span<const Span> spans) {
  constexpr std::size_t kC = 2;
  const MatrixLayout bias{.columns = static_cast<std::int64_t>(operands[3].elements()),
                          .leading = layout.c.leading,
                          .address = spans[3].address()};
  for (const auto& [index, input] : {std::pair(0U, &layout.a), {1U, &layout.b}, {3U, &bias}}) {
    const std::uint64_t begin = std::max(input->address, layout.c.address);
    const std::uint64_t end = std::min(input->address + operands[index].bytes, layout.c.address + operands[kC].bytes);
    if (begin < end && !side_by_side(*input, layout.c, layout.shape))
      fail<InputError>("c overlaps {}", operands[index].name);
  }
}

}  // namespace

std::optional<std::int64_t> detail::leading_dimension(std::span<const std::int64_t> shape,
                                                      std::span<const std::int64_t> strides, bool is_transposed) {
  const std::size_t along = shape.size() - (is_transposed ? 2 : 1);
  const std::size_t down = shape.size() - (is_transposed ? 1 : 2);
  if (std::ranges::count(shape, 0) > 0) return shape[along];
  if ((shape[along] > 1 && strides[along] != 1) || strides.front() < 0) return std::nullopt;
  if (shape[down] == 1) return shape[along];
  return strides[down] >= shape[along] ? std::optional(strides[down]) : std::nullopt;
}

void dispatch_gemm(Dispatcher& dispatcher, const Gemm& gemm) {
  const GemmLayout layout = gemm_layout(gemm);
  const auto executable = dispatcher.executable(call_key(layout), [&] { return gemm_call(layout); });
  const std::array spans = {gemm.a, gemm.b, gemm.c, gemm.bias.value_or(Span())};
  dispatcher.engine().check_operands(*executable, spans);
  check_no_overlap(layout, executable->operands(), spans);
  dispatcher.engine().run(*executable, spans, std::array<Scalar, 2>{gemm.alpha, gemm.beta});
}

}  // namespace vktune
