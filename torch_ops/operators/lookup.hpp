#pragma once

#include "torch_ops/tensors.hpp"

namespace vk_torch {

/// The values follow the table on every axis but one, where `index`, which is broadcast to them, gives the position.
inline vktune::Lookup lookup_along(const char* label, const Tensor& table, std::int64_t axis, const Tensor& index,
                                   const Tensor& values) {
  const auto with_axes = [](const Tensor& each) { return each.dim() == 0 ? each.unsqueeze(0) : each; };
  vktune::Lookup lookup{.table = view(with_axes(table)), .values = view(with_axes(values)), .label = label};
  for (std::int64_t i = 0; i < std::ssize(lookup.table.shape); ++i) lookup.coordinates.emplace_back(i);
  lookup.coordinates.at(static_cast<std::size_t>(c10::maybe_wrap_dim(axis, table.dim()))) = view(index);
  return lookup;
}

}  // namespace vk_torch
