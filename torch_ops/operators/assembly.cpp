// Operators that build a tensor from positions.

#include <ATen/native/Resize.h>

#include <algorithm>
#include <cmath>
#include <vktune/triangle.hpp>

#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

void count_up(const Scalar& start, const Scalar& end, const Scalar& step, const Tensor& output) {
  const double span = end.toDouble() - start.toDouble();
  TORCH_CHECK(step.toDouble() != 0, "step must be nonzero");
  TORCH_CHECK(std::isfinite(span), "unsupported range: ", start.toDouble(), " -> ", end.toDouble());
  TORCH_CHECK(span == 0 || (span > 0) == (step.toDouble() > 0),
              "upper bound and lower bound inconsistent with step sign");
  const bool is_whole = !output.is_floating_point();
  const bool is_exact = output.scalar_type() == at::kLong && step.toLong() != 0;
  const double length =
      std::ceil(is_exact ? static_cast<double>(end.toLong() - start.toLong()) / static_cast<double>(step.toLong())
                         : span / step.toDouble());
  TORCH_CHECK(length < 0x1p62, "invalid size, possible overflow?");
  if (output.numel() != static_cast<std::int64_t>(length))
    at::native::resize_output(output, {static_cast<std::int64_t>(length)});
  const auto number = [&](const Scalar& each) {
    return is_whole ? vktune::Scalar(each.toLong()) : vktune::Scalar(each.toDouble());
  };
  gpu().device.sequence({.output = view(output), .start = number(start), .step = number(step)});
}

void count_up_to(const Scalar& start, const Scalar& end, const Scalar& step, const Tensor& output) {
  const bool is_whole = !output.is_floating_point();
  const auto number = [&](const Scalar& each) { return is_whole ? std::trunc(each.toDouble()) : each.toDouble(); };
  TORCH_CHECK(number(step) != 0, "step must be nonzero");
  const double steps = (number(end) - number(start)) / number(step);
  TORCH_CHECK(steps >= 0, "upper bound and lower bound inconsistent with step sign");
  // Half a step beyond the last, so that rounding cannot change the count.
  const double beyond = number(start) + ((std::floor(steps) + (is_whole ? 1 : 0.5)) * number(step));
  count_up(number(start), beyond, number(step), output);
}

/// Stores a function of evenly spaced numbers. As in PyTorch, each half counts from its own end.
void space_evenly(std::string_view function, double start, double end, std::int64_t steps, double base,
                  const Tensor& output) {
  TORCH_CHECK(steps >= 0, "number of steps must be non-negative");
  if (output.numel() != steps) at::native::resize_output(output, {steps});
  const Tensor places = fresh(output.sizes(), find_dtype(at::kDouble) ? at::kDouble : at::kFloat);
  gpu().device.sequence({.output = view(places)});
  const double last = std::max(static_cast<double>(steps - 1), 1.0);
  compute(
      c10::str("(at, start, end, step, last, base) a = 2 * at < last ? start + at * step : end - (last - at) * step;",
               function),
      {places, start, end, (end - start) / last, last, base}, output);
}

void space_linearly(const Scalar& start, const Scalar& end, std::int64_t steps, const Tensor& output) {
  if (start.isComplex() || end.isComplex()) throw Unsupported(at::kComplexDouble);
  const auto number = [&](const Scalar& each) {
    return output.is_floating_point() ? each.toDouble() : std::trunc(each.toDouble());
  };
  space_evenly("a", number(start), number(end), steps, 0, output);
}

void space_powers(const Scalar& start, const Scalar& end, std::int64_t steps, double base, const Tensor& output) {
  if (start.isComplex() || end.isComplex()) throw Unsupported(at::kComplexDouble);
  const auto number = [&](const Scalar& each) {
    return output.is_floating_point() || steps == 1 ? each.toDouble() : std::trunc(each.toDouble());
  };
  // A whole power must not be cut to the integer below it.
  space_evenly(output.is_floating_point() ? "pow(base, a)" : "pow(base, a) * 1.000000000000001", number(start),
               number(end), steps, base, output);
}

void make_identity(std::int64_t rows, std::int64_t columns, const Tensor& output) {
  TORCH_CHECK(rows >= 0, "n must be greater or equal to 0, got ", rows);
  TORCH_CHECK(columns >= 0, "m must be greater or equal to 0, got ", columns);
  output.resize_({rows, columns}).zero_().diagonal().fill_(1);
}

template <bool IsLower>
void keep_triangle(Outputs outputs, const Tensor& self, std::int64_t diagonal) {
  gpu().device.run(
      vktune::Triangle{.input = view(self), .is_lower = IsLower, .diagonal = diagonal, .output = view(outputs[0])});
}

/// A lower triangle is a trapezoid, whose rows grow by one, above a rectangle. An upper one is a lower one, turned
/// round.
template <bool IsLower>
Tensor list_triangle(std::int64_t rows, std::int64_t columns, std::int64_t diagonal, std::optional<at::ScalarType> type,
                     const IValue& /*layout*/, std::optional<c10::Device> device) {
  TORCH_CHECK(rows >= 0 && columns >= 0, "row and col must be non-negative, got ", rows, " and ", columns);
  const c10::OptionalDeviceGuard guard(device);
  const std::int64_t near = std::clamp(diagonal, -rows, columns);
  const std::int64_t offset = IsLower ? near : columns - rows - near;
  const std::int64_t top = std::max<std::int64_t>(-offset, 0);  // the first row that has an element
  const std::int64_t shortest = std::min(std::max<std::int64_t>(offset, 0) + 1, columns);
  const std::int64_t growing = std::min(rows - top, columns - shortest);
  TORCH_CHECK(static_cast<double>(rows - top) * static_cast<double>(shortest + growing) < 0x1p60,
              "invalid size, possible overflow?");
  const std::int64_t trapezoid = (growing * shortest) + (growing * (growing - 1) / 2);
  const std::int64_t count = trapezoid + ((rows - top - growing) * columns);
  const at::ScalarType working = std::max({count, rows, columns}) < (1 << 28) ? at::kInt : at::kLong;
  Tensor output = fresh({2, count}, type == at::kInt ? at::kInt : at::kLong);
  const Tensor places = fresh({count}, working);
  gpu().device.sequence(
      {.output = view(places), .start = IsLower ? std::int64_t{0} : count - 1, .step = std::int64_t{IsLower ? 1 : -1}});
  // The root gives the row within the trapezoid, or the next one. Integers then decide.
  const Tensor guesses = computed("(at, b) floor(2.0 * at / (b + sqrt(b * b + 2.0 * at)) + 0.5)",
                                  {places, static_cast<double>(shortest) - 0.5});
  const std::string definition = c10::str(
      "(at, guess, shortest, trapezoid, growing, top, rows, columns)",
      "rest = at - guess * shortest - bitwise_right_shift(guess * (guess - 1), 1); is_below = at >= trapezoid;"
      "whole = div_trunc(at - trapezoid, columns); row = top + (is_below ? growing + whole : guess - (rest < 0));"
      "column = is_below ? at - trapezoid - whole * columns : rest < 0 ? rest + shortest + guess - 1 : rest;",
      IsLower ? "row, column" : "rows - 1 - row, columns - 1 - column");
  compute(definition, {places, guesses, shortest, trapezoid, growing, top, rows, columns}, {output[0], output[1]});
  return output.to(type.value_or(at::kLong));
}

Tensor shuffle_channels(const Tensor& self, std::int64_t groups) {
  TORCH_CHECK(self.dim() > 2, "channel_shuffle expects input with > 2 dims, but got input with sizes ", self.sizes());
  TORCH_CHECK(groups > 0, "Number of groups to divide channels in must be positive. Value of groups:", groups);
  TORCH_CHECK(self.size(1) % groups == 0, "Number of channels must be divisible by groups. Got ", self.size(1),
              " channels and ", groups, " groups.");
  const std::int64_t each = self.size(1) / groups;
  Tensor output = fresh_like(self);
  output.unflatten(1, {each, groups}).copy_(self.unflatten(1, {groups, each}).transpose(1, 2));
  return output;
}

const AtStart kAssembly([] {
  using namespace at::meta;
  add("arange.start_out", count_up);
  add("range.out", count_up_to);
  add("linspace.out", space_linearly);
  add("logspace.out", space_powers);
  add("eye.m_out", make_identity);
  add("eye.out", [](std::int64_t size, const Tensor& output) { make_identity(size, size, output); });
  add("tril_indices", list_triangle<true>);
  add("triu_indices", list_triangle<false>);
  add("channel_shuffle", shuffle_channels);
  add_structured<structured_tril>("tril", keep_triangle<true>);
  add_structured<structured_triu>("triu", keep_triangle<false>);
});

}  // namespace
}  // namespace vk_torch
