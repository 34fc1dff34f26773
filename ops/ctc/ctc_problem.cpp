#include "ops/ctc/ctc_problem.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"

namespace vktune {
namespace {

constexpr auto kCtcPassNames = std::to_array<std::string_view>({"forward", "backward"});
constexpr double kImpossible = -std::numeric_limits<double>::infinity();

double add_logarithms(double one, double other) {
  const double most = std::max(one, other);
  return most == kImpossible ? most : most + std::log1p(std::exp(std::min(one, other) - most));
}

/// One sequence of a dense call, in float64. Its blank is class 0.
class HostSequence {
 public:
  HostSequence(const CtcShape& shape, std::int64_t sequence, const InputReader& input)
      : shape_(&shape),
        input_(&input),
        sequence_(sequence),
        duration_(std::llround(read(kInputLengths, sequence))),
        classes_(static_cast<std::size_t>((2 * std::llround(read(kTargetLengths, sequence))) + 1)) {
    for (std::size_t state = 1; state < classes_.size(); state += 2)
      classes_[state] = std::llround(read(kTargets, (sequence * shape.labels) + static_cast<std::int64_t>(state / 2)));
  }

  /// By time and state: the logarithm of the probability of all paths from the start, or from the end.
  std::vector<double> sweep(bool is_from_end) const {
    const auto pitch = static_cast<std::size_t>(shape_->states());
    std::vector<double> lattice(static_cast<std::size_t>(shape_->steps) * pitch, kImpossible);
    std::vector<double> row(classes_.size(), kImpossible);
    const auto state_at = [&](std::size_t place) { return is_from_end ? row.size() - 1 - place : place; };
    row[0] = 0;
    for (std::int64_t step = 0; step < duration_; ++step) {
      const std::int64_t time = is_from_end ? duration_ - 1 - step : step;
      for (std::size_t place = row.size(); place-- > 0;) {
        const std::int64_t label = classes_[state_at(place)];
        if (place >= 1) row[place] = add_logarithms(row[place], row[place - 1]);
        if (place >= 2 && label != classes_[state_at(place - 2)])
          row[place] = add_logarithms(row[place], row[place - 2]);
        row[place] += log_prob(time, label);
        lattice[(static_cast<std::size_t>(time) * pitch) + state_at(place)] = row[place];
      }
    }
    return lattice;
  }

  double loss(const std::vector<double>& log_alpha) const {
    const std::size_t last = static_cast<std::size_t>((duration_ - 1) * shape_->states()) + classes_.size() - 1;
    return -add_logarithms(log_alpha[last], classes_.size() > 1 ? log_alpha[last - 1] : kImpossible);
  }

  double gradient(std::int64_t time, std::int64_t label) const {
    if (time >= duration_) return 0;
    const std::vector<double> log_alpha = sweep(/*is_from_end=*/false);
    const std::vector<double> log_beta = sweep(/*is_from_end=*/true);
    double slope = std::exp(log_prob(time, label));
    for (std::size_t state = 0; state < classes_.size(); ++state) {
      const std::size_t at = static_cast<std::size_t>(time * shape_->states()) + state;
      if (classes_[state] == label)
        slope -= std::exp(log_alpha[at] + log_beta[at] + loss(log_alpha) - log_prob(time, label));
    }
    return slope * read(kGradLosses, sequence_);
  }

 private:
  double read(CtcOperand operand, std::int64_t element) const {
    return (*input_)(operand, static_cast<std::uint64_t>(element));
  }

  double log_prob(std::int64_t time, std::int64_t label) const {
    return read(kLogProbs, (((time * shape_->batch) + sequence_) * shape_->classes) + label);
  }

  const CtcShape* shape_;
  const InputReader* input_;
  std::int64_t sequence_;
  std::int64_t duration_;
  Sizes classes_;  // by state
};

class CtcProblem final : public Problem {
 public:
  explicit CtcProblem(const CtcShape& shape) : shape_(shape) {}

  std::string_view family() const override { return "ctc"; }
  DType dtype() const override { return shape_.dtype; }
  std::vector<Field> fields() const override {
    return {choice_field("pass", shape_.is_backward, kCtcPassNames),
            {"steps", shape_.steps},
            {"batch", shape_.batch, shape_.batch == 1},
            {"classes", shape_.classes},
            {"labels", shape_.labels}};
  }

  double flops() const override {
    return static_cast<double>(shape_.steps * shape_.batch) *
           static_cast<double>((10 * shape_.states()) + (shape_.is_backward ? 3 * shape_.classes : 0));
  }

  std::optional<double> distance(const Problem& other) const override {
    const auto* const ctc = dynamic_cast<const CtcProblem*>(&other);
    if (ctc == nullptr || other.dtype() != dtype() || ctc->shape_.is_backward != shape_.is_backward)
      return std::nullopt;
    const CtcShape& theirs = ctc->shape_;
    return (4 * doublings(shape_.states(), theirs.states())) + doublings(shape_.batch, theirs.batch) +
           ((doublings(shape_.steps, theirs.steps) + doublings(shape_.classes, theirs.classes)) / 4);
  }

  Call dense_call() const override {
    const auto [is_backward, steps, batch, classes, labels, dtype] = shape_;
    const Sizes scores = {steps, batch, classes};
    Call call = ctc_call(
        shape_,
        {View::dense(dtype, scores), View::dense(DType::i32, {batch, labels}), View::dense(DType::i32, {batch}),
         View::dense(DType::i32, {batch}), View::dense(DType::i32, {0}), View::dense(dtype, {batch}),
         View::dense(dtype, {batch, steps, shape_.states()}), View::dense(dtype, {is_backward ? batch : 0}),
         View::dense(dtype, is_backward ? scores : Sizes{0}), View::dense(DType::i32, {0})},
        /*blank=*/0, /*zeroes_infinity=*/false);
    call.operands[kLogProbs].distribution = {.centre = -2, .radius = 2};
    return call;
  }

  /// The first sequence is as long as it can be. No target has more labels than surely fit its sequence.
  MadeInputs make_inputs(const InputReader& random) const override {
    MadeInputs made;
    for (std::int64_t sequence = 0; sequence < shape_.batch; ++sequence) {
      const std::int64_t duration = shape_.steps - (shape_.steps * (sequence % 5) / 16);
      const std::int64_t labels = shape_.labels - (shape_.labels * (sequence % 7) / 12);
      made[kInputLengths].push_back(static_cast<double>(duration));
      made[kTargetLengths].push_back(static_cast<double>(std::min(labels, (duration + 1) / 2)));
    }
    for (std::int64_t i = 0; i < shape_.batch * shape_.labels; ++i) {
      const std::int64_t own = i % 5 == 2 ? i - 1 : i;  // a label that repeats needs a blank in between
      const std::int64_t scrambled = std::llround(TestBench::scrambled(own % 101)) * (1 + (own / 101));
      made[kTargets].push_back(static_cast<double>(shape_.classes == 1 ? 0 : 1 + (scrambled % (shape_.classes - 1))));
    }
    const InputReader input = [&](std::size_t operand, std::uint64_t element) {
      return operand == kLogProbs ? random(operand, element) : made[operand][element];
    };
    for (std::int64_t sequence = 0; shape_.is_backward && sequence < shape_.batch; ++sequence) {
      const HostSequence host(shape_, sequence, input);
      const std::vector<double> log_alpha = host.sweep(/*is_from_end=*/false);
      made[kLosses].push_back(host.loss(log_alpha));
      made[kLogAlpha].insert(made[kLogAlpha].end(), log_alpha.begin(), log_alpha.end());
    }
    return made;
  }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    const auto at = static_cast<std::int64_t>(element);
    if (operand == kGradient) {
      const std::int64_t row = at / shape_.classes;
      return HostSequence(shape_, row % shape_.batch, input).gradient(row / shape_.batch, at % shape_.classes);
    }
    const HostSequence host(shape_, operand == kLosses ? at : at / cells(), input);
    const std::vector<double> log_alpha = host.sweep(/*is_from_end=*/false);
    return operand == kLosses ? host.loss(log_alpha) : log_alpha[static_cast<std::size_t>(at % cells())];
  }
  double host_flops(std::size_t /*operand*/) const override { return 20 * static_cast<double>(cells()); }

  ProblemPtr miniature() const override {
    CtcShape small = shape_;
    small.steps = std::min<std::int64_t>(small.steps, 12);
    small.batch = std::min<std::int64_t>(small.batch, 3);
    small.classes = std::min<std::int64_t>(small.classes, 4);
    small.labels = std::min<std::int64_t>(small.labels, 5);
    const bool is_itself = small.steps * small.states() == cells();
    return is_itself ? nullptr : std::make_shared<CtcProblem>(small);
  }

  /// A logarithm grows with the steps, and is rounded in each. An occupancy has the error of its logarithm.
  Tolerance tolerance(std::size_t operand, DType stored) const override {
    const auto steps = static_cast<double>(shape_.steps);
    const double error = (16 + (2 * std::sqrt(steps))) * storage_roundoff(stored);
    return {.absolute = std::min((4 + steps) * error, 0.05), .relative = operand == kGradient ? 0 : error};
  }

 private:
  std::int64_t cells() const { return shape_.steps * shape_.states(); }

  CtcShape shape_;
};

ProblemPtr parse_ctc(const FieldReader& fields, DType dtype) {
  const CtcShape shape{
      .is_backward = fields.choice("pass", {kCtcPassNames.begin(), kCtcPassNames.end()}, "forward") == 1,
      .steps = fields.integer("steps", 1),
      .batch = fields.integer("batch", 1, 1),
      .classes = fields.integer("classes", 1),
      .labels = fields.integer("labels", 0),
      .dtype = dtype};
  shape.check();
  return std::make_shared<CtcProblem>(shape);
}

}  // namespace

void CtcShape::check() const {
  if (dtype != DType::f32 && dtype != DType::f64) fail<InputError>("CTC takes f32 or f64, not {}", to_string(dtype));
  if (std::min({steps, batch, classes}) < 1 || std::max({steps, batch, classes, labels}) > INT32_MAX / 2) {
    fail<InputError>("there are {} steps, {} sequences, {} classes and {} labels, but CTC takes 1 to 2^30 - 1 of each",
                     steps, batch, classes, labels);
  }
  count_elements({steps, batch, std::max(classes, states())});
}

Call ctc_call(const CtcShape& shape, const CtcViews& views, std::int64_t blank, bool zeroes_infinity) {
  Call call{.problem = std::make_shared<CtcProblem>(shape), .scalars = {{"code", std::int64_t{0}}}};
  for (std::size_t i = 0; i < views.size(); ++i) {
    const bool is_output = shape.is_backward ? i == kGradient : i == kLosses || i == kLogAlpha;
    add_tensor(call, views.at(i).operand(kCtcOperandNames.at(i), is_output));
  }
  constexpr double kStateCost = 16;  // for each of its operations, as three are exponentials
  call.watchdog_flops = kStateCost * call.problem->flops();
  call.arrays["strides"] = views[kLogProbs].strides;
  call.variables.insert(call.variables.end(),
                        {{"BACKWARD", shape.is_backward},
                         {"ZEROES_INFINITY", zeroes_infinity},
                         {"steps", shape.steps},
                         {"batch", shape.batch},
                         {"classes", shape.classes},
                         {"states", shape.states()},
                         {"blank", blank},
                         {"target_count", views[kTargets].elements()},
                         {"target_pitch", views[kTargets].shape.back()},
                         {"FAULT_SLOTS", FaultLog::kSlots},
                         {"WIDE", needs_wide_offsets(call, shape.batch * (shape.states() + shape.classes + 1))}});
  declare_types(call, shape.dtype);
  return call;
}

Family ctc_family() {
  return {.name = "ctc", .keys = {"pass", "steps", "batch", "classes", "labels"}, .parse = parse_ctc};
}

}  // namespace vktune
