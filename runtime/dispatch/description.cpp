#include "runtime/dispatch/description.hpp"

#include <algorithm>
#include <typeinfo>

#include "runtime/dispatch/operation.hpp"
#include "support/fail.hpp"

namespace vktune {

std::string TensorSlot::label() const {
  return number < 0 ? name : fmt::format("{} {}", name, number);
}

Description::Description(const Operation& operation, std::pmr::memory_resource* memory) : key_(memory), slots_(memory) {
  key_.reserve(128);
  slots_.reserve(12);
  include(operation);
}

Description::Description(const Operation& operation) : is_full_(true) {
  include(operation);
}

void Description::include(const Operation& operation) {
  key_.push_back(reinterpret_cast<std::intptr_t>(&typeid(operation)));
  operation.describe(*this);
}

void Description::refuse_choice(const char* name) {
  fail<InputError>("{} is not one of its enum's values", name);
}

void Description::add(const Role& role, Use use, const Tensor& tensor) {
  slots_.push_back({role, use, &tensor});
  // Of an address, only the alignment matters to a plan.
  const std::uint64_t start = (16 * static_cast<std::uint64_t>(tensor.dtype)) + (first_address(tensor) % 16);
  key_.push_back(static_cast<std::int64_t>(start | (tensor.shape.size() << 16U) | (tensor.strides.size() << 40U)));
  for (const std::int64_t size : tensor.shape) key_.push_back(size);
  for (const std::int64_t stride : tensor.strides) key_.push_back(stride);
}

void Description::add(const Role& role, Use use, const std::optional<Tensor>& tensor) {
  if (tensor) {
    add(role, use, *tensor);
  } else {
    slots_.push_back({role, use});
    key_.push_back(-1);
  }
  slots_.back().holder = &tensor;
}

void Description::add_text(std::string_view text) {
  key_.push_back(std::ssize(text));
  const std::size_t first = key_.size();
  key_.resize(first + 1 + (text.size() / sizeof(std::int64_t)));
  std::ranges::copy(std::as_bytes(std::span(text)), std::as_writable_bytes(std::span(key_).subspan(first)).begin());
}

}  // namespace vktune
