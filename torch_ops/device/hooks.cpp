#include <ATen/Context.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "torch_ops/device/generator.hpp"
#include "torch_ops/device/memory.hpp"

namespace vk_torch {
namespace {

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return device_count() > 0; }
  bool hasPrimaryContext(c10::DeviceIndex index) const override { return opened_gpu(index) != nullptr; }
  c10::DeviceIndex deviceCount() const override { return device_count(); }
  c10::DeviceIndex getCurrentDevice() const override { return current_device(); }
  void setCurrentDevice(c10::DeviceIndex index) const override { exchangeDevice(index); }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex index) const override { return exchangeDevice(index); }

  c10::DeviceIndex exchangeDevice(c10::DeviceIndex index) const override {
    return c10::impl::getDeviceGuardImpl(kVk)->exchangeDevice({kVk, index}).index();
  }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const override { return default_generator(index); }
  at::Generator getNewGenerator(c10::DeviceIndex index) const override { return new_generator(index); }

  /// Where there is CUDA, PyTorch takes `pin_memory=True` tensors from it, and then asserts that we call them pinned.
  bool isPinnedPtr(const void* data) const override {
    return find_pinned(data).has_value() || at::globalContext().isPinnedPtr(data, at::kCUDA);
  }

  c10::Allocator* getPinnedMemoryAllocator() const override { return pinned_allocator(); }
  void resizePrivateUse1Bytes(const c10::Storage& storage, std::size_t bytes) const override {
    resize_storage(storage, bytes);
  }
};

const AtStart kHooks([] {
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  at::globalContext().lazyInitDevice(kVk);  // until then PyTorch does not ask what is pinned
});

}  // namespace
}  // namespace vk_torch
