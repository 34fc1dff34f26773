"""A result that is not used gets no gradient, and autograd then skips all that depends on that gradient alone. Zeros
would not do: an optimizer moves a parameter whose gradient is zeros, and zero times an infinite slope is NaN."""

import itertools
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node, Proxy
from torch.fx.proxy import GraphAppendingTracer
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from vktune.torch._compile.draws import drop_unused
from vktune.torch._compile.likeness import is_same_kind
from vktune.torch._compile.lowering import aten
from vktune.torch._compile.sizes import SYMBOLIC

ORIGINS = "vktune_origins"  # in a node's meta: the names of the incoming gradients, of which it needs at least one


@torch.library.custom_op("vktune::present_with", mutates_args=())
def present_with(gradient: torch.Tensor, witness: torch.Tensor) -> torch.Tensor:
    """The gradient, which is absent whenever the witness is."""
    return gradient.clone()


present_with.register_fake(lambda gradient, _: torch.empty_like(gradient))


def is_incoming(node: Node) -> bool:
    return node.op == "placeholder" and node.name.startswith("tangents")


def _is_of_foreach(node: Node) -> bool:
    """Such a step treats each tensor of its lists apart."""
    sources = node.meta.get("fwd_source_fn_stack") or ()
    return any(getattr(source, "__name__", "").startswith("_foreach_") for _, source in sources)


def _step_of(node: Node) -> Any:
    """Neighbours with the same one are one step of autograd, which runs whole or not at all."""
    stands_alone = node.target in (torch.ops.vktune.present_with.default, aten.copy_.default)
    stands_alone = stands_alone or _is_of_foreach(node)
    if node.op != "call_function" or stands_alone or node.meta.get("is_gradient_acc") or "seq_nr" not in node.meta:
        return node
    if node.meta.get("partitioner_tag") is None:  # in the backward of an autograd.Function
        return tuple(each.graph_id for each in node.meta.get("from_node", ()))
    return node.meta["seq_nr"]


def trace_gradients(joint: Graph) -> None:
    """Notes the origins of each node that depends on an incoming gradient."""
    origins: dict[Any, frozenset[str]] = {node: frozenset([node.name]) for node in joint.nodes if is_incoming(node)}
    for _, step in itertools.groupby((node for node in joint.nodes if node.op == "call_function"), _step_of):
        members: list[Node] = []
        found: frozenset[str] = frozenset()
        for node in step:
            if node.target is torch.ops.vktune.present_with.default:
                found = origins.get(node.args[1], found)
                with joint.inserting_before(node):
                    alias = joint.call_function(aten.alias.default, node.args[:1])
                alias.meta = node.meta | {"val": node.all_input_nodes[0].meta["val"]}
                node.replace_all_uses_with(alias)
                members += [alias] if found else []
            elif not isinstance(node.meta.get("val"), SYMBOLIC) and any(map(origins.get, node.all_input_nodes)):
                origins[node] = found = found.union(*(origins.get(each, ()) for each in node.all_input_nodes))
                members.append(node)
                if node.meta.get("is_gradient_acc") and not all(map(origins.get, node.all_input_nodes)):
                    found |= {"constant"}  # an autograd.Function gave a gradient that is never absent
        origins |= dict.fromkeys(members, found)
    for node, found in origins.items():
        node.meta[ORIGINS] = found


class _Pruner:
    def __init__(self, absent: frozenset[str]) -> None:
        self.graph = Graph()
        self._absent = absent
        self._made: dict[Node, Node] = {}
        self._symbols: dict[Any, Proxy] = {}

    def _is_absent(self, node: Any) -> bool:
        return isinstance(node, Node) and ORIGINS in node.meta and node.meta[ORIGINS] <= self._absent

    def _size(self, size: Any) -> Any:
        if not isinstance(size, torch.SymInt):
            return size
        expression = size.node.expr
        made = self._symbols.get(expression)
        if made is None:
            made = sympy_interp(PythonReferenceAnalysis, self._symbols, expression)
        if not isinstance(made, Proxy):
            return int(made)
        made.node.meta["val"] = size
        return made.node

    def _operand(self, node: Node) -> Node:
        """A step that has some of its gradients takes zeros for the others."""
        if node not in self._made:
            traced = node.meta["val"]
            options = {"dtype": traced.dtype, "device": traced.device}
            zeros = self.graph.call_function(aten.zeros.default, ([self._size(n) for n in traced.shape],), options)
            zeros.meta["val"] = traced
            self._made[node] = zeros
        return self._made[node]

    def _sole_term(self, node: Any) -> Node | None:
        """Of a sum of gradients."""
        terms = [each for each in node.args if not self._is_absent(each)] if node.meta.get("is_gradient_acc") else []
        is_sole = node.target is aten.add.Tensor and len(terms) == 1
        return terms[0] if is_sole and is_same_kind(terms[0].meta["val"], node.meta["val"]) else None

    def add(self, node: Any) -> None:
        if node.op == "output":
            self.graph.output(
                [None if each is None or self._is_absent(each) else self._made[each] for each in node.args[0]]
            )
        elif self._is_absent(node):
            if node.op == "placeholder":
                self.graph.placeholder(node.name)
        elif term := self._sole_term(node):
            self._made[node] = self._made[term]
        else:
            self._made[node] = copy = self.graph.node_copy(node, self._operand)
            if isinstance(traced := node.meta.get("val"), torch.SymInt):
                self._symbols.setdefault(traced.node.expr, Proxy(copy, GraphAppendingTracer(self.graph)))


def without_gradients(backward: GraphModule, absent: frozenset[str]) -> GraphModule:
    """It takes None for the incoming gradients of these names."""
    pruner = _Pruner(absent)
    for node in backward.graph.nodes:
        pruner.add(node)
    drop_unused(pruner.graph)
    return GraphModule(backward, pruner.graph)
