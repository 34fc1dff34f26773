#include "ops/sample/channels.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace vktune {

std::int64_t step_of(const View& view, std::size_t axis) {
  return axis < view.shape.size() && view.shape[axis] > 1 && view.elements() > 0 ? view.strides[axis] : 0;
}

View channels_last_view(DType dtype, const Sizes& shape) {
  Sizes stored = shape;
  std::rotate(stored.begin() + 1, stored.begin() + 2, stored.end());
  Sizes strides = dense_strides(stored);
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return {.dtype = dtype, .shape = shape, .strides = strides};
}

void declare_channels(Call& call, std::int64_t channels) {
  call.variables.insert(call.variables.end(), {{"channels", channels},
                                               {"chunks", ceil_div<std::int64_t>(channels, 4)},
                                               {"WIDTH", std::clamp<std::int64_t>(channels, 1, 4)}});
}

void add_chunked_tensor(Call& call, const std::string& name, const View& view, const Sizes& steps,
                        std::int64_t channels, bool is_output) {
  const std::size_t chunk_bytes = 4 * size_of(view.dtype);
  const auto misaligned = std::ranges::count_if(steps, [](std::int64_t step) { return step % 4 != 0; });
  const bool is_packed =
      steps.at(1) == 1 && misaligned == 1 && channels % 4 == 0 && chunk_bytes <= 16 && view.address % chunk_bytes == 0;
  add_tensor(call, view.operand(name, is_output));
  call.macros.emplace_back("PACKED_" + uppercase(name), is_packed ? "1" : "0");
  call.arrays[name + "_strides"] = steps;
}

void require_alike_floats(std::initializer_list<const Tensor*> tensors) {
  const DType first = (*tensors.begin())->dtype;
  for (const Tensor* each : tensors) {
    if (each == nullptr) continue;
    if (!is_floating(each->dtype))
      fail<InputError>("its tensors must be floats, but one is {}", to_string(each->dtype));
    if ((each->dtype == DType::f64) != (first == DType::f64))
      fail<InputError>("it cannot mix {} with {}", to_string(first), to_string(each->dtype));
  }
}

}  // namespace vktune
