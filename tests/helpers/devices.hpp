#pragma once

#include <nlohmann/json.hpp>

#include "benchmarks/replay/recorded_device.hpp"
#include "db/ceilings.hpp"
#include "support/arithmetic.hpp"
#include "tests/helpers/scratch.hpp"

namespace vktune::test {

/// The least that Vulkan 1.2 promises, with 16-bit storage.
inline DeviceInfo minimal_device() {
  return {.identity = {.name = "Minimal", .vendor_id = 1, .device_id = 1, .driver = "1"},
          .kind = DeviceKind::integrated,
          .cores = 4,
          .memory_bytes = 4 * kGiB,
          .max_buffer_bytes = kGiB,
          .features = {.storage16 = true}};
}

inline constexpr Ceilings kHopperCeilings{.copy_gb_per_s = 3040,
                                          .f32_tflops = 65,
                                          .f16_matrix_tflops = 665,
                                          .bf16_matrix_tflops = 663,
                                          .subgroup_threads = 32,
                                          .shared_kib = 48};

/// As an H100's driver describes it, and as it was measured.
inline DeviceInfo hopper_device() {
  DeviceInfo device{.identity = {.name = "Hopper", .vendor_id = 0x10de, .device_id = 0x2330, .driver = "580"},
                    .kind = DeviceKind::discrete,
                    .cores = 132,
                    .max_threads = 1024,
                    .max_groups = 2147483647,
                    .max_shared_bytes = 49152,
                    .subgroup_size = 32,
                    .min_subgroup_size = 32,
                    .max_subgroup_size = 32,
                    .tensor_max_size = 1024,
                    .tensor_shared_bytes = 8192,
                    .memory_bytes = 80 * kGiB,
                    .max_buffer_bytes = 80 * kGiB,
                    .features = {true, true, true, true, true, true, true, true, true, true, true, true, true, true}};
  for (const DType dtype : {DType::f16, DType::bf16}) {
    device.matrices.push_back({.dtype = dtype, .m = 16, .n = 16, .k = 16});
    for (const std::int64_t threads : {32, 64, 128, 256}) {
      device.tensors.push_back(
          {.dtype = dtype, .m = threads > 64 ? 32 : 16, .n = threads > 128 ? 32 : 16, .k = 16, .threads = threads});
    }
  }
  device.matrices.push_back({.dtype = DType::f16, .m = 16, .n = 8, .k = 16});
  device.matrices.push_back({.dtype = DType::f16, .m = 16, .n = 8, .k = 8});
  for (const DType dtype : {DType::i8, DType::u8})
    device.matrices.push_back({.dtype = dtype, .m = 16, .n = 16, .k = 32});
  device.features.integer_dot_product = true;
  device.traits = kHopperCeilings.traits();
  device.traits.rounds_to_bf16 = true;
  return device;
}

/// A file of tests/devices/, with the traits of its ceilings if it has any.
inline DeviceInfo recorded_device(const std::string& name) {
  const Json profile = parse_json(read_file(source_folder() / "tests/devices" / (name + ".json"), kMiB));
  DeviceInfo device = from_profile(profile);
  device.traits = parse_ceilings(profile.value("ceilings", Json::object())).traits();
  return device;
}

inline std::vector<DeviceInfo> recorded_devices() {
  std::vector<DeviceInfo> devices;
  for (const auto& file : std::filesystem::directory_iterator(source_folder() / "tests/devices"))
    devices.push_back(recorded_device(file.path().stem()));
  return devices;
}

}  // namespace vktune::test
