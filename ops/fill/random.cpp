// The operations that draw random numbers.

#include "vktune/random.hpp"

#include <algorithm>
#include <cmath>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/fill/draws.hpp"
#include "ops/fill/random_problem.hpp"

namespace vktune {
namespace {

constexpr auto kLawNames = std::span(kAnyLawNames).first<3>();
constexpr auto kSampleLawNames = std::span(kAnyLawNames).subspan<3, 5>();
constexpr auto kRejectionLawNames = std::to_array<std::string_view>({"gamma", "log_gamma", "poisson", "binomial"});

/// Has all tensors lie as the target does, and that without gaps.
const View& lay_alike(Placement& placement) {
  Placed& target = placement.at("target");
  if (!target.view.is_dense()) target.require_row_major();
  for (Placed& each : placement.tensors()) {
    if (each.slot.tensor == nullptr) continue;
    each.expect(target.view.shape, each.view.dtype);
    each.require(target.view.strides);
  }
  return target.view;
}

void check_law(const RandomFill& operation) {
  const double first = to_double(operation.first);
  const double second = to_double(operation.second);
  if (operation.law == Law::normal ? second < 0 : second < first)
    fail<InputError>("the parameters {} and {} leave nothing to draw", first, second);
  if (operation.law != Law::uniform) return;
  const DType dtype = operation.output.dtype;
  const auto holds = [](DType type, double value) { return std::isfinite(to_double(cast(type, value))); };
  if (!holds(dtype, first) || !holds(dtype, second) || !holds(arithmetic_type(dtype), second - first))
    fail<InputError>("the range from {} to {} is out of bounds for {}", first, second, to_string(dtype));
}

/// The next float of the dtype upwards, from one that it holds.
double float_above(DType dtype, double value) {
  if (value == 0) return to_double(from_bits(dtype, 1));
  const std::uint64_t bits = to_bits(dtype, value);
  return to_double(from_bits(dtype, value > 0 ? bits + 1 : bits - 1));
}

/// The least and the largest float that a uniform draw may give. They are in its range whether they are compared with
/// its ends as given, or as rounded to the dtype. A range that has no such float gives its rounded start.
std::pair<double, double> floats_within(const RandomFill& operation) {
  const DType dtype = operation.output.dtype;
  const double start = to_double(cast(dtype, to_double(operation.first)));
  const double end = to_double(cast(dtype, to_double(operation.second)));
  const double least = start < to_double(operation.first) ? float_above(dtype, start) : start;
  const double most = -float_above(dtype, -end);
  return least <= most ? std::pair(least, most) : std::pair(start, start);
}

/// The least normal number of a floating dtype, and the largest number.
std::pair<double, double> float_limits(DType dtype) {
  const std::uint64_t infinity = to_bits(dtype, std::numeric_limits<double>::infinity());
  return {to_double(from_bits(dtype, infinity & (0 - infinity))), to_double(from_bits(dtype, infinity - 1))};
}

/// The largest number that a dtype holds; for an integer, the largest f32 that it holds.
double longest_wait(DType dtype) {
  if (is_floating(dtype)) return float_limits(dtype).second;
  if (dtype == DType::boolean) return 1;
  const int digits = static_cast<int>(row_of(dtype).bits) - (row_of(dtype).kind == NumberKind::signed_integer ? 1 : 0);
  return std::floor(std::ldexp(1 - 0x1p-24, digits));
}

LawArguments arguments_of(const RandomSample& sample) {
  const auto require = [&](bool holds) {
    if (!holds) fail<InputError>("this law cannot have the parameters {} and {}", sample.first, sample.second);
  };
  LawArguments arguments{.first = sample.first, .second = sample.second, .draw = sample.draw};
  const DType dtype = sample.output.dtype;
  if (sample.law == SampleLaw::bernoulli) {
    require(sample.probabilities || (sample.first >= 0 && sample.first <= 1));
  } else if (sample.law == SampleLaw::exponential) {
    require(sample.first > 0);
    arguments.second = 1 / sample.first;
    // Never 0, as it is divided by: no less than the least step of the draw, nor than the least f16.
    arguments.least = std::max((dtype == DType::f64 ? 0x1p-53 : 0x1p-24) / sample.first,
                               dtype == DType::f16 && std::isfinite(sample.first) ? 0x1p-24 : 0);
  } else if (sample.law == SampleLaw::geometric) {
    require(sample.first > 0 && sample.first < 1);
    arguments.second = -1 / std::log1p(-sample.first);
    arguments.most = longest_wait(dtype);
  } else {
    require(sample.second > 0);
  }
  return arguments;
}

}  // namespace

template <>
struct Described<RandomFill> final : OperationOn<RandomFill> {
  static constexpr const char* kName = "random_fill";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("law", op().law, kLawNames);
    description.argument("first", op().first);
    description.argument("second", op().second);
    description.draws({.seed = &op().draw.seed, .offset = &op().draw.offset});
    description.writes({"output", "target"}, op().output);
  }

  Call call(Placement& placement) const override {
    return random_call(static_cast<AnyLaw>(op().law), {.target = lay_alike(placement)});
  }

  void set_scalars(Scalars& scalars) const override {
    check_law(op());
    LawArguments arguments{.first = op().first, .second = op().second, .draw = op().draw};
    if (op().law == Law::uniform) std::tie(arguments.least, arguments.most) = floats_within(op());
    arguments.add_to(scalars, static_cast<AnyLaw>(op().law));
  }
};

template <>
struct Described<RandomSample> final : OperationOn<RandomSample> {
  static constexpr const char* kName = "random_sample";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("law", op().law, kSampleLawNames);
    description.argument("first", op().first);
    description.argument("second", op().second);
    description.depends_on(has_long_waits());
    description.draws({.seed = &op().draw.seed, .offset = &op().draw.offset});
    description.reads({"probabilities", "source"}, op().probabilities);
    description.writes({"output", "target"}, op().output);
  }

  Call call(Placement& placement) const override {
    if (op().probabilities && op().law != SampleLaw::bernoulli) fail<InputError>("only bernoulli has probabilities");
    RandomViews views{.target = lay_alike(placement)};
    if (op().probabilities) views.source = placement.at("source").view;
    return random_call(law(), views, has_long_waits() && placement.device().features.float64);
  }

  void set_scalars(Scalars& scalars) const override { arguments_of(op()).add_to(scalars, law()); }

 private:
  AnyLaw law() const { return static_cast<AnyLaw>(kLawNames.size() + static_cast<std::size_t>(op().law)); }

  /// In f32, those would skip integers.
  bool has_long_waits() const {
    return op().law == SampleLaw::geometric && op().first < 1e-3 && size_of(op().output.dtype) >= 4;
  }
};

template <>
struct Described<RandomDrop> final : OperationOn<RandomDrop> {
  static constexpr const char* kName = "random_drop";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.reads({"input", "source"}, op().input);
    description.writes({"output", "target"}, op().output);
    description.writes({"kept"}, op().kept);
  }

  Call call(Placement& placement) const override {
    const View view = placement.at("source").view;
    if (!is_floating(view.dtype)) fail<InputError>("input must have a floating dtype, not {}", to_string(view.dtype));
    placement.at("target").expect(view.shape, view.dtype);
    placement.at("kept").expect(view.shape, DType::boolean);
    const auto lies_alike = [&](const Placed& each) { return each.view.has_layout_of(view); };
    if (!view.is_dense() || !std::ranges::all_of(placement.tensors(), lies_alike))
      std::ranges::for_each(placement.tensors(), &Placed::require_row_major);
    return random_call(AnyLaw::dropout, {.target = placement.at("target").view,
                                         .source = placement.at("source").view,
                                         .kept = placement.at("kept").view});
  }

  void set_scalars(Scalars& scalars) const override {
    const LawArguments arguments{.second = op().probability < 1 ? 1 / (1 - op().probability) : 0,
                                 .drop_below = drop_threshold(op().probability),
                                 .draw = op().draw};
    arguments.add_to(scalars, AnyLaw::dropout);
  }
};

template <>
struct Described<RejectionSample> final : OperationOn<RejectionSample> {
  static constexpr const char* kName = "rejection_sample";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("law", op().law, kRejectionLawNames);
    description.draws({.seed = &op().draw.seed, .offset = &op().draw.offset});
    description.reads({"first"}, op().first);
    description.reads({"second"}, op().second);
    description.writes({"output", "target"}, op().output);
  }

  Call call(Placement& placement) const override {
    if (op().second.has_value() != (op().law == RejectionLaw::binomial))
      fail<InputError>("binomial has a second parameter, and no other law does");
    for (const Placed& each : placement.tensors()) {
      if (!is_floating(each.view.dtype))
        fail<InputError>("{} must have a floating dtype, not {}", each.slot.label(), to_string(each.view.dtype));
    }
    const View& target = lay_alike(placement);
    const bool is_gamma = op().law == RejectionLaw::gamma;
    const DType real =
        op().law >= RejectionLaw::poisson ? DType::f64 : arithmetic_type(is_gamma ? target.dtype : op().first.dtype);
    if ((real == DType::f64 || !is_gamma) && !placement.device().features.float64)
      fail<InputError>("this law needs a device with float64");
    Call call = placement.untuned_call("random/rejection");
    call.watchdog_flops = (real == DType::f64 ? 64 : 1) * 1000 * static_cast<double>(target.elements());
    call.variables.insert(
        call.variables.end(),
        {{"count", target.elements()}, {"WIDE", needs_wide_offsets(call)}, {"USES_SPECIAL_FUNCTIONS", !is_gamma}});
    declare_choice(call, "LAW", op().law, kRejectionLawNames);
    declare_types(call, real);
    return call;
  }

  void set_scalars(Scalars& scalars) const override {
    const auto [least, most] = float_limits(op().output.dtype);
    scalars.add("least", op().law == RejectionLaw::gamma ? least : -most / 4);
    add_draws(scalars, {&op().draw, 1});
  }
};

template struct detail::Entry<RandomFill>;
template struct detail::Entry<RandomSample>;
template struct detail::Entry<RandomDrop>;
template struct detail::Entry<RejectionSample>;

void register_random(Registry& registry) {
  registry.families.push_back(random_family());
  registry.nodes.insert(registry.nodes.end(),
                        {node_of<RandomFill>("random"), node_of<RandomSample>(), node_of<RejectionSample>()});
}

}  // namespace vktune
