// Indexing with tensors, as NumPy has it, and with masks. A mask's count of elements costs a wait for the device.

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>

#include "torch_ops/operators/lookup.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

bool is_mask(const Tensor& index) {
  return index.defined() && (index.scalar_type() == at::kBool || index.scalar_type() == at::kByte);
}

/// The running count of a mask's ones, in row-major order, and their number.
std::pair<Tensor, std::int64_t> count_ones(const Tensor& mask) {
  const Tensor ranks = mask.reshape({mask.numel()}).cumsum(0);
  return {ranks, mask.numel() == 0 ? 0 : ranks[-1].item().toLong()};
}

/// With the positions on each axis together, as PyTorch traces it.
Tensor fresh_coordinates(std::int64_t count, const Tensor& self) {
  return fresh_strided({count, self.dim()}, {1, std::max<std::int64_t>(count, 1)}, at::kLong);
}

Tensor find_nonzero(const Tensor& self) {
  const Tensor flags = computed("(a) a != 0", {self.reshape({self.numel()})}, at::kBool);
  const auto [ranks, count] = count_ones(flags);
  Tensor output = fresh_coordinates(count, self);
  if (output.numel() == 0) return output;
  // The zeros all go to a spare place at the end.
  const Tensor places = computed("(rank, flag, spare) flag ? rank - 1 : spare", {ranks, flags, count});
  const Tensor found = fresh({count + 1}, at::kLong);
  const Tensor all = positions(self.numel());
  gpu().device.scatter(lookup_along("nonzero", found, 0, places, all));
  std::int64_t inner = self.numel();
  for (std::int64_t axis = 0; axis < self.dim(); ++axis) {
    inner /= self.size(axis);
    compute("(at, inner, size) remainder(div_floor(at, inner), size)",
            {found.narrow(0, 0, count), inner, self.size(axis)}, output.select(1, axis));
  }
  return output;
}

Tensor find_nonzero_up_to(const Tensor& self, std::int64_t count, std::int64_t filler) {
  TORCH_CHECK(count >= 0, "nonzero_static: 'size' must be an non-negative integer");
  const Tensor found = find_nonzero(self).slice(0, 0, count);
  Tensor output = fresh_coordinates(count, self).fill_(filler);
  output.narrow(0, 0, found.size(0)).copy_(found);
  return output;
}

/// A tensor of positions, or an undefined one, for each axis.
std::vector<Tensor> positions_by_axis(const Tensor& self, Arguments indices) {
  std::vector<Tensor> by_axis;
  for (const IValue& each : indices) {
    const Tensor& given = tensor_or_undefined(each);
    const Tensor index = given.defined() && given.is_cpu() ? given.to(self.device()) : given;
    if (!is_mask(index)) {
      TORCH_CHECK_INDEX(!index.defined() || index.scalar_type() == at::kLong || index.scalar_type() == at::kInt,
                        "tensors used as indices must be long, int, byte or bool tensors");
      by_axis.push_back(index);
      continue;
    }
    const bool fits = by_axis.size() + index.sizes().size() <= self.sizes().size() &&
                      self.sizes().slice(by_axis.size(), index.sizes().size()) == index.sizes();
    TORCH_CHECK_INDEX(fits, "The shape of the mask ", index.sizes(), " does not match the shape of the indexed tensor ",
                      self.sizes(), " at index ", by_axis.size());
    for (const Tensor& column : find_nonzero(index).unbind(1)) by_axis.push_back(column);
  }
  TORCH_CHECK_INDEX(by_axis.size() <= self.sizes().size(), "too many indices for tensor of dimension ", self.dim(),
                    " (got ", by_axis.size(), ")");
  by_axis.resize(self.sizes().size());
  return by_axis;
}

/// A lookup that lacks only its values.
struct Selection {
  Selection(const char* label, const Tensor& self, Arguments indices)
      : by_axis(positions_by_axis(self, indices)), lookup{.table = view(self), .wraps = true, .label = label} {
    at::DimVector common;
    for (const Tensor& index : by_axis) {
      if (!index.defined()) continue;
      TORCH_CHECK_INDEX(at::are_expandable(common, index.sizes()),
                        "shape mismatch: indexing tensors could not be broadcast together with shapes ",
                        IntArrayRef(common), ", ", index.sizes());
      common = at::infer_size_dimvector(common, index.sizes());
    }
    // The indices' axes stand where the indices do, or first if those are not neighbours.
    const auto first = std::ranges::find_if(by_axis, &Tensor::defined);
    const bool are_neighbours = std::none_of(std::find_if_not(first, by_axis.end(), std::mem_fn(&Tensor::defined)),
                                             by_axis.end(), std::mem_fn(&Tensor::defined));
    const std::int64_t before = are_neighbours ? first - by_axis.begin() : 0;
    const auto after = static_cast<std::size_t>(std::ranges::count(by_axis, false, &Tensor::defined) - before);
    for (std::size_t axis = 0; axis < by_axis.size(); ++axis) {
      if (std::cmp_equal(axis, before)) shape.append(common.begin(), common.end());
      if (by_axis[axis].defined()) {
        vktune::Tensor index = view(by_axis[axis]);
        index.shape.resize(index.shape.size() + after, 1);
        index.strides.resize(index.shape.size(), 0);
        lookup.coordinates.emplace_back(std::move(index));
      } else {
        lookup.coordinates.emplace_back(std::ssize(shape));
        shape.push_back(self.sizes()[axis]);
      }
    }
  }

  std::vector<Tensor> by_axis;  // owns what the coordinates view
  vktune::Lookup lookup;
  at::DimVector shape;
};

Tensor read_selection(const Tensor& self, const IValue& indices) {
  require_current_device(self);
  Selection selection("index", self, indices.toListRef());
  Tensor output = fresh(selection.shape, self.scalar_type());
  selection.lookup.values = view(output);
  gpu().device.gather(selection.lookup);
  return output;
}

void write_selection(const Tensor& self, const IValue& list, const Tensor& given, bool adds) {
  const Arguments indices = list.toListRef();
  TORCH_CHECK(given.dtype() == self.dtype(), "Index put requires the source and destination dtypes match, got ",
              self.dtype(), " for the destination and ", given.dtype(), " for the source.");
  const Tensor& first = indices.size() == 1 ? tensor_or_undefined(indices[0]) : tensor_or_undefined(IValue());
  if (!adds && given.numel() == 1 && is_mask(first) && first.sizes() == self.sizes() &&
      first.device() == self.device()) {
    self.masked_fill_(first, given.reshape({}));
    return;
  }
  Selection selection("index_put", self, indices);
  TORCH_CHECK(at::is_expandable_to(given.sizes(), selection.shape), "shape mismatch: value tensor of shape ",
              given.sizes(), " cannot be broadcast to indexing result of shape ", IntArrayRef(selection.shape));
  const Tensor values = (given.dim() == 0 ? given.to(self.device()) : given).expand(selection.shape);
  selection.lookup.values = view(values);
  adds ? gpu().device.scatter_add(selection.lookup) : scatter_repeatably(selection.lookup);
}

Tensor select_masked(const Tensor& self, const Tensor& mask) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_select: expected BoolTensor for mask");
  require_current_device(mask);
  const at::DimVector shape = at::infer_size_dimvector(self.sizes(), mask.sizes());
  const auto flat = [&](const Tensor& each) { return each.expand(shape).reshape({c10::multiply_integers(shape)}); };
  return flat(self).index_select(0, find_nonzero(flat(mask)).squeeze(1));
}

void scatter_masked(const Tensor& self, const Tensor& mask, const Tensor& source) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_scatter_ only supports boolean masks, but got ", mask.dtype());
  TORCH_CHECK(source.dtype() == self.dtype(), "masked_scatter: expected self and source to have same dtypes but got ",
              self.dtype(), " and ", source.dtype());
  at::assert_no_internal_overlap(self);
  const Tensor flags = mask.expand(self.sizes());
  const auto [ranks, count] = count_ones(flags);
  TORCH_CHECK(count <= source.numel(), "masked_scatter: the mask has ", count, " ones, but the source only ",
              source.numel(), " elements");
  if (count == 0) return;
  const Tensor values = source.flatten().index_select(0, computed("(rank) maximum(rank - 1, 0)", {ranks}));
  compute("(flag, value, kept) flag ? value : kept", {flags, values.view(self.sizes()), self}, self);
}

const AtStart kAdvancedIndexing([] {
  add("nonzero", find_nonzero);
  add("nonzero_static", find_nonzero_up_to);
  add("index.Tensor", read_selection);
  add("_index_put_impl_", write_selection);
  add("masked_select", select_masked, Overlap::refused);
  add("masked_scatter_", scatter_masked);
});

}  // namespace
}  // namespace vk_torch
