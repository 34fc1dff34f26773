// The number of results costs a wait for the device.

#include <ATen/ops/arange.h>

#include <algorithm>
#include <bit>

#include "torch_ops/operators/masks.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

/// The distinct items, where each of the input's went, and how many went to each.
using Distinct = std::tuple<Tensor, Tensor, Tensor>;

/// Of all the elements. What is not wanted is empty.
Distinct distinct_elements(const Tensor& self, bool sorts, bool wants_inverse, bool wants_counts) {
  require_dtype(self.scalar_type());
  const Tensor flat = self.flatten();
  const auto [ordered, order] = sorts ? flat.sort() : std::tuple(flat, Tensor());
  const CountedMask runs(ordered, vktune::Marks::run_starts);
  const Tensor values = fresh({runs.count}, self.scalar_type());
  // The filler makes the end of the last run.
  const Tensor starts = wants_counts ? fresh({runs.count + 1, 1}, at::kLong) : Tensor();
  const Tensor ranks = wants_inverse ? fresh(flat.sizes(), at::kLong) : Tensor();
  gpu().device.run(vktune::Compaction{.mask = view(runs.mask),
                                      .marks = vktune::Marks::run_starts,
                                      .tally = view(runs.tally),
                                      .input = view(runs.mask),
                                      .output = view(values),
                                      .coordinates = optional_view(starts),
                                      .filler = flat.numel(),
                                      .ranks = optional_view(ranks)});
  const Tensor inverse = wants_inverse && sorts ? fresh_like(ranks).scatter_(0, order, ranks) : ranks;
  return {values, wants_inverse ? inverse.view(self.sizes()) : fresh({0}, at::kLong),
          wants_counts ? starts.squeeze(1).diff() : fresh({0}, at::kLong)};
}

/// One key for each column of `digits`, which sorts as the column does from its top down. A round ranks the elements
/// of every row at once, and packs the ranks of neighbouring rows into one number.
Tensor packed_keys(Tensor digits) {
  const std::int64_t count = digits.size(1);
  const auto bits = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(count)));
  while (digits.size(0) > 1) {
    const std::int64_t width = std::min(63 / bits, digits.size(0));
    const auto [ordered, order] = digits.contiguous().sort(1);
    const Tensor ranks = fresh({(digits.size(0) + width - 1) / width, width, count}, at::kLong).zero_();
    ranks.view({-1, count}).scatter_(1, order, ordered.ne(ordered.roll(1, 1)).cumsum(1));
    digits = ranks.bitwise_left_shift_(at::arange((width - 1) * bits, -1, -bits, ranks.options()).unsqueeze(1)).sum(1);
  }
  return digits[0];
}

/// By stable sorts, from the last columns to the first. Short columns go many at a time, to save launches.
Tensor lexical_order(const Tensor& rows) {
  constexpr std::int64_t kMostPacked = std::int64_t{1} << 21;  // elements
  constexpr std::int64_t kFewestPacked = 6;                    // columns
  const std::int64_t fitting = std::min(kMostPacked / rows.size(0), rows.size(1));
  const std::int64_t step = fitting < kFewestPacked ? 1 : fitting;
  Tensor order;
  for (std::int64_t end = rows.size(1); end > 0; end -= step) {
    const Tensor keys = packed_keys(rows.slice(1, std::max<std::int64_t>(end - step, 0), end).t());
    order = order.defined() ? order.index_select(0, keys.index_select(0, order).argsort(/*stable=*/true, 0))
                            : keys.argsort(/*stable=*/true, 0);
  }
  return order;
}

Distinct distinct_slices(const Tensor& self, std::int64_t axis, bool sorts) {
  require_dtype(self.scalar_type());
  const std::int64_t count = self.size(axis);
  if (self.dim() == 1) return distinct_elements(self, sorts, /*wants_inverse=*/true, /*wants_counts=*/true);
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

const AtStart kUniqueness([] {
  add("_unique", [](const Tensor& self, bool, bool wants_inverse) {
    const auto [values, inverse, counts] = distinct_elements(self, /*sorts=*/true, wants_inverse, false);
    return std::tuple(values, inverse);
  });
  add("_unique2", [](const Tensor& self, bool, bool wants_inverse, bool wants_counts) {
    return distinct_elements(self, /*sorts=*/true, wants_inverse, wants_counts);
  });
  add("unique_consecutive",
      [](const Tensor& self, bool wants_inverse, bool wants_counts, std::optional<std::int64_t> axis) {
        if (axis && self.dim() > 0) return distinct_slices(self, *axis, /*sorts=*/false);
        return distinct_elements(self, /*sorts=*/false, wants_inverse, wants_counts);
      });
  add("unique_dim", [](const Tensor& self, std::int64_t axis) { return distinct_slices(self, axis, /*sorts=*/true); });
  add("unique_dim_consecutive",
      [](const Tensor& self, std::int64_t axis) { return distinct_slices(self, axis, /*sorts=*/false); });
});

}  // namespace
}  // namespace vk_torch
