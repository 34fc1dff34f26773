"""PyTorch's samples of each operator that has a rule, compiled, against the eager operator on "vk".

With VKTUNE_TEST_ROUNDS above 1 it takes all of them, in more dtypes.
"""

import os
import random

import pytest
import torch
from conformance.exceptions import RANDOM, UNDEFINED, drops_out, may_fall_back
from conformance.judge import Place
from conformance.operators import ENTRIES, arguments_in
from helpers import compiled, on_cpu
from torch.utils._pytree import tree_leaves

from vktune.torch._compile.decompositions import RULES, decompositions

ROUNDS = int(os.environ.get("VKTUNE_TEST_ROUNDS", 1))
NAMES = {each.__name__ for each in (*RULES, *(op.overloadpacket for op in decompositions()))}
NAMES |= {"softmax", "log_softmax", "layer_norm", "group_norm", "batch_norm", "conv1d", "conv2d", "conv_transpose2d"}
NAMES |= {"linear", "vector_norm", "__getitem__", "pad", "scaled_dot_product_attention", "matmul", "to", "cdist"}
NAMES |= {"binary_cross_entropy", "one_hot", "cross_entropy"}
DTYPES = [torch.float32, torch.bfloat16, torch.int64, torch.bool, torch.uint8, torch.float64]
CASES = [
    (name, dtype)
    for name, op in ENTRIES.items()
    if op.name.rpartition(".")[2] in NAMES and name not in RANDOM | UNDEFINED
    for dtype in DTYPES
    if dtype in op.supported_dtypes("cpu")
]
CHOSEN = CASES if ROUNDS > 1 else random.Random(0).sample(CASES, 60)
REFUSING = sorted({name for name, _ in CASES if ENTRIES[name].error_inputs_func})


def compiled_loosely(function):
    torch.compiler.reset()
    return compiled(function, fullgraph=False)


def outcome(op, sample, wrap):
    arguments, named = arguments_in(Place("vk"), op, sample)
    results = tree_leaves(wrap(lambda *arguments, **named: op.op(*arguments, **named))(*arguments, **named))
    leaves = [each for each in tree_leaves((arguments, named)) if getattr(each, "requires_grad", False)]
    tracked = [each for each in results if getattr(each, "requires_grad", False) and not each.is_complex()]
    seeds = [torch.linspace(-1, 2, each.numel()).view(each.shape).to(each) for each in tracked]
    gradients = torch.autograd.grad(tracked, leaves, seeds, allow_unused=True) if tracked else ()
    return on_cpu((results, gradients))


@pytest.mark.parametrize(("name", "dtype"), CHOSEN, ids=str)
def test_a_compiled_operator_matches_the_eager_one(name, dtype):
    op = ENTRIES[name]
    has_gradient = op.supports_autograd and dtype.is_floating_point and dtype in op.supported_backward_dtypes("cpu")
    samples = [each for each in op.sample_inputs("cpu", dtype, requires_grad=has_gradient) if not drops_out(name, each)]
    tolerance = {torch.bfloat16: 0.05, torch.float32: 2e-4}.get(dtype, 1e-5)
    compared = 0
    for sample in random.Random(name).sample(samples, min(len(samples), 2 * ROUNDS)):
        try:
            expected = outcome(op, sample, lambda function: function)
        except RuntimeError as error:
            if may_fall_back(name) and "VKTUNE_FALLBACK" in str(error):
                continue
            raise
        results = outcome(op, sample, compiled_loosely)
        torch.testing.assert_close(results, expected, atol=tolerance, rtol=tolerance, equal_nan=True)
        compared += 1
    if not compared:
        assert may_fall_back(name)
        pytest.skip("its samples would run on the CPU")


def raises(function, sample):
    try:
        on_cpu(function(sample.input, *sample.args, **sample.kwargs))
    except Exception:
        return True
    return False


@pytest.mark.parametrize("name", REFUSING if ROUNDS > 1 else random.Random(0).sample(REFUSING, 12))
def test_a_compiled_operator_refuses_what_the_eager_one_does(name):
    op = ENTRIES[name]
    for sample in (each.sample_input for each in op.error_inputs("vk")):
        ours = compiled_loosely(lambda *arguments, **named: op.op(*arguments, **named))
        assert raises(ours, sample) == raises(op.op, sample), sample
