"""`torch.compile(backend="vktune")`.

merging      sibling linear layers become one, before autograd sees them
recompute    splits the joint graph, so that no pairwise intermediate is saved
program      runs a graph of ATen operators, as fused segments with eager operators between them
lowering     from ATen to the primitives of graph/; the rules are in the modules that it imports
"""
