// Operators on the bits of numbers.

#include <ATen/Dispatch.h>

#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

Tensor bits_of(const Tensor& floats) {
  if (floats.itemsize() == 2) return floats.view(at::kShort);
  return floats.view(floats.itemsize() == 4 ? at::kInt : at::kLong);
}

/// The fields of a floating dtype. Integers see them whole, where a GPU would flush a subnormal number.
struct Fields {
  explicit Fields(const Tensor& floats)
      : fraction_bits(AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, floats.scalar_type(), "fields",
                                                      [] { return std::numeric_limits<scalar_t>::digits - 1; })),
        magnitude(static_cast<std::int64_t>(~std::uint64_t{0} >> (65 - (8 * floats.itemsize())))),
        infinity(magnitude & -(std::int64_t{1} << fraction_bits)) {}

  std::int64_t fraction_bits;
  std::int64_t magnitude;  // a mask
  std::int64_t infinity;
};

void next_after(Arguments arguments, OutputSet& outputs) {
  Shaper<at::meta::structured_nextafter> shaper(outputs);
  shaper.run(arguments);
  const Tensor& output = outputs.at(0);
  require_dtype(shaper.common_dtype());
  const Tensor from = arguments[0].toTensor().to(output.device(), shaper.common_dtype()).expand(output.sizes());
  const Tensor toward = arguments[1].toTensor().to(from.options());
  const Fields fields(from);
  const Tensor result = output.dtype() == from.dtype() ? output : fresh_like(from);
  compute(
      "(a, b, mask, infinity) own = bitwise_and(a, mask); other = bitwise_and(b, mask);"
      "own > infinity ? a : other > infinity || a == b || bitwise_or(own, other) == 0 ? b :"
      "own == 0 ? b - other + 1 : (a < 0) != (b < 0) || own > other ? a - 1 : a + 1",
      {bits_of(from), bits_of(toward), fields.magnitude, fields.infinity}, bits_of(result));
  if (!result.is_same(output)) output.copy_(result);
}

std::tuple<Tensor, Tensor> split_exponent(const Tensor& self) {
  TORCH_CHECK(self.is_floating_point(), "torch.frexp() only supports floating-point dtypes");
  const Fields fields(self);
  const Tensor fraction = fresh_like(self);
  const Tensor exponent = fresh_like(self, at::kInt);
  // A subnormal number's first bit is moved to the hidden one's place by leaps of 32 down to 1.
  static const std::string kSplit =
      "(a, mask, infinity, width) size = bitwise_and(a, mask); one = bitwise_left_shift(1, width); lead0 = 0;" +
      unrolled(
          "try# = lead# + bitwise_right_shift(32, #);"
          "lead@ = try# <= width && bitwise_right_shift(size, width + 1 - try#) == 0 ? try# : lead#;",
          6) +
      "half = bitwise_right_shift(infinity, width + 1) - 1; is_kept = size == 0 || size >= infinity;"
      "is_kept ? a : a - size + half * one + bitwise_and(bitwise_left_shift(size, lead6), one - 1),"
      "is_kept ? 0 : maximum(bitwise_right_shift(size, width), 1) - lead6 - half";
  compute(kSplit, {bits_of(self), fields.magnitude, fields.infinity, fields.fraction_bits},
          {bits_of(fraction), exponent});
  return {fraction, exponent};
}

void split_exponent_into(const Tensor& self, const Tensor& fraction, const Tensor& exponent) {
  const auto [new_fraction, new_exponent] = split_exponent(self);
  TORCH_CHECK(fraction.dtype() == self.dtype(), "torch.frexp() expects mantissa to have dtype ", self.dtype(),
              " but got ", fraction.dtype());
  TORCH_CHECK(exponent.scalar_type() == at::kInt, "torch.frexp() expects exponent to have int dtype but got ",
              exponent.dtype());
  store_in_out(fraction, new_fraction);
  store_in_out(exponent, new_exponent);
}

void hash_elements(Outputs outputs, const Tensor& self, IntArrayRef axes) {
  if (self.is_floating_point()) require_dtype(at::kDouble);
  gpu().device.reduce(
      {.kind = "xor", .input = view(self), .axes = axes.vec(), .output = view(outputs[0].view(at::kLong))});
}

const AtStart kRepresentations([] {
  using namespace at::meta;
  add_forms("nextafter", next_after);
  add_structured<structured_hash_tensor>("hash_tensor", hash_elements);
  add_body("frexp.Tensor", boxed(split_exponent));
  add("frexp.Tensor_out", split_exponent_into);
});

}  // namespace
}  // namespace vk_torch
