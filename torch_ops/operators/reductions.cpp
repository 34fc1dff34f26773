#include <ATen/native/ReduceOpsUtils.h>

#include <vktune/loss.hpp>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

/// A kind's name, as a template argument.
template <std::size_t Length>
struct Kind {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a string literal is one
  constexpr Kind(const char (&given)[Length]) { std::ranges::copy(given, name.begin()); }
  std::array<char, Length> name{};
};

/// PyTorch casts to the result's dtype first. That is skipped where the runtime's wider sums give the same.
Tensor as_summed(const Tensor& self, const Tensor& output) {
  const at::ScalarType type = output.scalar_type();
  const bool is_widened =
      self.is_floating_point() ? output.is_floating_point() && output.itemsize() > self.itemsize() : type == at::kLong;
  return is_widened ? self : self.to(type);
}

template <Kind Name>
void reduce_axes(Outputs outputs, const Tensor& self, IntArrayRef axes) {
  gpu().device.reduce({.kind = Name.name.data(), .input = view(self), .axes = axes.vec(), .output = view(outputs[0])});
}

template <Kind Name>
void reduce_all(Outputs outputs, const Tensor& self) {
  reduce_axes<Name>(outputs, self, {});
}

template <Kind Name>
void reduce_axis(Outputs outputs, const Tensor& self, std::optional<std::int64_t> axis) {
  reduce_axes<Name>(outputs, self, axis ? IntArrayRef(*axis) : IntArrayRef());
}

template <Kind Name>
void accumulate_axes(Outputs outputs, const Tensor& self, IntArrayRef axes) {
  reduce_axes<Name>(outputs, as_summed(self, outputs[0]), axes);
}

/// Here an empty list means no axes.
template <Kind Name>
void test_axes(Outputs outputs, const Tensor& self, at::OptionalIntArrayRef axes) {
  if (axes && axes->empty()) compute("(a) a != 0", {self}, outputs);
  if (!axes || !axes->empty()) reduce_axes<Name>(outputs, self, axes.value_or(IntArrayRef()));
}

template <Kind Name>
void find_extreme(Outputs outputs, const Tensor& self, std::int64_t axis) {
  gpu().device.reduce({.kind = Name.name.data(),
                       .input = view(self),
                       .axes = {axis},
                       .output = view(outputs[1]),
                       .second = view(outputs[0])});
}

template <Kind Name>
Tensor extreme_of_all(const Tensor& self) {
  TORCH_CHECK(self.numel() > 0, Name.name.data(), "(): Expected reduction dim to be specified for input.numel() == 0.");
  Tensor output = fresh({}, self.scalar_type());
  reduce_all<Name>(output, self);
  return output;
}

Tensor product_of_all(const Tensor& self, std::optional<at::ScalarType> type) {
  Tensor output =
      fresh({}, type.value_or(self.is_floating_point() || self.is_complex() ? self.scalar_type() : at::kLong));
  accumulate_axes<"prod">(output, self, {});
  return output;
}

void take_norm(Outputs outputs, const Tensor& self, const std::optional<Scalar>& order, IntArrayRef axes) {
  if (self.numel() == 0) {
    outputs[0].zero_();
    return;
  }
  gpu().device.reduce({.kind = "norm",
                       .input = view(self),
                       .axes = axes.vec(),
                       .output = view(outputs[0]),
                       .p = order.value_or(2).toDouble()});
}

template <Kind Name>
std::tuple<Tensor, Tensor> spread_and_mean(const Tensor& self, IntArrayRef axes,
                                           const std::optional<Scalar>& correction, bool keeps_axes) {
  if (self.is_complex()) throw Unsupported(self.scalar_type());
  TORCH_CHECK(self.is_floating_point(), "std and var only support floating point and complex dtypes");
  const at::DimVector shape = at::meta::get_reduction_shape(self, axes, keeps_axes);
  const Tensor spread = fresh(shape, self.scalar_type());
  const Tensor mean = fresh(shape, self.scalar_type());
  gpu().device.reduce({.kind = Name.name.data(),
                       .input = view(self),
                       .axes = axes.vec(),
                       .output = view(spread),
                       .second = view(mean),
                       .correction = correction.value_or(1).toDouble()});
  return {spread, mean};
}

template <Kind Name>
Tensor spread_alone(const Tensor& self, IntArrayRef axes, const std::optional<Scalar>& correction, bool keeps_axes) {
  return std::get<0>(spread_and_mean<Name>(self, axes, correction, keeps_axes));
}

template <Kind Name>
void scan_axis(Outputs outputs, const Tensor& self, std::int64_t axis) {
  gpu().device.scan(
      {.kind = Name.name.data(), .input = view(as_summed(self, outputs[0])), .axis = axis, .output = view(outputs[0])});
}

template <Kind Name>
void scan_extreme(const Tensor& self, const Tensor& values, const Tensor& indices, std::int64_t axis) {
  gpu().device.scan(
      {.kind = Name.name.data(), .input = view(self), .axis = axis, .output = view(values), .indices = view(indices)});
}

Tensor scan_exponentials(const Tensor& self, std::int64_t axis) {
  Tensor output = fresh(self.sizes(), self.scalar_type());
  scan_axis<"logcumsumexp">(output, self, c10::maybe_wrap_dim(axis, self.dim()));
  return output;
}

/// PyTorch's composition would keep the sum of the exponentials in a half.
Tensor log_of_exponentials(const Tensor& self, IntArrayRef axes, bool keeps_axes) {
  if (!self.is_floating_point() || self.numel() == 0 || axes.empty()) throw Unsupported();
  Tensor output = fresh(at::meta::get_reduction_shape(self, axes, keeps_axes), self.scalar_type());
  reduce_axes<"logsumexp">(output, self, axes);
  return output;
}

Tensor sum_numbers(const Tensor& self, IntArrayRef axes, bool keeps_axes, std::optional<at::ScalarType> type) {
  constexpr const char* kNumbers = "(a) isnan(a) ? 0 : a";
  if (!self.is_floating_point()) return self.sum(axes, keeps_axes, type);
  const at::DimVector shape = at::meta::get_reduction_shape(self, axes, keeps_axes);
  if (c10::multiply_integers(shape) != 1 || self.numel() == 0 ||
      type.value_or(self.scalar_type()) != self.scalar_type())
    return computed(kNumbers, {self}).sum(axes, keeps_axes, type);
  Tensor total = fresh(shape, self.scalar_type());
  gpu().device.run(vktune::FormulaSum{.formula = kNumbers, .inputs = {view(self)}, .output = view(total)});
  return total;
}

void assert_nonzero(const Tensor& self, std::string_view message) {
  now_or_in_replays(
      [value = self.tensor_data(), text = std::string(message)] { TORCH_CHECK(value.is_nonzero(), text); });
}

bool are_equal(const Tensor& self, const Tensor& other) {
  require_current_device(self);
  require_current_device(other);
  return self.sizes() == other.sizes() && self.eq(other).all().item().toBool();
}

const AtStart kReductions([] {
  using namespace at::meta;
  add_structured<structured_sum_dim_IntList>("sum.dim_IntList", accumulate_axes<"sum">);
  add_structured<structured_mean_dim>("mean.dim", accumulate_axes<"mean">);
  add_structured<structured_prod_dim_int>(
      "prod.dim_int",
      +[](Outputs outputs, const Tensor& self, std::int64_t axis) { accumulate_axes<"prod">(outputs, self, axis); });
  add_structured<structured_amin>("amin", reduce_axes<"min">);
  add_structured<structured_amax>("amax", reduce_axes<"max">);
  add_structured<structured_aminmax>(
      "aminmax", +[](Outputs outputs, const Tensor& self, std::optional<std::int64_t> axis) {
        gpu().device.reduce({.kind = "min_max",
                             .input = view(self),
                             .axes = axis ? std::vector{*axis} : std::vector<std::int64_t>(),
                             .output = view(outputs[0]),
                             .second = view(outputs[1])});
      });
  add_structured<structured_argmin>("argmin", reduce_axis<"argmin">);
  add_structured<structured_argmax>("argmax", reduce_axis<"argmax">);
  add_structured<structured_min_dim>("min.dim", find_extreme<"argmin">);
  add_structured<structured_max_dim>("max.dim", find_extreme<"argmax">);
  add_structured<structured_all>("all", reduce_all<"all">);
  add_structured<structured_any>("any", reduce_all<"any">);
  add_structured<structured_all_dim>("all.dim", reduce_axis<"all">);
  add_structured<structured_any_dim>("any.dim", reduce_axis<"any">);
  add_structured<structured_all_dims>("all.dims", test_axes<"all">);
  add_structured<structured_any_dims>("any.dims", test_axes<"any">);
  add_structured<structured_linalg_vector_norm>("linalg_vector_norm", take_norm);
  add_structured<structured_norm_ScalarOpt_dim>("norm.ScalarOpt_dim", take_norm);
  add_structured<structured_norm_ScalarOpt_dim_dtype>("norm.ScalarOpt_dim_dtype", take_norm);
  add_structured<structured_cumsum>("cumsum", scan_axis<"cumsum">);
  add_structured<structured_cumprod>("cumprod", scan_axis<"cumprod">);
  add("min", extreme_of_all<"min">);
  add("max", extreme_of_all<"max">);
  add("prod", product_of_all);
  add("var.correction", spread_alone<"var_mean">);
  add("std.correction", spread_alone<"std_mean">);
  add("var_mean.correction", spread_and_mean<"var_mean">);
  add("std_mean.correction", spread_and_mean<"std_mean">);
  add("_cummin_helper", scan_extreme<"cummin">);
  add("_cummax_helper", scan_extreme<"cummax">);
  add("_logcumsumexp", scan_exponentials);
  add("count_nonzero.dim_IntList", [](const Tensor& self, IntArrayRef axes) { return self.ne(0).sum(axes); });
  add_body("logsumexp", boxed(log_of_exponentials), Otherwise::composite);
  add("nansum", sum_numbers);
  add("equal", are_equal);
  add("_assert_async.msg", assert_nonzero);
  add("_assert_async", [](const Tensor& self) { assert_nonzero(self, "Expected Tensor with single nonzero value"); });
});

}  // namespace
}  // namespace vk_torch
