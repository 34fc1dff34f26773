#include <ATen/native/BucketizationUtils.h>

#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

/// Bisects each row of `sorted` for each value in that row of `values`.
Tensor count_before(const Tensor& sorted, const Tensor& values, bool counts_equals) {
  const std::int64_t size = sorted.size(1);
  Tensor low = fresh(values.sizes(), at::kLong).zero_();
  const Tensor high = fresh_like(low).fill_(size);
  const Tensor middle = fresh_like(low).fill_(size / 2);
  for (auto left = static_cast<std::uint64_t>(size); left > 0; left /= 2) {
    const Tensor probe = sorted.gather(1, middle);
    compute(
        "(stays, low, high, middle, last) is_open = low < high;"
        "from = is_open && !stays ? middle + 1 : low; to = is_open && stays ? middle : high;"
        "from, to, minimum(bitwise_right_shift(from + to, 1), last)",
        {counts_equals ? probe.gt(values) : probe.ge(values), low, high, middle, size - 1}, {low, high, middle});
  }
  return low;
}

Tensor search_sorted(const Tensor& sequence, const IValue& sought, bool is_narrow, bool is_right,
                     std::optional<std::string_view> side, const Tensor& sorter) {
  const Tensor values = sought.isTensor()
                            ? sought.toTensor()
                            : at::native::searchsorted_scalar_tensor(sought.toScalar(), sequence.device());
  Tensor output = fresh(values.sizes(), is_narrow ? at::kInt : at::kLong);
  at::native::searchsorted_pre_check(sequence, values, output, is_narrow, is_right, side, sorter);
  if (output.numel() == 0) return output;
  const at::ScalarType type = at::result_type(sequence, values);
  const Tensor sorted = (sorter.defined() ? sequence.gather(-1, sorter) : sequence).to(type);
  const std::int64_t rows = sorted.dim() == 1 ? 1 : values.numel() / values.size(-1);
  return output.copy_(count_before(sorted.reshape({rows, sorted.size(-1)}), values.to(type).reshape({rows, -1}),
                                   is_right || side == "right")
                          .view(values.sizes()));
}

Tensor bucketize(const IValue& values, const Tensor& boundaries, bool is_narrow, bool is_right) {
  TORCH_CHECK(boundaries.dim() == 1, "boundaries tensor must be 1 dimension, but got dim(", boundaries.dim(), ")");
  return search_sorted(boundaries, values, is_narrow, is_right, std::nullopt, {});
}

const AtStart kSearching([] {
  for (const std::string overload : {".Tensor", ".Scalar"}) {
    add("searchsorted" + overload, search_sorted);
    add("bucketize" + overload, bucketize);
  }
});

}  // namespace
}  // namespace vk_torch
