#include "runtime/dispatch/description.hpp"

#include <algorithm>
#include <typeinfo>

#include "runtime/dispatch/operation.hpp"
#include "support/fail.hpp"

namespace vktune {

std::string TensorSlot::label() const {
  return number < 0 ? name : fmt::format("{} {}", name, number);
}

Description::Description(const Operation& operation, std::pmr::memory_resource* memory) : slots_(memory) {
  slots_.reserve(12);
  include(operation);
}

Description::Description(const Operation& operation) : is_full_(true) {
  include(operation);
}

void Description::include(const Operation& operation) {
  depends_on(reinterpret_cast<std::intptr_t>(&typeid(operation)));
  operation.describe(*this);
}

void Description::refuse_choice(const char* name) {
  fail<InputError>("{} is not one of its enum's values", name);
}

void Description::add_layout(const Tensor& tensor) {
  // Of an address, only the alignment matters to a plan.
  const std::uint64_t start = (16 * static_cast<std::uint64_t>(tensor.dtype)) + (first_address(tensor) % 16);
  std::int64_t* const words = extend_key(1 + tensor.shape.size() + tensor.strides.size());
  *words = static_cast<std::int64_t>(start | (tensor.shape.size() << 16U) | (tensor.strides.size() << 40U));
  std::ranges::copy(tensor.strides, std::ranges::copy(tensor.shape, words + 1).out);
}

void Description::add_text(std::string_view text) {
  depends_on(text.size());
  const std::size_t count = 1 + (text.size() / sizeof(std::int64_t));
  const std::span words(extend_key(count), count);
  words.back() = 0;
  std::ranges::copy(std::as_bytes(std::span(text)), std::as_writable_bytes(words).begin());
}

std::int64_t* Description::extend_long_key(std::size_t first) {
  if (long_key_.empty()) long_key_.assign(short_key_.begin(), short_key_.begin() + static_cast<std::ptrdiff_t>(first));
  if (long_key_.size() < key_size_) long_key_.resize(2 * std::size_t{key_size_});
  return &long_key_[first];
}

}  // namespace vktune
