#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vktune/device.hpp"

namespace vktune {

struct GraphReport {
  std::vector<std::string> steps;   ///< what it runs, in order, such as "gemm with a formula"
  std::uint64_t scratch_bytes = 0;  ///< what a run holds beside its inputs and outputs
  std::uint64_t runs = 0;
  std::uint64_t replays = 0;  ///< the runs that reused recorded commands
};

/// A computation whose operations are fused, and whose memory is planned. docs/graphs.md has the format.
/// Copies share it, and any thread may run it.
class Graph {
 public:
  /// Compiles all its kernels. Throws `InputError`.
  Graph(const Device& device, std::string_view json);

  /// Their dtypes, shapes and strides. The spans are empty.
  const std::vector<Tensor>& inputs() const;
  const std::vector<Tensor>& outputs() const;

  /// An input with other strides than the graph's is copied first. The outputs start on multiples of 16 bytes, and
  /// overlap nothing else. A random node takes the draw that it names. Throws `InputError`.
  void run(std::span<const Tensor> inputs, std::span<const Span> outputs, std::span<const Draw> draws = {}) const;

  GraphReport report() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace vktune
