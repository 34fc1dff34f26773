#include "runtime/dispatch/description.hpp"

#include <algorithm>
#include <typeinfo>

#include "runtime/dispatch/operation.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace vktune {

std::string TensorSlot::label() const {
  return number < 0 ? name : fmt::format("{} {}", name, number);
}

Description::Description(const Operation& operation, std::pmr::memory_resource* memory)
    : key_(64, memory), slots_(memory) {
  slots_.reserve(12);
  include(operation);
}

Description::Description(const Operation& operation) : is_full_(true) {
  include(operation);
}

void Description::include(const Operation& operation) {
  add_word(reinterpret_cast<std::intptr_t>(&typeid(operation)));
  operation.describe(*this);
}

void Description::refuse_choice(const char* name) {
  fail<InputError>("{} is not one of its enum's values", name);
}

void Description::add(const Role& role, Use use, const Tensor& tensor) {
  slots_.push_back({role, use, &tensor});
  // Of an address, only the alignment matters to a plan.
  const std::uint64_t start = (16 * static_cast<std::uint64_t>(tensor.dtype)) + (first_address(tensor) % 16);
  add_word(static_cast<std::int64_t>(start | (tensor.shape.size() << 16U) | (tensor.strides.size() << 40U)));
  add_words(tensor.shape);
  add_words(tensor.strides);
}

void Description::add(const Role& role, Use use, const std::optional<Tensor>& tensor) {
  if (tensor) {
    add(role, use, *tensor);
  } else {
    slots_.push_back({role, use});
    add_word(-1);
  }
  slots_.back().holder = &tensor;
}

void Description::add_text(std::string_view text) {
  add_word(std::ssize(text));
  const std::size_t words = ceil_div(text.size(), sizeof(std::int64_t));
  if (key_size_ + words > key_.size()) grow_key(words);
  std::ranges::copy(std::as_bytes(std::span(text)), std::as_writable_bytes(std::span(key_).subspan(key_size_)).begin());
  key_size_ += words;  // the rest of the last one is still zero
}

void Description::grow_key(std::size_t more) {
  key_.resize(2 * (key_size_ + more));
}

}  // namespace vktune
