// Preloaded into a process, it makes the driver and the disk fail in ways that no shader can ask for.
// - The toy template picks a fault by its number of workgroups.
// - VKTUNE_TEST_MEMORY is the most that the driver allocates, in MiB, as if other programs had the rest.
// - VKTUNE_TEST_BUDGET is a file with the budget that the driver reports, in MiB, and does not enforce.
// - With VKTUNE_TEST_GPU, every device claims to be a discrete GPU of that name.
// - The folder VKTUNE_TEST_DISK has no room while it holds a file named "full".
// - While the file VKTUNE_TEST_DROPPED exists, no wait ends. After one that timed out, a submit shows the device as
// lost.
// - With VKTUNE_TEST_IDLE, no kernel runs.
// - The driver's compiler obeys the files "hold" and "refuse" in the folder VKTUNE_TEST_COMPILER.
// - VKTUNE_TEST_FILE_SYSTEM is the type that every file system claims to have, such as 0x6969 for NFS.

#include <dlfcn.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace {

std::atomic<bool> is_lost = false;
std::atomic<bool> has_timed_out = false;
int late_crash_runs = 0;

std::mutex memory_mutex;
VkDeviceSize allocated = 0;

VkDeviceSize& size_of(VkDeviceMemory memory) {
  static auto* const kSizes = new std::map<VkDeviceMemory, VkDeviceSize>;  // never freed: devices close during exit
  return (*kSizes)[memory];
}

template <typename Function>
Function original(const char* name) {
  // Python loads the Vulkan loader privately, where RTLD_NEXT does not look.
  void* const library = std::string_view(name).starts_with("vk") ? dlopen("libvulkan.so.1", RTLD_LAZY) : RTLD_NEXT;
  return reinterpret_cast<Function>(dlsym(library, name));
}

bool lacks_room(int file) {
  const char* const folder = std::getenv("VKTUNE_TEST_DISK");
  std::error_code ignored;
  if (folder == nullptr || !std::filesystem::exists(std::filesystem::path(folder) / "full", ignored)) return false;
  if (!std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file), ignored).string().starts_with(folder))
    return false;
  errno = ENOSPC;
  return true;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
void vkCmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  if (std::getenv("VKTUNE_TEST_IDLE") != nullptr) return;
  if (x == 118) is_lost = true;
  if (x == 119 && ++late_crash_runs > 1) std::abort();
  original<PFN_vkCmdDispatch>("vkCmdDispatch")(commands, x, y, z);
}

VkResult vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                  const VkComputePipelineCreateInfo* infos, const VkAllocationCallbacks* callbacks,
                                  VkPipeline* pipelines) {
  if (const char* const name = std::getenv("VKTUNE_TEST_COMPILER")) {
    const std::filesystem::path orders(name);
    for (; std::filesystem::exists(orders / "hold"); usleep(10000))
      std::ofstream(orders / ("held-" + std::to_string(syscall(SYS_gettid)))).close();
    if (std::filesystem::exists(orders / "refuse")) return VK_ERROR_UNKNOWN;
  }
  return original<PFN_vkCreateComputePipelines>("vkCreateComputePipelines")(device, cache, count, infos, callbacks,
                                                                            pipelines);
}

VkResult vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* submits, VkFence fence) {
  if (has_timed_out) is_lost = true;
  return original<PFN_vkQueueSubmit>("vkQueueSubmit")(queue, count, submits, fence);
}

VkResult vkWaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
  const char* const dropped = std::getenv("VKTUNE_TEST_DROPPED");
  if (dropped != nullptr && !is_lost && std::filesystem::exists(dropped)) {
    has_timed_out = true;
    usleep(1000);
    return VK_TIMEOUT;
  }
  const VkResult result = original<PFN_vkWaitSemaphores>("vkWaitSemaphores")(device, info, timeout);
  return is_lost ? VK_ERROR_DEVICE_LOST : result;
}

VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks* callbacks,
                          VkDeviceMemory* memory) {
  const std::scoped_lock held(memory_mutex);
  const char* const most = std::getenv("VKTUNE_TEST_MEMORY");
  if (most != nullptr && allocated + info->allocationSize > std::stoull(most) << 20U)
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  const VkResult result = original<PFN_vkAllocateMemory>("vkAllocateMemory")(device, info, callbacks, memory);
  if (result == VK_SUCCESS) allocated += size_of(*memory) = info->allocationSize;
  return result;
}

void vkFreeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks* callbacks) {
  const std::scoped_lock held(memory_mutex);
  allocated -= size_of(memory);
  original<PFN_vkFreeMemory>("vkFreeMemory")(device, memory, callbacks);
}

void vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  original<PFN_vkGetPhysicalDeviceProperties>("vkGetPhysicalDeviceProperties")(device, properties);
  const char* const name = std::getenv("VKTUNE_TEST_GPU");
  if (name == nullptr) return;
  properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  std::snprintf(properties->deviceName, sizeof properties->deviceName, "%s", name);
}

void vkGetPhysicalDeviceMemoryProperties2(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties2* properties) {
  original<PFN_vkGetPhysicalDeviceMemoryProperties2>("vkGetPhysicalDeviceMemoryProperties2")(device, properties);
  const char* const file = std::getenv("VKTUNE_TEST_BUDGET");
  auto* const budget = static_cast<VkPhysicalDeviceMemoryBudgetPropertiesEXT*>(properties->pNext);
  if (file == nullptr || budget == nullptr) return;
  VkDeviceSize mebibytes = 0;
  std::ifstream(file) >> mebibytes;
  const std::scoped_lock held(memory_mutex);
  for (std::uint32_t heap = 0; heap < properties->memoryProperties.memoryHeapCount; ++heap) {
    budget->heapBudget[heap] = mebibytes << 20U;
    budget->heapUsage[heap] = allocated;
  }
}

int statfs(const char* path, struct statfs* system) noexcept {
  const int result = original<decltype(&statfs)>("statfs")(path, system);
  if (const char* const type = std::getenv("VKTUNE_TEST_FILE_SYSTEM")) system->f_type = std::strtol(type, nullptr, 0);
  return result;
}

ssize_t write(int file, const void* bytes, size_t count) {
  return lacks_room(file) ? -1 : original<decltype(&write)>("write")(file, bytes, count);
}

ssize_t writev(int file, const iovec* parts, int count) {
  return lacks_room(file) ? -1 : original<decltype(&writev)>("writev")(file, parts, count);
}

ssize_t pwrite64(int file, const void* bytes, size_t count, off64_t offset) {
  return lacks_room(file) ? -1 : original<decltype(&pwrite64)>("pwrite64")(file, bytes, count, offset);
}

ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  return pwrite64(file, bytes, count, offset);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
