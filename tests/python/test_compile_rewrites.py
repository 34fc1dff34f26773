"""Seeded programs that are made to set off each rewrite, against eager mode on "vk". They have axes of size 1, views,
mutation, unused results and halves near overflow. VKTUNE_TEST_ROUNDS multiplies them."""

import os
import random
from collections import Counter
from dataclasses import dataclass

import pytest
import torch
import torch.nn.functional as F
from helpers import compiled, on_cpu
from torch.utils._python_dispatch import TorchDispatchMode

from vktune.torch._compile.lowering import packet_of
from vktune.torch._compile.program import Program

ROUNDS = int(os.environ.get("VKTUNE_TEST_ROUNDS", 1))
WIDE = (torch.float32, torch.float32, torch.float64)
NARROW = (torch.float16, torch.float16, torch.bfloat16)
TOLERANCES = {torch.float64: 1e-9, torch.float32: 3e-4, torch.float16: 1e-2, torch.bfloat16: 6e-2}


@dataclass(frozen=True)
class Rewrite:
    """It has been made if each compiled graph has fewer of each operator than eager mode runs.

    The forms are of the points x [m, k] and y [n, k], and of their pairs d, which has an axis {a}.
    """

    operators: str
    forms: tuple[str, ...]
    dtypes: tuple[torch.dtype, ...] = WIDE + NARROW
    size: float = 1  # of f16 points, which puts what is inside the operator beyond f16's range


REWRITES = {
    "softmax": Rewrite("_softmax _softmax_backward_data", ("d.softmax({a})", "d.softmax({a}) * d"), WIDE),
    "log_softmax": Rewrite("_log_softmax _log_softmax_backward_data", ("d.log_softmax({a})",), WIDE),
    "selection": Rewrite("select_backward", ("(g := x[:, None] - y)[..., 0].sin() * g[..., -1]",)),
    "slices": Rewrite("slice_backward", ("(x[:, None] - y)[..., {part}].square().sum(-1)",)),
    "joins": Rewrite("stack", ("torch.stack([d, d.cos()], {a})", "torch.stack([d.sin(), d.float(), d], -1)")),
    "concatenation": Rewrite("cat", ("torch.cat([d[..., None], d.cos()[..., None]], -1).square().sum(-1)",)),
    "ranks": Rewrite(
        "scatter",
        (
            "d.min({a}).values",
            "d.max({a}, keepdim=True).values",
            "d.topk(min(3, d.shape[{a}]), {a}).values",
            "d.scatter({a}, (t := d.min({a}, keepdim=True))[1], t[0] + 9)",
            "d.scatter({a}, (t := d.min({a}, keepdim=True))[1][:1], t[0][:1] + 9)",
        ),
        WIDE,
    ),
    "likelihood": Rewrite(
        "nll_loss_backward",
        ("F.cross_entropy(x @ y.T, torch.arange(len(x), device=x.device) % len(y), ignore_index=1, {reduction})",),
        (torch.float32,),
    ),
    "distances": Rewrite(
        "_cdist_forward _cdist_backward",
        ("torch.cdist(x, y, p=1)", "torch.cdist(x[None], y, compute_mode='donot_use_mm_for_euclid_dist')"),
        size=200,
    ),
    "triangles": Rewrite("triu", ("d.triu({shift})", "d.triu({shift}).mT.tril({shift})")),
    "repetition": Rewrite("repeat roll", ("d.roll({shift}, {a}).repeat(2, 1, 1, 1)", "x.roll(1).repeat(1, 2)")),
    "losses": Rewrite(
        "mse_loss mse_loss_backward",
        ("F.mse_loss(x, x.flip(0) * 0.5, {reduction}) / 64", "F.mse_loss(d.sin(), d.cos().detach(), {reduction})"),
        size=8,
    ),
    "gates": Rewrite(
        "glu glu_backward", ("F.glu(torch.cat([d, -d], {a}), {a})", "F.logsigmoid(F.glu(x.repeat(1, 2)))")
    ),
    "vectors": Rewrite("mv", ("x.mv(y[0]) / 4", "torch.addmv(x[:, 0], x, y[0], alpha=1 / 64) + x.mv(y[0] / 64)")),
    "scaled products": Rewrite(
        "",
        (
            "torch.addmm(y[:, 0], x, y.T, alpha=1 / 512, beta={shift})",
            "torch.baddbmm(x[:, :1], x[None], y.T[None], alpha=1 / 512)",
            "torch.addmm(x[:, :1], x.repeat(1, 20), y.repeat(1, 20).T, alpha=1 / 8192)",
        ),
        NARROW,
        size=250,
    ),
    "merged layers": Rewrite(
        "addmm",
        (
            "F.linear(x, y, b) * F.linear(x, w, c).tanh()",
            "F.linear(x, y, b) * F.linear(x, w, c).sign().detach()",
            "F.linear(x, y, b) + (F.linear(x, w, c) > 1e3)",
        ),
    ),
}
PAIRS = ["(x[:, None] - y).square().sum(-1)", "x @ y.T", "(x[:, None] - y).norm(dim=-1)", "x[:, :1] * y[:, 0]"]
VIEWS = ["{}", "{}.t()", "{}[None]", "{}.t()[:, None]", "{}[:, :, None].permute(2, 1, 0)", "{}.flip(0)"]
USES = ["r", "r.mean(-1)", "r.mean(0)", "r.transpose(0, -1)", "r.clone().mul_(0.5)", "r.reshape(-1)[::3]"]
USES += ["(r * 1).as_strided((r.numel() // 2,), (2,)) * 1"]
STATES = ["s[:1]", "s.as_strided((1,), (2,), 3)", "s.view(2, 3).t()[1, :1]", "s.unfold(0, 2, 2)[2, 1:]"]
SIDES = ["(w * 0).sqrt()", "w.exp().t()", "(x * 0).log()", "r.detach().argmax()", "s[2:]"]


def random_program(rewrite, dice, is_plain):
    """A plain one is large enough for its pairs to count as such, and has the first form."""
    dtype = dice.choice(rewrite.dtypes)
    m, n = (dice.choice([70, 90] if is_plain else [1, 70, 70, 90, 90]) for _ in range(2))
    k = dice.choice([2, 3] if is_plain else [1, 1, 2, 3])
    form = rewrite.forms[0] if is_plain else dice.choice(rewrite.forms)
    view = dice.choice(VIEWS[:2] if is_plain else VIEWS)
    choices = {
        "a": dice.choice([0, 1, -1, -2]),
        "shift": dice.choice([-1, 0, 1, 2]),
        "part": dice.choice([":1", "1:"] if is_plain else [":1", "-1:", "::2", "1:1"]),
        "reduction": dice.choice(["reduction='none'", "reduction='mean'"]),
    }
    source = f"""def program(x, y, b, w, c, s):
    x = x * {dice.choice(STATES)}.clone()
    d = {view.format(f"({dice.choice(PAIRS)})")}
    r = torch.atleast_1d({form.format(**choices)})
    {dice.choice(["s.sub_(9)", "s[1:].mul_(2)", "pass"])}
    return {dice.choice(USES[1:3] if is_plain else USES)}, {dice.choice(SIDES)}
"""
    generator = torch.Generator().manual_seed(dice.getrandbits(32))
    size = rewrite.size if dtype == torch.float16 else 1
    x, y, b, w, c = (torch.randn(shape, generator=generator) for shape in ((k, m), (n, k), (n,), (n, k), (n,)))
    # PyTorch traces other strides than it runs, on every device, if an axis of size 1 has an unusual stride.
    x = x.t() if dice.random() < 0.5 and min(m, k) > 1 else x.t().clone(memory_format=torch.contiguous_format)
    return source, [each.to(dtype) for each in (x * size, y * size, b, w, c, torch.linspace(0.7, 1.2, 6))]


def observe(function, inputs):
    """Only the first result gets a gradient."""
    *leaves, state = (each.to("vk") for each in inputs)
    results = function(*(each.requires_grad_() for each in leaves), state)
    seed = torch.linspace(-1, 2, results[0].numel()).view(results[0].shape)
    results[0].backward(seed.to(results[0]))
    strides = [[step for step, size in zip(each.stride(), each.shape, strict=True) if size > 1] for each in results]
    tracked = [each.requires_grad for each in results]
    return on_cpu([*results, state, *(each.grad for each in leaves)]), (strides, tracked)


class Census(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, op, types, arguments=(), options=None):
        self.counts[op.overloadpacket.__name__] += 1
        return op(*arguments, **options or {})


@pytest.fixture
def compiled_counts(monkeypatch):
    counts, initialize = Counter(), Program.__init__

    def count(program, module, tunes):
        for name, found in Counter(each.__name__ for each in map(packet_of, module.graph.nodes) if each).items():
            counts[name] = max(counts[name], found)
        initialize(program, module, tunes)

    monkeypatch.setattr(Program, "__init__", count)
    return counts


@pytest.mark.parametrize("seed", range(2 * ROUNDS))
@pytest.mark.parametrize("name", REWRITES)
def test_a_rewritten_program_matches_eager_mode(name, seed, compiled_counts):
    rewrite, is_plain = REWRITES[name], seed == 0
    source, inputs = random_program(rewrite, random.Random(f"{name} {seed}"), is_plain)
    print(source, inputs[0].dtype, [tuple(each.shape) for each in inputs])
    scope = {"torch": torch, "F": F}
    exec(source, scope)
    with Census() as census:
        expected, wanted_traits = observe(scope["program"], inputs)
    torch.compiler.reset()
    results, traits = observe(compiled(scope["program"], dynamic=seed % 6 == 5), inputs)
    assert traits == wanted_traits
    assert [each is None for each in results] == [each is None for each in expected]
    for result, wanted in zip(results, expected, strict=True):
        if wanted is not None and wanted.numel() > 0:
            largest = wanted.double().nan_to_num(0, 0, 0).abs().max().item() if wanted.is_floating_point() else 0
            tolerance = TOLERANCES[inputs[0].dtype] * (1 + largest)
            torch.testing.assert_close(result, wanted, atol=tolerance, rtol=0, equal_nan=True)
    for operator in rewrite.operators.split() if is_plain else ():
        assert compiled_counts[operator] < census.counts[operator], f"{operator} was not rewritten"
