#include "runtime/vulkan/instance.hpp"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "runtime/vulkan/check.hpp"
#include "runtime/vulkan/cuda_numbering.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

[[noreturn]] void fail_without_driver(const std::string& finding) {
  std::string overrides;
  for (const char* name : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_LOADER_DRIVERS_SELECT"}) {
    if (const auto value = environment(name)) {
      overrides += fmt::format("\n  {} is {}, which hides all other drivers.", name, quote(*value));
    }
  }
  fail(
      "{}.{}\n"
      "  Install your GPU's Vulkan driver, or Mesa's lavapipe (mesa-vulkan-drivers) to run on the CPU.\n"
      "  On a headless NVIDIA machine the driver also needs libEGL.so.1 (the packages libegl1 and libglvnd0).\n"
      "  VK_LOADER_DEBUG=driver shows where the loader looks.",
      finding, overrides);
}

VKAPI_ATTR VkBool32 VKAPI_CALL abort_on_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                                VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                                const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
  tell("vktune: validation: {}\n", data->pMessage);
  std::abort();
}

constexpr VkDebugUtilsMessengerCreateInfoEXT kMessenger{
    .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
    .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
    .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
    .pfnUserCallback = abort_on_message};

bool loader_offers(std::string_view extension) {
  const auto offered = enumerate<VkExtensionProperties>([](std::uint32_t* count, VkExtensionProperties* items) {
    vkEnumerateInstanceExtensionProperties(nullptr, count, items);
  });
  return std::ranges::any_of(offered,
                             [&](const VkExtensionProperties& each) { return each.extensionName == extension; });
}

/// The names of VKTUNE_DISABLE, between commas or, as `vktune devices` prints them, spaces.
std::vector<std::string> disabled_features() {
  std::string list = environment("VKTUNE_DISABLE").value_or("");
  std::ranges::replace(list, ' ', ',');
  std::vector<std::string> names = split(lowercase(list), ',');
  std::erase(names, "");
  if (std::erase(names, "all") == 0) return names;
  for (const Feature& feature : kFeatures) names.emplace_back(feature.name);
  return names;
}

VkInstance create_instance(bool validate) {
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "vktune", .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  const VkValidationFeatureEnableEXT synchronisation = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  VkValidationFeaturesEXT features{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                   .enabledValidationFeatureCount = 1,
                                   .pEnabledValidationFeatures = &synchronisation};
  std::vector<const char*> extensions;
  if (validate) {
    chain(info, features);
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
    extensions = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  }
  // The loader hides MoltenVK from a program that does not ask for it.
  if (loader_offers(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
  }
  info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();
  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = vkCreateInstance(&info, nullptr, &instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) fail_without_driver("the Vulkan loader found no driver that works");
  if (result == VK_ERROR_LAYER_NOT_PRESENT) fail("VKTUNE_VALIDATION is set, but {} does not load", kValidationLayer);
  check(result, "vkCreateInstance");
  return instance;
}

}  // namespace

Instance::Instance() {
  static const ForkGuard kFirstUse;
  if (kFirstUse.forked())
    fail("Vulkan was used before this process forked, and cannot be used in the child; spawn it instead");
  // Drivers initialise globals as they load, and not all of them lock.
  static std::mutex loading;
  const std::scoped_lock lock(loading);
  const bool validate = environment_flag("VKTUNE_VALIDATION");
  instance_ = create_instance(validate);
  try {
    if (validate) {
      const auto create =
          instance_function<PFN_vkCreateDebugUtilsMessengerEXT>(instance_, "vkCreateDebugUtilsMessengerEXT");
      check(create(instance_, &kMessenger, nullptr, &messenger_), "vkCreateDebugUtilsMessengerEXT");
    }
    find_devices();
  } catch (...) {
    destroy();
    throw;
  }
}

Instance::~Instance() {
  destroy();
}

void Instance::destroy() {
  if (messenger_ != VK_NULL_HANDLE) {
    instance_function<PFN_vkDestroyDebugUtilsMessengerEXT>(instance_, "vkDestroyDebugUtilsMessengerEXT")(
        instance_, messenger_, nullptr);
  }
  vkDestroyInstance(instance_, nullptr);
}

void Instance::find_devices() {
  const auto handles = enumerate<VkPhysicalDevice>(
      [&](std::uint32_t* count, VkPhysicalDevice* items) { vkEnumeratePhysicalDevices(instance_, count, items); });
  for (VkPhysicalDevice handle : handles) {
    try {
      auto device = std::make_unique<PhysicalDevice>(instance_, handle);
      const auto kind_of = [](const auto& each) { return each->info().kind; };
      const auto place = std::ranges::upper_bound(devices_, kind_of(device), {}, kind_of);
      devices_.insert(place, std::move(device));
    } catch (const Error& error) {
      unusable_.emplace_back(error.what());
    }
  }
  if (handles.empty()) fail_without_driver("the Vulkan drivers found no device");
  if (devices_.empty()) fail_without_driver("no Vulkan device is usable: " + join(unusable_, "; "));
  if (environment("VKTUNE_RUN")) number_as_cuda(devices_);  // `python -m vktune.run` sets it
  for (const auto& device : devices_) with_context("VKTUNE_DISABLE", [&] { device->disable(disabled_features()); });
}

const PhysicalDevice& Instance::device(int index) const {
  if (index >= 0 && std::cmp_less(index, devices_.size())) return *devices_[static_cast<std::size_t>(index)];
  std::string found;
  for (std::size_t i = 0; i < devices_.size(); ++i)
    found += fmt::format("\n  {}: {}", i, devices_[i]->info().identity.name);
  for (const std::string& line : unusable_) found += "\n  not usable: " + line;
  fail<InputError>("there is no device {}. Choose one of these (`vktune devices` says more):{}", index, found);
}

}  // namespace vktune
