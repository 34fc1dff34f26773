// Between the rows of a jagged tensor and a padded batch. PyTorch composes most of its jagged operators of these two.

#include <ATen/Dispatch.h>

#include "torch_ops/operators/layers.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

Tensor only_offsets(at::TensorList offsets) {
  if (offsets.size() != 1) throw Unsupported("its kernel takes only one ragged axis");
  TORCH_CHECK(offsets[0].dim() == 1 && offsets[0].numel() > 0, "offsets must be a vector that is not empty");
  return offsets[0];
}

/// For integers, PyTorch gives an infinity to mean the dtype's extreme.
Scalar padding_value(double padding, at::ScalarType type) {
  if (!std::isinf(padding) || !c10::isIntegralType(type, /*includeBool=*/true)) return padding;
  return AT_DISPATCH_INTEGRAL_TYPES_AND(at::kBool, type, "padding", [&] {
    return Scalar(padding > 0 ? std::numeric_limits<scalar_t>::max() : std::numeric_limits<scalar_t>::lowest());
  });
}

Tensor pad_sequences(const Tensor& rows, at::TensorList all_offsets, IntArrayRef most_lengths, double padding) {
  const Tensor offsets = only_offsets(all_offsets).unsqueeze(1);
  TORCH_CHECK(rows.dim() > 0 && most_lengths.size() == 1, "expected rows of values, and one maximum length");
  const std::array batch = {offsets.size(0) - 1, most_lengths[0]};
  const Tensor numbers = fresh(batch, at::kLong);
  compute("(step, start, end, spare) start + step < end ? start + step : spare",
          {positions(batch[1]), offsets.slice(0, 0, -1), offsets.slice(0, 1), rows.size(0)}, numbers);
  const Tensor with_padding = fresh(with_size(rows, 0, rows.size(0) + 1), rows.scalar_type());
  with_padding.slice(0, 0, -1).copy_(rows);
  with_padding.select(0, -1).fill_(padding_value(padding, rows.scalar_type()));
  return with_padding.index_select(0, numbers.flatten()).unflatten(0, batch);
}

Tensor pack_sequences(const Tensor& batch, at::TensorList all_offsets, std::optional<std::int64_t> total) {
  const Tensor offsets = only_offsets(all_offsets);
  TORCH_CHECK(batch.dim() >= 2 && batch.size(0) == offsets.size(0) - 1, "a padded batch of the shape ", batch.sizes(),
              " does not match ", offsets.size(0), " offsets");
  const std::int64_t count = total ? *total : offsets[-1].item().toLong();
  const Tensor sequences = count_boundaries("jagged", offsets.slice(0, 1).unsqueeze(0), count).squeeze(0);
  const Tensor numbers =
      computed("(row, sequence, start, length) row - start < length ? sequence * length + row - start : -1",
               {positions(count), sequences, offsets.index_select(0, sequences), batch.size(1)});
  return batch.flatten(0, 1).index_select(0, numbers);
}

const AtStart kJagged([] {
  add("_jagged_to_padded_dense_forward", pad_sequences);
  add("_padded_dense_to_jagged_forward", pack_sequences);
});

}  // namespace
}  // namespace vk_torch
