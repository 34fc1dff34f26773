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
  if (dtype == DType::f16) return std::max(f32_tflops, f16_matrix_tflops);
  const std::int64_t products = dtype == DType::bf16 ? 1 : term_products(bf16_terms(precision));
  return std::max(f32_tflops, bf16_matrix_tflops / static_cast<double>(products));
}

Roofline Ceilings::roofline(const Problem& problem) const {
  if (!is_known()) return {};
  return {.arithmetic_ns = problem.flops() / tflops(problem.dtype(), problem.precision()) / 1e3,
          .memory_ns = problem.bytes() / copy_gb_per_s,
          .latency_ns = 1e3 * dispatch_us};
}

DeviceTraits Ceilings::traits() const {
  if (!is_known()) return {};
  return {.f16_matrix_gain = f16_matrix_tflops / f32_tflops,
          .bf16_matrix_gain = bf16_matrix_tflops / f32_tflops,
          .flops_per_byte = 1e3 * f32_tflops / copy_gb_per_s};
}

bool Ceilings::agree_with(const DeviceInfo& device) const {
  constexpr double kGainFactor = 1.5;
  constexpr double kBalanceFactor = 2;
  const DeviceTraits own = traits();
  const DeviceTraits& theirs = device.traits;
  const auto is_within = [](double factor, double one, double other) {
    return one <= factor * other && other <= factor * one;
  };
  const auto is_equal_if_known = [](double limit, std::int64_t other) {
    return limit == 0 || limit == static_cast<double>(other);
  };
  return is_known() && is_within(kBalanceFactor, own.flops_per_byte, theirs.flops_per_byte) &&
         is_within(kGainFactor, own.f16_matrix_gain, theirs.f16_matrix_gain) &&
         is_within(kGainFactor, own.bf16_matrix_gain, theirs.bf16_matrix_gain) &&
         is_equal_if_known(subgroup_threads, device.min_subgroup_size) &&
         is_equal_if_known(1024 * shared_kib, device.max_shared_bytes);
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
