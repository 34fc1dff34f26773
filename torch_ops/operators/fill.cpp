#include <ATen/EmptyTensor.h>

#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

void fill_with(const Tensor& self, const IValue& value) {
  TORCH_CHECK(!value.isTensor() || value.toTensor().dim() == 0,
              "fill_ only supports 0-dimension value tensor but got tensor with ", value.toTensor().dim(),
              " dimensions.");
  // An expanded tensor may be filled.
  at::DimVector shape(self.sizes());
  for (std::size_t i = 0; i < shape.size(); ++i)
    shape[i] = self.strides()[i] == 0 ? std::min<std::int64_t>(shape[i], 1) : shape[i];
  const Tensor target = shape == self.sizes() ? self : self.as_strided(shape, self.strides());
  if (value.isTensor() && !value.toTensor().is_cpu()) {
    target.copy_(value.toTensor());
  } else if (find_dtype(self.scalar_type())) {
    if (!value.isTensor()) require_room_for(value.toScalar(), self.scalar_type());
    compute("(value) value", value, target);
  } else {
    target.copy_(Tensor(at::detail::empty_cpu({}, self.scalar_type())).fill_(scalar_of(value)));
  }
}

const AtStart kFills([] {
  add("fill_.Scalar", fill_with);
  add("fill_.Tensor", fill_with);
  add("zero_", [](const Tensor& self) { fill_with(self, 0); });
});

}  // namespace
}  // namespace vk_torch
