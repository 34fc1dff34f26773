// Non-maximum suppression: a sort by score, and then two dispatches for each band of boxes.

#include <cmath>
#include <numeric>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/sample/channels.hpp"
#include "ops/sort/sort.hpp"
#include "support/number.hpp"
#include "vktune/detection.hpp"

namespace vktune {
namespace {

// One workgroup sweeps a band's matrix, while all share the comparisons with earlier bands. So bands are short.
constexpr std::int64_t kBand = 2048;

/// The largest number of the kernels' dtype that is not above the threshold. The same ratios exceed both.
double threshold_in(DType dtype, double threshold) {
  if (dtype == DType::f64) return threshold;
  constexpr double kLargest = std::numeric_limits<float>::max();
  const auto nearest = static_cast<float>(std::clamp(threshold, -kLargest, kLargest));
  return nearest > threshold ? std::nextafter(nearest, -std::numeric_limits<float>::infinity()) : nearest;
}

struct SuppressBand final : OperationOn<SuppressBoxes> {
  using OperationOn::OperationOn;

  std::int64_t first = 0;
  Tensor order;
  Tensor survivors;
  Tensor is_beaten;

  void describe(Description& description) const override {
    description.depends_on(first);
    description.reads({"boxes"}, op().boxes);
    description.reads({"order"}, order);
    description.updates({"survivors"}, survivors);
    description.updates({"is_beaten"}, is_beaten);
    description.updates({"kept"}, op().kept);
    description.updates({"count", "kept_count"}, op().count);
  }

  Call call(Placement& placement) const override {
    constexpr double kPairCost = 64;
    const View& boxes = placement.at("boxes").view;
    const std::int64_t length = std::min(boxes.shape[0] - first, kBand);
    placement.at("kept").expect({boxes.shape[0]}, DType::i64);
    placement.at("kept").require_row_major();
    placement.at("kept_count").expect({}, DType::i64);
    Call call = placement.untuned_call("suppress/band");
    call.watchdog_flops = kPairCost * static_cast<double>(length * (first + length));
    call.scalars = {{"threshold", 0.0}};
    call.arrays["boxes_strides"] = {step_of(boxes, 0), step_of(boxes, 1)};
    call.variables.insert(
        call.variables.end(),
        {{"first", first}, {"box_count", length}, {"BAND", kBand}, {"WIDE", needs_wide_offsets(call)}});
    declare_types(call, arithmetic_type(boxes.dtype));
    return call;
  }

  void set_scalars(Scalars& scalars) const override {
    scalars.add("threshold", threshold_in(op().boxes.dtype, op().threshold));
  }
};

/// Boxes of one size in a row, so that each covers the two on either side.
void test_suppression(TestBench& bench) {
  constexpr std::int64_t kBoxes = kBand + 301;
  const auto side = [](std::int64_t i) {
    const std::int64_t left = i / 4;
    return static_cast<double>((i % 2 == 0 ? left : 0) + (i % 4 < 2 ? 0 : 8));
  };
  const SuppressBoxes suppress{.boxes = bench.tensor(DType::f32, {kBoxes, 4}, side),
                               .scores = bench.tensor(DType::f32, {kBoxes}),
                               .threshold = 0.5,
                               .kept = bench.tensor(DType::i64, {kBoxes}),
                               .count = bench.tensor(DType::i64, {})};
  detail::Entry<SuppressBoxes>::run(bench.dispatcher(), suppress);
  Sizes order(kBoxes);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), TestBench::scrambled);
  Sizes kept;
  for (const std::int64_t box : order) {
    if (std::ranges::none_of(kept, [&](std::int64_t other) { return std::abs(other - box) <= 2; })) kept.push_back(box);
  }
  bench.expect(suppress.count, [&](std::int64_t /*i*/) { return static_cast<double>(kept.size()); });
  bench.expect({.data = suppress.kept.data.subspan(0, 8 * kept.size()), .dtype = DType::i64},
               [&](std::int64_t i) { return static_cast<double>(kept[static_cast<std::size_t>(i)]); });
}

}  // namespace

template <>
struct Described<SuppressBoxes> final : OperationOn<SuppressBoxes> {
  static constexpr const char* kName = "suppress_boxes";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.argument("threshold", op().threshold);
    description.reads({"boxes"}, op().boxes);
    description.reads({"scores"}, op().scores);
    description.writes({"kept"}, op().kept);
    description.writes({"count"}, op().count);
  }

  /// For `Device::explain`.
  Call call(Placement& /*placement*/) const override { return {.kernel = "suppress/band"}; }

  void add_to(Submission& submission) const override {
    const Sizes& shape = op().scores.shape;
    if (shape.size() != 1 || op().boxes.shape != Sizes{shape[0], 4} || shape[0] > kLongestImageAxis) {
      fail<InputError>("boxes is {} and scores {}, but they must be [n, 4] and [n], with n up to {}",
                       vktune::describe(op().boxes.shape), vktune::describe(shape), kLongestImageAxis);
    }
    require_alike_floats({&op().boxes});
    const Sort sort{.input = op().scores,
                    .descending = true,
                    .output = submission.temporary(View::dense(op().scores.dtype, shape)),
                    .indices = submission.temporary(View::dense(DType::i64, shape))};
    Described<Sort>(sort).add_to(submission);

    // Later bands read the boxes after earlier ones have written.
    SuppressBoxes fields = op();
    if (overlap(fields.boxes.data, fields.kept.data) || overlap(fields.boxes.data, fields.count.data)) {
      fields.boxes = submission.temporary(View::dense(op().boxes.dtype, op().boxes.shape));
      add_copy(submission, fields.boxes, op().boxes);
    }
    SuppressBand band(fields);
    band.order = sort.indices;
    band.survivors =
        submission.temporary(View::dense(arithmetic_type(op().boxes.dtype), {shape[0] > kBand ? shape[0] : 0, 4}));
    band.is_beaten = submission.temporary(View::dense(DType::i32, {kBand}));
    for (; band.first < std::max<std::int64_t>(shape[0], 1); band.first += kBand) band.add_to(submission);
  }
};

template struct detail::Entry<SuppressBoxes>;

void register_suppress(Registry& registry) {
  registry.nodes.push_back(node_of<SuppressBoxes>());
  registry.tests.push_back({"suppress/band", test_suppression, {DType::i64}});
}

}  // namespace vktune
