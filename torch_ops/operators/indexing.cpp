// Operators that read or write a tensor at positions along one axis.

#include <ATen/MemoryOverlap.h>
#include <ATen/ops/_unsafe_view.h>

#include "torch_ops/operators/lookup.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

Tensor select_rows(const Tensor& self, std::int64_t axis, const Tensor& index) {
  const Tensor laid = laid_along("index_select", index, axis, self);
  return gathered_along("index_select", self, axis, laid, with_size(self, axis, index.numel()));
}

void gather(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index) {
  if (index.numel() > 0) gpu().device.gather(lookup_along("gather", self, axis, index, outputs[0]));
}

template <bool Adds>
void scatter(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const IValue& source) {
  const Tensor& table = starting_from(self, outputs);
  if (index.numel() == 0) return;
  const Tensor values = scattered_part(source, self, index);
  const vktune::Lookup lookup = lookup_along(Adds ? "scatter_add" : "scatter", table, axis, index, values);
  Adds ? gpu().device.scatter_add(lookup) : scatter_repeatably(lookup);
}

void add_rows(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const Tensor& source,
              const Scalar& alpha) {
  const Tensor values = alpha.equal(1) ? source : source.mul(alpha).to(source.scalar_type());
  gpu().device.scatter_add(lookup_along("index_add", starting_from(self, outputs), axis,
                                        laid_along("index_add", index, axis, self), values));
}

void copy_rows(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const Tensor& source) {
  const Tensor values = source.dim() == 0 ? source.expand(with_size(self, axis, 1)) : source;
  scatter_repeatably(lookup_along("index_copy", starting_from(self, outputs), axis,
                                  laid_along("index_copy", index, axis, self), values));
}

void fill_rows(const Tensor& self, std::int64_t axis, const Tensor& index, const IValue& value) {
  const Tensor laid = laid_along("index_fill", index, axis, self);
  const Tensor values = spread(value, self, with_size(self, axis, index.numel()));
  vktune::Lookup lookup = lookup_along("index_fill", self, axis, laid, values);
  lookup.wraps = true;
  gpu().device.scatter(lookup);
}

Tensor embed(const Tensor& weight, const Tensor& indices) {
  TORCH_CHECK(weight.dim() == 2, "'weight' must be 2-D");
  TORCH_CHECK(
      indices.scalar_type() == at::kLong || indices.scalar_type() == at::kInt,
      "Expected tensor for argument #1 'indices' to have one of the following scalar types: Long, Int; but got ",
      indices.scalar_type(), " instead");
  const Tensor rows =
      gathered_along("embedding", weight, 0, indices.reshape({indices.numel(), 1}), {indices.numel(), weight.size(1)});
  at::DimVector shape(indices.sizes());
  shape.push_back(weight.size(1));
  return at::_unsafe_view(rows, shape);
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
  const Tensor index = indices.reshape({indices.numel(), 1});
  const auto sum_by_row = [&](const Tensor& values) {
    Tensor sums = fresh({rows, values.size(1)}, values.scalar_type()).zero_();
    gpu().device.scatter_add(lookup_along("embedding", sums, 0, index, values));
    return sums;
  };
  // A sum may overflow a half although its mean does not.
  Tensor output =
      sum_by_row((divides_by_count ? in_working_type(grad) : grad).reshape({indices.numel(), grad.size(-1)}));
  if (divides_by_count) output.div_(sum_by_row(fresh(index.sizes(), at::kFloat).fill_(1)).clamp_min_(1));
  if (padding_row >= 0) output[padding_row].zero_();
  return output.to(grad.scalar_type());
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
  add_structured<structured_scatter_src>("scatter.src", scatter<false>);
  add_structured<structured_scatter_value>("scatter.value", scatter<false>);
  add_structured<structured_scatter_add>("scatter_add", scatter<true>);
  add_structured<structured_index_add>("index_add", add_rows);
  add_structured<structured_index_copy>("index_copy", copy_rows);
});

}  // namespace
}  // namespace vk_torch
