#include "vktune/buffer.hpp"

#include <utility>

#include "runtime/engine.hpp"
#include "support/fail.hpp"

namespace vktune {

Span Span::subspan(std::uint64_t offset) const {
  return subspan(offset, size_ - std::min(offset, size_));
}

Span Span::subspan(std::uint64_t offset, std::uint64_t size) const {
  if (offset > size_ || size > size_ - offset) {
    fail<InputError>("subspan: {} bytes at offset {} do not fit in {} bytes", size, offset, size_);
  }
  return {owner_, address_ + offset, size};
}

Buffer::Buffer(std::shared_ptr<Engine> engine, Span span) : engine_(std::move(engine)), span_(span) {}

Buffer::Buffer(Buffer&& other) noexcept : engine_(std::move(other.engine_)), span_(std::exchange(other.span_, {})) {}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  Buffer taken(std::move(other));
  std::swap(engine_, taken.engine_);
  std::swap(span_, taken.span_);
  return *this;
}

Buffer::~Buffer() {
  if (engine_) engine_->release(span_);
}

}  // namespace vktune
