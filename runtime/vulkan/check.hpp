#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <string_view>
#include <vector>

namespace vktune {

/// Throws OutOfMemoryError, DeviceLostError or Error, naming the call.
[[noreturn]] void throw_vulkan_error(VkResult result, std::string_view call);

inline void check(VkResult result, std::string_view call) {
  if (result < 0) throw_vulkan_error(result, call);
}

/// Vulkan's two-call listing. `list` takes a count and an array; `blank` carries the items' sType.
template <typename Item, typename List>
std::vector<Item> enumerate(const List& list, const Item& blank = {}) {
  std::uint32_t count = 0;
  list(&count, nullptr);
  std::vector<Item> items(count, blank);
  list(&count, items.data());
  items.resize(count);
  return items;
}

/// Puts `next` into the pNext chain of `head`.
template <typename Head, typename Next>
void chain(Head& head, Next& next) {
  next.pNext = const_cast<void*>(head.pNext);
  head.pNext = &next;
}

}  // namespace vktune
