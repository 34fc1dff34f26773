// The segment family: its problems, and the call that its kernels take.

#include "ops/segment/segment_call.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/index/lookup.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

constexpr std::size_t kSegmentSets = 3;  // of strides: the values, the table and the base

// The first operands, which a problem has.
constexpr std::size_t kValuesOperand = 0;
constexpr std::size_t kRowsOperand = 1;
constexpr std::size_t kWeightsOperand = 2;

View view_named(const SegmentLayout& layout, const std::string& name) {
  const auto found = layout.views.find(name);
  return found == layout.views.end() ? absent_view() : found->second;
}

struct SegmentAxes {
  explicit SegmentAxes(const SegmentLayout& layout) {
    const View& values = layout.views.at("values");
    const View& table = layout.views.at("table");
    const bool reads_base = layout.views.contains("base") && !layout.folding.is_in_place;
    const Sizes base_strides = reads_base ? layout.views.at("base").strides : Sizes(table.shape.size());
    const std::size_t first_row_axis = view_named(layout, "offsets").shape.size() - 1;
    const std::size_t row_rank = values.shape.size() - layout.column_rank;
    const std::size_t table_rank = table.shape.size() - layout.column_rank;
    if (first_row_axis > 0) slabs = {.size = values.shape[0], .strides = {values.strides[0]}};
    for (std::size_t i = row_rank; i-- > first_row_axis;)
      rows.push_back({.size = values.shape[i], .strides = {values.strides[i], 0, 0}});
    for (std::size_t i = table.shape.size(); i-- > 0;) {
      const std::int64_t step = i < table_rank ? 0 : values.strides[row_rank + i - table_rank];
      (i < table_rank ? table_rows : columns)
          .push_back({.size = table.shape[i], .strides = {step, table.strides[i], base_strides[i]}});
    }
    if (!layout.views.contains("winners")) sort_axes(columns);
    for (Axes* each : {&rows, &table_rows, &columns}) *each = collapse(*each, kSegmentSets);
    if (columns.front().strides == Sizes{1, 1, reads_base ? 1 : 0}) widen(layout);
  }

  Axis slabs{.size = 1, .strides = {0}};
  Axes rows, table_rows, columns;
  std::int64_t vector = 1;

 private:
  /// Makes the innermost axis step by as many elements as all three are aligned to.
  void widen(const SegmentLayout& layout) {
    constexpr std::int64_t kMostElements = 8;
    Sizes steps = {kMostElements, columns.front().size, slabs.strides[0]};
    for (const char* name : {"values", "table", "base"}) {
      if (!layout.views.contains(name)) continue;
      const View& view = layout.views.at(name);
      steps.push_back(static_cast<std::int64_t>((view.address | 16U) / size_of(view.dtype)));
    }
    for (const std::span<const Axis> axes : {std::span(rows), std::span(table_rows), std::span(columns).subspan(1)}) {
      for (const Axis& axis : axes) std::ranges::copy(axis.strides, std::back_inserter(steps));
    }
    vector = common_alignment(steps);
    columns.front().size /= vector;
    for (std::int64_t& stride : columns.front().strides) stride *= vector;
  }
};

struct SegmentSizes {
  std::int64_t entries, segments, columns;
  std::int64_t rows;  // that the entries name, or 0 if they are the rows themselves
};

/// Its segments are of one length, as the random inputs of a check cannot be offsets.
class SegmentProblem final : public Problem {
 public:
  SegmentProblem(Reducing kind, SegmentSizes sizes, bool is_weighted, DType dtype)
      : kind_(kind), sizes_(sizes), is_weighted_(is_weighted), dtype_(dtype) {}

  std::string_view family() const override { return "segment"; }
  DType dtype() const override { return dtype_; }
  std::vector<Field> fields() const override {
    return {choice_field("kind", kind_, kReducingNames),
            {"entries", sizes_.entries},
            {"segments", sizes_.segments},
            {"columns", sizes_.columns, sizes_.columns == 1},
            {"rows", sizes_.rows, sizes_.rows == 0},
            {"weighted", std::int64_t{is_weighted_ ? 1 : 0}, !is_weighted_}};
  }

  double flops() const override { return static_cast<double>(sizes_.entries) * static_cast<double>(sizes_.columns); }

  /// A row counts each time that it is read.
  double bytes() const override {
    const double results = static_cast<double>(sizes_.segments) * static_cast<double>(sizes_.columns);
    return (flops() + results) * static_cast<double>(size_of(dtype_));
  }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const SegmentProblem*>(&other);
    if (theirs == nullptr || !is_as_wide_as(other) ||
        (kind_ == Reducing::first_maximum) != (theirs->kind_ == Reducing::first_maximum))
      return std::nullopt;
    return doublings(sizes_.segments, theirs->sizes_.segments) + (2 * doublings(length(), theirs->length())) +
           (2 * doublings(sizes_.columns, theirs->sizes_.columns)) + dtype_distance(other);
  }

  Call dense_call() const override { return dense_call_into(dtype_); }
  Call reference_call() const override { return dense_call_into(expected_dtype(dtype_)); }

  double host_result(std::size_t /*operand*/, std::uint64_t element, const InputReader& input) const override {
    const auto [entries, columns, rows, count] = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t>(
        sizes_.entries, sizes_.columns, sizes_.rows, length());
    std::vector<double> values;
    const std::uint64_t first = element / columns * count;
    for (std::uint64_t entry = first; entry < std::min(first + count, entries); ++entry) {
      const std::uint64_t row = rows > 0 ? static_cast<std::uint64_t>(input(kRowsOperand, entry)) : entry;
      if (rows > 0 && row >= rows) continue;
      const double weight = is_weighted_ ? input(kWeightsOperand, entry) : 1;
      values.push_back(weight * input(kValuesOperand, (row * columns) + (element % columns)));
    }
    return host_fold(kind_, dtype_, values);
  }
  double host_flops(std::size_t /*operand*/) const override { return 8 * static_cast<double>(length()); }

  Tolerance tolerance(std::size_t /*operand*/, DType stored) const override {
    // Rows that come again and again do not cancel.
    const std::int64_t repeats = sizes_.rows > 0 && !is_weighted_ ? ceil_div(length(), sizes_.rows) : 1;
    return fold_tolerance(kind_, length() * std::min<std::int64_t>(repeats, 1024), stored);
  }

 private:
  std::int64_t length() const { return ceil_div(sizes_.entries, sizes_.segments); }

  Call dense_call_into(DType output) const {
    const auto [entries, segments, columns, rows] = sizes_;
    SegmentLayout layout{.views = {{"values", View::dense(dtype_, {rows > 0 ? rows : entries, columns})},
                                   {"table", View::dense(output, {segments, columns})}},
                         .folding = {.kind = kind_}};
    if (rows > 0) layout.views["rows"] = View::dense(DType::i32, {entries});
    if (is_weighted_) layout.views["weights"] = View::dense(dtype_, {entries});
    Call call = segment_call(layout);
    call.problem = shared_from_this();
    call.operands[kValuesOperand].distribution = values_for(kind_, dtype_);
    call.operands[kWeightsOperand].distribution = values_for(kind_, dtype_);
    if (rows > 0) call.operands[kRowsOperand].distribution = positions_among(rows);
    return call;
  }

  Reducing kind_;
  SegmentSizes sizes_;
  bool is_weighted_;
  DType dtype_;
};

ProblemPtr parse_segment(const FieldReader& fields, DType dtype) {
  const SegmentSizes sizes{.entries = fields.integer("entries", 1),
                           .segments = fields.integer("segments", 1),
                           .columns = fields.integer("columns", 1, 1),
                           .rows = fields.integer("rows", 0, 0)};
  count_elements({std::max({sizes.entries, sizes.segments, sizes.rows}), sizes.columns});
  const Reducing kind = read_reducing(fields, Reducing::first_maximum);
  const bool is_weighted = fields.flag("weighted", false);
  require_weights_fit(is_weighted, kind);
  return std::make_shared<SegmentProblem>(kind, sizes, is_weighted, dtype);
}

void declare_initial(Call& call, const Scalar& initial, DType real) {
  const std::uint64_t bits = to_bits(real, initial);
  call.variables.insert(call.variables.end(), {{"HAS_INITIAL", bits != 0},
                                               {"initial_low", static_cast<std::int64_t>(bits & 0xffffffffU)},
                                               {"initial_high", static_cast<std::int64_t>(bits >> 32U)}});
}

}  // namespace

void require_weights_fit(bool is_weighted, Reducing kind) {
  if (is_weighted && kind != Reducing::sum && kind != Reducing::mean)
    fail<InputError>("only a sum or a mean takes weights");
}

Call segment_call(const SegmentLayout& layout) {
  const SegmentAxes axes(layout);
  Call call;
  for (const std::string name :
       {"values", "rows", "weights", "order", "offsets", "targets", "base", "table", "counts", "winners"})
    add_tensor(call, view_named(layout, name).operand(name, name == "table" || name == "counts" || name == "winners"));
  declare_faults(call, view_named(layout, "faults"));

  const DType dtype = layout.views.at("values").dtype;
  const bool has_rows = layout.views.contains("rows");
  const std::int64_t slabs = axes.slabs.size;
  const std::int64_t value_rows = count_positions(axes.rows);
  const std::int64_t table_rows = count_positions(axes.table_rows);
  const std::int64_t entries = has_rows ? layout.views.at("rows").elements() : value_rows;
  const std::int64_t segments =
      layout.views.contains("targets") ? entries : table_rows / std::max<std::int64_t>(slabs, 1);
  const std::int64_t columns = count_positions(axes.columns) * axes.vector;
  const auto some = [](std::int64_t count) { return std::max<std::int64_t>(count, 1); };
  const SegmentSizes sizes{.entries = some(slabs * entries),
                           .segments = some(slabs * segments),
                           .columns = some(columns),
                           .rows = has_rows || layout.views.contains("order") ? value_rows : 0};
  call.problem = std::make_shared<SegmentProblem>(layout.folding.kind, sizes, layout.views.contains("weights"), dtype);

  StrideCode code;
  call.macros.insert(call.macros.end(), {{"WALK_ROWS", code.walk(axes.rows)},
                                         {"WALK_TABLE", code.walk(axes.table_rows)},
                                         {"WALK_COLUMNS", code.walk(axes.columns)}});
  code.finish(call, count_elements({std::max(sizes.entries, sizes.segments), sizes.columns}));
  const std::int64_t boundaries = view_named(layout, "offsets").shape.back();
  call.variables.insert(call.variables.end(), {{"slabs", slabs},
                                               {"entries", entries},
                                               {"segments", segments},
                                               {"columns", columns},
                                               {"VECTOR", axes.vector},
                                               {"value_rows", value_rows},
                                               {"table_rows", table_rows},
                                               {"boundaries", boundaries},
                                               {"values_pitch", axes.slabs.strides[0]},
                                               {"STARTS_AT_ZERO", layout.starts_at_zero}});
  layout.folding.declare(call, value_rows);
  declare_initial(call, layout.initial, arithmetic_type(dtype));
  declare_types(call, arithmetic_type(dtype));
  return call;
}

Family segment_family() {
  return {.name = "segment",
          .keys = {"kind", "entries", "segments", "columns", "rows", "weighted"},
          .parse = parse_segment};
}

}  // namespace vktune
