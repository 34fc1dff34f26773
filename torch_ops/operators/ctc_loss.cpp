// Connectionist temporal classification: PyTorch's checks, and its lengths as the kernels take them.

#include <ATen/TensorUtils.h>
#include <ATen/ops/tensor.h>

#include <numeric>
#include <vector>

#include "torch_ops/registry.hpp"
#include "vktune/ctc_loss.hpp"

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

/// Targets are padded, or joined into one vector.
void check_ctc_targets(const Tensor& targets, const std::vector<std::int64_t>& lengths) {
  const at::TensorArg argument(targets, "targets", 2);
  require_current_device(targets);
  at::checkScalarTypes(kCtcLabel, argument, {at::kLong, at::kInt});
  at::checkDimRange(kCtcLabel, argument, 1, 3);
  const std::int64_t longest = std::ranges::max(lengths);
  TORCH_CHECK(targets.size(-1) >= longest, "Expected tensor to have size at least ", longest, " at dimension ",
              targets.dim() - 1, ", but got size ", targets.size(-1), " for ", argument,
              " (while checking arguments for ctc_loss)");
  at::checkSize(kCtcLabel, argument, 0,
                targets.dim() == 2 ? std::ssize(lengths) : std::reduce(lengths.begin(), lengths.end()));
}

/// The arguments that both passes have.
class CtcBatch {
 public:
  CtcBatch(const Tensor& log_probs, const Tensor& targets, const IValue& input_lengths, const IValue& target_lengths,
           std::int64_t blank)
      : targets_(targets), blank_(blank) {
    TORCH_CHECK(log_probs.numel() > 0, "log_probs tensor must not be empty");
    at::checkDim(kCtcLabel, at::TensorArg(log_probs, "log_probs", 1), 3);
    require_floats(kCtcLabel, log_probs);
    TORCH_CHECK(blank >= 0 && blank < log_probs.size(2), "blank must be in label range");
    const std::int64_t samples = log_probs.size(1);
    std::vector numbers = read_ctc_lengths("input_lengths", input_lengths, samples);
    const std::vector lengths = read_ctc_lengths("target_lengths", target_lengths, samples);
    TORCH_CHECK(std::ranges::max(numbers) <= log_probs.size(0), "Expected input_lengths to have value at most ",
                log_probs.size(0), ", but got value ", std::ranges::max(numbers),
                " (while checking arguments for ctc_loss)");
    check_ctc_targets(targets, lengths);
    states_ = (2 * std::ranges::max(lengths)) + 1;
    log_probs_ = in_working_type(log_probs);
    numbers.insert(numbers.end(), lengths.begin(), lengths.end());
    std::exclusive_scan(lengths.begin(), lengths.end(), std::back_inserter(numbers), std::int64_t{0});
    numbers_ = fresh({3 * samples}, at::kInt).copy_(at::tensor(numbers, at::kInt));
  }

  /// The losses and log_alpha, in the working dtype.
  std::tuple<Tensor, Tensor> forward() const {
    const Tensor losses = fresh({log_probs_.size(1)}, log_probs_.scalar_type());
    const Tensor log_alpha = fresh({log_probs_.size(1), log_probs_.size(0), states_}, log_probs_.scalar_type());
    gpu().device.run(operation(losses, log_alpha));
    return {losses, log_alpha};
  }

  vktune::CtcLoss operation(const Tensor& losses, const Tensor& log_alpha) const {
    const auto numbers = [&](std::int64_t row) {
      vktune::Tensor part = view(numbers_);
      part.shape = {log_probs_.size(1)};
      part.offset += row * log_probs_.size(1);
      return part;
    };
    return {.log_probs = view(log_probs_),
            .targets = view(targets_),
            .input_lengths = numbers(0),
            .target_lengths = numbers(1),
            .target_starts = targets_.dim() == 1 ? std::optional(numbers(2)) : std::nullopt,
            .blank = blank_,
            .losses = view(losses),
            .log_alpha = view(log_alpha)};
  }

 private:
  Tensor log_probs_;
  Tensor targets_;
  Tensor numbers_;  // the inputs' lengths, the targets' lengths, and the starts of joined targets
  std::int64_t blank_;
  std::int64_t states_ = 0;
};

std::tuple<Tensor, Tensor> connectionist_loss(const Tensor& log_probs, const Tensor& targets,
                                              const IValue& input_lengths, const IValue& target_lengths,
                                              std::int64_t blank) {
  const auto [losses, log_alpha] = CtcBatch(log_probs, targets, input_lengths, target_lengths, blank).forward();
  return {losses.to(log_probs.scalar_type()), log_alpha.to(log_probs.scalar_type())};
}

Tensor connectionist_loss_backward(const Tensor& grad, const Tensor& log_probs, const Tensor& targets,
                                   const IValue& input_lengths, const IValue& target_lengths,
                                   const Tensor& saved_losses, const Tensor& saved_log_alpha, std::int64_t blank,
                                   bool zeroes_infinity) {
  const CtcBatch batch(log_probs, targets, input_lengths, target_lengths, blank);
  const at::ScalarType type = working_type(log_probs);
  // In 16 bits, a saved logarithm has no digits left after the point.
  const auto [losses, log_alpha] =
      saved_log_alpha.scalar_type() == type ? std::tuple(saved_losses, saved_log_alpha) : batch.forward();
  const Tensor grad_losses = grad.to(type).expand(losses.sizes());
  const Tensor gradient = fresh(log_probs.sizes(), type);
  gpu().device.run(vktune::CtcLossBackward{.forward = batch.operation(losses, log_alpha),
                                           .grad_losses = view(grad_losses),
                                           .zero_infinity = zeroes_infinity,
                                           .grad_log_probs = view(gradient)});
  return gradient.to(log_probs.scalar_type());
}

const AtStart kCtcLoss([] {
  for (const std::string overload : {"", ".Tensor"}) {
    add("_ctc_loss" + overload, connectionist_loss);
    add("_ctc_loss_backward" + overload, connectionist_loss_backward);
  }
});

}  // namespace
}  // namespace vk_torch
