// Padding that repeats the tensor's own elements. A negative amount crops.

#include <algorithm>

#include "torch_ops/operators/lookup.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

/// The amounts come in pairs, from the last axis on.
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

/// Pairs each padded element with its origin, and runs the lookup.
template <bool Reflects>
void trace_origins(const Tensor& plain, const Tensor& padded, IntArrayRef amounts, bool is_backward) {
  vktune::Lookup lookup{.table = view(plain), .values = view(padded), .label = "pad"};
  std::vector<Tensor> origins;
  for (std::int64_t axis = 0; axis < plain.dim(); ++axis) {
    const auto pair = static_cast<std::size_t>(2 * (plain.dim() - 1 - axis));
    if (pair >= amounts.size()) {
      lookup.coordinates.emplace_back(axis);
      continue;
    }
    origins.push_back(computed(
        Reflects ? "(at, lead, last) last - abs(last - abs(at - lead))" : "(at, lead, last) clamp(at - lead, 0, last)",
        {positions(padded.size(axis)), amounts[pair], plain.size(axis) - 1}));
    lookup.coordinates.emplace_back(view(laid_along("pad", origins.back(), axis, plain)));
  }
  is_backward ? gpu().device.scatter_add(lookup) : gpu().device.gather(lookup);
}

template <int Rank, bool Reflects>
void add_padding() {
  const std::string name = c10::str(Reflects ? "reflection" : "replication", "_pad", Rank, "d");
  add(name, [](const Tensor& self, IntArrayRef amounts) {
    Tensor output = fresh(padded_shape<Rank, Reflects>(self, amounts), self.scalar_type(),
                          self.dim() == Rank + 2 ? self.suggest_memory_format() : at::MemoryFormat::Contiguous);
    trace_origins<Reflects>(self, output, amounts, /*is_backward=*/false);
    return output;
  });
  add(name + "_backward", [](const Tensor& grad, const Tensor& self, IntArrayRef amounts) {
    const at::DimVector shape = padded_shape<Rank, Reflects>(self, amounts);
    TORCH_CHECK(grad.sizes() == shape, "grad_output has the shape ", grad.sizes(), ", not ", IntArrayRef(shape));
    Tensor grad_input = fresh_like(self).zero_();
    trace_origins<Reflects>(grad_input, grad, amounts, /*is_backward=*/true);
    return grad_input;
  });
}

const AtStart kPadding([] {
  for (const auto add_one : {add_padding<1, true>, add_padding<2, true>, add_padding<3, true>, add_padding<1, false>,
                             add_padding<2, false>, add_padding<3, false>})
    add_one();
});

}  // namespace
}  // namespace vk_torch
