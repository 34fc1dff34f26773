"""Runs one function on both devices, and decides whether the results agree."""

import re

import torch
from torch.utils._pytree import tree_flatten, tree_map

# torch.testing's own (rtol, atol). Other dtypes must be equal.
TOLERANCES = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
}
# Where sums cancel, two right results differ by more. Then "vk" may be this many times as far from float64 as the CPU.
MOST_ERROR_RATIO = 4


class Mismatch(Exception):
    """It has an argument for each result that is wrong."""


class Place:
    """Copies CPU values to a device, with their strides, offsets and shared memory, and floats as `floats`."""

    def __init__(self, device, floats=None):
        self.device, self.floats, self.storages, self.copies = device, floats, {}, {}

    def __call__(self, values):
        return tree_map(self.convert, values, is_leaf=lambda each: isinstance(each, torch.Size))

    def convert(self, value):
        if isinstance(value, torch.Tensor):
            if id(value) not in self.copies:
                self.copies[id(value)] = value, self.copy(value.detach()).requires_grad_(value.requires_grad)
            return self.copies[id(value)][1]
        if isinstance(value, str | torch.device) and str(value) == "cpu":
            return type(value)(self.device)
        return self.dtype(value) if isinstance(value, torch.dtype) else value

    def dtype(self, dtype):
        return self.floats if self.floats and dtype.is_floating_point else dtype

    def gradient(self, tensor):
        return tensor.to(self.device)

    def copy(self, tensor):
        if tensor.layout != torch.strided or tensor.is_conj() or tensor.is_neg() or tensor.is_nested:
            return tensor.to(self.device, self.dtype(tensor.dtype), copy=True)
        key = tensor.untyped_storage()._cdata, tensor.dtype
        if key not in self.storages:
            whole = tensor.new_empty(0).set_(tensor.untyped_storage())
            self.storages[key] = whole.to(self.device, self.dtype(tensor.dtype), copy=True)
        whole = self.storages[key]
        return whole.new_empty(0).set_(whole.untyped_storage(), tensor.storage_offset(), tensor.shape, tensor.stride())


def leaves_of(results):
    return [each.detach() if isinstance(each, torch.Tensor) else each for each in tree_flatten(results)[0]]


def tensors_in(values):
    return [each for each in tree_flatten(values)[0] if isinstance(each, torch.Tensor)]


def as_real(value):
    tensor = value.cpu() if isinstance(value, torch.Tensor) else torch.tensor(value)
    tensor = tensor.resolve_conj() if tensor.layout == torch.strided else tensor.to_dense()
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def check_kind(ours, theirs):
    if not isinstance(theirs, torch.Tensor):
        if type(ours) is not type(theirs):
            raise Mismatch(f"got {ours!r} for {theirs!r}")
    elif not isinstance(ours, torch.Tensor) or (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        found = f"{ours.dtype} {list(ours.shape)}" if isinstance(ours, torch.Tensor) else repr(ours)
        raise Mismatch(f"got {found} for {theirs.dtype} {list(theirs.shape)}")


def check_values(ours, theirs, find_exact):
    """`find_exact` gives the result in float64, or None."""
    if not isinstance(theirs, torch.Tensor | float | complex):
        if ours != theirs:
            raise Mismatch(f"got {ours!r} for {theirs!r}")
        return
    ours, theirs = as_real(ours), as_real(theirs)
    rtol, atol = TOLERANCES.get(theirs.dtype, (0, 0))

    def is_near(other, slack=0):
        return torch.isclose(ours.double(), other.double(), rtol, atol + slack, equal_nan=True)

    is_right = is_near(theirs) if rtol else ours == theirs
    if is_right.all():
        return
    ratio = ""
    if rtol and (exact := find_exact()) is not None and (exact := as_real(exact)).shape == theirs.shape:
        their_error = (theirs.double() - exact).abs().nan_to_num(0, 0).max().item()
        is_right |= is_near(exact, MOST_ERROR_RATIO * their_error) | is_near(exact.to(theirs.dtype))
        our_error = (ours.double() - exact).abs().where(~is_right, 0).max().item()
        ratio = f"; error ratio {our_error / max(their_error, atol):.1f}"
    if not is_right.all():
        # An infinity is the example only if nothing else is wrong, so that its exception hides no other fault.
        others = ~is_right & ~ours.isinf()
        first = tuple((others if others.any() else ~is_right).nonzero()[0].tolist())
        example = f"at {first}, {ours[first].item()} for {theirs[first].item()}"
        raise Mismatch(f"{(~is_right).sum()} of {is_right.numel()} differ; {example}{ratio}")


def reference_of(function, rounded_to):
    if rounded_to is None:
        return leaves_of(function(Place("cpu")))
    wide = leaves_of(function(Place("cpu", torch.float32)))
    return [each.to(rounded_to) if getattr(each, "dtype", None) == torch.float32 else each for each in wide]


def compare(function, checks_values=True, rounded_to=None):
    """`function` takes a Place. Returns False, and compares nothing, if the CPU itself refuses the call.

    With `rounded_to`, the CPU computes in float32, and its results are rounded to that dtype.
    """
    try:
        theirs = reference_of(function, rounded_to)
    except Mismatch:
        raise
    except Exception:
        return False
    ours = leaves_of(function(Place("vk")))
    torch.vk.synchronize()
    if len(ours) != len(theirs):
        raise Mismatch(f"got {len(ours)} results for {len(theirs)}")

    def find_exact(index):
        try:
            return leaves_of(function(Place("cpu", torch.float64)))[index]
        except Exception:
            return None

    mismatches = []
    for index, (our, their) in enumerate(zip(ours, theirs, strict=True)):
        try:
            check_kind(our, their)
            if checks_values:
                check_values(our, their, lambda index=index: find_exact(index))
        except Mismatch as mismatch:
            mismatches.append(f"result {index}: {mismatch}")
    if mismatches:
        raise Mismatch(*mismatches)
    return bool(theirs)


def with_gradients(results, inputs, place, dtype):
    """The results, and the gradients of the inputs for cotangents that are the same in every place."""
    tracked = [each for each in tree_flatten(results)[0] if isinstance(each, torch.Tensor) and each.requires_grad]
    leaves = [each for each in tree_flatten(inputs)[0] if isinstance(each, torch.Tensor) and each.requires_grad]
    if not tracked or not leaves:
        return results
    generator = torch.Generator().manual_seed(0)
    seeds = [place.gradient(torch.randn(each.shape, generator=generator).to(dtype).to(each.dtype)) for each in tracked]
    return results, torch.autograd.grad(tracked, leaves, seeds, allow_unused=True)


def expect_error(function, error_type, pattern):
    """On "vk", where an error may wait for the next synchronisation."""
    try:
        function()
        torch.vk.synchronize()
    except error_type as error:
        if not re.search(pattern, str(error)):
            raise Mismatch(f"the error says {str(error).splitlines()[0]!r}, not {pattern!r}") from None
        return True
    raise Mismatch(f"no {error_type.__name__} that says {pattern!r}")
