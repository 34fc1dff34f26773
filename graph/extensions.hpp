#pragma once

#include <functional>
#include <vector>

#include "graph/lowering.hpp"
#include "graph/node_reader.hpp"

namespace vktune::graph {

/// What the folders of ops/ add to graphs: their nodes, and the passes that know their operations.
struct Extensions {
  std::vector<NodeKind> nodes;
  std::vector<std::function<NodeList(NodeList)>> rewrites;

  /// Each may add kernels of its own for a called node. It returns whether it has.
  std::vector<std::function<bool(Lowering&, const Node&)>> lowerings;

  std::vector<std::function<void(KernelList&)>> before_merging;
  std::vector<std::function<void(KernelList&)>> after_merging;
};

const Extensions& extensions();

}  // namespace vktune::graph
