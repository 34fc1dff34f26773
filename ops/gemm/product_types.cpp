#include "ops/gemm/product_types.hpp"

#include "support/number.hpp"

namespace vktune {

ProductTypes::ProductTypes(DType of_a, std::optional<DType> of_b, std::optional<DType> of_c)
    : a(of_a), b(of_b.value_or(of_a)), c(of_c.value_or(of_a)) {
  for (const DType wider : {DType::i64, DType::f32, DType::f64}) {
    if (arithmetic_type(a) == wider || arithmetic_type(b) == wider || arithmetic_type(c) == wider) sum = wider;
  }
}

ProductTypes::ProductTypes(const FieldReader& fields, DType of_a)
    : ProductTypes(of_a, parse_dtype(fields.text("dtype_b", std::string(to_string(of_a)))),
                   parse_dtype(fields.text("dtype_c", std::string(to_string(of_a))))) {}

std::array<Field, 2> ProductTypes::fields() const {
  return {{{.name = "dtype_b", .value = std::string(to_string(b)), .is_default = b == a},
           {.name = "dtype_c", .value = std::string(to_string(c)), .is_default = c == a}}};
}

double ProductTypes::bytes(std::int64_t m, std::int64_t n, std::int64_t k) const {
  const auto of = [](DType dtype, std::int64_t elements) {
    return static_cast<double>(size_of(dtype)) * static_cast<double>(elements);
  };
  return of(a, m * k) + of(b, k * n) + of(c, m * n);
}

}  // namespace vktune
