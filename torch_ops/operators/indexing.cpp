// Operators that read or write a tensor at positions along one axis.

#include <ATen/MemoryOverlap.h>

#include "torch_ops/operators/scattering.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

Tensor select_rows(const Tensor& self, std::int64_t axis, const Tensor& index) {
  Tensor output = fresh(with_size(self, axis, index.numel()), self.scalar_type());
  gpu().device.gather(lookup_of_slices("index_select", self, axis, index, output));
  return output;
}

void gather(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index) {
  if (index.numel() > 0) gpu().device.gather(lookup_along("gather", self, axis, index, outputs[0]));
}

void scatter(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const IValue& source) {
  const Tensor& table = starting_from(self, outputs);
  if (index.numel() == 0) return;
  const Tensor values = scattered_part(source, self, index);
  const vktune::Lookup lookup = lookup_along("scatter", table, axis, index, values);
  source.isTensor() ? scatter_repeatably(lookup) : gpu().device.scatter(lookup);
}

void add_elements(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const IValue& source) {
  if (index.numel() == 0) {
    starting_from(self, outputs);
    return;
  }
  const Tensor values = scattered_part(source, self, index);
  combine_into(lookup_along("scatter_add", outputs[0], axis, index, values), self, Reducing::sum);
}

void add_rows(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const Tensor& source,
              const Scalar& alpha) {
  const Tensor values = alpha.equal(1) ? source : source.mul(alpha).to(source.scalar_type());
  combine_into(lookup_of_slices("index_add", outputs[0], axis, index, values), self, Reducing::sum);
}

void copy_rows(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const Tensor& source) {
  const Tensor values = source.dim() == 0 ? source.expand(with_size(self, axis, 1)) : source;
  scatter_repeatably(lookup_of_slices("index_copy", starting_from(self, outputs), axis, index, values));
}

void fill_rows(const Tensor& self, std::int64_t axis, const Tensor& index, const IValue& value) {
  const Tensor values = spread(value, self, with_size(self, axis, index.numel()));
  vktune::Lookup lookup = lookup_of_slices("index_fill", self, axis, index, values);
  lookup.wraps = true;
  gpu().device.scatter(lookup);
}

/// The values have the shape of the indices, and then a row.
vktune::Lookup lookup_of_embedding(const Tensor& weight, const Tensor& indices, const Tensor& values) {
  return {.table = view(weight),
          .coordinates = {view_before_axes(indices, 1), indices.dim()},
          .values = view(values),
          .label = "embedding"};
}

at::DimVector embedded_shape(const Tensor& indices, std::int64_t columns) {
  at::DimVector shape(indices.sizes());
  shape.push_back(columns);
  return shape;
}

Tensor embed(const Tensor& weight, const Tensor& indices) {
  TORCH_CHECK(weight.dim() == 2, "'weight' must be 2-D");
  TORCH_CHECK(
      indices.scalar_type() == at::kLong || indices.scalar_type() == at::kInt,
      "Expected tensor for argument #1 'indices' to have one of the following scalar types: Long, Int; but got ",
      indices.scalar_type(), " instead");
  Tensor output = fresh(embedded_shape(indices, weight.size(1)), weight.scalar_type());
  gpu().device.gather(lookup_of_embedding(weight, indices, output));
  return output;
}

Tensor take_flat(const Tensor& self, const Tensor& index) {
  TORCH_CHECK(index.scalar_type() == at::kLong, "take(): Expected a long tensor for index, but got ", index.dtype());
  Tensor output = fresh(index.sizes(), self.scalar_type());
  const Tensor flat = self.reshape({self.numel()});
  gpu().device.gather(
      {.table = view(flat), .coordinates = {view(index)}, .values = view(output), .wraps = true, .label = "take"});
  return output;
}

void put_flat(const Tensor& self, const Tensor& index, const Tensor& source, bool adds) {
  TORCH_CHECK(index.scalar_type() == at::kLong, "put_(): Expected a long tensor for index, but got ", index.dtype());
  TORCH_CHECK_INDEX(source.numel() == index.numel(),
                    "put_(): Expected source and index to have the same number of elements, but got ", source.numel(),
                    " and ", index.numel());
  require_scalar_type(source, self.scalar_type());
  at::assert_no_internal_overlap(self);
  const Tensor flat = self.contiguous().view({self.numel()});
  const Tensor values = source.reshape(index.sizes());
  const vktune::Lookup lookup{
      .table = view(flat), .coordinates = {view(index)}, .values = view(values), .wraps = true, .label = "put"};
  adds ? gpu().device.scatter_add(lookup) : scatter_repeatably(lookup);
  if (!self.is_contiguous()) self.copy_(flat.view(self.sizes()));
}

Tensor embedding_backward(const Tensor& grad, const Tensor& indices, std::int64_t rows, std::int64_t padding_row,
                          bool divides_by_count) {
  const at::DimVector shape = embedded_shape(indices, grad.size(-1));
  const Tensor values = grad.sizes() == IntArrayRef(shape) ? grad : grad.reshape(shape);
  Tensor output = fresh({rows, grad.size(-1)}, grad.scalar_type());
  gpu().device.run(vktune::ScatterReduction{.lookup = lookup_of_embedding(output, indices, values),
                                            .kind = divides_by_count ? Reducing::mean : Reducing::sum,
                                            .padding = padding_row});
  return output;
}

const AtStart kIndexing([] {
  using namespace at::meta;
  add("index_select", select_rows, Overlap::refused);
  add("take", take_flat, Overlap::refused);
  add("put_", put_flat);
  add("embedding", embed);
  add("index_fill_.int_Scalar", fill_rows);
  add("index_fill_.int_Tensor", fill_rows);
  add("embedding_dense_backward", embedding_backward);
  add_structured<structured_gather>("gather", gather);
  add_structured<structured_scatter_src>("scatter.src", scatter);
  add_structured<structured_scatter_value>("scatter.value", scatter);
  add_structured<structured_scatter_add>("scatter_add", add_elements);
  add_structured<structured_index_add>("index_add", add_rows);
  add_structured<structured_index_copy>("index_copy", copy_rows);
});

}  // namespace
}  // namespace vk_torch
