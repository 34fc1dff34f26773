#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "generator/device_profile.hpp"
#include "runtime/vulkan/instance.hpp"
#include "support/text.hpp"

namespace vktune::cli {
namespace {

void print_text(std::size_t index, const DeviceInfo& device) {
  const auto size = [](auto bytes) { return format_bytes(static_cast<double>(bytes)); };
  fmt::print("{}: {}\n", index, device.identity.name);
  fmt::print("   kind       {}{}\n", to_string(device.kind),
             device.identity.name.starts_with("llvmpipe") ? " (lavapipe)" : "");
  fmt::print("   identity   {:04x}:{:04x}, {}\n", device.identity.vendor_id, device.identity.device_id,
             device.identity.driver);
  fmt::print("   memory     {}, at most {} in a buffer\n", size(device.memory_bytes), size(device.max_buffer_bytes));
  fmt::print("   workgroup  {} threads, {} shared, subgroups of {}\n", device.max_threads,
             size(device.max_shared_bytes), device.subgroup_size);
  fmt::print("   features   {}\n", join(feature_names(device), " "));
  fmt::print("   matrices   {}\n", device.matrices.empty() ? "none" : join(shape_names(device.matrices), ", "));
  for (const std::string& fault : device.faults) fmt::print("   fault      {}\n", fault);
  for (const std::string& loss : device.lost) fmt::print("   lost       {}\n", loss);
  if (device.lost.empty()) return;
  fmt::print(
      "              The portable kernels work, but the matrix units stay idle. To use them, install micromamba, mamba "
      "or\n"
      "              conda and run ./vktune again, or build with the Vulkan SDK 1.4.313 or newer.\n");
}

}  // namespace

int run_devices(const Options& options) {
  const Instance instance;
  Json devices = Json::array();
  for (std::size_t i = 0; i < instance.devices().size(); ++i) {
    devices.emplace_back(Json{{"index", i}}).update(to_profile(instance.devices()[i]->info()));
    if (!options.json) print_text(i, instance.devices()[i]->info());
  }
  if (options.json) {
    print({{"devices", devices}, {"unusable", instance.unusable()}});
  } else {
    for (const std::string& line : instance.unusable()) fmt::print("Not usable: {}\n", line);
  }
  return 0;
}

}  // namespace vktune::cli
