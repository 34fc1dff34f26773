#include "torch_ops/operators/random.hpp"

#include <ATen/Dispatch.h>
#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/DistributionTemplates.h>
#include <ATen/native/Resize.h>

#include <bit>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {

using vktune::Law;

Tensor draw_into(const Tensor& output, Law law, vktune::Scalar first, vktune::Scalar second, Source generator) {
  at::assert_no_internal_overlap(output);
  // Flat, it may have more dimensions than the runtime takes.
  const Tensor target = output.is_contiguous() ? output.view({output.numel()}) : output;
  gpu().device.random_fill(
      {.law = law, .first = first, .second = second, .draw = next_draw(generator), .output = view(target)});
  return output;
}

Tensor standard_like(const Tensor& model, Law law, Source generator) {
  return draw_into(fresh_like(model, model.scalar_type() == at::kDouble ? at::kDouble : at::kFloat), law, 0, 1,
                   generator);
}

namespace {

/// Fills `self` by a formula of a standard draw, and then of the operands.
void draw_through(const char* formula, const Tensor& self, Law law, std::vector<IValue> operands, Source generator) {
  at::assert_no_internal_overlap(self);
  operands.insert(operands.begin(), standard_like(self, law, generator));
  compute(formula, operands, self);
}

void draw_uniform(const Tensor& self, double from, double to, Source generator) {
  TORCH_CHECK(from <= to, "uniform_ expects to return a [from, to) range, but found from=", from, " > to=", to);
  draw_into(self, Law::uniform, from, to, generator);
}

void draw_normal(const Tensor& self, double mean, double deviation, Source generator) {
  TORCH_CHECK(deviation >= 0, "normal expects std >= 0.0, but found std ", deviation);
  draw_into(self, Law::normal, mean, deviation, generator);
}

Tensor draw_around(const IValue& mean, const IValue& deviation, Source generator) {
  const Tensor& model = (mean.isTensor() ? mean : deviation).toTensor();
  const auto shape = deviation.isTensor() ? at::infer_size_dimvector(model.sizes(), deviation.toTensor().sizes())
                                          : at::DimVector(model.sizes());
  TORCH_CHECK(deviation.isTensor() || deviation.toDouble() >= 0, "normal expects std >= 0.0, but found std ",
              deviation.toDouble());
  if (deviation.isTensor()) require_all(deviation.toTensor().ge(0), "normal expects all elements of std >= 0.0");
  const Tensor noise = draw_into(fresh(shape, model.scalar_type()), Law::normal, 0, 1, generator);
  return computed("(noise, mean, deviation) mean + deviation * noise", {noise, mean, deviation});
}

template <typename Number>
std::pair<std::int64_t, std::int64_t> whole_numbers() {
  using Limits = std::numeric_limits<Number>;
  if constexpr (Limits::is_integer) {
    return {Limits::lowest(), Limits::max()};
  } else {
    return {-(std::int64_t{1} << Limits::digits), std::int64_t{1} << Limits::digits};
  }
}

/// The least and the largest of the consecutive integers that a dtype holds.
std::pair<std::int64_t, std::int64_t> whole_numbers_of(const Tensor& self) {
  require_dtype(self.scalar_type());
  return AT_DISPATCH_ALL_TYPES_AND3(at::kBool, at::kHalf, at::kBFloat16, self.scalar_type(), "random_",
                                    whole_numbers<scalar_t>);
}

/// Narrows a range of integers, with both its ends, to ends that the floating dtype holds. None then rounds out of it.
std::pair<std::int64_t, std::int64_t> kept_by_rounding(const Tensor& self, std::int64_t first, std::int64_t last) {
  at::native::templates::check_from_to_in_range(first, last, self.dtype());
  const auto all_held = static_cast<std::uint64_t>(whole_numbers_of(self).second);
  const auto spacing_at = [&](std::int64_t number) {
    const auto bits = static_cast<std::uint64_t>(number);
    return static_cast<std::int64_t>(std::bit_ceil(((number < 0 ? 0 - bits : bits) / all_held) + 1));
  };
  const std::int64_t high = last & -spacing_at(last);
  TORCH_CHECK(first <= high, self.dtype(), " holds no integer from ", first, " to ", last);
  const std::int64_t below = first & -spacing_at(first);
  return {below == first ? first : below + spacing_at(first), high};
}

void draw_integers(const Tensor& self, std::int64_t from, std::optional<std::int64_t> to, Source generator) {
  const auto [least, largest] = whole_numbers_of(self);
  TORCH_CHECK(!to || from < *to, "random_ expects 'from' to be less than 'to', but got from=", from,
              " >= to=", to.value_or(0));
  const std::int64_t last = to ? *to - 1 : largest;
  TORCH_CHECK(self.is_floating_point() || (from >= least && last <= largest), "the range from ", from, " to ", last,
              " is out of bounds for ", self.dtype());
  const auto [low, high] = self.is_floating_point() ? kept_by_rounding(self, from, last) : std::pair(from, last);
  draw_into(self, Law::integers, low, high, generator);
}

void draw_bernoulli(const Tensor& self, const IValue& probability, Source generator) {
  TORCH_CHECK(probability.isTensor() || (probability.toDouble() >= 0 && probability.toDouble() <= 1),
              "bernoulli_ expects p to be in [0, 1], but got p=", probability.toDouble());
  const Tensor given = probability.isTensor() ? probability.toTensor().to(self.device()) : Tensor();
  if (given.defined())
    require_all(computed("(p) p >= 0 && p <= 1", {given}, at::kBool),
                "bernoulli_ expects all elements of p to be in [0, 1]");
  draw_through("(unit, probability) unit < probability", self, Law::uniform,
               {given.defined() ? IValue(given) : probability}, generator);
}

void draw_bernoulli_into(const Tensor& self, Source generator, const Tensor& output) {
  require_current_device(output);
  at::native::resize_output(output, self.sizes());
  draw_bernoulli(output, self, generator);
}

void draw_exponential(const Tensor& self, double rate, Source generator) {
  TORCH_CHECK(rate > 0, "exponential_ expects lambda > 0.0, but found lambda=", rate);
  require_floats("exponential_", self);
  // Never 0, as it is divided by: no less than the least step of the draw, nor than the least f16.
  const double step = self.scalar_type() == at::kDouble ? 0x1p-53 : 0x1p-24;
  const double least = self.scalar_type() == at::kHalf && std::isfinite(rate) ? 0x1p-24 : 0;
  draw_through("(unit, rate, step, least) maximum(maximum(-log1p(-unit), step) / rate, least)", self, Law::uniform,
               {rate, step, least}, generator);
}

void draw_cauchy(const Tensor& self, double median, double sigma, Source generator) {
  TORCH_CHECK(sigma > 0, "cauchy_ expects sigma > 0.0, but found sigma=", sigma);
  TORCH_CHECK(
      self.is_floating_point(),
      "Cauchy distribution is a continuous probability distribution. dtype must be a floating point but you specified ",
      self.dtype());
  draw_through("(unit, median, sigma) median + sigma * tan(pi * (unit - 0.5))", self, Law::uniform, {median, sigma},
               generator);
}

void draw_log_normal(const Tensor& self, double mean, double deviation, Source generator) {
  TORCH_CHECK(deviation > 0, "log_normal_ expects std > 0.0, but found std=", deviation);
  require_floats("log_normal_", self);
  draw_through("(noise, mean, deviation) exp(mean + deviation * noise)", self, Law::normal, {mean, deviation},
               generator);
}

/// The largest f32 that a dtype holds, or for f64 its own.
double longest_wait(const Tensor& self) {
  require_dtype(self.scalar_type());
  return AT_DISPATCH_ALL_TYPES_AND3(at::kBool, at::kHalf, at::kBFloat16, self.scalar_type(), "geometric_", [] {
    using Limits = std::numeric_limits<scalar_t>;
    const bool is_rounded = Limits::is_integer && Limits::digits > std::numeric_limits<float>::digits;
    return is_rounded ? std::ldexp(1 - 0x1p-24, Limits::digits) : static_cast<double>(Limits::max());
  });
}

void draw_geometric(const Tensor& self, double probability, Source generator) {
  TORCH_CHECK(probability > 0 && probability < 1, "geometric_ expects p to be in (0, 1), but got p=", probability);
  at::assert_no_internal_overlap(self);
  // In f32, long waits would skip integers.
  const bool is_wide = self.element_size() >= 4 && probability < 1e-3 && find_dtype(at::kDouble);
  const Tensor waits = is_wide ? fresh_like(self, at::kDouble) : self;
  // A wait that the dtype cannot hold would wrap around to 0 or less.
  draw_through("(unit, step, longest) fmin(floor(log1p(-unit) / step) + 1, longest)", waits, Law::uniform,
               {std::log1p(-probability), longest_wait(self)}, generator);
  if (is_wide) self.copy_(waits);
}

/// In training, `noise` gets each element's slope.
Tensor leak_randomly(const Tensor& self, const Tensor& noise, const Scalar& lower, const Scalar& upper,
                     bool is_training, Source generator) {
  require_floats("rrelu_with_noise", self);
  TORCH_CHECK(self.sizes() == noise.sizes(),
              "noise tensor shape must match self tensor shape. Got self.shape = ", self.sizes(),
              " noise.shape = ", noise.sizes());
  if (!is_training)
    return computed("(a, slope) leaky_relu(a, slope)", {self, (lower.toDouble() + upper.toDouble()) / 2});
  draw_through("(unit, a, lower, upper) a <= 0 ? lower + unit * (upper - lower) : 1", noise, Law::uniform,
               {self, lower, upper}, generator);
  return computed("(a, slope) a * slope", {self, noise});
}

void leak_randomly_in_place(const Tensor& self, const Tensor& noise, const Scalar& lower, const Scalar& upper,
                            bool is_training, Source generator) {
  self.copy_(leak_randomly(self, noise, lower, upper, is_training, generator));
}

std::tuple<Tensor, Tensor> drop_out(const Tensor& input, double probability, std::optional<bool> is_training) {
  const Tensor output = fresh_like(input);
  const Tensor kept = fresh_like(input, at::kBool);
  const bool drops = is_training.value_or(true);
  gpu().device.random_drop({.input = view(input),
                            .probability = drops ? probability : 0,
                            .draw = drops ? next_draw() : vktune::Draw(),
                            .output = view(output),
                            .kept = view(kept)});
  return {output, kept};
}

const AtStart kRandom([] {
  add("uniform_", draw_uniform);
  add("normal_", draw_normal);
  for (const char* name : {"normal.Tensor_float", "normal.float_Tensor", "normal.Tensor_Tensor"})
    add(name, draw_around);
  add("random_.from", draw_integers);
  add("random_.to",
      [](const Tensor& self, std::int64_t to, Source generator) { draw_integers(self, 0, to, generator); });
  add("random_", [](const Tensor& self, Source generator) { draw_integers(self, 0, std::nullopt, generator); });
  add("bernoulli_.float", draw_bernoulli);
  add("bernoulli_.Tensor", draw_bernoulli);
  add("bernoulli.out", draw_bernoulli_into);
  add("exponential_", draw_exponential);
  add("cauchy_", draw_cauchy);
  add("log_normal_", draw_log_normal);
  add("geometric_", draw_geometric);
  add("rrelu_with_noise", leak_randomly);
  add("rrelu_with_noise_", leak_randomly_in_place);
  add("native_dropout", drop_out);
});

}  // namespace
}  // namespace vk_torch
