#include "ops/reduce/reduce_call.hpp"
#include "ops/reduce/reduce_shapes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

// A group norm is [N, G, C / G, HW], or in channels-last [N, HW, G, C / G].
constexpr AxisSet kGroupAxes = 0b1100;
constexpr AxisSet kGroupChannels = 0b0110;
constexpr AxisSet kLastGroupAxes = 0b1010;
constexpr AxisSet kLastGroupChannels = 0b1100;

ReduceLayout dense_layout(const Kind& kind, const Sizes& shape, AxisSet reduced, DType dtype) {
  ReduceLayout layout{
      .kind = &kind,
      .shape = shape,
      .strides = dense_strides(shape),
      .reduced = reduced,
      .parameters = parameter_axes(kind, reduced, reduced == kGroupAxes ? kGroupChannels : kLastGroupChannels)};
  layout.operands[kX] = {.dtype = dtype};
  return layout;
}

/// The dtypes that PyTorch has there.
DType usual_dtype(const Kind& kind, Slot slot, DType input) {
  const DType real = is_floating(input) ? input : DType::f32;
  if (slot == kX) return input;
  if (kind.form == Form::normalize) {
    const bool is_statistic = extent_of(kind, slot) == Extent::row ||
                              (kind.affine == Affine::kept && extent_of(kind, slot) == Extent::parameter);
    return is_statistic ? arithmetic_type(real) : real;
  }
  if ((slot == kSecond ? kind.second : kind.first) == "a.at") return DType::i64;
  if (kind.integers == Integers::test) return DType::boolean;
  if (kind.integers == Integers::bits || (kind.integers == Integers::widen && !is_floating(input))) return DType::i64;
  return kind.integers == Integers::keep ? input : real;
}

Distribution distribution(Sample sample, DType dtype, std::int64_t count) {
  const auto length = static_cast<float>(count);
  const float radius = is_floating(dtype) ? 1 : 64;
  switch (sample) {
    case Sample::near_one:  // ones, and a few of 1.5 and 0.5, or for integers of 2
      return {.centre = is_floating(dtype) ? 1.0F : 2.0F,
              .radius = 0.5,
              .share = 1 - std::min(8 / length, 1.0F),
              .level = 1};
    case Sample::nearly_all_zero:
      return {.radius = radius, .share = 1 - (1.5F / length)};
    case Sample::nearly_none_zero:
      return {.centre = 2, .share = 0.7F / length};
    default:
      return {.radius = radius, .share = dtype == DType::boolean ? 0.5F : 0};
  }
}

class ReduceProblem final : public Problem {
 public:
  explicit ReduceProblem(ReduceLayout layout) : layout_(std::move(layout)) {
    for (std::size_t i = 0; i < kRunningMean; ++i) {
      const auto slot = static_cast<Slot>(i);
      const bool is_unusual = kind().affine == Affine::reduced && !kind().is_centred() &&
                              (slot == kBias || (slot == kSecond && kind().is_backward));
      if (takes(kind(), slot) && !is_unusual) layout_.operands.at(i) = {.dtype = usual_dtype(kind(), slot, dtype())};
    }
  }

  std::string_view family() const override { return "reduce"; }
  DType dtype() const override { return layout_.operands[kX]->dtype; }

  std::vector<Field> fields() const override {
    Sizes axes;
    for (std::size_t i = 0; i < layout_.shape.size(); ++i) {
      if (layout_.reduced[i]) axes.push_back(static_cast<std::int64_t>(i));
    }
    return {{.name = "kind", .value = std::string(kind().name)},
            {.name = "pass", .value = kind().is_backward ? "backward" : "forward", .is_default = !kind().is_backward},
            {.name = "shape", .value = layout_.shape},
            {.name = "axes", .value = axes}};
  }

  double bytes() const override {
    double total = 0;
    for (std::size_t i = 0; i < kSlots; ++i) {
      const auto elements = static_cast<double>(layout_.count(extent_of(kind(), static_cast<Slot>(i))));
      if (const auto& operand = layout_.operands.at(i))
        total += elements * static_cast<double>(size_of(operand->dtype));
    }
    return total;
  }

  double flops() const override {
    return (kind().form == Form::reduce ? 2 : 8) * static_cast<double>(layout_.count(Extent::element));
  }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const ReduceProblem*>(&other);
    if (theirs == nullptr || !is_as_wide_as(other) || theirs->kind().form != kind().form ||
        theirs->kind().is_backward != kind().is_backward || theirs->is_columnar() != is_columnar()) {
      return std::nullopt;
    }
    // A row's length decides the kernel, and the number of rows only how far it is split.
    const double sizes = (2 * doublings(count(), theirs->count())) +
                         doublings(layout_.count(Extent::row), theirs->layout_.count(Extent::row)) +
                         (doublings(layout_.shape.back(), theirs->layout_.shape.back()) / 2);
    return sizes + (&kind() == &theirs->kind() && dtype() == other.dtype() ? 0 : 1) +
           (kind().affine == theirs->kind().affine ? 0 : 2);
  }

  Call dense_call() const override { return call(layout_); }

  Call reference_call() const override {
    ReduceLayout layout = layout_;
    for (auto& output : std::span(layout.operands).subspan(kY)) {
      if (output) output->dtype = expected_dtype(output->dtype);
    }
    return call(layout);
  }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    const auto index = static_cast<std::int64_t>(element);
    const Extent extent = extent_of(kind(), static_cast<Slot>(operand));
    if (extent == Extent::parameter) return host_gradient(operand == kFirst, index, input);
    const std::int64_t row = extent == Extent::row ? index : index_on(~layout_.reduced, index);
    const std::int64_t at = extent == Extent::row ? 0 : index_on(layout_.reduced, index);
    HostRow values{.mean = read(input, kMean, row, 0),
                   .rstd = read(input, kRstd, row, 1),
                   .parameter = kind().parameter,
                   .at = static_cast<std::size_t>(at),
                   .has_floats = is_floating(dtype())};
    for (std::int64_t i = 0; i < (kind().form == Form::scan ? at + 1 : count()); ++i) {
      const std::int64_t position = element_at(layout_.reduced, i, row);
      values.x.push_back(read(input, kX, position, 0));
      values.dy.push_back(read(input, kDy, position, 0));
      values.weight.push_back(read(input, kWeight, index_on(layout_.parameters, position), 1));
      values.bias.push_back(read(input, kBias, index_on(layout_.parameters, position), 0));
    }
    const HostResults results = kind().host(values);
    if (operand == kSecond) return results.second;
    return operand == kY && kind().form == Form::normalize ? results.y : results.first;
  }

  double host_flops(std::size_t operand) const override { return 4 * static_cast<double>(terms(operand)); }

  ProblemPtr miniature() const override {
    constexpr std::int64_t kMostTerms = 8192;
    if (std::max(terms(kFirst), terms(kY)) <= kMostTerms) return nullptr;
    Sizes shape = layout_.shape;
    while (count_elements(shape) > kMostTerms) {
      std::int64_t& largest = *std::ranges::max_element(shape);
      largest = ceil_div<std::int64_t>(largest, 2);
    }
    return std::make_shared<ReduceProblem>(dense_layout(kind(), shape, layout_.reduced, dtype()));
  }

  /// docs/reductions.md derives these.
  Tolerance tolerance(std::size_t operand, DType stored) const override {
    if (!is_floating(stored) || kind().integers == Integers::keep)
      return {.absolute = std::numeric_limits<float>::min()};
    const double rounding = 128 * (stored == DType::f64 ? 0x1p-53 : 0x1p-24);
    const auto length = static_cast<double>(terms(operand));
    const bool is_gradient = extent_of(kind(), static_cast<Slot>(operand)) == Extent::parameter;
    const double subnormal = stored == DType::f16 ? 0x1p-24 : 0;
    return {.absolute = (rounding * std::pow(length, is_gradient ? 0.5 : kind().growth)) + subnormal,
            .relative = rounding + storage_roundoff(stored)};
  }

  Outliers outliers() const override {
    if (!is_floating(dtype()) || kind().sample != Sample::uniform) return {};
    return {.operands = {kind().is_backward ? kDy : kX}, .size = outlier_size(dtype())};
  }

 private:
  const Kind& kind() const { return *layout_.kind; }
  std::int64_t count() const { return layout_.count(layout_.reduced); }
  bool is_columnar() const { return !layout_.reduced[layout_.shape.size() - 1]; }

  /// How many elements one result of an output depends on.
  std::int64_t terms(std::size_t slot) const {
    return extent_of(kind(), static_cast<Slot>(slot)) == Extent::parameter && kind().affine != Affine::none
               ? layout_.count(~layout_.parameters)
               : count();
  }

  Call call(const ReduceLayout& layout) const {
    Call result = reduce_call(layout, shared_from_this());
    result.operands[kX].distribution = distribution(kind().sample, dtype(), count());
    result.operands[kMean].distribution = {.radius = 0.25};
    result.operands[kRstd].distribution = {.centre = 1.5, .radius = 0.5};
    return result;
  }

  double read(const InputReader& input, Slot slot, std::int64_t index, double absent) const {
    return layout_.operands.at(slot) ? input(slot, static_cast<std::uint64_t>(index)) : absent;
  }

  /// An element's row-major position on some of the axes.
  std::int64_t index_on(AxisSet axes, std::int64_t element) const {
    std::int64_t index = 0;
    for (std::size_t i = 0; i < layout_.shape.size(); ++i) {
      if (axes[i]) index = (index * layout_.shape[i]) + (element / layout_.strides[i] % layout_.shape[i]);
    }
    return index;
  }

  /// The element at one position on `axes`, and another on the rest.
  std::int64_t element_at(AxisSet axes, std::int64_t on_axes, std::int64_t on_rest) const {
    std::int64_t element = 0;
    for (std::size_t i = layout_.shape.size(); i-- > 0;) {
      std::int64_t& index = axes[i] ? on_axes : on_rest;
      element += std::exchange(index, index / layout_.shape[i]) % layout_.shape[i] * layout_.strides[i];
    }
    return element;
  }

  double host_gradient(bool of_weight, std::int64_t parameter, const InputReader& input) const {
    long double sum = 0;
    for (std::int64_t i = 0; i < terms(kFirst); ++i) {
      const std::int64_t element = element_at(layout_.parameters, parameter, i);
      const std::int64_t row = index_on(~layout_.reduced, element);
      const double normalised = (read(input, kX, element, 0) - read(input, kMean, row, 0)) * read(input, kRstd, row, 1);
      sum += read(input, kDy, element, 0) * (of_weight ? normalised : 1);
    }
    return static_cast<double>(sum);
  }

  ReduceLayout layout_;
};

ProblemPtr group_norm_problem(const ReduceLayout& layout) {
  const AxisSet kept = ~layout.reduced;
  const std::int64_t batch = layout.count(kept & ~layout.parameters);
  const std::int64_t groups = layout.count(kept & layout.parameters);
  const std::int64_t channels = layout.count(layout.reduced & layout.parameters);
  const std::int64_t pixels = layout.count(layout.reduced & ~layout.parameters);
  bool is_channels_last = false;
  for (std::size_t i = 0; i < layout.shape.size(); ++i) {
    is_channels_last =
        is_channels_last || (layout.parameters[i] && layout.shape[i] > 1 && layout.strides[i] == 1 && pixels > 1);
  }
  const Sizes shape =
      is_channels_last ? Sizes{batch, pixels, groups, channels} : Sizes{batch, groups, channels, pixels};
  return std::make_shared<ReduceProblem>(
      dense_layout(*layout.kind, shape, is_channels_last ? kLastGroupAxes : kGroupAxes, layout.operands[kX]->dtype));
}

AxisSet default_axes(const Kind& kind, std::size_t rank) {
  if (kind.affine == Affine::channels) return kGroupAxes;
  const AxisSet all = ~AxisSet() >> (kMaxRank - rank);
  if (kind.affine == Affine::kept) return all & ~AxisSet(0b10);
  return kind.form == Form::reduce ? all : AxisSet().set(rank - 1);
}

ProblemPtr parse_reduce(const FieldReader& fields, DType dtype) {
  const bool is_backward = fields.choice("pass", {"forward", "backward"}, "forward") == 1;
  const Kind& kind = find_kind(fields.text("kind"), is_backward, std::array{Form::reduce, Form::normalize, Form::scan});
  const Sizes shape = fields.integers("shape", 1);
  if (shape.empty()) fail<InputError>("'shape' is empty");
  count_elements(shape);
  const AxisSet reduced =
      fields.find("axes") == nullptr
          ? default_axes(kind, shape.size())
          : axis_set(fields.integers("axes", std::numeric_limits<std::int64_t>::min()), shape.size());
  if (reduced.none()) fail<InputError>("'axes' is empty");
  if (kind.form == Form::scan && reduced.count() > 1)
    fail<InputError>("{} runs along one axis, not {}", kind.name, reduced.count());
  if (kind.form == Form::normalize && !is_floating(dtype))
    fail<InputError>("{} needs a floating dtype, not {}", kind.name, to_string(dtype));
  if (kind.affine == Affine::channels && (shape.size() != 4 || (reduced != kGroupAxes && reduced != kLastGroupAxes))) {
    fail<InputError>(
        "{} has the shape [N, G, C/G, HW] and the axes [2, 3], or for channels-last [N, HW, G, C/G] and [1, 3]",
        kind.name);
  }
  return reduce_problem(dense_layout(kind, shape, reduced, dtype));
}

}  // namespace

ProblemPtr reduce_problem(const ReduceLayout& layout) {
  if (layout.kind->affine == Affine::channels) return group_norm_problem(layout);
  std::vector<std::size_t> order(layout.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(),
                           [&](std::size_t i) { return static_cast<std::uint64_t>(std::abs(layout.strides[i]) - 1); });
  Sizes shape;
  AxisSet reduced;
  for (const std::size_t i : order) {
    if (layout.shape[i] == 1) continue;
    if (shape.empty() || reduced[shape.size() - 1] != layout.reduced[i]) shape.push_back(1);
    shape.back() *= layout.shape[i];
    reduced[shape.size() - 1] = layout.reduced[i];
  }
  if (reduced.none()) {
    shape.insert(shape.begin(), 1);
    reduced.set(0);
  }
  return std::make_shared<ReduceProblem>(dense_layout(*layout.kind, shape, reduced, layout.operands[kX]->dtype));
}

Family reduce_family() {
  return {.name = "reduce",
          .keys = {"kind", "shape", "axes", "pass"},
          .parse = parse_reduce,
          .fuses = true,
          .shapes = reduce_shapes()};
}

}  // namespace vktune
