#include <ATen/native/BucketizationUtils.h>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/structured.hpp"
#include "vktune/search.hpp"

namespace vk_torch {
namespace {

using vktune::SearchKind;

void search_as(at::ScalarType type, const Tensor& sorted, const Tensor& values, SearchKind kind, const Tensor& output) {
  const Tensor rows = sorted.to(type);
  const Tensor sought = values.to(type);
  gpu().device.run(
      vktune::SortedSearch{.sorted = view(rows), .values = view(sought), .kind = kind, .output = view(output)});
}

Tensor search_sorted(const Tensor& sequence, const IValue& sought, bool is_narrow, bool is_right,
                     std::optional<std::string_view> side, const Tensor& sorter) {
  const Tensor values = sought.isTensor()
                            ? sought.toTensor()
                            : at::native::searchsorted_scalar_tensor(sought.toScalar(), sequence.device());
  Tensor output = fresh(values.sizes(), is_narrow ? at::kInt : at::kLong);
  at::native::searchsorted_pre_check(sequence, values, output, is_narrow, is_right, side, sorter);
  if (output.numel() == 0) return output;
  search_as(at::result_type(sequence, values), sorter.defined() ? sequence.gather(-1, sorter) : sequence, values,
            is_right || side == "right" ? SearchKind::right : SearchKind::left, output);
  return output;
}

Tensor bucketize(const IValue& values, const Tensor& boundaries, bool is_narrow, bool is_right) {
  TORCH_CHECK(boundaries.dim() == 1, "boundaries tensor must be 1 dimension, but got dim(", boundaries.dim(), ")");
  return search_sorted(boundaries, values, is_narrow, is_right, std::nullopt, {});
}

void find_members(Outputs outputs, const Tensor& elements, const Tensor& members, bool /*are_unique*/, bool inverts) {
  require_current_device(members);
  const at::ScalarType type = at::promote_types(elements.scalar_type(), members.scalar_type());
  require_dtype(type);
  search_as(type, std::get<0>(members.flatten().sort()), elements, inverts ? SearchKind::absent : SearchKind::present,
            outputs[0]);
}

/// Each position, as often as its count says. It waits for their sum.
Tensor repeat_positions(const Tensor& counts, std::optional<std::int64_t> length) {
  TORCH_CHECK(counts.dim() == 1, "repeat_interleave only accept 1D vector as repeat");
  TORCH_CHECK(counts.scalar_type() == at::kLong || counts.scalar_type() == at::kInt,
              "repeats has to be Long or Int tensor");
  if (counts.numel() == 0) return counts.clone();
  const Tensor ends = counts.cumsum(0);
  const Tensor sum = computed("(total, least) least < 0 ? -1 : total", {ends[-1], counts.min()});
  const std::int64_t total = length ? *length : sum.item().toLong();
  const auto check = [total](std::int64_t found) {
    TORCH_CHECK(found >= 0, "repeats can not be negative");
    TORCH_CHECK(found == total, "allocated size does not match required size");
  };
  length ? check_value(sum, check) : check(total);
  Tensor output = fresh({total}, counts.scalar_type());
  gpu().device.run(vktune::SortedSearch{.sorted = view(ends), .kind = SearchKind::right, .output = view(output)});
  return output;
}

const AtStart kSearching([] {
  add_structured<at::meta::structured_isin_Tensor_Tensor>("isin.Tensor_Tensor", find_members);
  add("repeat_interleave.Tensor", repeat_positions);
  for (const std::string overload : {".Tensor", ".Scalar"}) {
    add("searchsorted" + overload, search_sorted);
    add("bucketize" + overload, bucketize);
  }
});

}  // namespace
}  // namespace vk_torch
