"""grid_sample, affine_grid and torchvision's operators against the CPU, at sizes that reach every pass."""

from functools import partial
from math import inf, nan

import pytest
import torch
import torch.nn.functional as F
from helpers import assert_matches_cpu, compiled, new_graphs, steps_of
from torch import rand, randn
from torch.testing import assert_close
from torchvision import ops

torch.manual_seed(0)


def sampling(mode="bilinear", padding="zeros", aligns=False):
    return partial(F.grid_sample, mode=mode, padding_mode=padding, align_corners=aligns)


def channels_last(*shape):
    return randn(shape).contiguous(memory_format=torch.channels_last)


def boxes(count, side, largest):
    starts = rand(count, 2) * side - 3
    return torch.cat([starts, starts + rand(count, 2) * largest], 1)


def regions(count, images, side, largest):
    return torch.cat([torch.randint(images, (count, 1)).float(), boxes(count, side, largest)], 1)


def pooling(operator, table, *arguments):
    return lambda x: operator(x, table.to(x), *arguments)


def deforming(**options):
    return lambda x, offsets, weight, bias, mask=None: ops.deform_conv2d(x, offsets, weight, bias, mask=mask, **options)


LARGE = torch.tensor([[0, -5, 1, 420, 399], [0, 3, 3, 20, 30], [0, -300, 7, 350, 330.0]])

CASES = {
    "many channels": (sampling(), channels_last(2, 24, 9, 7), 1.2 * rand(2, 2, 11, 13).permute(0, 2, 3, 1) - 0.1),
    "crowded borders": (sampling("bicubic", "border"), randn(2, 5, 4, 3), 3 * randn(2, 30, 31, 2)),
    "a crowded volume": (sampling("nearest", "reflection", True), randn(1, 9, 2, 3, 2), randn(1, 9, 10, 11, 3)),
    "affine grids": (
        lambda flat, deep: [F.affine_grid(flat, (2, 1, 5, 1), False), F.affine_grid(deep.mT, (1, 3, 2, 4, 3), True)],
        randn(2, 2, 3),
        randn(1, 4, 3),
    ),
    "many small regions": (pooling(ops.roi_align, regions(600, 2, 20, 6), (3, 10), 0.9, 2, True), randn(2, 5, 19, 21)),
    "regions beyond the image": (pooling(ops.roi_align, regions(9, 2, 20, 90), (2, 3)), channels_last(2, 8, 19, 21)),
    "maxima": (pooling(ops.roi_pool, regions(30, 2, 40, 30).round(), (3, 7), 0.5), randn(2, 5, 19, 21)),
    "maxima that bins share": (pooling(ops.roi_pool, regions(1100, 2, 35, 9).round(), (9, 10)), randn(2, 5, 35, 37)),
    "large bins": (pooling(ops.roi_align, LARGE, (1, 2)), randn(1, 5, 400, 410)),
    "their equal maxima": (pooling(ops.roi_pool, LARGE, (1, 2)), randn(1, 5, 400, 410).round()),
    "bins with their own channels": (pooling(ops.ps_roi_align, regions(30, 2, 20, 15), (2, 3)), randn(2, 30, 19, 21)),
    "their averages": (pooling(ops.ps_roi_pool, regions(30, 2, 20, 15), (2, 3)), randn(2, 30, 19, 21)),
    "groups of weights and of offsets": (
        deforming(stride=(2, 1), padding=(1, 0), dilation=(2, 1)),
        *(randn(each) for each in [(2, 24, 9, 6), (2, 36, 4, 5), (4, 12, 3, 2), (4,), (2, 18, 4, 5)]),
    ),
    "offsets that start at zero": (
        deforming(padding=1),
        randn(2, 3, 5, 4),
        torch.zeros(2, 18, 5, 4),
        randn(2, 3, 3, 3),
        randn(2),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_the_cpu(name):
    assert_matches_cpu(*CASES[name], tolerance=5e-4)


def test_half_a_million_points_in_one_cell_all_count():
    image = torch.zeros(1, 1, 3, 3, device="vk", requires_grad=True)
    grid = torch.full((1, 1, 2**19 + 1057, 2), 0.5)
    grid[:, :, :37] = -1
    sampling(aligns=True)(image, grid.to("vk")).sum().backward()
    share = (grid.shape[2] - 37) / 4
    assert image.grad.flatten().tolist() == [37, 0, 0, 0, share, share, 0, share, share]


def test_nothing_to_sample_gives_zero_gradients():
    assert_matches_cpu(sampling(), randn(2, 0, 4, 4), randn(2, 3, 3, 2))
    assert_matches_cpu(pooling(ops.roi_align, torch.zeros(0, 5), 2), randn(1, 2, 4, 4))
    assert_matches_cpu(deforming(), randn(0, 2, 4, 4), randn(0, 2, 4, 4), randn(3, 2, 1, 1), randn(3))


def test_wild_regions_harm_no_others():
    wild = [[0, nan, 0, 4, nan], [0, -inf, -inf, inf, inf], [0, -1e30, 0, 1e30, 1e9]]
    table, image = torch.tensor([[1, 2, 1, 9, 7], *wild]), randn(2, 5, 19, 21)
    for operator in ops.roi_align, ops.roi_pool:
        on_device = image.to("vk").requires_grad_()
        pooled = operator(on_device, table.to("vk"), 2)
        assert_close(pooled[:1].cpu(), operator(image, table[:1], 2))
        assert_close(torch.autograd.grad(pooled[:1].sum(), on_device)[0].sum().item(), 20.0, atol=1e-4, rtol=0)


@pytest.mark.parametrize("number", [2, -1, nan])
def test_a_region_of_no_image_is_an_index_error(number):
    table, image = torch.tensor([[1, 0, 0, 4, 4], [number, 0, 0, 4, 4.0]]).to("vk"), randn(2, 5, 19, 21).to("vk")
    message = r"the image of a region: index -?\d+ is out of bounds for size 2"
    with pytest.raises(IndexError, match=message):
        ops.roi_align(image, table, 2).cpu()
    grad = torch.ones(2, 5, 2, 2, device="vk")
    with pytest.raises(IndexError, match=message):
        torch.ops.torchvision._roi_pool_backward(grad, table, grad.int(), 1, 2, 2, *image.shape).cpu()
    assert_close(ops.roi_align(image, table[:1], 2).cpu(), ops.roi_align(image.cpu(), table[:1].cpu(), 2))


@pytest.mark.parametrize(
    ("count", "threshold"), [(0, 0.5), (1, 0.5), (700, -1), (4500, 0.3), (4500, 1 / 3), (700, 0.5)]
)
def test_nms_keeps_what_the_cpu_keeps(count, threshold):
    """Whole coordinates give ties with the threshold, and few scores give ties among those."""
    table, scores = boxes(count, 90, 9).round(), torch.randint(50, (count,)).float()
    table[5:6, 0] = nan
    assert_close(ops.nms(table.to("vk"), scores.to("vk"), threshold).cpu(), ops.nms(table, scores, threshold))


def test_nms_follows_a_chain_of_boxes():
    table = torch.tensor([0.0, 0, 4, 1]) + torch.arange(700)[:, None] * torch.tensor([1, 0, 1, 0])
    assert ops.nms(table.to("vk"), torch.ones(700, device="vk"), 0.5).tolist() == list(range(0, 700, 2))


def test_a_compiled_warp_stays_in_its_graphs():
    def warp(image, matrices):
        return sampling()(image, F.affine_grid(matrices, (2, 24, 5, 6), align_corners=False))

    with new_graphs() as graphs:
        assert_matches_cpu(warp, channels_last(2, 24, 9, 7), randn(2, 2, 3), on_vk=compiled(warp))
    assert {"affine grid", "grid sample", "grid sample backward"} <= set(steps_of(graphs))
