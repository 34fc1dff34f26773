// Operators that list what a mask marks, or spread a list over it.

#include "torch_ops/operators/masks.hpp"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/masked_select_backward_native.h>
#include <ATen/ops/masked_select_backward_ops.h>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

/// The mask is contiguous.
Tensor tally_of(const Tensor& mask, vktune::Marks marks = vktune::Marks::nonzero) {
  Tensor tally = fresh({vktune::kTallySize}, at::kLong);
  gpu().device.run(vktune::MaskTally{.mask = view(mask), .marks = marks, .output = view(tally)});
  return tally;
}

/// With the positions on each axis together, as PyTorch traces it.
Tensor fresh_coordinates(std::int64_t count, const Tensor& self) {
  return fresh_strided({count, self.dim()}, {1, std::max<std::int64_t>(count, 1)}, at::kLong);
}

Tensor find_nonzero_up_to(const Tensor& self, std::int64_t count, std::int64_t filler) {
  TORCH_CHECK(count >= 0, "nonzero_static: 'size' must be an non-negative integer");
  Tensor output = fresh_coordinates(count, self);
  if (output.numel() > 0)
    gpu().device.run(vktune::Compaction{.mask = view(self), .coordinates = view(output), .filler = filler});
  return output;
}

/// A contiguous tensor of any shape, as a vector.
vktune::Tensor view_flat(const Tensor& tensor) {
  vktune::Tensor flat = view(tensor);
  flat.shape = {tensor.numel()};
  flat.strides = {1};
  return flat;
}

/// The two have one shape.
Tensor select_marked(const Tensor& self, const Tensor& mask) {
  vktune::Tensor input = view(self);
  const CountedMask counted(mask);
  Tensor output = fresh({counted.count}, self.scalar_type());
  if (counted.count == 0) return output;
  gpu().device.run(vktune::Compaction{
      .mask = view(counted.mask), .tally = view(counted.tally), .input = std::move(input), .output = view(output)});
  return output;
}

Tensor select_masked(const Tensor& self, const Tensor& mask) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_select: expected BoolTensor for mask");
  require_current_device(mask);
  const auto [flags, values] = at::expand_outplace(mask, self);
  return select_marked(*values, *flags);
}

/// It waits for the mask's count only if the source could be too short.
void scatter_masked_to(const Tensor& output, const Tensor& self, const Tensor& mask, const Tensor& source) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_scatter_ only supports boolean masks, but got ", mask.dtype());
  TORCH_CHECK(source.dtype() == self.dtype(), "masked_scatter: expected self and source to have same dtypes but got ",
              self.dtype(), " and ", source.dtype());
  require_dtype(self.scalar_type());
  const Tensor flags = at::expand_inplace(self, mask)->contiguous();
  const Tensor values = source.contiguous();
  Tensor tally;
  if (source.numel() < self.numel()) {
    tally = tally_of(flags);
    check_value(tally[0], [room = source.numel()](std::int64_t count) {
      TORCH_CHECK(count <= room, "masked_scatter: the mask has ", count, " ones, but the source only ", room,
                  " elements");
    });
  }
  gpu().device.run(vktune::Expansion{.mask = view(flags),
                                     .tally = optional_view(tally),
                                     .input = view(self),
                                     .source = view_flat(values),
                                     .output = view(output)});
}

Tensor scatter_masked(const Tensor& self, const Tensor& mask, const Tensor& source) {
  const auto [flags, kept] = at::expand_outplace(mask, self);
  Tensor output = fresh(kept->sizes(), self.scalar_type());
  scatter_masked_to(output, *kept, *flags, source);
  return output;
}

/// The gradient of the source, which is zero past what the mask took.
Tensor scatter_masked_backward(const Tensor& grad, const Tensor& mask, IntArrayRef shape) {
  const auto [flags, values] = at::expand_outplace(mask, grad);
  Tensor output = fresh(shape, grad.scalar_type());
  gpu().device.run(vktune::Compaction{.mask = view(*flags), .input = view(*values), .output = view_flat(output)});
  return output;
}

/// The gradient has an element for each mark, so nothing waits to check its length.
Tensor select_masked_backward(const Tensor& grad, const Tensor& self, const Tensor& mask) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_select: expected BoolTensor for mask");
  const auto [flags, whole] = at::expand_outplace(mask, self);
  const Tensor values = grad.contiguous();
  const Tensor zeros = fresh({}, self.scalar_type()).zero_().expand(whole->sizes());
  Tensor output = at::empty_like(*whole);
  gpu().device.run(vktune::Expansion{
      .mask = view(*flags), .input = view(zeros), .source = view_flat(values), .output = view(output)});
  return output;
}

/// PyTorch's composition serves the calls that are differentiated or traced.
Tensor route_select_backward(c10::DispatchKeySet keys, const Tensor& grad, const Tensor& self, const Tensor& mask) {
  const bool is_recorded = (at::GradMode::is_enabled() && grad.requires_grad()) || grad._fw_grad(/*level=*/0).defined();
  if (is_recorded || at::areAnyTensorSubclassLike({grad, self, mask}))
    return at::native::masked_select_backward(grad, self, mask);
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  return at::_ops::masked_select_backward::redispatch(keys & c10::after_autograd_keyset, grad, self, mask);
}

/// The only index if that is a mask on the device that fits, with size 1 on the other axes. Otherwise it is undefined.
Tensor lone_mask(const Tensor& self, Arguments indices) {
  const auto is_given = [](const IValue& each) { return tensor_or_undefined(each).defined(); };
  if (std::ranges::count_if(indices, is_given) != 1 || !is_given(indices.back())) return {};
  const Tensor& mask = indices.back().toTensor();
  const std::size_t before = indices.size() - 1;
  const std::size_t rank = mask.sizes().size();
  if (!is_mask(mask) || mask.device() != self.device() || rank == 0 || before + rank > self.sizes().size() ||
      self.sizes().slice(before, rank) != mask.sizes()) {
    return {};
  }
  if (mask.dim() == self.dim()) return mask;
  at::DimVector shape(self.sizes().size(), 1);
  std::ranges::copy(mask.sizes(), shape.begin() + before);
  return mask.view(shape);
}

/// Whether the only index may be a mask that has all the axes.
bool indexes_all_axes(const Tensor& self, Arguments indices) {
  return indices.size() == 1 && is_mask(tensor_or_undefined(indices[0])) && indices[0].toTensor().dim() == self.dim();
}

const AtStart kMasks([] {
  add("nonzero", find_nonzero);
  add("nonzero_static", find_nonzero_up_to);
  add("masked_select", select_masked, Overlap::refused);
  add("masked_select_backward", select_masked_backward);
  new_library("aten", c10::DispatchKey::AutogradPrivateUse1).impl("masked_select_backward", route_select_backward);
  add("masked_scatter", scatter_masked);
  add("masked_scatter_", [](const Tensor& self, const Tensor& mask, const Tensor& source) {
    at::assert_no_internal_overlap(self);
    scatter_masked_to(self, self, mask, source);
  });
  add("masked_scatter_backward", scatter_masked_backward);
});

}  // namespace

CountedMask::CountedMask(const Tensor& given, vktune::Marks marks) {
  require_dtype(given.scalar_type());
  mask = given.contiguous();
  tally = tally_of(mask, marks);
  if (mask.numel() > 0) gpu().device.download(&count, view(tally).data, sizeof count);
}

Tensor find_nonzero(const Tensor& self) {
  const CountedMask counted(self);
  Tensor output = fresh_coordinates(counted.count, self);
  if (output.numel() == 0) return output;
  gpu().device.run(
      vktune::Compaction{.mask = view(counted.mask), .tally = view(counted.tally), .coordinates = view(output)});
  return output;
}

Tensor read_through_mask(const Tensor& self, Arguments indices) {
  const Tensor mask = indexes_all_axes(self, indices) ? lone_mask(self, indices) : Tensor();
  return mask.defined() ? select_marked(self, mask) : mask;
}

bool write_through_mask(const Tensor& self, Arguments indices, const Tensor& values, bool adds) {
  const bool fills = !adds && values.numel() == 1;
  const bool spreads = values.dim() == 1 && values.numel() != 1 && indexes_all_axes(self, indices);
  const Tensor mask = fills || spreads ? lone_mask(self, indices) : Tensor();
  if (!mask.defined()) return false;
  if (fills) {
    self.masked_fill_(mask.to(at::kBool), values.dim() == 0 ? values : values.reshape({}));
    return true;
  }
  vktune::Expansion expansion{.input = view(self), .source = view(values), .output = view(self), .adds = adds};
  const CountedMask counted(mask);
  TORCH_CHECK(counted.count == values.numel(), "shape mismatch: value tensor of shape ", values.sizes(),
              " cannot be broadcast to indexing result of shape [", counted.count, "]");
  expansion.mask = view(counted.mask);
  expansion.tally = view(counted.tally);
  gpu().device.run(expansion);
  return true;
}

}  // namespace vk_torch
