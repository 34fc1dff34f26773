// New tensors, views and resizing, which launch nothing outside deterministic mode. The common ones are unboxed, as
// they are so short.

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/TensorFactories.h>

#include "torch_ops/device/memory.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using OptionalFormat = std::optional<at::MemoryFormat>;

/// In deterministic mode, fills the storage from this byte on with NaN, or with the largest integer.
Tensor with_defined_memory(Tensor tensor, std::size_t first_byte = 0) {
  const at::Context& context = at::globalContext();
  if (!context.deterministicAlgorithms() || !context.deterministicFillUninitializedMemory()) return tensor;
  const auto first = static_cast<std::int64_t>(first_byte / tensor.itemsize());
  const auto count = static_cast<std::int64_t>(tensor.storage().nbytes() / tensor.itemsize()) - first;
  if (count == 0) return tensor;
  Tensor memory = fresh({0}, tensor.scalar_type());
  at::native::fill_empty_deterministic_(memory.set_(tensor.storage(), first, {count}, {1}));
  return tensor;
}

Tensor make_empty(IntArrayRef shape, std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                  std::optional<at::Device> device, std::optional<bool> is_pinned, OptionalFormat format) {
  TORCH_CHECK(!is_pinned.value_or(false), "Only dense CPU tensors can be pinned");
  const c10::OptionalDeviceGuard guard(device);
  return with_defined_memory(fresh(shape, c10::dtype_or_default(type), format.value_or(at::MemoryFormat::Contiguous)));
}

Tensor make_strided(IntArrayRef shape, IntArrayRef strides, std::optional<at::ScalarType> type,
                    std::optional<at::Layout> /*layout*/, std::optional<at::Device> device,
                    std::optional<bool> is_pinned) {
  TORCH_CHECK(!is_pinned.value_or(false), "Only dense CPU tensors can be pinned");
  const c10::OptionalDeviceGuard guard(device);
  return with_defined_memory(fresh_strided(shape, strides, c10::dtype_or_default(type)));
}

/// Zeros with no memory, which autograd uses for gradients that it knows to vanish.
Tensor make_zeros(IntArrayRef shape, std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                  std::optional<at::Device> device, std::optional<bool> /*is_pinned*/) {
  at::native::ZeroTensorAllocator allocator({kVk, checked_index(device.value_or(kVk).index())});
  const c10::DispatchKeySet keys({c10::DispatchKey::PrivateUse1, c10::DispatchKey::ZeroTensor});
  return at::detail::empty_generic(shape, &allocator, keys, c10::dtype_or_default(type), std::nullopt);
}

/// Empty strides mean dense ones. The storage grows first, so that a failure changes nothing.
void reshape_in_place(const Tensor& self, const c10::Storage& storage, IntArrayRef shape, IntArrayRef strides,
                      std::int64_t offset) {
  at::detail::check_size_nonnegative(shape);
  const auto first = static_cast<std::size_t>(offset);
  const std::size_t bytes = strides.empty() ? at::detail::computeStorageNbytesContiguous(shape, self.itemsize(), first)
                                            : at::detail::computeStorageNbytes(shape, strides, self.itemsize(), first);
  if (c10::multiply_integers(shape) > 0 && bytes > storage.nbytes()) resize_storage(storage, bytes);
  c10::TensorImpl& own = *self.unsafeGetTensorImpl();
  if (!own.storage().is_alias_of(storage)) own.set_storage_keep_dtype(storage);
  if (strides.empty()) own.set_sizes_contiguous(shape);
  if (!strides.empty()) own.set_sizes_and_strides(shape, strides);
  own.set_storage_offset(offset);
}

void resize(const Tensor& self, IntArrayRef shape, OptionalFormat format) {
  const std::size_t old_bytes = self.storage().nbytes();
  if (self.sizes() != shape) reshape_in_place(self, self.storage(), shape, {}, self.storage_offset());
  if (format) self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  with_defined_memory(self, old_bytes);
}

void set_storage(const Tensor& self, const c10::Storage& storage, std::int64_t offset, IntArrayRef shape,
                 IntArrayRef strides) {
  TORCH_CHECK(storage.device() == self.device(), "Attempted to set the storage of a tensor on device \"", self.device(),
              "\" to a storage on different device \"", storage.device(), "\"");
  TORCH_CHECK(offset >= 0, "Tensor: invalid storage offset ", offset);
  reshape_in_place(self, storage, shape, strides, offset);
}

void set_empty(const Tensor& self) {
  reshape_in_place(self, fresh({0}, self.scalar_type()).storage(), {0}, {}, 0);
}

/// Without this, `Module.to` would make new parameters, and so untie shared weights and leave an optimiser the old
/// ones.
bool can_take_data_of(const Tensor& self, const Tensor& other) {
  const auto is_plain = [](const Tensor& each) {
    return each.layout() == at::kStrided && !each.is_nested() && !each.is_quantized() &&
           (each.is_cpu() || each.is_privateuseone());
  };
  return is_plain(self) && is_plain(other);
}

const AtStart kStorage([] {
  torch::Library& library = new_library("aten", c10::DispatchKey::PrivateUse1);
  library.impl("empty.memory_format", &make_empty);
  library.impl("empty_strided", &make_strided);
  library.impl("_efficientzerotensor", &make_zeros);
  library.impl("as_strided", &at::native::as_strided_tensorimpl);
  library.impl("_has_compatible_shallow_copy_type", &can_take_data_of);
  library.impl("view", &at::native::view);
  library.impl("_reshape_alias", &at::native::_reshape_alias);
  library.impl("set_.source_Tensor", &at::native::set_tensor_);
  library.impl("set_.source_Storage", static_cast<Tensor& (*)(Tensor&, c10::Storage)>(&at::native::set_));
  add("unfold", at::native::unfold);
  add("view_as_real", at::native::view_as_real);
  add("view_as_complex", at::native::view_as_complex);
  add("is_set_to", at::native::is_set_to);
  add("resize_", resize);
  add("set_.source_Storage_storage_offset", set_storage);
  add("set_", set_empty);
  add("record_stream", [](const Tensor& /*self*/) {});
});

}  // namespace
}  // namespace vk_torch
