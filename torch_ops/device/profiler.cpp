// Gives torch.profiler the device's launches, as a plug-in of its tracer, Kineto.

#include <libkineto.h>
#include <output_base.h>
#include <time_since_epoch.h>

#include <chrono>

#include "torch_ops/device/devices.hpp"

#if __has_include(<torch/csrc/profiler/standalone/privateuse1_profiler.h>)
#define USE_KINETO
#include <torch/csrc/profiler/standalone/privateuse1_profiler.h>
#endif

namespace vk_torch {
namespace {

namespace kineto = libkineto;

// The operators that this thread is in, from the outermost.
thread_local std::vector<std::uint64_t> correlations;

class Session final : public kineto::IActivityProfilerSession {
 public:
  void start() override {
    gpu();
    for (c10::DeviceIndex index = 0; index < device_count(); ++index) {
      if (opened_gpu(index) == nullptr) continue;
      gpu(index).device.start_trace();
      traces_.push_back({.index = index, .origin_ns = kineto::timeSinceEpoch(std::chrono::system_clock::now())});
    }
  }

  void stop() override {
    for (Trace& trace : traces_) trace.launches = gpu(trace.index).device.stop_trace();
  }

  void pushCorrelationId(std::uint64_t id) override { vktune::set_trace_tag(correlations.emplace_back(id)); }

  void popCorrelationId() override {
    if (!correlations.empty()) correlations.pop_back();
    vktune::set_trace_tag(correlations.empty() ? 0 : correlations.back());
  }

  void processTrace(kineto::ActivityLogger& logger) override { processTrace(logger, nullptr, 0, 0); }

  void processTrace(kineto::ActivityLogger& logger, kineto::getLinkedActivityCallback find_operator,
                    std::int64_t /*start*/, std::int64_t /*end*/) override {
    for (const Trace& trace : traces_) {
      for (const vktune::TracedLaunch& launch : trace.launches) {
        buffer_->emplace_activity(buffer_->span, kineto::ActivityType::CONCURRENT_KERNEL, launch.kernel);
        kineto::GenericTraceActivity& activity = *buffer_->activities.back();
        activity.startTime = trace.origin_ns + static_cast<std::int64_t>(1e9 * launch.start_seconds);
        activity.endTime = activity.startTime + static_cast<std::int64_t>(1e9 * launch.seconds);
        activity.device = static_cast<unsigned char>(trace.index);
        activity.id = static_cast<std::int32_t>(buffer_->activities.size());
        if (find_operator) activity.linked = find_operator(static_cast<std::int32_t>(launch.tag));
        if (!launch.problem.empty()) activity.addMetadataQuoted("problem", launch.problem);
        logger.handleGenericActivity(activity);
      }
    }
  }

  std::unique_ptr<kineto::CpuTraceBuffer> getTraceBuffer() override { return std::move(buffer_); }
  std::vector<std::string> errors() override { return {}; }
  std::unique_ptr<kineto::DeviceInfo> getDeviceInfo() override { return nullptr; }
  std::vector<kineto::ResourceInfo> getResourceInfos() override { return {}; }

 private:
  struct Trace {
    c10::DeviceIndex index = 0;
    std::int64_t origin_ns = 0;
    std::vector<vktune::TracedLaunch> launches{};
  };

  std::vector<Trace> traces_;
  std::unique_ptr<kineto::CpuTraceBuffer> buffer_ = std::make_unique<kineto::CpuTraceBuffer>();
};

class Profiler final : public kineto::IActivityProfiler {
 public:
  using Types = std::set<kineto::ActivityType>;

  const std::string& name() const override { return name_; }
  const Types& availableActivities() const override { return types_; }

  std::unique_ptr<kineto::IActivityProfilerSession> configure(const Types& wanted,
                                                              const kineto::Config& /*config*/) override {
    const bool is_asked = wanted.contains(kineto::ActivityType::PRIVATEUSE1_RUNTIME) && device_count() > 0;
    return is_asked ? std::make_unique<Session>() : nullptr;
  }

  std::unique_ptr<kineto::IActivityProfilerSession> configure(std::int64_t /*start_ms*/, std::int64_t /*duration_ms*/,
                                                              const Types& wanted,
                                                              const kineto::Config& config) override {
    return configure(wanted, config);
  }

 private:
  std::string name_ = "vktune";
  Types types_ = {kineto::ActivityType::CONCURRENT_KERNEL};
};

const AtStart kProfiler([] {
  const auto make = [] { return std::make_unique<Profiler>(); };
#ifdef USE_KINETO
  torch::profiler::impl::PrivateUse1ProfilerRegistry::instance().registerFactory(make);
#else
  kineto::api().registerProfilerFactory(make);
#endif
});

}  // namespace
}  // namespace vk_torch
