#include <ATen/Dispatch.h>
#include <ATen/ExpandUtils.h>
#include <ATen/OpMathType.h>
#include <ATen/native/Resize.h>

#include "torch_ops/device/generator.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using Source = const std::optional<at::Generator>&;
using vktune::Law;

Tensor draw_into(const Tensor& output, Law law, vktune::Scalar first, vktune::Scalar second, Source generator) {
  gpu().device.random_fill(
      {.law = law, .first = first, .second = second, .draw = next_draw(generator), .output = view(output)});
  return output;
}

/// In [0, 1), and at least as fine as f32.
Tensor uniform_like(const Tensor& model, Source generator) {
  return draw_into(fresh_like(model, model.scalar_type() == at::kDouble ? at::kDouble : at::kFloat), Law::uniform, 0, 1,
                   generator);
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
  TORCH_CHECK(!deviation.isTensor() || deviation.toTensor().ge(0).all().item().toBool(),
              "normal expects all elements of std >= 0.0");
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
  if (!find_dtype(self.scalar_type())) throw Unsupported();
  return AT_DISPATCH_ALL_TYPES_AND3(at::kBool, at::kHalf, at::kBFloat16, self.scalar_type(), "random_",
                                    whole_numbers<scalar_t>);
}

void draw_integers(const Tensor& self, std::int64_t from, std::optional<std::int64_t> to, Source generator) {
  const auto [least, largest] = whole_numbers_of(self);
  TORCH_CHECK(!to || from < *to, "random_ expects 'from' to be less than 'to', but got from=", from,
              " >= to=", to.value_or(0));
  const std::int64_t last = to ? *to - 1 : largest;
  TORCH_CHECK(self.is_floating_point() || (from >= least && last <= largest), "the range from ", from, " to ", last,
              " is out of bounds for ", self.dtype());
  draw_into(self, Law::integers, from, last, generator);
}

void draw_bernoulli(const Tensor& self, const IValue& probability, Source generator) {
  TORCH_CHECK(probability.isTensor() || (probability.toDouble() >= 0 && probability.toDouble() <= 1),
              "bernoulli_ expects p to be in [0, 1], but got p=", probability.toDouble());
  const Tensor given = probability.isTensor() ? probability.toTensor().to(self.device()) : Tensor();
  TORCH_CHECK(!given.defined() || computed("(p) p >= 0 && p <= 1", {given}, at::kBool).all().item().toBool(),
              "bernoulli_ expects all elements of p to be in [0, 1]");
  compute("(unit, probability) unit < probability",
          {uniform_like(self, generator), given.defined() ? IValue(given) : probability}, self);
}

void draw_exponential(const Tensor& self, double rate, Source generator) {
  TORCH_CHECK(rate > 0, "exponential_ expects lambda > 0.0, but found lambda=", rate);
  // Never 0, as it is divided by.
  compute("(unit, rate) maximum(-log1p(-unit), 6e-8) / rate", {uniform_like(self, generator), rate}, self);
}

void permute_randomly(std::int64_t count, Source generator, const Tensor& output) {
  TORCH_CHECK(count >= 0, "n must be non-negative, got ", count);
  TORCH_CHECK(count - 1 <= whole_numbers_of(output).second, "n is too large for ", output.dtype());
  using Limits = std::numeric_limits<std::int64_t>;
  at::native::resize_output(output, {count});
  output.copy_(draw_into(fresh({count}, at::kLong), Law::integers, Limits::min(), Limits::max(), generator).argsort());
}

/// For each threshold, the first position whose running sum is above it.
Tensor search_sums(const Tensor& sums, const Tensor& thresholds) {
  Tensor found = fresh(thresholds.sizes(), at::kLong).zero_();
  const std::int64_t last = sums.size(-1) - 1;
  for (auto leap = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(last))); leap > 0; leap /= 2) {
    const Tensor is_passed =
        sums.gather(-1, computed("(found, leap, last) minimum(found + leap - 1, last)", {found, leap, last}))
            .le(thresholds);
    compute("(found, is_passed, leap, last) minimum(found + is_passed * leap, last)", {found, is_passed, leap, last},
            found);
  }
  return found;
}

Tensor draw_categories(const Tensor& self, std::int64_t count, bool replaces, Source generator) {
  TORCH_CHECK(self.dim() == 1 || self.dim() == 2, "prob_dist must be 1 or 2 dim");
  TORCH_CHECK(self.is_floating_point(),
              "multinomial only supports floating-point dtypes for input, got: ", self.scalar_type());
  TORCH_CHECK(count > 0, "cannot sample n_sample <= 0 samples");
  TORCH_CHECK(replaces || count <= self.size(-1),
              "cannot sample n_sample > prob_dist.size(-1) samples without replacement");
  const Tensor weights = self.to(at::toOpMathType(self.scalar_type()));
  const Tensor are_valid = computed("(least, most) least >= 0 && most > 0 && isfinite(most)",
                                    {weights.amin(-1), weights.amax(-1)}, at::kBool);
  TORCH_CHECK(are_valid.all().item().toBool(),
              "probability tensor contains either `inf`, `nan` or element < 0, or a row of zeros");
  if (!replaces || count == 1) {
    // A race of exponential clocks.
    const Tensor times = fresh_like(weights);
    draw_exponential(times, 1, generator);
    return std::get<1>(weights.div(times).topk(count));
  }
  const Tensor sums = weights.cumsum(-1);
  at::DimVector shape(self.sizes());
  shape.back() = count;
  const Tensor units = draw_into(fresh(shape, sums.scalar_type()), Law::uniform, 0, 1, generator);
  return search_sums(sums, units.mul_(sums.narrow(-1, -1, 1)));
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
  add(
      "random_.to",
      +[](const Tensor& self, std::int64_t to, Source generator) { draw_integers(self, 0, to, generator); });
  add("random_", +[](const Tensor& self, Source generator) { draw_integers(self, 0, std::nullopt, generator); });
  add("bernoulli_.float", draw_bernoulli);
  add("bernoulli_.Tensor", draw_bernoulli);
  add("exponential_", draw_exponential);
  add("randperm.generator_out", permute_randomly);
  add("multinomial", draw_categories);
  add("native_dropout", drop_out);
});

}  // namespace
}  // namespace vk_torch
