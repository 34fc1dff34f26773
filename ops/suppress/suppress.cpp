// Non-maximum suppression: a sort by score, and then a problem of the family `suppress`.

#include <cmath>
#include <numeric>
#include <random>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/sample/channels.hpp"
#include "ops/sort/sort.hpp"
#include "support/number.hpp"
#include "vktune/detection.hpp"

namespace vktune {
namespace {

enum SuppressOperand : std::uint8_t { kBoxes, kOrder, kKept, kKeptCount };

class SuppressProblem final : public Problem {
 public:
  SuppressProblem(std::int64_t count, DType dtype) : count_(count), dtype_(dtype) {
    if (!is_floating(dtype)) fail<InputError>("boxes must be floats, not {}", to_string(dtype));
    if (count > kLongestImageAxis) fail<InputError>("there are {} boxes, but at most {} fit", count, kLongestImageAxis);
  }

  std::string_view family() const override { return "suppress"; }
  DType dtype() const override { return dtype_; }
  std::vector<Field> fields() const override { return {{"boxes", count_}}; }

  double flops() const override { return 6 * static_cast<double>(count_) * static_cast<double>(count_); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* const theirs = dynamic_cast<const SuppressProblem*>(&other);
    if (theirs == nullptr || arithmetic_type(dtype_) != arithmetic_type(theirs->dtype_)) return std::nullopt;
    return doublings(count_, theirs->count_) + dtype_distance(other);
  }

  Call call(const View& boxes, const View& kept) const {
    constexpr double kPairCost = 64;
    constexpr double kLongestBand = 4096;
    const auto count = static_cast<double>(count_);
    Call call{.problem = shared_from_this(),
              .scalars = {{"threshold", kThreshold}},
              .arrays = {{"boxes_strides", {step_of(boxes, 0), step_of(boxes, 1)}}},
              .watchdog_flops = kPairCost * count * (count + std::min(count, kLongestBand)) / 2};
    add_tensor(call, boxes.operand("boxes", false));
    call.operands.insert(call.operands.end(),
                         {View::dense(DType::i64, kept.shape).operand("order", false), kept.operand("kept", true),
                          View::dense(DType::i64, {}).operand("kept_count", true)});
    call.variables.insert(call.variables.end(), {{"all_boxes", boxes.shape[0]}, {"WIDE", needs_wide_offsets(call)}});
    declare_types(call, arithmetic_type(dtype_));
    return call;
  }

  Call dense_call() const override { return call(View::dense(dtype_, {count_, 4}), View::dense(DType::i64, {count_})); }

  /// Boxes with sides of 16 to 48, so crowded that about half are kept.
  MadeInputs make_inputs(const InputReader& /*random*/) const override {
    std::mt19937_64 random(static_cast<std::uint64_t>(count_));
    const auto field = static_cast<std::uint64_t>(std::min(8 * std::sqrt(static_cast<double>(count_)), 32768.0));
    std::vector<double> boxes(static_cast<std::size_t>(4 * count_));
    for (std::size_t i = 0; i < boxes.size(); ++i)
      boxes[i] =
          i % 4 < 2 ? static_cast<double>(random() % field) : boxes[i - 2] + static_cast<double>(16 + (random() % 33));
    std::vector<double> order(boxes.size() / 4);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    return {{kBoxes, std::move(boxes)}, {kOrder, std::move(order)}};
  }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    std::vector<double> kept;
    for (std::uint64_t rank = 0; std::cmp_less(rank, count_); ++rank) {
      const double box = input(kOrder, rank);
      if (std::ranges::none_of(kept, [&](double rival) { return covers(rival, box, input); })) kept.push_back(box);
    }
    if (operand == kKeptCount) return static_cast<double>(kept.size());
    return element < kept.size() ? kept[element] : -1;
  }
  double host_flops(std::size_t /*operand*/) const override { return flops(); }

  ProblemPtr miniature() const override {
    constexpr std::int64_t kFewBoxes = 40;
    return count_ > kFewBoxes ? std::make_shared<SuppressProblem>(kFewBoxes, dtype_) : nullptr;
  }

  Tolerance tolerance(std::size_t /*operand*/, DType /*stored*/) const override { return {}; }

 private:
  static constexpr double kThreshold = 0.5;

  static bool covers(double rival, double box, const InputReader& input) {
    const auto edge = [&](double position, std::uint64_t side) {
      return input(kBoxes, (4 * static_cast<std::uint64_t>(position)) + side);
    };
    const auto area = [&](double each) { return (edge(each, 2) - edge(each, 0)) * (edge(each, 3) - edge(each, 1)); };
    double intersection = 1;
    for (const std::uint64_t axis : {0U, 1U}) {
      const double end = std::min(edge(rival, axis + 2), edge(box, axis + 2));
      intersection *= std::max(end - std::max(edge(rival, axis), edge(box, axis)), 0.0);
    }
    return intersection > kThreshold * (area(rival) + area(box) - intersection);
  }

  std::int64_t count_;
  DType dtype_;
};

ProblemPtr parse_suppress(const FieldReader& fields, DType dtype) {
  return std::make_shared<SuppressProblem>(fields.integer("boxes", 1), dtype);
}

/// The largest number of the kernels' dtype that is not above the threshold. The same ratios exceed both.
double threshold_in(DType dtype, double threshold) {
  if (dtype == DType::f64) return threshold;
  constexpr double kLargest = std::numeric_limits<float>::max();
  const auto nearest = static_cast<float>(std::clamp(threshold, -kLargest, kLargest));
  return nearest > threshold ? std::nextafter(nearest, -std::numeric_limits<float>::infinity()) : nearest;
}

}  // namespace

template <>
struct Described<SuppressBoxes> final : OperationOn<SuppressBoxes> {
  static constexpr const char* kName = "suppress_boxes";

  /// With `order`, the scores have been sorted, and it takes their place.
  explicit Described(const SuppressBoxes& fields, const Tensor* order = nullptr) : OperationOn(fields), order_(order) {}

  void describe(Description& description) const override {
    description.argument("threshold", op().threshold);
    description.reads({"boxes"}, op().boxes);
    description.reads({.name = "scores", .operand = "order", .key = "scores"},
                      order_ != nullptr ? *order_ : op().scores);
    description.writes({"kept"}, op().kept);
    description.writes({.name = "count", .operand = "kept_count", .key = "count"}, op().count);
  }

  Call call(Placement& placement) const override {
    check();
    const View& boxes = placement.at("boxes").view;
    placement.at("kept").expect({boxes.shape[0]}, DType::i64);
    placement.at("kept_count").expect({}, DType::i64);
    return std::make_shared<SuppressProblem>(std::max<std::int64_t>(boxes.shape[0], 1), boxes.dtype)
        ->call(boxes, placement.at("kept").require_row_major());
  }

  void set_scalars(Scalars& scalars) const override {
    scalars.add("threshold", threshold_in(op().boxes.dtype, op().threshold));
  }

  void add_to(Submission& submission) const override {
    check();
    const Sort sort{.input = op().scores,
                    .descending = true,
                    .output = submission.temporary(View::dense(op().scores.dtype, op().scores.shape)),
                    .indices = submission.temporary(View::dense(DType::i64, op().scores.shape))};
    Described<Sort>(sort).add_to(submission);
    Described(op(), &sort.indices).add_call_to(submission);
  }

 private:
  void check() const {
    const Sizes& shape = op().scores.shape;
    if (shape.size() != 1 || op().boxes.shape != Sizes{shape[0], 4}) {
      fail<InputError>("boxes is {} and scores {}, but they must be [n, 4] and [n]", vktune::describe(op().boxes.shape),
                       vktune::describe(shape));
    }
  }

  const Tensor* order_;
};

template struct detail::Entry<SuppressBoxes>;

void register_suppress(Registry& registry) {
  registry.families.push_back({.name = "suppress", .keys = {"boxes"}, .parse = parse_suppress});
  registry.nodes.push_back(node_of<SuppressBoxes>());
}

}  // namespace vktune
