#include "torch_ops/operators/lookup.hpp"

#include <ATen/Context.h>

#include "torch_ops/operators/scattering.hpp"

namespace vk_torch {

vktune::Lookup lookup_along(const char* label, const Tensor& table, std::int64_t axis, const Tensor& index,
                            const Tensor& values) {
  const auto with_axes = [](const Tensor& each) { return each.dim() == 0 ? each.unsqueeze(0) : each; };
  vktune::Lookup lookup{.table = view(with_axes(table)), .values = view(with_axes(values)), .label = label};
  lookup.coordinates.reserve(lookup.table.shape.size());
  for (std::int64_t i = 0; i < std::ssize(lookup.table.shape); ++i) lookup.coordinates.emplace_back(i);
  lookup.coordinates.at(static_cast<std::size_t>(c10::maybe_wrap_dim(axis, table.dim()))) = view(index);
  return lookup;
}

Tensor gathered_along(const char* label, const Tensor& table, std::int64_t axis, const Tensor& index,
                      IntArrayRef shape) {
  Tensor values = fresh(shape, table.scalar_type());
  gpu().device.gather(lookup_along(label, table, axis, index, values));
  return values;
}

void scatter_repeatably(const vktune::Lookup& lookup) {
  if (!at::globalContext().deterministicAlgorithms()) {
    gpu().device.scatter(lookup);
    return;
  }
  // Each entry learns the number of the last one for its place, and writes that one's value.
  const Tensor values = fresh(lookup.values.shape, scalar_type_of(lookup.values.dtype));
  gpu().device.pointwise({.formula = "copy", .inputs = {lookup.values}, .outputs = {view(values)}});
  const Tensor entries = positions(values.numel()).view(values.sizes());
  const Tensor last_entries = fresh(lookup.table.shape, at::kLong);
  vktune::Lookup numbering = lookup;
  numbering.table = view(last_entries);
  numbering.values = view(entries);
  gpu().device.scatter(numbering);
  gpu().device.scatter_reduce(numbering, vktune::Combine::maximum);
  gpu().device.gather(numbering);
  const Tensor last_values = values.take(entries);
  vktune::Lookup agreed = lookup;
  agreed.values = view(last_values);
  gpu().device.scatter(agreed);
}

Tensor laid_along(const char* label, const Tensor& index, std::int64_t axis, const Tensor& model) {
  check_slice_index(label, index);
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

Tensor spread(const IValue& value, const Tensor& model, IntArrayRef shape) {
  const Tensor single = fresh({}, model.scalar_type());
  return (value.isTensor() ? single.fill_(value.toTensor()) : single.fill_(value.toScalar())).expand(shape);
}

Tensor scattered_part(const IValue& source, const Tensor& self, const Tensor& index) {
  if (!source.isTensor()) return spread(source, self, index.sizes());
  const Tensor& whole = source.toTensor();
  if (whole.sizes() == index.sizes()) return whole;
  return whole.dim() > 0 && index.dim() > 0 ? whole.as_strided(index.sizes(), whole.strides())
                                            : spread(whole.flatten()[0], self, index.sizes());
}

const Tensor& starting_from(const Tensor& self, Outputs outputs) {
  require_dtype(self.scalar_type());
  if (!outputs[0].is_same(self)) outputs[0].copy_(self);
  return outputs[0];
}

}  // namespace vk_torch
