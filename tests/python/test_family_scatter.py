"""Scatters, bags and segments against the CPU, at sizes that reach tiles, bins, whole-table atomics and the sort."""

from math import inf, nan

import pytest
import torch
import torch.nn.functional as F
from helpers import assert_matches_cpu, compiled, new_graphs, steps_of
from torch import randint, randn, tensor, zeros

pytestmark = pytest.mark.filterwarnings("ignore:index_reduce.. is in beta")
torch.manual_seed(0)


def skewed(places, *shape):
    """Half go to place 1."""
    return randint(places, shape).where(torch.rand(shape) < 0.5, 1)


def assert_same(function, *inputs, tolerance=0.0):
    """Twice with the same bits, and near the CPU's result in float64."""
    given = [each.to("vk") for each in inputs]
    first, second = function(*given).cpu(), function(*given).cpu()
    torch.testing.assert_close(first, second, atol=0, rtol=0, equal_nan=True)
    wanted = function(*(each.double() if each.is_floating_point() else each for each in inputs))
    torch.testing.assert_close(first, wanted.to(first.dtype), atol=tolerance, rtol=tolerance, equal_nan=True)


# The table's shape, the axis, and the shape of the positions.
ELEMENTS = {
    "split tiles": ((5,), 0, (20_000,)),
    "windows": ((5000,), 0, (9000,)),
    "atomics": ((20_000,), 0, (3000,)),
    "bins, one of them crowded": ((300_000,), 0, (90_000,)),
    "many short rows": ((700, 6), 1, (700, 5)),
    "columns": ((3, 40, 13), 1, (3, 90, 13)),
    "a part of the table": ((4, 9, 7), 1, (3, 20, 5)),
    "a sparse table": ((40, 9000), 1, (40, 3)),
}


@pytest.mark.parametrize("name", ELEMENTS)
@pytest.mark.parametrize(("kind", "includes"), [("sum", True), ("amax", False)])
def test_elements_are_combined(name, kind, includes):
    shape, axis, entries = ELEMENTS[name]
    inputs = randn(shape), skewed(shape[axis], *entries), randn(entries)
    assert_same(lambda x, i, y: x.scatter_reduce(axis, i, y, kind, include_self=includes), *inputs, tolerance=1e-4)


@pytest.mark.parametrize(
    ("dtype", "kind", "includes"),
    [
        (torch.bfloat16, "mean", False),
        (torch.float32, "amin", True),
        (torch.float32, "prod", False),
        (torch.float64, "mean", True),
        (torch.int64, "sum", False),
        (torch.int64, "amax", True),
        (torch.int32, "amin", False),
        (torch.int8, "mean", True),
    ],
)
def test_each_kind_and_dtype(dtype, kind, includes):
    def make(*shape):
        if dtype.is_floating_point:
            return (1 + randn(shape) / 8).to(dtype)
        return randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max, shape, dtype=dtype)

    tolerance = {torch.bfloat16: 1e-2, torch.float32: 1e-5, torch.float64: 1e-13}.get(dtype, 0)
    inputs = make(30, 4), skewed(20, 200), make(200, 4)

    def combine(x, i, y):
        return x.scatter_reduce(0, i[:, None].expand(-1, 4), y, kind, include_self=includes)

    assert_same(combine, *inputs, tolerance=tolerance)


@pytest.mark.parametrize("size", [12, 20_000, 500_000], ids=["tiles", "atomics", "bins"])
def test_a_sum_rests_on_its_own_values_alone(size):
    groups = [[1e30, 1e30], [1e-30, 3e-30], [inf, 1], [inf, -inf], [nan, 1], [-inf, -inf], [3e38, 3e38], [2**24, 2, 2]]
    groups += [[3e38, 3e38, -3e38], [2.0**-127] * 4, [1.5, -1.5] * 500 + [2.0**-20], [-0.75] * max(size // 5, 5000)]
    wanted = tensor([2e30, 4e-30, inf, nan, nan, -inf, inf, 2**24 + 4, 3e38, 2.0**-125, 2.0**-20, sum(groups[-1])])
    values = tensor([value for group in groups for value in group])
    for step in 1, size // len(groups):  # next to the crowded place, and far from it
        places = tensor([place * step for place, group in enumerate(groups) for _ in group])
        sums = zeros(size, device="vk").index_add_(0, places.to("vk"), values.to("vk")).cpu()
        all_wanted = zeros(size).index_copy(0, places.unique(), wanted)
        torch.testing.assert_close(sums, all_wanted, atol=0, rtol=1.2e-7, equal_nan=True)


def test_a_nan_wins_an_extreme():
    inputs = tensor([1, nan, 0, 5]), tensor([0, 0, 1, 2, 2]), tensor([nan, 2, 3, -inf, inf])
    for kind in "amin", "amax":
        assert_same(lambda x, i, y, kind=kind: x.scatter_reduce(0, i, y, kind), *inputs)


@pytest.mark.parametrize(("rows", "entries"), [(2, 900), (2, 3000), (900, 9000), (9000, 900)])
def test_rows_are_added(rows, entries):
    inputs = randn(rows, 40), skewed(rows, entries), randn(entries, 40)
    assert_same(lambda x, i, y: x.index_add(0, i, y), *inputs, tolerance=2e-4)
    assert_same(lambda x, i, y: x.clone().index_put_((i - rows,), y, accumulate=True), *inputs, tolerance=2e-4)


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1)], ids=["neighbours", "apart"])
def test_several_tensors_of_positions(order):
    def add(x, i, j, y):
        return x.clone().permute(order).index_put_((i, j), y, accumulate=True)

    assert_same(add, randn(6, 5, 5), randint(-6, 6, (9, 1)), randint(5, (8,)), randn(9, 8, 5), tolerance=1e-5)


@pytest.mark.parametrize("rows", [4, 3000])
def test_an_embedding_has_padding_and_counts(rows):
    def embed(table, indices):
        return F.embedding(indices, table, padding_idx=2), F.embedding(indices, table, scale_grad_by_freq=True)

    assert_matches_cpu(embed, randn(rows, 32), skewed(rows, 30, 40), tolerance=5e-4)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_bags_of_every_length(mode):
    def bags(table, indices, offsets, weights):
        weights = weights if mode == "sum" else None
        return F.embedding_bag(indices, table, offsets, mode=mode, per_sample_weights=weights, padding_idx=3)

    offsets = tensor([0, 0, 1, *range(5, 1500, 3), 1600, 8900])
    assert_matches_cpu(bags, randn(50, 12), randint(50, (9000,)), offsets, randn(9000), tolerance=2e-3)


def test_segments_of_every_length_in_a_batch():
    lengths = tensor([[3, 0, 8000, *[2] * 2000], [*[1] * 2001, 10_000, 2]])
    for kind in "mean", "max":
        assert_matches_cpu(
            lambda x, n, kind=kind: torch.segment_reduce(x, kind, lengths=n, axis=1), randn(2, 12_003), lengths
        )


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float64])
def test_large_moves(dtype):
    table, rows = randint(100, (900, 48)).to(dtype), torch.randperm(900)[:700]
    assert_same(lambda x, i: x.index_fill(0, i, 7)[i.flip(0) // 2].T.index_select(1, i % 700), table, rows)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_one_number_is_scattered_along_any_axis(axis):
    def fill(x, i, j):
        return x.index_fill(axis, i, 7).scatter(axis, j, -1.0)

    assert_same(fill, randn(9, 12, 8).transpose(0, 1), tensor([5, 0, 3]), randint(8, (4, 3, 5)))


@pytest.mark.parametrize("axes", [slice(0, 1), slice(1, 3), slice(0, 3)], ids=["rows", "last", "all"])
def test_the_gradient_through_a_mask(axes):
    shape = (9, 6, 20)
    for share in 0, 0.6:
        mask = torch.rand(shape[axes]) < share
        assert_matches_cpu(lambda x, m: x[(*[slice(None)] * axes.start, m)], randn(shape), mask)


def test_a_binned_scatter_reports_a_bad_index():
    places = torch.arange(0, 500_001, 5, device="vk")
    with pytest.raises(IndexError, match="index_add: index 500000 is out of bounds for size 500000"):
        zeros(500_000, device="vk").index_add_(0, places, torch.ones(100_001, device="vk")).cpu()


def test_a_sorted_scatter_reports_a_bad_index():
    rows = torch.arange(3000, device="vk")
    with pytest.raises(IndexError, match="index_add: index 2999 is out of bounds for size 2999"):
        zeros(2999, 32, device="vk").index_add_(0, rows, torch.ones(3000, 32, device="vk")).cpu()


def test_scatters_and_bags_join_a_compiled_graph():
    def combine(x, i, y):
        return (
            x.index_add(0, i, y),
            x.index_reduce(0, i, y, "amax", include_self=False),
            x.scatter_reduce(0, i[:, None].expand(-1, 3), y, "mean"),
            x.index_put((i - 7,), y[0], accumulate=True),
            torch.ops.aten.embedding_dense_backward(y, i, 7, 2, True),
            F.embedding_bag(i.view(4, 5), x, mode="max"),
        )

    inputs = randn(7, 4), randint(6, (20,)), randn(20, 4)
    with new_graphs() as graphs:
        results = compiled(combine)(*(each.to("vk") for each in inputs))
    torch.testing.assert_close([each.cpu() for each in results], list(combine(*inputs)))
    steps = str(steps_of(graphs))
    assert (len(graphs), steps.count("scatter reduce"), steps.count("segment reduce")) == (1, 5, 1)
