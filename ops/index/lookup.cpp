#include "ops/index/lookup.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "generator/shader_types.hpp"
#include "ops/index/lookup_calls.hpp"
#include "ops/sort/sort.hpp"

namespace vktune {
namespace {

constexpr auto kWritingNames = std::to_array<std::string_view>({"add", "multiply", "minimum", "maximum", "replace"});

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

/// A kernel that finds a place for each value, and reports the positions that are out of range.
class LookupKernel final : public OperationOn<Lookup> {
 public:
  LookupKernel(const Lookup& fields, std::string_view kernel, Engine& engine)
      : OperationOn(fields),
        kernel_(kernel),
        label_(fields.skips ? 0 : engine.faults().label_of(fields.label, kernel == "index/gather")),
        faults_{.data = engine.fault_span(), .dtype = DType::i32} {}

  void describe(Description& description) const override {
    description.depends_on(kernel_);
    if (kernel_ == "index/scatter") {
      description.reads({"values"}, op().values);
      description.updates({"table"}, op().table);
    } else {
      description.writes({"values"}, op().values);
      description.reads({"table"}, op().table);
    }
    describe_coordinates(description, op());
    if (description.slots().size() == 2) description.reads({"indices"}, absent_);  // the shader still names them
    description.reads({"faults"}, faults_);
  }

  Call call(Placement& placement) const override { return lookup_call(placement, kernel_, op()); }
  void set_scalars(Scalars& scalars) const override { scalars.add("code", label_); }

 private:
  std::string_view kernel_;
  std::int64_t label_;
  Tensor faults_;
  std::optional<Tensor> absent_;
};

class CombineRuns final : public OperationOn<Lookup> {
 public:
  CombineRuns(const Lookup& fields, Writing writing, const std::vector<bool>& is_column, const Sort& sorted)
      : OperationOn(fields), writing_(writing), is_column_(&is_column), sorted_(&sorted) {}

  void describe(Description& description) const override {
    description.depends_on(writing_, followed_axes(op()), *is_column_);
    description.reads({"values"}, op().values);
    description.updates({"table"}, op().table);
    description.reads({"places"}, sorted_->output);
    description.reads({"order"}, sorted_->indices);
  }

  Call call(Placement& placement) const override {
    Call call = runs_call(placement, op(), *is_column_);
    declare_choice(call, "COMBINE", writing_, kWritingNames);
    return call;
  }

 private:
  Writing writing_;
  const std::vector<bool>* is_column_;
  const Sort* sorted_;
};

/// Finds each entry's place, sorts the entries by it, and combines the runs.
void add_combination(Submission& submission, const Lookup& operation, Writing writing) {
  const std::vector<bool> is_column = find_columns(operation);
  if (count_elements(operation.values.shape) == 0) return;
  Sizes shape = operation.values.shape;
  for (std::size_t i = 0; i < shape.size(); ++i) shape[i] = is_column[i] ? 1 : shape[i];

  Lookup entries = operation;
  entries.values = submission.temporary(View::dense(DType::i64, shape));
  for (Coordinate& coordinate : entries.coordinates) {
    auto* positions = std::get_if<Tensor>(&coordinate);
    if (positions == nullptr) continue;
    // One that was expanded along the columns shrinks with them.
    positions->strides = View::of(*positions).strides;
    const std::span last = std::span(shape).last(positions->shape.size());
    std::ranges::transform(positions->shape, last, positions->shape.begin(), std::ranges::min);
  }
  LookupKernel(entries, "index/places", submission.dispatcher().engine()).add_to(submission);

  const View flat = View::dense(DType::i64, {count_elements(shape)});
  const Sort sort{.input = {.data = entries.values.data, .dtype = DType::i64, .shape = flat.shape},
                  .output = submission.temporary(flat),
                  .indices = submission.temporary(flat)};
  Described<Sort>(sort).add_to(submission);
  CombineRuns(operation, writing, is_column, sort).add_to(submission);
}

void require_one_dtype(const Lookup& lookup) {
  if (lookup.values.dtype == lookup.table.dtype) return;
  fail<InputError>("the values are {}, but the table is {}", to_string(lookup.values.dtype),
                   to_string(lookup.table.dtype));
}

class Gather final : public OperationOn<Lookup> {
 public:
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.reads({"table"}, op().table);
    describe_coordinates(description, op());
    description.writes({.name = "values", .key = "output"}, op().values);
  }

  void add_to(Submission& submission) const override {
    require_one_dtype(op());
    LookupKernel(op(), "index/gather", submission.dispatcher().engine()).add_to(submission);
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
    require_one_dtype(op());
    if (writing_ != Writing::replace) add_combination(submission, op(), writing_);
    if (writing_ == Writing::replace)
      LookupKernel(op(), "index/scatter", submission.dispatcher().engine()).add_to(submission);
  }

 private:
  Writing writing_;
};

/// Beside the keys of its description, it has a list of coordinates.
template <typename Class>
graph::NodeKind lookup_node(const char* name) {
  std::vector<std::string> keys = graph::keys_of(*make_operation<Class>());
  keys.emplace_back("coordinates");
  const auto read = [name](graph::NodeReader& reader) {
    Lookup lookup{.label = name};
    Sizes positions;
    for (const Json& item : reader.list("coordinates")) {
      const FieldReader fields(item);
      const bool is_axis = fields.find("axis") != nullptr;
      fields.allow_only({is_axis ? "axis" : "positions"});
      if (!is_axis) positions.push_back(fields.integer("positions", 0));
      lookup.coordinates.push_back(is_axis ? Coordinate(fields.integer("axis", 0)) : Tensor());
    }
    return reader.fill(make_operation<Class>(std::move(lookup)), name, positions);
  };
  return {name, keys, read};
}

}  // namespace

void run_gather(Dispatcher& dispatcher, const Lookup& operation) {
  run_operation(dispatcher, "gather", Gather(operation));
}

void run_scatter(Dispatcher& dispatcher, std::string_view name, const Lookup& operation, Writing writing) {
  run_operation(dispatcher, name, Scatter(operation, writing));
}

void Device::gather(const Lookup& operation) const {
  run_gather(dispatcher(), operation);
}

void Device::scatter(const Lookup& operation) const {
  run_scatter(dispatcher(), "scatter", operation, Writing::replace);
}

void Device::scatter_add(const Lookup& operation) const {
  run_scatter(dispatcher(), "scatter_add", operation, Writing::add);
}

void Device::scatter_reduce(const Lookup& operation, Combine combine) const {
  if (combine > Combine::maximum) fail<InputError>("scatter_reduce: combine is not one of its enum's values");
  run_scatter(dispatcher(), "scatter_reduce", operation, static_cast<Writing>(combine));
}

void register_index(Registry& registry) {
  registry.nodes.insert(registry.nodes.end(), {lookup_node<Gather>("gather"), lookup_node<Scatter>("scatter")});
  register_lookup_tests(registry);
}

}  // namespace vktune
