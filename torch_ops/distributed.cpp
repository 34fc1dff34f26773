// Collectives. Gloo knows only host memory, so it gets copies, and its results are uploaded as it finishes.

// A PyTorch that was built without torch.distributed has these headers, but not their symbols.
#ifndef VKTUNE_NO_DISTRIBUTED

#include <ATen/EmptyTensor.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <mutex>
#include <torch/csrc/distributed/c10d/Work.hpp>
#include <torch/csrc/distributed/c10d/reducer_timer.hpp>

#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using c10::ivalue::Future;

/// The host's copies of one collective's tensors.
class Staging {
 public:
  struct Use {
    bool is_read;
    bool is_written;
  };

  explicit Staging(bool is_flat) : is_flat_(is_flat) {}

  /// The argument, with host tensors for its vk ones. They are contiguous, as ranks may differ in their strides.
  IValue stage(const IValue& argument, Use use) {
    if (argument.isList()) {
      const c10::impl::GenericList staged(argument.toList().elementType());
      for (const IValue& each : argument.toListRef()) staged.push_back(stage(each, use));
      return staged;
    }
    if (!argument.isTensor() || !argument.toTensor().is_privateuseone()) return argument;
    const Tensor& tensor = argument.toTensor();
    const Tensor host = at::detail::empty_cpu(tensor.sizes(), tensor.scalar_type());
    if (use.is_read) copy_unseen(tensor, host);
    if (use.is_written) {
      arrivals_.push_back(host);
      outputs_.push_back(tensor);
    }
    return is_flat_ ? host.view(-1) : host;
  }

  /// Uploads the results, the first time. Any thread may call it.
  const std::vector<Tensor>& deliver() {
    const std::scoped_lock held(mutex_);
    for (; !arrivals_.empty(); arrivals_.pop_back()) copy_unseen(arrivals_.back(), outputs_[arrivals_.size() - 1]);
    return outputs_;
  }

 private:
  /// As on the CPU, a collective may write to a parameter or an inference tensor.
  static void copy_unseen(const Tensor& source, const Tensor& target) {
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    target.copy_(source);
  }

  bool is_flat_;
  std::mutex mutex_;
  std::vector<Tensor> arrivals_;
  std::vector<Tensor> outputs_;
};

class StagedWork final : public c10d::Work {
 public:
  StagedWork(c10::intrusive_ptr<c10d::Work> on_host, std::shared_ptr<Staging> staging)
      : c10d::Work(/*rank=*/-1, on_host->retrieveOpType()), on_host_(std::move(on_host)), staging_(std::move(staging)) {
    c10::intrusive_ptr<Future> arrival;
    try {
      arrival = on_host_->getFuture();
    } catch (const c10::Error&) {
      return;  // some of Gloo's work, such as a receive, has no future, and ends only in `wait`
    }
    delivery_ = arrival->then(
        [staged = staging_](Future& arrived) {
          arrived.waitAndThrow();
          return IValue(staged->deliver());
        },
        c10::ListType::ofTensors());
  }

  bool wait(std::chrono::milliseconds timeout) override {
    if (!on_host_->wait(timeout)) return false;
    staging_->deliver();
    return true;
  }

  bool isCompleted() override {
    if (!on_host_->isCompleted()) return false;
    if (on_host_->isSuccess()) staging_->deliver();
    return true;
  }

  std::vector<Tensor> result() override {
    on_host_->result();  // it throws if there is none yet
    return staging_->deliver();
  }

  c10::intrusive_ptr<Future> getFuture() override { return delivery_ ? delivery_ : on_host_->getFuture(); }
  bool isSuccess() const override { return on_host_->isSuccess(); }
  std::exception_ptr exception() const override { return on_host_->exception(); }
  int sourceRank() const override { return on_host_->sourceRank(); }
  std::uint64_t getSequencenumber() const override { return on_host_->getSequencenumber(); }
  void abort() override { on_host_->abort(); }

 private:
  c10::intrusive_ptr<c10d::Work> on_host_;
  std::shared_ptr<Staging> staging_;
  c10::intrusive_ptr<Future> delivery_;
};

/// It wraps PyTorch's kernel for this device, which hands the tensors to the group's backend for "vk".
class StagedCollective final : public c10::OperatorKernel {
 public:
  explicit StagedCollective(const c10::OperatorHandle& op)
      : to_backend_(op.getComputedKernelForDispatchKey(c10::DispatchKey::PrivateUse1)),
        first_(use_of_first(op)),
        is_flat_(has_joined_tensor(op)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) const {
    const std::span arguments = std::span(*stack).last(op.schema().arguments().size());
    const IValue outputs = std::exchange(arguments[0], {});
    const auto staging = std::make_shared<Staging>(is_flat_);
    arguments[0] = staging->stage(outputs, first_);
    for (IValue& input : arguments.subspan(1)) input = staging->stage(input, {.is_read = true, .is_written = false});
    to_backend_.callBoxed(op, keys, stack);
    const std::span results = std::span(*stack).last(op.schema().returns().size());
    if (results.size() == 2) results[0] = outputs;
    results.back() = c10::intrusive_ptr<c10d::Work>(
        c10::make_intrusive<StagedWork>(results.back().toCustomClass<c10d::Work>(), staging));
  }

 private:
  /// The schemas do not say. A collective works in place on its first argument, unless its second holds the inputs.
  static Staging::Use use_of_first(const c10::OperatorHandle& op) {
    const std::string& name = op.operator_name().name;
    return {.is_read = !op.schema().arguments()[1].type()->str().starts_with("Tensor"),
            .is_written = name != "c10d::send" && name != "c10d::barrier"};
  }

  /// NCCL only counts the elements of a tensor that joins all ranks. Gloo wants it joined along the first dimension.
  static bool has_joined_tensor(const c10::OperatorHandle& op) {
    const std::string& name = op.operator_name().name;
    return name.ends_with("_base_") ? name != "c10d::alltoall_base_" : name.ends_with("_tensor_coalesced_");
  }

  c10::SafeKernelFunction to_backend_;
  Staging::Use first_;
  bool is_flat_;
};

/// PyTorch warns of a kernel that replaces one of its own.
class DeafWarningHandler final : public c10::WarningHandler {
 public:
  void process(const c10::Warning& /*warning*/) override {}
};

const AtStart kCollectives([] {
  DeafWarningHandler deaf;
  const c10::WarningUtils::WarningHandlerGuard quiet(&deaf);
  torch::Library& library = new_library("c10d", c10::DispatchKey::PrivateUse1);
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    const auto op = name.name.starts_with("c10d::") ? c10::Dispatcher::singleton().findSchema(name) : std::nullopt;
    if (!op || !op->hasKernelForDispatchKey(c10::DispatchKey::PrivateUse1)) continue;
    const std::vector<c10::Argument>& results = op->schema().returns();
    if (results.empty() || !results.back().type()->str().ends_with("c10d.Work")) continue;
    library.impl(c10::toString(name).c_str(),
                 torch::CppFunction::makeFromBoxedFunctor(std::make_unique<StagedCollective>(*op)));
  }
});

/// For the log of DistributedDataParallel, which warns if a device has no timer. It goes by the host's clock.
class ReducerTimer final : public c10d::Timer {
 public:
  std::optional<std::int64_t> measureDifference(Event start, Event end) override {
    const auto [from, to] = std::pair(getTimestamp(start), getTimestamp(end));
    return from && to && *to >= *from ? std::optional(*to - *from) : std::nullopt;
  }
};

const AtStart kReducerTimer([] {
  c10d::TimerRegistry()->Register(kVk, [](c10::Device /*device*/) { return std::make_unique<ReducerTimer>(); });
});

}  // namespace
}  // namespace vk_torch

#endif
