#include "ops/attention/flex_call.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "ops/attention/attention_call.hpp"
#include "ops/attention/mod_code.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::array kAxes = {"batch", "head", "query", "key"};

class ModWriter {
 public:
  ModWriter(Call& call, const AttentionShape& shape)
      : call_(&call), sizes_(AttentionLayout{.shape = shape}.shape_of(AttentionLayout::mask)) {}

  /// `parameters` come before the indices.
  ModCode write(const ModLayout& mod, const ModOperands& names, std::vector<ModParameter> parameters) {
    // Far above most sizes, so that a new length gives the same code.
    constexpr double kUsualBound = 0x1p24;
    for (std::size_t axis = 0; axis < kAxes.size(); ++axis) {
      parameters.push_back({.glsl = kAxes.at(axis),
                            .dtype = DType::i64,
                            .bound = static_cast<double>(sizes_[axis]) > kUsualBound ? 0x1p30 : kUsualBound});
    }
    for (std::size_t i = 0; i < mod.inputs.size(); ++i) parameters.push_back(add_input(names.at(i), mod.inputs[i]));
    if (mod.formula.inputs() != parameters.size() || !mod.formula.scalars().empty()) {
      fail<InputError>("the formula {} must have {} parameters and no scalars: {}the four indices, and {} inputs",
                       quote(mod.formula.text()), parameters.size(), &names == &kScoreOperands ? "the score, " : "",
                       mod.inputs.size());
    }
    ModCode code = mod_code(mod.formula, parameters);
    mod.formula.declare_functions(*call_);
    needs_int64_ = needs_int64_ || code.needs_int64;
    call_->watchdog_flops += mod.formula.flops() * static_cast<double>(sizes_[0] * sizes_[1] * sizes_[2] * sizes_[3]);
    return code;
  }

  void finish() const {
    call_->macros.emplace_back("MOD_ARGUMENTS", arguments_);
    call_->variables.emplace_back("MODS_NEED_INT64", needs_int64_);
    call_->watchdog_flops += call_->problem->flops();
  }

 private:
  /// The code leaves out the axes that an input does not follow, so that neighbouring scores share its load.
  ModParameter add_input(const std::string& name, const View& view) {
    call_->operands.push_back(view.operand(name, false));
    Sizes& strides = call_->arrays[name + "_strides"];
    std::string offset = "0";
    for (std::size_t axis = 0; axis < kAxes.size(); ++axis) {
      if (view.strides[axis] == 0) continue;
      offset += fmt::format(" + Index({}) * args.{}_strides[{}]", kAxes.at(axis), name, strides.size());
      strides.push_back(view.strides[axis]);
    }
    arguments_ += fmt::format("Address {}; ", name);
    if (!strides.empty()) arguments_ += fmt::format("Index {}_strides[{}]; ", name, strides.size());
    return {.glsl = fmt::format("from_{}(load_input(args.{}, {}, {}), 0)", element_name(view.dtype), name, offset,
                                size_of(view.dtype)),
            .dtype = view.dtype};
  }

  Call* call_;
  Sizes sizes_;
  std::string arguments_;
  bool needs_int64_ = false;
};

/// Whether the backward pass must multiply by the score mod's derivative.
bool has_slope(const AttentionShape& shape, const Formula& formula) {
  if (formula.outputs() > 2 || (shape.is_backward && formula.outputs() != 2))
    fail<InputError>("score_mod must give the new score, and for a backward pass its derivative as well");
  if (!shape.is_backward) return false;
  const FormulaStep& slope = formula.steps()[formula.output_step(1)];
  return slope.kind != FormulaStep::Kind::literal || to_double(slope.literal) != 1;
}

void declare_mods(Call& call, const AttentionShape& shape, const FlexLayout& flex) {
  ModWriter writer(call, shape);
  if (flex.score_mod) {
    const ModCode code = writer.write(*flex.score_mod, kScoreOperands, {{.glsl = "score"}});
    call.macros.emplace_back("SCORE_MOD", fmt::format("{}return vec2({});", code.statements, join(code.results, ", ")));
  }
  if (flex.mask_mod) {
    const ModCode code = writer.write(*flex.mask_mod, kMaskOperands, {});
    if (code.results.size() != 1) fail<InputError>("mask_mod must have one result, not {}", code.results.size());
    call.macros.emplace_back("MASK_MOD", fmt::format("{}return {} != 0;", code.statements, code.results.front()));
  }
  writer.finish();
}

void declare_block_mask(Call& call, const std::optional<BlockMaskLayout>& mask) {
  const auto declare_list = [&](const std::string& name, const BlockListLayout& list) {
    call.operands.push_back(list.counts.operand(name + "_counts", false));
    call.operands.push_back(list.indices.operand(name + "_indices", false));
    call.variables.emplace_back(name + "_width", list.indices.shape.back());
  };
  if (mask) declare_list("partial", mask->partial);
  if (mask && mask->full) declare_list("full", *mask->full);
  call.variables.insert(call.variables.end(), {{"HAS_BLOCK_MASK", mask.has_value()},
                                               {"HAS_FULL_BLOCKS", mask && mask->full},
                                               {"Q_BLOCK", mask ? mask->query_block : 1},
                                               {"KV_BLOCK", mask ? mask->key_block : 1},
                                               {"BLOCKS_BY_BATCH", mask && mask->partial.counts.shape[0] > 1},
                                               {"BLOCKS_BY_HEAD", mask && mask->partial.counts.shape[1] > 1}});
}

}  // namespace

void declare_flex(Call& call, const AttentionShape& shape, const std::optional<FlexLayout>& flex) {
  const FlexLayout given = flex.value_or(FlexLayout());
  if (flex) declare_mods(call, shape, given);
  declare_block_mask(call, given.block_mask);
  if (given.grad_logsumexp) call.operands.push_back(given.grad_logsumexp->operand("grad_lse", false));
  call.variables.insert(call.variables.end(),
                        {{"IS_FLEX", flex.has_value()},
                         {"HAS_SCORE_MOD", given.score_mod.has_value()},
                         {"HAS_SLOPE", given.score_mod && has_slope(shape, given.score_mod->formula)},
                         {"HAS_MASK_MOD", given.mask_mod.has_value()},
                         {"HAS_GRAD_LSE", given.grad_logsumexp.has_value()}});
}

}  // namespace vktune
