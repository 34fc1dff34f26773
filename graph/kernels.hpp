#pragma once

// A graph as it will run: kernels, which read and write buffers.

#include <cstddef>
#include <optional>
#include <vector>

#include "graph/nodes.hpp"
#include "graph/terms.hpp"

namespace vktune::graph {

/// The limits of a formula that is a kernel of its own. A driver's registers and compile time set them.
constexpr std::size_t kMostLeaves = 24;
constexpr std::size_t kMostOutputs = 8;
constexpr double kMostCost = 800;

struct Storage {
  enum class Home : std::uint8_t { scratch, input, output, constant };

  Home home = Home::scratch;
  std::size_t index = 0;  // among those of its home
  std::uint64_t bytes = 0;
  bool is_layered = false;   // its writers overlap, and so run in the order of the list
  std::uint64_t offset = 0;  // of a scratch buffer in its slot
};

/// The buffer of one of an operation's tensors.
struct Binding {
  BufferId buffer = kNone;  // also for a tensor that is absent, or that a formula has replaced
  bool is_written = false;
};

/// An operation, a formula, or an operation with the formula as its epilogue or producer.
struct Kernel {
  Called called{};                  // its tensors have no spans until it runs
  std::vector<Binding> bindings{};  // for each tensor that it describes
  std::size_t joint = kNone;        // the tensor at which it takes a formula
  std::optional<Terms> formula{};
  std::size_t position = 0;  // of its node. Of the kernels that can run, the one with the lowest does.
  std::string origin{};

  /// Adds a binding, and returns the tensor that the operation must describe there.
  Tensor bind(const Place& place, const Sizes& shape, bool is_written);

  TensorSlot slot(std::size_t index) const { return Description(*called.operation).slots()[index]; }
  std::vector<BufferId> reads() const;
  std::vector<BufferId> writes() const;
};

struct KernelList {
  std::vector<Storage> buffers;
  std::vector<Kernel> kernels;
  std::vector<std::vector<std::byte>> constants;
};

/// Which kernels touch each buffer, in the order of the list.
struct Links {
  explicit Links(const KernelList& list);

  /// Those that must wait for a kernel. Some may be there twice.
  std::vector<std::size_t> successors(const KernelList& list, std::size_t kernel) const;

  std::vector<std::vector<std::size_t>> readers;
  std::vector<std::vector<std::size_t>> writers;
};

// The passes, in their order. Each leaves the kernels in an order in which they can run.

/// Each formula takes in the nodes that only it needs, and those that are too large to store.
KernelList lower(const NodeList& graph, const DeviceInfo& device);

/// Lets a kernel write straight into the concatenation that its result is copied to.
void write_in_place(KernelList& list);

/// Joins formulas with each other, and then with the kernels before and after them.
void merge(KernelList& list, const Dispatcher& dispatcher);

/// Gives each scratch buffer a slot and an offset there. Buffers that live at different times share bytes. Returns the
/// sizes of the slots, each of which is one allocation.
std::vector<std::uint64_t> assign_slots(KernelList& list);

/// Turns each formula into an operation, or into a part of its kernel's. Kernels can then only be run.
void seal(KernelList& list);

/// Drops the kernels that no output needs, and sorts the others.
void put_in_order(KernelList& list);

/// Whether the operation's kernel can take the formula, with the config that it would have had without it, or with a
/// winner of its own. A fused formula saves less than a worse config of a product can lose.
bool fuses_without_loss(const Kernel& kernel, const Dispatcher& dispatcher);

}  // namespace vktune::graph
