#include "ops/sort/sort.hpp"

#include <algorithm>
#include <bit>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "support/arithmetic.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

// Its records take 12 KiB of shared memory, of the 16 that every device has.
constexpr std::int64_t kBlock = 1024;
constexpr std::int64_t kLongestRow = std::int64_t{1} << 31;

struct SortPass final : Operation {
  const Operation* whole = nullptr;
  std::size_t axis = 0;
  std::int64_t run = 0;  // the first pass sorts runs of this length; a later one merges them
  bool is_first = true;
  bool is_last = false;
  bool descending = false;
  bool is_total = false;
  std::array<Tensor, 2> records;  // passes take turns at reading one and writing the other

  void describe(Description& description) const override {
    description.include(*whole);
    description.depends_on(run, is_first, is_last);
    description.reads({"earlier"}, records.front());
    description.writes({"records"}, records.back());
  }

  Call call(Placement& placement) const override {
    Call call = placement.untuned_call(is_first ? "sort/runs" : "sort/merge");
    const View& input = placement.at("unsorted").view;
    Axes rows;
    Axis along{.strides = {0, 0, 0}};
    for (std::size_t i = input.shape.size(); i-- > 0;) {
      const Axis each{.size = input.shape[i],
                      .strides = {input.strides[i], placement.at("sorted").view.strides[i],
                                  placement.at("indices").view.strides[i]}};
      if (i == axis) along = each;
      if (i != axis) rows.push_back(each);
    }
    const std::int64_t padded = is_first ? round_up(along.size, run) : along.size;
    StrideCode code;
    call.macros.emplace_back("ALONG_ROW", code.strides(along));
    call.macros.emplace_back("WALK_ROWS", code.walk(collapse(rows, 3)));
    code.finish(call, count_positions(rows) * padded);
    call.variables.insert(call.variables.end(), {{"count", count_positions(rows) * padded},
                                                 {"row_length", along.size},
                                                 {"padded", padded},
                                                 {"padded_reciprocal", division_multiplier(padded)},
                                                 {"run", run},
                                                 {"BLOCK", kBlock},
                                                 {"IS_LAST", is_last},
                                                 {"IS_TOTAL", is_first && is_total},
                                                 {"DESCENDING", is_first && descending}});
    declare_types(call, arithmetic_type(input.dtype));
    return call;
  }
};

void check_top(Top& top, std::string& /*step*/) {
  const std::size_t axis = axis_index(top.axis, top.input.shape.size());
  top.axis = static_cast<std::int64_t>(axis);
  Sizes shape = top.input.shape;
  if (top.output.shape.size() == shape.size()) shape[axis] = std::min(shape[axis], top.output.shape[axis]);
  if (top.output.shape != shape || top.indices.shape != shape) {
    fail<InputError>("the output and the indices must have the shape {}, but may be shorter on the axis",
                     describe(top.input.shape));
  }
  graph::require_same_dtype(top.input.dtype, top.output.dtype);
  graph::require_row_major(View::of(top.indices), "indices");
  graph::require_row_major(View::of(top.output), "output");
  if (top.is_total && !top.is_largest) fail<InputError>("only the largest can be taken in the total order");
}

}  // namespace

void Described<Sort>::describe(Description& description) const {
  description.option("axis", op().axis);
  description.option("descending", op().descending);
  description.depends_on(is_total_);
  description.reads({"input", "unsorted"}, op().input);
  description.writes({"output", "sorted"}, op().output);
  description.writes({"indices"}, op().indices);
}

void Described<Sort>::add_to(Submission& submission) const {
  const Sizes& shape = op().input.shape;
  Placement placement(Description(*this), submission.dispatcher().engine().info());
  placement.at("sorted").expect(shape, op().input.dtype);
  placement.at("indices").expect(shape, DType::i64);
  SortPass pass;
  pass.axis = axis_index(op().axis, std::max<std::size_t>(shape.size(), 1));
  const std::int64_t elements = count_elements(shape);
  if (elements == 0) return;
  const std::int64_t length = shape.empty() ? 1 : shape[pass.axis];
  if (length > kLongestRow) fail<InputError>("a row has {} elements, above the limit of {}", length, kLongestRow);

  pass.whole = this;
  pass.descending = op().descending;
  pass.is_total = is_total_;
  pass.run = std::min(static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(length))), kBlock);
  for (Tensor& each : pass.records)
    each = submission.temporary(View::dense(DType::i32, {length > kBlock ? elements : 0, 4}));
  for (std::int64_t sorted = pass.run; !pass.is_last; sorted *= 2) {
    pass.is_last = sorted >= length;
    pass.add_to(submission);
    std::swap(pass.records.front(), pass.records.back());
    pass.is_first = false;
    pass.run = sorted;
  }
}

void Top::describe(Description& description) const {
  description.option("axis", axis);
  description.option("largest", is_largest);
  description.option("total", is_total);
  description.reads({"input"}, input);
  description.writes({"indices"}, indices);
  description.writes({"output"}, output);
}

void Top::add_to(Submission& submission) const {
  Sort sort{.input = input,
            .axis = axis,
            .descending = is_largest,
            .output = submission.temporary(View::dense(input.dtype, input.shape)),
            .indices = submission.temporary(View::dense(DType::i64, input.shape))};
  Described<Sort>(sort, is_total).add_to(submission);
  sort.output.shape = sort.indices.shape = output.shape;
  add_copy(submission, indices, sort.indices);
  add_copy(submission, output, sort.output);
}

template struct detail::Entry<Sort>;

void register_sort(Registry& registry) {
  registry.nodes.push_back(graph::described_node("top", [] { return std::make_shared<Top>(); }, check_top));
  register_sort_tests(registry);
}

}  // namespace vktune
