#pragma once

#include "ops/registry.hpp"

namespace vktune {

/// The node of a struct, and the one of its backward pass.
template <typename Fields>
void add_pass_nodes(Registry& registry) {
  const std::string name = Described<Fields>::kName;
  const auto backward = [] { return make_operation<Described<Fields>>({.is_backward = true}); };
  registry.nodes.insert(registry.nodes.end(), {node_of<Fields>(), graph::described_node(name + "_backward", backward)});
}

void register_byte_filter(Registry& registry);
void register_pads_and_patches(Registry& registry);

}  // namespace vktune
