// Storages that several processes use, for python/vktune/torch/_sharing.py.

#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/device/memory.hpp"
#include "torch_ops/tensors.hpp"

namespace vk_torch {
namespace {

/// Moves the tensor's storage to shared memory, and returns a file descriptor for that.
std::int64_t share_storage(const Tensor& tensor) {
  const c10::Storage& storage = tensor.storage();
  const c10::DeviceGuard guard(storage.device());
  TORCH_CHECK(!is_capturing() && !is_used_by_a_graph(storage),
              "a tensor moves when it is first sent to another process, and a captured graph would go on using its old "
              "memory. Send it before the capture, or send a clone afterwards");
  return translated([&] {
    vktune::Buffer buffer = gpu().device.allocate_shared(storage.nbytes());
    const vktune::Span span = buffer;
    move_storage(storage, own_on_device(std::move(buffer)), storage.nbytes());
    return gpu().device.share(span).value_or(-1);
  });
}

Tensor open_shared(c10::Device device, std::int64_t descriptor, std::int64_t bytes) {
  const c10::DeviceGuard guard(device);
  Tensor tensor = fresh({0}, at::kByte);
  const auto size = static_cast<std::size_t>(bytes);
  translated([&] {
    move_storage(tensor.storage(), own_on_device(gpu().device.allocate_shared(size, static_cast<int>(descriptor))),
                 size);
  });
  return tensor;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(vktune, library) {
  library.def("share_storage", &share_storage);
  library.def("open_shared", &open_shared);
}

}  // namespace vk_torch
