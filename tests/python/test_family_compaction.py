"""Masks, searches, histograms and long scans against the CPU, at sizes that take several workgroups and passes."""

from math import inf, nan

import pytest
import torch
from helpers import assert_matches_cpu, compiled, new_graphs, steps_of

generator = torch.Generator().manual_seed(0)
X = torch.randn(37, 401, generator=generator)
MASK = torch.rand(37, 401, generator=generator) < 0.4
INTEGERS = torch.randint(0, 300, (37, 401), generator=generator)
ODD = torch.tensor([0.0, -0.0, nan, nan, 1e-42, inf, inf, -inf, 2, 2, 0])


def assigned(x, index, values):
    x = x.clone()
    x[index] = values
    return x


CASES = {
    "nonzero": (lambda m: (m.nonzero(), m.T.nonzero(), m.flatten()[3:].argwhere(), m[:0].nonzero()), MASK),
    "zeros of floats": (lambda x: (x.nonzero(), x[0].nonzero(), x[2].nonzero()), ODD),
    "a fixed size": (
        lambda m: [m[:rows].nonzero_static(size=size, fill_value=-(2**40)) for rows, size in ((37, 9), (2, 9000))],
        MASK,
    ),
    "select": (lambda x, m: (x[m], x.T[m.T], x.masked_select(m[0]), x[m & ~m], x[m[:, 0]]), X, MASK),
    "select with broadcasts": (
        lambda x, m: (
            x[0].masked_select(m),
            x.T.masked_select(m.T),
            x.masked_select(m & ~m),
            x[:0].masked_select(m[0]),
        ),
        X,
        MASK,
    ),
    "scatter": (
        lambda x, m: (x.masked_scatter(m, x * 2), x[0].masked_scatter(m, x[:20]), x.T.clone().masked_scatter_(m.T, x)),
        X,
        MASK,
    ),
    "assign": (
        lambda x, m: (
            assigned(x, m, x[m] * 2),
            assigned(x, m, 3),
            assigned(x, m[:, 0], 4),
            assigned(x, (slice(None), m[0]), 5),
        ),
        X,
        MASK,
    ),
    "unique": (
        lambda i: (i.unique(return_inverse=True, return_counts=True), i[:0].unique(return_counts=True)),
        INTEGERS,
    ),
    "unique slices": (
        lambda i: [
            each.unique(dim=axis, return_inverse=True, return_counts=True)
            for each, axis in ((i[:9] // 200, 1), (i[:, :3] // 99, 0), ((i // 299).repeat(2, 1) / -2, 0), (i[:1], 0))
        ],
        INTEGERS,
    ),
    "runs": (lambda i: (i // 150).unique_consecutive(return_inverse=True, return_counts=True), INTEGERS),
    "runs of floats": (lambda x: x.detach().unique_consecutive(return_counts=True), ODD),
    "search": (
        lambda x: (
            torch.bucketize(x.detach(), x[0].detach().sort().values, right=True),
            torch.searchsorted(x.detach().sort().values, x.detach().flip(0), out_int32=True),
            torch.searchsorted(x[0, :0].detach(), 1.0),
        ),
        X,
    ),
    "search with NaN": (lambda x: torch.searchsorted(x.detach().sort().values, x.detach()), ODD[[0, 2, 3, 5, 7, 8]]),
    "members": (lambda i: (torch.isin(i, i[0, :90]), torch.isin(i.T, i[0, :0], invert=True)), INTEGERS),
    "members beside NaN": (lambda x: torch.isin(x.detach(), x.detach()[[2, 3, 3, 8]]), ODD),
    "repeat": (lambda i: torch.repeat_interleave(i.flatten() % 4), INTEGERS),
    "bincount": (
        lambda i: [(i.flatten() * step).bincount(minlength=2) for step in (0, 1, 30, 999)] + [i.aminmax(dim=1)],
        INTEGERS,
    ),
    "weights": (lambda i, x: i.flatten().bincount(x.detach().flatten()), INTEGERS, X),
    "histc": (lambda x: (x.detach().histc(77), x.detach().T.histc(20000, -1, 2), x.detach()[:0].histc(3)), X),
    "histc at the edges": (lambda i: (i.float().histc(23, 0, 299), (i / 0.0).histc(3, 0, 1)), INTEGERS),
    "histogram": (lambda i: (i.float().histogram(7, range=(0, 280)), i.float().histogram(7, weight=i / 64)), INTEGERS),
    "scans": (
        lambda i: (i.repeat(4, 1).flatten().cumsum(0), i.cummax(1), i.cummin(0), i[:, :7].cumsum(1)),
        INTEGERS,
    ),
    "a long scan of exponentials": (lambda i: (i.flatten() / 99).logcumsumexp(0), INTEGERS),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_cpu(name):
    before = torch.vk.fallback_counts()
    assert_matches_cpu(*CASES[name])
    assert torch.vk.fallback_counts() == before


def test_equal_values_far_from_zero_fill_the_middle_bin():
    assert torch.full((5,), 1e30, device="vk").histc(3).tolist() == [0, 5, 0]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_widest_ranges_have_even_bins(dtype):
    most = torch.finfo(dtype).max
    x = (torch.tensor([-1, -0.7, -0.3, 0.1, 0.2, 0.3, 0.6, 1], dtype=dtype) * most).to("vk")
    assert x.histc(4).tolist() == [2, 1, 3, 2] and x.histc(4, 0, most).tolist() == [2, 1, 1, 1]


def test_the_gradient_of_a_selection_is_differentiable():
    def slope(x, m):
        x = x.requires_grad_()
        return torch.autograd.grad(x.T.masked_select(m.T).pow(3).sum(), x, create_graph=True)

    assert_matches_cpu(slope, X, MASK)


def test_too_few_values_change_nothing():
    x, mask = X.to("vk"), MASK.to("vk")
    with pytest.raises(RuntimeError, match="but the source only 401"):
        x.masked_scatter_(mask, x[0] + 1)
    with pytest.raises(RuntimeError, match="shape mismatch"):
        x[mask] = x[0] + 1
    assert x.cpu().equal(X)


def test_static_shapes_compile_into_one_graph():
    def function(i):
        x = i.float()
        found = torch.searchsorted(x[0].abs().cumsum(0), x * 99, side="right")
        return found, torch.bucketize(i, i[1].cumsum(0)), (i > 9).nonzero_static(size=50), x.histc(9, 3, 200)

    with new_graphs() as graphs:
        assert_matches_cpu(function, INTEGERS, on_vk=compiled(function))
    assert len(graphs) == 1
    assert all(any(name in step for step in steps_of(graphs)) for name in ("search", "compact", "histogram"))
