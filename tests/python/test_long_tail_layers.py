"""Resampling, margin and CTC losses, embedding bags, distances and segments, beyond OpInfo's samples."""

from functools import partial
from math import inf, nan

import pytest
import torch
import torch.nn.functional as F
from helpers import assert_matches_cpu
from torch import rand, randint, randn, tensor, zeros

torch.manual_seed(0)
PADDINGS = ("zeros", "border", "reflection")
SCORES, TABLE = randn(3, 5), randn(6, 4)
NO_INDICES = zeros(0, dtype=torch.long)


def wild_grid(rank, values):
    grid = torch.full((len(values), rank), 0.1)
    grid[:, 0] = tensor(values)
    return grid.view(1, *[1] * (rank - 1), -1, rank)


def sample_everywhere(images, grid, mode="bilinear", paddings=PADDINGS):
    return [F.grid_sample(images, grid, mode, padding, aligns) for padding in paddings for aligns in (False, True)]


def ctc(scores, targets, durations, lengths, **settings):
    return F.ctc_loss(scores.log_softmax(2), targets, durations, lengths, reduction="none", **settings)


def all_bags(table, indices, offsets, **settings):
    return [F.embedding_bag(indices, table, offsets, mode=mode, **settings) for mode in ("sum", "mean", "max")]


def all_segments(data, **settings):
    return [torch.segment_reduce(data, kind, **settings) for kind in ("sum", "mean", "max", "min", "prod")]


def all_distances(points, others):
    return [(torch.cdist(points, others, p), F.pdist(points, p)) for p in (0, 0.5, 1, 1.5, 2, 3, inf)]


CASES = {
    "a warp of channels-last images": (
        partial(sample_everywhere, mode="bicubic", paddings=["reflection"]),
        randn(2, 8, 30, 40).double().contiguous(memory_format=torch.channels_last),
        randn(2, 50, 60, 2).double() * 2,
    ),
    "a volume that is one voxel deep": (sample_everywhere, randn(2, 3, 1, 5, 4), randn(2, 3, 4, 5, 3)),
    "points on the edges": (sample_everywhere, randn(1, 2, 3, 5), wild_grid(2, [-1, 1, 0, -3, 3, 0.5])),
    "wild points in an image": (
        lambda images, grid: [
            sample_everywhere(images.detach(), grid.detach(), mode) for mode in ("nearest", "bilinear")
        ],
        randn(1, 2, 3, 5),
        wild_grid(2, [nan, inf, -inf, 0.3]),
    ),
    "wild points in a volume": (
        partial(sample_everywhere, paddings=["zeros"]),
        randn(1, 2, 3, 4, 5),
        wild_grid(3, [nan, inf, -inf, 1e30, -1e10, 0.3]),
    ),
    "no points": (sample_everywhere, randn(2, 3, 4, 4), zeros(2, 0, 3, 2)),
    "certain probabilities": (
        lambda p, t, w: F.binary_cross_entropy(p, t.detach(), w.detach(), reduction="none"),
        tensor([[0, 0, 1, 1, 1e-30]]),
        tensor([[0.0, 1, 0, 1, 1]]),
        rand(5),
    ),
    "margins of many classes": (
        lambda x, y, w: F.multi_margin_loss(x, y, 2, 0.5, w.detach(), reduction="none"),
        randn(64, 1000),
        randint(1000, (64,)),
        rand(1000),
    ),
    "lists that are empty, repeat, or go on after their end": (
        partial(F.multilabel_margin_loss, reduction="none"),
        SCORES,
        tensor([[-1, 2, 0, 0, 0], [3, 3, 0, -1, 4], [4, 3, 2, 1, 0]]),
    ),
    "lists in several chunks": (
        partial(F.multilabel_margin_loss, reduction="sum"),
        randn(5, 2000).double(),
        randint(2000, (5, 2000)),
    ),
    "long utterances": (
        lambda x, y: ctc(x, y, (300, 211, 90, 300), (40, 0, 33, 1), blank=28),
        randn(300, 4, 29).double(),
        randint(28, (74,), dtype=torch.int),
    ),
    "utterances that are too short": (
        lambda x, y, t, n: [ctc(x, y, t, n, zero_infinity=zeroes) for zeroes in (True, False)],
        randn(4, 5, 3),
        tensor([[1, 1, 1], [1, 2, 1], [2, 99, -1], [1, 1, 1], [2, 2, 2]]),
        tensor([4, 3, 2, 0, 0]),
        tensor([3, 3, 1, 0, 1]),
    ),
    "only empty transcripts": (lambda x, y: ctc(x, y, (4, 2), (0, 0)), randn(4, 2, 3), NO_INDICES),
    "bags that are empty or all padding": (
        partial(all_bags, padding_idx=2, include_last_offset=True),
        TABLE,
        tensor([2, 2, 5, 2, 0, 5, 1], dtype=torch.int),
        tensor([0, 0, 2, 6, 7, 7], dtype=torch.int),
    ),
    "bags of nothing": (all_bags, TABLE, NO_INDICES, tensor([0, 0])),
    "bags of ties and special values": (
        all_bags,
        tensor([[1, nan, -inf, 2], [1, 3, -inf, nan], [0, inf, -inf, 1]]),
        tensor([0, 1, 2, 1, 0]),
        tensor([0, 3]),
    ),
    "weighted bags in several chunks": (
        lambda table, indices, weights: F.embedding_bag(indices, table, mode="sum", per_sample_weights=weights),
        randn(500, 2100),
        randint(500, (400, 20)),
        randn(400, 20),
    ),
    "rows that are limited in place": (
        lambda table, rows: torch.embedding_renorm_(table.detach().T, rows, 4.0, 1.0),
        TABLE,
        tensor([[3, 0], [3, -2]]),
    ),
    "points that coincide": (all_distances, TABLE[[0, 1, 0, 2]], TABLE[:2] * tensor([1, 1, 1, 0])),
    "a single point": (all_distances, randn(1, 3), randn(0, 3)),
    "distances in several chunks": (
        lambda a, b: (torch.cdist(a, b, 1), F.pdist(a)),
        randn(190, 500),
        randn(2, 1, 90, 500),
    ),
    "segments of special values": (
        lambda data, offsets: all_segments(data, offsets=offsets),
        tensor([7, 0, 2, 3, 0, 0, 5, nan, 4, 2, 2, -1, nan]),
        tensor([1, 4, 4, 7, 9, 12]),
    ),
    "many segments": (
        lambda data, lengths: all_segments(data, lengths=lengths, axis=1, initial=1.5),
        1 + randn(2, 3000, 8).double() / 50,
        tensor([[2000, 0, *[10] * 100], [30] * 100 + [0, 0]], dtype=torch.int),
    ),
}

BAD_INDICES = [
    ("multi_margin_loss", F.multi_margin_loss, SCORES, tensor([0, 5, 1])),
    ("multi_margin_loss", F.multi_margin_loss, SCORES, tensor([0, -(2**40), 1])),
    ("multilabel_margin_loss", F.multilabel_margin_loss, SCORES[0], tensor([0, 5, -1, 0, 0])),
    ("multilabel_margin_loss", F.multilabel_margin_loss, SCORES[0], tensor([0, -2, 0, 0, 0])),
    ("ctc_loss", lambda x, y: ctc(x, y, (4,), (2,)), randn(4, 1, 3), tensor([[1, 3]])),
    ("embedding_bag", F.embedding_bag, tensor([[0, 6]]), TABLE),
    ("embedding_bag", partial(F.embedding_bag, mode="max"), tensor([[-1, 0]]), TABLE),
    *(
        ("embedding_bag", F.embedding_bag, tensor([0, 1, 2]), TABLE, tensor(offsets))
        for offsets in ([1, 2], [0, 4], [0, 2, 1])
    ),
    ("embedding_renorm_", lambda table, rows: torch.embedding_renorm_(table, rows, 1, 2), TABLE, tensor([-7])),
    ("segment_reduce", lambda x, n: torch.segment_reduce(x, "sum", lengths=n, unsafe=True), TABLE, tensor([4, 3])),
    ("segment_reduce", lambda x, ends: torch.segment_reduce(x, "max", offsets=ends), TABLE, tensor([0, 4, 2])),
]

BAD_ARGUMENTS = [
    ("input should be between 0 and 1", F.binary_cross_entropy, tensor([0.5, nan]), zeros(2)),
    ("target should be between 0 and 1", F.binary_cross_entropy, zeros(2), tensor([0.5, 1.5])),
    ("input_lengths to have value at most 4", lambda x, y: ctc(x, y, (5,), (1,)), randn(4, 1, 3), tensor([[1]])),
    ("size at least 2 at dimension 1", lambda x, y: ctc(x, y, (4,), (2,)), randn(4, 1, 3), tensor([[1]])),
    ("negative value", lambda x, n: torch.segment_reduce(x, "sum", lengths=n), TABLE, tensor([7, -1])),
    ("to sum to data.size", lambda x, n: torch.segment_reduce(x, "sum", lengths=n), TABLE, tensor([2, 3])),
    (
        "expected scalar type Float",
        partial(F.grid_sample, align_corners=True),
        rand(1, 1, 2, 2),
        rand(1, 1, 1, 2).half(),
    ),
]


def on_device(tensors):
    return [each.to("vk") for each in tensors]


@pytest.mark.parametrize("name", CASES)
def test_matches_the_cpu(name):
    assert_matches_cpu(*CASES[name], tolerance=5e-4)


@pytest.mark.parametrize("case", BAD_INDICES, ids=lambda case: case[0])
def test_a_bad_index_names_the_operator(case):
    name, function, *inputs = case
    with pytest.raises(IndexError, match=name):
        function(*on_device(inputs))
        torch.vk.synchronize()
    assert torch.ones(3, device="vk").sum().item() == 3


@pytest.mark.parametrize("case", BAD_ARGUMENTS, ids=lambda case: case[0])
def test_a_bad_argument_gets_the_error_of_the_cpu(case):
    message, function, *inputs = case
    for given in inputs, on_device(inputs):
        with pytest.raises(RuntimeError, match=message):
            function(*given)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.ctc_loss(x[:, None], torch.arange(1, 9, device=x.device)[None], (200,), (8,), reduction="sum"),
        lambda x: F.pdist(x, inf),
    ],
    ids=["ctc_loss", "pdist"],
)
def test_a_gradient_in_half_does_not_rest_on_rounded_results(function):
    start = randn(200, 12).log_softmax(1).half()
    ours, theirs = start.to("vk").requires_grad_(), start.float().requires_grad_()
    for each in ours, theirs:
        function(each).sum().backward()
    torch.testing.assert_close(ours.grad.cpu().float(), theirs.grad, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("padding", ["border", "reflection"])
def test_the_gradient_of_wild_points_stays_in_the_image(padding):
    """The CPU crashes on these."""
    image = torch.ones(1, 1, 3, 5, device="vk", requires_grad=True)
    grid = wild_grid(2, [nan, inf, -inf, 1e30, -1e10]).to("vk")
    F.grid_sample(image, grid, "bilinear", padding, align_corners=False).sum().backward()
    assert image.grad.sum().item() == pytest.approx(5)


def test_a_bag_divides_each_row_by_its_own_count():
    """The CPU takes the count of another row here."""
    table = TABLE.to("vk").requires_grad_()
    F.embedding_bag(
        tensor([[0, 0, 0, 3, 5, 5]], device="vk"), table, mode="sum", scale_grad_by_freq=True
    ).sum().backward()
    assert table.grad[:, 0].tolist() == [1, 0, 0, 1, 0, 1]


def test_distances_need_less_memory_than_their_differences():
    points = randn(256, 1024).to("vk")
    torch.vk.reset_peak_memory_stats()
    before = torch.vk.memory_allocated()
    torch.cdist(points, points, 1)
    assert torch.vk.max_memory_allocated() - before < len(points) * points.nbytes / 2


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("aligns", [False, True])
def test_a_cubic_sample_of_a_volume_is_separable(padding, aligns):
    """The CPU of PyTorch 2.11 has no such sample, so the volume is the product of a plane and a line."""
    sample = partial(F.grid_sample, mode="bicubic", padding_mode=padding, align_corners=aligns)
    plane, line, grid = (each.double().requires_grad_() for each in (randn(1, 2, 5, 6), randn(1, 2, 1, 4), randn(9, 3)))
    points = grid.view(1, 1, -1, 3)
    depths = F.pad(points[..., 2:], (0, 1))
    theirs = sample(plane, points[..., :2]) * sample(line.expand(1, 2, 9, 4), depths)
    volume = plane.unsqueeze(2) * line.view(1, 2, 4, 1, 1)
    ours = sample(volume.to("vk"), points.unsqueeze(1).to("vk")).squeeze(2).cpu()
    results = [(each, torch.autograd.grad(each.sum(), (plane, line, grid))) for each in (ours, theirs)]
    torch.testing.assert_close(*results)
