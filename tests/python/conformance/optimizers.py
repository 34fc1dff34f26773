"""The checks of an entry of `optim_db`."""

import copy
import warnings
from functools import partial

import torch
from torch.testing._internal.common_dtype import floating_types_and
from torch.testing._internal.common_optimizers import optim_db

from conformance.judge import compare, expect_error

ENTRIES = {info.name: info for info in optim_db}
STEPS = 4


def dtypes_of(_name):
    return floating_types_and(torch.float16, torch.bfloat16)


def optimize(info, settings, start, place):
    parameters = [each.requires_grad_() for each in place(start)]
    optimizer = info.optim_cls(parameters, **copy.deepcopy(settings))

    def closure():
        optimizer.zero_grad()
        loss = sum((each - 0.5).square().sum() + each.sin().sum() for each in parameters)
        loss.backward()
        for each in parameters if info.only_supports_sparse_grads else ():
            each.grad = each.grad.to_sparse()
        return loss

    for _ in range(STEPS):
        optimizer.step(closure)
    return parameters


def construct_and_step(info, sample):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", module="torch.optim")
        info.optim_cls(sample.params, **sample.kwargs).step()


def checks(name, dtype):
    info = ENTRIES[name]
    start = [torch.randn(5, 7).to(dtype), torch.randn(6, 3).to(dtype).T]
    forms = [dict.fromkeys(info.supported_impls, False)]
    forms += [forms[0] | {each: True} for each in ("foreach", "fused") if each in info.supported_impls]
    for sample in info.optim_inputs_func(device="cpu", dtype=dtype):
        for settings in (sample.kwargs | form for form in forms):
            # These two want parameters and gradients in one order.
            given = [each.contiguous() for each in start] if settings.get("fused") or name == "LBFGS" else start
            yield "forward", settings, partial(compare, partial(optimize, info, settings, given))
    for each in info.optim_error_inputs_func(device="vk", dtype=dtype) if dtype == torch.float32 else ():
        function = partial(construct_and_step, info, each.optimizer_error_input)
        yield "errors", each.error_regex, partial(expect_error, function, each.error_type, each.error_regex)
