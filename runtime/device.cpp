#include "vktune/device.hpp"

#include <array>

#include "ops/attention/attention.hpp"
#include "ops/conv/convolution.hpp"
#include "ops/fill/fill.hpp"
#include "ops/gemm/gemm_problem.hpp"
#include "ops/image/image.hpp"
#include "ops/index/lookup.hpp"
#include "ops/own/launch.hpp"
#include "ops/pointwise/pointwise.hpp"
#include "ops/product/product.hpp"
#include "ops/reduce/reduce.hpp"
#include "ops/sort/sort.hpp"
#include "runtime/dispatch/dispatcher.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

template <typename Operation>
void queue(Dispatcher& dispatcher, std::string_view name, const Operation& operation) {
  dispatcher.engine().make_room();
  Submission submission(dispatcher);
  with_context(name, [&] { add_launches(submission, operation); });
  submission.queue();
}

}  // namespace

struct Device::State : Dispatcher {
  State(const std::shared_ptr<Engine>& opened, const std::optional<std::filesystem::path>& path)
      : Dispatcher(opened, load_tuning_data(path, opened->info().identity)), database(path) {}

  TuningData read_data() const { return load_tuning_data(database, engine().info().identity); }

  std::optional<std::filesystem::path> database;
};

std::vector<std::string> Device::names() {
  const Instance instance;
  std::vector<std::string> names;
  for (const auto& device : instance.devices()) names.push_back(device->info().identity.name);
  return names;
}

Device::Device(int index, const DeviceOptions& options) {
  state_ =
      share_until_fork(new State(Engine::open(index), options.database ? options.database : default_database_path()));
}

Dispatcher& Device::dispatcher() const {
  return *state_;
}

const std::string& Device::name() const {
  return state_->engine().info().identity.name;
}

Buffer Device::allocate(std::uint64_t bytes) const {
  return state_->engine().allocate(bytes);
}

DeviceProperties Device::properties() const {
  const DeviceInfo& info = state_->engine().info();
  DeviceProperties properties{.name = info.identity.name,
                              .driver = info.identity.driver,
                              .cores = info.cores,
                              .subgroup_size = info.subgroup_size,
                              .memory_bytes = info.memory_bytes,
                              .dtypes = {}};
  for (const DTypeRow& row : kDTypeTable) {
    if (!info.lacks(row.dtype)) properties.dtypes.push_back(row.dtype);
  }
  return properties;
}

HostBuffer Device::allocate_host(std::uint64_t bytes) const {
  return state_->engine().allocate_host(bytes);
}

Span Device::span_at(std::uint64_t address, std::uint64_t bytes) const {
  return state_->engine().span_at(address, bytes);
}

MemoryUsage Device::memory() const {
  return state_->engine().memory();
}

void Device::reset_peak_memory() const {
  state_->engine().reset_peak_memory();
}

void Device::empty_cache() const {
  state_->engine().empty_cache();
}

void Device::upload(Span target, const HostBuffer& source, std::uint64_t offset) const {
  with_context("upload", [&] { state_->engine().transfer(target, source, offset, /*is_upload=*/true); });
}

void Device::download(const HostBuffer& target, std::uint64_t offset, Span source) const {
  with_context("download", [&] { state_->engine().transfer(source, target, offset, /*is_upload=*/false); });
}

void Device::upload(Span target, const void* source, std::size_t bytes) const {
  state_->engine().upload(target, source, bytes);
}

void Device::download(void* target, Span source, std::size_t bytes) const {
  if (bytes == 0 || bytes > Engine::kMostMailBytes) {
    state_->engine().download(target, source, bytes);
    return;
  }
  constexpr std::array kKey = {static_cast<std::int64_t>(CallKind::untuned)};
  state_->engine().download_small(*state_->executable(kKey, Engine::mail_call, "host/mail"), target, source, bytes);
}

void Device::gemm(const Gemm& gemm) const {
  state_->engine().make_room();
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

void Device::sort(const Sort& operation) const {
  queue(*state_, "sort", operation);
}

void Device::sequence(const Sequence& operation) const {
  queue(*state_, "sequence", operation);
}

void Device::random_fill(const RandomFill& operation) const {
  queue(*state_, "random_fill", operation);
}

void Device::random_drop(const RandomDrop& operation) const {
  queue(*state_, "random_drop", operation);
}

void Device::max_pool(const MaxPool& operation) const {
  queue(*state_, "max_pool", operation);
}

void Device::average_pool(const AveragePool& operation) const {
  queue(*state_, "average_pool", operation);
}

void Device::product(const Product& operation) const {
  queue(*state_, "product", operation);
}

void Device::resize(const Resize& operation) const {
  queue(*state_, "resize", operation);
}

void Device::gather(const Lookup& operation) const {
  queue(*state_, "gather", LookupRequest{&operation, LookupKind::gather});
}

void Device::scatter(const Lookup& operation) const {
  queue(*state_, "scatter", LookupRequest{&operation, LookupKind::scatter});
}

void Device::scatter_add(const Lookup& operation) const {
  queue(*state_, "scatter_add", LookupRequest{&operation, LookupKind::combine});
}

void Device::scatter_reduce(const Lookup& operation, Combine combine) const {
  queue(*state_, "scatter_reduce", LookupRequest{&operation, LookupKind::combine, combine});
}

template <detail::TensorOperation Operation>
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

std::string Device::load_kernel(const std::filesystem::path& manifest) const {
  state_->engine().check_not_forked();
  return state_->load_kernel(manifest, state_->read_data());
}

void Device::launch(const Launch& operation) const {
  queue(*state_, printable(operation.kernel), operation);
}

std::vector<Tensor> Device::missing_outputs(const Launch& operation) const {
  return with_context(printable(operation.kernel), [&] { return missing_outputs_of(*state_->library(), operation); });
}

Selection Device::explain(const Launch& operation) const {
  return with_context(printable(operation.kernel),
                      [&] { return state_->explain(call_of(*state_->library(), operation)); });
}

std::vector<ProblemUsage> Device::usage() const {
  return state_->usage();
}

void Device::reload_winners() const {
  state_->engine().check_not_forked();
  state_->set_data(state_->read_data());
}

Event Device::record(bool is_timed) const {
  return state_->engine().record(is_timed);
}

void Device::start_trace() const {
  state_->engine().start_trace();
}

std::vector<TracedLaunch> Device::stop_trace() const {
  return state_->engine().stop_trace();
}

void Device::flush() const {
  state_->engine().flush();
}

void Device::synchronize(Report report) const {
  state_->engine().synchronize(report);
}

}  // namespace vktune
