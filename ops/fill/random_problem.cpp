#include "ops/fill/random_problem.hpp"

#include <cmath>
#include <numbers>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/fill/draws.hpp"

namespace vktune {
namespace {

// The arguments of a problem's law.
constexpr double kFirst = 0.25;
constexpr double kSecond = 1.5;
constexpr std::int64_t kMost = 100;

class RandomProblem final : public Problem {
 public:
  RandomProblem(AnyLaw law, std::int64_t elements, DType dtype) : law_(law), elements_(elements), dtype_(dtype) {
    const bool counts = law == AnyLaw::integers || law == AnyLaw::bernoulli || law == AnyLaw::geometric;
    if (!counts && !is_floating(dtype)) fail<InputError>("this law needs a floating output, not {}", to_string(dtype));
  }

  std::string_view family() const override { return "random"; }
  DType dtype() const override { return dtype_; }
  std::vector<Field> fields() const override {
    return {choice_field("law", law_, kAnyLawNames), {"elements", elements_}};
  }

  double flops() const override { return static_cast<double>(elements_); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const RandomProblem*>(&other);
    if (theirs == nullptr || !is_as_wide_as(other) || drops() != theirs->drops()) return std::nullopt;
    return doublings(elements_, theirs->elements_) + dtype_distance(other) + (law_ == theirs->law_ ? 0 : 1);
  }

  Call dense_call() const override { return dense_call_into(dtype_); }
  Call reference_call() const override { return dense_call_into(expected_dtype(dtype_)); }

  Call call(const RandomViews& views, bool is_fine) const {
    constexpr double kCost = 64;  // of an element, and of an f64 operation, in f32 ones
    const bool is_double = is_fine || dtype_ == DType::f64;
    Call call{.problem = shared_from_this(), .watchdog_flops = (is_double ? kCost : 1) * kCost * flops()};
    const auto add = [&](const std::string& name, const View& view) {
      add_tensor(call, view.operand(name, name != "source"));
      call.macros.emplace_back("ALIGN_" + uppercase(name),
                               std::to_string(common_alignment({static_cast<std::int64_t>(view.address)})));
    };
    add("target", views.target);
    add("source", views.source);
    add("kept", views.kept);
    call.variables.insert(call.variables.end(), {{"elements", elements_}, {"WIDE", needs_wide_offsets(call)}});
    declare_choice(call, "LAW", law_, kAnyLawNames);
    const DType real = is_double ? DType::f64 : DType::f32;
    declare_types(call, law_ == AnyLaw::integers ? DType::i64 : real);
    return call;
  }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    const auto at = static_cast<std::int64_t>(element);
    const double wait = -kSecond * std::log1p(-unit(at));
    const double is_kept = philox_word(kSampleDraw, at) >> 31U;
    const double half_step = dtype_ == DType::f64 ? 0x1p-54 : 0x1p-25;
    switch (law_) {
      case AnyLaw::uniform:
        return kFirst + (unit(at) * (kSecond - kFirst));
      case AnyLaw::normal:
        return normal(at);
      case AnyLaw::integers:
        return to_double(cast(dtype_, static_cast<std::int64_t>(bits(at) % (kMost + 1))));
      case AnyLaw::bernoulli:
        return unit(at) < kFirst ? 1 : 0;
      case AnyLaw::exponential:
        return wait;
      case AnyLaw::cauchy:
        return kFirst + (kSecond * std::tan(std::numbers::pi * (unit(at) - 0.5 + half_step)));
      case AnyLaw::log_normal:
        return std::exp(normal(at));
      case AnyLaw::geometric:
        return dtype_ == DType::boolean ? 1 : std::floor(wait) + 1;
      default:
        return operand == 0 ? is_kept * kSecond * input(1, element) : is_kept;
    }
  }
  double host_flops(std::size_t /*operand*/) const override { return 500; }

  Tolerance tolerance(std::size_t operand, DType stored) const override {
    if (law_ == AnyLaw::geometric) return {.absolute = 2};  // a wait may round across an integer
    if (operand > 0 || law_ == AnyLaw::integers || law_ == AnyLaw::bernoulli) return {};
    const double error = dtype_ == DType::f64 ? 1e-8 : 1e-5;
    return {.absolute = error, .relative = error + storage_roundoff(stored)};
  }

 private:
  bool drops() const { return law_ == AnyLaw::dropout; }

  static std::uint64_t bits(std::int64_t element) {
    return (std::uint64_t{philox_word(kSampleDraw, element)} << 32U) | philox_word(kSampleDraw, element, /*part=*/1);
  }

  double unit(std::int64_t element) const {
    const int digits = dtype_ == DType::f64 ? 53 : 24;
    return std::ldexp(static_cast<double>(bits(element) >> (64 - digits)), -digits);
  }

  double normal(std::int64_t element) const {
    const std::int64_t even = element / 2 * 2;
    const double angle = 2 * std::numbers::pi * unit(even + 1);
    const double radius = std::sqrt(-2 * std::log1p(-unit(even)));
    return kFirst + (kSecond * radius * (element == even ? std::cos(angle) : std::sin(angle)));
  }

  Call dense_call_into(DType output) const {
    RandomViews views{.target = View::dense(output, {elements_})};
    if (drops()) {
      views.source = View::dense(dtype_, {elements_});
      views.kept = View::dense(DType::boolean, {elements_});
    }
    Call dense = call(views, /*is_fine=*/false);
    LawArguments arguments{
        .first = kFirst, .second = kSecond, .most = kMost, .drop_below = drop_threshold(0.5), .draw = kSampleDraw};
    if (law_ == AnyLaw::integers) std::tie(arguments.first, arguments.second) = std::pair(std::int64_t{0}, kMost);
    Scalars scalars{.defaults = {}, .named = {}};
    arguments.add_to(scalars, law_);
    dense.scalars.assign(scalars.named.begin(), scalars.named.end());
    return dense;
  }

  AnyLaw law_;
  std::int64_t elements_;
  DType dtype_;
};

ProblemPtr parse_random(const FieldReader& fields, DType dtype) {
  const auto law = static_cast<AnyLaw>(fields.choice("law", {kAnyLawNames.begin(), kAnyLawNames.end()}, "uniform"));
  return std::make_shared<RandomProblem>(law, count_elements({fields.integer("elements", 1)}), dtype);
}

}  // namespace

void LawArguments::add_to(Scalars& scalars, AnyLaw law) const {
  scalars.add("first", first);
  scalars.add("second", second);
  if (law == AnyLaw::integers) {
    const std::uint64_t range = to_bits(DType::i64, second) - to_bits(DType::i64, first) + 1;
    scalars.add("range_reciprocal", static_cast<std::int64_t>(range == 0 ? 0 : ~std::uint64_t{0} / range));
  } else {
    scalars.add("least", least);
    scalars.add("most", most);
    scalars.add("drop_below", drop_below);
  }
  add_draws(scalars, {&draw, 1});
}

Call random_call(AnyLaw law, const RandomViews& views, bool is_fine) {
  return std::make_shared<RandomProblem>(law, views.target.elements(), views.target.dtype)->call(views, is_fine);
}

Family random_family() {
  return {.name = "random", .keys = {"law", "elements"}, .parse = parse_random};
}

}  // namespace vktune
