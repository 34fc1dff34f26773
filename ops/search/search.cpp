// Searches of sorted rows. Every kernel makes the probes of a plain bisection, so even unsorted rows have one result.

#include "vktune/search.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/registry.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

constexpr auto kSearchKindNames = std::to_array<std::string_view>({"left", "right", "present", "absent"});

bool finds_place(SearchKind kind) {
  return kind == SearchKind::left || kind == SearchKind::right;
}

struct SearchSizes {
  std::int64_t rows = 1;
  std::int64_t length = 1;  // of a sorted row
  std::int64_t width = 1;   // the values for each
};

/// The views are those of the sorted rows, the values and the output.
Call search_call(const std::array<View, 3>& views, SearchSizes sizes, SearchKind kind, ProblemPtr problem) {
  Call call{.problem = std::move(problem)};
  for (std::size_t i = 0; const std::string name : {"sorted", "values", "found"}) {
    Operand operand = views.at(i++).operand(name, name == "found");
    operand.distribution = {.centre = 64, .radius = 64, .step = 0x1p-7};  // so that many are equal
    add_tensor(call, operand);
  }
  declare_choice(call, "KIND", kind, kSearchKindNames);
  call.variables.insert(call.variables.end(), {{"rows", sizes.rows},
                                               {"row_length", sizes.length},
                                               {"width", sizes.width},
                                               {"count", sizes.rows * sizes.width},
                                               {"steps", std::bit_width(static_cast<std::uint64_t>(sizes.length))},
                                               {"HAS_ROWS", sizes.rows > 1},
                                               {"WIDE", needs_wide_offsets(call)}});
  declare_types(call, arithmetic_type(views[0].dtype));
  return call;
}

class SearchProblem final : public Problem {
 public:
  SearchProblem(SearchSizes sizes, SearchKind kind, DType dtype) : sizes_(sizes), kind_(kind), dtype_(dtype) {}

  std::string_view family() const override { return "search"; }
  DType dtype() const override { return dtype_; }
  std::vector<Field> fields() const override {
    return {choice_field("kind", kind_, kSearchKindNames),
            {"rows", sizes_.rows, sizes_.rows == 1},
            {"length", sizes_.length},
            {"n", sizes_.width}};
  }

  double flops() const override { return host_flops(0) * static_cast<double>(sizes_.rows * sizes_.width); }
  double host_flops(std::size_t /*operand*/) const override { return 8 * (1 + doublings(sizes_.length, 1)); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const SearchProblem*>(&other);
    if (theirs == nullptr || !is_as_wide_as(other)) return std::nullopt;
    return doublings(sizes_.rows, theirs->sizes_.rows) + doublings(sizes_.length, theirs->sizes_.length) +
           doublings(sizes_.width, theirs->sizes_.width) + dtype_distance(other) + (kind_ == theirs->kind_ ? 0 : 0.5);
  }

  Call dense_call() const override {
    const auto [rows, length, width] = sizes_;
    return search_call({View::dense(dtype_, {rows, length}), View::dense(dtype_, {rows, width}),
                        View::dense(DType::i32, {rows, width})},
                       sizes_, kind_, shared_from_this());
  }

  /// Each row rises in steps of a half, from a start of its own.
  MadeInputs make_inputs(const InputReader& /*random*/) const override {
    MadeInputs made;
    std::vector<double>& rows = made[0];
    rows.reserve(static_cast<std::size_t>(sizes_.rows * sizes_.length));
    for (std::int64_t row = 0; row < sizes_.rows; ++row) {
      for (std::int64_t i = 0; i < sizes_.length; ++i) {
        const std::int64_t halves = (row % 13) + (240 * i / sizes_.length);
        rows.push_back(static_cast<double>(halves) / 2);
      }
    }
    return made;
  }

  double host_result(std::size_t /*operand*/, std::uint64_t element, const InputReader& input) const override {
    const auto length = static_cast<std::uint64_t>(sizes_.length);
    const std::uint64_t row_start = element / static_cast<std::uint64_t>(sizes_.width) * length;
    const double value = input(1, element);
    std::uint64_t low = 0;
    bool has_met = false;
    for (std::uint64_t high = length; low < high;) {
      const std::uint64_t middle = (low + high) / 2;
      const double probe = input(0, row_start + middle);
      has_met = has_met || probe == value;
      if (kind_ == SearchKind::right ? probe <= value : probe < value) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (finds_place(kind_)) return static_cast<double>(low);
    return has_met == (kind_ == SearchKind::present) ? 1 : 0;
  }

  Tolerance tolerance(std::size_t /*operand*/, DType /*stored*/) const override { return {}; }

 private:
  SearchSizes sizes_;
  SearchKind kind_;
  DType dtype_;
};

ProblemPtr parse_search(const FieldReader& fields, DType dtype) {
  const SearchSizes sizes{
      .rows = fields.integer("rows", 1, 1), .length = fields.integer("length", 1), .width = fields.integer("n", 1)};
  count_elements({sizes.rows, std::max(sizes.length, sizes.width)});
  const std::size_t kind = fields.choice("kind", {kSearchKindNames.begin(), kSearchKindNames.end()}, "left");
  return std::make_shared<SearchProblem>(sizes, static_cast<SearchKind>(kind), dtype);
}

SearchSizes search_sizes(const Sizes& sorted, const Sizes& output) {
  if (sorted.size() == 1) return {.length = sorted[0], .width = count_elements(output)};
  if (sorted.empty() || sorted.size() != output.size() ||
      !std::equal(sorted.begin(), sorted.end() - 1, output.begin())) {
    fail<InputError>(
        "sorted has the shape {}, but must be a vector, or differ from the output's {} only on the last axis",
        describe(sorted), describe(output));
  }
  return {.rows = count_elements({sorted.begin(), sorted.end() - 1}), .length = sorted.back(), .width = output.back()};
}

}  // namespace

template <>
struct Described<SortedSearch> final : OperationOn<SortedSearch> {
  static constexpr const char* kName = "search";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("kind", op().kind, kSearchKindNames);
    description.reads({"sorted"}, op().sorted);
    description.reads({"values"}, op().values);
    description.writes({"output", "found"}, op().output);
  }

  Call call(Placement& placement) const override {
    const View& sorted = placement.at("sorted").require_row_major();
    const View& output = placement.at("found").require_row_major();
    const SearchSizes sizes = search_sizes(sorted.shape, output.shape);
    const bool holds_places = output.dtype == DType::i64 ||
                              (output.dtype == DType::i32 && sizes.length <= std::numeric_limits<std::int32_t>::max());
    if (finds_place(op().kind) && !holds_places)
      fail<InputError>("output is {}, but must be i64, or i32 if that can hold {}", to_string(output.dtype),
                       sizes.length);
    Placed* const values = placement.find("values");
    if (values != nullptr) values->expect(output.shape, sorted.dtype);
    const SearchSizes keyed{.rows = std::max<std::int64_t>(sizes.rows, 1),
                            .length = std::max<std::int64_t>(sizes.length, 1),
                            .width = std::max<std::int64_t>(sizes.width, 1)};
    return search_call(
        {sorted, values != nullptr ? values->require_row_major() : View::dense(sorted.dtype, {0}), output}, sizes,
        op().kind, std::make_shared<SearchProblem>(keyed, op().kind, sorted.dtype));
  }
};

template struct detail::Entry<SortedSearch>;

void register_search(Registry& registry) {
  registry.families.push_back({.name = "search", .keys = {"kind", "rows", "length", "n"}, .parse = parse_search});
  registry.nodes.push_back(node_of<SortedSearch>());
}

}  // namespace vktune
