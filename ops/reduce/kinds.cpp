#include "ops/reduce/kinds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>

#include "ops/reduce/host_rows.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

using Row = const HostRow&;
using Results = HostResults;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Larger than the usual, so that a short row of nearly equal values does not magnify rounding past any tolerance.
constexpr double kEpsilon = 0.01;

constexpr Accumulator sum_of(std::string_view map) {
  return {"Real", "0", map, "a + b"};
}
constexpr Accumulator sums_of(std::string_view map) {
  return {"Real2", "Real2(0)", map, "a + b"};
}
constexpr Accumulator three_sums_of(std::string_view map) {
  return {"Real3", "Real3(0)", map, "a + b"};
}
constexpr Accumulator max_of(std::string_view map, std::string_view identity = "LOWEST") {
  return {"Real", identity, map, "larger(a, b)"};
}
constexpr Accumulator min_of(std::string_view map, std::string_view identity = "HIGHEST") {
  return {"Real", identity, map, "smaller(a, b)"};
}

constexpr Accumulator kProduct = {"Real", "1", "x", "a * b"};
constexpr Accumulator kExtremes = {"Real2", "Real2(HIGHEST, LOWEST)", "Real2(x)",
                                   "Real2(smaller(a.x, b.x), larger(a.y, b.y))"};
constexpr Accumulator kMoments = {"Real4", "Real4(0)", "Real4(x, isinf(x) || isnan(x) ? NOT_A_NUMBER : 0, 1, 0)",
                                  "merge_moments(a, b)", Shortcut::moments};
constexpr Accumulator kExponentials = {"Real2", "Real2(LOWEST, 0)", "exponential_of(x)", "merge_exponentials(a, b)",
                                       Shortcut::exponentials};
constexpr Accumulator kFirstLargest = {"Ranked", "Ranked(LOWEST, args.count)", "Ranked(x, at)",
                                       "leader(a, b, false, a.at < b.at)"};
constexpr Accumulator kFirstSmallest = {"Ranked", "Ranked(HIGHEST, args.count)", "Ranked(x, at)",
                                        "leader(a, b, true, a.at < b.at)"};
constexpr Accumulator kLastLargest = {"Ranked", "Ranked(LOWEST, -1)", "Ranked(x, at)",
                                      "leader(a, b, false, a.at > b.at)"};
constexpr Accumulator kLastSmallest = {"Ranked", "Ranked(HIGHEST, -1)", "Ranked(x, at)",
                                       "leader(a, b, true, a.at > b.at)"};

constexpr std::string_view kLogOfSum = "pivot(a.x) + math_log(a.y)";
constexpr std::string_view kVarianceAndMean =
    "Real3(math_div(a.y, max(n - parameter, 0)), n == 0 ? NOT_A_NUMBER : a.x + a.w, 0)";

constexpr Kind norm_forward(std::string_view name, Affine affine) {
  return {.name = name,
          .form = Form::normalize,
          .accumulator = kMoments,
          .constants = "Real3(a.x, math_rsqrt(a.y / n + parameter) * Real2(1, -a.w))",
          .apply = "fma(difference(x, c.x), c.y, c.z) * weight + bias",
          .first = "a.x + a.w",
          .second = "c.y",
          .affine = affine,
          .parameter = kEpsilon,
          .host = [](Row row) { return host::normalize(row, true); }};
}

constexpr std::string_view kAveragesAndDrift = "averages_and_drift(a / n, mean, rstd)";

constexpr Kind norm_backward(std::string_view name, Affine affine) {
  return {.name = name,
          .form = Form::normalize,
          .is_backward = true,
          .accumulator = three_sums_of("backward_terms(difference(x, mean) * rstd, dy * weight)"),
          .constants = kAveragesAndDrift,
          .apply = "(dy * weight - c.y - fma(difference(x, mean), rstd, -c.z) * c.x) * rstd",
          .first = "a.x",
          .second = "a.y",
          .affine = affine,
          .host = [](Row row) { return host::normalize_backward(row, true); }};
}

// clang-format off
constexpr std::array kKinds = std::to_array<Kind>({
  {.name = "sum", .accumulator = sum_of("x"), .first = "a", .integers = Integers::widen, .growth = 0.5,
   .host = [](Row row) { return Results{host::sum(row)}; }},
  {.name = "mean", .accumulator = sum_of("x"), .first = "math_div(a, n)", .growth = -0.5,
   .host = [](Row row) { return Results{host::mean(row)}; }},
  {.name = "prod", .accumulator = kProduct, .first = "a", .integers = Integers::widen, .sample = Sample::near_one,
   .host = [](Row row) { return Results{host::product(row)}; }},
  {.name = "min", .accumulator = min_of("x"), .first = "a", .integers = Integers::keep, .needs_elements = true,
   .sample = Sample::nearly_all_zero, .host = [](Row row) { return Results{std::ranges::min(row.x)}; }},
  {.name = "max", .accumulator = max_of("x"), .first = "a", .integers = Integers::keep, .needs_elements = true,
   .sample = Sample::nearly_all_zero, .host = [](Row row) { return Results{std::ranges::max(row.x)}; }},
  {.name = "argmin", .accumulator = kFirstSmallest, .first = "a.at", .second = "a.value", .integers = Integers::keep,
   .needs_elements = true,
   .sample = Sample::nearly_all_zero, .host = [](Row row) { return host::extreme(row, -1); }},
  {.name = "argmax", .accumulator = kFirstLargest, .first = "a.at", .second = "a.value", .integers = Integers::keep,
   .needs_elements = true,
   .sample = Sample::nearly_all_zero, .host = [](Row row) { return host::extreme(row, 1); }},
  {.name = "any", .accumulator = max_of("x == 0 ? 0 : 1", "0"), .first = "a", .integers = Integers::test,
   .sample = Sample::nearly_all_zero, .host = [](Row row) { return Results{std::min(host::norm(row, 0), 1.0)}; }},
  {.name = "all", .accumulator = min_of("x == 0 ? 0 : 1", "1"), .first = "a", .integers = Integers::test,
   .sample = Sample::nearly_none_zero,
   .host = [](Row row) { return Results{std::ranges::count(row.x, 0.0) == 0 ? 1.0 : 0.0}; }},
  {.name = "norm0", .accumulator = sum_of("x == 0 ? 0 : 1"), .first = "a",
   .host = [](Row row) { return Results{host::norm(row, 0)}; }},
  {.name = "norm1", .accumulator = sum_of("abs(x)"), .first = "a",
   .host = [](Row row) { return Results{host::norm(row, 1)}; }},
  {.name = "norm2", .accumulator = sum_of("x * x"), .first = "math_sqrt(a)",
   .host = [](Row row) { return Results{host::norm(row, 2)}; }},
  {.name = "norm_inf", .accumulator = max_of("abs(x)"), .first = "a", .needs_elements = true,
   .sample = Sample::nearly_all_zero, .host = [](Row row) { return Results{host::norm(row, kInfinity)}; }},
  {.name = "norm_minus_inf", .accumulator = min_of("abs(x)"), .first = "a", .needs_elements = true,
   .sample = Sample::nearly_none_zero, .host = [](Row row) { return Results{host::norm(row, -kInfinity)}; }},
  {.name = "norm", .accumulator = sum_of("math_pow(abs(x), parameter)"),
   .first = "math_pow(a, math_div(Real(1), parameter))", .parameter = 3,
   .host = [](Row row) { return Results{host::norm(row, row.parameter)}; }},
  {.name = "var_mean", .accumulator = kMoments, .constants = kVarianceAndMean, .first = "c.x", .second = "c.y",
   .parameter = 1, .host = [](Row row) { return Results{host::variance(row, 1), host::mean(row)}; }},
  {.name = "std_mean", .accumulator = kMoments, .constants = kVarianceAndMean, .first = "math_sqrt(c.x)",
   .second = "c.y", .parameter = 1,
   .host = [](Row row) { return Results{std::sqrt(host::variance(row, 1)), host::mean(row)}; }},
  {.name = "logsumexp", .accumulator = kExponentials, .first = kLogOfSum,
   .host = [](Row row) { return Results{host::logsumexp(row)}; }},

  {.name = "cumsum", .form = Form::scan, .accumulator = sum_of("x"), .first = "a", .integers = Integers::widen,
   .growth = 0.5, .host = [](Row row) { return Results{host::sum(row)}; }},
  {.name = "cumprod", .form = Form::scan, .accumulator = kProduct, .first = "a", .integers = Integers::widen,
   .sample = Sample::near_one, .host = [](Row row) { return Results{host::product(row)}; }},
  {.name = "cummin", .form = Form::scan, .accumulator = kLastSmallest, .first = "a.value", .second = "a.at",
   .integers = Integers::keep, .host = [](Row row) { return host::extreme(row, -1, true); }},
  {.name = "cummax", .form = Form::scan, .accumulator = kLastLargest, .first = "a.value", .second = "a.at",
   .integers = Integers::keep, .host = [](Row row) { return host::extreme(row, 1, true); }},
  {.name = "logcumsumexp", .form = Form::scan, .accumulator = kExponentials, .first = kLogOfSum,
   .host = [](Row row) { return Results{host::logsumexp(row)}; }},

  {.name = "softmax", .form = Form::normalize, .accumulator = kExponentials,
   .constants = "Real3(a.x, isinf(a.x) ? NOT_A_NUMBER : math_div(Real(1), a.y), 0)", .apply = "decay(difference(x, c.x)) * c.y",
   .growth = -1, .host = [](Row row) { return Results{.y = std::exp(row.x[row.at] - host::logsumexp(row))}; }},
  {.name = "softmax", .form = Form::normalize, .is_backward = true, .accumulator = sum_of("x * dy"),
   .constants = "Real3(a)", .apply = "x * (dy - c.x)", .growth = 0.5,
   .host = [](Row row) { return host::softmax_backward(row, false); }},
  {.name = "log_softmax", .form = Form::normalize, .accumulator = kExponentials,
   .constants = "Real3(a.x, isinf(a.x) ? NOT_A_NUMBER : math_log(a.y), 0)", .apply = "difference(x, c.x) - c.y",
   .host = [](Row row) { return Results{.y = row.x[row.at] - host::logsumexp(row)}; }},
  {.name = "log_softmax", .form = Form::normalize, .is_backward = true, .accumulator = sum_of("dy"),
   .constants = "Real3(a)", .apply = "dy - decay(x) * c.x", .growth = 0.5,
   .host = [](Row row) { return host::softmax_backward(row, true); }},
  norm_forward("layer_norm", Affine::reduced),
  norm_backward("layer_norm", Affine::reduced),
  {.name = "rms_norm", .form = Form::normalize, .accumulator = sum_of("x * x"),
   .constants = "Real3(math_rsqrt(a / n + parameter))", .apply = "x * c.x * weight + bias", .second = "c.x",
   .affine = Affine::reduced, .parameter = kEpsilon, .host = [](Row row) { return host::normalize(row, false); }},
  {.name = "rms_norm", .form = Form::normalize, .is_backward = true, .accumulator = sum_of("x * rstd * (dy * weight)"),
   .constants = "Real3(a / n, 0, 0)", .apply = "(dy * weight - x * rstd * c.x) * rstd", .first = "a", .second = "a",
   .affine = Affine::reduced, .host = [](Row row) { return host::normalize_backward(row, false); }},
  norm_forward("group_norm", Affine::channels),
  norm_backward("group_norm", Affine::channels),
  norm_forward("batch_norm", Affine::kept),
  // A channel has one weight, so the row's own sums are the gradients of weight and bias.
  {.name = "batch_norm", .form = Form::normalize, .is_backward = true,
   .accumulator = three_sums_of("backward_terms(difference(x, mean) * rstd, dy)"), .constants = kAveragesAndDrift,
   .apply = "(dy - c.y - fma(difference(x, mean), rstd, -c.z) * c.x) * (rstd * weight)", .first = "a.x - c.z * a.y",
   .second = "a.y", .affine = Affine::kept, .host = [](Row row) { return host::normalize_backward(row, true); }},
  {.name = "fixed_batch_norm", .form = Form::normalize, .is_backward = true,
   .accumulator = sums_of("Real2(dy * difference(x, mean) * rstd, dy)"),
   .apply = "dy * (rstd * weight)", .first = "a.x", .second = "a.y", .affine = Affine::kept,
   .host = [](Row row) { return host::normalize_backward(row, true, true); }},

  {.name = "min_max", .accumulator = kExtremes, .first = "a.x", .second = "a.y", .integers = Integers::keep,
   .needs_elements = true, .sample = Sample::nearly_all_zero,
   .host = [](Row row) { return Results{std::ranges::min(row.x), std::ranges::max(row.x)}; }},
  {.name = "xor", .accumulator = {"Real", "0", "x", "a ^ b"}, .first = "a", .integers = Integers::bits,
   .host = [](Row row) { return Results{host::exclusive_or(row)}; }},
});
// clang-format on

constexpr Kind kGradients = {.name = "gradients",
                             .accumulator = sums_of("Real2(dy * fma(difference(x, bias), weight, -drift), dy)"),
                             .first = "a.x",
                             .second = "a.y"};

}  // namespace

std::span<const Kind> reduce_kinds() {
  return kKinds;
}

const Kind& find_kind(std::string_view name, bool is_backward, std::span<const Form> forms) {
  const std::string word = lowercase(trim(name));
  std::vector<std::string> names;
  for (const Kind& kind : kKinds) {
    if (kind.is_backward != is_backward || std::ranges::count(forms, kind.form) == 0) continue;
    if (kind.name == word) return kind;
    names.emplace_back(kind.name);
  }
  fail<InputError>("unknown kind {}{}; the kinds are {}", quote(name), is_backward ? " for a backward pass" : "",
                   join(names, ", "));
}

const Kind& gradients_kind() {
  return kGradients;
}

}  // namespace vktune
