#include "ops/window/window_problem.hpp"

#include <algorithm>
#include <cmath>

#include "ops/window/host_taps.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

constexpr auto kWindowPasses = std::to_array<std::string_view>({"forward", "backward"});
constexpr auto kWindowLayouts = std::to_array<std::string_view>({"contiguous", "channels_last"});
constexpr auto kWindowLists =
    std::to_array<std::pair<const char*, std::int64_t WindowAxis::*>>({{"kernel", &WindowAxis::kernel},
                                                                       {"stride", &WindowAxis::stride},
                                                                       {"padding", &WindowAxis::padding},
                                                                       {"dilation", &WindowAxis::dilation}});

enum WindowOperand : std::uint8_t { kSource, kTarget, kIndices, kSamples };

/// A tap of all the axes together.
struct HostElement {
  std::int64_t offset = 0;
  std::int64_t place = 0;  // in the input's plane
  double weight = 1;
};

class WindowProblem final : public Problem {
 public:
  /// Scales, a divisor and the order of zeros do not change what is fast, and so are no part of it.
  WindowProblem(Windows windows, DType dtype, bool channels_last, bool has_indices)
      : windows_(std::move(windows)), dtype_(dtype), channels_last_(channels_last), has_indices_(has_indices) {
    windows_.divisor = 0;
    windows_.orders_zeros = false;
    for (WindowAxis& axis : windows_.axes) axis.scale = 0;
  }

  std::string_view family() const override { return "window"; }
  DType dtype() const override { return dtype_; }

  std::vector<Field> fields() const override {
    const auto list = [&](std::int64_t WindowAxis::* part) {
      Sizes values;
      for (const WindowAxis& axis : windows_.axes) values.push_back(axis.*part);
      return values;
    };
    std::vector<Field> all = {{"kind", std::string(kWindowKindNames.at(static_cast<std::size_t>(windows_.kind)))},
                              choice_field("pass", windows_.is_backward, kWindowPasses),
                              {"batch", windows_.batch, windows_.batch == 1},
                              {"channels", windows_.channels},
                              {"input", list(&WindowAxis::inputs)},
                              {"output", list(&WindowAxis::outputs)}};
    for (const auto& [name, part] : kWindowLists)
      all.push_back({name, list(part), list(part) == Sizes(windows_.axes.size(), WindowAxis().*part)});
    all.insert(all.end(), {choice_field("layout", channels_last_, kWindowLayouts),
                           {"antialias", std::int64_t{windows_.is_widened()}, !windows_.is_widened()},
                           {"counts_padding", std::int64_t{windows_.counts_padding}, windows_.counts_padding},
                           {"indices", std::int64_t{has_indices_}, has_indices_ || !windows_.takes_maxima()}});
    return all;
  }

  double flops() const override { return 2 * windows_.all_taps(&TapCounts::usual) * static_cast<double>(results()); }

  std::optional<double> distance(const Problem& other) const override {
    constexpr double kUnlike = 8;  // too far to lend, but near enough to pick a sample by
    const auto* theirs = dynamic_cast<const WindowProblem*>(&other);
    if (theirs == nullptr || theirs->windows_.form() != windows_.form() || !is_as_wide_as(other)) return std::nullopt;
    const Windows& their = theirs->windows_;
    const int unlike = int{their.kind != windows_.kind} + (2 * int{their.is_backward != windows_.is_backward}) +
                       int{theirs->channels_last_ != channels_last_};
    const double taps = std::abs(std::log2(their.all_taps(&TapCounts::usual) / windows_.all_taps(&TapCounts::usual)));
    return (kUnlike * unlike) + (2 * taps) + doublings(results(), theirs->results()) +
           doublings(windows_.channels, their.channels) + dtype_distance(other);
  }

  Call dense_call() const override { return window_call(windows_, dense_views(dtype_), shared_from_this()); }
  Call reference_call() const override {
    return window_call(windows_, dense_views(expected_dtype(dtype_)), shared_from_this());
  }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    const WindowViews views = dense_views(dtype_);
    Sizes at;
    std::int64_t place = 0;
    for (std::size_t i = 0; i < views.target.shape.size(); ++i) {
      at.push_back(static_cast<std::int64_t>(element) / views.target.strides[i] % views.target.shape[i]);
      if (i >= 2) place = (place * views.target.shape[i]) + at.back();
    }
    const WindowForm form = windows_.form();
    double result = form == WindowForm::peak ? -HUGE_VAL : 0;
    std::int64_t best = -1;
    for (const HostElement& each : elements_of(views.source, at, input)) {
      const auto offset = static_cast<std::uint64_t>(each.offset);
      const double value = input(kSource, offset);
      if (form == WindowForm::peak && value > result) std::tie(result, best) = std::pair(value, each.place);
      if (form == WindowForm::match && input(kIndices, offset) == static_cast<double>(place)) result += value;
      if (form == WindowForm::move || form == WindowForm::sum) result += each.weight * value;
    }
    if (operand == kIndices) return static_cast<double>(best);
    return is_floating(dtype_) ? result : to_double(cast(dtype_, result));
  }

  double host_flops(std::size_t /*operand*/) const override {
    double steps = 64 + windows_.all_taps(&TapCounts::usual);
    for (const WindowAxis& axis : windows_.axes) {
      if (windows_.is_backward) steps += static_cast<double>((8 * axis.outputs) + axis.inputs);
    }
    return 8 * steps;
  }

  Tolerance tolerance(std::size_t operand, DType stored) const override {
    const WindowForm form = windows_.form();
    if (operand == kIndices || !is_floating(dtype_) || form == WindowForm::move || form == WindowForm::peak) return {};
    double size = windows_.is_backward ? 1 + (windows_.all_taps(&TapCounts::most) / 2) : 1;
    for (const WindowAxis& axis : windows_.axes) {
      if (windows_.is_backward && windows_.kind == WindowKind::area) size /= std::max(windows_.step(axis), 1.0);
    }
    return {.absolute = (size * (dtype_ == DType::f64 ? 0x1p-44 : 0x1p-18)) + (stored == DType::f16 ? 0x1p-24 : 0),
            .relative = storage_roundoff(stored)};
  }

 private:
  std::int64_t results() const {
    return count_elements(windows_.is_backward ? windows_.input_shape() : windows_.output_shape());
  }

  WindowViews dense_views(DType result) const {
    const bool is_backward = windows_.is_backward;
    const Sizes inputs = windows_.input_shape();
    const Sizes outputs = windows_.output_shape();
    WindowViews views{.source = dense_images(dtype_, is_backward ? outputs : inputs, channels_last_),
                      .target = dense_images(result, is_backward ? inputs : outputs, channels_last_)};
    if (has_indices_) views.indices = dense_images(DType::i64, outputs, channels_last_);
    if (windows_.kind == WindowKind::fractional_max && !is_backward)
      views.samples = View::dense(dtype_, {windows_.batch, windows_.channels, std::ssize(windows_.axes)});
    return views;
  }

  /// Those of the source that the result at these coordinates takes, in row-major order.
  std::vector<HostElement> elements_of(const View& source, const Sizes& at, const InputReader& input) const {
    const std::size_t rank = windows_.axes.size();
    const bool unfolds = windows_.kind == WindowKind::unfold;
    std::vector<HostElement> elements = {{.offset = (at[0] * source.strides[0]) + (at[1] * source.strides[1])}};
    for (std::size_t i = 0; i < rank; ++i) {
      const WindowAxis& axis = windows_.axes[i];
      const auto first_sample = static_cast<std::size_t>((at[0] * windows_.channels) + at[1]) * rank;
      const bool has_samples = windows_.kind == WindowKind::fractional_max && !windows_.is_backward;
      const double sample = has_samples ? input(kSamples, first_sample + (rank == 2 ? 1 - i : i)) : 0;
      std::vector<HostTap> taps = host_taps(windows_, axis, at[at.size() - rank + i], arithmetic_type(dtype_), sample);
      if (unfolds && !windows_.is_backward)
        std::erase_if(taps, [&](const HostTap& tap) { return tap.within != at[2 + i]; });
      const std::int64_t stride = source.strides[source.shape.size() - rank + i];
      const std::int64_t within_stride = unfolds && windows_.is_backward ? source.strides[2 + i] : 0;
      for (const HostElement& outer : std::exchange(elements, {})) {
        for (const HostTap& tap : taps) {
          elements.push_back({.offset = outer.offset + (tap.position * stride) + (tap.within * within_stride),
                              .place = (outer.place * axis.inputs) + tap.position,
                              .weight = outer.weight * tap.weight});
        }
      }
    }
    return elements;
  }

  Windows windows_;
  DType dtype_;
  bool channels_last_;
  bool has_indices_;
};

/// From a number for each axis, or one for all.
void read_window_list(const FieldReader& fields, const char* key, std::int64_t least, std::int64_t WindowAxis::* part,
                      std::vector<WindowAxis>& axes) {
  const Sizes values = fields.integers(key, least);
  if (values.size() != 1 && values.size() != axes.size())
    fail<InputError>("'{}' has {} numbers, but the input has {} axes", key, values.size(), axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) axes[i].*part = values[std::min(i, values.size() - 1)];
}

ProblemPtr parse_window(const FieldReader& fields, DType dtype) {
  const auto choice = [&](const char* key, const auto& names, bool has_default) {
    return fields.choice(key, {names.begin(), names.end()},
                         has_default ? std::optional<std::string>(names[0]) : std::nullopt);
  };
  Windows windows{.kind = static_cast<WindowKind>(choice("kind", kWindowKindNames, false)),
                  .is_backward = choice("pass", kWindowPasses, true) == 1,
                  .batch = fields.integer("batch", 1, 1),
                  .channels = fields.integer("channels", 1),
                  .antialiases = fields.flag("antialias", false),
                  .counts_padding = fields.flag("counts_padding", true)};
  for (const std::int64_t size : fields.integers("input", 1)) windows.axes.push_back({.inputs = size});
  read_window_list(fields, "output", 1, &WindowAxis::outputs, windows.axes);
  for (const auto& [name, part] : kWindowLists) {
    if (fields.find(name) == nullptr) continue;
    const bool applies = windows.slides() || (windows.pads() && part == &WindowAxis::padding) ||
                         (windows.kind == WindowKind::fractional_max && part == &WindowAxis::kernel);
    if (!applies || (windows.kind == WindowKind::average && part == &WindowAxis::dilation))
      fail<InputError>("the kind {} has no '{}'", fields.text("kind"), name);
    read_window_list(fields, name, std::numeric_limits<std::int64_t>::min(), part, windows.axes);
  }
  windows.check(dtype);
  const bool has_indices = windows.takes_maxima() && (fields.flag("indices", true) || windows.is_backward);
  return std::make_shared<WindowProblem>(windows, dtype, choice("layout", kWindowLayouts, true) == 1, has_indices);
}

}  // namespace

Family window_family() {
  return {.name = "window",
          .keys = {"kind", "pass", "batch", "channels", "input", "output", "kernel", "stride", "padding", "dilation",
                   "layout", "antialias", "counts_padding", "indices"},
          .parse = parse_window};
}

Call tuned_window_call(const Windows& windows, WindowViews views) {
  auto problem = std::make_shared<WindowProblem>(windows, views.source.dtype, walks_channels_first(windows, views),
                                                 views.indices.shape.size() > 1);
  return window_call(windows, std::move(views), std::move(problem));
}

}  // namespace vktune
