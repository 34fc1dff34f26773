// The sum of a formula, for the losses that are one over their elements.

#include "generator/formula/formula.hpp"
#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/loss/loss.hpp"
#include "support/arithmetic.hpp"

namespace vktune {

template <>
struct Described<FormulaSum> final : OperationOn<FormulaSum> {
  static constexpr const char* kName = "formula_sum";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.depends_on(op().formula, op().scalars.size(), op().inputs.size());
    for (int i = 0; const Tensor& input : op().inputs)
      description.reads({.name = "input", .operand = "inputs", .number = i++}, input);
    description.writes({"output", "target"}, op().output);
    description.writes({"second"}, op().second);
  }

  Call call(Placement& placement) const override {
    const Formula formula(op().formula);
    check_counts(formula);
    require_single(placement.at("target"));
    if (op().second) require_single(placement.at("second"));
    Placed& first = placement.at("inputs");
    if (!first.view.is_dense()) first.require_row_major();
    DType real = op().output.dtype == DType::f64 ? DType::f64 : DType::f32;
    std::size_t widest = 1;
    std::string list;
    for (int i = 0; Placed& input : placement.tensors().first(op().inputs.size())) {
      input.expect(first.view.shape, input.view.dtype);
      const View& view = input.require(first.view.strides);
      if (view.dtype == DType::f64) real = DType::f64;
      widest = std::max(widest, size_of(view.dtype));
      list += fmt::format("X({}, from_{}, {}, {}) ", i++, element_name(view.dtype), size_of(view.dtype),
                          common_alignment({static_cast<std::int64_t>(view.address)}));
    }
    Call call = placement.untuned_call("loss/formula_sum");
    std::string statements;
    for (std::size_t i = 0; const Scalar& value : formula.complete_scalars(op().scalars)) {
      statements += fmt::format("const Real s{0} = args.scalars[{0}]; ", i++);
      call.scalars.emplace_back("scalars", value);
    }
    call.scalars.emplace_back("scale", op().scale);
    formula.compute_type(std::vector(op().inputs.size(), real), formula.complete_scalars(op().scalars),
                         std::vector(formula.outputs(), real));  // it may not be defined for floats
    call.macros.insert(call.macros.end(), {{"EACH_INPUT(X)", list}, {"FORMULA", statements + formula.glsl(real)}});
    const auto run = static_cast<std::int64_t>(16 / widest);
    call.variables.insert(call.variables.end(), {{"count", ceil_div(first.view.elements(), run)},
                                                 {"elements", first.view.elements()},
                                                 {"VECTOR", run},
                                                 {"INPUTS", std::ssize(op().inputs)},
                                                 {"SCALARS", std::ssize(formula.scalars())},
                                                 {"WIDE", needs_wide_offsets(call)}});
    call.watchdog_flops = formula.flops() * static_cast<double>(first.view.elements());
    formula.declare_functions(call);
    declare_types(call, real);
    return call;
  }

  void set_scalars(Scalars& scalars) const override {
    for (std::size_t i = 0; i + 1 < scalars.defaults.size(); ++i)
      scalars.add("scalars", i < op().scalars.size() ? op().scalars[i] : scalars.defaults[i]);
    scalars.add("scale", op().scale);
  }

 private:
  void check_counts(const Formula& formula) const {
    const std::size_t outputs = op().second ? 2 : 1;
    if (op().inputs.empty()) fail<InputError>("there are no inputs");
    if (formula.inputs() == op().inputs.size() && formula.outputs() == outputs &&
        formula.scalars().size() >= op().scalars.size())
      return;
    fail<InputError>("the formula has {} inputs, {} scalars and {} results, but is given {}, {} and {}",
                     formula.inputs(), formula.scalars().size(), formula.outputs(), op().inputs.size(),
                     op().scalars.size(), outputs);
  }
};

template struct detail::Entry<FormulaSum>;

}  // namespace vktune
