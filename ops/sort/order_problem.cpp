#include "ops/sort/order_problem.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

constexpr auto kRanksNames = std::to_array<std::string_view>({"top", "kth", "median", "nanmedian"});
constexpr std::int64_t kLongestSortedRow = std::int64_t{1} << 31;

/// Those of the input, the output and the indices.
using OrderViews = std::array<View, 3>;

std::int64_t bits_in(DType dtype) {
  return dtype == DType::boolean ? 1 : 8 * static_cast<std::int64_t>(size_of(dtype));
}

/// Spread over all the bits of a key, with some ties.
Distribution key_distribution(DType dtype, std::int64_t bits) {
  if (is_floating(dtype)) return {.share = 0.0625, .level = 0.25};
  if (dtype == DType::boolean) return {.centre = 2, .share = 0.5};
  const float radius = std::ldexp(1.0F, static_cast<int>(bits > 0 ? bits : bits_in(dtype)) - 1);
  return {.centre = bits > 0 || dtype == DType::u8 ? radius : 0, .radius = radius, .share = 0.0625, .level = 1};
}

class OrderProblem final : public Problem {
 public:
  OrderProblem(std::int64_t rows, std::int64_t length, const Ordering& ordering, DType dtype, DType index)
      : rows_(rows),
        length_(length),
        ranks_(ordering.ranks),
        k_(ordering.k),
        bits_(ordering.bits),
        dtype_(dtype),
        index_(index) {
    if (length > kLongestSortedRow)
      fail<InputError>("a row has {} elements, above the limit of {}", length, kLongestSortedRow);
    if (k_ > length) fail<InputError>("k is {}, but a row has only {} elements", k_.value_or(0), length);
    if (index != DType::i64 && index != DType::i32)
      fail<InputError>("the indices must be i64 or i32, not {}", to_string(index));
    if (bits_ > 0 && ((dtype != DType::i64 && dtype != DType::i32) || bits_ >= bits_in(dtype)))
      fail<InputError>("{} has no keys of {} bits: they must be i64 or i32, and not negative", to_string(dtype), bits_);
  }

  std::string_view family() const override { return is_sort() ? "sort" : "select"; }
  DType dtype() const override { return dtype_; }

  std::vector<Field> fields() const override {
    return {choice_field("kind", ranks_, kRanksNames),
            {"rows", rows_, rows_ == 1},
            {"length", length_},
            {"k", k_.value_or(0), !k_},
            {"bits", bits_, bits_ == 0},
            {"index", std::string(to_string(index_)), index_ == DType::i64}};
  }

  double flops() const override { return static_cast<double>(rows_ * length_); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const OrderProblem*>(&other);
    if (theirs == nullptr || theirs->family() != family() || (theirs->ranks_ == Ranks::top) != (ranks_ == Ranks::top))
      return std::nullopt;
    // The length and the width of a key decide the kernel, so they count double.
    return doublings(rows_, theirs->rows_) + doublings(kept(), theirs->kept()) +
           (2 * (doublings(length_, theirs->length_) + doublings(key_bits(), theirs->key_bits())));
  }

  Call dense_call() const override { return dense_call_into(sorted_dtype(dtype_, bits_)); }
  Call reference_call() const override { return dense_call_into(expected_dtype(sorted_dtype(dtype_, bits_))); }

  std::vector<ReferenceStage> reference_stages() const override {
    std::vector<ReferenceStage> stages;
    for (std::int64_t run = 1; stages.empty() || run / 2 < length_; run *= 2) {
      Call call = reference_call();
      call.operands.push_back(View::dense(DType::i32, {2, rows_, length_}).operand("orders", true));
      call.variables.insert(call.variables.end(), {{"run", run}, {"stage", std::ssize(stages)}});
      stages.push_back({.call = std::move(call), .kernel = "sort/reference", .operands = {0, 1, 2, std::nullopt}});
    }
    return stages;
  }

  Call call(const OrderViews& views, std::size_t axis, bool descending, bool is_total) const {
    constexpr double kPassCost = 1024;  // at most, of an element in any one pass, in f32 operations
    Call call{.problem = shared_from_this(), .watchdog_flops = kPassCost * flops()};
    for (std::size_t i = 0; const std::string name : {"unsorted", "sorted", "indices"}) {
      Operand operand = views.at(i).operand(name, i > 0);
      if (i++ == 0) operand.distribution = key_distribution(dtype_, bits_);
      add_tensor(call, operand);
    }
    add_walk(call, views, axis);
    const auto position_bits =
        static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(length_ - 1, 1))));
    const bool is_packed = key_bits() + position_bits <= 32;
    call.variables.insert(call.variables.end(),
                          {{"DTYPE", static_cast<std::int64_t>(dtype_)},
                           {"rows", rows_},
                           {"row_length", length_},
                           {"first_rank", first_rank()},
                           {"kept", kept()},
                           {"key_bits", key_bits()},
                           {"position_bits", position_bits},
                           {"WORDS", is_packed ? 1 : 1 + ((key_bits() + 31) / 32)},
                           {"low_values", std::int64_t{1} << (position_bits + (is_packed ? key_bits() : 0))},
                           {"descending", descending},
                           {"IS_BOUNDED", bits_ > 0},
                           {"IS_TOTAL", is_total}});
    declare_choice(call, "KIND", ranks_, kRanksNames);
    declare_types(call, arithmetic_type(dtype_));
    return call;
  }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    const auto count = static_cast<std::uint64_t>(kept());
    const std::uint64_t start = element / count * static_cast<std::uint64_t>(length_);
    const double sign = tunes_descending() ? -1 : 1;
    std::vector<std::pair<double, double>> row(static_cast<std::size_t>(length_));
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = {sign * input(0, start + i), static_cast<double>(i)};
    const auto ranked = row.begin() + first_rank() + static_cast<std::ptrdiff_t>(element % count);
    std::ranges::nth_element(row, ranked);
    return operand == 1 ? sign * ranked->first : ranked->second;
  }
  double host_flops(std::size_t /*operand*/) const override { return 64 * static_cast<double>(length_); }

  ProblemPtr miniature() const override {
    constexpr std::int64_t kLongest = 4001;
    if (length_ <= kLongest) return nullptr;
    const Ordering ordering{.ranks = ranks_, .k = k_ ? std::optional(std::min(*k_, kLongest)) : k_, .bits = bits_};
    return std::make_shared<OrderProblem>(2, kLongest, ordering, dtype_, index_);
  }

  Tolerance tolerance(std::size_t /*operand*/, DType /*stored*/) const override { return {}; }

  std::int64_t kept() const { return ranks_ == Ranks::top ? k_.value_or(length_) : 1; }

 private:
  bool is_sort() const { return ranks_ == Ranks::top && !k_; }
  bool tunes_descending() const { return ranks_ == Ranks::top && k_; }
  std::int64_t key_bits() const { return bits_ > 0 ? bits_ : bits_in(dtype_); }

  /// Of a row that has no NaN.
  std::int64_t first_rank() const { return ranks_ == Ranks::top ? 0 : k_.value_or((length_ + 1) / 2) - 1; }

  void add_walk(Call& call, const OrderViews& views, std::size_t axis) const {
    Axes rows;
    Axis along{.strides = {0, 0, 0}};
    for (std::size_t i = views[0].shape.size(); i-- > 0;) {
      const Axis each{.size = views[0].shape[i],
                      .strides = {views[0].strides[i], views[1].strides[i], views[2].strides[i]}};
      if (i == axis) along = each;
      if (i != axis) rows.push_back(each);
    }
    sort_axes(rows);
    rows = collapse(rows, views.size());
    const std::int64_t row_step = std::abs(rows.front().strides[0]);
    call.variables.emplace_back("ACROSS", row_step != 0 && row_step < std::abs(along.strides[0]));
    StrideCode code;
    call.macros.emplace_back("ALONG_ROW", code.strides(along));
    call.macros.emplace_back("WALK_ROWS", code.walk(rows));
    code.finish(call, rows_ * length_);
  }

  Call dense_call_into(DType output) const {
    return call({View::dense(dtype_, {rows_, length_}), View::dense(output, {rows_, kept()}),
                 View::dense(index_, {rows_, kept()})},
                1, tunes_descending(), /*is_total=*/false);
  }

  std::int64_t rows_, length_;
  Ranks ranks_;
  std::optional<std::int64_t> k_;
  std::int64_t bits_;
  DType dtype_, index_;
};

ProblemPtr parse_order(const FieldReader& fields, const Ordering& ordering, DType dtype) {
  const Sizes sizes = {fields.integer("rows", 1, 1), fields.integer("length", 1)};
  count_elements(sizes);
  return std::make_shared<OrderProblem>(sizes[0], sizes[1], ordering, dtype, parse_dtype(fields.text("index", "i64")));
}

ProblemPtr parse_sort(const FieldReader& fields, DType dtype) {
  return parse_order(fields, {.bits = fields.integer("bits", 0, 0)}, dtype);
}

ProblemPtr parse_select(const FieldReader& fields, DType dtype) {
  Ordering ordering{.ranks =
                        static_cast<Ranks>(fields.choice("kind", {kRanksNames.begin(), kRanksNames.end()}, "top"))};
  if (ordering.ranks == Ranks::top || ordering.ranks == Ranks::kth) {
    ordering.k = fields.integer("k", 1);
  } else if (fields.find("k") != nullptr) {
    fail<InputError>("a median takes no k");
  }
  return parse_order(fields, ordering, dtype);
}

}  // namespace

DType sorted_dtype(DType input, std::int64_t bits) {
  return bits > 0 && bits < 32 ? DType::i32 : input;
}

std::size_t row_axis(const Sizes& shape, std::int64_t axis) {
  return axis_index(axis, std::max<std::size_t>(shape.size(), 1));
}

std::int64_t row_length(const Sizes& shape, std::int64_t axis) {
  const std::size_t index = row_axis(shape, axis);
  return shape.empty() ? 1 : shape[index];
}

void expect_results(Placement& placement, std::size_t axis, std::int64_t kept, DType dtype) {
  Sizes shape = placement.at("unsorted").view.shape;
  if (!shape.empty()) shape[axis] = kept;
  // One result for each row needs no axis.
  for (View* view : {&placement.at("sorted").view, &placement.at("indices").view}) {
    if (kept != 1 || view->shape.size() + 1 != shape.size()) continue;
    view->shape.insert(view->shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
    view->strides.insert(view->strides.begin() + static_cast<std::ptrdiff_t>(axis), 0);
  }
  placement.at("sorted").expect(shape, dtype);
  const Placed& indices = placement.at("indices");
  indices.expect(shape, indices.view.dtype == DType::i32 ? DType::i32 : DType::i64);
}

Call ordering_call(Placement& placement, std::int64_t axis, const Ordering& ordering) {
  const View& input = placement.at("unsorted").view;
  const View& indices = placement.at("indices").view;
  const std::size_t along = row_axis(input.shape, axis);
  const std::int64_t length = row_length(input.shape, axis);
  const auto problem = std::make_shared<OrderProblem>(input.elements() / std::max<std::int64_t>(length, 1), length,
                                                      ordering, input.dtype, indices.dtype);
  expect_results(placement, along, problem->kept(), sorted_dtype(input.dtype, ordering.bits));
  return problem->call({input, placement.at("sorted").view, indices}, along, ordering.descending, ordering.is_total);
}

void add_unless_empty(Submission& submission, const Operation& operation, const Tensor& output) {
  if (std::ranges::count(output.shape, 0) == 0) {
    operation.add_call_to(submission);
  } else {
    call_of(operation, submission.dispatcher().engine().info());
  }
}

void register_order_families(Registry& registry) {
  registry.families.push_back({.name = "sort", .keys = {"rows", "length", "bits", "index"}, .parse = parse_sort});
  registry.families.push_back(
      {.name = "select", .keys = {"kind", "rows", "length", "k", "index"}, .parse = parse_select});
}

}  // namespace vktune
