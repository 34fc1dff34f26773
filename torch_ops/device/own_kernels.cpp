// Users' own kernels, as torch.ops.vktune.load_kernel and launch.

#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include "torch_ops/tensors.hpp"

namespace vk_torch {
namespace {

std::string load_kernel(c10::Device device, const std::string& manifest) {
  return translated([&] { return gpu(device.index()).device.load_kernel(manifest); });
}

/// Returns the outputs that it had to make.
std::vector<Tensor> launch(c10::Device device, const std::string& name, at::TensorList tensors,
                           const c10::Dict<std::string, double>& values) {
  const c10::DeviceGuard guard(device);
  vktune::Launch operation{.kernel = name};
  for (const auto& entry : values) operation.values.emplace(entry.key(), entry.value());
  for (const Tensor& tensor : tensors) {
    TORCH_CHECK(find_dtype(tensor.scalar_type()), name, ": the device has no ", tensor.scalar_type(), " tensors");
    operation.tensors.push_back(view(tensor));
  }
  return translated([&] {
    std::vector<Tensor> made;
    for (const vktune::Tensor& output : gpu().device.missing_outputs(operation)) {
      operation.tensors.push_back(
          view_as(made.emplace_back(fresh(output.shape, scalar_type_of(output.dtype))), output.dtype));
    }
    gpu().device.launch(operation);
    return made;
  });
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(vktune, library) {
  library.def("load_kernel", &load_kernel);
  library.def("launch", &launch);
}

}  // namespace vk_torch
