"""Sorts, selections and the draws that rank, against the CPU."""

import itertools
import math

import pytest
import torch
from helpers import assert_matches_cpu, compiled, new_graphs, on_cpu, steps_of

import vktune.torch  # noqa: F401


def with_ties(shape, dtype):
    torch.manual_seed(sum(shape))
    values = torch.randn(shape) * 40
    values = torch.where(torch.rand(shape) < 0.3, values.round() / 64, values)
    return values.to(dtype) if dtype.is_floating_point else values.long().to(dtype)


def assert_same(ours, theirs):
    torch.testing.assert_close(on_cpu(tuple(ours)), tuple(theirs), atol=0, rtol=0, equal_nan=True)


@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((301, 7), 1, torch.bool),
        ((3, 130, 9), 1, torch.int16),
        ((2, 9001), 1, torch.float32),  # tiles and a merge
        ((150_001,), 0, torch.float16),  # a radix sort in batches
    ],
)
def test_sorts_are_stable(shape, axis, dtype):
    x = with_ties(shape, dtype)
    if dtype.is_floating_point:
        x.view(-1)[5:9] = torch.tensor([math.nan, -math.inf, -math.nan, -0.0])
    for descending in (False, True):
        options = {"dim": axis, "descending": descending, "stable": True}
        assert_same(x.to("vk").sort(**options), x.sort(**options))


@pytest.mark.parametrize(("shape", "k"), [((200, 64), 6), ((2, 50_257), 40), ((90_001,), 6000)])
def test_top_k_takes_the_first_of_equal_values(shape, k):
    x = with_ties(shape, torch.float32).clamp(max=90)
    wanted = x.sort(descending=True, stable=True)
    assert_same(x.to("vk").topk(k), (each[..., :k] for each in wanted))


@pytest.mark.parametrize("length", [33, 70_001])
def test_medians_follow_their_nans(length):
    x = with_ties((3, length), torch.float32)
    x[1, 3::4] = x[2] = math.nan
    values, order = x.sort(stable=True)
    numbers = length - x[1].isnan().sum().item()
    middle = (length - 1) // 2
    for ours, ranks in [
        (x.to("vk").median(1), [middle, numbers, 0]),
        (x.to("vk").nanmedian(1), [middle, (numbers - 1) // 2, 0]),
    ]:
        assert_same(ours, (values[range(3), ranks], order[range(3), ranks]))


def test_statistics_have_the_cpus_values_and_gradients():
    def statistics(x):
        return x.kthvalue(3, 0, True), x.median(), x[0, 0].median(0), x[:0].median(1), x.quantile(0.3, 1), x.msort()

    assert_matches_cpu(statistics, torch.randn(5, 11))
    x = torch.randint(4, (6, 37, 2))
    values, indices = on_cpu(tuple(x.to("vk").mode(1)))
    assert torch.equal(values, x.mode(1).values)
    assert torch.equal(indices, ((x == values[:, None]) * torch.arange(37)[:, None]).amax(1))


def test_compiled_orders_stay_in_one_graph():
    def ranked(x):
        return *x.sort(dim=0, descending=True, stable=True), *x.kthvalue(2), *x.median(0, True), *x.topk(2, 0)

    x = torch.randn(5, 11)
    with new_graphs() as graphs:
        assert_same(compiled(ranked)(x.to("vk")), ranked(x))
    assert len(graphs) == 1 and {"sort", "order statistic"} <= set(steps_of(graphs))


@pytest.mark.parametrize(("rows", "count", "replaces"), [(1, 20_000, True), (400, 1, False), (400, 2, False)])
def test_categories_in_different_chunks_have_their_shares(rows, count, replaces):
    weights = torch.zeros(4500)
    weights[[3, 259, 4400]] = torch.tensor([1.0, 2, 5])
    drawn = weights.to("vk").expand(rows, -1).multinomial(count, replaces).cpu()
    first = drawn.flatten() if replaces else drawn[:, 0]
    assert drawn.unique().tolist() == [3, 259, 4400]
    assert (first.bincount()[[3, 259, 4400]] / len(first)).tolist() == pytest.approx(
        [1 / 8, 2 / 8, 5 / 8], abs=2 / len(first) ** 0.5
    )


@pytest.mark.parametrize("bad", [-1, math.nan, math.inf, 0])
def test_bad_weights_are_refused_once(bad):
    weights = torch.tensor([[1.0, 2], [0, bad]], device="vk")
    with pytest.raises(RuntimeError, match="probability tensor"):
        weights.multinomial(1)
    assert torch.tensor([[0, 1.0], [1, -0.0]], device="vk").multinomial(1).tolist() == [[1], [0]]


def test_all_permutations_are_alike():
    torch.manual_seed(0)
    seen = [tuple(torch.randperm(4, device="vk").tolist()) for _ in range(1200)]
    chi_square = sum((seen.count(each) - 50) ** 2 / 50 for each in itertools.permutations(range(4)))
    assert chi_square < 50  # of 23 degrees of freedom

    order = torch.randperm(100_003, device="vk").cpu()
    assert torch.equal(order.sort().values, torch.arange(100_003))
    assert abs(torch.stack([order, torch.arange(100_003)]).double().corrcoef()[0, 1]) < 0.015
    assert (order.diff() > 0).float().mean().item() == pytest.approx(0.5, abs=0.005)
