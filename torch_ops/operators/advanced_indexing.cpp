// Indexing with tensors, as NumPy has it, and with masks. A mask's count of elements costs a wait for the device.

#include <ATen/ExpandUtils.h>

#include "torch_ops/operators/lookup.hpp"
#include "torch_ops/operators/masks.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

/// A tensor of positions, or an undefined one, for each axis. `marks` is the count of a mask, if that is known.
std::vector<Tensor> positions_by_axis(const Tensor& self, Arguments indices, std::optional<std::int64_t> marks) {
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
    // A mark that is missing is reported as out of range.
    const Tensor coordinates = marks ? index.nonzero_static(*marks, index.numel()) : find_nonzero(index);
    for (const Tensor& column : coordinates.unbind(1)) by_axis.push_back(column);
  }
  TORCH_CHECK_INDEX(by_axis.size() <= self.sizes().size(), "too many indices for tensor of dimension ", self.dim(),
                    " (got ", by_axis.size(), ")");
  by_axis.resize(self.sizes().size());
  return by_axis;
}

/// A lookup that lacks only its values.
struct Selection {
  Selection(const char* label, const Tensor& self, Arguments indices, std::optional<std::int64_t> marks = std::nullopt)
      : by_axis(positions_by_axis(self, indices, marks)), lookup{.table = view(self), .wraps = true, .label = label} {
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
  if (Tensor marked = read_through_mask(self, indices.toListRef()); marked.defined()) return marked;
  Selection selection("index", self, indices.toListRef());
  Tensor output = fresh(selection.shape, self.scalar_type());
  selection.lookup.values = view(output);
  gpu().device.gather(selection.lookup);
  return output;
}

/// The count of the only index's marks, if that is a mask and the shape of the values tells.
std::optional<std::int64_t> marks_implied(const Tensor& self, Arguments indices, const Tensor& values) {
  const auto is_given = [](const IValue& each) { return tensor_or_undefined(each).defined(); };
  if (std::ranges::count_if(indices, is_given) != 1) return std::nullopt;
  const std::int64_t axis = std::ranges::find_if(indices, is_given) - indices.begin();
  const Tensor& mask = indices[static_cast<std::size_t>(axis)].toTensor();
  const bool tells = is_mask(mask) && mask.dim() > 0 && values.dim() == self.dim() - mask.dim() + 1 &&
                     axis < values.dim() && values.size(axis) > 1;
  return tells ? std::optional(values.size(axis)) : std::nullopt;
}

/// The gradient of `x[mask]` is unchecked, as its values are known to fit. It thus need not wait for the count.
void write_selection(const Tensor& self, const IValue& list, const Tensor& given, bool adds, bool is_unchecked) {
  const Arguments indices = list.toListRef();
  TORCH_CHECK(given.dtype() == self.dtype(), "Index put requires the source and destination dtypes match, got ",
              self.dtype(), " for the destination and ", given.dtype(), " for the source.");
  const std::optional<std::int64_t> marks = is_unchecked ? marks_implied(self, indices, given) : std::nullopt;
  if (marks && given.dim() == 1) {
    const Tensor& mask = indices[0].toTensor();
    if (mask.sizes() == self.sizes() && mask.device() == self.device()) {
      gpu().device.run(vktune::Expansion{
          .mask = view(mask), .input = view(self), .source = view(given), .output = view(self), .adds = adds});
      return;
    }
  }
  if (write_through_mask(self, indices, given, adds)) return;
  Selection selection("index_put", self, indices, marks);
  TORCH_CHECK(at::is_expandable_to(given.sizes(), selection.shape), "shape mismatch: value tensor of shape ",
              given.sizes(), " cannot be broadcast to indexing result of shape ", IntArrayRef(selection.shape));
  const Tensor values = (given.dim() == 0 ? given.to(self.device()) : given).expand(selection.shape);
  selection.lookup.values = view(values);
  adds ? gpu().device.scatter_add(selection.lookup) : scatter_repeatably(selection.lookup);
}

const AtStart kAdvancedIndexing([] {
  add("index.Tensor", read_selection);
  add("_index_put_impl_", write_selection);
});

}  // namespace
}  // namespace vk_torch
