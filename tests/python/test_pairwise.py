import math

import pytest
import torch
from helpers import assert_matches_cpu, compiled, new_graphs, steps_of
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def distances(x, y):
    return (x[..., :, None, :] - y[..., None, :, :]).square().sum(-1)


def gauss(x, y, b):
    return (-(x[:, None] - y[None]).square().sum(-1)).exp() @ b


def sinkhorn(x, y, b):
    potential = -(b[:, 0] - distances(x, y)).logsumexp(1)
    return (potential[:, None] - distances(x, y)).logsumexp(0)


def by_components(x, y, b):
    gaps = x[:, None] - y
    return (gaps[..., 0].sin() * gaps[..., -1] + b[:, 1]).mean(1)


def same_label(x, y, b):
    labels = (b[:, 0] > 0).long() << 40
    return (distances(x, y) * (torch.arange(len(x), device=x.device)[:, None] % 2 << 40 == labels)).mean(1)


CASES = {
    "gauss": gauss,
    "gauss of a vector": lambda x, y, b: gauss(x, y, b[:, 0]),
    "thin on the left": lambda x, y, b: b.T @ (-distances(y, x)).exp(),
    "forces": lambda x, y, b: ((x[:, None] - y) * (distances(x, y)[..., None] + 1) ** -1.5).sum(1),
    "sum of all": lambda x, y, b: (1 / (1 + distances(x, y))).mean(),
    "inner products": lambda x, y, b: ((x @ y.T) / 9 + 1).square().mean(0),
    "norm": lambda x, y, b: (x[:, None] - y).norm(dim=-1).mean(1),
    "manhattan": lambda x, y, b: (x[:, None] - y).abs().sum(-1).amin(1),
    "chamfer": lambda x, y, b: distances(x, y).min(1).values.mean() + distances(x, y).min(0).values.mean(),
    "largest of all": lambda x, y, b: distances(x, y).max(),
    "arg forms": lambda x, y, b: (distances(x, y).argmin(1), distances(x, y).argmax(0)),
    "k smallest": lambda x, y, b: tuple(distances(x, y).topk(6, largest=False)),
    "k largest": lambda x, y, b: tuple(distances(x, y).topk(3, dim=0)),
    "sinkhorn": sinkhorn,
    "softmax": lambda x, y, b: (-distances(x, y)).softmax(1) @ b,
    "cdist": lambda x, y, b: (-torch.cdist(x, y + 9)).exp() @ b,
    "count": lambda x, y, b: ((distances(x, y) < 1).sum(1), (distances(x, y) < 0.1).any(0)),
    "by components": by_components,
    "same label": same_label,
    "slices": lambda x, y, b: (x[:, None] - y)[..., :2].square().sum(-1).neg().exp() @ b,
    "unbound": lambda x, y, b: math.prod((x[:, None] - y).unbind(-1)).cos().mean(1),
    "einsum": lambda x, y, b: torch.einsum("ijd,ijd->ij", x[:, None] - y, x[:, None] - y).neg().exp() @ b,
    "cdist 1": lambda x, y, b: torch.cdist(x, y, p=1).mean(1),
    "without the diagonal": lambda x, y, b: (distances(x, x) + 99 * torch.eye(len(x), device=x.device)).amin(1),
    "triangle": lambda x, y, b: (-distances(x, y)).exp().triu(1).sum(1),
    "checkpoint": lambda x, y, b: checkpoint(gauss, x, y, b, use_reentrant=False),
    "batch": lambda x, y, b: (-distances(x.view(2, -1, 3), y.view(2, -1, 3))).exp() @ b.view(2, -1, 2),
}


def clouds(m, n, width=3, dtype=torch.float32):
    return torch.randn(m, width, dtype=dtype), torch.randn(n, width, dtype=dtype), torch.randn(n, 2, dtype=dtype)


def peak_bytes(action):
    torch.vk.empty_cache()
    torch.vk.reset_peak_memory_stats()
    before = torch.vk.memory_reserved()
    action()
    return torch.vk.max_memory_reserved() - before


def assert_is_linear(function, *inputs, tolerance=1e-3):
    with new_graphs() as graphs:
        peak = peak_bytes(lambda: assert_matches_cpu(function, *inputs, on_vk=compiled(function), tolerance=tolerance))
    # Less than a boolean for each pair, forward and backward.
    assert peak < 0.9 * len(inputs[0]) * len(inputs[1])
    assert any(step.startswith("pairwise") for step in steps_of(graphs))


@pytest.mark.parametrize("name", CASES)
def test_it_matches_the_cpu_in_linear_memory(name):
    assert_is_linear(CASES[name], *clouds(1502, 1300))


@pytest.mark.parametrize("name", ["gauss", "chamfer", "sinkhorn", "same label"])
def test_float64(name):
    assert_is_linear(CASES[name], *clouds(2100, 1900, dtype=torch.float64), tolerance=1e-10)


@pytest.mark.parametrize("width", [1, 24])
def test_other_inner_dimensions(width):
    x, y, b = clouds(3000, 2500, width)
    assert_is_linear(gauss, x / width**0.5, y / width**0.5, b)


def test_halves_sum_in_f32():
    inputs = [each.half() for each in clouds(200, 3000)]
    expected = gauss(*(each.double() for each in inputs))
    result = compiled(gauss)(*(each.to("vk") for each in inputs)).cpu()
    assert (result - expected).norm() < 2e-3 * expected.norm()


def test_many_rows_take_several_launches():
    size = 9000 if "llvmpipe" in torch.vk.get_device_name() else 500_000
    x, y, b = clouds(size, size)
    torch.compiler.reset()
    result = compiled(gauss)(x.to("vk"), y.to("vk"), b.to("vk")).cpu()
    assert_close(result[:: size // 93], gauss(x[:: size // 93], y, b), atol=1e-3, rtol=1e-4)
    (choice, *_) = (each for each in torch.vk.explain() if f"n={size}" in each.problem and "pairwise" in each.problem)
    assert f"m={size}" not in choice.problem


def test_sizes_and_a_bandwidth_may_change_from_call_to_call():
    def density(x, y, bandwidth):
        return (distances(x, y) / -bandwidth).exp().mean(1)

    ours = compiled(density)
    with new_graphs() as graphs:
        for m, n, bandwidth in [(200, 300, 1.0), (210, 310, 0.5), (220, 330, 0.7), (230, 350, 0.9), (240, 370, 0.3)]:
            x, y, _ = clouds(m, n)
            assert_close(ours(x.to("vk"), y.to("vk"), bandwidth).cpu(), density(x, y, bandwidth))
    assert steps_of(graphs).count("pairwise mean") == 5


@pytest.mark.parametrize("dynamic", [None, True])
def test_small_first_calls_leave_a_large_one_linear(dynamic):
    torch.compiler.reset()
    ours = compiled(gauss, dynamic=dynamic)
    for m, n in [(40, 30), (20, 12)]:
        assert_matches_cpu(gauss, *clouds(m, n), on_vk=ours)
    inputs = clouds(1502, 1300)
    assert peak_bytes(lambda: assert_matches_cpu(gauss, *inputs, on_vk=ours, tolerance=1e-3)) < 1502 * 1300


def test_infinities_nans_and_ties_are_as_in_pytorch():
    def reductions(x, y):
        sums = x[:, None] + y
        ranked = sums.topk(4, largest=False).values, sums.topk(4).values
        return sums.sum(1), sums.amax(1), *sums.min(1), sums.argmax(1), sums.logsumexp(1), *ranked

    x = torch.tensor([0, 1, math.inf, -math.inf, math.nan]).repeat(8)
    ours = compiled(reductions)
    for special in (0, math.inf, -math.inf, math.nan):
        y = torch.randint(3, (700,)).float().index_fill(0, torch.tensor([5, 400]), special)
        assert_close(ours(x.to("vk"), y.to("vk")), reductions(x, y), equal_nan=True, check_device=False)


def test_pairs_that_are_a_result_are_stored_and_their_minimum_has_its_gradient():
    def both(x, y, b):
        return distances(x, y), distances(x, y).amin(1)

    assert_matches_cpu(both, *clouds(90, 120), on_vk=compiled(both), tolerance=2e-3)
