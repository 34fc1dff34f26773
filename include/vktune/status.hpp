#pragma once

// What a `Device` tells about itself and its work.

#include <cstdint>
#include <string>
#include <vector>

#include "vktune/dtype.hpp"
#include "vktune/selection.hpp"

namespace vktune {

struct DeviceProperties {
  std::string name;
  std::string driver;
  std::int64_t cores = 0;
  std::int64_t subgroup_size = 0;
  std::uint64_t memory_bytes = 0;
  std::vector<DType> dtypes;  ///< those that its kernels take
};

struct MemoryUsage {
  std::uint64_t reserved_bytes = 0;  ///< buffers, and the blocks that are kept for reuse
  std::uint64_t peak_reserved_bytes = 0;
  std::uint64_t free_bytes = 0;  ///< of the device, as far as the driver tells
};

/// A problem that dispatch has met.
struct ProblemUsage {
  std::string problem;  ///< its key, as `--problem` takes it
  std::uint64_t calls = 0;
  std::vector<Selection> selections;  ///< several if its calls differ in what is legal for them
  std::string workload_entry{};       ///< its JSON object for a workload file, which has any fused formula too
};

}  // namespace vktune
