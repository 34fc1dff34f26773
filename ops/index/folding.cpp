#include "ops/index/folding.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>

#include "generator/shader_types.hpp"

namespace vktune {

void Folding::declare(Call& call, std::int64_t rows) const {
  declare_choice(call, "KIND", kind, kReducingNames);
  call.variables.insert(call.variables.end(), {{"INCLUDES_START", includes_start},
                                               {"IS_IN_PLACE", is_in_place},
                                               {"padding", padding >= 0 && padding < rows ? padding : -1}});
}

Reducing read_reducing(const FieldReader& fields, Reducing last) {
  const auto names = std::span(kReducingNames).first(static_cast<std::size_t>(last) + 1);
  return static_cast<Reducing>(fields.choice("kind", {names.begin(), names.end()}, "sum"));
}

Distribution values_for(Reducing kind, DType dtype) {
  if (kind == Reducing::product) return {.centre = 1, .radius = is_floating(dtype) ? 0x1p-7F : 1};
  return is_floating(dtype) ? Distribution() : Distribution{.centre = 4, .radius = 8};
}

Distribution positions_among(std::int64_t rows) {
  return {.centre = static_cast<float>(rows) / 2,
          .radius = static_cast<float>(std::bit_floor(static_cast<std::uint64_t>(rows))) / 2};
}

double host_fold(Reducing kind, DType dtype, std::span<const double> values) {
  if (values.empty()) return 0;
  if (kind == Reducing::minimum) return std::ranges::min(values);
  if (kind == Reducing::maximum || kind == Reducing::first_maximum) return std::ranges::max(values);
  const double total = kind == Reducing::product ? std::accumulate(values.begin(), values.end(), 1.0, std::multiplies())
                                                 : std::accumulate(values.begin(), values.end(), 0.0);
  const double count = kind == Reducing::mean ? static_cast<double>(values.size()) : 1;
  return is_floating(dtype) ? total / count : std::floor(to_double(cast(dtype, total)) / count);
}

Tolerance fold_tolerance(Reducing kind, std::int64_t terms, DType stored) {
  if (!is_floating(stored)) return {};
  const double rounding = stored == DType::f64 ? 0x1p-53 : 0x1p-24;
  const double count = static_cast<double>(terms) + 8;
  Tolerance tolerance{.absolute = stored == DType::f16 ? 0x1p-24 : 0, .relative = storage_roundoff(stored)};
  if (kind == Reducing::sum) tolerance.absolute += 32 * rounding * std::pow(count, 0.75);
  if (kind == Reducing::mean) tolerance.absolute += 32 * rounding;
  // Products near 1 round with a bias, so their errors add up.
  if (kind == Reducing::product) tolerance.relative += 4 * rounding * count;
  return tolerance;
}

}  // namespace vktune
