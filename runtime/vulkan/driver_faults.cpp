// The only place where vktune goes by who made a driver.

#include "runtime/vulkan/driver_faults.hpp"

#include <fmt/format.h>

#include <array>

namespace vktune {
namespace {

struct KnownFault {
  std::string_view fault;
  std::string_view answer;
  std::string_view source;
  bool (*applies)(const DeviceInfo&, const DriverFacts&);
  void (*work_around)(DeviceInfo&) = nullptr;  // null where all drivers get the same safe code
};

// Newer than some Vulkan headers.
constexpr int kNvk = 24;

constexpr auto kKnownFaults = std::to_array<KnownFault>({
    {.fault = "It offers cooperative matrices on GPUs before RDNA 3, which have no matrix units",
     .answer = "They are turned off",
     .source = "llama.cpp, pull request 11074",
     .applies =
         [](const DeviceInfo& device, const DriverFacts& driver) {
           return (driver.id == VK_DRIVER_ID_AMD_PROPRIETARY || driver.id == VK_DRIVER_ID_AMD_OPEN_SOURCE) &&
                  device.features.cooperative_matrix && !driver.has_mixed_dot_products;
         },
     .work_around = [](DeviceInfo& device) { device.disable("cooperative_matrix"); }},
    {.fault = "Before Xe2, kernels on cooperative matrices are slower than plain ones",
     .answer = "They run only where tuning finds them faster",
     .source = "llama.cpp, discussion 13530",
     .applies =
         [](const DeviceInfo& device, const DriverFacts& driver) {
           return (driver.id == VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA ||
                   driver.id == VK_DRIVER_ID_INTEL_PROPRIETARY_WINDOWS) &&
                  device.features.cooperative_matrix && device.min_subgroup_size < 16;
         },
     .work_around = [](DeviceInfo& device) { device.has_slow_matrices = true; }},
    {.fault = "It crashes as it compiles a product of cooperative matrices for subgroups of over 8",
     .answer = "They are turned off",
     .source = "the numerical tests with LP_NATIVE_VECTOR_WIDTH=512, on Mesa 26.2.3",
     .applies =
         [](const DeviceInfo& device, const DriverFacts& driver) {
           return driver.id == VK_DRIVER_ID_MESA_LLVMPIPE && device.features.cooperative_matrix &&
                  device.max_subgroup_size > 8;
         },
     .work_around = [](DeviceInfo& device) { device.disable("cooperative_matrix"); }},
    {.fault = "It gives every chip the device id 0",
     .answer = "Results are kept apart by the chip's name",
     .source = "tools/on-driver apple-m1 devices",
     .applies = [](const DeviceInfo& device,
                   const DriverFacts&) { return device.identity.device_id == 0 && device.kind != DeviceKind::cpu; },
     .work_around =
         [](DeviceInfo& device) { device.identity.driver += fmt::format(" on {}", device.identity.chip()); }},
    {.fault = "It may split an fma into a product and a sum",
     .answer = "The maths library assumes no fused fma",
     .source = "NVK's code for an undecorated fma, in Mesa 26.1",
     .applies = [](const DeviceInfo&, const DriverFacts& driver) { return static_cast<int>(driver.id) == kNvk; }},
    {.fault = "It merges the constants of a precise fma, as glslang leaves out NoContraction",
     .answer = "vktune adds that decoration",
     .source = "tests/templates/precise_fma_test.cpp, on Mesa 26.1.6",
     .applies = [](const DeviceInfo& device, const DriverFacts&) { return device.identity.mentions("Mesa 26."); }},
    {.fault = "LLVM 19 miscompiles some selections between signs with AVX-512",
     .answer = "The maths library avoids that form",
     .source = "LgammaIsRightInATensorOfFour in tests/templates/math_test.cpp",
     .applies = [](const DeviceInfo& device, const DriverFacts&) { return device.identity.mentions("LLVM 19."); }},
    {.fault = "It leaves a loop rolled if that holds a large call or a deep nest",
     .answer = "Shaders are inlined first, and may be unrolled",
     .source = "measured on an H100; see generator/shader_compiler.cpp",
     .applies = [](const DeviceInfo&,
                   const DriverFacts& driver) { return driver.id == VK_DRIVER_ID_NVIDIA_PROPRIETARY; }},
    {.fault = "After it has dropped a process's work, it lets that process wait until it submits more",
     .answer = "A long wait submits an empty batch, and so learns that the device is lost",
     .source = "Xid 109 in the kernel's log, with 16 processes on an H200 and driver 580",
     .applies = [](const DeviceInfo&,
                   const DriverFacts& driver) { return driver.id == VK_DRIVER_ID_NVIDIA_PROPRIETARY; }},
});

}  // namespace

void work_around_faults(DeviceInfo& device, const DriverFacts& driver) {
  for (const KnownFault& known : kKnownFaults) {
    if (!known.applies(device, driver)) continue;
    device.faults.push_back(fmt::format("{} ({}). {}.", known.fault, known.source, known.answer));
    if (known.work_around != nullptr) known.work_around(device);
  }
}

}  // namespace vktune
