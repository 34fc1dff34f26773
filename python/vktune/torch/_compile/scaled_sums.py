"""Dynamo splits `addcdiv`, `addcmul_` and `add_` where they scale. In a half dtype each piece would round, and may
overflow, so they are joined again."""

import operator
from typing import Any

import torch
from torch.fx import GraphModule, Node

HALVES = (torch.float16, torch.bfloat16)


def _has_dtype(value: Any, dtype: torch.dtype) -> bool:
    return isinstance(value, Node) and getattr(value.meta.get("example_value"), "dtype", None) == dtype


def _piece_before(node: Node, position: int, function: Any) -> Node | None:
    """The argument at this position, if it is a call of `function` that was made just for this node."""
    piece = node.prev
    is_call = piece.op == "call_function" and piece.target is function and len(piece.args) == 2 and not piece.kwargs
    return piece if is_call and node.args[position] is piece and len(piece.users) == 1 else None


def _find_whole(add: Node, dtype: torch.dtype) -> tuple[str, str, list[Node]] | None:
    """The operator, its name for the scale, and its pieces from the last to the first."""
    is_in_place = add.op == "call_method"
    if scaled := _piece_before(add, 1, torch.mul):
        quotient = _piece_before(scaled, 0, torch.div)
        if quotient and all(_has_dtype(each, dtype) for each in quotient.args):
            return "addcdiv", "value", [scaled, quotient]
        return ("add", "alpha", [scaled]) if is_in_place and _has_dtype(scaled.args[0], dtype) else None
    scaled = _piece_before(add, 1, operator.mul)
    product = _piece_before(scaled, 0, operator.mul) if scaled else None
    # A program may well write these pieces itself, and then means them to round.
    if not (scaled and product and "addcmul_" in (add.meta.get("stack_trace") or "")):
        return None
    return ("addcmul", "value", [scaled, product]) if all(_has_dtype(each, dtype) for each in product.args) else None


def join_scaled_sums(module: GraphModule) -> None:
    for add in list(module.graph.nodes):
        is_sum = (add.op, add.target) in (("call_function", torch.add), ("call_method", "add_"))
        dtype = next((each for each in HALVES if _has_dtype(add, each)), None)
        if not is_sum or dtype is None or len(add.args) != 2 or add.kwargs or not _has_dtype(add.args[0], dtype):
            continue
        if (whole := _find_whole(add, dtype)) is None:
            continue
        name, keyword, pieces = whole
        scale = pieces[0].args[1]
        if not isinstance(scale, int | float):
            continue
        add.target = f"{name}_" if add.op == "call_method" else getattr(torch, name)
        add.args = (add.args[0], *(pieces[-1].args if len(pieces) > 1 else pieces[0].args[:1]))
        add.kwargs = {keyword: scale}
        for piece in pieces:
            module.graph.erase_node(piece)
    module.recompile()
