// Counts of elements by bin. A problem of floats has even bins, and in one of integers each is its own bin.

#include "vktune/histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/registry.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kMostBins = std::numeric_limits<std::uint32_t>::max() - 1;

// The range that is tuned, which leaves out some elements on both sides.
constexpr double kTunedLow = -0.75;
constexpr double kTunedHigh = 0.875;

void require_bins(std::int64_t bins) {
  if (bins < 1 || bins > kMostBins) fail<InputError>("there are {} bins, but must be 1 to {}", bins, kMostBins);
}

/// `real` is the dtype that finds the bins. If it is a floating one, they are even.
Call histogram_call(const View& input, const View& output, DType real, ProblemPtr problem) {
  Call call{.problem = std::move(problem), .scalars = {{"low", kTunedLow}, {"high", kTunedHigh}}};
  add_tensor(call, input.operand("elements", false));
  add_tensor(call, output.operand("counts", true));
  call.variables.insert(call.variables.end(),
                        {{"count", input.elements()},
                         {"bins", output.elements()},
                         {"IS_EVEN", is_floating(real)},
                         {"ALIGN_ELEMENTS", common_alignment({static_cast<std::int64_t>(input.address % 16)})},
                         {"WIDE", needs_wide_offsets(call)}});
  declare_types(call, real);
  return call;
}

/// -1 if it has none.
template <typename Real>
std::int64_t even_bin_on_host(double value, std::int64_t bins) {
  if (value < kTunedLow || value > kTunedHigh) return -1;
  const Real scaled = (static_cast<Real>(value) - static_cast<Real>(kTunedLow)) * static_cast<Real>(bins);
  return std::min(static_cast<std::int64_t>(scaled / static_cast<Real>(kTunedHigh - kTunedLow)), bins - 1);
}

class HistogramProblem final : public Problem {
 public:
  HistogramProblem(std::int64_t count, std::int64_t bins, DType dtype) : count_(count), bins_(bins), dtype_(dtype) {}

  std::string_view family() const override { return "histogram"; }
  DType dtype() const override { return dtype_; }
  std::vector<Field> fields() const override { return {{"n", count_}, {"bins", bins_}}; }
  double flops() const override { return 8 * static_cast<double>(count_); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const HistogramProblem*>(&other);
    if (theirs == nullptr || !is_as_wide_as(other)) return std::nullopt;
    return doublings(count_, theirs->count_) + (2 * doublings(bins_, theirs->bins_)) + dtype_distance(other);
  }

  Call dense_call() const override {
    Call call = histogram_call(View::dense(dtype_, {count_}), View::dense(DType::i32, {bins_}), arithmetic_type(dtype_),
                               shared_from_this());
    if (is_floating(dtype_)) return call;
    // Up to the next power of two, or half of what the dtype holds.
    const std::uint64_t room = std::uint64_t{1} << ((8 * size_of(dtype_)) - 2);
    const auto end = static_cast<float>(std::min(std::bit_ceil(static_cast<std::uint64_t>(bins_)), room));
    call.operands[0].distribution = {.centre = end / 2, .radius = end / 2};
    return call;
  }

  double host_result(std::size_t /*operand*/, std::uint64_t element, const InputReader& input) const override {
    double count = 0;
    for (std::uint64_t i = 0; std::cmp_less(i, count_); ++i)
      count += std::cmp_equal(bin_of(input(0, i)), element) ? 1 : 0;
    return count;
  }
  double host_flops(std::size_t /*operand*/) const override { return flops(); }

  ProblemPtr miniature() const override {
    constexpr std::int64_t kMostElements = 10000;
    constexpr std::int64_t kFewBins = 100;
    if (count_ <= kMostElements && bins_ <= kFewBins) return nullptr;
    return std::make_shared<HistogramProblem>(std::min(count_, kMostElements), std::min(bins_, kFewBins), dtype_);
  }

  Tolerance tolerance(std::size_t /*operand*/, DType /*stored*/) const override { return {}; }

 private:
  std::int64_t bin_of(double value) const {
    if (!is_floating(dtype_)) return static_cast<std::int64_t>(value);
    return dtype_ == DType::f64 ? even_bin_on_host<double>(value, bins_) : even_bin_on_host<float>(value, bins_);
  }

  std::int64_t count_, bins_;
  DType dtype_;
};

ProblemPtr parse_histogram(const FieldReader& fields, DType dtype) {
  const std::int64_t bins = fields.integer("bins", 1);
  require_bins(bins);
  return std::make_shared<HistogramProblem>(count_elements({fields.integer("n", 1)}), bins, dtype);
}

}  // namespace

template <>
struct Described<Histogram> final : OperationOn<Histogram> {
  static constexpr const char* kName = "histogram";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.argument("low", op().low);
    description.argument("high", op().high);
    description.depends_on(op().low.has_value(), op().high.has_value());
    description.reads({"input", "elements"}, op().input);
    description.writes({"output", "counts"}, op().output);
  }

  Call call(Placement& placement) const override {
    Placed& input = placement.at("elements");
    Placed& output = placement.at("counts");
    const DType dtype = input.view.dtype;
    if (op().low.has_value() != op().high.has_value()) fail<InputError>("low and high must be given together");
    if (!op().low && is_floating(dtype)) fail<InputError>("an input of {} needs low and high", to_string(dtype));
    const std::int64_t bins = output.view.elements();
    output.expect({bins}, output.view.dtype);
    require_bins(bins);
    if (!input.view.is_dense()) input.require_row_major();  // the order of its elements does not matter
    DType real = arithmetic_type(dtype);
    if (op().low && !is_floating(dtype)) real = placement.device().lacks(DType::f64) ? DType::f32 : DType::f64;
    const std::int64_t count = std::max<std::int64_t>(input.view.elements(), 1);
    return histogram_call(input.view, output.require_row_major(), real,
                          std::make_shared<HistogramProblem>(count, bins, dtype));
  }

  void set_scalars(Scalars& scalars) const override {
    const double low = op().low.value_or(0);
    const double high = op().high.value_or(1);
    if (!std::isfinite(low) || !std::isfinite(high) || low >= high)
      fail<InputError>("the range from {} to {} must be finite and not empty", low, high);
    scalars.add("low", low);
    scalars.add("high", high);
  }
};

template struct detail::Entry<Histogram>;

void register_histogram(Registry& registry) {
  registry.families.push_back({.name = "histogram", .keys = {"n", "bins"}, .parse = parse_histogram});
  registry.nodes.push_back(node_of<Histogram>());
}

}  // namespace vktune
