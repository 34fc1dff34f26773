#pragma once

// Lookups of whole slices, and scatters that combine their values. Neither calls another operator.

#include "torch_ops/operators/lookup.hpp"
#include "vktune/scatter.hpp"

namespace vk_torch {

using vktune::Reducing;

/// A tensor's view with so many more axes of size 1 at its end.
inline vktune::Tensor view_before_axes(const Tensor& tensor, std::int64_t axes) {
  vktune::Tensor longer = view(tensor);
  longer.shape.resize(static_cast<std::size_t>(tensor.dim() + axes), 1);
  longer.strides.resize(longer.shape.size(), 0);
  return longer;
}

inline void check_slice_index(const char* label, const Tensor& index) {
  TORCH_CHECK_INDEX(index.dim() <= 1, label, "(): Index is supposed to be a vector");
  TORCH_CHECK(index.scalar_type() == at::kLong || index.scalar_type() == at::kInt, label,
              "(): Expected dtype int32 or int64 for index");
}

/// As `lookup_along`, for a vector of positions that runs along the axis.
inline vktune::Lookup lookup_of_slices(const char* label, const Tensor& table, std::int64_t axis, const Tensor& index,
                                       const Tensor& values) {
  check_slice_index(label, index);
  vktune::Lookup lookup = lookup_along(label, table, axis, index, values);
  const auto own = static_cast<std::size_t>(c10::maybe_wrap_dim(axis, table.dim()));
  auto& positions = std::get<vktune::Tensor>(lookup.coordinates[own]);
  positions.shape.resize(lookup.coordinates.size() - own, 1);
  positions.strides.resize(positions.shape.size(), 0);
  return lookup;
}

/// Sets the lookup's table to `self` with the values combined into it. The table may be `self`.
inline void combine_into(vktune::Lookup lookup, const Tensor& self, Reducing kind, bool includes_self = true) {
  gpu().device.run(vktune::ScatterReduction{.lookup = std::move(lookup),
                                            .kind = kind,
                                            .base = view_before_axes(self, self.dim() == 0 ? 1 : 0),
                                            .includes_base = includes_self});
}

}  // namespace vk_torch
