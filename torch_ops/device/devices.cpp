// The devices, and their streams and events. All streams of a device are its one in-order queue, which meets any order
// that they can ask for.

#include "torch_ops/device/devices.hpp"

#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "torch_ops/device/capture.hpp"

namespace vk_torch {
namespace {

thread_local c10::DeviceIndex this_device = 0;
thread_local std::array<c10::StreamId, kMostDevices> these_streams{};

std::array<std::atomic<const Gpu*>, kMostDevices> open_devices{};
std::atomic<pid_t> opening_process = 0;

struct Census {
  std::vector<std::string> names{};
  std::string failure{};
};

const Census& census() {
  static const auto* const kCensus = [] {
    try {
      return new Census{.names = vktune::Device::names()};
    } catch (const vktune::Error& error) {
      return new Census{.failure = error.what()};
    }
  }();
  return *kCensus;
}

/// With NVIDIA's driver, a forked child that runs the exit handlers does not end with its own status.
void leave_the_driver_alone(int status, void* /*unused*/) {
  if (!is_in_bad_fork()) return;
  std::fflush(nullptr);
  _exit(status);
}

const Gpu& open_gpu(c10::DeviceIndex index) {
  TORCH_CHECK(!is_in_bad_fork(),
              "vk was in use before this process forked, and cannot be used in the child; spawn it instead");
  static std::mutex opening;
  const std::scoped_lock held(opening);
  if (opened_gpu(index) == nullptr) {
    open_devices.at(static_cast<std::size_t>(index)) = new Gpu(translated([&] { return vktune::Device(index); }));
    opening_process = getpid();
    on_exit(leave_the_driver_alone, nullptr);  // after the driver's handlers, and so it runs before them
  }
  return *opened_gpu(index);
}

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return kVk; }
  c10::DeviceIndex deviceCount() const noexcept override { return device_count(); }
  c10::Device getDevice() const override { return {kVk, this_device}; }
  void setDevice(c10::Device device) const override { this_device = checked_index(device.index()); }
  void uncheckedSetDevice(c10::Device device) const noexcept override { this_device = device.index(); }

  c10::Device exchangeDevice(c10::Device device) const override {
    return {kVk, std::exchange(this_device, checked_index(device.index()))};
  }

  /// The dtypes that have kernels.
  c10::DeviceCapability getDeviceCapability(c10::Device device) const override {
    std::uint64_t bits = 0;
    for (const auto& [theirs, ours] : kDtypes) {
      if (gpu(device.index()).dtype_for(theirs)) bits |= std::uint64_t{1} << static_cast<unsigned>(theirs);
    }
    c10::DeviceCapability capability;
    capability.capability_data.capability_bits = bits;
    return capability;
  }

  void synchronizeDevice(const c10::DeviceIndex index) const override {
    if (const Gpu* opened = opened_gpu(checked_index(index))) translated([&] { opened->device.synchronize(); });
  }

  c10::Stream getStream(c10::Device device) const override { return stream(device, stream_of(device.index())); }
  c10::Stream getDefaultStream(c10::Device device) const override { return stream(device, 0); }

  /// An odd id means a high priority.
  c10::Stream getNewStream(c10::Device device, int priority) const override {
    static std::atomic<c10::StreamId> last = 0;
    return stream(device, (2 * ++last) + (priority < 0 ? 1 : 0));
  }

  c10::Stream getStreamFromGlobalPool(c10::Device device, bool is_urgent) const override {
    return getNewStream(device, is_urgent ? -1 : 0);
  }

  // NOLINTNEXTLINE(readability-*): it overrides a member of the newer versions of PyTorch
  bool isStreamCapturing(const c10::Stream& own) const { return is_capturing(own); }

  c10::Stream exchangeStream(c10::Stream next) const override {
    return stream(next.device(), std::exchange(stream_of(next.device_index()), next.id()));
  }

  bool queryStream(const c10::Stream& own) const override {
    return translated([&] { return gpu(own.device_index()).device.record().is_done(); });
  }

  void synchronizeStream(const c10::Stream& own) const override { synchronizeDevice(own.device_index()); }

  void record(void** event, const c10::Stream& own, const c10::DeviceIndex index,
              const c10::EventFlag flag) const override {
    TORCH_CHECK(index == -1 || index == own.device_index(), "the event is of vk:", +index, ", but the stream of ",
                own.device());
    auto* const fresh =
        new Recorded{.event = gpu(own.device_index()).device.record(flag != c10::EventFlag::PYTORCH_DEFAULT),
                     .index = own.device_index(),
                     .is_captured = is_capturing(own)};
    destroyEvent(std::exchange(*event, fresh), index);
  }

  void block(void* event, const c10::Stream& own) const override {
    if (event != nullptr && recorded(event).is_captured) join_capture(own);
    if (event != nullptr && recorded(event).index != own.device_index())
      translated([&] { recorded(event).event.wait(vktune::Report::none); });
  }

  bool queryEvent(void* event) const override {
    return event == nullptr || translated([&] { return happening(event).is_done(); });
  }

  void synchronizeEvent(void* event) const override {
    if (event != nullptr) translated([&] { happening(event).wait(); });
  }

  double elapsedTime(void* start, void* end, const c10::DeviceIndex /*index*/) const override {
    TORCH_CHECK(start != nullptr && end != nullptr, "both events must be recorded");
    return 1e3 * translated([&] { return happening(end).seconds_since(happening(start)); });
  }

  void destroyEvent(void* event, const c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<Recorded*>(event);
  }

 private:
  struct Recorded {
    vktune::Event event;
    c10::DeviceIndex index;
    bool is_captured;
  };

  static const Recorded& recorded(void* event) { return *static_cast<const Recorded*>(event); }
  static const vktune::Event& happening(void* event) {
    TORCH_CHECK(!recorded(event).is_captured, "an event that was recorded in a capture only orders streams");
    return recorded(event).event;
  }
  static c10::StreamId& stream_of(c10::DeviceIndex index) {
    return these_streams.at(static_cast<std::size_t>(checked_index(index)));
  }

  static c10::Stream stream(c10::Device device, c10::StreamId id) {
    return c10::Stream(c10::Stream::UNSAFE, {kVk, checked_index(device.index())}, id);
  }
};

const AtStart kGuard([] { c10::impl::device_guard_impl_registry[static_cast<std::size_t>(kVk)].store(new Guard); });

}  // namespace

Gpu::Gpu(vktune::Device opened) : device(std::move(opened)), properties(device.properties()) {
  for (const auto& [theirs, ours] : kDtypes) {
    if (std::ranges::count(properties.dtypes, ours) > 0) dtypes_.at(static_cast<std::size_t>(theirs)) = ours;
  }
}

c10::DeviceIndex device_count() noexcept {
  return static_cast<c10::DeviceIndex>(std::min(census().names.size(), kMostDevices));
}

std::vector<std::string> device_names() {
  return census().names;
}

c10::DeviceIndex current_device() {
  return this_device;
}

c10::DeviceIndex checked_index(c10::DeviceIndex index) {
  if (index < 0) index = this_device;
  TORCH_CHECK(index < device_count(), "there is no device vk:", +index, ": ",
              census().failure.empty() ? c10::str("the count is ", +device_count()) : census().failure);
  return index;
}

const Gpu* opened_gpu(c10::DeviceIndex index) {
  return open_devices.at(static_cast<std::size_t>(index)).load();
}

bool is_in_bad_fork() {
  return opening_process != 0 && opening_process != getpid();
}

const Gpu& gpu(c10::DeviceIndex index) {
  // Every tensor of every call comes here, and an open device needs no check.
  const std::size_t place = static_cast<std::uint8_t>(index < 0 ? this_device : index);
  const Gpu* const opened = place < kMostDevices ? open_devices[place].load() : nullptr;
  return opened != nullptr ? *opened : open_gpu(checked_index(index));
}

}  // namespace vk_torch
