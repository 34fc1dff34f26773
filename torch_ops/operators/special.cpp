#include "torch_ops/operators/special.hpp"

namespace vk_torch {

Tensor in_doubles(const Tensor& tensor) {
  if (!find_dtype(at::kDouble) || !find_dtype(tensor.scalar_type())) throw Unsupported();
  return tensor.to(at::kDouble);
}

std::string unrolled(std::string_view pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    for (const char each : pattern)
      text += each == '#' || each == '@' ? std::to_string(i + static_cast<int>(each == '@')) : std::string(1, each);
  }
  return text;
}

std::string nested(std::string_view pattern, int count, std::string_view innermost) {
  return c10::str(unrolled(pattern, count), innermost, unrolled(")", count));
}

std::string beyond_linear(const std::string& u, const std::string& growth) {
  std::string series = "1";
  for (int k = 8; k > 2; --k) series = c10::str("1 + ", u, " * (1 / ", k, ") * (", series, ")");
  return c10::str("(abs(", u, ") < 0.02 ? 0.5 * square(", u, ") * (", series, ") : ", growth, " - ", u, ")");
}

Tensor log_poisson_mass(const Tensor& count, const Tensor& rate) {
  // Stirling's series, whose large terms are joined with the rate's.
  static const std::string kMass = c10::str(
      "(k, rate) gap = (rate - k) / k; u = gap < -0.5 ? log(rate / k) : log1p(gap); r = 1 / (k * k);"
      "rest = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / k;"
      "k < 16 ? xlogy(k, rate) - rate - lgamma(k + 1) : -0.5 * (log(2 * pi) + log(k)) - rest - k * ",
      beyond_linear("u", "gap"));
  return computed(kMass, {count, rate});
}

std::vector<IValue> special_operands(Arguments arguments, at::ScalarType type, at::ScalarType least,
                                     IntArrayRef shape) {
  const at::ScalarType wide = c10::promoteTypes(type, least);
  if (!find_dtype(type) || !find_dtype(wide)) throw Unsupported();
  TORCH_CHECK_NOT_IMPLEMENTED(c10::isFloatingType(type), "this special function is not implemented for '", type, "'");
  std::vector<IValue> operands = arguments.vec();
  for (IValue& each : operands) {
    if (each.isTensor()) each = each.toTensor().to(type).to(c10::Device(kVk, current_device()), wide).expand(shape);
  }
  operands.emplace_back(type);
  return operands;
}

}  // namespace vk_torch
