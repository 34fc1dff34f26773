// Operators that build a tensor from positions or from pieces.

#include <ATen/native/Resize.h>
#include <ATen/ops/cat_meta.h>
#include <ATen/ops/roll_native.h>
#include <ATen/ops/tril_meta.h>
#include <ATen/ops/triu_meta.h>

#include <cmath>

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

void space_evenly(const Scalar& start, const Scalar& end, std::int64_t steps, const Tensor& output) {
  TORCH_CHECK(steps >= 0, "number of steps must be non-negative");
  if (!output.is_floating_point()) throw Unsupported();
  if (output.numel() != steps) at::native::resize_output(output, {steps});
  const double step = (end.toDouble() - start.toDouble()) / static_cast<double>(std::max<std::int64_t>(steps - 1, 1));
  gpu().device.sequence({.output = view(output), .start = start.toDouble(), .step = step});
  if (steps > 1 && output.dim() == 1) output[-1].fill_(end);
}

template <bool IsLower>
void keep_triangle(Outputs outputs, const Tensor& self, std::int64_t diagonal) {
  const Tensor is_kept = fresh({self.size(-2), self.size(-1)}, at::kBool);
  compute(
      IsLower ? "(row, column, diagonal) column - row <= diagonal" : "(row, column, diagonal) column - row >= diagonal",
      {positions(self.size(-2)).unsqueeze(1), positions(self.size(-1)), diagonal}, is_kept);
  compute("(a, is_kept) is_kept ? a : 0", {self, is_kept}, outputs);
}

void concatenate(Outputs outputs, at::TensorList pieces, std::int64_t axis) {
  const Tensor& output = outputs[0];
  if (output.numel() == 0) return;
  const auto along = static_cast<std::size_t>(c10::maybe_wrap_dim(axis, output.dim()));
  vktune::Tensor place = view(output);
  std::vector<vktune::Pointwise> copies;
  for (const Tensor& piece : pieces) {
    if (piece.numel() == 0) continue;
    place.shape[along] = piece.sizes()[along];
    copies.push_back({.formula = "copy", .inputs = {view(piece)}, .outputs = {place}});
    place.offset += place.shape[along] * place.strides[along];
  }
  gpu().device.pointwise_list(copies);
}

const AtStart kAssembly([] {
  using namespace at::meta;
  add("arange.start_out", count_up);
  add("linspace.out", space_evenly);
  add("roll", at::native::roll);
  add_structured<structured_tril>("tril", keep_triangle<true>);
  add_structured<structured_triu>("triu", keep_triangle<false>);
  add_structured<structured_cat>("cat", concatenate);
});

}  // namespace
}  // namespace vk_torch
