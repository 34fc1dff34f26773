#include "db/ceilings.hpp"

#include <nlohmann/json.hpp>

#include "generator/field_reader.hpp"
#include "support/fail.hpp"

namespace vktune {

std::string_view Roofline::bound() const {
  if (latency_ns > std::max(arithmetic_ns, memory_ns)) return "latency";
  return arithmetic_ns > memory_ns ? "arithmetic" : "memory";
}

double Ceilings::tflops(DType dtype, Precision precision) const {
  constexpr std::array kProductsOfTerms = {6, 3, 1};  // see templates/gemm/term_products.glsl
  if (dtype == DType::f16) return std::max(f32_tflops, f16_matrix_tflops);
  return std::max(
      f32_tflops,
      bf16_matrix_tflops / (dtype == DType::bf16 ? 1 : kProductsOfTerms.at(static_cast<std::size_t>(precision))));
}

Roofline Ceilings::roofline(const Problem& problem) const {
  if (!is_known()) return {};
  return {.arithmetic_ns = problem.flops() / tflops(problem.dtype(), problem.precision()) / 1e3,
          .memory_ns = problem.bytes() / copy_gb_per_s,
          .latency_ns = 1e3 * dispatch_us};
}

void Ceilings::raise_to(const Ceilings& other) {
  for (const CeilingKind& kind : kCeilingKinds) {
    double& own = this->*kind.value;
    const double theirs = other.*kind.value;
    if (theirs > 0 && (own == 0 || (kind.unit == "us" ? theirs < own : theirs > own))) own = theirs;
  }
}

Json to_object(const Ceilings& ceilings) {
  Json object = Json::object();
  for (const CeilingKind& kind : kCeilingKinds) {
    if (ceilings.*kind.value > 0) object[kind.name] = ceilings.*kind.value;
  }
  return object;
}

Ceilings parse_ceilings(const Json& object) {
  const FieldReader fields(object);
  std::vector<std::string> names;
  for (const CeilingKind& kind : kCeilingKinds) names.emplace_back(kind.name);
  fields.allow_only(names);
  Ceilings ceilings;
  for (const CeilingKind& kind : kCeilingKinds) {
    ceilings.*kind.value = fields.number(std::string(kind.name), 0);
    if (ceilings.*kind.value < 0) fail<InputError>("'{}' must not be negative", kind.name);
  }
  return ceilings;
}

}  // namespace vktune
