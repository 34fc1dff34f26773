"""Holds each ATen operator that a sample runs on "vk" to what fake tensors predict of its results.

A traced program has views where the traced strides allow them, so it fails if the real strides are others.
"""

import logging
from functools import cache, partial

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
    FakeTensor,
    FakeTensorMode,
)
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, ShapeEnv
from torch.utils._mode_utils import no_dispatch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from conformance.judge import Mismatch, Place, tensors_in

NEEDS_VALUES = (DataDependentOutputException, DynamicOutputShapeException, GuardOnDataDependentSymNode)

logging.getLogger("torch._subclasses.fake_tensor").setLevel(logging.CRITICAL)  # it prints what it raises


def as_given(tensor):
    return tensor


def in_order(tensor, order):
    return tensor.permute(order).contiguous().permute([order.index(axis) for axis in range(tensor.dim())])


def reversed_axes(tensor):
    return in_order(tensor, list(reversed(range(tensor.dim()))))


def channels_last(tensor):
    return in_order(tensor, [0, *range(2, tensor.dim()), 1]) if tensor.dim() > 2 else reversed_axes(tensor)


# The orders in memory of the first input, of the others, and of the results' gradients.
GIVEN = (as_given, as_given, as_given)
PERMUTED = [
    (reversed_axes, reversed_axes, reversed_axes),
    (channels_last, as_given, as_given),
    (as_given, channels_last, channels_last),
]


class Reordering(Place):
    def __init__(self, device, orders):
        super().__init__(device)
        self.first, self.others, self.of_gradients = orders
        self.reordered = []  # storages are known by their addresses, which must not be reused

    def copy(self, tensor):
        order = self.others if self.copies else self.first
        with no_dispatch():
            self.reordered.append(order(tensor) if is_dense(tensor) else tensor)
            return super().copy(self.reordered[-1])

    def gradient(self, tensor):
        return super().gradient(self.of_gradients(tensor))


def is_dense(tensor):
    return tensor.layout == torch.strided and not (tensor.is_nested or tensor.is_conj() or tensor.is_neg())


def layout_of(tensor):
    return tensor.dtype, tuple(tensor.shape), tensor.stride()


def fakes_of(mode, values, device=None):
    storages = {}

    def fake(tensor):
        memory = tensor.untyped_storage()
        storage = storages.setdefault(memory._cdata, torch.UntypedStorage(memory.nbytes(), device="meta"))
        meta = torch.empty(0, dtype=tensor.dtype, device="meta")
        meta.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())
        return FakeTensor(mode, meta, device or tensor.device)

    return tree_map_only(torch.Tensor, fake, values)


def describe(result, real, inputs):
    """What a program can see of a result. Sizes that depend on data take the values that they have in `real`."""
    known = {a.node.expr: b for a, b in zip(result.shape, real.shape, strict=False) if isinstance(a, torch.SymInt)}
    shape, strides = (
        [int(each.node.expr.subs(known)) if isinstance(each, torch.SymInt) else each for each in sizes]
        for sizes in (result.shape, result.stride())
    )
    described = {"dtype": result.dtype, "shape": shape}
    if 0 not in shape:
        memory = result.untyped_storage()._cdata
        described["strides"] = [stride if size > 1 else "any" for size, stride in zip(shape, strides, strict=True)]
        described["aliases"] = [i for i, each in enumerate(inputs) if each.untyped_storage()._cdata == memory]
    return described


def differences(real, real_inputs, traced, traced_inputs):
    """A result that was not asked for is None, or is traced as an empty vector."""
    for index, (ours, theirs) in enumerate(zip(tree_leaves(real), tree_leaves(traced), strict=True)):
        if isinstance(ours, torch.Tensor) and isinstance(theirs, torch.Tensor) and is_dense(ours):
            if index > 0 and str(list(theirs.shape)) == "[0]":
                continue
            found, wanted = describe(ours, ours, real_inputs), describe(theirs, ours, traced_inputs)
            for key in [key for key in found if found[key] != wanted.get(key)][:1]:
                yield f"result {index} has the {key} {found[key]}, but is traced with {wanted[key]}"


@cache
def fake_mode(has_symbols):
    mode = FakeTensorMode(shape_env=ShapeEnv() if has_symbols else None)
    mode.cache_enabled = False  # no call comes twice
    return mode


def trace(mode, op, fakes):
    with mode, enable_python_dispatcher():
        return op(*fakes[0], **fakes[1])


def fails_on_cpu_too(mode, op, given):
    try:
        trace(mode, op, fakes_of(mode, given, torch.device("cpu")))
    except Exception:
        return torch._C._dispatch_has_computed_kernel_for_dispatch_key(op.name(), "CPU")
    return False


class TraceCheck(TorchDispatchMode):
    passed = set()  # noqa: RUF012, as all calls of a process share it

    def __init__(self):
        super().__init__()
        self.mismatches = []

    def __torch_dispatch__(self, op, types, arguments=(), named=None):
        given = arguments, named or {}
        inputs = tensors_in(given)
        is_checked = any(each.is_vk for each in inputs) and all(
            is_dense(each) and not each._is_zerotensor() for each in inputs
        )
        call = f"{op}{tree_map_only(torch.Tensor, layout_of, given)}" if is_checked else None
        if not is_checked or call in self.passed:
            return op(*given[0], **given[1])
        mode = fake_mode(torch.Tag.dynamic_output_shape in op.tags)
        fakes = fakes_of(mode, given)
        real = op(*given[0], **given[1])
        try:
            traced = trace(mode, op, fakes)
        except NEEDS_VALUES:
            found = []
        except Exception as error:
            message = f"tracing raises {type(error).__name__}: {str(error).partition(chr(10))[0][:100]}"
            found = [] if fails_on_cpu_too(mode, op, given) else [message]
        else:
            found = list(differences(real, inputs, traced, tensors_in(fakes)))
        self.mismatches += [f"{op}: {each}, in {call.removeprefix(str(op)).replace('torch.', '')}" for each in found]
        if not found:
            self.passed.add(call)
        return real


def check_trace(function, orders=GIVEN):
    """`function` takes a Place. It may raise only if the CPU refuses the call too."""
    try:
        with TraceCheck() as check:
            function(Reordering("vk", orders))
        torch.vk.synchronize()
    except Exception as error:
        try:
            with TraceCheck():
                function(Reordering("cpu", orders))
        except Exception:
            return False
        raise error from None
    if check.mismatches:
        raise Mismatch(*dict.fromkeys(check.mismatches))
    return True


def trace_checks(function, is_permuted):
    return [partial(check_trace, function, each) for each in [GIVEN, *(PERMUTED if is_permuted else ())]]


def with_permuted(samples, dtype):
    """Each sample, and whether it also runs in other orders. Those need kernels of their own, so few do."""
    samples = list(samples)
    step = max(len(samples) // 4, 1)
    return [(each, dtype == torch.float32 and index % step == 0) for index, each in enumerate(samples)]
