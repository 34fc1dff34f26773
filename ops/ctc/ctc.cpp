// The loss of connectionist temporal classification, and its gradient.

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/ctc/self_tests.hpp"
#include "vktune/ctc_loss.hpp"

namespace vktune {
namespace {

void describe_inputs(Description& description, const CtcLoss& loss) {
  description.option("blank", loss.blank);
  description.reads({"log_probs"}, loss.log_probs);
  description.reads({"targets"}, loss.targets);
  description.reads({"input_lengths"}, loss.input_lengths);
  description.reads({"target_lengths"}, loss.target_lengths);
  description.reads({"target_starts"}, loss.target_starts);
}

void require_dense(Placement& placement, std::string_view name, const Sizes& shape, DType dtype) {
  Placed* const placed = placement.find(name);
  if (placed == nullptr) return;
  placed->expect(shape, dtype);
  placed->require_row_major();
}

const View& checked_targets(Placement& placement, std::int64_t batch) {
  const View& targets = placement.at("targets").require_row_major();
  if (targets.dtype != DType::i32 && targets.dtype != DType::i64)
    fail<InputError>("the targets are {}, but must be i32 or i64", to_string(targets.dtype));
  const bool is_joined = placement.find("target_starts") != nullptr;
  if (is_joined ? targets.shape.size() != 1 : targets.shape.size() != 2 || targets.shape[0] != batch) {
    fail<InputError>("the targets have the shape {}, but must be {} rows, or with target_starts a vector",
                     describe(targets.shape), batch);
  }
  return targets;
}

Call ctc_call(Placement& placement, std::int64_t blank, bool is_backward) {
  const View& scores = placement.at("log_probs").view;
  if (scores.shape.size() != 3 || scores.elements() == 0 || std::ranges::max(scores.shape) > INT32_MAX / 2 ||
      (scores.dtype != DType::f32 && scores.dtype != DType::f64)) {
    fail<InputError>("log_probs is {} {}, but must be f32 or f64, with three sizes from 1 to 2^30",
                     to_string(scores.dtype), describe(scores.shape));
  }
  const auto [steps, batch, classes] = std::array{scores.shape[0], scores.shape[1], scores.shape[2]};
  if (blank < 0 || blank >= classes) fail<InputError>("the blank is {}, but there are {} classes", blank, classes);
  const Sizes& lattice = placement.at("log_alpha").view.shape;
  const std::int64_t states = (lattice.empty() ? 0 : lattice.back() / 2 * 2) + 1;
  const View& targets = checked_targets(placement, batch);
  for (const char* name : {"input_lengths", "target_lengths", "target_starts"})
    require_dense(placement, name, {batch}, DType::i32);
  for (const char* name : {"losses", "grad_losses"}) require_dense(placement, name, {batch}, scores.dtype);
  require_dense(placement, "log_alpha", {batch, steps, states}, scores.dtype);
  require_dense(placement, "gradient", scores.shape, scores.dtype);

  Call call = placement.untuned_call(is_backward ? "ctc/backward" : "ctc/forward");
  call.arrays["strides"] = scores.strides;
  call.variables.insert(call.variables.end(), {{"BACKWARD", is_backward},
                                               {"steps", steps},
                                               {"batch", batch},
                                               {"classes", classes},
                                               {"states", states},
                                               {"blank", blank},
                                               {"target_count", targets.elements()},
                                               {"target_pitch", targets.shape.back()},
                                               {"FAULT_SLOTS", FaultLog::kSlots},
                                               {"WIDE", needs_wide_offsets(call, batch * (states + classes + 1))}});
  declare_types(call, scores.dtype);
  return call;
}

}  // namespace

template <>
struct Described<CtcLoss> final : OperationOn<CtcLoss> {
  static constexpr const char* kName = "ctc_loss";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    describe_inputs(description, op());
    description.writes({"losses"}, op().losses);
    description.writes({"log_alpha"}, op().log_alpha);
    if (faults_) description.reads({"faults"}, *faults_);
  }

  Call call(Placement& placement) const override { return ctc_call(placement, op().blank, /*is_backward=*/false); }
  void set_scalars(Scalars& scalars) const override { scalars.add("code", label_); }

  /// Only now is the device known, in whose memory the kernel reports a bad label.
  void add_to(Submission& submission) const override {
    Engine& engine = submission.dispatcher().engine();
    Described reporting(op());
    reporting.faults_ = Tensor{.data = engine.fault_span(), .dtype = DType::i32};
    reporting.label_ = engine.faults().label_of(kName, /*is_gather=*/true);
    reporting.add_call_to(submission);
  }

 private:
  std::optional<Tensor> faults_;
  std::int64_t label_ = 0;
};

template <>
struct Described<CtcLossBackward> final : OperationOn<CtcLossBackward> {
  static constexpr const char* kName = "ctc_loss_backward";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    describe_inputs(description, op().forward);
    description.option("zero_infinity", op().zero_infinity);
    description.reads({"losses"}, op().forward.losses);
    description.reads({"log_alpha"}, op().forward.log_alpha);
    description.reads({"grad_losses"}, op().grad_losses);
    description.writes({.name = "grad_log_probs", .operand = "gradient", .key = "grad_log_probs"}, op().grad_log_probs);
  }

  Call call(Placement& placement) const override {
    Call call = ctc_call(placement, op().forward.blank, /*is_backward=*/true);
    call.variables.emplace_back("ZEROES_INFINITY", op().zero_infinity);
    return call;
  }
};

template struct detail::Entry<CtcLoss>;
template struct detail::Entry<CtcLossBackward>;

void register_ctc(Registry& registry) {
  registry.nodes.insert(registry.nodes.end(), {node_of<CtcLoss>(), node_of<CtcLossBackward>()});
  register_ctc_tests(registry);
}

}  // namespace vktune
