"""Seeded random programs, compiled, against eager on the CPU. VKTUNE_TEST_ROUNDS multiplies them."""

import os
import random

import pytest
import torch
import torch.nn.functional as F
from helpers import compiled, on_cpu

SEEDS = range(18 * int(os.environ.get("VKTUNE_TEST_ROUNDS", 1)))
MOST_ELEMENTS = 30_000

UNARY = ["{a}.tanh()", "{a}.sigmoid()", "{a}.sin()", "-{a}", "{a} * 0.5 + 1", "F.gelu({a})", "({a}.square() + 1).log()"]
UNARY += ["F.silu({a})", "{a}.clone()", "{a}.contiguous()", "{a}.double().cos().float()", "{a}.clone().mul_(0.7)"]
BINARY = ["{a} + {b}", "{a} * {b}.tanh()", "{a} - {b}", "{a} / ({b}.square() + 1)", "torch.lerp({a}, {b}, 0.25)"]
BINARY += ["{a}.unsqueeze({i}) * {b}.sin()", "{a}.unsqueeze(-1) - {b}.flatten()[:{n}]", "torch.cat([{a}, {b}], {i})"]
BINARY += ["({a} @ {b}).tanh()", "({a} @ {b}.mT) / 8", "{a}.reshape({b}.shape) + {b}", "torch.stack([{a}, {b}], {j})"]
BINARY += ["torch.where(torch.arange({a}.shape[-1], device=x0.device) % 3 == 1, {a}, {b})"]
VIEWS = ["{a}.transpose({i}, {j})", "{a}.flatten({i})", "{a}.reshape({n}, -1)", "{a}.reshape(-1, 2, {n})"]
VIEWS += ["{a}.narrow({i}, 1, {n})", "{a}[..., ::2]", "{a}.select({i}, 1)", "{a}.flip({i})", "{a}.unfold({i}, 2, 1)"]
VIEWS += ["{a}.unsqueeze(0).expand(3, *{a}.shape)", "{a}.diagonal(0, {i}, {j})", "{a}.chunk(2, {i})[1]"]
VIEWS += ["F.pad({a}, (1, 2), value=0.5)", "{a}.roll(1, {i})", "{a}.tril()"]
OTHERS = ["{a}.mean({i})", "{a}.sum(({i}, {j}), keepdim=True) / 16", "{a}.logsumexp({i})", "{a}.softmax({i})"]
OTHERS += ["{a}.var({i}, correction=0)", "{a}.cumsum({i}) / 4", "{a}.amax({i}).detach()", "{a}.sort({i})[0].detach()"]
OTHERS += ["F.layer_norm({a}, {a}.shape[-1:], eps=0.1)", "{a}.logcumsumexp({i})", "{a}.log_softmax({i})"]
OTHERS += ["{a}.index_select({i}, torch.arange(2, device=x0.device))"]


def random_program(dice):
    """Lines that the CPU refuses are left out."""
    sizes = dice.choice([(2, 3, 4, 6), (4, 6, 12), (3, 40, 48), (5, 8, 24)])
    inputs = [torch.randn([dice.choice(sizes) for _ in range(dice.randint(1, 3))]) for _ in range(3)]
    inputs[1] = inputs[1].transpose(0, -1)
    values = {f"x{index}": each for index, each in enumerate(inputs)}
    lines = []
    while len(lines) < 18:
        a, b = (dice.choice(list(values)[-dice.choice([1, 3, 30]) :]) for _ in range(2))
        form = dice.choice(dice.choice([UNARY, BINARY, BINARY, BINARY, VIEWS, VIEWS, OTHERS]))
        code = form.format(a=a, b=b, i=dice.randint(-3, 2), j=dice.randint(-3, 2), n=dice.choice(sizes))
        try:
            value = eval(code, {"torch": torch, "F": F} | values)
        except (RuntimeError, IndexError):
            continue
        if 1 < value.numel() <= MOST_ELEMENTS and value.ndim <= 5:
            lines.append(f"    x{len(values)} = {code}")
            values[f"x{len(values)}"] = value
    results = {*list(values)[-2:], *dice.sample(list(values)[3:], 3)}
    return "\n".join(["def program(x0, x1, x2):", *lines, f"    return {', '.join(sorted(results))}"]), inputs


def results_and_gradients(function, inputs, device):
    given = [each.to(device, copy=True).requires_grad_() for each in inputs]
    results = function(*given)
    tracked = [each for each in results if each.requires_grad]
    seeds = [torch.linspace(-1, 2, each.numel()).view(each.shape).to(each) for each in tracked]
    gradients = torch.autograd.grad(tracked, given, seeds, materialize_grads=True) if tracked else ()
    return on_cpu([*results, *gradients])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_matches_the_cpu(seed):
    source, inputs = random_program(random.Random(seed))
    scope = {"torch": torch, "F": F}
    exec(source, scope)
    torch.compiler.reset()
    ours = compiled(scope["program"], dynamic=seed % 6 == 5)
    expected = results_and_gradients(scope["program"], inputs, "cpu")
    for _ in range(3):  # the later calls may be replays
        for result, wanted in zip(results_and_gradients(ours, inputs, "vk"), expected, strict=True):
            tolerance = 2e-4 * (1 + wanted.abs().max().item())
            torch.testing.assert_close(result, wanted, atol=tolerance, rtol=0, msg=lambda text: f"{text}\n{source}")
