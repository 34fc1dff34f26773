// Reductions of runs of entries: those that offsets mark, and those that a sort brings together.

#include "ops/segment/segment.hpp"

#include <limits>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/index/lookup_calls.hpp"
#include "ops/segment/segment_call.hpp"
#include "ops/sort/grouping.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

std::map<std::string, View> segment_views(Placement& placement) {
  for (const char* name : {"offsets", "order", "targets", "rows", "counts", "winners"}) {
    if (Placed* const placed = placement.find(name)) require_positions(placed->require_row_major().dtype);
  }
  if (Placed* const weights = placement.find("weights")) weights->require_row_major();
  std::map<std::string, View> views;
  for (const Placed& each : placement.tensors()) {
    if (each.slot.tensor != nullptr) views[each.slot.operand] = each.view;
  }
  return views;
}

class SegmentKernel final : public OperationOn<Segments> {
 public:
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    op().folding.describe(description);
    description.depends_on(op().column_rank);
    description.reads({"values"}, op().values);
    description.reads({"base"}, op().base);
    description.reads({"offsets"}, op().offsets);
    description.reads({"order"}, op().order);
    description.reads({"targets"}, op().targets);
    description.reads({"rows"}, op().rows);
    description.reads({"weights"}, op().weights);
    description.writes({"table"}, op().table);
  }

  Call call(Placement& placement) const override {
    return segment_call({.views = segment_views(placement), .column_rank = op().column_rank, .folding = op().folding});
  }

  bool may_overlap(const TensorSlot& /*written*/, const TensorSlot& read) const override {
    return op().folding.is_in_place && std::string_view(read.name) == "base";
  }
};

class BoundsKernel final : public Operation {
 public:
  BoundsKernel(Bounds bounds, const Tensor& sorted, const Tensor& target)
      : bounds_(bounds), sorted_(&sorted), target_(&target) {}

  void describe(Description& description) const override {
    description.depends_on(bounds_);
    description.reads({.name = "offsets", .operand = "sorted"}, *sorted_);
    description.writes({.name = "output", .operand = "target"}, *target_);
  }

  Call call(Placement& placement) const override {
    const View& sorted = placement.at("sorted").require_row_major();
    const View& target = placement.at("target").require_row_major();
    require_positions(sorted.dtype);
    require_positions(target.dtype);
    const std::size_t rank = sorted.shape.size();
    if (rank < 1 || rank > 2 || target.shape.size() != rank || (rank == 2 && sorted.shape[0] != target.shape[0])) {
      fail<InputError>("the offsets are {} and the output {}, but they must be vectors, or batches of as many",
                       vktune::describe(sorted.shape), vktune::describe(target.shape));
    }
    Call call = placement.untuned_call("segment/bounds");
    declare_choice(call, "BOUNDS", bounds_, {"owners", "places", "runs"});
    call.variables.insert(call.variables.end(), {{"count", target.elements()},
                                                 {"width", target.shape.back()},
                                                 {"width_reciprocal", division_multiplier(target.shape.back())},
                                                 {"sorted_length", sorted.shape.back()},
                                                 {"WIDE", needs_wide_offsets(call)}});
    declare_types(call, DType::i32);
    return call;
  }

 private:
  Bounds bounds_;
  const Tensor* sorted_;
  const Tensor* target_;
};

/// Returns the number of the input's axes that are columns.
std::size_t check_segments(const SegmentReduction& fields, Placement& placement) {
  const Sizes& input = fields.input.shape;
  const std::size_t rank = fields.offsets ? fields.offsets->shape.size() : 1;
  if (rank < 1 || rank > 2) fail<InputError>("the offsets must have one axis or two, not {}", rank);
  if (input.size() < rank || fields.output.shape.size() != input.size()) {
    fail<InputError>("the input is {} and the output {}, but both must have the same number of axes, and at least {}",
                     describe(input), describe(fields.output.shape), rank);
  }
  Sizes output = input;
  const std::int64_t segments = output[rank - 1] = fields.output.shape[rank - 1];
  placement.at("table").expect(output, fields.input.dtype);
  if (fields.winners) placement.at("winners").expect(output, fields.winners->dtype);
  output.resize(rank);
  if (fields.counts) placement.at("counts").expect(output, fields.counts->dtype);
  if (fields.offsets && fields.offsets->shape != output) {
    output.back() = segments + 1;
    placement.at("offsets").expect(output, fields.offsets->dtype);
  }
  if (rank == 2 && (fields.rows || fields.weights)) fail<InputError>("a batch takes neither rows nor weights");
  const std::int64_t entries = fields.rows ? count_elements(fields.rows->shape) : input[rank - 1];
  if (fields.rows) placement.at("rows").expect({entries}, fields.rows->dtype);
  if (fields.weights) placement.at("weights").expect({entries}, fields.input.dtype);
  require_weights_fit(fields.weights.has_value(), fields.kind);
  if (fields.winners && fields.kind != Reducing::first_maximum) fail<InputError>("only first_maximum gives winners");
  if (fields.includes_initial && fields.kind == Reducing::first_maximum)
    fail<InputError>("first_maximum cannot include the initial value");
  return input.size() - rank;
}

}  // namespace

bool visits_every_place(std::int64_t places, std::int64_t entries, std::int64_t row) {
  constexpr std::int64_t kWideRow = 32;  // whose store outweighs the search for its segment
  return places <= entries || row >= kWideRow;
}

void add_segments(Submission& submission, const Segments& segments) {
  SegmentKernel(segments).add_to(submission);
}

void add_bounds(Submission& submission, Bounds bounds, const Tensor& sorted, const Tensor& target) {
  BoundsKernel(bounds, sorted, target).add_to(submission);
}

void add_sorted_segments(Submission& submission, const Tensor& places, std::int64_t place_count, Segments& segments) {
  const std::int64_t entries = count_elements(places.shape);
  Grouping grouping =
      add_grouping(submission, {.data = places.data, .dtype = places.dtype, .shape = {entries}}, place_count);
  const bool has_all = !segments.folding.is_in_place || visits_every_place(place_count, entries, 0);
  const DType dtype = entries > std::numeric_limits<std::int32_t>::max() ? DType::i64 : DType::i32;
  segments.offsets = submission.temporary(View::dense(dtype, {(has_all ? place_count : entries) + 1}));
  add_bounds(submission, has_all ? Bounds::places : Bounds::runs, grouping.places, *segments.offsets);
  segments.order = std::move(grouping.order);
  if (!has_all) segments.targets = std::move(grouping.places);
  segments.folding.padding = -1;  // those entries have no place
  add_segments(submission, segments);
}

template <>
struct Described<SegmentReduction> final : OperationOn<SegmentReduction> {
  static constexpr const char* kName = "segment_reduce";

  /// Only one that is about to run has a reporter.
  explicit Described(const SegmentReduction& fields, const Reporter* reporter = nullptr)
      : OperationOn(fields), reporter_(reporter) {}

  void describe(Description& description) const override {
    description.option("kind", op().kind, kReducingNames);
    description.option("padding", op().padding);
    description.option("includes_initial", op().includes_initial);
    description.argument("initial", op().initial);
    // The scalars of a kernel that reports are taken up by that.
    description.depends_on(op().initial.index());
    std::visit([&](auto value) { description.depends_on(value); }, op().initial);
    description.argument("label", op().label);
    description.reads({.name = "input", .operand = "values"}, op().input);
    description.reads({"offsets"}, op().offsets);
    description.reads({"rows"}, op().rows);
    description.reads({"weights"}, op().weights);
    description.writes({.name = "output", .operand = "table"}, op().output);
    description.writes({"counts"}, op().counts);
    description.writes({"winners"}, op().winners);
    if (reporter_ != nullptr) reporter_->describe(description);
  }

  Call call(Placement& placement) const override {
    const std::size_t column_rank = check_segments(op(), placement);
    return segment_call(
        {.views = segment_views(placement),
         .column_rank = column_rank,
         .folding = {.kind = op().kind, .includes_start = op().includes_initial, .padding = op().padding},
         .initial = op().initial,
         .starts_at_zero = op().rows.has_value()});
  }

  void set_scalars(Scalars& scalars) const override { reporter_->set_scalars(scalars); }

  void add_to(Submission& submission) const override {
    const Reporter reporter(submission, op().label, /*makes_values=*/true);
    Described(op(), &reporter).add_call_to(submission);
  }

 private:
  const Reporter* reporter_;
};

template <>
struct Described<SegmentOwners> final : OperationOn<SegmentOwners> {
  static constexpr const char* kName = "segment_owners";
  using OperationOn::OperationOn;

  void describe(Description& description) const override { kernel().describe(description); }
  Call call(Placement& placement) const override { return kernel().call(placement); }

 private:
  BoundsKernel kernel() const { return {Bounds::owners, op().offsets, op().output}; }
};

template struct detail::Entry<SegmentReduction>;
template struct detail::Entry<SegmentOwners>;

void register_segment(Registry& registry) {
  registry.families.push_back(segment_family());
  registry.nodes.insert(registry.nodes.end(), {node_of<SegmentReduction>(), node_of<SegmentOwners>()});
  register_bags(registry);
  register_segment_tests(registry);
}

}  // namespace vktune
