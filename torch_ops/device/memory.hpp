#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/Storage.h>

#include <optional>

#include "torch_ops/device/devices.hpp"

namespace vk_torch {

c10::Allocator* device_allocator();
c10::Allocator* pinned_allocator();

struct PinnedPlace {
  vktune::HostBuffer buffer;
  std::uint64_t offset = 0;
  c10::DeviceIndex index = 0;  // the device that can reach it
};

std::optional<PinnedPlace> find_pinned(const void* data);

/// The share of the device's memory that tensors and workspaces may reserve.
void set_memory_fraction(c10::DeviceIndex index, double fraction);
double memory_fraction(c10::DeviceIndex index);

/// For a buffer of the current device. It counts as allocated.
c10::DataPtr own_on_device(vktune::Buffer buffer);

/// These keep as many of its bytes as fit.
void move_storage(const c10::Storage& storage, c10::DataPtr memory, std::size_t bytes);
void resize_storage(const c10::Storage& storage, std::size_t bytes);

inline vktune::Span span_of(const Gpu& owner, const void* data, std::size_t bytes) {
  return owner.device.span_at(reinterpret_cast<std::uintptr_t>(data), bytes);
}

}  // namespace vk_torch
