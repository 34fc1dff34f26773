#pragma once

#include <deque>
#include <functional>
#include <map>

#include "graph/facts.hpp"
#include "graph/kernels.hpp"

namespace vktune::graph {

/// From nodes to kernels, starting at the outputs. To ask for a value's place is to order the kernel that stores it.
/// Orders are queued, so that a deep graph needs no deep stack.
class Lowering {
 public:
  Lowering(const NodeList& graph, const DeviceInfo& device);

  KernelList finish();

  const NodeList& graph() const { return *graph_; }
  const Facts& facts(ValueId value) const { return facts_[value]; }

  /// The layouts of these map the value's row-major positions.
  Place place_of(ValueId value);
  Place copy_of(ValueId value, const Sizes& strides);

  /// A dense copy of what a place gives.
  Place gathered(const Place& place);

  Place scratch(const View& view) { return new_place(view, Storage::Home::scratch, 0); }

  /// What a formula must compute in to give a value, whether it computes it or reads it.
  DType compute_for(ValueId value) const;

  /// It takes the position and the origin of the node that is being lowered.
  void add(Kernel kernel);

 private:
  struct Order {
    std::size_t node = 0;
    std::function<void()> fill;
  };

  Place new_place(const View& view, Storage::Home home, std::size_t index);
  void bind_outputs();
  void lower_node(const Node& node);
  void add_called(const Node& node, const Called& called);

  /// Writes a value to a place. With `computes` it is the kernel of the value's own node.
  void add_formula(ValueId value, const Place& target, bool computes);

  /// How an operation would see a value: as it lies beneath its views, or else as a copy. `place` has no buffer yet.
  struct Sight {
    Place place;
    std::optional<ValueId> base;  // nothing if it takes a copy
  };
  Sight sight_of(ValueId value) const;

  const NodeList* graph_;
  const DeviceInfo* device_;
  std::vector<Facts> facts_;
  KernelList list_;
  std::vector<std::optional<Place>> places_;
  std::vector<bool> is_ordered_;                           // for each node
  std::map<std::pair<ValueId, Layout>, BufferId> copies_;  // by the positions that they hold
  std::deque<Order> orders_;
  std::size_t node_ = 0;
};

}  // namespace vktune::graph
