#include "vktune/ordering.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

void sort_axis(Outputs outputs, const Tensor& self, const IValue& /*is_stable*/, std::int64_t axis, bool descending) {
  gpu().device.sort({.input = view(self),
                     .axis = axis,
                     .descending = descending,
                     .output = view(outputs[0]),
                     .indices = view(outputs[1])});
}

void take_top(Outputs outputs, const Tensor& self, std::int64_t count, std::int64_t axis, bool wants_largest) {
  if (outputs[0].numel() == 0) return;
  // A NaN would win argmin, but it sorts last.
  if (count == 1 && (wants_largest || !self.is_floating_point())) {
    gpu().device.reduce({.kind = wants_largest ? "argmax" : "argmin",
                         .input = view(self),
                         .axes = {axis},
                         .output = view(outputs[1]),
                         .second = view(outputs[0])});
    return;
  }
  gpu().device.run(vktune::TopK{.input = view(self),
                                .axis = axis,
                                .largest = wants_largest,
                                .output = view(outputs[0]),
                                .indices = view(outputs[1])});
}

const AtStart kOrdering([] {
  using namespace at::meta;
  add_structured<structured_sort_stable>("sort.stable", sort_axis);
  add_structured<structured_topk>("topk", take_top);
  add_structured<structured_isin_Tensor_Scalar>(
      "isin.Tensor_Scalar", +[](Outputs outputs, const Tensor& elements, const Scalar& member, bool, bool inverts) {
        outputs[0].copy_(inverts ? elements.ne(member) : elements.eq(member));
      });
  add("isin.Scalar_Tensor", [](const Scalar& element, const Tensor& members, bool, bool inverts) {
    return inverts ? members.ne(element).all() : members.eq(element).any();
  });
});

}  // namespace
}  // namespace vk_torch
