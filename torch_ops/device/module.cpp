// What the Python package calls, as torch.ops.vktune. Going through the dispatcher keeps this library free of Python's
// ABI.

#include <torch/library.h>

#include "torch_ops/device/generator.hpp"
#include "torch_ops/device/memory.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

c10::DeviceIndex index_of(std::int64_t index) {
  TORCH_CHECK(std::cmp_less(index, kMostDevices), "there is no device vk:", index, ": the count is ", +device_count());
  return static_cast<c10::DeviceIndex>(index);
}

void start() {
  for (void (*step)() : std::exchange(AtStart::steps(), {})) step();
}

/// The name and the driver; the cores, the subgroup size and the memory; the dtypes.
std::tuple<std::vector<std::string>, std::vector<std::int64_t>, std::vector<std::string>> properties(
    std::int64_t index) {
  const vktune::DeviceProperties& own = gpu(index_of(index)).properties;
  std::vector<std::string> dtypes;
  for (const vktune::DType dtype : own.dtypes) dtypes.emplace_back(vktune::to_string(dtype));
  return {{own.name, own.driver}, {own.cores, own.subgroup_size, static_cast<std::int64_t>(own.memory_bytes)}, dtypes};
}

/// For the functions of bindings/c_functions.cpp.
std::int64_t device_address(std::int64_t index) {
  return reinterpret_cast<std::int64_t>(&gpu(index_of(index)).device);
}

void seed_all(std::int64_t seed) {
  for (std::size_t index = 0; index < kMostDevices; ++index) {
    at::Generator generator = default_generator(static_cast<c10::DeviceIndex>(index));
    const std::scoped_lock held(generator.mutex());
    generator.set_current_seed(static_cast<std::uint64_t>(seed));
  }
}

std::vector<std::int64_t> opened_indices() {
  std::vector<std::int64_t> indices;
  for (std::int64_t index = 0; std::cmp_less(index, kMostDevices); ++index) {
    if (opened_gpu(index_of(index)) != nullptr) indices.push_back(index);
  }
  return indices;
}

}  // namespace

TORCH_LIBRARY(vktune, library) {
  library.def("start", &start);
  library.def("device_count", +[] { return std::int64_t{device_count()}; });
  library.def("device_names", &device_names);
  library.def("opened_indices", &opened_indices);
  library.def("is_in_bad_fork", &is_in_bad_fork);
  library.def("properties", &properties);
  library.def(
      "default_generator", +[](std::int64_t index) { return default_generator(checked_index(index_of(index))); });
  library.def(
      "set_memory_fraction",
      +[](std::int64_t index, double fraction) { set_memory_fraction(index_of(index), fraction); });
  library.def("memory_fraction", +[](std::int64_t index) { return memory_fraction(index_of(index)); });
  library.def("seed_all", &seed_all);
  library.def("device_address", &device_address);
  library.def("fallback_counts", &fallback_counts);
}

}  // namespace vk_torch
