#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>
#include <c10/util/Exception.h>

#include <algorithm>
#include <array>
#include <new>
#include <optional>
#include <string>
#include <vector>
#include <vktune/caller.hpp>
#include <vktune/vktune.hpp>

namespace vk_torch {

constexpr c10::DeviceType kVk = c10::DeviceType::PrivateUse1;
constexpr std::size_t kMostDevices = 64;

constexpr auto kDtypes =
    std::to_array<std::pair<c10::ScalarType, vktune::DType>>({{c10::kFloat, vktune::DType::f32},
                                                              {c10::kHalf, vktune::DType::f16},
                                                              {c10::kBFloat16, vktune::DType::bf16},
                                                              {c10::kLong, vktune::DType::i64},
                                                              {c10::kBool, vktune::DType::boolean},
                                                              {c10::kDouble, vktune::DType::f64},
                                                              {c10::kInt, vktune::DType::i32},
                                                              {c10::kShort, vktune::DType::i16},
                                                              {c10::kChar, vktune::DType::i8},
                                                              {c10::kByte, vktune::DType::u8}});

/// A device that has been opened. It is never closed, because tensors may outlive every destructor.
struct Gpu {
  explicit Gpu(vktune::Device opened);

  /// Empty if it has no kernels for the type.
  std::optional<vktune::DType> dtype_for(c10::ScalarType type) const { return dtypes_[static_cast<std::size_t>(type)]; }

  vktune::Device device;
  vktune::DeviceProperties properties;

 private:
  std::array<std::optional<vktune::DType>, static_cast<std::size_t>(c10::ScalarType::NumOptions)> dtypes_{};
};

/// 0 where there is no driver.
c10::DeviceIndex device_count() noexcept;

/// By index. It opens none of them.
std::vector<std::string> device_names();

/// This thread's.
c10::DeviceIndex current_device();

/// The index, or for a negative one the current. It throws if there is no such device.
c10::DeviceIndex checked_index(c10::DeviceIndex index);

/// Opens it the first time.
const Gpu& gpu(c10::DeviceIndex index = -1);

/// Null if it has not been opened.
const Gpu* opened_gpu(c10::DeviceIndex index);

/// Whether a device was open when this process forked from its parent.
bool is_in_bad_fork();

extern const vktune::detail::Caller kPyTorch;

/// Runs `action`, lets Ctrl-C end its waits, and turns vktune's exceptions into PyTorch's.
template <typename Action>
decltype(auto) translated(const Action& action) {
  const vktune::detail::CallerScope scope(kPyTorch);
  try {
    return action();
  } catch (const vktune::OutOfMemoryError& error) {
    C10_THROW_ERROR(OutOfMemoryError, c10::str("vk out of memory: ", error.what()));
  } catch (const std::bad_alloc&) {
    C10_THROW_ERROR(OutOfMemoryError, "vk out of memory: the host has none left");
  } catch (const vktune::IndexError& error) {
    C10_THROW_ERROR(IndexError, error.what());
  } catch (const vktune::Error& error) {
    C10_THROW_ERROR(Error, error.what());
  }
}

/// Adds a step to what `torch.ops.vktune.start` does. An exception there reaches Python; in a constructor it would
/// abort.
struct AtStart {
  explicit AtStart(void (*step)()) noexcept { steps().push_back(step); }

  static std::vector<void (*)()>& steps() {
    static std::vector<void (*)()> all;
    return all;
  }
};

}  // namespace vk_torch
