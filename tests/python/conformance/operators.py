"""The checks of an entry of `op_db`."""

from functools import partial

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from conformance.exceptions import RANDOM, TIED, UNDEFINED, WIDE_STATISTICS, drops_out, is_evaluated, rounded_reference
from conformance.judge import Mismatch, compare, expect_error, tensors_in, with_gradients
from conformance.tracing import check_trace, trace_checks, with_permuted

ENTRIES = {op.full_name: op for op in op_db}


def dtypes_of(name):
    return ENTRIES[name].supported_dtypes("cpu")


def arguments_in(place, op, sample):
    first, rest, named = place((sample.input, sample.args, sample.kwargs))
    if op.name == "tensor_split":
        rest = (sample.args[0], *rest[1:]) if rest else rest  # PyTorch wants these on the CPU
    if "fractional_max_pool" in op.name and named.get("_random_samples") is None:
        rank = int(op.name[-2])
        phases = torch.rand(*first.shape[: -rank - 1] or [1], first.shape[-rank - 1], rank, generator=torch.Generator())
        named = named | {"_random_samples": place(phases.to(sample.input.dtype))}
    if op.name in ("sort", "argsort") and place.device == "cpu":  # as "vk" always is
        named = named | dict(zip(("dim", "descending"), rest, strict=False)) | {"stable": True}
        rest = ()
    if op.is_factory_function or "device" in named:
        named = named | {"device": place.device}
    return (first, *rest), named


def resolve_ties(op, results, arguments):
    """Any position of a value is right, so they are compared by what they point at."""
    if op.name not in TIED or not isinstance(results, tuple) or arguments[0].numel() == 0:
        return results
    values, positions = results
    source = arguments[0].detach()
    axes = [axis for axis in range(source.dim()) if points_at(values, source, axis, positions)]
    if source.dim() > 0 and not axes:
        raise Mismatch("the indices do not point at the values")
    return values, positions * 0


def points_at(values, source, axis, positions):
    source, values, positions = source.cpu(), values.detach().cpu(), positions.cpu()
    if values.dim() < source.dim():
        values, positions = values.unsqueeze(axis), positions.unsqueeze(axis)
    try:
        return torch.allclose(source.gather(axis, positions), values, 0, 0, equal_nan=True)
    except RuntimeError:
        return False


def has_ties(op, sample):
    return op.name in TIED and sample.input.detach().float().unique().numel() < sample.input.numel()


def run(op, arguments, named):
    results = op(*arguments, **named)
    if op.name in WIDE_STATISTICS:
        return tuple(each.to(results[0].dtype) for each in results)
    return results


def call(op, sample, place):
    arguments, named = arguments_in(place, op, sample)
    results = run(op, arguments, named)
    # Where there is CUDA, some samples of `to` ask for it.
    asked = {place.device} | {each.type for each in tree_leaves((arguments, named)) if isinstance(each, torch.device)}
    if any(each.device.type not in asked for each in tensors_in(results)) and tensors_in(arguments[:1]):
        raise Mismatch("a result is on another device")
    return resolve_ties(op, results, arguments), tensors_in((arguments, named))


def differentiate(op, sample, dtype, place):
    arguments, named = arguments_in(place, op, sample)
    results = sample.output_process_fn_grad(run(op, arguments, named))
    return with_gradients(results, (arguments, named), place, dtype)


def call_in_place(op, sample, place):
    arguments, named = arguments_in(place, op, sample)
    result = op.inplace_variant(*arguments, **named)
    if isinstance(result, torch.Tensor) and result is not arguments[0]:
        raise Mismatch("the result is not the input")
    return tensors_in(arguments)


def spaced_like(model, place):
    """Every second element of a tensor of ones, so that a result that ignores strides shows."""
    return torch.ones(*model.shape, 2, dtype=model.dtype).to(place.device)[..., 1]


def empty_like(model, place):
    return torch.empty(0, dtype=model.dtype, device=place.device)


def is_close(one, other):
    """In float64, two of the CPU's kernels for one product may differ in the last digits."""
    if one.dtype != torch.float64 or one.shape != other.shape:
        return torch.equal(one, other)
    return torch.allclose(one, other, rtol=1e-12, atol=1e-12)


def call_with_out(op, sample, make_out, place):
    arguments, named = arguments_in(type(place)("cpu", place.floats), op, sample)
    models = op(*arguments, **named)
    out = tree_map_only(torch.Tensor, partial(make_out, place=place), models)
    out = tuple(out) if isinstance(out, tuple) else out
    arguments, named = arguments_in(place, op, sample)
    op(*arguments, **named, out=out)
    # Some of the CPU's operators ignore the strides of `out`.
    if place.device == "cpu" and not all(map(is_close, tensors_in(out), tensors_in(models))):
        out = tree_map(lambda model: make_out(model, place).resize_as_(model).copy_(model), models)
    return resolve_ties(op, out, arguments), [each._base[..., 0] for each in tree_leaves(out) if each._base is not None]


def with_gaps(sample):
    is_strided = all(each.layout == torch.strided for each in tensors_in((sample.input, sample.args)))
    return sample.noncontiguous() if is_strided else sample


def error_checks(op):
    for each in op.error_inputs("vk") if op.error_inputs_func else ():
        sample = each.sample_input
        function = partial(op, sample.input, *sample.args, **sample.kwargs)
        yield "errors", sample, partial(expect_error, function, each.error_type, each.error_regex)


def checks(name, dtype):
    """Yields the form, the sample, and a function that raises, or says whether it compared anything."""
    op = ENTRIES[name]

    def check(function, sample, *more):
        is_random = (name in RANDOM and not is_evaluated(sample)) or drops_out(name, sample)
        checks_values = not is_random and name not in UNDEFINED
        return partial(compare, partial(function, op, sample, *more), checks_values, rounded_reference(name, dtype))

    for sample, is_permuted in with_permuted(op.sample_inputs("cpu", dtype), dtype):
        yield "forward", sample, check(call, sample)
        yield "strided", sample, check(call, with_gaps(sample))
        for each in trace_checks(partial(call, op, sample), is_permuted):
            yield "traced", sample, each
        yield "traced", sample, partial(check_trace, partial(call, op, with_gaps(sample)))
        if op.inplace_variant and not sample.broadcasts_input:
            yield "in-place", sample, check(call_in_place, sample)
        for make_out in (spaced_like, empty_like) if op.supports_out else ():
            yield "out", sample, check(call_with_out, sample, make_out)
    if op.supports_autograd and dtype in op.supported_backward_dtypes("cpu"):
        for sample, is_permuted in with_permuted(op.sample_inputs("cpu", dtype, requires_grad=True), dtype):
            for each in () if has_ties(op, sample) else (sample, with_gaps(sample)):
                yield "backward", sample, check(differentiate, each, dtype)
            for each in trace_checks(partial(differentiate, op, sample, dtype), is_permuted):
                yield "traced", sample, each
    if dtype == torch.float32:
        yield from error_checks(op)
