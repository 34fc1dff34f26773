"""The table of pointwise operators, which eager mode and the compiler share."""

import pytest
import torch
from helpers import compiled, new_graphs, steps_of
from torch import special
from torch.testing import assert_close

from vktune.torch._compile.pointwise import ROWS

aten = torch.ops.aten

# For the arguments that are neither tensors nor plain numbers.
OPTIONS = {"rounding_mode": "floor", "approximate": "tanh", "n": 2, "self_is_result": False, "is_result": True}
GROUPS = 12


def call_of(row, reals, integers):
    name, _, overload = row.partition(".")
    op = getattr(getattr(aten, name), overload or "default")
    tensors, arguments = integers if name.startswith(("bitwise", "gcd", "lcm")) else reals, {}
    for index, each in enumerate(op._schema.arguments):
        if each.name in ("mask", "condition"):
            arguments[each.name] = reals[index] > 0.5
        elif "Tensor" in str(each.type):
            arguments[each.name] = tensors[index][0] if each.name == "value" else tensors[index]
        else:
            arguments[each.name] = OPTIONS.get(each.name, 0.375 * (index + 1))
    return op, arguments


def assert_fused_like_eager(function, *inputs, most_steps=1):
    with new_graphs() as graphs:
        results = compiled(function)(*inputs)
    assert len(graphs) == 1
    assert 1 <= len(steps_of(graphs)) <= most_steps
    assert_close(results, function(*inputs), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("group", range(GROUPS))
def test_every_row_is_fused_and_gives_the_eager_bits(group):
    """Each row stands between two other operators, so one that ran eagerly would leave two graphs."""
    reals, integers = torch.rand(6, 16).to("vk").unbind(), torch.randint(9, (2, 16)).to("vk").unbind()
    calls = [call_of(row, reals, integers) for row in ROWS[group::GROUPS]]

    def all_rows(calls_arguments):
        results = []
        for (op, _), arguments in zip(calls, calls_arguments, strict=True):
            copies = {key: each.maximum(each) if torch.is_tensor(each) else each for key, each in arguments.items()}
            results.append(op(**copies) * 1)
        return results

    assert_fused_like_eager(all_rows, [arguments for _, arguments in calls], most_steps=len(calls))


def test_special_functions_fuse_into_one_kernel():
    def chain(x, y):
        waves = special.bessel_j0(x * 9) + special.legendre_polynomial_p(x, 5) * special.erfcx(y)
        return waves - special.ndtri(y)

    assert_fused_like_eager(chain, *torch.rand(2, 50).to("vk"))


def test_special_functions_join_products_and_reductions():
    def block(x, weight):
        return special.i0e(x @ weight), special.log_ndtr(x).sum(0)

    inputs = torch.randn(10, 24), torch.randn(24, 24)
    with new_graphs() as graphs:
        results = compiled(block)(*(each.to("vk") for each in inputs))
    assert sorted(steps_of(graphs)) == ["gemm with a formula", "sum with a formula"]
    assert_close(results, block(*inputs), check_device=False)


@pytest.mark.parametrize("dtype", [torch.float16, torch.int32, torch.bool], ids=str)
def test_special_cases_are_chosen_as_in_eager_mode(dtype):
    def cases(x, y):
        powers = [x**exponent for exponent in (1, 2, 3, 0.5, -0.5, 4)]
        others = [x.clamp(max=2), x.logit(), x.logit(0.25), x.polygamma(1), x == 2.001, x.logical_and(y), x * y]
        return *powers, *others, *([] if x.is_floating_point() else [~x, x ^ x.flip(0), x & True])

    x = torch.arange(4).div(1 if dtype != torch.float16 else 1.5).to("vk", dtype)
    assert_fused_like_eager(cases, x, torch.arange(4, device="vk") * 30000, most_steps=20)
