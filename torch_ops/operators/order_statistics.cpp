// Each sorts an axis, and picks one place in it.

#include <ATen/native/ReduceOpsUtils.h>

#include "torch_ops/operators/lookup.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using Picked = std::tuple<Tensor, Tensor>;

/// `find_rank` gets the values sorted along the last axis, and gives a place in each row.
Picked pick_in_order(const char* name, const Tensor& self, std::int64_t given_axis, bool keeps_axis,
                     const std::function<Tensor(const Tensor&)>& find_rank) {
  const std::int64_t axis = c10::maybe_wrap_dim(given_axis, self.dim());
  at::native::zero_numel_check_dims(self, axis, name);
  const Tensor rows = self.dim() == 0 ? self.unsqueeze(0) : self.movedim(axis, -1);
  const auto [sorted, origins] = rows.sort(/*stable=*/std::optional(true), -1, /*descending=*/false);
  const Tensor rank = find_rank(sorted);
  const auto pick = [&](const Tensor& from) {
    const Tensor picked = gathered_along(name, from, -1, rank, with_size(from, -1, 1)).squeeze(-1);
    return keeps_axis && self.dim() > 0 ? picked.unsqueeze(axis) : picked;
  };
  return {pick(sorted), pick(origins)};
}

Picked kth_value(const Tensor& self, std::int64_t k, std::int64_t axis, bool keeps_axis) {
  return pick_in_order("kthvalue()", self, axis, keeps_axis, [&](const Tensor& sorted) {
    TORCH_CHECK(k >= 1 && k <= sorted.size(-1), "kthvalue(): selected number k out of range for dimension ", axis);
    return fresh({}, at::kLong).fill_(k - 1);
  });
}

template <bool SkipsNan>
Picked median_along(const Tensor& self, std::int64_t axis, bool keeps_axis) {
  return pick_in_order("median()", self, axis, keeps_axis, [](const Tensor& sorted) {
    // NaNs sort last.
    return computed(SkipsNan ? "(numbers, size) div_floor(maximum(numbers - 1, 0), 2)"
                             : "(numbers, size) numbers < size ? numbers : div_floor(size - 1, 2)",
                    {sorted.eq(sorted).sum(-1, /*keepdim=*/true), sorted.size(-1)});
  });
}

template <bool SkipsNan>
Tensor median_of_all(const Tensor& self) {
  if (self.numel() == 0) return fresh({}, at::kFloat).fill_(std::nan("")).to(self.scalar_type());
  return std::get<0>(median_along<SkipsNan>(self.flatten(), 0, /*keeps_axis=*/false));
}

/// The last of the first longest run.
Picked most_frequent(const Tensor& self, std::int64_t axis, bool keeps_axis) {
  return pick_in_order("mode()", self, axis, keeps_axis, [](const Tensor& sorted) {
    const Tensor places = positions(sorted.size(-1));
    const Tensor starts = sorted.ne(sorted.roll(1, -1)).mul(places);
    return places.sub(std::get<0>(starts.cummax(-1))).argmax(-1, /*keepdim=*/true);
  });
}

const AtStart kOrderStatistics([] {
  add("kthvalue", kth_value, Overlap::refused);
  add("median.dim", median_along<false>);
  add("nanmedian.dim", median_along<true>);
  add("median", median_of_all<false>);
  add("nanmedian", median_of_all<true>);
  add("mode", most_frequent);
});

}  // namespace
}  // namespace vk_torch
