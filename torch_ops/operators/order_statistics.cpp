// Each picks one element of an axis.

#include <ATen/native/ReduceOpsUtils.h>

#include "torch_ops/registry.hpp"
#include "vktune/ordering.hpp"

namespace vk_torch {
namespace {

using Picked = std::tuple<Tensor, Tensor>;
using vktune::Statistic;

Picked pick_in_order(const char* name, vktune::OrderStatistic operation, const Tensor& self, bool keeps_axis) {
  const std::int64_t axis = c10::maybe_wrap_dim(operation.axis, self.dim());
  at::native::zero_numel_check_dims(self, axis, name);
  TORCH_CHECK(operation.k >= 1 && operation.k <= (self.dim() == 0 ? 1 : self.size(axis)), name,
              ": selected number k out of range for dimension ", axis);
  at::DimVector shape(self.sizes());
  if (self.dim() > 0 && keeps_axis) *(shape.begin() + axis) = 1;
  if (self.dim() > 0 && !keeps_axis) shape.erase(shape.begin() + axis);
  operation.input = view(self);
  const Tensor values = fresh(shape, self.scalar_type());
  const Tensor indices = fresh(shape, at::kLong);
  operation.output = view(values);
  operation.indices = view(indices);
  gpu().device.run(operation);
  return {values, indices};
}

Picked kth_value(const Tensor& self, std::int64_t k, std::int64_t axis, bool keeps_axis) {
  return pick_in_order("kthvalue()", {.kind = Statistic::kth, .axis = axis, .k = k}, self, keeps_axis);
}

template <Statistic Kind>
Picked statistic_along(const Tensor& self, std::int64_t axis, bool keeps_axis) {
  return pick_in_order(Kind == Statistic::mode ? "mode()" : "median()", {.kind = Kind, .axis = axis}, self, keeps_axis);
}

template <Statistic Kind>
Tensor median_of_all(const Tensor& self) {
  if (self.numel() == 0) return fresh({}, at::kFloat).fill_(std::nan("")).to(self.scalar_type());
  const Tensor row = self.is_non_overlapping_and_dense() ? self.as_strided({self.numel()}, {1}) : self.flatten();
  return std::get<0>(statistic_along<Kind>(row, 0, /*keeps_axis=*/false));
}

const AtStart kOrderStatistics([] {
  add("kthvalue", kth_value, Overlap::refused);
  add("median.dim", statistic_along<Statistic::median>);
  add("nanmedian.dim", statistic_along<Statistic::nanmedian>);
  add("median", median_of_all<Statistic::median>);
  add("nanmedian", median_of_all<Statistic::nanmedian>);
  add("mode", statistic_along<Statistic::mode>);
});

}  // namespace
}  // namespace vk_torch
