#include "torch_ops/operators/planes.hpp"

namespace vk_torch {

vktune::Tensor images_of(const Tensor& tensor, std::int64_t rank) {
  vktune::Tensor images = view(tensor);
  const auto add_axis = [&](std::ptrdiff_t axis) {
    images.shape.insert(images.shape.begin() + axis, 1);
    images.strides.insert(images.strides.begin() + axis, 0);
  };
  if (tensor.dim() == rank + 1) add_axis(0);
  if (rank == 1) add_axis(2);
  return images;
}

bool settles_empty(const Tensor& input, const Tensor& output, bool is_backward) {
  if (input.numel() > 0 && output.numel() > 0) return false;
  (is_backward ? input : output).zero_();
  return true;
}

at::DimVector with_last_sizes(const Tensor& model, IntArrayRef sizes) {
  at::DimVector shape(model.sizes());
  std::ranges::copy(sizes, shape.end() - std::ssize(sizes));
  return shape;
}

at::DimVector for_each_axis(const char* name, IntArrayRef given, std::int64_t rank) {
  TORCH_CHECK(given.size() == 1 || std::ssize(given) == rank, name, " must either be a single int, or a tuple of ",
              rank, " ints, but is ", given);
  return given.size() == 1 ? at::DimVector(static_cast<std::size_t>(rank), given[0]) : at::DimVector(given);
}

void require_spatial(const char* name, const Tensor& tensor, std::int64_t rank) {
  TORCH_CHECK(tensor.dim() == rank + 1 || tensor.dim() == rank + 2, name, "(): Expected ", rank + 1, "D or ", rank + 2,
              "D tensor, but got ", tensor.sizes());
  TORCH_CHECK(c10::multiply_integers(tensor.sizes().slice(static_cast<std::size_t>(tensor.dim() - rank))) > 0, name,
              "(): Expected input to have non-zero size for non-batch dimensions, but it has sizes ", tensor.sizes());
}

}  // namespace vk_torch
