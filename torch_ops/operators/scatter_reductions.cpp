// Scatters that multiply, average or keep an extreme.

#include <ATen/Dispatch.h>

#include "torch_ops/operators/lookup.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

using vktune::Combine;

/// The operators' checks have refused other names.
Combine combine_named(std::string_view name) {
  if (name == "prod" || name == "multiply") return Combine::multiply;
  if (name.ends_with("min")) return Combine::minimum;
  return name.ends_with("max") ? Combine::maximum : Combine::add;
}

Scalar identity_of(Combine combine, at::ScalarType type) {
  if (combine == Combine::add || combine == Combine::multiply) return combine == Combine::multiply;
  const bool is_top = combine == Combine::minimum;
  if (c10::isFloatingType(type)) return (is_top ? 1 : -1) * std::numeric_limits<double>::infinity();
  return AT_DISPATCH_INTEGRAL_TYPES_AND(at::kBool, type, "identity", [&] {
    return Scalar(is_top ? std::numeric_limits<scalar_t>::max() : std::numeric_limits<scalar_t>::min());
  });
}

void combine_into(const char* label, const Tensor& table, std::int64_t axis, const Tensor& index, const Tensor& values,
                  std::string_view name, bool includes_table) {
  const Combine combine = combine_named(name);
  const auto run = [&](const Tensor& target, const Tensor& source) {
    if (!includes_table) {
      const Tensor start = spread(identity_of(combine, target.scalar_type()), target, source.sizes());
      gpu().device.scatter(lookup_along(label, target, axis, index, start));
    }
    gpu().device.scatter_reduce(lookup_along(label, target, axis, index, source), combine);
  };
  if (name != "mean") {
    run(table, values);
    return;
  }
  const Tensor sums = in_working_type(table);
  run(sums, in_working_type(values));
  const Tensor counts = fresh(table.sizes(), at::kInt).fill_(1);
  run(counts, spread(1, counts, values.sizes()));
  compute(table.is_floating_point() ? "(sum, count) sum / count" : "(sum, count) div_floor(sum, count)", {sums, counts},
          table);
}

void scatter_and_reduce(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index,
                        const IValue& source, std::string_view name, bool includes_self) {
  const Tensor& table = starting_from(self, outputs);
  if (index.numel() > 0)
    combine_into("scatter_reduce", table, axis, index, scattered_part(source, self, index), name, includes_self);
}

void scatter_onto(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const IValue& source,
                  std::string_view name) {
  scatter_and_reduce(outputs, self, axis, index, source, name, /*includes_self=*/true);
}

void reduce_rows(Outputs outputs, const Tensor& self, std::int64_t axis, const Tensor& index, const Tensor& source,
                 std::string_view name, bool includes_self) {
  combine_into("index_reduce", starting_from(self, outputs), axis, laid_along("index_reduce", index, axis, self),
               source, name, includes_self);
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
