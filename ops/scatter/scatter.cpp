// Scatters that combine their values. Integer atomics take the small ones and those with narrow rows. The others sort
// their entries by place, and reduce the runs as segments.

#include "ops/scatter/scatter.hpp"

#include <algorithm>
#include <bitset>

#include "generator/shader_types.hpp"
#include "ops/index/lookup.hpp"
#include "ops/index/lookup_calls.hpp"
#include "ops/pointwise/pointwise.hpp"
#include "ops/scatter/scatter_call.hpp"
#include "ops/segment/segment.hpp"

namespace vktune {
namespace {

/// What decides how a scatter is done. It is made for every call, so it looks at little more than the shapes.
struct Survey {
  explicit Survey(const Lookup& lookup)
      : count(count_elements(lookup.values.shape)),
        cells(count_elements(lookup.table.shape)),
        followed(followed_axes(lookup)) {
    const Sizes& shape = lookup.values.shape;
    for (std::size_t i = 0; i < followed.size(); ++i) {
      if (followed[i] < 0) {
        note_positions(std::get<Tensor>(lookup.coordinates[i]), shape.size());
        places *= cells > 0 ? lookup.table.shape[i] : 0;
        continue;
      }
      const auto axis = static_cast<std::size_t>(followed[i]);
      covers_table = covers_table && !is_followed[axis] && shape[axis] == lookup.table.shape[i];
      is_followed[axis] = true;
    }
    for (std::size_t i = count > 0 ? shape.size() : 0; i-- > 0;) {
      if (!is_column(i) && shape[i] != 1) break;
      row *= shape[i];
    }
  }

  /// Whether the place in the table is all that changes along an axis of the values.
  bool is_column(std::size_t axis) const { return is_followed[axis] && !is_indexed[axis]; }

  std::int64_t count;
  std::int64_t cells;
  Sizes followed;
  std::bitset<kMaxRank> is_followed;  // by the values' axes
  std::bitset<kMaxRank> is_indexed;
  std::int64_t tensors = 0;  // of positions
  std::int64_t places = 1;   // that those can name
  std::int64_t row = 1;      // the innermost values that share a position
  bool covers_table = true;  // whether the values can reach all of it

 private:
  void note_positions(const Tensor& positions, std::size_t rank) {
    ++tensors;
    const bool has_strides = positions.strides.size() == positions.shape.size();  // others are refused later
    for (std::size_t i = 0; i < positions.shape.size(); ++i) {
      if (positions.shape[i] > 1 && (!has_strides || positions.strides[i] != 0))
        is_indexed[rank - positions.shape.size() + i] = true;
    }
  }
};

/// The others are sorted.
bool suits_accumulators(const Survey& survey, Reducing kind, DType dtype, const DeviceInfo& device) {
  if (!has_accumulators(kind, dtype) || survey.tensors == 0 || survey.cells == 0) return false;
  constexpr std::int64_t kCellBytes = 16;  // the most that an accumulator takes
  constexpr std::int64_t kWideRow = 16;    // from here on, sorting its position costs less than a row's atomics
  constexpr std::int64_t kMostEntries = std::int64_t{1} << 31;  // that an accumulator can count
  // Below this, the launches of a sort cost more than the atomics. An extreme takes one pass, and a sum two dearer
  // ones.
  const bool is_extreme = kind == Reducing::minimum || kind == Reducing::maximum;
  const std::int64_t small = 32768 * static_cast<std::int64_t>(device.cores);
  if ((survey.count / (is_extreme ? 8 : 1)) + survey.cells <= small) return true;
  const std::int64_t entries = survey.count / (survey.cells / survey.places);
  // The cells for each value past which visiting them all costs more than a sort. Bins make a visit cheaper.
  const bool suits_bins = size_of(arithmetic_type(dtype)) == 4 && survey.cells <= std::int64_t{1} << 26;
  const std::int64_t sparse = suits_bins ? 64 : 16;
  if (survey.row >= kWideRow || survey.cells / sparse > survey.count || entries >= kMostEntries) return false;
  const bool fits_tile = std::cmp_less_equal(2 * kCellBytes * survey.places, device.max_shared_bytes);
  const bool fits_workspace = std::cmp_less_equal(
      survey.cells, std::min<std::uint64_t>(device.max_buffer_bytes, device.memory_bytes / 16) / kCellBytes);
  return fits_tile || fits_workspace;
}

/// The lookup has one tensor of positions.
class ScatterKernel final : public OperationOn<Lookup> {
 public:
  ScatterKernel(const Lookup& fields, const Tensor* base, const Folding& folding, Reporter reporter)
      : OperationOn(fields), base_(base), folding_(folding), reporter_(std::move(reporter)) {}

  void describe(Description& description) const override {
    folding_.describe(description);
    description.depends_on(base_ != nullptr);
    description.reads({"values"}, op().values);
    describe_coordinates(description, op());
    if (base_ != nullptr) description.reads({"base"}, *base_);
    description.writes({"table"}, op().table);
    reporter_.describe(description);
  }

  Call call(Placement& placement) const override {
    require_positions(placement.at("indices").view.dtype);
    return scatter_call({.values = placement.at("values").view,
                         .indices = placement.at("indices").view,
                         .table = placement.at("table").view,
                         .base = view_or_absent(placement, "base"),
                         .faults = view_or_absent(placement, "faults"),
                         .followed = followed_axes(op()),
                         .folding = folding_,
                         .wraps = op().wraps});
  }

  void set_scalars(Scalars& scalars) const override { reporter_.set_scalars(scalars); }

  bool may_overlap(const TensorSlot& /*written*/, const TensorSlot& read) const override {
    return folding_.is_in_place && std::string_view(read.name) == "base";
  }

 private:
  const Tensor* base_;
  Folding folding_;
  Reporter reporter_;
};

Sizes strides_of(const Tensor& tensor) {
  return tensor.strides.empty() ? dense_strides(tensor.shape) : View::of(tensor).strides;
}

/// Makes one axis of those that have tensors of positions, if they lie one within the other. It takes the last one's
/// place.
std::optional<Tensor> with_merged_places(Tensor table, const Sizes& followed) {
  table.strides = strides_of(table);
  std::optional<std::size_t> merged;
  for (std::size_t i = followed.size(); i-- > 0;) {
    if (followed[i] >= 0) continue;
    if (!merged) {
      merged = i;
      continue;
    }
    if (table.shape[*merged] == 1) table.strides[*merged] = table.strides[i];
    if (table.shape[i] > 1 && table.strides[i] != table.strides[*merged] * table.shape[*merged]) return std::nullopt;
    table.shape[*merged] *= table.shape[i];
    table.shape.erase(table.shape.begin() + static_cast<std::ptrdiff_t>(i));
    table.strides.erase(table.strides.begin() + static_cast<std::ptrdiff_t>(i));
    --*merged;
  }
  return table;
}

/// For several tensors of positions, which a first kernel makes into one. Returns false if the strides forbid that.
bool add_merged_scatter(Submission& submission, const Lookup& lookup, const Survey& survey, const Tensor* base,
                        const Folding& folding) {
  const std::optional<Tensor> table = with_merged_places(lookup.table, survey.followed);
  const std::optional<Tensor> merged_base = base == nullptr ? std::nullopt : with_merged_places(*base, survey.followed);
  if (!table || (base != nullptr && !merged_base)) return false;
  Numbering numbering{.entries = lookup.values.shape, .steps = Sizes(survey.followed.size()), .count = 1};
  for (std::size_t i = 0; i < numbering.entries.size(); ++i) {
    if (!survey.is_indexed[i]) numbering.entries[i] = 1;
  }
  Lookup merged{.table = *table, .values = lookup.values};
  std::size_t after = 0;  // the axes that follow the merged one
  for (std::size_t i = survey.followed.size(), seen = 0; i-- > 0;) {
    if (survey.followed[i] >= 0) {
      merged.coordinates.insert(merged.coordinates.begin(), survey.followed[i]);
      after += seen == 0 ? 1 : 0;
      continue;
    }
    ++seen;
    numbering.steps[i] = std::exchange(numbering.count, numbering.count * lookup.table.shape[i]);
  }
  merged.coordinates.insert(merged.coordinates.end() - static_cast<std::ptrdiff_t>(after),
                            add_places(submission, lookup, numbering));
  ScatterKernel(merged, merged_base ? &*merged_base : nullptr, folding, {}).add_to(submission);
  return true;
}

/// The table as [places..., columns...], where the places are numbered by `steps`.
Tensor by_place(const Tensor& table, const Lookup& lookup, const Survey& survey, const Sizes& steps) {
  const Sizes strides = strides_of(table);
  Tensor arranged{.data = table.data, .dtype = table.dtype, .offset = table.offset};
  const auto add_followers = [&](std::size_t axis) {
    arranged.shape.push_back(lookup.values.shape[axis]);
    std::int64_t& stride = arranged.strides.emplace_back();
    for (std::size_t i = 0; i < strides.size(); ++i)
      stride += std::cmp_equal(survey.followed[i], axis) ? strides[i] : 0;
  };
  for (std::size_t i = 0; i < strides.size(); ++i) {
    if (survey.followed[i] < 0) {
      arranged.shape.push_back(table.shape[i]);
      arranged.strides.push_back(strides[i]);
    } else if (steps[i] != 0) {
      add_followers(static_cast<std::size_t>(survey.followed[i]));
    }
  }
  for (std::size_t axis = 0; axis < lookup.values.shape.size(); ++axis) {
    if (survey.is_column(axis)) add_followers(axis);
  }
  return arranged;
}

/// The values as [entries..., columns...].
Tensor by_entry(const Tensor& values, const Survey& survey) {
  const Sizes strides = strides_of(values);
  Tensor arranged{.data = values.data, .dtype = values.dtype, .offset = values.offset};
  for (const bool takes_columns : {false, true}) {
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      if (survey.is_column(axis) != takes_columns) continue;
      arranged.shape.push_back(values.shape[axis]);
      arranged.strides.push_back(strides[axis]);
    }
  }
  return arranged;
}

/// An entry is a position on all of the values' axes but the columns, and its place likewise in the table.
Numbering number_for_sorting(const Lookup& lookup, const Survey& survey, std::int64_t padding) {
  const Sizes& shape = lookup.values.shape;
  Numbering numbering{.entries = shape, .steps = Sizes(survey.followed.size()), .count = 1, .padding = padding};
  for (std::size_t i = 0; i < shape.size(); ++i) numbering.entries[i] = survey.is_column(i) ? 1 : shape[i];
  std::bitset<kMaxRank> is_left = survey.is_indexed;
  for (std::size_t i = survey.followed.size(); i-- > 0;) {
    const bool has_positions = survey.followed[i] < 0;
    const auto axis = static_cast<std::size_t>(survey.followed[i]);
    if (!has_positions && !is_left[axis]) continue;
    if (!has_positions) is_left[axis] = false;
    const std::int64_t size = has_positions ? lookup.table.shape[i] : shape[axis];
    numbering.steps[i] = std::exchange(numbering.count, numbering.count * size);
  }
  return numbering;
}

/// Makes the table its own base, for kernels that do not write all of it.
void start_in_place(Submission& submission, const Tensor& table, const Tensor*& base, Folding& folding) {
  if (folding.is_in_place) return;
  if (base != nullptr) {
    add_copy(submission, table, *base);
  } else {
    const Pointwise zeros{.formula = "(;zero) zero", .outputs = {table}, .scalars = {std::int64_t{0}}};
    Described<Pointwise>(zeros).add_to(submission);
  }
  base = &table;
  folding.is_in_place = true;
}

void add_sorted_scatter(Submission& submission, const Lookup& lookup, const Survey& survey, const Tensor* base,
                        Folding folding) {
  const Numbering numbering = number_for_sorting(lookup, survey, folding.padding);
  const Tensor places = add_places(submission, lookup, numbering);
  if (survey.cells == 0) return;
  if (!visits_every_place(numbering.count, count_elements(places.shape), folding.is_in_place ? 0 : survey.row))
    start_in_place(submission, lookup.table, base, folding);
  Segments segments{.values = by_entry(lookup.values, survey),
                    .table = by_place(lookup.table, lookup, survey, numbering.steps),
                    .column_rank = (survey.is_followed & ~survey.is_indexed).count(),
                    .folding = folding};
  if (base != nullptr) segments.base = by_place(*base, lookup, survey, numbering.steps);
  add_sorted_segments(submission, places, numbering.count, segments);
}

/// Whether writing the table may change one of the lookup's other tensors.
bool overlaps_inputs(const Lookup& lookup) {
  const auto overlaps = [&](const Coordinate& each) {
    return std::holds_alternative<Tensor>(each) && overlap(std::get<Tensor>(each).data, lookup.table.data);
  };
  return overlap(lookup.values.data, lookup.table.data) || std::ranges::any_of(lookup.coordinates, overlaps);
}

void check_scatter(const Lookup& lookup, const Survey& survey, const Tensor* base, const Folding& folding) {
  require_one_dtype(lookup);
  if (folding.kind > Reducing::mean) fail<InputError>("its kind must be a sum, a product, an extreme or a mean");
  if (folding.padding >= 0 && survey.tensors != 1)
    fail<InputError>("a padding needs one tensor of positions, but there are {}", survey.tensors);
  if (base != nullptr && (base->shape != lookup.table.shape || base->dtype != lookup.table.dtype)) {
    fail<InputError>("the base is {} {}, but the table is {} {}", to_string(base->dtype), describe(base->shape),
                     to_string(lookup.table.dtype), describe(lookup.table.shape));
  }
}

}  // namespace

void add_scatter(Submission& submission, const Lookup& lookup, const Tensor* base, Folding folding) {
  const Survey survey(lookup);
  check_scatter(lookup, survey, base, folding);
  folding.is_in_place = base != nullptr && is_same_view(*base, lookup.table);
  if (!folding.is_in_place && overlaps_inputs(lookup)) {
    // The table may be filled before those are read.
    Lookup apart = lookup;
    apart.table = submission.temporary(View::dense(lookup.table.dtype, lookup.table.shape));
    add_scatter(submission, apart, base, folding);
    add_copy(submission, lookup.table, apart.table);
    return;
  }
  if (survey.count == 0 || !survey.covers_table) start_in_place(submission, lookup.table, base, folding);
  if (survey.count == 0) return;
  if (suits_accumulators(survey, folding.kind, lookup.values.dtype, submission.dispatcher().engine().info())) {
    if (survey.tensors == 1) {
      ScatterKernel(lookup, base, folding, reporter_of(submission, lookup, false)).add_to(submission);
      return;
    }
    if (add_merged_scatter(submission, lookup, survey, base, folding)) return;
  }
  add_sorted_scatter(submission, lookup, survey, base, folding);
}

template <>
struct Described<ScatterReduction> final : OperationOn<ScatterReduction> {
  static constexpr const char* kName = "scatter_reduce";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("kind", op().kind, kReducingNames);
    description.option("includes_base", op().includes_base);
    description.option("padding", op().padding);
    description.reads({"base"}, op().base);
    description.reads({"values"}, op().lookup.values);
    describe_coordinates(description, op().lookup);
    description.writes({.name = "table", .key = "output"}, op().lookup.table);
  }

  /// For `explain`. A scatter that is made of several operations has none.
  Call call(Placement& placement) const override {
    const Survey survey(op().lookup);
    check_scatter(op().lookup, survey, base(), folding());
    if (survey.count == 0 || survey.tensors != 1 || !survey.covers_table ||
        !suits_accumulators(survey, op().kind, op().lookup.values.dtype, placement.device()))
      return {};
    return ScatterKernel(op().lookup, base(), folding(), {}).call(placement);
  }

  void add_to(Submission& submission) const override { add_scatter(submission, op().lookup, base(), folding()); }

 private:
  const Tensor* base() const { return op().base ? &*op().base : nullptr; }
  Folding folding() const {
    return {.kind = op().kind, .includes_start = op().includes_base && op().base, .padding = op().padding};
  }
};

template struct detail::Entry<ScatterReduction>;

void register_scatter(Registry& registry) {
  registry.families.push_back(scatter_family());
  registry.nodes.push_back(lookup_node<Described<ScatterReduction>>("scatter_reduce"));
}

}  // namespace vktune
