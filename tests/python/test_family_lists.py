"""Operators on many tensors, triangles, fused draws and fused losses, against the CPU."""

import math

import pytest
import torch
import torch.nn.functional as F
from helpers import assert_matches_cpu


def moved(tensors):
    return [each.to("vk") for each in tensors]


def assert_same(function, *inputs):
    """In values and in strides. The inputs are dense."""
    found, wanted = function(*moved(inputs)), function(*inputs)
    found, wanted = ([found], [wanted]) if isinstance(wanted, torch.Tensor) else (found, wanted)
    torch.testing.assert_close([each.cpu() for each in found], list(wanted), rtol=0, atol=0, equal_nan=True)
    assert [each.stride() for each in found] == [each.stride() for each in wanted]


def counting(*shape, dtype=torch.float32):
    return torch.randint(100, shape).to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.uint8, torch.int64])
def test_pieces_of_every_alignment_join(dtype):
    pieces = [counting(3, length, dtype=dtype) for length in (16, 4096, 8, 4, 2, 1, 0, 2501, 4)]
    assert_same(lambda *each: torch.cat(each, 1), *pieces)


def test_more_pieces_than_a_launch_takes():
    pieces = [counting(1 + i % 7) for i in range(600)]
    assert_same(lambda *each: torch.cat(each), *pieces)
    torch.testing.assert_close(
        [each.cpu() for each in torch._foreach_max(moved(pieces))], list(torch._foreach_max(pieces))
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: torch.cat([a.transpose(1, 2)[:, :, :2], b.transpose(1, 2)], 2),
        lambda a, b: torch.cat([each.contiguous(memory_format=torch.channels_last) for each in (a, b)], 1),
        lambda a, b: torch.cat([a, b.half(), a[:1].expand(3, -1, -1, -1), b.new_empty(0)]),
        lambda a, b: [torch.stack([a, b], axis) for axis in (0, 2, -1)],
        lambda a, b: torch.stack([each.contiguous(memory_format=torch.channels_last) for each in (a, b)]),
        lambda a, b: torch.stack([a[0, 0, 0, 1], b[0, 1, 0, 0]]),
        lambda a, b: torch.split_with_sizes_copy(a, [1, 0, 4], 2),
        lambda a, b: torch._chunk_cat([a, b[0], b[0, 0, 0]], 0, 3),
        lambda a, b: torch._chunk_cat([a, b], 1, 2),
        lambda a, b: torch.block_diag(a[0, 0], b[0, 0, 0], a[0, 0, 0, 0], b[1, 1].t()),
        lambda a, b: [a.roll(7), a.roll((-1, 2, 9), (1, 2, -1)), a.roll((1, 3), (1, 1)), a.mT.roll(1, 0)],
        lambda a, b: [a.repeat(2, 1, 3, 1, 2), a.mT.repeat(1, 1, 1, 2), a.repeat(1, 0, 1, 1)],
    ],
)
def test_tensors_are_joined_and_taken_apart(function):
    assert_same(function, counting(2, 4, 5, 8), counting(2, 4, 5, 8))


def test_a_large_transposed_piece_joins_its_neighbours():
    assert_same(lambda a, b: torch.cat([a, b.t(), a]), counting(2, 512), counting(512, 520))


def test_outputs_that_are_given():
    whole, outs = counting(4, 6), moved([counting(4, 2), counting(4, 4)])
    torch.split_with_sizes_copy(whole.to("vk"), [2, 4], 1, out=outs)
    assert torch.cat(outs, 1).cpu().equal(whole)
    sources = [counting(5, dtype=torch.int32), counting(3, 2).t()]
    targets = moved([counting(5), counting(2, 3, dtype=torch.float16)])
    torch._foreach_copy_(targets, moved(sources))
    assert [each.tolist() for each in targets] == [each.tolist() for each in sources]


def test_lists_of_integers_keep_their_dtype_unless_a_number_promotes_it():
    pieces = [counting(3, dtype=torch.int64) + 2**40, counting(5, dtype=torch.int64)]
    assert_same(lambda *each: torch._foreach_add(each, each, alpha=3) + torch._foreach_mul(each, [2, 0.5]), *pieces)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bool])
def test_triangles(dtype):
    def triangles(a):
        return [a.tril(), a.triu(2), a.tril(-3), a.triu(-(2**40)), a[:, :, :1].tril(-1), a.clone().triu_(1)]

    assert_same(triangles, (counting(3, 9, 13) + 1).to(dtype))


def ragged(dtype, device):
    """At all alignments, among elements that must not count."""
    torch.manual_seed(1)
    flat = torch.randn(90_000).to(dtype)
    flat[[0, 2, 67, 81, 82, 80_084]] = math.nan
    flat = flat.to(device)
    return flat, [flat[1:2], flat[3:67], flat[68:80].view(3, 4).t(), flat[83:80_084], flat[80_085::2]]


@pytest.mark.parametrize(
    ("dtype", "order"),
    [(torch.float32, order) for order in (2, 1, 0, math.inf, -math.inf, 3.5)]
    + [(torch.float16, 2), (torch.float64, 2)],
)
def test_norms_of_a_list(dtype, order):
    found = torch.stack(torch._foreach_norm(ragged(dtype, "vk")[1], order)).cpu()
    wanted = [torch.linalg.vector_norm(each.double(), order) for each in ragged(dtype, "cpu")[1]]
    torch.testing.assert_close(found, torch.stack(wanted).to(dtype))


def test_sums_of_powers_and_maxima():
    (flat, given), (_, tensors) = ragged(torch.float32, "vk"), ragged(torch.float32, "cpu")
    wanted = torch.stack([each.double().square().sum().float() for each in tensors])
    torch.testing.assert_close(torch.stack(torch._foreach_powsum(given, 2)).cpu(), wanted)
    found = torch.stack(torch._foreach_max([*given, flat]))
    torch.testing.assert_close(found.tolist(), [each.max().item() for each in tensors] + [math.nan], equal_nan=True)
    assert torch._foreach_max([torch.tensor([-(2**62), -(2**61) - 1], device="vk")])[0].item() == -(2**61) - 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_gradients_are_checked_and_unscaled_in_place(dtype):
    (flat, grads), (wanted, tensors) = ragged(dtype, "vk"), ragged(dtype, "cpu")
    found, factor = torch.zeros(1, device="vk"), torch.tensor([0.25], device="vk")
    torch._amp_foreach_non_finite_check_and_unscale_(grads, found, factor)
    torch._foreach_mul_(tensors, 0.25)
    torch.testing.assert_close(flat.cpu(), wanted, rtol=0, atol=0, equal_nan=True)
    assert found.item() == 0
    grads[3][-1] = -math.inf
    torch._amp_foreach_non_finite_check_and_unscale_(grads, found, factor)
    assert found.item() == 1


def test_a_seed_gives_each_law_the_same_units():
    def drawn(draw, dtype=torch.float32):
        torch.manual_seed(5)
        return draw(torch.empty(5004, dtype=dtype, device="vk")[1:]).cpu()

    units = drawn(torch.Tensor.uniform_)
    assert drawn(lambda x: x.bernoulli_(0.3), torch.bool).equal(units < 0.3)
    chances = torch.rand(5003)
    assert drawn(lambda x: x.bernoulli_(chances.to("vk")), torch.float16).equal((units < chances).half())
    torch.testing.assert_close(drawn(lambda x: x.exponential_(2)), -torch.log1p(-units) / 2)
    assert drawn(lambda x: x.normal_(), torch.bfloat16).equal(drawn(lambda x: x.normal_()).bfloat16())
    bits = [each % 2**64 for each in drawn(lambda x: x.random_(-(2**63), None), torch.int64).tolist()]
    for size in (1, 7, 2**32 + 5, 3 * 2**61):
        assert drawn(lambda x, size=size: x.random_(size), torch.int64).tolist() == [(b ^ 2**63) % size for b in bits]


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("shape", [(5,), (1500, 5), (2, 5, 30, 41)])
def test_likelihoods(shape, reduction):
    classes = torch.randint(5, shape[:1] + shape[2:]) if len(shape) > 1 else torch.tensor(2)

    def loss(x, classes):
        if x.ndim == 4 and not x.is_cpu:  # whose backward pass refuses this layout
            x = x.contiguous(memory_format=torch.channels_last)
        weights = torch.linspace(1, 2, 5, device=x.device)
        return F.nll_loss(x, classes, weights, ignore_index=3, reduction=reduction)

    assert_matches_cpu(loss, torch.randn(shape), classes)


@pytest.mark.parametrize("classes", [[], [-(2**40)]])
def test_a_likelihood_of_no_samples_that_count(classes):
    def losses(x, classes):
        return [F.nll_loss(x, classes, ignore_index=-(2**40), reduction=each) for each in ("none", "mean")]

    assert_matches_cpu(losses, torch.randn(len(classes), 3), torch.tensor(classes, dtype=torch.long))


def test_a_half_mean_divides_by_more_than_a_half_holds():
    x = torch.full((70_000, 2), -2.0, dtype=torch.float16, device="vk", requires_grad=True)
    loss = F.nll_loss(x, torch.ones(70_000, dtype=torch.long, device="vk"))
    (loss * 700).backward()
    assert loss.item() == 2 and x.grad[-1].tolist() == pytest.approx([0, -0.01], rel=1e-3)


@pytest.mark.parametrize(
    "loss",
    [
        F.mse_loss,
        lambda a, b: F.smooth_l1_loss(a.t(), b.t().contiguous(), beta=0.3, reduction="sum"),
        lambda a, b: F.binary_cross_entropy(a, b.detach(), b[0].detach()),
        lambda a, b: F.binary_cross_entropy_with_logits(a * 50 - 25, b, pos_weight=b[0].detach()),
        lambda a, b: F.binary_cross_entropy_with_logits(a, b, b.detach(), reduction="none"),
        lambda a, b: F.mse_loss(a[:0], b[:0]),
    ],
)
def test_losses_that_are_summed_in_their_kernel(loss):
    assert_matches_cpu(loss, torch.rand(131, 77), torch.rand(131, 77))


def test_the_indices_of_triangles():
    sizes = [(0, 3), (3, 0), (4, 9), (9, 4)]
    cases = [(*size, offset) for size in sizes for offset in (-20, -6, 0, 2, 20)]
    for case in [*cases, (700, 600, 3), (2**33, 3, 5 - 2**33), (3, 2**33, 2**33 - 5)]:
        for function in torch.tril_indices, torch.triu_indices:
            if max(case) < 1000 or (function is torch.tril_indices) == (case[2] < 0):
                assert torch.equal(function(*case, device="vk").cpu(), function(*case)), (function, case)
    assert torch.tril_indices(2, 2, dtype=torch.int, device="vk").dtype == torch.int


def test_a_list_of_any_dtypes_is_zeroed():
    wholes = [torch.ones(7, dtype=dtype, device="vk") for dtype in (torch.half, torch.half, torch.bool, torch.long)]
    torch._foreach_zero_([each[1:-1] for each in wholes])
    assert [each.tolist() for each in wholes] == [[1, 0, 0, 0, 0, 0, 1]] * 4


def test_items_of_a_list_that_overlap_take_turns():
    def add_to_windows(x):
        x = x.clone()
        torch._foreach_add_([x[start : start + 5] for start in (20, 0, 3, 30, 20, 7)], 1)
        torch._foreach_add_([x[:8], x[8:16], x[16:24]], [x[32:], x[:8], x[8:16]])
        return x

    assert_same(add_to_windows, counting(40))


@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_margins_of_strided_scores_and_of_one_sample(reduction):
    def margins(x, lists):
        batches = (x.T, lists), (x[:, 1], lists[1]), (x.T[:0], lists[:0])
        return [
            (
                F.multilabel_margin_loss(scores, labels, reduction=reduction),
                F.multi_margin_loss(scores, labels[..., 0].abs(), margin=0.3, reduction=reduction),
            )
            for scores, labels in batches[: 3 if reduction == "none" else 2]
        ]

    assert_matches_cpu(margins, torch.randn(45, 6), torch.randint(-1, 9, (6, 45)))


def test_margins_of_a_few_among_many_classes():
    lists = torch.full((2, 9000), -1)
    lists[0, :300], lists[1, :3] = torch.randint(9000, (300,)), 5
    assert_matches_cpu(F.multilabel_margin_loss, torch.randn(2, 9000).double(), lists, tolerance=1e-9)


def test_cross_products_broadcast_along_any_axis():
    assert_matches_cpu(lambda a, b: torch.linalg.cross(a, b, dim=-2), torch.randn(4, 3, 1), torch.randn(1, 3, 5))
    assert torch.linalg.cross(*torch.ones(2, 0, 3, device="vk")).shape == (0, 3)
