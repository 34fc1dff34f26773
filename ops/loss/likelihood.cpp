// The negative log-likelihood, and its gradient.

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/loss/loss.hpp"
#include "ops/pointwise/pointwise.hpp"
#include "runtime/faults/fault_log.hpp"

namespace vktune {
namespace {

constexpr auto kReductionNames = std::to_array<std::string_view>({"none", "mean", "sum"});

/// What one launch reads and writes. The table has the axis of the classes. The values have one for each sample, or
/// one for all.
struct LikelihoodTensors {
  const Tensor* table = nullptr;
  const Tensor* values = nullptr;
  const std::optional<Tensor>* total = nullptr;
};

/// `weigh` only adds the weights.
enum class LikelihoodPass : std::uint8_t { forward, backward, weigh };

class LikelihoodKernel final : public Operation {
 public:
  LikelihoodKernel(LikelihoodPass pass, const Labels& labels, LossReduction reduction, LikelihoodTensors tensors,
                   Engine& engine)
      : pass_(pass),
        labels_(&labels),
        reduction_(reduction),
        tensors_(tensors),
        code_(pass == LikelihoodPass::weigh ? 0
                                            : engine.faults().label_of("nll_loss", pass == LikelihoodPass::forward)),
        faults_{.data = engine.fault_span(), .dtype = DType::i32} {}

  void describe(Description& description) const override {
    description.depends_on(pass_, labels_->ignored);
    description.option("reduction", reduction_, kReductionNames);
    if (pass_ == LikelihoodPass::backward) {
      description.updates({"grad_input", "table"}, *tensors_.table);
      description.reads({"grad_output", "values"}, *tensors_.values);
      description.reads({"total_weight", "total"}, *tensors_.total);
    } else {
      description.reads({"input", "table"}, *tensors_.table);
      description.writes({"output", "values"}, *tensors_.values);
      description.writes({"total_weight", "total"}, *tensors_.total);
    }
    description.reads({"classes"}, labels_->classes);
    description.reads({"weights"}, labels_->weights);
    description.reads({"faults"}, faults_);
  }

  Call call(Placement& placement) const override {
    const View& table = placement.at("table").view;
    const Axes axes = sample_axes(placement);
    if (Placed* const weights = placement.find("weights")) {
      weights->expect({table.shape[1]}, weights->view.dtype);
      weights->require_row_major();
    }
    if (const Placed* const total = placement.find("total")) require_single(*total);
    const bool sums = pass_ != LikelihoodPass::backward && reduction_ != LossReduction::none;
    Call call = placement.untuned_call(sums ? "loss/likelihood_sum" : "loss/likelihood_each");
    StrideCode code;
    call.macros.emplace_back("WALK", code.walk(axes));
    code.finish(call, count_positions(axes));
    const auto ignored = static_cast<std::uint64_t>(labels_->ignored);
    call.variables.insert(call.variables.end(), {{"count", count_positions(axes)},
                                                 {"class_count", table.shape[1]},
                                                 {"class_stride", table.strides[1]},
                                                 {"ignored_low", ignored & 0xffffffffU},
                                                 {"ignored_high", ignored >> 32U},
                                                 {"IS_MEAN", reduction_ == LossReduction::mean},
                                                 {"FAULT_SLOTS", FaultLog::kSlots}});
    declare_choice(call, "PASS", pass_, {"forward", "backward", "weigh"});
    declare_types(call, arithmetic_type(table.dtype));
    return call;
  }

  void set_scalars(Scalars& scalars) const override { scalars.add("code", code_); }

 private:
  /// With the strides of the classes, the table and the values.
  Axes sample_axes(Placement& placement) const {
    const Placed& table = placement.at("table");
    if (table.view.shape.size() < 2 || !is_floating(table.view.dtype))
      fail<InputError>("{} must be floats, with axes for the batch and the classes", table.slot.label());
    Sizes shape = table.view.shape;
    shape.erase(shape.begin() + 1);
    const Placed& classes = placement.at("classes");
    if (is_floating(classes.view.dtype)) fail<InputError>("classes must be integers");
    classes.expect(shape, classes.view.dtype);
    const Placed& values = placement.at("values");
    const bool has_each = reduction_ == LossReduction::none;
    has_each ? values.expect(shape, values.view.dtype) : require_single(values);
    Axes axes;
    for (std::size_t i = shape.size(); i-- > 0;) {
      axes.push_back({.size = shape[i],
                      .strides = {classes.view.strides[i], table.view.strides[i == 0 ? 0 : i + 1],
                                  has_each ? values.view.strides[i] : 0}});
    }
    sort_axes(axes);
    return collapse(axes, 3);
  }

  LikelihoodPass pass_;
  const Labels* labels_;
  LossReduction reduction_;
  LikelihoodTensors tensors_;
  std::int64_t code_;
  Tensor faults_;
};

void describe_labels(Description& description, const Labels& labels, const LossReduction& reduction) {
  description.reads({"classes"}, labels.classes);
  description.reads({"weights"}, labels.weights);
  description.option("ignored", labels.ignored);
  description.option("reduction", reduction, kReductionNames);
}

}  // namespace

template <>
struct Described<NegativeLogLikelihood> final : OperationOn<NegativeLogLikelihood> {
  static constexpr const char* kName = "nll_loss";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.reads({"input"}, op().input);
    describe_labels(description, op().labels, op().reduction);
    description.writes({"output"}, op().output);
    description.writes({"total_weight"}, op().total_weight);
  }

  void add_to(Submission& submission) const override {
    LikelihoodKernel(LikelihoodPass::forward, op().labels, op().reduction,
                     {.table = &op().input, .values = &op().output, .total = &op().total_weight},
                     submission.dispatcher().engine())
        .add_to(submission);
  }
};

template <>
struct Described<NegativeLogLikelihoodBackward> final : OperationOn<NegativeLogLikelihoodBackward> {
  static constexpr const char* kName = "nll_loss_backward";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.reads({"grad_output"}, op().grad_output);
    describe_labels(description, op().labels, op().reduction);
    description.reads({"total_weight"}, op().total_weight);
    description.writes({"grad_input"}, op().grad_input);
  }

  void add_to(Submission& submission) const override {
    Engine& engine = submission.dispatcher().engine();
    const Tensor& table = op().grad_input;
    std::optional<Tensor> total = op().total_weight;
    if (op().reduction == LossReduction::mean && !total) {
      const Tensor sum = submission.temporary(View::dense(arithmetic_type(table.dtype), {}));
      LikelihoodKernel(LikelihoodPass::weigh, op().labels, LossReduction::sum,
                       {.table = &table, .values = &sum, .total = &total}, engine)
          .add_to(submission);
      total = sum;
    }
    Described<Pointwise>({.formula = "fill", .outputs = {table}, .scalars = {0.0}}).add_to(submission);
    LikelihoodKernel(LikelihoodPass::backward, op().labels, op().reduction,
                     {.table = &table, .values = &op().grad_output, .total = &total}, engine)
        .add_to(submission);
  }
};

template struct detail::Entry<NegativeLogLikelihood>;
template struct detail::Entry<NegativeLogLikelihoodBackward>;

void register_likelihood(Registry& registry) {
  registry.nodes.insert(registry.nodes.end(),
                        {node_of<NegativeLogLikelihood>(), node_of<NegativeLogLikelihoodBackward>()});
}

}  // namespace vktune
