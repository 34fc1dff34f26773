#include "ops/pointwise/pointwise_call.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

/// How a kernel reaches an operand's consecutive elements.
enum class Reach : std::uint8_t { contiguous, broadcast, scattered, transposed };
constexpr std::array kReachNames = {"contiguous", "broadcast", "scattered", "transposed"};

struct OperandAccess {
  Reach reach = Reach::contiguous;
  std::int64_t alignment = 16;  // in bytes
};

std::vector<DType> dtypes_of(const std::vector<View>& views) {
  std::vector<DType> dtypes;
  for (const View& view : views) dtypes.push_back(view.dtype);
  return dtypes;
}

/// Outputs first, as their order of memory is the one to walk in.
std::vector<View> all_views(const FormulaLayout& layout) {
  std::vector<View> views = layout.outputs;
  views.insert(views.end(), layout.inputs.begin(), layout.inputs.end());
  return views;
}

void check_counts(const Formula& formula, const FormulaLayout& layout) {
  const auto require = [](const char* what, std::size_t given, std::size_t wanted) {
    if (given != wanted)
      fail<InputError>("the formula has {} {}{}, but is given {}", wanted, what, wanted == 1 ? "" : "s", given);
  };
  require("input", layout.inputs.size(), formula.inputs());
  require("output", layout.outputs.size(), formula.outputs());
  require("scalar", std::max(layout.scalars.size(), formula.scalars().size()), formula.scalars().size());
}

void check_shapes(const FormulaLayout& layout) {
  const Sizes& shape = layout.outputs.front().shape;
  for (std::size_t i = 0; i < layout.inputs.size(); ++i) {
    const Sizes& own = layout.inputs[i].shape;
    const auto fits = [](std::int64_t size, std::int64_t wanted) { return size == wanted || size == 1; };
    if (own.size() > shape.size() || !std::equal(own.rbegin(), own.rend(), shape.rbegin(), fits)) {
      fail<InputError>("input {}: its shape {} does not broadcast to the output's, {}", i, describe(own),
                       describe(shape));
    }
  }
  for (std::size_t i = 0; i < layout.outputs.size(); ++i) {
    if (const Sizes& own = layout.outputs[i].shape; own != shape)
      fail<InputError>("output {}: its shape is {}, but the first output's is {}", i, describe(own), describe(shape));
  }
}

Axes walked_axes(const std::vector<View>& views) {
  const Sizes& shape = views.front().shape;
  Axes axes;
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    Axis& axis = axes.emplace_back(Axis{.size = shape[shape.size() - back], .strides = {}});
    for (const View& view : views) {
      const bool steps = back <= view.shape.size() && view.shape[view.shape.size() - back] > 1;
      axis.strides.push_back(steps ? view.strides[view.shape.size() - back] : 0);
    }
  }
  sort_axes(axes);
  return collapse(axes, views.size());
}

/// Makes the axis that an input is contiguous along the second, if that is not the outputs' innermost.
bool find_transposition(Axes& axes, std::size_t outputs) {
  for (std::size_t input = outputs; input < axes.front().strides.size(); ++input) {
    if (std::abs(axes.front().strides[input]) <= 1) continue;
    const auto own = std::ranges::find_if(axes, [&](const Axis& axis) { return axis.strides[input] == 1; });
    if (own == axes.end()) continue;
    std::rotate(axes.begin() + 1, own, own + 1);
    return true;
  }
  return false;
}

OperandAccess find_access(const View& view, std::size_t set, const Axes& axes, bool may_transpose) {
  const std::int64_t step = axes.front().strides[set];
  const auto size = static_cast<std::int64_t>(size_of(view.dtype));
  const bool is_transposed = may_transpose && std::abs(step) > 1 && axes[1].strides[set] == 1;
  if (step != 1 && !is_transposed) return {.reach = step == 0 ? Reach::broadcast : Reach::scattered, .alignment = size};
  Sizes offsets = {static_cast<std::int64_t>(view.address)};
  for (std::size_t i = 0; i < axes.size(); ++i)
    offsets.push_back(i == (is_transposed ? 1U : 0U) ? 0 : axes[i].strides[set] * size);
  return {.reach = is_transposed ? Reach::transposed : Reach::contiguous, .alignment = common_alignment(offsets)};
}

/// The macros that list the operands, and the variables that manifests choose by. `accesses` has the outputs first.
void declare_operands(Call& call, const FormulaLayout& layout, const std::vector<OperandAccess>& accesses) {
  const std::vector<View> views = all_views(layout);
  const std::size_t outputs = layout.outputs.size();
  std::string input_list;
  std::string output_list;
  std::int64_t widest = 1;
  std::int64_t aligned = 16;
  std::int64_t staged_words = 0;
  for (std::size_t i = 0; i < views.size(); ++i) {
    const auto size = static_cast<std::int64_t>(size_of(views[i].dtype));
    const auto [reach, alignment] = accesses[i];
    const bool is_output = i < outputs;
    (is_output ? output_list : input_list) +=
        fmt::format("X({}, {}_{}, {}, {}, {}, {}) ", is_output ? i : i - outputs, is_output ? "put" : "from",
                    element_name(views[i].dtype), size, alignment, static_cast<int>(reach), staged_words);
    if (reach == Reach::transposed) staged_words += ceil_div<std::int64_t>(size, 4);
    if (is_output || reach == Reach::transposed) aligned = std::min(aligned, alignment / size);
    widest = std::max(widest, size);
  }
  declare_names(call, kReachNames);
  call.macros.insert(call.macros.end(), {{"EACH_INPUT(X)", input_list}, {"EACH_OUTPUT(X)", output_list}});
  call.variables.insert(call.variables.end(), {{"INPUTS", std::ssize(layout.inputs)},
                                               {"OUTPUTS", std::ssize(layout.outputs)},
                                               {"STAGED_WORDS", staged_words},
                                               {"widest", widest},
                                               {"aligned", aligned}});
}

void declare_formula(Call& call, const Formula& formula, const FormulaLayout& layout) {
  const std::vector<Scalar> scalars = formula.complete_scalars(layout.scalars);
  const DType compute = layout.compute
                            ? *layout.compute
                            : formula.compute_type(dtypes_of(layout.inputs), scalars, dtypes_of(layout.outputs));
  // A plain copy moves bits, so that it keeps subnormals and NaN payloads.
  const bool is_move = formula.outputs() == 1 && formula.inputs() == 1 && formula.copied_input(0).has_value() &&
                       layout.inputs.front().dtype == layout.outputs.front().dtype;
  std::string statements;
  for (std::size_t i = 0; i < scalars.size(); ++i) statements += fmt::format("const Real s{0} = scalar({0}); ", i);
  call.macros.emplace_back("FORMULA", is_move ? "" : statements + formula.glsl(compute));
  call.variables.insert(call.variables.end(), {{"IS_MOVE", is_move}, {"SCALARS", std::ssize(scalars)}});
  formula.declare_functions(call);
  declare_types(call, arithmetic_type(compute));
}

void add_operands(Call& call, const Formula& formula, std::span<const FormulaLayout> items) {
  for (const FormulaLayout& item : items) {
    check_counts(formula, item);
    check_shapes(item);
    for (const View& view : item.inputs) call.operands.push_back(view.operand("inputs", false));
    for (const Scalar& value : formula.complete_scalars(item.scalars)) call.scalars.emplace_back("scalars", value);
  }
  if (formula.inputs() == 0) call.operands.push_back({.name = "inputs"});
  for (const FormulaLayout& item : items) {
    for (const View& view : item.outputs) call.operands.push_back(view.operand("outputs", true));
  }
}

/// A definition is tuned as the plainest operator with as many inputs.
ProblemPtr problem_for(const Formula& formula, const FormulaLayout& layout, PointwiseClass kind, Sizes shape) {
  constexpr std::array kStandIns = {"fill", "copy", "add", "addcmul"};
  std::vector<DType> dtypes = dtypes_of(layout.inputs);
  dtypes.push_back(layout.outputs.front().dtype);
  return pointwise_problem(
      {.kind = formula.name().empty() ? kStandIns.at(std::min(formula.inputs(), kStandIns.size() - 1)) : formula.name(),
       .shape = std::move(shape),
       .layout = kind,
       .dtype = std::ranges::max(dtypes, {}, [](DType each) { return size_of(each); })});
}

}  // namespace

Call formula_call(const Formula& formula, const FormulaLayout& layout) {
  Call call{.is_formula = true};
  add_operands(call, formula, std::span(&layout, 1));
  const std::vector<View> views = all_views(layout);
  Axes axes = walked_axes(views);
  const bool is_transposed = find_transposition(axes, layout.outputs.size());
  std::vector<OperandAccess> accesses;
  for (std::size_t i = 0; i < views.size(); ++i) {
    accesses.push_back(find_access(views[i], i, axes, is_transposed && i >= layout.outputs.size()));
  }
  declare_operands(call, layout, accesses);
  declare_formula(call, formula, layout);

  const std::int64_t length = axes.front().size;
  const std::int64_t height = axes.size() > 1 ? axes[1].size : 1;
  const auto outer = std::span(axes).subspan(std::min<std::size_t>(axes.size(), 2));
  const std::int64_t slabs = count_positions(outer);
  StrideCode code;
  call.macros.emplace_back("ALONG_LENGTH", code.strides(axes.front()));
  if (axes.size() > 1) call.macros.emplace_back("ALONG_HEIGHT", code.strides(axes[1]));
  call.macros.emplace_back("WALK_SLABS", code.walk(outer));
  code.finish(call, length * height * slabs);
  call.variables.insert(call.variables.end(), {{"LISTED", 0},
                                               {"GRANULE", 1},
                                               {"tensors", 1},
                                               {"RANK", std::min<std::int64_t>(std::ssize(axes), 3)},
                                               {"length", length},
                                               {"height", height},
                                               {"slabs", slabs}});
  if (is_transposed) {
    call.problem = problem_for(formula, layout, PointwiseClass::transposed, {slabs, height, length});
  } else if (axes.size() > 1 && formula.inputs() > 0) {
    call.problem = problem_for(formula, layout, PointwiseClass::broadcast, {slabs * height, length});
  } else {
    call.problem = problem_for(formula, layout, PointwiseClass::contiguous, {slabs * height * length});
  }
  return call;
}

Call pointwise_list_call(const Formula& formula, const std::vector<FormulaLayout>& items) {
  constexpr std::int64_t kGranule = 32;  // the elements that a start counts in
  Call call;
  add_operands(call, formula, items);
  std::vector<OperandAccess> accesses(formula.inputs() + formula.outputs());
  std::int64_t granules = 0;
  std::int64_t elements = 0;
  for (const FormulaLayout& item : items) {
    const std::vector<View> views = all_views(item);
    for (std::size_t i = 0; i < views.size(); ++i) {
      accesses[i].alignment = common_alignment({accesses[i].alignment, static_cast<std::int64_t>(views[i].address)});
    }
    call.arrays["starts"].push_back(granules);
    call.arrays["lengths"].push_back(views.front().elements());
    granules += ceil_div(views.front().elements(), kGranule);
    elements += views.front().elements();
  }
  Axis along{.strides = Sizes(accesses.size(), 1)};
  for (std::size_t i = 0; i < formula.inputs(); ++i) {
    if (!items.front().inputs[i].shape.empty()) continue;
    accesses[formula.outputs() + i].reach = Reach::broadcast;
    along.strides[formula.outputs() + i] = 0;
  }
  declare_operands(call, items.front(), accesses);
  declare_formula(call, formula, items.front());
  StrideCode code;
  call.macros.emplace_back("ALONG_LENGTH", code.strides(along));
  code.finish(call, 0);
  call.variables.insert(call.variables.end(), {{"LISTED", kListCapacity},
                                               {"GRANULE", kGranule},
                                               {"RANK", 1},
                                               {"tensors", std::ssize(items)},
                                               {"length", granules * kGranule},
                                               {"height", 1},
                                               {"slabs", 1}});
  call.problem = problem_for(formula, items.front(), PointwiseClass::list,
                             {std::ssize(items), ceil_div(elements, std::ssize(items))});
  return call;
}

}  // namespace vktune
