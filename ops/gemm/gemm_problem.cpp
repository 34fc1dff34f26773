#include "ops/gemm/gemm_problem.hpp"

#include <cmath>

#include "ops/gemm/gemm_shapes.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

double real(std::int64_t size) {
  return static_cast<double>(size);
}

class GemmProblem final : public Problem {
 public:
  explicit GemmProblem(const GemmShape& shape) : shape_(shape) {}

  std::string_view family() const override { return "gemm"; }
  DType dtype() const override { return shape_.types.a; }
  Precision precision() const override { return shape_.precision; }

  std::vector<Field> fields() const override {
    return {{.name = "batch", .value = shape_.batch, .is_default = shape_.batch == 1},
            {.name = "m", .value = shape_.m},
            {.name = "n", .value = shape_.n},
            {.name = "k", .value = shape_.k},
            {.name = "trans_a", .value = shape_.trans_a ? 1 : 0, .is_default = !shape_.trans_a},
            {.name = "trans_b", .value = shape_.trans_b ? 1 : 0, .is_default = !shape_.trans_b},
            choice_field("precision", shape_.precision, kPrecisionNames),
            shape_.types.fields()[0],
            shape_.types.fields()[1]};
  }

  double flops() const override { return 2 * real(shape_.batch) * real(shape_.m) * real(shape_.n) * real(shape_.k); }

  double bytes() const override { return real(shape_.batch) * shape_.types.bytes(shape_.m, shape_.n, shape_.k); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* gemm = dynamic_cast<const GemmProblem*>(&other);
    if (gemm == nullptr) return std::nullopt;
    const GemmShape& theirs = gemm->shape_;
    if (!is_as_wide_as(other) || size_of(theirs.types.b) != size_of(shape_.types.b) ||
        theirs.trans_a != shape_.trans_a || theirs.trans_b != shape_.trans_b)
      return std::nullopt;
    // K changes how long a tile takes, but not how many tiles there are, so it says less about the best one.
    return doublings(shape_.m, theirs.m) + doublings(shape_.n, theirs.n) + doublings(shape_.batch, theirs.batch) +
           (doublings(shape_.k, theirs.k) / 2) + dtype_distance(other) +
           (size_of(theirs.types.c) == size_of(shape_.types.c) ? 0 : 0.25) +
           (theirs.precision == shape_.precision ? 0 : 1.5);
  }

  Call dense_call() const override {
    return gemm_call(gemm_layout({.m = shape_.m,
                                  .n = shape_.n,
                                  .k = shape_.k,
                                  .batch = shape_.batch,
                                  .dtype = shape_.types.a,
                                  .trans_a = shape_.trans_a,
                                  .trans_b = shape_.trans_b,
                                  .precision = shape_.precision,
                                  .dtype_b = shape_.types.b,
                                  .dtype_c = shape_.types.c}));
  }

  double host_result(std::size_t /*operand*/, std::uint64_t element, const InputReader& input) const override {
    const auto m = static_cast<std::uint64_t>(shape_.m);
    const auto n = static_cast<std::uint64_t>(shape_.n);
    const auto k = static_cast<std::uint64_t>(shape_.k);
    const std::uint64_t matrix = element / (m * n);
    const std::uint64_t row = element / n % m;
    const std::uint64_t column = element % n;
    double sum = 0;
    for (std::uint64_t i = 0; i < k; ++i) {
      sum += input(0, (matrix * m * k) + (shape_.trans_a ? (i * m) + row : (row * k) + i)) *
             input(1, (matrix * k * n) + (shape_.trans_b ? (column * k) + i : (i * n) + column));
    }
    return sum;
  }

  double host_flops(std::size_t /*operand*/) const override { return 2 * real(shape_.k); }

  Tolerance tolerance(std::size_t /*operand*/, DType stored) const override {
    return product_tolerance(shape_.k, shape_.types.b == dtype() ? dtype() : DType::f32, stored, shape_.precision);
  }

  Outliers outliers() const override {
    const bool is_narrow = shape_.types.has(DType::f16);
    return {.operands = {0, 1}, .size = outlier_size(is_narrow ? DType::f16 : DType::f32), .is_linear = !is_narrow};
  }

 protected:
  std::string brief() const override {
    std::string text =
        fmt::format("{}{}x{}x{} {}{}", shape_.batch > 1 ? fmt::format("{} of ", shape_.batch) : "", shape_.m, shape_.n,
                    shape_.k, shape_.trans_a ? 'T' : 'N', shape_.trans_b ? 'T' : 'N');
    for (const Field& field : fields()) {
      if (!field.is_default && std::holds_alternative<std::string>(field.value))
        text += fmt::format(" {}={}", field.name, field.text());
    }
    return text;
  }

 private:
  GemmShape shape_;
};

ProblemPtr parse_gemm(const FieldReader& fields, DType dtype) {
  const ProductTypes types(fields, dtype);
  return gemm_problem({.m = fields.integer("m", 1),
                       .n = fields.integer("n", 1),
                       .k = fields.integer("k", 1),
                       .batch = fields.integer("batch", 1, 1),
                       .types = types,
                       .trans_a = fields.flag("trans_a", false),
                       .trans_b = fields.flag("trans_b", false),
                       .precision = parse_precision(fields, dtype == DType::f32 ? types.b : dtype)});
}

}  // namespace

Precision parse_precision(const FieldReader& fields, DType dtype) {
  const auto precision =
      static_cast<Precision>(fields.choice("precision", {kPrecisionNames.begin(), kPrecisionNames.end()}, "highest"));
  return dtype == DType::f32 ? precision : Precision::highest;
}

ProblemPtr gemm_problem(const GemmShape& shape) {
  for (const DType dtype : {shape.types.a, shape.types.b, shape.types.c}) require_f32_or_half("gemm", dtype);
  const auto sizes = {std::pair("m", shape.m), {"n", shape.n}, {"k", shape.k}, {"batch", shape.batch}};
  for (const auto& [name, size] : sizes) {
    if (size < 0) fail<InputError>("'{}' must not be negative, but is {}", name, size);
  }
  if (!checked_product({shape.batch, shape.m, shape.n, std::max<std::int64_t>(shape.k, 1), 4})) {
    fail<InputError>("the product batch * m * n * k = {} * {} * {} * {} overflows 61 bits", shape.batch, shape.m,
                     shape.n, shape.k);
  }
  for (const auto& [name, size] : sizes) {
    if (size > kMaxGemmSize) fail<InputError>("'{}' is {}, above the limit of {}", name, size, kMaxGemmSize);
  }
  return std::make_shared<GemmProblem>(shape);
}

Tolerance product_tolerance(std::int64_t k, DType inputs, DType stored, Precision precision) {
  if (precision != Precision::highest) {
    Tolerance tolerance = product_tolerance(k * (precision == Precision::high ? 3 : 1), DType::bf16, stored);
    tolerance.absolute += (precision == Precision::high ? 0x1p-14 : 0x1p-7) * std::sqrt(real(k));
    return tolerance;
  }
  constexpr double kRoundoff = 0x1p-24;
  const double truncation = inputs == DType::f32 ? 0 : kRoundoff * real(k) / 8;
  return {.absolute = (4 * kRoundoff * real(k)) + (truncation * std::sqrt(real(k))),
          .relative = storage_roundoff(stored) + truncation};
}

Family gemm_family() {
  return {.name = "gemm",
          .keys = {"m", "n", "k", "batch", "trans_a", "trans_b", "precision", "dtype_b", "dtype_c"},
          .parse = parse_gemm,
          .fuses = true,
          .shapes = gemm_shapes()};
}

}  // namespace vktune
