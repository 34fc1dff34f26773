#include "torch_ops/operators/random.hpp"

#include <ATen/Dispatch.h>
#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/DistributionTemplates.h>
#include <ATen/native/Resize.h>

#include <bit>
#include <vktune/random.hpp>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {

using vktune::Law;
using vktune::SampleLaw;

namespace {

/// Flat where it can be. It may then have more dimensions than the runtime takes, and shares its plan with its like.
vktune::Tensor target_of_draw(const Tensor& output) {
  at::assert_no_internal_overlap(output);
  vktune::Tensor target = view(output);
  if (!output.is_non_overlapping_and_dense()) return target;
  target.shape = {output.numel()};
  target.strides.clear();
  return target;
}

}  // namespace

Tensor draw_into(const Tensor& output, Law law, vktune::Scalar first, vktune::Scalar second, Source generator) {
  const vktune::Tensor target = target_of_draw(output);
  gpu().device.random_fill(
      {.law = law, .first = first, .second = second, .draw = next_draw(generator), .output = target});
  return output;
}

Tensor standard_like(const Tensor& model, Law law, Source generator) {
  return draw_into(fresh_like(model, model.scalar_type() == at::kDouble ? at::kDouble : at::kFloat), law, 0, 1,
                   generator);
}

namespace {

void draw_sample(const Tensor& self, SampleLaw law, double first, double second, Source generator) {
  const vktune::Tensor target = target_of_draw(self);
  gpu().device.run(vktune::RandomSample{
      .law = law, .first = first, .second = second, .draw = next_draw(generator), .output = target});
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
  if (!probability.isTensor()) {
    draw_sample(self, SampleLaw::bernoulli, probability.toDouble(), 0, generator);
    return;
  }
  const Tensor given = probability.toTensor().to(self.device());
  require_all(computed("(p) p >= 0 && p <= 1", {given}, at::kBool),
              "bernoulli_ expects all elements of p to be in [0, 1]");
  at::assert_no_internal_overlap(self);
  const vktune::Tensor target = view(self);
  gpu().device.run(vktune::RandomSample{
      .probabilities = view(given.expand_as(self)), .draw = next_draw(generator), .output = target});
}

void draw_bernoulli_into(const Tensor& self, Source generator, const Tensor& output) {
  require_current_device(output);
  at::native::resize_output(output, self.sizes());
  draw_bernoulli(output, self, generator);
}

void draw_exponential(const Tensor& self, double rate, Source generator) {
  TORCH_CHECK(rate > 0, "exponential_ expects lambda > 0.0, but found lambda=", rate);
  require_floats("exponential_", self);
  draw_sample(self, SampleLaw::exponential, rate, 0, generator);
}

void draw_cauchy(const Tensor& self, double median, double sigma, Source generator) {
  TORCH_CHECK(sigma > 0, "cauchy_ expects sigma > 0.0, but found sigma=", sigma);
  TORCH_CHECK(
      self.is_floating_point(),
      "Cauchy distribution is a continuous probability distribution. dtype must be a floating point but you specified ",
      self.dtype());
  draw_sample(self, SampleLaw::cauchy, median, sigma, generator);
}

void draw_log_normal(const Tensor& self, double mean, double deviation, Source generator) {
  TORCH_CHECK(deviation > 0, "log_normal_ expects std > 0.0, but found std=", deviation);
  require_floats("log_normal_", self);
  draw_sample(self, SampleLaw::log_normal, mean, deviation, generator);
}

void draw_geometric(const Tensor& self, double probability, Source generator) {
  TORCH_CHECK(probability > 0 && probability < 1, "geometric_ expects p to be in (0, 1), but got p=", probability);
  draw_sample(self, SampleLaw::geometric, probability, 0, generator);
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
  at::assert_no_internal_overlap(noise);
  compute("(unit, a, lower, upper) a <= 0 ? lower + unit * (upper - lower) : 1",
          {standard_like(noise, Law::uniform, generator), self, lower, upper}, noise);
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
