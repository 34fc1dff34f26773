// Connectionist temporal classification. A target of L labels has 2L + 1 states, with blanks in the even ones. A time
// step is one launch, for all states of all samples.

#include <ATen/TensorUtils.h>
#include <ATen/ops/tensor.h>

#include <limits>
#include <numeric>
#include <vector>

#include "torch_ops/operators/layers.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

constexpr const char* kCtcLabel = "ctc_loss";

/// From a list or a tensor. They decide shapes, so the host needs them.
std::vector<std::int64_t> read_ctc_lengths(const char* name, const IValue& given, std::int64_t samples) {
  std::vector<std::int64_t> lengths;
  if (given.isTensor()) {
    TORCH_CHECK(c10::isIntegralType(given.toTensor().scalar_type(), /*includeBool=*/false), name, " must be integral");
    const Tensor host = given.toTensor().to(at::kCPU, at::kLong).contiguous();
    lengths.resize(static_cast<std::size_t>(host.numel()));
    std::copy_n(host.const_data_ptr<std::int64_t>(), lengths.size(), lengths.begin());
  } else {
    lengths = given.toIntVector();
  }
  TORCH_CHECK(std::ssize(lengths) == samples, name, " must be of size batch_size");
  const std::int64_t least = std::ranges::min(lengths);
  TORCH_CHECK(least >= 0, "Expected ", name, " to have value at least 0, but got value ", least,
              " (while checking arguments for ctc_loss)");
  return lengths;
}

Tensor upload_ctc_column(IntArrayRef values) {
  return fresh({std::ssize(values)}, at::kLong).copy_(at::tensor(values, at::kLong)).unsqueeze(1);
}

/// As [sample, position], from targets that are padded or joined. What follows a target's end is arbitrary.
Tensor padded_ctc_targets(const Tensor& targets, const std::vector<std::int64_t>& lengths) {
  const at::TensorArg argument(targets, "targets", 2);
  at::checkScalarTypes(kCtcLabel, argument, {at::kLong, at::kInt});
  at::checkDimRange(kCtcLabel, argument, 1, 3);
  const std::int64_t longest = std::ranges::max(lengths);
  TORCH_CHECK(targets.size(-1) >= longest, "Expected tensor to have size at least ", longest, " at dimension ",
              targets.dim() - 1, ", but got size ", targets.size(-1), " for ", argument,
              " (while checking arguments for ctc_loss)");
  if (targets.dim() == 2) {
    at::checkSize(kCtcLabel, argument, 0, std::ssize(lengths));
    return targets.narrow(1, 0, longest);
  }
  std::vector<std::int64_t> starts(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), std::int64_t{0});
  at::checkSize(kCtcLabel, argument, 0, starts.back() + lengths.back());
  const Tensor places = upload_ctc_column(starts).add(positions(longest)).clamp_max_(targets.size(0) - 1);
  return gathered_along(kCtcLabel, targets, 0, places, places.sizes());
}

/// Tensors over the whole lattice are [time, sample, state], and hold logarithms.
class CtcLattice {
 public:
  CtcLattice(const Tensor& log_probs, const Tensor& targets, const IValue& input_lengths, const IValue& target_lengths,
             std::int64_t blank) {
    TORCH_CHECK(log_probs.numel() > 0, "log_probs tensor must not be empty");
    at::checkDim(kCtcLabel, at::TensorArg(log_probs, "log_probs", 1), 3);
    require_floats(kCtcLabel, log_probs);
    require_current_device(targets);
    TORCH_CHECK(blank >= 0 && blank < log_probs.size(2), "blank must be in label range");
    const std::int64_t samples = log_probs.size(1);
    const std::vector durations = read_ctc_lengths("input_lengths", input_lengths, samples);
    const std::vector lengths = read_ctc_lengths("target_lengths", target_lengths, samples);
    TORCH_CHECK(std::ranges::max(durations) <= log_probs.size(0), "Expected input_lengths to have value at most ",
                log_probs.size(0), ", but got value ", std::ranges::max(durations),
                " (while checking arguments for ctc_loss)");
    const Tensor padded = padded_ctc_targets(targets, lengths);
    is_running_ = positions(log_probs.size(0)).view({-1, 1, 1}).lt(upload_ctc_column(durations));
    lengths_ = upload_ctc_column(lengths);
    labels_ = fresh({samples, (2 * padded.size(1)) + 1}, at::kLong).fill_(blank);
    compute("(label, position, length, blank) position < length ? label : blank",
            {padded, positions(padded.size(1)), lengths_, blank}, labels_.slice(1, 1, std::nullopt, 2));
    emissions_ =
        in_working_type(gathered_along(kCtcLabel, log_probs, 2, labels_, {log_probs.size(0), samples, states()}));
  }

  /// [time, sample, 1]: whether the sample's input has not ended.
  const Tensor& is_running() const { return is_running_; }

  /// The probability of all paths from the start to each state, or from there to the end. Both include its emission.
  /// Outside a sample's input they stay as they are.
  Tensor sweep(bool is_reversed) const {
    // A path comes from the same state, the next, or the one beyond. Two impossible states on each side save tests.
    const std::int64_t direction = is_reversed ? -1 : 1;
    const auto shifted = [&](const Tensor& row, std::int64_t distance) {
      return row.narrow(-1, 2 - (direction * distance), states());
    };
    const std::int64_t steps = emissions_.size(0);
    const Tensor rows = fresh({steps + 1, labels_.size(0), states() + 4}, emissions_.scalar_type())
                            .fill_(-std::numeric_limits<double>::infinity());
    const Tensor labels = fresh_like(rows[0], at::kLong).zero_();
    shifted(labels, 0).copy_(labels_);
    const Tensor may_skip = shifted(labels, 2).ne(labels_);

    Tensor last = rows[steps];
    compute("(state, length, is_reversed) state == 2 * length * is_reversed ? 0 : -inf",
            {positions(states()), lengths_, is_reversed}, shifted(last, 0));
    for (std::int64_t step = 0; step < steps; ++step) {
      const std::int64_t time = is_reversed ? steps - 1 - step : step;
      compute(
          "(same, next, beyond, may_skip, emission, is_running) far = may_skip ? beyond : -inf;"
          "most = maximum(maximum(same, next), far); base = most == -inf ? 0 : most;"
          "is_running ? log(exp(same - base) + exp(next - base) + exp(far - base)) + base + emission : same",
          {shifted(last, 0), shifted(last, 1), shifted(last, 2), may_skip, emissions_[time], is_running_[time]},
          shifted(rows[time], 0));
      last = rows[time];
    }
    return shifted(rows.narrow(0, 0, steps), 0);
  }

  /// A path ends in the last label, or in the blank after it.
  Tensor losses(const Tensor& forward) const {
    const auto ending_in = [&](const Tensor& state) {
      return gathered_along(kCtcLabel, forward[-1], 1, state, state.sizes());
    };
    const Tensor last = lengths_.mul(2);
    return computed("(blank, label, length) -logaddexp(blank, length > 0 ? label : -inf)",
                    {ending_in(last), ending_in(last.sub(1).clamp_min_(0)), lengths_})
        .view({-1});
  }

  /// As [time, sample, class]: the probability, given the target, that a path emits the class then.
  Tensor occupancies(const Tensor& forward, const Tensor& losses, IntArrayRef shape) const {
    const Tensor by_state = computed("(forward, reverse, loss, emission) exp(forward + reverse + loss - emission)",
                                     {forward, sweep(/*is_reversed=*/true), losses.unsqueeze(1), emissions_});
    Tensor by_class = fresh(shape, by_state.scalar_type()).zero_();
    gpu().device.scatter_add(lookup_along(kCtcLabel, by_class, 2, labels_, by_state));
    return by_class;
  }

 private:
  std::int64_t states() const { return labels_.size(1); }

  Tensor is_running_;
  Tensor lengths_;  // [sample, 1]
  Tensor labels_;   // [sample, state]
  Tensor emissions_;
};

std::tuple<Tensor, Tensor> connectionist_loss(const Tensor& log_probs, const Tensor& targets,
                                              const IValue& input_lengths, const IValue& target_lengths,
                                              std::int64_t blank) {
  const CtcLattice lattice(log_probs, targets, input_lengths, target_lengths, blank);
  const Tensor forward = lattice.sweep(/*is_reversed=*/false);
  const Tensor by_sample = forward.transpose(0, 1);
  return {lattice.losses(forward).to(log_probs.scalar_type()),
          fresh(by_sample.sizes(), log_probs.scalar_type()).copy_(by_sample)};
}

/// As in PyTorch, it is the gradient of the scores from which a softmax made `log_probs`.
Tensor connectionist_loss_backward(const Tensor& grad, const Tensor& log_probs, const Tensor& targets,
                                   const IValue& input_lengths, const IValue& target_lengths,
                                   const Tensor& saved_losses, const Tensor& saved_forward, std::int64_t blank,
                                   bool zeroes_infinity) {
  const CtcLattice lattice(log_probs, targets, input_lengths, target_lengths, blank);
  // In 16 bits, a saved logarithm has no digits left after the point.
  const bool is_precise = saved_forward.scalar_type() == working_type(log_probs);
  const Tensor forward = is_precise ? saved_forward.transpose(0, 1) : lattice.sweep(/*is_reversed=*/false);
  const Tensor losses = is_precise ? saved_losses : lattice.losses(forward);
  return computed(
      "(occupancy, log_prob, loss, grad, is_running, zeroes_infinity)"
      "slope = isfinite(loss - log_prob) ? exp(log_prob) - occupancy : nan;"
      "is_running && !(zeroes_infinity && loss == inf) ? slope * grad : 0",
      {lattice.occupancies(forward, losses, log_probs.sizes()), log_probs, losses.unsqueeze(1), grad.unsqueeze(-1),
       lattice.is_running(), zeroes_infinity},
      log_probs.scalar_type());
}

const AtStart kCtcLoss([] {
  for (const std::string overload : {"", ".Tensor"}) {
    add("_ctc_loss" + overload, connectionist_loss);
    add("_ctc_loss_backward" + overload, connectionist_loss_backward);
  }
});

}  // namespace
}  // namespace vk_torch
