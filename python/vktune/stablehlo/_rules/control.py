"""Calls, loops and branches. Calls are inlined, and the host runs the other two."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from vktune._graph import Value
from vktune.stablehlo._lowering import Lowering, rule, rules
from vktune.stablehlo._nodes import Block, Branch, Loop, Node
from vktune.stablehlo._operation import Operation, Refusal
from vktune.stablehlo._rules.elementwise import SPECIAL_FUNCTIONS
from vktune.stablehlo._tensors import Tensor
from vktune.stablehlo._terms import argument, terms_of


@rule("func.call", is_elementwise=True)
def call(low: Lowering, op: Operation, *operands: Tensor) -> list[Tensor]:
    return low.call(op.attribute("callee").value, operands)


@rule("composite", is_elementwise=True)
def composite(low: Lowering, op: Operation, *operands: Tensor) -> Tensor | Sequence[Tensor]:
    name = op.attribute("name").value
    if name.startswith("chlo.") and name in rules:
        op.name = name
        return rules[name](low, op, *operands)
    return low.call(op.attribute("decomposition").value, operands)


@rule("sdy.sharding_constraint", is_elementwise=True)
def sharding_constraint(low: Lowering, op: Operation, x: Tensor) -> Tensor:
    return x


@rule("custom_call", is_elementwise=True)
def custom_call(low: Lowering, op: Operation, *operands: Tensor) -> Tensor | Sequence[Tensor]:
    target = op.attribute("call_target_name").value
    if target.startswith("chlo.") and target.removeprefix("chlo.") in SPECIAL_FUNCTIONS:
        op.name = target
        return rules[target](low, op, *operands)
    if target != "Sharding":
        raise Refusal(f"it calls {target!r}, which is not StableHLO")
    return operands


@rule("optimization_barrier")
def optimization_barrier(low: Lowering, op: Operation, *operands: Tensor) -> list[Tensor]:
    """What `jax.checkpoint` computes again must not be taken from the first time."""
    return [replace(x, source=low.nodes.alias(x.source)) if isinstance(x.source, Value) else x for x in operands]


def _buffers(low: Lowering, tensors: Sequence[Tensor]) -> list[Value]:
    return [low.nodes.storage(low.value(each)) for each in tensors if each.size]


def _block(low: Lowering, body: Any, arguments: Sequence[Tensor], kept: Sequence[int]) -> Block:
    with low.nodes.nested() as block:
        results = low.run(body, arguments)
        block.outputs = _buffers(low, [results[i] for i in kept])
    return block


def _count_turns(low: Lowering, op: Operation, initial: Sequence[Tensor], changing: Sequence[int]) -> int | None:
    """Of a loop that counts in ones between known integers, as a scan does. The host then need not wait for it."""
    (test,) = terms_of(low, op.body(0))
    if test.name != "lt" or not isinstance(counter := test.operands[0].detail, int):
        return None
    bound, step = test.operands[1], terms_of(low, op.body(1))[counter]
    first, end = initial[counter].number, bound.number
    if bound.name == "argument" and isinstance(bound.detail, int) and bound.detail not in changing:
        end = initial[bound.detail].number
    counts = step.name == "add" and step.operands[0] == argument(counter) and step.operands[1].number == 1
    return max(end - first, 0) if counts and type(first) is int and type(end) is int else None


def _update_in_place(low: Lowering, loop: Loop) -> None:
    """A scan stacks its results by updating a slice in each turn. That must not copy the whole stack."""
    uses = Counter(low.nodes.reads_of(loop.body))
    scatters = {each.writes[0]: each for each in loop.body.nodes if isinstance(each, Node) and each.op == "scatter"}
    for i, (carried, output) in enumerate(zip(loop.carried, loop.body.outputs, strict=True)):
        node = scatters.get(output)
        if node and uses[carried] == uses[output] == 1 and node.fields["table"] == carried:
            node.updates = node.fields.pop("table")
            loop.initial[i] = low.nodes.copy(loop.initial[i])


@rule("while")
def while_loop(low: Lowering, op: Operation, *initial: Tensor) -> list[Tensor]:
    body = op.body(1)
    returned = list(body.operations)[-1].operands
    changing = [i for i, each in enumerate(initial) if each.size and returned[i] != body.arguments[i]]
    carried = [low.declare(x.dtype, x.shape) if i in changing else x for i, x in enumerate(initial)]
    results = [low.declare(x.dtype, x.shape) if i in changing else x for i, x in enumerate(initial)]
    condition, turn = _block(low, op.body(0), carried, [0]), _block(low, body, carried, changing)
    turns = _count_turns(low, op, initial, changing)
    carried_values, initial_values, result_values = (
        _buffers(low, [tensors[i] for i in changing]) for tensors in (carried, initial, results)
    )
    loop = Loop(carried_values, initial_values, condition if turns is None else turns, turn, result_values)
    _update_in_place(low, loop)
    low.nodes.block.nodes.append(loop)
    return results


@rule("case", "if")
def case(low: Lowering, op: Operation, chooser: Tensor) -> list[Tensor]:
    index = low.compute("i32", "!{0}", chooser) if chooser.dtype == "bool" else chooser
    blocks = [_block(low, op.body(i), [], range(len(op.results))) for i in range(len(op.ir.regions))]
    results = [low.declare(each.dtype, each.shape) for each in op.results]
    low.nodes.block.nodes.append(Branch(_buffers(low, [index])[0], blocks, _buffers(low, results)))
    return results
