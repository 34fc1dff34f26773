#include "runtime/vulkan/cuda_numbering.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// Zeros if the driver does not tell.
std::array<std::uint32_t, 4> pci_address(const std::unique_ptr<PhysicalDevice>& device) {
  VkPhysicalDevicePCIBusInfoPropertiesEXT pci{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
  VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &pci};
  if (device->offers(VK_EXT_PCI_BUS_INFO_EXTENSION_NAME)) vkGetPhysicalDeviceProperties2(device->handle(), &properties);
  return {pci.pciDomain, pci.pciBus, pci.pciDevice, pci.pciFunction};
}

/// Whether an entry such as "GPU-8932f937-d72c" is the start of the device's UUID.
bool has_uuid(const PhysicalDevice& device, std::string entry) {
  VkPhysicalDeviceIDProperties ids{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
  VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &ids};
  vkGetPhysicalDeviceProperties2(device.handle(), &properties);
  std::erase(entry, '-');
  return entry.size() > 3 && fmt::format("gpu{:02x}", fmt::join(ids.deviceUUID, "")).starts_with(lowercase(entry));
}

/// As in CUDA, it is read once, and the list ends at the first entry that names no further device.
void keep_visible(std::vector<std::unique_ptr<PhysicalDevice>>& devices) {
  static const auto kListed = [] {
    const char* value = std::getenv("CUDA_VISIBLE_DEVICES");  // NOLINT(concurrency-mt-unsafe)
    return value == nullptr ? std::nullopt : std::optional<std::string>(value);
  }();
  if (!kListed) return;
  std::vector<std::unique_ptr<PhysicalDevice>> visible;
  for (const std::string& entry : split(*kListed, ',')) {
    const auto by_uuid =
        std::ranges::find_if(devices, [&](const auto& each) { return each && has_uuid(*each, entry); });
    const auto index = parse_integer<std::size_t>(entry).value_or(static_cast<std::size_t>(by_uuid - devices.begin()));
    if (index >= devices.size() || !devices[index]) break;
    visible.push_back(std::move(devices[index]));
  }
  if (visible.empty()) fail("CUDA_VISIBLE_DEVICES is {}, which leaves no device", quote(*kListed));
  devices = std::move(visible);
}

}  // namespace

void number_as_cuda(std::vector<std::unique_ptr<PhysicalDevice>>& devices) {
  const DeviceKind kind = devices.front()->info().kind;
  std::erase_if(devices, [&](const auto& each) { return each->info().kind != kind; });
  std::ranges::stable_sort(devices, {}, pci_address);
  keep_visible(devices);
  static std::once_flag told;
  if (kind != DeviceKind::cpu) return;
  std::call_once(told, [&] {
    tell("vktune: Vulkan finds no GPU, so \"cuda\" is {}, which runs on the CPU\n", devices[0]->info().identity.name);
  });
}

}  // namespace vktune
