#pragma once

#include "torch_ops/tensors.hpp"
#include "vktune/compaction.hpp"

namespace vk_torch {

/// A mask whose marks have been counted, which costs a wait for the device.
struct CountedMask {
  explicit CountedMask(const Tensor& given, vktune::Marks marks = vktune::Marks::nonzero);

  Tensor mask;  // contiguous
  Tensor tally;
  std::int64_t count = 0;
};

inline bool is_mask(const Tensor& index) {
  return index.defined() && (index.scalar_type() == at::kBool || index.scalar_type() == at::kByte);
}

Tensor find_nonzero(const Tensor& self);

/// `self[indices]` if the only index is a mask of its shape. Otherwise the result is undefined.
Tensor read_through_mask(const Tensor& self, Arguments indices);

/// `self[indices] = values`, or `+=`, if the only index is a mask that needs no coordinates. Returns whether it is.
bool write_through_mask(const Tensor& self, Arguments indices, const Tensor& values, bool adds);

}  // namespace vk_torch
