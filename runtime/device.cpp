#include "vktune/device.hpp"

#include "generator/gemm/gemm_problem.hpp"
#include "runtime/attention.hpp"
#include "runtime/convolution.hpp"
#include "runtime/dispatcher.hpp"
#include "runtime/pointwise.hpp"
#include "runtime/reduce.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

template <typename Operation>
void queue(Dispatcher& dispatcher, std::string_view name, const Operation& operation) {
  Submission submission(dispatcher);
  with_context(name, [&] { add_launches(submission, operation); });
  submission.queue();
}

}  // namespace

struct Device::State : Dispatcher {
  using Dispatcher::Dispatcher;
};

std::vector<std::string> Device::names() {
  const Instance instance;
  std::vector<std::string> names;
  for (const auto& device : instance.devices()) names.push_back(device->info().identity.name);
  return names;
}

Device::Device(int index, const DeviceOptions& options) {
  std::shared_ptr<Engine> engine = Engine::open(index);
  const std::vector<Winner> winners = load_winners(options.database ? options.database : default_database_path());
  state_ = share_until_fork(new State(std::move(engine), winners));
}

const std::string& Device::name() const {
  return state_->engine().info().identity.name;
}

Buffer Device::allocate(std::uint64_t bytes) const {
  return state_->engine().allocate(bytes);
}

void Device::upload(Span target, const void* source, std::size_t bytes) const {
  state_->engine().upload(target, source, bytes);
}

void Device::download(void* target, Span source, std::size_t bytes) const {
  state_->engine().download(target, source, bytes);
}

void Device::gemm(const Gemm& gemm) const {
  with_context("gemm", [&] { dispatch_gemm(*state_, gemm); });
}

void Device::convolution(const Convolution& operation) const {
  queue(*state_, "convolution", operation);
}

void Device::convolution_backward(const ConvolutionBackward& operation) const {
  queue(*state_, "convolution_backward", operation);
}

void Device::attention(const Attention& operation) const {
  queue(*state_, "attention", operation);
}

void Device::attention_backward(const AttentionBackward& operation) const {
  queue(*state_, "attention_backward", operation);
}

void Device::pointwise(const Pointwise& operation) const {
  queue(*state_, "pointwise", operation);
}

void Device::pointwise_list(std::span<const Pointwise> operations) const {
  queue(*state_, "pointwise_list", operations);
}

void Device::reduce(const Reduction& operation) const {
  queue(*state_, "reduce", request_of(operation));
}

void Device::scan(const Scan& operation) const {
  queue(*state_, "scan", request_of(operation));
}

void Device::normalize(const Normalization& operation) const {
  queue(*state_, "normalize", request_of(operation));
}

void Device::normalize_backward(const NormalizationBackward& operation) const {
  queue(*state_, "normalize_backward", request_of(operation));
}

template <TensorOperation Operation>
Selection Device::explain(const Operation& operation) const {
  return with_context("explain", [&] {
    if constexpr (requires { call_of(operation); }) {
      return state_->explain(call_of(operation));
    } else {
      return state_->explain(call_of(request_of(operation)));
    }
  });
}

template Selection Device::explain(const Convolution&) const;
template Selection Device::explain(const ConvolutionBackward&) const;
template Selection Device::explain(const Attention&) const;
template Selection Device::explain(const AttentionBackward&) const;
template Selection Device::explain(const Pointwise&) const;
template Selection Device::explain(const Reduction&) const;
template Selection Device::explain(const Scan&) const;
template Selection Device::explain(const Normalization&) const;
template Selection Device::explain(const NormalizationBackward&) const;

Selection Device::explain(const Gemm& gemm) const {
  return with_context("gemm", [&] { return state_->explain(gemm_call(gemm_layout(gemm))); });
}

void Device::flush() const {
  state_->engine().flush();
}

void Device::synchronize() const {
  state_->engine().synchronize();
}

}  // namespace vktune
