// Scatters that multiply, average or keep an extreme.

#include "torch_ops/operators/scattering.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

/// The operators' checks have refused other names.
Reducing reducing_named(std::string_view name) {
  if (name == "prod" || name == "multiply") return Reducing::product;
  if (name == "mean") return Reducing::mean;
  if (name.ends_with("min")) return Reducing::minimum;
  return name.ends_with("max") ? Reducing::maximum : Reducing::sum;
}

void scatter_and_reduce(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index,
                        const IValue& source, std::string_view name, bool includes_self) {
  if (index.numel() == 0) {
    starting_from(self, outputs);
    return;
  }
  const Tensor values = scattered_part(source, self, index);
  combine_into(lookup_along("scatter_reduce", outputs[0], axis, index, values), self, reducing_named(name),
               includes_self);
}

void scatter_onto(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const IValue& source,
                  std::string_view name) {
  scatter_and_reduce(outputs, self, axis, index, source, name, /*includes_self=*/true);
}

void reduce_rows(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const Tensor& source,
                 std::string_view name, bool includes_self) {
  combine_into(lookup_of_slices("index_reduce", outputs[0], axis, index, source), self, reducing_named(name),
               includes_self);
}

const AtStart kScatterReductions([] {
  using namespace at::meta;
  add_structured<structured_scatter_reduce_two>("scatter_reduce.two", scatter_and_reduce);
  add_structured<structured_scatter_reduce>("scatter.reduce", scatter_onto);
  add_structured<structured_scatter_value_reduce>("scatter.value_reduce", scatter_onto);
  add_structured<structured_index_reduce>("index_reduce", reduce_rows);
});

}  // namespace
}  // namespace vk_torch
