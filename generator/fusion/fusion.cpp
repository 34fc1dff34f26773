#include "generator/fusion/fusion.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

/// How a kernel reaches an input's elements.
enum class Reach : std::uint8_t { like_joint, along_runs, one_per_run, scattered };
constexpr std::array kReachNames = {"like_joint", "along_runs", "one_per_run", "scattered"};

void check(const Fusion& fusion, const Formula& formula, const Operand& joint, bool is_producer) {
  const std::size_t inputs = fusion.inputs.size() + (is_producer ? 0 : 1);
  const std::size_t outputs = fusion.outputs.size() + (is_producer ? 1 : 0);
  if (formula.inputs() != inputs || formula.outputs() != outputs || !formula.scalars().empty() || inputs == 0)
    fail<InputError>("the fused formula must have {} inputs, {} outputs and no scalars", inputs, outputs);
  if (std::cmp_not_equal(fusion.joint.elements(), joint.elements()) || fusion.joint.elements() > kMostFusedElements)
    fail<InputError>("the fused formula must cover the {} elements of {}, and at most 2^30", joint.elements(),
                     joint.name);
  const auto is_wide = [](DType dtype) { return size_of(dtype) > 4; };
  if (fusion.compute != DType::f32 || std::ranges::any_of(fusion.outputs, is_wide) ||
      std::ranges::any_of(fusion.inputs, is_wide, &View::dtype))
    fail<InputError>("an epilogue or a producer computes in f32, and takes no 64-bit dtype");
}

/// Writes the GLSL that takes an offset apart, into a position on each axis.
class Walk {
 public:
  explicit Walk(const Fusion& fusion) : axes_(fused_axes(fusion)) {
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      std::string position = "index";
      if (i + 1 < axes_.size()) {
        const std::string size = number(axes_[i].size);
        position = fmt::format("peel(index, {}, {})", size, number(division_multiplier(axes_[i].size)));
      }
      statements_ += fmt::format("const int at{} = {}; ", i, position);
    }
  }

  /// Returns its reach and its alignment.
  std::pair<Reach, std::int64_t> add_input(std::size_t set, const View& view) {
    const auto size = static_cast<std::int64_t>(size_of(view.dtype));
    Sizes starts = {static_cast<std::int64_t>(view.address)};
    if (std::ranges::all_of(axes_, [&](const Axis& axis) { return axis.strides[set] == axis.strides[0]; })) {
      places_ += "offset, ";
      return {Reach::like_joint, common_alignment(starts)};
    }
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const std::int64_t stride = axes_[i].strides[set];
      if (stride != 0) places_ += fmt::format("at{} * {} + ", i, stride == 1 ? "1" : number(stride));
      if (i > 0) starts.push_back(stride * size);
    }
    places_ += "0, ";
    const std::int64_t step = axes_.front().strides[set];
    if (step == 1) return {Reach::along_runs, common_alignment(starts)};
    return {step == 0 ? Reach::one_per_run : Reach::scattered, size};
  }

  void declare(Call& call) const {
    call.macros.insert(call.macros.end(), {{"FUSION_WALK", statements_}, {"FUSION_PLACES", places_}});
    call.variables.emplace_back("FUSION_RUN", common_alignment({axes_.front().size, 4}));
    call.arrays["fusion_numbers"] = numbers_;
  }

  std::size_t numbers() const { return numbers_.size(); }

 private:
  std::string number(std::int64_t value) {
    numbers_.push_back(value);
    return fmt::format("args.fusion_numbers[{}]", numbers_.size() - 1);
  }

  Axes axes_;
  Sizes numbers_;
  std::string statements_;
  std::string places_;
};

std::string members(const Fusion& fusion, std::size_t numbers) {
  const auto array = [](std::string_view declaration, std::size_t count) {
    return count == 0 ? std::string() : fmt::format("{}[{}]; ", declaration, count);
  };
  return array("Address fusion_inputs", fusion.inputs.size()) + array("Address fusion_outputs", fusion.outputs.size()) +
         array("int fusion_numbers", numbers) + "int fusion_elements;";
}

}  // namespace

Axes fused_axes(const Fusion& fusion) {
  Axes axes;
  for (std::size_t i = fusion.joint.shape.size(); i-- > 0;) {
    Axis& axis = axes.emplace_back(Axis{.size = fusion.joint.shape[i], .strides = {fusion.joint.strides[i]}});
    for (const View& input : fusion.inputs) axis.strides.push_back(input.strides[i]);
  }
  sort_axes(axes);
  return collapse(axes, 1 + fusion.inputs.size());
}

Call with_fusion(Call call, const Fusion& fusion) {
  const std::optional<std::size_t> joint = call.joint;
  if (!joint) fail<InputError>("{} takes no fused formula", call.problem->key());
  const bool is_producer = !call.operands[*joint].is_output;
  const Formula& formula = fusion.formula;
  check(fusion, formula, call.operands[*joint], is_producer);
  call.operands[*joint].bytes = 0;

  Walk walk(fusion);
  std::string inputs;
  std::string outputs;
  for (std::size_t i = 0; i < fusion.inputs.size(); ++i) {
    const View& view = fusion.inputs[i];
    if (std::cmp_greater(call.operands.emplace_back(view.operand("fusion_inputs", false)).elements(),
                         kMostFusedElements))
      fail<InputError>("an input of the fused formula spans more than 2^30 elements");
    const auto [reach, alignment] = walk.add_input(i + 1, view);
    inputs += fmt::format("X({}, x{}, from_{}, {}, {}, {}) ", i, is_producer ? i : i + 1, element_name(view.dtype),
                          size_of(view.dtype), alignment, static_cast<int>(reach));
  }
  for (std::size_t i = 0; i < fusion.outputs.size(); ++i) {
    const DType dtype = fusion.outputs[i];
    call.operands.push_back(View::dense(dtype, fusion.joint.shape).operand("fusion_outputs", true));
    outputs += fmt::format("X({}, y{}, put_{}, {}) ", i, is_producer ? i + 1 : i, element_name(dtype), size_of(dtype));
  }
  walk.declare(call);
  const std::string statements = formula.glsl(DType::f32);
  call.macros.insert(call.macros.end(), {{"FUSION_MEMBERS", members(fusion, walk.numbers())},
                                         {"FUSION_EACH_INPUT(X)", inputs},
                                         {"FUSION_EACH_OUTPUT(X)", outputs},
                                         {"FUSION_FORMULA", is_producer ? statements + " joint[e] = y0;"
                                                                        : "const Real x0 = joint[e]; " + statements}});
  call.variables.insert(call.variables.end(), {{"HAS_FUSION", 1},
                                               {"has_fusion", 1},
                                               {"IS_PRODUCER", is_producer},
                                               {"FUSION_INPUTS", std::ssize(fusion.inputs)},
                                               {"FUSION_OUTPUTS", std::ssize(fusion.outputs)},
                                               {"FUSION_HAS_TAIL", is_producer && fusion.joint.elements() % 4 != 0},
                                               {"fusion_elements", fusion.joint.elements()}});
  formula.declare_functions(call);
  declare_names(call, kReachNames);
  declare_types(call, DType::f32);
  return call;
}

}  // namespace vktune
