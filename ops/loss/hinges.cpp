// The hinges of the margin losses, and their gradient.

#include "vktune/hinges.hpp"

#include <algorithm>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/loss/loss.hpp"
#include "runtime/faults/fault_log.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

void describe_hinges(Description& description, const Hinges& hinges) {
  description.depends_on(hinges.longest);
  description.option("margin", hinges.margin);
  description.option("is_squared", hinges.is_squared);
  description.option("is_gradient", hinges.is_gradient);
  description.reads({"scores"}, hinges.scores);
  description.reads({"classes"}, hinges.classes);
  description.reads({"weights"}, hinges.weights);
  description.writes({"is_own", "marks"}, hinges.is_own);
  description.writes({"output", "target"}, hinges.output);
}

class HingeKernel final : public Operation {
 public:
  HingeKernel(const Hinges& op, Engine& engine)
      : op_(&op),
        code_(engine.faults().label_of(has_lists() ? "multilabel_margin_loss" : "multi_margin_loss", true)),
        faults_{.data = engine.fault_span(), .dtype = DType::i32} {}

  void describe(Description& description) const override {
    describe_hinges(description, *op_);
    description.reads({"faults"}, faults_);
  }

  Call call(Placement& placement) const override {
    place(placement);
    const View& scores = placement.at("scores").view;
    const std::int64_t classes = scores.shape[1];
    const std::int64_t longest = has_lists() ? std::clamp<std::int64_t>(op_->longest.value_or(classes), 0, classes) : 1;
    const DType real = arithmetic_type(scores.dtype);
    // The code is the only scalar that a kernel which reports faults can have.
    const std::uint64_t margin = to_bits(real, op_->margin);
    Call call = placement.untuned_call("loss/hinges");
    call.variables.insert(call.variables.end(), {{"count", scores.shape[0]},
                                                 {"class_count", classes},
                                                 {"longest", longest},
                                                 {"margin_low", margin & 0xffffffffU},
                                                 {"margin_high", margin >> 32U},
                                                 {"HAS_LISTS", has_lists()},
                                                 {"IS_SQUARED", op_->is_squared},
                                                 {"IS_GRADIENT", op_->is_gradient},
                                                 {"WIDE", needs_wide_offsets(call)},
                                                 {"FAULT_SLOTS", FaultLog::kSlots}});
    call.watchdog_flops = 16 * static_cast<double>(scores.elements()) * static_cast<double>(longest);
    declare_types(call, real);
    return call;
  }

  void set_scalars(Scalars& scalars) const override { scalars.add("code", code_); }

 private:
  bool has_lists() const { return op_->classes.shape.size() == 2; }

  void place(Placement& placement) const {
    const View scores = placement.at("scores").view;
    if (scores.shape.size() != 2 || scores.shape[1] == 0 || !is_floating(scores.dtype))
      fail<InputError>("scores must be a matrix of floats, with at least one class");
    if (op_->is_own.has_value() != has_lists()) fail<InputError>("is_own must be given for lists, and only for those");
    const auto expect = [&](std::string_view operand, const Sizes& shape, DType dtype) {
      if (Placed* const placed = placement.find(operand)) {
        placed->expect(shape, dtype);
        placed->require_row_major();
      }
    };
    const Sizes samples = {scores.shape[0]};
    expect("scores", scores.shape, scores.dtype);
    expect("classes", has_lists() ? scores.shape : samples, DType::i64);
    expect("weights", {scores.shape[1]}, scores.dtype);
    expect("marks", scores.shape, scores.dtype);
    expect("target", op_->is_gradient ? scores.shape : samples, arithmetic_type(scores.dtype));
  }

  const Hinges* op_;
  std::int64_t code_;
  Tensor faults_;
};

}  // namespace

template <>
struct Described<Hinges> final : OperationOn<Hinges> {
  static constexpr const char* kName = "hinges";
  using OperationOn::OperationOn;

  void describe(Description& description) const override { describe_hinges(description, op()); }

  void add_to(Submission& submission) const override {
    HingeKernel(op(), submission.dispatcher().engine()).add_to(submission);
  }
};

template struct detail::Entry<Hinges>;

graph::NodeKind hinges_node() {
  std::vector<std::string> keys = graph::keys_of(*make_operation<Described<Hinges>>());
  keys.emplace_back("longest");
  const auto read = [](graph::NodeReader& reader) {
    Hinges fields;
    if (reader.find("longest") != nullptr) fields.longest = reader.integer("longest", 0);
    return reader.fill(make_operation<Described<Hinges>>(fields), Described<Hinges>::kName);
  };
  return {Described<Hinges>::kName, keys, read};
}

}  // namespace vktune
