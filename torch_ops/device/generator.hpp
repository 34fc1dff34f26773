#pragma once

#include <ATen/core/Generator.h>

#include <optional>

#include "torch_ops/device/devices.hpp"

namespace vk_torch {

at::Generator new_generator(c10::DeviceIndex index);

/// It opens no device, so that a forked child may seed it.
const at::Generator& default_generator(c10::DeviceIndex index);

/// Advances the generator, or else the current device's.
vktune::Draw next_draw(const std::optional<at::Generator>& generator = std::nullopt);

/// For another generator, so that any number of its draws use up only this one.
std::uint64_t seed_from(const vktune::Draw& draw);

}  // namespace vk_torch
