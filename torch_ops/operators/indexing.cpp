// Operators that read or write a tensor at positions along one axis.

#include <ATen/ops/gather_meta.h>
#include <ATen/ops/index_add_meta.h>
#include <ATen/ops/index_copy_meta.h>
#include <ATen/ops/scatter_add_meta.h>
#include <ATen/ops/scatter_meta.h>

#include "torch_ops/operators/lookup.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

/// A vector of positions, shaped to run along one axis of a tensor.
Tensor laid_along(const char* label, const Tensor& index, std::int64_t axis, const Tensor& model) {
  TORCH_CHECK_INDEX(index.dim() <= 1, label, "(): Index is supposed to be a vector");
  TORCH_CHECK(index.scalar_type() == at::kLong || index.scalar_type() == at::kInt, label,
              "(): Expected dtype int32 or int64 for index");
  at::DimVector shape(
      static_cast<std::size_t>(std::max<std::int64_t>(model.dim(), 1) - c10::maybe_wrap_dim(axis, model.dim())), 1);
  shape[0] = index.numel();
  return index.view(shape);
}

at::DimVector with_size(const Tensor& model, std::int64_t axis, std::int64_t size) {
  at::DimVector shape(model.sizes());
  if (!shape.empty()) shape[static_cast<std::size_t>(c10::maybe_wrap_dim(axis, model.dim()))] = size;
  return shape;
}

/// A number or a tensor of no dimensions, as values of this shape.
Tensor spread(const IValue& value, const Tensor& model, IntArrayRef shape) {
  const Tensor single = fresh({}, model.scalar_type());
  return (value.isTensor() ? single.fill_(value.toTensor()) : single.fill_(value.toScalar())).expand(shape);
}

/// The output of an operator that changes some elements of `self`.
const Tensor& starting_from(const Tensor& self, Outputs outputs) {
  if (!find_dtype(self.scalar_type())) throw Unsupported();
  if (!outputs[0].is_same(self)) outputs[0].copy_(self);
  return outputs[0];
}

Tensor select_rows(const Tensor& self, std::int64_t axis, const Tensor& index) {
  const Tensor laid = laid_along("index_select", index, axis, self);
  Tensor output = fresh(with_size(self, axis, index.numel()), self.scalar_type());
  gpu().device.gather(lookup_along("index_select", self, axis, laid, output));
  return output;
}

void gather(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index) {
  if (index.numel() > 0) gpu().device.gather(lookup_along("gather", self, axis, index, outputs[0]));
}

template <bool Adds>
void scatter(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const IValue& source) {
  const Tensor& table = starting_from(self, outputs);
  if (index.numel() == 0) return;
  // The source may be larger than the index.
  const bool is_whole = source.isTensor() && source.toTensor().dim() > 0 && index.dim() > 0;
  const Tensor values =
      is_whole ? source.toTensor().as_strided(index.sizes(), source.toTensor().strides())
               : spread(source.isTensor() ? IValue(source.toTensor().flatten()[0]) : source, self, index.sizes());
  const vktune::Lookup lookup = lookup_along(Adds ? "scatter_add" : "scatter", table, axis, index, values);
  Adds ? gpu().device.scatter_add(lookup) : gpu().device.scatter(lookup);
}

void add_rows(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const Tensor& source,
              const Scalar& alpha) {
  const Tensor values = alpha.equal(1) || alpha.isBoolean() ? source : source.mul(alpha);
  gpu().device.scatter_add(lookup_along("index_add", starting_from(self, outputs), axis,
                                        laid_along("index_add", index, axis, self), values));
}

void copy_rows(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const Tensor& source) {
  const Tensor values = source.dim() == 0 ? source.expand(with_size(self, axis, 1)) : source;
  gpu().device.scatter(lookup_along("index_copy", starting_from(self, outputs), axis,
                                    laid_along("index_copy", index, axis, self), values));
}

void fill_rows(const Tensor& self, std::int64_t axis, const Tensor& index, const IValue& value) {
  const Tensor laid = laid_along("index_fill", index, axis, self);
  const Tensor values = spread(value, self, with_size(self, axis, index.numel()));
  vktune::Lookup lookup = lookup_along("index_fill", self, axis, laid, values);
  lookup.wraps = true;
  gpu().device.scatter(lookup);
}

Tensor embedding_backward(const Tensor& grad, const Tensor& indices, std::int64_t rows, std::int64_t padding_row,
                          bool divides_by_count) {
  const Tensor index = indices.reshape({indices.numel(), 1});
  const auto sum_by_row = [&](const Tensor& values) {
    Tensor sums = fresh({rows, values.size(1)}, values.scalar_type()).zero_();
    gpu().device.scatter_add(lookup_along("embedding", sums, 0, index, values));
    return sums;
  };
  Tensor output = sum_by_row(grad.reshape({indices.numel(), grad.size(-1)}));
  if (divides_by_count) output.div_(sum_by_row(fresh(index.sizes(), at::kFloat).fill_(1)).clamp_min_(1));
  if (padding_row >= 0) output[padding_row].zero_();
  return output;
}

const AtStart kIndexing([] {
  using namespace at::meta;
  add("index_select", select_rows);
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
