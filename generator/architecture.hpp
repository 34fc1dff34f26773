#pragma once

#include <cstdint>
#include <string_view>

#include "generator/device_info.hpp"

namespace vktune {

/// Such as "Hopper" or "RDNA 3". Vulkan does not say, so it goes by the device's id. Empty if it is not known.
std::string_view architecture_of(const DeviceIdentity& device);

/// How alike two devices are, the closest first.
enum class Kinship : std::uint8_t { model, architecture, vendor, none };

Kinship kinship(const DeviceIdentity& one, const DeviceIdentity& other);

}  // namespace vktune
