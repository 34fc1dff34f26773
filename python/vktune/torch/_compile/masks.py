"""A traced model cannot look at its attention mask, and so builds one that eager mode would have left out. If it
follows from sizes alone, it can be looked at once for each set of sizes."""

import enum
import math
import operator
from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx import Node
from torch.fx.node import map_arg

from vktune.torch._capture import is_current_stream_capturing
from vktune.torch._compile.sizes import SYMBOLIC, Sizes, UnlowerableError

MOST_NODES = 200


class Form(enum.Enum):
    OPEN = enum.auto()  # it hides nothing
    CAUSAL = enum.auto()
    OTHER = enum.auto()


def is_pure(op: object) -> bool:
    return isinstance(op, OpOverload) and not op._schema.is_mutable and torch.Tag.nondeterministic_seeded not in op.tags


def made_of_sizes(mask: Node) -> list[Node]:
    """The nodes that make it, in their order. None of them if it depends on a tensor that is given."""
    found, unvisited = {mask}, [mask]
    while unvisited:
        node = unvisited.pop()
        if isinstance(node.meta.get("val"), SYMBOLIC):
            continue
        if len(found) > MOST_NODES or not (is_pure(node.target) or node.target is operator.getitem):
            return []
        unvisited += [each for each in node.all_input_nodes if each not in found]
        found.update(node.all_input_nodes)
    return sorted(found)


class Masks:
    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        self._forms: dict[Node, Form] = {}

    def form_of(self, mask: Node) -> Form:
        if mask not in self._forms:
            try:
                self._forms[mask] = self._look_at(mask)
            except UnlowerableError:
                self._forms[mask] = Form.OTHER
        return self._forms[mask]

    def _look_at(self, mask: Node) -> Form:
        if is_current_stream_capturing():  # no value can be read
            return Form.OTHER
        values: dict[Node, Any] = {}
        for node in made_of_sizes(mask):
            if isinstance(node.meta.get("val"), SYMBOLIC):
                values[node] = self._sizes.number(node.meta["val"])
            else:
                assert callable(node.target)
                values[node] = node.target(
                    *map_arg(node.args, values.__getitem__), **map_arg(node.kwargs, values.__getitem__)
                )
        added = values.get(mask)
        if added is None or not added.is_floating_point() or added.ndim < 2:
            return Form.OTHER
        if not added.any():
            return Form.OPEN
        is_seen = torch.ones(added.shape[-2:], dtype=torch.bool, device=added.device).tril()
        # Scores are f32, and may outweigh the least f16.
        hiding = -math.inf if added.dtype == torch.float16 else torch.finfo(added.dtype).min
        is_causal = torch.where(is_seen, added == 0, added <= hiding).all()
        return Form.CAUSAL if is_causal else Form.OTHER
