#include "generator/problem.hpp"

#include <fmt/format.h>

namespace vktune {

double storage_roundoff(DType dtype) {
  if (dtype == DType::f32) return 0x1p-23;
  return 1.01 * (dtype == DType::f16 ? 0x1p-11 : 0x1p-8);
}

std::string Problem::key() const {
  std::string key = fmt::format("{}:", family());
  for (const Field& field : fields()) {
    if (field.is_default) continue;
    std::visit([&](const auto& value) { key += fmt::format("{}={},", field.name, value); }, field.value);
  }
  return key + fmt::format("dtype={}", to_string(dtype()));
}

}  // namespace vktune
