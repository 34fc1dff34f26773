#include "ops/index/lookup.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "generator/shader_types.hpp"
#include "ops/index/lookup_calls.hpp"
#include "ops/scatter/scatter.hpp"
#include "runtime/faults/fault_log.hpp"

namespace vktune {
namespace {

/// What a graph's scatter does with its values. It has `Combine`'s values first, as `Reducing` does.
enum class Writing : std::uint8_t { add, multiply, minimum, maximum, replace };

constexpr auto kWritingNames = std::to_array<std::string_view>({"add", "multiply", "minimum", "maximum", "replace"});

/// The gather or the plain scatter.
class MoveKernel final : public OperationOn<Lookup> {
 public:
  MoveKernel(const Lookup& fields, bool is_gather, Submission& submission)
      : OperationOn(fields), is_gather_(is_gather), reporter_(reporter_of(submission, fields, is_gather)) {}

  void describe(Description& description) const override {
    description.depends_on(is_gather_);
    if (is_gather_) {
      description.writes({"values"}, op().values);
      description.reads({"table"}, op().table);
    } else {
      description.reads({"values"}, op().values);
      description.updates({"table"}, op().table);
    }
    describe_coordinates(description, op());
    reporter_.describe(description);
  }

  Call call(Placement& placement) const override {
    require_one_dtype(op());
    return lookup_call(placement, is_gather_ ? "index/gather" : "index/scatter", op(), placement.at("table").view);
  }
  void set_scalars(Scalars& scalars) const override { reporter_.set_scalars(scalars); }

 private:
  bool is_gather_;
  Reporter reporter_;
};

/// The lookup's values are the places. Its table has no memory, and the numbering's steps for strides.
class PlaceKernel final : public OperationOn<Lookup> {
 public:
  PlaceKernel(const Lookup& fields, const Numbering& numbering, Submission& submission)
      : OperationOn(fields), numbering_(&numbering), reporter_(reporter_of(submission, fields, false)) {}

  void describe(Description& description) const override {
    description.depends_on(op().table.shape, numbering_->steps, numbering_->count, numbering_->padding);
    description.writes({"values"}, op().values);
    describe_coordinates(description, op());
    reporter_.describe(description);
  }

  Call call(Placement& placement) const override {
    const View table{.shape = op().table.shape, .strides = numbering_->steps};
    Call call = lookup_call(placement, "index/places", op(), table, numbering_->count);
    const std::int64_t padding = numbering_->padding < numbering_->count ? numbering_->padding : -1;
    call.variables.insert(call.variables.end(),
                          {{"dropped", numbering_->count}, {"padding", std::max<std::int64_t>(padding, -1)}});
    return call;
  }
  void set_scalars(Scalars& scalars) const override { reporter_.set_scalars(scalars); }

 private:
  const Numbering* numbering_;
  Reporter reporter_;
};

class Gather final : public OperationOn<Lookup> {
 public:
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.reads({"table"}, op().table);
    describe_coordinates(description, op());
    description.writes({.name = "values", .key = "output"}, op().values);
  }

  void add_to(Submission& submission) const override {
    MoveKernel(op(), /*is_gather=*/true, submission).add_to(submission);
  }
};

class Scatter final : public OperationOn<Lookup> {
 public:
  explicit Scatter(const Lookup& fields, Writing writing = Writing::replace) : OperationOn(fields), writing_(writing) {}

  void describe(Description& description) const override {
    description.option("combine", writing_, kWritingNames);
    description.updates({.name = "table", .key = "output"}, op().table);
    description.reads({"values"}, op().values);
    describe_coordinates(description, op());
  }

  void add_to(Submission& submission) const override {
    if (writing_ == Writing::replace) {
      MoveKernel(op(), /*is_gather=*/false, submission).add_to(submission);
    } else {
      add_scatter(submission, op(), &op().table, {.kind = static_cast<Reducing>(writing_), .includes_start = true});
    }
  }

 private:
  Writing writing_;
};

}  // namespace

Reporter::Reporter(Submission& submission, std::string_view label, bool makes_values)
    : label_(submission.dispatcher().engine().faults().label_of(label, makes_values)),
      log_(Tensor{.data = submission.dispatcher().engine().fault_span(), .dtype = DType::i32}) {}

Reporter reporter_of(Submission& submission, const Lookup& lookup, bool makes_values) {
  return lookup.skips ? Reporter() : Reporter(submission, lookup.label, makes_values);
}

void declare_faults(Call& call, const View& log) {
  call.operands.push_back(log.operand("faults", false));
  call.variables.emplace_back("FAULT_SLOTS", FaultLog::kSlots);
  call.scalars = {{"code", std::int64_t{0}}};
}

void describe_coordinates(Description& description, const Lookup& lookup) {
  description.option("wraps", lookup.wraps);
  description.argument("label", lookup.label);
  description.argument("skips", lookup.skips);
  description.depends_on(lookup.coordinates.size());
  for (const Coordinate& coordinate : lookup.coordinates) {
    const auto* const positions = std::get_if<Tensor>(&coordinate);
    description.depends_on(coordinate.index(), positions == nullptr ? std::get<std::int64_t>(coordinate) : 0);
    if (positions != nullptr)
      description.reads({.name = "positions", .operand = "indices", .key = nullptr}, *positions);
  }
}

Tensor add_places(Submission& submission, const Lookup& lookup, const Numbering& numbering) {
  const bool is_wide = numbering.count > std::numeric_limits<std::int32_t>::max();
  Lookup entries = lookup;
  entries.values = submission.temporary(View::dense(is_wide ? DType::i64 : DType::i32, numbering.entries));
  for (Coordinate& coordinate : entries.coordinates) {
    auto* positions = std::get_if<Tensor>(&coordinate);
    if (positions == nullptr) continue;
    // One that was expanded along the other axes shrinks with them.
    if (positions->strides.empty()) positions->strides = dense_strides(positions->shape);
    const std::span last = std::span(numbering.entries).last(positions->shape.size());
    std::ranges::transform(positions->shape, last, positions->shape.begin(), std::ranges::min);
  }
  PlaceKernel(entries, numbering, submission).add_to(submission);
  return std::move(entries.values);
}

Lookup read_coordinates(graph::NodeReader& reader, const char* label, Sizes& positions) {
  Lookup lookup{.label = label};
  for (const Json& item : reader.list("coordinates")) {
    const FieldReader fields(item);
    const bool is_axis = fields.find("axis") != nullptr;
    fields.allow_only({is_axis ? "axis" : "positions"});
    if (!is_axis) positions.push_back(fields.integer("positions", 0));
    lookup.coordinates.push_back(is_axis ? Coordinate(fields.integer("axis", 0)) : Tensor());
  }
  return lookup;
}

void run_gather(Dispatcher& dispatcher, const Lookup& operation) {
  run_operation(dispatcher, "gather", Gather(operation));
}

void run_scatter(Dispatcher& dispatcher, const Lookup& operation) {
  run_operation(dispatcher, "scatter", Scatter(operation));
}

void Device::gather(const Lookup& operation) const {
  run_gather(dispatcher(), operation);
}

void Device::scatter(const Lookup& operation) const {
  run_scatter(dispatcher(), operation);
}

void Device::scatter_add(const Lookup& operation) const {
  run_operation(dispatcher(), "scatter_add", Scatter(operation, Writing::add));
}

void Device::scatter_reduce(const Lookup& operation, Combine combine) const {
  if (combine > Combine::maximum) fail<InputError>("scatter_reduce: combine is not one of its enum's values");
  run_operation(dispatcher(), "scatter_reduce", Scatter(operation, static_cast<Writing>(combine)));
}

void register_index(Registry& registry) {
  registry.nodes.insert(registry.nodes.end(), {lookup_node<Gather>("gather"), lookup_node<Scatter>("scatter")});
  register_lookup_tests(registry);
}

}  // namespace vktune
