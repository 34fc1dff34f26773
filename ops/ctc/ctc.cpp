// The loss of connectionist temporal classification, and its gradient.

#include "ops/ctc/ctc_problem.hpp"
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

void check_targets(Placement& placement, std::int64_t batch) {
  const View& targets = placement.at("targets").require_row_major();
  if (targets.dtype != DType::i32 && targets.dtype != DType::i64)
    fail<InputError>("the targets are {}, but must be i32 or i64", to_string(targets.dtype));
  const bool is_joined = placement.find("target_starts") != nullptr;
  if (is_joined ? targets.shape.size() != 1 : targets.shape.size() != 2 || targets.shape[0] != batch) {
    fail<InputError>("the targets have the shape {}, but must be {} rows, or with target_starts a vector",
                     describe(targets.shape), batch);
  }
}

Call place_ctc(Placement& placement, std::int64_t blank, bool is_backward, bool zeroes_infinity = false) {
  const View& scores = placement.at("log_probs").view;
  if (scores.shape.size() != 3)
    fail<InputError>("log_probs has the shape {}, but must have three axes", describe(scores.shape));
  const Sizes& lattice = placement.at("log_alpha").view.shape;
  const CtcShape shape{.is_backward = is_backward,
                       .steps = scores.shape[0],
                       .batch = scores.shape[1],
                       .classes = scores.shape[2],
                       .labels = lattice.empty() ? 0 : lattice.back() / 2,
                       .dtype = scores.dtype};
  shape.check();
  if (blank < 0 || blank >= shape.classes)
    fail<InputError>("the blank is {}, but there are {} classes", blank, shape.classes);
  check_targets(placement, shape.batch);
  for (const char* name : {"input_lengths", "target_lengths", "target_starts"})
    require_dense(placement, name, {shape.batch}, DType::i32);
  for (const char* name : {"losses", "grad_losses"}) require_dense(placement, name, {shape.batch}, shape.dtype);
  require_dense(placement, "log_alpha", {shape.batch, shape.steps, shape.states()}, shape.dtype);
  require_dense(placement, "gradient", scores.shape, shape.dtype);
  CtcViews views;
  std::ranges::transform(kCtcOperandNames, views.begin(),
                         [&](const char* name) { return view_or_absent(placement, name); });
  return ctc_call(shape, views, blank, zeroes_infinity);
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

  Call call(Placement& placement) const override { return place_ctc(placement, op().blank, /*is_backward=*/false); }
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
    return place_ctc(placement, op().forward.blank, /*is_backward=*/true, op().zero_infinity);
  }
};

template struct detail::Entry<CtcLoss>;
template struct detail::Entry<CtcLossBackward>;

void register_ctc(Registry& registry) {
  registry.nodes.insert(registry.nodes.end(), {node_of<CtcLoss>(), node_of<CtcLossBackward>()});
  registry.families.push_back(ctc_family());
}

}  // namespace vktune
