"""Random draws, embedding bags and recurrent cells, compiled, against eager mode."""

import pytest
import torch
import torch.nn.functional as F
from helpers import compiled, new_graphs, on_cpu
from test_compile_meaning import assert_like_eager


def leaf(*shape, dtype=torch.float32):
    return torch.randn(shape).to("vk", dtype).requires_grad_()


def assert_fused_like_eager(function, *inputs, graphs=1, **options):
    """`graphs` counts those of both passes. An eager operator would add one."""
    with new_graphs() as made:
        assert_like_eager(function, *inputs, **options)
    assert len(made) == graphs


def fills(x):
    blank = x.sin
    laws = blank().uniform_(-2, 3), blank().normal_(1, 2), blank().exponential_(2), blank().cauchy_(1, 2)
    gaps = blank()
    gaps[::2].t().uniform_()
    return *laws, blank().log_normal_(0, 0.5), blank().geometric_(0.3), blank().t().normal_(), gaps


def coins(x):
    return (
        x.sin().bernoulli_(0.3),
        x.sin().t().bernoulli_(0.6).flatten(),
        torch.bernoulli(x.t(), 0.4),
        F.dropout1d(x.cos(), 0.5),
    )


def others(x):
    y = x.sin()
    integers = torch.randint(9, (5,), device="vk"), torch.randint_like(y.t(), -3, 100, dtype=torch.int8)
    normals = torch.normal(y.t(), 2.0), torch.normal(1.0, 2.0, (5,), device="vk")
    return *integers, *normals, y[torch.randperm(len(y), device="vk")], torch._standard_gamma(y.exp().t())


@pytest.mark.parametrize("function", [fills, coins, others])
def test_draws_stay_in_one_graph(function):
    assert_fused_like_eager(function, leaf(6, 7).detach(), tolerance=1e-6)


def test_a_law_may_have_an_infinite_parameter():
    def limits(x):
        return x.sin().exponential_(torch.inf), x.sin().normal_(torch.inf, 1), x.sin().cauchy_(torch.nan, 1)

    assert_like_eager(limits, leaf(5).detach())


def test_tracing_takes_no_draw():
    def rejections(x):
        return torch._sample_dirichlet(x.t()), torch.binomial(9 * x.t().ceil(), x[:, 0]), torch.poisson(x)

    assert_like_eager(rejections, torch.rand(6, 7, device="vk"))


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: x.clone().geometric_(1.0),
        lambda x: x.long().exponential_(),
        lambda x: x.clone().bernoulli_(1.5),
        lambda x: torch.randint_like(x, 300, dtype=torch.uint8),
    ],
)
def test_a_draw_refuses_what_eager_mode_does(draw):
    for function in (draw, compiled(draw, fullgraph=False)):
        with pytest.raises(RuntimeError):
            on_cpu(function(torch.ones(3, device="vk")))


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (torch.float32, {"mode": "sum", "padding_idx": 2, "scale_grad_by_freq": True}),
        (torch.bfloat16, {"mode": "mean", "include_last_offset": True}),
        (torch.float32, {"mode": "max", "padding_idx": 2}),
    ],
)
def test_bags_train_in_one_graph_for_each_pass(dtype, options):
    def embed(table, weights, rows, offsets):
        factors = weights.sin() if options["mode"] == "sum" else None
        return F.embedding_bag(rows, table * 2, offsets, per_sample_weights=factors, **options).sin()

    rows, offsets = torch.randint(7, (20,)).to("vk"), torch.tensor([0, 3, 3, 11, 20]).to("vk")
    assert_fused_like_eager(embed, leaf(7, 5, dtype=dtype), leaf(20), rows, offsets, graphs=2)


@pytest.mark.parametrize("kind", [torch.nn.LSTMCell, torch.nn.GRUCell])
def test_so_do_steps_of_a_cell(kind):
    cell = kind(4, 5).to("vk")
    names, parameters = zip(*cell.named_parameters(), strict=True)

    def unrolled(x, *parameters):
        state = None
        for step in x:
            state = torch.func.functional_call(cell, dict(zip(names, parameters, strict=True)), (step, state))
        return state

    assert_fused_like_eager(unrolled, leaf(2, 3, 4), *parameters, graphs=2)
