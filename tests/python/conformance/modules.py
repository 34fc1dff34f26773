"""The checks of an entry of `module_db`."""

import copy
from functools import partial

import torch
from torch.testing._internal.common_dtype import floating_types_and
from torch.testing._internal.common_modules import module_db
from torch.testing._internal.common_utils import noncontiguous_like
from torch.utils._pytree import tree_map_only

from conformance.exceptions import rounded_reference
from conformance.judge import Mismatch, Place, compare, expect_error, with_gradients
from conformance.tracing import trace_checks, with_permuted

ENTRIES = {info.name: info for info in module_db}


def dtypes_of(_name):
    return floating_types_and(torch.float16, torch.bfloat16)


def run_module(module, inputs, dtype, place):
    module = copy.deepcopy(module).to(place.device, place.dtype(dtype))
    arguments, named = place(inputs)
    results = module(*arguments, **named)
    return with_gradients(results, (arguments, named, list(module.parameters())), place, dtype), list(module.buffers())


def infer(module, inputs, dtype, place):
    with torch.no_grad():
        return run_module(module, inputs, dtype, place)


def run_with_gaps(module, inputs, dtype, place):
    """The CPU gets dense ones, as its CTC loss misreads a target with gaps."""
    strided = tree_map_only(torch.Tensor, noncontiguous_like, inputs)
    dense = tree_map_only(torch.Tensor, torch.Tensor.contiguous, strided)
    return run_module(module, dense if place.device == "cpu" else strided, dtype, place)


def active_units(run, module, inputs, dtype, place):
    """Where the input of each ReLU of a Transformer is positive."""
    module, signs = copy.deepcopy(module), []
    for layer in module.modules():
        if getattr(layer, "activation", None) is torch.nn.functional.relu:
            layer.linear1.register_forward_hook(lambda _layer, _inputs, output: signs.append((output > 0).tolist()))
    run(module, inputs, dtype, place)
    return signs


def check(run, module, inputs, dtype, is_fixed, rounded_to):
    try:
        return compare(partial(run, module, inputs, dtype), is_fixed, rounded_to)
    except Mismatch as mismatch:
        ours, theirs = (active_units(run, module, inputs, dtype, Place(each)) for each in ("vk", "cpu"))
        if ours != theirs:
            raise Mismatch(*(f"{each}; other units are active" for each in mismatch.args)) from None
        raise


def prepare(module, inputs):
    """Gives a lazy module its parameters. Returns whether a step draws random numbers."""
    for _ in range(2):
        state = torch.get_rng_state()
        try:
            module(*inputs[0], **inputs[1])
        except Exception:
            return False
    return not state.equal(torch.get_rng_state())


def construct_and_call(info, sample):
    module = info.module_cls(*sample.constructor_input.args, **sample.constructor_input.kwargs).to("vk")
    module(*sample.forward_input.args, **sample.forward_input.kwargs)


def checks(name, dtype):
    info, rounded_to = ENTRIES[name], rounded_reference(name, dtype)
    for is_training in (True, False) if info.train_and_eval_differ else (True,):
        samples = info.module_inputs_func(info, "cpu", dtype, requires_grad=True, training=is_training)
        for sample, is_permuted in with_permuted(samples, dtype):
            if sample.forward_input is None:
                continue
            module = info.module_cls(*sample.constructor_input.args, **sample.constructor_input.kwargs)
            module = module.to(dtype).train(is_training)
            inputs = sample.forward_input.args, sample.forward_input.kwargs
            is_fixed = not prepare(module, inputs)
            for form, run in (("forward", infer), ("backward", run_module), ("strided", run_with_gaps)):
                yield form, sample.desc, partial(check, run, module, inputs, dtype, is_fixed, rounded_to)
            for run in (infer, run_module):
                for each in trace_checks(partial(run, module, inputs, dtype), is_permuted):
                    yield "traced", sample.desc, each
    if dtype == torch.float32 and info.module_error_inputs_func:
        for each in info.module_error_inputs_func(info, "vk", dtype, requires_grad=False, training=True):
            function = partial(construct_and_call, info, each.module_error_input)
            yield "errors", each.error_regex, partial(expect_error, function, each.error_type, each.error_regex)
