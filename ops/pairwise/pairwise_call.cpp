#include "ops/pairwise/pairwise_call.hpp"

#include <algorithm>
#include <array>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

void check(const PairwiseLayout& layout, const Formula& formula) {
  if (layout.compute != DType::f32 && layout.compute != DType::f64)
    fail<InputError>("a pairwise formula computes in f32 or f64, not {}", to_string(layout.compute));
  if (formula.inputs() != layout.inputs.size() || !formula.scalars().empty())
    fail<InputError>("the formula must have {} inputs and no scalars", layout.inputs.size());
  if (layout.inputs.size() > kMostPairwiseInputs || std::ranges::none_of(layout.inputs, follows_columns))
    fail<InputError>("it takes up to {} inputs, of which one at least follows the columns", kMostPairwiseInputs);
  if (is_ranked(layout.kind) && (formula.outputs() != 1 || layout.outputs.size() != 2))
    fail<InputError>("a ranked kind takes a formula with one result, and writes columns and values");
  if (!is_ranked(layout.kind) && formula.outputs() != layout.outputs.size())
    fail<InputError>("the formula has {} results, but there are {} outputs", formula.outputs(), layout.outputs.size());
  const std::int64_t n = layout.inputs.front().shape.back();
  const std::int64_t k = layout.outputs.front().shape.back();
  if (n > kMostPairwiseColumns) fail<InputError>("n is {}, above the limit of {}", n, kMostPairwiseColumns);
  if (k > n || (k > 1 && layout.kind < PairwiseKind::smallest))
    fail<InputError>("k is {}, but only smallest and largest have more than 1, and at most n", k);
  if (k > kMostPairwiseResults || std::cmp_greater(formula.outputs(), kMostPairwiseResults))
    fail<InputError>("a row has at most {} results", kMostPairwiseResults);
}

void declare_inputs(Call& call, const PairwiseLayout& layout) {
  std::array<std::string, 2> lists;
  std::array<std::int64_t, 2> counts{};
  for (const View& view : layout.inputs) {
    const std::size_t side = follows_columns(view) ? 1 : 0;
    lists.at(side) += fmt::format("X({}, {}, from_{}, {}) ", call.operands.size(), counts.at(side)++,
                                  element_name(view.dtype), size_of(view.dtype));
    call.operands.push_back(view.operand("inputs", false));
  }
  call.macros.insert(call.macros.end(), {{"EACH_ROW_INPUT(X)", lists[0]}, {"EACH_COLUMN_INPUT(X)", lists[1]}});
  call.variables.insert(
      call.variables.end(),
      {{"INPUTS", std::ssize(layout.inputs)}, {"ROW_INPUTS", counts[0]}, {"COLUMN_INPUTS", counts[1]}});
}

void declare_outputs(Call& call, const PairwiseLayout& layout) {
  std::string list;
  for (std::size_t i = 0; i < layout.outputs.size(); ++i) {
    const View& view = layout.outputs[i];
    list += fmt::format("X({}, put_{}, {}) ", i, element_name(view.dtype), size_of(view.dtype));
    call.operands.push_back(view.operand("outputs", true));
  }
  call.macros.emplace_back("EACH_OUTPUT(X)", list);
  call.variables.insert(call.variables.end(), {{"OUTPUTS", std::ssize(layout.outputs)},
                                               {"K", layout.outputs.front().shape.back()},
                                               {"index_rank_step", layout.outputs.front().strides.back()},
                                               {"rank_step", layout.outputs.back().strides.back()}});
}

void declare_steps(Call& call, const PairwiseLayout& layout) {
  const Sizes& shape = layout.inputs.front().shape;
  const std::size_t rank = shape.size() - 2;
  const auto add = [&](const View& view, std::size_t along) {
    Sizes& steps = call.arrays["steps"];
    steps.push_back(view.strides[along]);
    steps.insert(steps.end(), view.strides.rbegin() + 2, view.strides.rend());
  };
  for (const View& view : layout.inputs) add(view, follows_columns(view) ? rank + 1 : rank);
  for (const View& view : layout.outputs) add(view, rank);
  const Sizes batch(shape.rbegin() + 2, shape.rend());
  call.arrays["batch_sizes"] = batch;
  call.variables.insert(call.variables.end(),
                        {{"BATCH_RANK", rank},
                         {"batch", count_elements(batch)},
                         {"m", shape[rank]},
                         {"n", shape.back()},
                         {"WIDE", needs_wide_offsets(call, count_elements(batch) * shape[rank])}});
}

}  // namespace

const std::vector<std::string>& pairwise_kind_names() {
  static const auto* const kNames = new std::vector<std::string>{
      "sum", "mean", "min", "max", "logsumexp", "argmin", "argmax", "smallest", "largest", "largest_total"};
  return *kNames;
}

double pair_flops(const PairwiseLayout& layout) {
  const Formula& formula = layout.formula;
  return formula.flops() + (static_cast<double>(formula.outputs()) * (layout.kind == PairwiseKind::logsumexp ? 24 : 1));
}

Call pairwise_call(const PairwiseLayout& layout) {
  const Formula& formula = layout.formula;
  check(layout, formula);
  Call call;
  declare_inputs(call, layout);
  declare_outputs(call, layout);
  declare_steps(call, layout);
  std::vector<std::string> results;
  for (std::size_t i = 0; i < formula.outputs(); ++i) results.push_back(fmt::format("y{}", i));
  call.macros.insert(call.macros.end(),
                     {{"FORMULA", formula.glsl(layout.compute)}, {"RESULT_NAMES", join(results, ", ")}});
  call.variables.insert(call.variables.end(), {{"IS_RANKED", is_ranked(layout.kind)},
                                               {"RESULTS", std::ssize(results)},
                                               {"cost", static_cast<std::int64_t>(pair_flops(layout))}});
  formula.declare_functions(call);
  declare_choice(call, "KIND", layout.kind, pairwise_kind_names());
  declare_types(call, layout.compute);
  return call;
}

}  // namespace vktune
