#include "torch_ops/operators/planes.hpp"

namespace vk_torch {
namespace {

void for_volumes(const Tensor& input, const Tensor& output, bool is_backward,
                 const std::function<void(const Planes&)>& filter) {
  const Tensor& target = is_backward ? input : output;
  const auto stage = [&](const Tensor& each) {
    const Tensor wide = each.is_same(target) ? fresh(each.sizes(), working_type(each)) : in_working_type(each);
    return wide.contiguous().flatten(0, -4);
  };
  const Tensor from = stage(input);
  const Tensor to = stage(output);
  const Tensor between = fresh(with_last_sizes(from, to.sizes().slice(2)), from.scalar_type());
  const Planes slices{.input = from, .output = between, .axes = {1, 2}};
  const Planes depth{.input = between.flatten(2).unsqueeze(1), .output = to.flatten(2).unsqueeze(1), .axes = {0}};
  filter(is_backward ? depth : slices);
  filter(is_backward ? slices : depth);
  target.copy_((is_backward ? from : to).view(target.sizes()));
}

}  // namespace

void for_planes(const Tensor& input, const Tensor& output, std::int64_t rank, bool is_backward,
                const std::function<void(const Planes&)>& filter) {
  const auto batched = [&](const Tensor& each) { return each.dim() == rank + 1 ? each.unsqueeze(0) : each; };
  if (input.numel() == 0 || output.numel() == 0) {
    (is_backward ? input : output).zero_();
  } else if (rank == 1) {
    filter({.input = batched(input).unsqueeze(2), .output = batched(output).unsqueeze(2), .axes = {std::nullopt, 0}});
  } else if (rank == 2) {
    filter({.input = batched(input), .output = batched(output), .axes = {0, 1}});
  } else {
    for_volumes(input, output, is_backward, filter);
  }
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
