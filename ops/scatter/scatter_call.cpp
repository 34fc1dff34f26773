// The scatter family: its problems, and the call that its kernels take.

#include "ops/scatter/scatter_call.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/index/lookup.hpp"

namespace vktune {
namespace {

// The sets of strides, as in templates/scatter/operands.glsl.
constexpr std::size_t kTableSet = 1;
constexpr std::size_t kBaseSet = 2;
constexpr std::size_t kIndexSet = 3;
constexpr std::size_t kScatterSets = 4;

/// The values of a slab and a column go to the places of that slab and that column.
struct ScatterAxes {
  explicit ScatterAxes(const ScatterLayout& layout) {
    const View& values = layout.values;
    const View& indices = layout.indices;
    const View& table = layout.table;
    const View& base = layout.base;
    const Sizes& followed = layout.followed;
    const auto table_axis = [&](std::size_t i) {
      const bool reads_base = base.shape == table.shape && !layout.folding.is_in_place;
      return Axis{.size = table.shape[i], .strides = {0, table.strides[i], reads_base ? base.strides[i] : 0, 0}};
    };
    const Axis indexed = table_axis(static_cast<std::size_t>(std::ranges::find(followed, -1) - followed.begin()));
    places = {indexed};
    for (std::size_t back = 0; back < values.shape.size(); ++back) {
      const std::size_t i = values.shape.size() - 1 - back;
      Axis axis{.size = values.shape[i], .strides = {values.strides[i], 0, 0, 0}};
      if (const std::size_t own = indices.shape.size() - 1 - back; back < indices.shape.size())
        axis.strides[kIndexSet] = indices.shape[own] > 1 ? indices.strides[own] : 0;
      bool is_followed = false;
      for (std::size_t own = 0; own < followed.size(); ++own) {
        if (std::cmp_not_equal(followed[own], i)) continue;
        is_followed = true;
        for (const std::size_t set : {kTableSet, kBaseSet}) axis.strides[set] += table_axis(own).strides[set];
      }
      const bool is_inner = std::abs(axis.strides[kTableSet]) < std::abs(indexed.strides[kTableSet]);
      Axes& kept = is_inner ? columns : slabs;
      (is_followed ? kept : entries).push_back(axis);
    }
    for (Axes* each : {&slabs, &entries, &places, &columns}) {
      sort_axes(*each);
      *each = collapse(*each, kScatterSets);
    }
  }

  static bool are_indexed(const Axes& axes) {
    return std::ranges::any_of(axes, [](const Axis& axis) { return axis.strides[kIndexSet] != 0; });
  }

  Axes slabs, entries, places, columns;
};

struct ScatterSizes {
  std::int64_t slabs, entries, places, columns;
};

class ScatterProblem final : public Problem {
 public:
  ScatterProblem(Reducing kind, ScatterSizes sizes, bool is_per_element, DType dtype)
      : kind_(kind), sizes_(sizes), is_per_element_(is_per_element), dtype_(dtype) {}

  std::string_view family() const override { return "scatter"; }
  DType dtype() const override { return dtype_; }
  std::vector<Field> fields() const override {
    return {choice_field("kind", kind_, kReducingNames),
            {"slabs", sizes_.slabs, sizes_.slabs == 1},
            {"entries", sizes_.entries},
            {"places", sizes_.places},
            {"columns", sizes_.columns, sizes_.columns == 1},
            {"per_element", std::int64_t{is_per_element_ ? 1 : 0}, !is_per_element_}};
  }

  double flops() const override { return static_cast<double>(sizes_.slabs * sizes_.entries * sizes_.columns); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const ScatterProblem*>(&other);
    if (theirs == nullptr || adds() != theirs->adds() || arithmetic_type(dtype_) != arithmetic_type(theirs->dtype_))
      return std::nullopt;
    const ScatterSizes& sizes = theirs->sizes_;
    // Whether the places fit a tile decides most.
    return doublings(sizes_.slabs, sizes.slabs) + doublings(sizes_.entries, sizes.entries) +
           (4 * doublings(sizes_.places, sizes.places)) + (2 * doublings(sizes_.columns, sizes.columns)) +
           dtype_distance(other);
  }

  Call dense_call() const override { return dense_call_into(dtype_); }
  Call reference_call() const override { return dense_call_into(expected_dtype(dtype_)); }

  double host_result(std::size_t /*operand*/, std::uint64_t element, const InputReader& input) const override {
    const auto [entries, places, columns] =
        std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>(sizes_.entries, sizes_.places, sizes_.columns);
    std::vector<double> values = {input(2, element)};
    for (std::uint64_t entry = 0; entry < entries; ++entry) {
      const std::uint64_t own = (((element / columns / places * entries) + entry) * columns) + (element % columns);
      if (static_cast<std::uint64_t>(input(1, is_per_element_ ? own : entry)) == element / columns % places)
        values.push_back(input(0, own));
    }
    return host_fold(kind_, dtype_, values);
  }
  double host_flops(std::size_t /*operand*/) const override { return 4 * static_cast<double>(sizes_.entries); }

  Tolerance tolerance(std::size_t /*operand*/, DType stored) const override {
    return fold_tolerance(kind_, 2 * sizes_.entries / sizes_.places, stored);
  }

 private:
  bool adds() const { return kind_ == Reducing::sum || kind_ == Reducing::mean; }

  Call dense_call_into(DType output) const {
    const Sizes values = {sizes_.slabs, sizes_.entries, sizes_.columns};
    const Sizes table = {sizes_.slabs, sizes_.places, sizes_.columns};
    Call call = scatter_call({.values = View::dense(dtype_, values),
                              .indices = View::dense(DType::i32, is_per_element_ ? values : Sizes{sizes_.entries, 1}),
                              .table = View::dense(output, table),
                              .base = View::dense(dtype_, table),
                              .followed = {0, -1, 2},
                              .folding = {.kind = kind_, .includes_start = true}});
    call.problem = shared_from_this();
    call.operands[0].distribution = call.operands[2].distribution = values_for(kind_, dtype_);
    call.operands[1].distribution = positions_among(sizes_.places);
    return call;
  }

  Reducing kind_;
  ScatterSizes sizes_;
  bool is_per_element_;
  DType dtype_;
};

ProblemPtr parse_scatter(const FieldReader& fields, DType dtype) {
  const Reducing kind = read_reducing(fields, Reducing::mean);
  if (!has_accumulators(kind, dtype))
    fail<InputError>("a scatter of this kind in {} is sorted, and so is a segment problem", to_string(dtype));
  const ScatterSizes sizes{.slabs = fields.integer("slabs", 1, 1),
                           .entries = fields.integer("entries", 1),
                           .places = fields.integer("places", 1),
                           .columns = fields.integer("columns", 1, 1)};
  count_elements({sizes.slabs, std::max(sizes.entries, sizes.places), sizes.columns});
  return std::make_shared<ScatterProblem>(kind, sizes, fields.flag("per_element", false), dtype);
}

/// The words of templates/scatter/accumulators.glsl.
void declare_accumulators(Call& call, const Folding& folding, DType real) {
  const bool scales = real == DType::f32 && (folding.kind == Reducing::sum || folding.kind == Reducing::mean);
  // The words of a float tell whether it has had any value.
  const bool counts = folding.kind == Reducing::mean || (real != DType::f32 && !folding.includes_start);
  const std::int64_t value_words = scales ? 3 : static_cast<std::int64_t>(size_of(real) / 4);
  call.variables.insert(call.variables.end(),
                        {{"SCALES", scales}, {"COUNTS", counts}, {"WORDS", value_words + (counts ? 1 : 0)}});
}

}  // namespace

bool has_accumulators(Reducing kind, DType dtype) {
  const DType real = arithmetic_type(dtype);
  if (kind == Reducing::sum || kind == Reducing::mean) return real != DType::f64;
  return kind != Reducing::product && size_of(real) == 4;
}

Call scatter_call(const ScatterLayout& layout) {
  const ScatterAxes axes(layout);
  const ScatterSizes sizes{.slabs = count_positions(axes.slabs),
                           .entries = count_positions(axes.entries),
                           .places = count_positions(axes.places),
                           .columns = count_positions(axes.columns)};
  const DType dtype = layout.values.dtype;
  const bool is_per_column = ScatterAxes::are_indexed(axes.columns);
  const bool is_per_element = is_per_column || (sizes.columns == 1 && ScatterAxes::are_indexed(axes.slabs));
  Call call{.problem = std::make_shared<ScatterProblem>(layout.folding.kind, sizes, is_per_element, dtype)};
  constexpr double kAtomicCost = 256;  // in f32 operations, where many go to one address
  call.watchdog_flops = kAtomicCost * call.problem->flops();
  add_tensor(call, layout.values.operand("values", false));
  add_tensor(call, layout.indices.operand("indices", false));
  add_tensor(call, layout.base.operand("base", false));
  add_tensor(call, layout.table.operand("table", true));
  declare_faults(call, layout.faults);

  StrideCode code;
  call.macros.insert(call.macros.end(), {{"WALK_SLABS", code.walk(axes.slabs)},
                                         {"WALK_ENTRIES", code.walk(axes.entries)},
                                         {"WALK_PLACES", code.walk(axes.places)},
                                         {"WALK_COLUMNS", code.walk(axes.columns)}});
  code.finish(call, layout.values.elements());
  call.variables.insert(call.variables.end(), {{"slabs", sizes.slabs},
                                               {"entries", sizes.entries},
                                               {"places", sizes.places},
                                               {"columns", sizes.columns},
                                               {"is_per_column", is_per_column},
                                               {"WRAPS", layout.wraps}});
  layout.folding.declare(call, sizes.places);
  declare_accumulators(call, layout.folding, arithmetic_type(dtype));
  declare_types(call, arithmetic_type(dtype));
  return call;
}

Family scatter_family() {
  return {.name = "scatter",
          .keys = {"kind", "slabs", "entries", "places", "columns", "per_element"},
          .parse = parse_scatter};
}

}  // namespace vktune
