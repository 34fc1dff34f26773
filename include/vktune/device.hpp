#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "vktune/attention.hpp"
#include "vktune/buffer.hpp"
#include "vktune/convolution.hpp"
#include "vktune/event.hpp"
#include "vktune/fill.hpp"
#include "vktune/gemm.hpp"
#include "vktune/image.hpp"
#include "vktune/indexing.hpp"
#include "vktune/launch.hpp"
#include "vktune/pointwise.hpp"
#include "vktune/product.hpp"
#include "vktune/reduce.hpp"
#include "vktune/selection.hpp"
#include "vktune/status.hpp"
#include "vktune/trace.hpp"

namespace vktune {

class Dispatcher;
struct Call;
struct DeviceInfo;

struct DeviceOptions {
  /// The tuning database. Unset means `VKTUNE_DB`, or else the file in the user's data folder.
  std::optional<std::filesystem::path> database{};
};

namespace detail {

class Capture;

template <typename Range>
concept HostArray = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                    std::is_trivially_copyable_v<std::ranges::range_value_t<Range>>;

/// The library has one for each operation.
template <typename Operation>
struct Entry {
  static void run(Dispatcher& dispatcher, const Operation& operation);
  static Selection explain(Dispatcher& dispatcher, const Operation& operation);
  static Call call(const DeviceInfo& device, const Operation& operation);
};

extern template struct Entry<Attention>;
extern template struct Entry<AttentionBackward>;
extern template struct Entry<AveragePool>;
extern template struct Entry<Convolution>;
extern template struct Entry<ConvolutionBackward>;
extern template struct Entry<Gemm>;
extern template struct Entry<MaxPool>;
extern template struct Entry<Normalization>;
extern template struct Entry<NormalizationBackward>;
extern template struct Entry<Pointwise>;
extern template struct Entry<Product>;
extern template struct Entry<RandomDrop>;
extern template struct Entry<RandomFill>;
extern template struct Entry<Reduction>;
extern template struct Entry<Resize>;
extern template struct Entry<Scan>;
extern template struct Entry<Sequence>;
extern template struct Entry<Sort>;

}  // namespace detail

/// A Vulkan device with one in-order stream of work. Copies share it, and any thread may call any member.
class Device {
 public:
  /// The names of the usable devices, by index. GPUs come before CPU drivers.
  static std::vector<std::string> names();

  explicit Device(int index = 0, const DeviceOptions& options = {});

  const std::string& name() const;
  DeviceProperties properties() const;

  /// Uninitialised memory, aligned to 256 bytes. Throws `OutOfMemoryError`.
  Buffer allocate(std::uint64_t bytes) const;

  HostBuffer allocate_host(std::uint64_t bytes) const;

  /// Memory that other processes can use too. With a file descriptor from `share`, it is that memory, and must have
  /// its size. The descriptor stays the caller's.
  Buffer allocate_shared(std::uint64_t bytes, std::optional<int> descriptor = std::nullopt) const;

  /// A new file descriptor for the buffer that holds a span, if that is from `allocate_shared`.
  std::optional<int> share(Span span) const;

  /// For a caller that keeps addresses in place of spans. The bytes must lie in a live buffer of this device.
  Span span_at(std::uint64_t address, std::uint64_t bytes) const;

  MemoryUsage memory() const;
  void reset_peak_memory() const;

  /// Waits, and gives the segments of memory that hold no buffer back to the driver.
  void empty_cache() const;

  /// The most that buffers and workspaces may reserve from now on. `std::nullopt` lifts the limit.
  void set_memory_limit(std::optional<std::uint64_t> bytes) const;

  /// These queue a copy of the whole span, from or to `offset` in the host buffer, and do not wait for it.
  void upload(Span target, const HostBuffer& source, std::uint64_t offset) const;
  void download(const HostBuffer& target, std::uint64_t offset, Span source) const;

  /// Queues a copy to the start of `target`. The source may be freed as soon as this returns.
  void upload(Span target, const void* source, std::size_t bytes) const;

  /// A new buffer that holds a copy of `values`.
  template <detail::HostArray Range>
  Buffer upload(const Range& values) const {
    const auto bytes = std::as_bytes(std::span(values));
    Buffer buffer = allocate(bytes.size());
    upload(buffer, bytes.data(), bytes.size());
    return buffer;
  }

  /// Waits for the work queued so far, and copies from the start of `source`.
  void download(void* target, Span source, std::size_t bytes) const;

  template <typename Element>
    requires std::is_trivially_copyable_v<Element>
  std::vector<Element> download(Span source) const {
    std::vector<Element> values(source.size() / sizeof(Element));
    download(values.data(), source, values.size() * sizeof(Element));
    return values;
  }

  /// Queues an operation on the best known kernels. Throws `InputError`, and then has queued nothing.
  template <typename Operation>
  void run(const Operation& operation) const {
    detail::Entry<Operation>::run(dispatcher(), operation);
  }

  /// The same by name, so that the operation can be written in braces.
  void gemm(const Gemm& operation) const { run(operation); }
  void convolution(const Convolution& operation) const { run(operation); }
  void convolution_backward(const ConvolutionBackward& operation) const { run(operation); }
  void attention(const Attention& operation) const { run(operation); }
  void attention_backward(const AttentionBackward& operation) const { run(operation); }
  void pointwise(const Pointwise& operation) const { run(operation); }
  void reduce(const Reduction& operation) const { run(operation); }
  void scan(const Scan& operation) const { run(operation); }
  void normalize(const Normalization& operation) const { run(operation); }
  void normalize_backward(const NormalizationBackward& operation) const { run(operation); }
  void sort(const Sort& operation) const { run(operation); }
  void sequence(const Sequence& operation) const { run(operation); }
  void random_fill(const RandomFill& operation) const { run(operation); }
  void random_drop(const RandomDrop& operation) const { run(operation); }
  void max_pool(const MaxPool& operation) const { run(operation); }
  void average_pool(const AveragePool& operation) const { run(operation); }
  void product(const Product& operation) const { run(operation); }
  void resize(const Resize& operation) const { run(operation); }

  /// Reads a kernel of your own, in the place of any of its name, and all winners again. Returns the name.
  std::string load_kernel(const std::filesystem::path& manifest) const;
  void launch(const Launch& operation) const;

  /// The dtypes and shapes of the outputs that a launch still lacks. Their spans are empty.
  std::vector<Tensor> missing_outputs(const Launch& operation) const;

  /// Reads the values from the table.
  void gather(const Lookup& operation) const;

  /// Writes the values to the table. Of several for one place, any may stay.
  void scatter(const Lookup& operation) const;

  /// Adds the values to the table, in a fixed order.
  void scatter_add(const Lookup& operation) const;
  void scatter_reduce(const Lookup& operation, Combine combine) const;

  /// As if one after the other. Neighbours with one formula and like dtypes, on dense tensors, share a launch.
  void pointwise_list(std::span<const Pointwise> operations) const;

  /// What the operation would run, and why. Spans may be left empty, and then count as aligned.
  template <typename Operation>
  Selection explain(const Operation& operation) const {
    return detail::Entry<Operation>::explain(dispatcher(), operation);
  }
  Selection explain(const Gemm& operation) const { return explain<Gemm>(operation); }
  Selection explain(const Launch& operation) const;

  /// The problems met so far, by key.
  std::vector<ProblemUsage> usage() const;

  /// Reads the winners again. Calls from now on use them.
  void reload_winners() const;

  Event record(bool is_timed = false) const;

  /// Between these, every launch is timed on its own. Both wait.
  void start_trace() const;
  std::vector<TracedLaunch> stop_trace() const;

  /// Hands the queued work to the GPU without waiting for it.
  void flush() const;

  /// Waits for the work queued so far.
  void synchronize(Report report = Report::own) const;

 private:
  friend class Graph;
  friend class detail::Capture;
  struct State;
  Dispatcher& dispatcher() const;

  std::shared_ptr<State> state_;
};

}  // namespace vktune
