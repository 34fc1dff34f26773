// Padding. The amounts come in pairs, from the last axis on, and a negative one crops.

#include "torch_ops/operators/padding.hpp"

#include <ATen/ops/constant_pad_nd_native.h>

#include <algorithm>

#include "torch_ops/operators/planes.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using vktune::PadMode;

template <std::size_t Rank, bool Reflects>
at::DimVector padded_shape(const Tensor& self, IntArrayRef amounts) {
  TORCH_CHECK(amounts.size() == 2 * Rank, "padding size is expected to be ", 2 * Rank, ", but got: ", amounts.size());
  const std::size_t axes = self.sizes().size();
  TORCH_CHECK((axes == Rank + 1 || axes == Rank + 2) && std::ranges::count(self.sizes().slice(axes - Rank - 1), 0) == 0,
              "Expected ", Rank + 1, "D or ", Rank + 2,
              "D (batch mode) tensor with possibly 0 batch size and other non-zero dimensions for input, but got: ",
              self.sizes());
  at::DimVector shape(self.sizes());
  for (std::size_t i = 0; i < Rank; ++i) {
    std::int64_t& size = shape[shape.size() - 1 - i];
    const IntArrayRef pair = amounts.slice(2 * i, 2);
    TORCH_CHECK(!Reflects || std::ranges::max(pair) < size,
                "Padding size should be less than the corresponding input dimension, but got: padding ", pair,
                " for input ", self.sizes());
    size += pair[0] + pair[1];
    TORCH_CHECK(size >= 0, "input ", self.sizes(), " is too small for the padding ", amounts);
  }
  return shape;
}

template <int Rank, bool Reflects>
void add_padding() {
  const std::string name = c10::str(Reflects ? "reflection" : "replication", "_pad", Rank, "d");
  add(name, [](const Tensor& self, IntArrayRef amounts) {
    Tensor output = fresh(padded_shape<Rank, Reflects>(self, amounts), self.scalar_type(),
                          self.dim() == Rank + 2 ? self.suggest_memory_format() : at::MemoryFormat::Contiguous);
    run_pad({.mode = Reflects ? PadMode::reflect : PadMode::replicate}, self, output, amounts);
    return output;
  });
  add(name + "_backward", [](const Tensor& grad, const Tensor& self, IntArrayRef amounts) {
    const at::DimVector shape = padded_shape<Rank, Reflects>(self, amounts);
    TORCH_CHECK(grad.sizes() == shape, "grad_output has the shape ", grad.sizes(), ", not ", IntArrayRef(shape));
    Tensor grad_input = fresh_like(self);
    run_pad({.mode = Reflects ? PadMode::reflect : PadMode::replicate, .is_backward = true}, grad_input, grad, amounts);
    return grad_input;
  });
}

/// PyTorch's own composition takes the rest: plain crops, empty tensors, many padded axes, and the errors.
Tensor pad_with_constant(const Tensor& self, IntArrayRef amounts, const Scalar& value) {
  // Every gradient is a crop, and an exception would take longer than its copy.
  if (amounts.empty() || std::ranges::max(amounts) <= 0) return at::native::constant_pad_nd(self, amounts, value);
  if (amounts.size() % 2 != 0 || amounts.size() > 2 * self.sizes().size() || value.isComplex()) throw Unsupported();
  at::DimVector shape(self.sizes());
  int changed = 0;
  for (std::size_t i = 0; 2 * i < amounts.size(); ++i) {
    std::int64_t& size = shape[shape.size() - 1 - i];
    const auto [least, most] = std::minmax(amounts[2 * i], amounts[(2 * i) + 1]);
    if (least == 0 && most == 0) continue;
    const bool keeps_some = size + std::min<std::int64_t>(least, 0) + std::min<std::int64_t>(most, 0) > 0;
    if (!keeps_some || ++changed > 3 || (i >= 4 && shape.size() > 5)) throw Unsupported();
    size += least + most;
  }
  if (self.numel() == 0) throw Unsupported();
  require_room_for(value, self.scalar_type());
  Tensor output = fresh(shape, self.scalar_type(), self.suggest_memory_format());
  run_pad({.value = value.isFloatingPoint() ? vktune::Scalar(value.toDouble()) : vktune::Scalar(value.toLong())}, self,
          output, amounts);
  return output;
}

const AtStart kPadding([] {
  add_body("constant_pad_nd", boxed(pad_with_constant), Otherwise::composite);
  for (const auto add_one : {add_padding<1, true>, add_padding<2, true>, add_padding<3, true>, add_padding<1, false>,
                             add_padding<2, false>, add_padding<3, false>})
    add_one();
});

}  // namespace

void run_pad(vktune::Pad pad, const Tensor& input, const Tensor& output, IntArrayRef amounts) {
  if (settles_empty(input, output, pad.is_backward)) return;
  pad.input = view(input);
  pad.output = view(output);
  for (std::size_t i = amounts.size(); i > 0; i -= 2) pad.before.push_back(amounts[i - 2]);
  gpu().device.run(pad);
}

}  // namespace vk_torch
