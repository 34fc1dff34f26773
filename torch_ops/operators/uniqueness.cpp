// The number of results costs a wait for the device.

#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

/// The distinct items, where each of the input's went, and how many went to each.
using Distinct = std::tuple<Tensor, Tensor, Tensor>;

/// By stable sorts, from the last column to the first.
Tensor lexical_order(const Tensor& rows) {
  Tensor order = positions(rows.size(0));
  for (std::int64_t column = rows.size(1) - 1; column >= 0; --column)
    order = order.index_select(0, rows.select(1, column).index_select(0, order).argsort(/*stable=*/true, 0));
  return order;
}

Distinct distinct_slices(const Tensor& self, std::int64_t axis, bool sorts) {
  require_dtype(self.scalar_type());
  const std::int64_t count = self.size(axis);
  if (count == 0) return {self.clone(), fresh({0}, at::kLong), fresh({0}, at::kLong)};
  TORCH_CHECK(self.numel() > 0, "There are 0 sized dimensions, and they aren't selected, so unique cannot be applied");
  const Tensor rows = self.movedim(axis, 0).reshape({count, -1});
  const Tensor order = sorts ? lexical_order(rows) : positions(count);
  const Tensor ordered = sorts ? rows.index_select(0, order) : rows;
  const Tensor opens_run = fresh({count + 1}, at::kBool).fill_(true);
  opens_run.slice(0, 1, count).copy_(ordered.slice(0, 1).ne(ordered.slice(0, 0, -1)).any(1));
  const Tensor starts = opens_run.nonzero().squeeze(1);
  return {self.index_select(axis, order.index_select(0, starts.slice(0, 0, -1))),
          fresh_like(order).index_copy_(0, order, opens_run.slice(0, 0, count).cumsum(0).sub_(1)), starts.diff()};
}

Distinct find_distinct(const Tensor& self, std::optional<std::int64_t> axis, bool sorts, bool wants_inverse,
                       bool wants_counts) {
  if (axis) return distinct_slices(self, *axis, sorts);
  const auto [values, inverse, counts] = distinct_slices(self.reshape({self.numel()}), 0, sorts);
  return {values, wants_inverse || wants_counts ? inverse.view(self.sizes()) : fresh({0}, at::kLong),
          wants_counts ? counts : fresh({0}, at::kLong)};
}

const AtStart kUniqueness([] {
  add("_unique", [](const Tensor& self, bool, bool wants_inverse) {
    const auto [values, inverse, counts] = find_distinct(self, std::nullopt, /*sorts=*/true, wants_inverse, false);
    return std::tuple(values, inverse);
  });
  add("_unique2", [](const Tensor& self, bool, bool wants_inverse, bool wants_counts) {
    return find_distinct(self, std::nullopt, /*sorts=*/true, wants_inverse, wants_counts);
  });
  add("unique_consecutive",
      [](const Tensor& self, bool wants_inverse, bool wants_counts, std::optional<std::int64_t> axis) {
        return find_distinct(self, self.dim() == 0 ? std::nullopt : axis, /*sorts=*/false, wants_inverse, wants_counts);
      });
  add("unique_dim", [](const Tensor& self, std::int64_t axis) { return distinct_slices(self, axis, /*sorts=*/true); });
  add("unique_dim_consecutive",
      [](const Tensor& self, std::int64_t axis) { return distinct_slices(self, axis, /*sorts=*/false); });
});

}  // namespace
}  // namespace vk_torch
