// A library of its own, which `python -m vktune.run` loads before PyTorch. The dynamic linker then gives PyTorch these
// functions in place of its own. It uses no C++ runtime, so that it does not choose one for the process.

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <string>

// NOLINTBEGIN(misc-use-internal-linkage)
namespace c10 {

enum class ScalarType : std::int8_t {};
enum class DeviceType : std::int8_t { cuda = 1, private_use = 20 };

/// The start of PyTorch's class.
struct Device {
  explicit Device(const std::string& name);
  DeviceType type{};
};

}  // namespace c10

namespace {

/// A function of PyTorch's, which is found at its first call.
template <typename Function>
struct Original {
  const char* library;
  const char* symbol;
  std::atomic<Function*> found = nullptr;

  template <typename... Arguments>
  auto operator()(const Arguments&... arguments) {
    if (found == nullptr) found = reinterpret_cast<Function*>(dlsym(dlopen(library, RTLD_LAZY | RTLD_NOLOAD), symbol));
    return found.load()(arguments...);
  }
};

constexpr const char* kCore = "libc10.so";
constexpr const char* kOperators = "libtorch_cpu.so";

constinit std::atomic<bool> is_mapping = false;

c10::DeviceType vk_for_cuda(c10::DeviceType type) {
  return is_mapping && type == c10::DeviceType::cuda ? c10::DeviceType::private_use : type;
}

}  // namespace

/// Not before PyTorch has loaded: it registers CUDA's allocator under the device that "cuda" parses to.
extern "C" void vktune_map_cuda() {
  is_mapping = true;
}

/// Every device that is given by name, in any call, is parsed here. So "cuda" means "vk" at no cost to an operator.
c10::Device::Device(const std::string& name) {
  static constinit Original<void(Device*, const std::string&)> parse{
      .library = kCore, .symbol = "_ZN3c106DeviceC1ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"};
  parse(this, name);
  type = vk_for_cuda(type);
}

// The real CUDA devices are hidden. PyTorch would otherwise open one, if only to take pinned memory from it.
namespace c10::cuda {

int device_count() noexcept {
  return 0;
}

/// PyTorch calls it as it starts CUDA.
int device_count_ensure_non_zero() {
  static constinit Original<int(const char*, const char*, std::uint32_t, const char*)> raise{
      .library = kCore, .symbol = "_ZN3c106detail14torchCheckFailEPKcS2_jS2_"};
  return raise("", "", 0U, "This call needs a real CUDA device, and vktune.run runs this program on Vulkan");
}

}  // namespace c10::cuda

// Where a call names no device, as in `torch.is_autocast_enabled()`, PyTorch asks these for CUDA's state.
namespace at::autocast {

bool is_autocast_enabled(c10::DeviceType type) {
  static constinit Original<decltype(is_autocast_enabled)> original{
      .library = kOperators, .symbol = "_ZN2at8autocast19is_autocast_enabledEN3c1010DeviceTypeE"};
  return original(vk_for_cuda(type));
}

void set_autocast_enabled(c10::DeviceType type, bool is_enabled) {
  static constinit Original<decltype(set_autocast_enabled)> original{
      .library = kOperators, .symbol = "_ZN2at8autocast20set_autocast_enabledEN3c1010DeviceTypeEb"};
  original(vk_for_cuda(type), is_enabled);
}

c10::ScalarType get_autocast_dtype(c10::DeviceType type) {
  static constinit Original<decltype(get_autocast_dtype)> original{
      .library = kOperators, .symbol = "_ZN2at8autocast18get_autocast_dtypeEN3c1010DeviceTypeE"};
  return original(vk_for_cuda(type));
}

void set_autocast_dtype(c10::DeviceType type, c10::ScalarType dtype) {
  static constinit Original<decltype(set_autocast_dtype)> original{
      .library = kOperators, .symbol = "_ZN2at8autocast18set_autocast_dtypeEN3c1010DeviceTypeENS1_10ScalarTypeE"};
  original(vk_for_cuda(type), dtype);
}

}  // namespace at::autocast
// NOLINTEND(misc-use-internal-linkage)
