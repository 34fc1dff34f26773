// The laws that are drawn by rejection, in f64. Each round proposes for all elements, and then waits for the device to
// learn whether any still lacks a sample. The number of rounds grows with the logarithm of the size.

#include <ATen/Dispatch.h>
#include <ATen/ExpandUtils.h>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/device/generator.hpp"
#include "torch_ops/operators/random.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

using vktune::Law;

/// Below this mean a count is drawn by inversion. The hats of the rejection hold from it on.
constexpr double kLeastRejectedMean = 10;

/// Fills `samples` where `is_pending`. `propose` gives candidates, and the logarithms of their chances to be kept.
/// A chance of NaN keeps its candidate, so that bad parameters cannot make the rounds endless.
/// The rounds have a generator of their own, as their number differs among the replays of a capture.
void draw_until_kept(const Tensor& samples, const Tensor& is_pending,
                     std::function<std::pair<Tensor, Tensor>(Source)> propose, Source generator) {
  now_or_in_replays([samples, is_pending, propose = std::move(propose), draw = next_draw(generator)] {
    at::Generator own = new_generator(samples.device().index());
    own.set_current_seed(seed_from(replayed_draw(draw)));
    while (is_pending.any().item<bool>()) {
      const auto [candidates, log_chances] = propose(own);
      compute(
          "(sample, is_pending, candidate, log_chance, unit) is_pending ? candidate : sample,"
          "is_pending && log1p(-unit) > log_chance",
          {samples, is_pending, candidates, log_chances, standard_like(samples, Law::uniform, own)},
          {samples, is_pending});
    }
  });
}

/// By Marsaglia and Tsang's method. These are logarithms, as samples of a small shape underflow even in f64.
Tensor draw_log_gamma(const Tensor& shape, Source generator) {
  // `rest` is exp(u) - 1 - u, which would cancel for a small u.
  constexpr const char* kProposal =
      "(a, noise) d = (a < 1 ? a + 1 : a) - 1 / 3; step = noise / (3 * sqrt(d)); u = 3 * log1p(step);"
      "rest = abs(u) >= 0.02 ? expm1(u) - u :"
      "u * u * (0.5 + u * (1 / 6 + u * (1 / 24 + u * (1 / 120 + u * (1 / 720 + u * (1 / 5040 + u / 40320))))));"
      "log(d) + u, step <= -1 ? -inf : 0.5 * noise * noise - d * rest";
  const Tensor a = in_doubles(shape);
  const Tensor samples = fresh_like(a).fill_(std::numeric_limits<double>::quiet_NaN());
  const auto propose = [a = a.tensor_data()](Source own) {
    std::pair proposal(fresh_like(a), fresh_like(a));
    compute(kProposal, {a, standard_like(a, Law::normal, own)}, {proposal.first, proposal.second});
    return proposal;
  };
  draw_until_kept(samples, a.ge(0), propose, generator);
  return computed("(sample, a, unit) a == 0 ? -1e300 : a < 1 ? maximum(sample + log1p(-unit) / a, -1e300) : sample",
                  {samples, a, standard_like(a, Law::uniform, generator)});
}

/// The least normal number, and the largest below 1.
std::pair<double, double> open_unit_interval(at::ScalarType type) {
  return AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, type, "open_unit_interval", [] {
    using Limits = std::numeric_limits<scalar_t>;
    return std::pair(static_cast<double>(Limits::min()), 1 - (static_cast<double>(Limits::epsilon()) / 2));
  });
}

Tensor draw_gamma(const Tensor& self, Source generator) {
  require_floats("_standard_gamma", self);
  return computed("(sample, least) maximum(exp(sample), least)",
                  {draw_log_gamma(self, generator), open_unit_interval(self.scalar_type()).first}, self.scalar_type());
}

Tensor draw_dirichlet(const Tensor& self, Source generator) {
  require_floats("_sample_dirichlet", self);
  const auto [least, most] = open_unit_interval(self.scalar_type());
  return computed("(share, least, most) clamp(share, least, most)",
                  {draw_log_gamma(self, generator).softmax(-1), least, most}, self.scalar_type());
}

/// For a law whose mass at k + 1 is (gain - k * loss) / (k + 1) times that at k. Its mean must be so small that 48
/// steps leave less than a rounding.
Tensor draw_by_inversion(const Tensor& mass_at_zero, const Tensor& gain, const IValue& loss, Source generator) {
  constexpr int kSteps = 16;
  static const std::string kWalk =
      c10::str("(count, r0, m0, gain, loss, k)",
               unrolled("r@ = r# - m#; m@ = m# * maximum(gain - (k + #) * loss, 0) / (k + @);", kSteps), "count",
               unrolled(" + (r@ >= 0 && m@ > 0)", kSteps), ", r", kSteps, ", m", kSteps);
  Tensor count = fresh_like(gain).zero_();
  const Tensor rest = standard_like(gain, Law::uniform, generator);
  const Tensor mass = mass_at_zero.clone();
  for (int k = 0; k < 3 * kSteps; k += kSteps) compute(kWalk, {count, rest, mass, gain, loss, k}, {count, rest, mass});
  return count;
}

/// Hörmann's transformed rejection, where the mean is not small. `hat` is a formula of the mean and of `parameter`. It
/// gives the hat's centre, its two widths, and the logarithm of its height in the units of `log_mass`.
void draw_under_hat(const Tensor& samples, const Tensor& mean, const IValue& parameter, const char* hat,
                    const std::function<Tensor(const Tensor&)>& log_mass, Source generator) {
  const Tensor centre = fresh_like(mean);
  const Tensor a = fresh_like(mean);
  const Tensor b = fresh_like(mean);
  const Tensor log_height = fresh_like(mean);
  compute(hat, {mean, parameter}, {centre, a, b, log_height});
  const auto propose = [centre, a, b, log_height, log_mass](Source own) {
    const Tensor unit = standard_like(centre, Law::uniform, own);
    const Tensor count = computed(
        "(unit, centre, a, b) u = unit - 0.5; floor((2 * a / (0.5 - abs(u)) + b) * u + centre)", {unit, centre, a, b});
    // A count outside the law's range has a mass of NaN or 0.
    return std::pair(count, computed("(count, mass, unit, a, b, height) count < 0 || isnan(mass) ? -inf :"
                                     "mass - height + log(a / square(0.5 - abs(unit - 0.5)) + b)",
                                     {count, log_mass(count), unit, a, b, log_height}));
  };
  // From 1e36 on, the whole law lies within a rounding of its mean.
  const Tensor is_pending = fresh_like(mean, at::kBool);
  compute("(sample, mean, least) mean < least ? sample : mean, mean >= least && mean < 1e36",
          {samples, mean, kLeastRejectedMean}, {samples, is_pending});
  draw_until_kept(samples, is_pending, propose, generator);
}

Tensor log_poisson_mass(const Tensor& count, const Tensor& rate) {
  return computed("(count, rate) log_poisson_mass(count, rate)", {count, rate});
}

Tensor draw_poisson(const Tensor& self, Source generator) {
  require_floats("poisson", self);
  const Tensor rate = in_doubles(self);
  require_all(rate.ge(0), "invalid Poisson rate, expected rate to be non-negative");
  const Tensor samples = draw_by_inversion(computed("(rate) exp(-rate)", {rate}), rate, 0, generator);
  draw_under_hat(
      samples, rate, 0,
      "(mean, unused) b = 0.931 + 2.53 * sqrt(mean);"
      "mean + 0.43, 0.02483 * b - 0.059, b, log(1.1239 + 1.1328 / (b - 3.4))",
      [rate = rate.tensor_data()](const Tensor& count) { return log_poisson_mass(count, rate); }, generator);
  return samples.to(self.scalar_type());
}

/// It counts the rarer outcome. The mass of a count is in proportion to Poisson's for it, times that for the rest.
Tensor draw_binomial(const Tensor& count, const Tensor& probability, Source generator) {
  TORCH_CHECK_VALUE(count.is_floating_point(),
                    "binomial only supports floating-point dtypes for count, got: ", count.scalar_type());
  TORCH_CHECK_VALUE(probability.is_floating_point(),
                    "binomial only supports floating-point dtypes for prob, got: ", probability.scalar_type());
  TORCH_CHECK(count.scalar_type() == probability.scalar_type(), "Found dtype ", probability.scalar_type(),
              " but expected ", count.scalar_type());
  const Tensor trials = fresh(at::infer_size_dimvector(count.sizes(), probability.sizes()), at::kDouble);
  const Tensor p = fresh_like(trials);
  compute("(count, p) maximum(floor(count), 0), maximum(minimum(p, 1 - p), 0)", {in_doubles(count), probability},
          {trials, p});
  const Tensor mean = trials.mul(p);
  const Tensor other_mean = trials.sub(mean);
  const Tensor odds = computed("(p) p / (1 - p)", {p});
  const Tensor samples =
      draw_by_inversion(computed("(n, p) exp(n * log1p(-p))", {trials, p}), trials.mul(odds), odds, generator);
  const auto log_mass = [mean, other_mean, trials](const Tensor& k) {
    return computed("(own, other, k, n) k > n ? -inf : own + other",
                    {log_poisson_mass(k, mean), log_poisson_mass(trials.sub(k), other_mean), k, trials});
  };
  const Tensor at_mode = log_mass(mean.add(p).floor_());
  draw_under_hat(
      samples, mean, p,
      "(mean, p) spread = sqrt(mean * (1 - p)); b = 1.15 + 2.53 * spread;"
      "mean + 0.5, 0.0248 * b + 0.01 * p - 0.0873, b, log((2.83 + 5.1 / b) * spread)",
      [log_mass, at_mode](const Tensor& k) { return log_mass(k).sub_(at_mode); }, generator);
  return computed("(rare, n, p) n == 0 || p <= 0 ? 0 : p >= 1 ? n : p > 0.5 ? n - rare : rare",
                  {samples, trials, probability}, count.scalar_type());
}

const AtStart kRejectionSampling([] {
  add("_standard_gamma", draw_gamma);
  add("_sample_dirichlet", draw_dirichlet);
  add("poisson", draw_poisson);
  add("binomial", draw_binomial);
});

}  // namespace
}  // namespace vk_torch
