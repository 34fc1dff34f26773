"""Every kind of max pooling has the CPU's values, indices and gradients, both eagerly and as one graph."""

import pytest
import torch
import torch.nn.functional as F
from helpers import compiled, new_graphs, on_cpu
from torch.testing import assert_close

POOLS = {
    "volume": ((2, 2, 5, 7, 6), lambda x, _: F.max_pool3d(x, (2, 3, 2), (1, 2, 2), 1, (3, 1, 2), True, True)),
    "adaptive": ((3, 7, 6), lambda x, _: F.adaptive_max_pool2d(x, (3, 8), True)),
    "adaptive volume": ((2, 2, 5, 7, 6), lambda x, _: F.adaptive_max_pool3d(x, (2, 3, 4), True)),
    "shared window": ((1, 2, 61, 47), lambda x, _: F.adaptive_max_pool2d(x, (2, 1), True)),
    "fractional": ((2, 2, 11, 13), lambda x, at: F.fractional_max_pool2d(x, (2, 3), (4, 7), None, True, at[..., :2])),
    "fractional volume": ((2, 6, 7, 9), lambda x, at: F.fractional_max_pool3d(x, 2, (1, 4, 5), None, True, at[:1])),
}


def with_ties_and_nans(shape):
    x = torch.randint(4, shape).float()
    x.view(-1)[5 : x.numel() // 3 : 37] = torch.nan
    x[-1, -1] = -torch.inf
    return x


def observe(pool, x, samples):
    x = x.detach().requires_grad_()
    values, indices = pool(x, samples)
    return on_cpu((values, indices, torch.autograd.grad(values, x, indices % 5 + 1.0)))


@pytest.mark.parametrize("name", POOLS)
def test_it_matches_the_cpu_and_does_not_split_a_graph(name):
    shape, pool = POOLS[name]

    def between_formulas(x, samples):
        values, indices = pool(x * 2, samples)
        return values * 3, indices

    x, samples = with_ties_and_nans(shape), torch.rand(3, 2, 3)
    wanted = observe(between_formulas, x, samples)
    x = x.contiguous(memory_format=torch.channels_last_3d) if name == "volume" else x
    with new_graphs() as graphs:
        for function in (between_formulas, compiled(between_formulas)):
            assert_close(observe(function, x.to("vk"), samples.to("vk")), wanted, atol=0, rtol=0, equal_nan=True)
    assert [any("max pool" in step for step in graph.steps) for graph in graphs] == [True, True]


@pytest.mark.parametrize("dtype", [torch.int8, torch.int64])
def test_integers_keep_all_their_bits(dtype):
    x = torch.iinfo(dtype).min + torch.randint(3, (1, 2, 4, 5), dtype=dtype)
    pool = torch.nn.MaxPool2d(2, padding=1, return_indices=True)
    assert_close(on_cpu(pool(x.to("vk"))), pool(x), atol=0, rtol=0)


def test_an_index_may_need_more_than_32_bits():
    x = torch.ones((), device="vk").expand(1, 5, 2**15, 2**15 - 1)
    _, indices = F.max_pool3d(x, 1, (4, 2**15, 2**15), return_indices=True)
    assert indices.flatten().tolist() == [0, 4 * 2**15 * (2**15 - 1)]


def test_a_long_window_costs_no_more_than_its_length():
    def pool(x, _):
        return F.max_pool1d(x, 300_000, 1, return_indices=True)

    x = torch.randn(1, 300_002)
    assert_close(observe(pool, x.to("vk"), None), observe(pool, x, None), atol=0, rtol=0)
