#include "ops/gemm/gemm_problem.hpp"

#include <cmath>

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
  DType dtype() const override { return shape_.dtype; }
  Precision precision() const override { return shape_.precision; }

  std::vector<Field> fields() const override {
    return {{.name = "batch", .value = shape_.batch, .is_default = shape_.batch == 1},
            {.name = "m", .value = shape_.m},
            {.name = "n", .value = shape_.n},
            {.name = "k", .value = shape_.k},
            {.name = "trans_a", .value = shape_.trans_a ? 1 : 0, .is_default = !shape_.trans_a},
            {.name = "trans_b", .value = shape_.trans_b ? 1 : 0, .is_default = !shape_.trans_b},
            {.name = "precision",
             .value = std::string(kPrecisionNames.at(static_cast<std::size_t>(shape_.precision))),
             .is_default = shape_.precision == Precision::highest}};
  }

  double flops() const override { return 2 * real(shape_.batch) * real(shape_.m) * real(shape_.n) * real(shape_.k); }

  double bytes() const override {
    const std::int64_t elements = (shape_.m * shape_.k) + (shape_.k * shape_.n) + (shape_.m * shape_.n);
    return real(shape_.batch) * real(elements) * static_cast<double>(size_of(shape_.dtype));
  }

  std::optional<double> distance(const Problem& other) const override {
    const auto* gemm = dynamic_cast<const GemmProblem*>(&other);
    if (gemm == nullptr) return std::nullopt;
    const GemmShape& theirs = gemm->shape_;
    if (!is_as_wide_as(other) || theirs.trans_a != shape_.trans_a || theirs.trans_b != shape_.trans_b)
      return std::nullopt;
    // K changes how long a tile takes, but not how many tiles there are, so it says less about the best one.
    return doublings(shape_.m, theirs.m) + doublings(shape_.n, theirs.n) + doublings(shape_.batch, theirs.batch) +
           (doublings(shape_.k, theirs.k) / 2) + dtype_distance(other) +
           (theirs.precision == shape_.precision ? 0 : 1.5);
  }

  Call dense_call() const override {
    return gemm_call(gemm_layout({.m = shape_.m,
                                  .n = shape_.n,
                                  .k = shape_.k,
                                  .batch = shape_.batch,
                                  .dtype = shape_.dtype,
                                  .trans_a = shape_.trans_a,
                                  .trans_b = shape_.trans_b,
                                  .precision = shape_.precision}));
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
    return product_tolerance(shape_.k, shape_.dtype, stored, shape_.precision);
  }

  Outliers outliers() const override { return {.operands = {0, 1}, .size = outlier_size(dtype()), .is_linear = true}; }

 private:
  GemmShape shape_;
};

ProblemPtr parse_gemm(const FieldReader& fields, DType dtype) {
  return gemm_problem({.m = fields.integer("m", 1),
                       .n = fields.integer("n", 1),
                       .k = fields.integer("k", 1),
                       .batch = fields.integer("batch", 1, 1),
                       .dtype = dtype,
                       .trans_a = fields.flag("trans_a", false),
                       .trans_b = fields.flag("trans_b", false),
                       .precision = parse_precision(fields, dtype)});
}

}  // namespace

Precision parse_precision(const FieldReader& fields, DType dtype) {
  const auto precision =
      static_cast<Precision>(fields.choice("precision", {kPrecisionNames.begin(), kPrecisionNames.end()}, "highest"));
  return dtype == DType::f32 ? precision : Precision::highest;
}

ProblemPtr gemm_problem(const GemmShape& shape) {
  require_f32_or_half("gemm", shape.dtype);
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
          .keys = {"m", "n", "k", "batch", "trans_a", "trans_b", "precision"},
          .parse = parse_gemm,
          .fuses = true};
}

}  // namespace vktune
