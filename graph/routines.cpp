#include "graph/routines.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "ops/fill/fill.hpp"
#include "ops/gemm/gemm_problem.hpp"
#include "ops/pointwise/pointwise.hpp"
#include "ops/reduce/reduce.hpp"
#include "ops/sort/sort.hpp"

namespace vktune::graph {
namespace {

/// Verification could not bound the error of a product or a variance of an unknown formula.
constexpr auto kTakeProducers =
    std::to_array<std::string_view>({"sum", "mean", "min", "max", "argmin", "argmax", "logsumexp", "norm2", "softmax",
                                     "log_softmax", "layer_norm", "rms_norm", "group_norm", "batch_norm"});

RoutinePtr top_routine(const Reduced& reduced) {
  const auto add = [reduced](Submission& submission, Tensors tensors, Draws /*draws*/) {
    const Tensor& input = tensor_at(tensors, 0);
    const Sort sort{.input = input,
                    .axis = reduced.axes[0],
                    .descending = reduced.kind != "smallest",
                    .output = submission.temporary(View::dense(input.dtype, input.shape)),
                    .indices = submission.temporary(View::dense(DType::i64, input.shape))};
    add_launches(submission, sort, reduced.kind == "largest_total" ? FloatOrder::total : FloatOrder::numeric);
    for (std::size_t i = 1; i <= 2; ++i) {
      Tensor first = i == 1 ? sort.indices : sort.output;
      first.shape = tensor_at(tensors, i).shape;
      add_copy(submission, tensor_at(tensors, i), first);
    }
  };
  return std::make_shared<Routine>(Routine{.name = "top", .add = add});
}

std::optional<std::int64_t> leading_of(const View& view, bool is_transposed) {
  return detail::leading_dimension(view.shape, view.strides, is_transposed);
}

/// The tensors are a, b, the bias and the output.
Call product_call(Tensors tensors, Precision precision) {
  const View a = View::of(tensor_at(tensors, 0));
  const View b = View::of(tensor_at(tensors, 1));
  const bool is_batch = a.shape.size() == 3;
  Gemm gemm{.m = a.shape[a.shape.size() - 2],
            .n = b.shape.back(),
            .k = a.shape.back(),
            .batch = is_batch ? a.shape[0] : 1,
            .dtype = a.dtype,
            .trans_a = !leading_of(a, false),
            .trans_b = !leading_of(b, false),
            .stride_a = is_batch ? a.strides[0] : 0,
            .stride_b = is_batch ? b.strides[0] : 0,
            .bias = tensors[2] ? std::optional(Span()) : std::nullopt,
            .precision = precision};
  gemm.lda = leading_of(a, gemm.trans_a);
  gemm.ldb = leading_of(b, gemm.trans_b);
  GemmLayout layout = gemm_layout(gemm);
  layout.a.address = a.address;
  layout.b.address = b.address;
  return gemm_call(layout);
}

}  // namespace

std::optional<Host> reduce_host(const ReduceRequest& options, std::vector<std::size_t> slots) {
  const auto* const kind = std::ranges::find(kTakeProducers, options.kind);
  if (kind == kTakeProducers.end()) return std::nullopt;
  ReduceRequest bare = options;
  bare.kind = *kind;
  const auto describe = [bare, slots](Tensors tensors) -> std::optional<Call> {
    ReduceRequest request = bare;
    for (std::size_t i = 0; i < kSlots; ++i)
      request.arguments.at(i).tensor = slots[i] == kNone ? nullptr : given(tensors[slots[i]]);
    if (std::ranges::any_of(check_request(request).needed, &std::optional<View>::has_value)) return std::nullopt;
    return call_of(request);
  };
  return Host{.describe = describe,
              .operands = std::move(slots),
              .own = 0,
              .scalars = {options.parameter, options.momentum},
              .signature = fmt::format("{} {} {}", *kind, options.axes, options.groups)};
}

RoutinePtr reduction_routine(const Reduced& reduced) {
  if (reduced.kind == "smallest" || reduced.kind.starts_with("largest")) return top_routine(reduced);
  const Reduction options{.kind = reduced.kind, .axes = reduced.axes, .correction = reduced.correction};
  const auto add = [options](Submission& submission, Tensors tensors, Draws /*draws*/) {
    Reduction operation = options;
    operation.input = tensor_at(tensors, 0);
    operation.output = tensor_at(tensors, 1);
    operation.second = tensors[2];
    add_launches(submission, request_of(operation));
  };
  std::vector<std::size_t> slots(kSlots, kNone);
  slots[kX] = 0;
  slots[kFirst] = 1;
  slots[kSecond] = 2;
  return std::make_shared<Routine>(
      Routine{.name = reduced.kind, .add = add, .host = reduce_host(request_of(options), slots)});
}

RoutinePtr product_routine(const Multiplied& multiplied) {
  const Host host{.describe = [multiplied](Tensors tensors) { return product_call(tensors, multiplied.precision); },
                  .operands = {0, 1, 3, 2},
                  .own = 3,
                  .scalars = {1.0, 0.0},
                  .signature = fmt::format("gemm {}", static_cast<int>(multiplied.precision))};
  const auto add = [host, multiplied](Submission& submission, Tensors tensors, Draws /*draws*/) {
    const auto describe = [&] { return product_call(tensors, multiplied.precision); };
    add_call(submission, host.signature, tensors, host.operands, describe, host.scalars);
  };
  const auto relayout = [](std::size_t input, const View& view) {
    const bool fits = input == 2 ? view.is_row_major() : leading_of(view, false) || leading_of(view, true);
    return fits ? std::nullopt : std::optional(dense_strides(view.shape));
  };
  return std::make_shared<Routine>(Routine{.name = "gemm", .add = add, .relayout = relayout, .host = host});
}

RoutinePtr masks_routine(std::vector<Masked> masks) {
  auto add = [masks = std::move(masks)](Submission& submission, Tensors tensors, Draws draws) {
    std::vector<DropMask> list;
    for (const auto& [probability, draw] : masks)
      list.push_back({.kept = tensor_at(tensors, list.size()), .probability = probability, .draw = draws[draw]});
    add_launches(submission, list);
  };
  return std::make_shared<Routine>(Routine{.name = "keep", .add = std::move(add), .is_random = true});
}

}  // namespace vktune::graph
