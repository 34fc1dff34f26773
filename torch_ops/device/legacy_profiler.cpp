// torch.autograd.profiler has no tracer. It times each operator between two events.

#include <c10/util/ApproximateClock.h>
#include <torch/csrc/profiler/stubs/base.h>

#include "torch_ops/device/devices.hpp"

namespace vk_torch {
namespace {

class EventTimer final : public torch::profiler::impl::ProfilerStubs {
 public:
  using Handle = torch::profiler::impl::ProfilerVoidEventStub;

  bool enabled() const override { return true; }

  void record(c10::DeviceIndex* device, Handle* event, std::int64_t* host_ns) const override {
    if (device != nullptr) *device = current_device();
    if (host_ns != nullptr) *host_ns = c10::getTime();
    *event = std::make_shared<vktune::Event>(gpu().device.record(/*is_timed=*/true));
  }

  /// In microseconds.
  float elapsed(const Handle* start, const Handle* end) const override {
    const auto event = [](const Handle* each) { return static_cast<const vktune::Event*>(each->get()); };
    return static_cast<float>(1e6 * event(end)->seconds_since(*event(start)));
  }

  void synchronize() const override { gpu().device.synchronize(); }
  void onEachDevice(std::function<void(int)> action) const override { action(current_device()); }

  // These annotate for a vendor's own profiler.
  void mark(const char* /*name*/) const override {}
  void rangePush(const char* /*name*/) const override {}
  void rangePop() const override {}
};

const AtStart kLegacyProfiler([] { torch::profiler::impl::registerPrivateUse1Methods(new EventTimer); });

}  // namespace
}  // namespace vk_torch
