#include "generator/problem.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {

std::string Field::text() const {
  if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value))
    return fmt::format("[{}]", fmt::join(*list, ","));
  const auto* number = std::get_if<std::int64_t>(&value);
  return number == nullptr ? std::get<std::string>(value) : std::to_string(*number);
}

float Distribution::value_at(float uniform) const {
  return std::abs(uniform) < share ? level
                                   : centre + (radius * (step > 0 ? std::floor(uniform / step) * step : uniform));
}

Distribution uniform_between(double low, double high) {
  if (low > high) fail<InputError>("the range from {} to {} is empty", low, high);
  return {.centre = static_cast<float>((low + high) / 2), .radius = static_cast<float>((high - low) / 2)};
}

double storage_roundoff(DType dtype) {
  if (dtype == DType::f32) return 0x1p-23;
  if (!computes_in_f32(dtype)) return 0x1p-52;
  return 1.01 * (dtype == DType::f16 ? 0x1p-11 : 0x1p-8);
}

double doublings(std::int64_t one, std::int64_t other) {
  return std::abs(std::log2(std::max(static_cast<double>(one), 1.0) / std::max(static_cast<double>(other), 1.0)));
}

double Problem::bytes() const {
  double total = 0;
  for (const Operand& operand : dense_call().operands) total += static_cast<double>(operand.bytes);
  return total;
}

double Problem::host_result(std::size_t /*operand*/, std::uint64_t /*element*/, const InputReader& /*input*/) const {
  fail("{} has no reference on the host", key());
}

Call Problem::reference_call() const {
  Call call = dense_call();
  for (Operand& operand : call.operands) {
    if (!operand.is_output) continue;
    operand.bytes = operand.elements() * size_of(expected_dtype(operand.dtype));
    operand.dtype = expected_dtype(operand.dtype);
  }
  return call;
}

std::vector<ReferenceStage> Problem::reference_stages() const {
  ReferenceStage stage{.call = reference_call(), .kernel = fmt::format("{}/reference", family()), .operands = {}};
  for (std::size_t i = 0; i < stage.call.operands.size(); ++i) stage.operands.emplace_back(i);
  return {std::move(stage)};
}

std::string Problem::key() const {
  std::string key = fmt::format("{}:", family());
  for (const Field& field : fields()) {
    if (!field.is_default) key += fmt::format("{}={},", field.name, field.text());
  }
  return key + fmt::format("dtype={}", to_string(dtype()));
}

std::string Problem::brief() const {
  std::vector<std::string> words;
  for (const Field& field : fields()) {
    const bool speaks =
        std::holds_alternative<std::string>(field.value) ? !field.name.starts_with("dtype") : field.name == "shape";
    const auto* const list = std::get_if<std::vector<std::int64_t>>(&field.value);
    const std::string value = list == nullptr ? field.text() : fmt::format("{}", fmt::join(*list, "x"));
    if (!field.is_default) words.push_back(speaks ? value : field.name + '=' + value);
  }
  return join(words, " ");
}

std::string Problem::title() const {
  return fmt::format("{} {}{} {}", family(), unfused().brief(), &unfused() == this ? "" : " fused", to_string(dtype()));
}

}  // namespace vktune
