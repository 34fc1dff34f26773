#include "ops/sort/sort.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "generator/strides.hpp"
#include "runtime/dispatch/untuned.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

// Its records take 12 KiB of shared memory, of the 16 that every device has.
constexpr std::int64_t kBlock = 1024;
constexpr std::int64_t kLongestRow = std::int64_t{1} << 31;

struct SortPass {
  std::size_t axis = 0;
  std::int64_t run = 0;  // the first pass sorts runs of this length; a later one merges them
  bool is_first = false;
  bool is_last = false;
  bool descending = false;
  bool is_total = false;
};

DType describe_pass(Call& call, std::span<const View> views, const SortPass& pass) {
  Axes rows;
  Axis along{.strides = {0, 0, 0}};
  for (std::size_t i = views[0].shape.size(); i-- > 0;) {
    const Axis axis{.size = views[0].shape[i],
                    .strides = {views[0].strides[i], views[1].strides[i], views[2].strides[i]}};
    if (i == pass.axis) along = axis;
    if (i != pass.axis) rows.push_back(axis);
  }
  const std::int64_t padded = pass.is_first ? round_up(along.size, pass.run) : along.size;
  StrideCode code;
  call.macros.emplace_back("ALONG_ROW", code.strides(along));
  call.macros.emplace_back("WALK_ROWS", code.walk(collapse(rows, 3)));
  code.finish(call, count_positions(rows) * padded);
  call.variables.insert(call.variables.end(), {{"count", count_positions(rows) * padded},
                                               {"row_length", along.size},
                                               {"padded", padded},
                                               {"padded_reciprocal", division_multiplier(padded)},
                                               {"run", pass.run},
                                               {"BLOCK", kBlock},
                                               {"IS_LAST", pass.is_last},
                                               {"IS_TOTAL", pass.is_first && pass.is_total},
                                               {"DESCENDING", pass.is_first && pass.descending}});
  return arithmetic_type(views[0].dtype);
}

}  // namespace

void add_launches(Submission& submission, const Sort& operation, FloatOrder order) {
  const NamedTensor input{&operation.input, "input"};
  const NamedTensor output{&operation.output, "output"};
  const NamedTensor indices{&operation.indices, "indices"};
  const Sizes& shape = operation.input.shape;
  require_like(output, shape, operation.input.dtype);
  require_like(indices, shape, DType::i64);
  const std::int64_t rank = std::max<std::int64_t>(std::ssize(shape), 1);
  if (operation.axis < -rank || operation.axis >= rank)
    fail<InputError>("the shape {} has no axis {}", describe(shape), operation.axis);
  const std::int64_t elements = count_elements(shape);
  if (elements == 0) return;
  const auto axis = static_cast<std::size_t>((operation.axis + rank) % rank);
  const std::int64_t length = shape.empty() ? 1 : shape[axis];
  if (length > kLongestRow) fail<InputError>("a row has {} elements, above the limit of {}", length, kLongestRow);

  // Passes take turns at reading one and writing the other.
  std::array<Tensor, 2> records;
  for (Tensor& each : records)
    each = submission.temporary(View::dense(DType::i32, {length > kBlock ? elements : 0, 4}));
  SortPass pass{.axis = axis,
                .run = std::min(static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(length))), kBlock),
                .is_first = true,
                .descending = operation.descending,
                .is_total = order == FloatOrder::total};
  for (std::int64_t sorted = pass.run; !pass.is_last; sorted *= 2) {
    pass.is_last = sorted >= length;
    const UntunedLaunch launch{
        .kernel = pass.is_first ? "sort/runs" : "sort/merge",
        .arguments = {{"unsorted", input},
                      {"sorted", output, true},
                      {"indices", indices, true},
                      {"earlier", {&records.front()}},
                      {"records", {&records.back()}, true}},
        .options = {static_cast<std::int64_t>(axis), pass.run, pass.descending ? 1 : 0, pass.is_total ? 1 : 0}};
    add_untuned(submission, launch,
                [&](Call& call, std::span<const View> views) { return describe_pass(call, views, pass); });
    std::swap(records.front(), records.back());
    pass.is_first = false;
    pass.run = sorted;
  }
}

}  // namespace vktune
