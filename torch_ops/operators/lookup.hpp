#pragma once

#include "torch_ops/tensors.hpp"

namespace vk_torch {

/// The values follow the table on every axis but one, where `index`, which is broadcast to them, gives the position.
/// The label names the operator in the error for a position out of range.
vktune::Lookup lookup_along(const char* label, const Tensor& table, std::int64_t axis, const Tensor& index,
                            const Tensor& values);

/// A new tensor of this shape, read from the table as `lookup_along` describes.
Tensor gathered_along(const char* label, const Tensor& table, std::int64_t axis, const Tensor& index,
                      IntArrayRef shape);

/// For positions that may repeat. In deterministic mode the last value for a place stays, as on the CPU; otherwise any.
void scatter_repeatably(const vktune::Lookup& lookup);

/// A vector of positions, shaped to run along one axis of a tensor.
Tensor laid_along(const char* label, const Tensor& index, std::int64_t axis, const Tensor& model);

at::DimVector with_size(const Tensor& model, std::int64_t axis, std::int64_t size);

/// A number or a tensor of no dimensions, as values of this shape.
Tensor spread(const IValue& value, const Tensor& model, IntArrayRef shape);

/// The values of a scatter, whose source is a number, or a tensor that may be larger than the index.
Tensor scattered_part(const IValue& source, const Tensor& self, const Tensor& index);

/// The output of an operator that changes some elements of `self`.
const Tensor& starting_from(const Tensor& self, Outputs outputs);

}  // namespace vk_torch
