#pragma once

#include <cstdint>
#include <memory>

namespace vktune {

class Engine;

/// A range of device memory. It owns nothing, and is valid while its `Buffer` lives.
class Span {
 public:
  Span() = default;

  /// The address that shaders use. Never dereference it on the host.
  std::uint64_t address() const { return address_; }
  std::uint64_t size() const { return size_; }

  /// The bytes from `offset` on. Throws `InputError` when they leave this span.
  Span subspan(std::uint64_t offset) const;
  Span subspan(std::uint64_t offset, std::uint64_t size) const;

 private:
  friend class Engine;
  Span(const Engine* owner, std::uint64_t address, std::uint64_t size)
      : owner_(owner), address_(address), size_(size) {}

  const Engine* owner_ = nullptr;
  std::uint64_t address_ = 0;
  std::uint64_t size_ = 0;
};

/// Device memory. It may be destroyed while queued work still uses it, and it keeps its device open.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  std::uint64_t address() const { return span_.address(); }
  std::uint64_t size() const { return span_.size(); }
  Span subspan(std::uint64_t offset) const { return span_.subspan(offset); }
  Span subspan(std::uint64_t offset, std::uint64_t size) const { return span_.subspan(offset, size); }
  operator Span() const { return span_; }

 private:
  friend class Engine;
  Buffer(std::shared_ptr<Engine> engine, Span span);

  std::shared_ptr<Engine> engine_;
  Span span_;
};

/// Host memory that its device copies to and from with no staging. Copies share it, and queued work keeps it.
class HostBuffer {
 public:
  void* data() const;
  std::uint64_t size() const;

 private:
  friend class Engine;
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace vktune
