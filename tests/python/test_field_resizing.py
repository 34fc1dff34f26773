"""Interpolation by scales that the sizes do not tell."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

# On four pixels, 2.2 doubles the size and 1.2 keeps it.
SCALES = [2.2, 1.2, 0.7, 3.1]


def test_the_nearest_pixel_follows_the_scale():
    resized = F.interpolate(torch.arange(4.0, device="vk").view(1, 1, 4), scale_factor=2.2)
    assert resized.flatten().tolist() == [0, 0, 0, 1, 1, 2, 2, 3]


def assert_is_the_map(resize, reference, shape):
    """The gradient must be the transpose of the forward pass, which for these scales the CPU's is not."""
    x = torch.randn(1, 1, *shape)
    given = x.to("vk").requires_grad_()
    resized = resize(given)
    assert_close(resized.cpu(), reference(x))
    grad = torch.randn(resized.shape)
    matrix = reference(torch.eye(x.numel()).view(-1, 1, *shape)).flatten(1)
    assert_close(torch.autograd.grad(resized, given, grad.to("vk"))[0].cpu().flatten(), matrix @ grad.flatten())


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_nearest_modes_match_the_cpu(mode, rank):
    for scale in SCALES:
        resize = partial(F.interpolate, scale_factor=scale, mode=mode)
        assert_is_the_map(resize, resize, [4] * rank)


@pytest.mark.parametrize("height", [120, 121])
def test_the_nearest_pixels_of_a_small_and_of_a_large_image(height):
    resize = partial(F.interpolate, scale_factor=(1, 2.2))
    assert_is_the_map(resize, resize, [height, 4])


@pytest.mark.parametrize(
    ("mode", "rank", "options"),
    [
        *((mode, rank, {}) for mode, rank in [("linear", 1), ("bilinear", 2), ("trilinear", 3), ("area", 2)]),
        ("bicubic", 2, {}),
        ("bicubic", 2, {"align_corners": True}),
        ("bicubic", 2, {"recompute_scale_factor": True}),
        ("bicubic", 2, {"antialias": True}),
        ("bilinear", 2, {"antialias": True}),
    ],
)
def test_other_modes_match_the_cpu(mode, rank, options):
    for scale in [*SCALES, (1.2, 2.2, 1.0)[:rank], (1.0, 1.2, 2.2)[:rank]]:
        resize = partial(F.interpolate, scale_factor=scale, mode=mode, **options)
        assert_is_the_map(resize, resize, [4] * rank)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("options", [{}, {"antialias": True}, {"align_corners": True}])
def test_a_u8_image_has_the_bytes_of_the_cpu(mode, options):
    images = torch.randint(0, 256, (2, 3, 20, 23), dtype=torch.uint8)
    for target in [{"size": (9, 31)}, {"size": (20, 1)}, {"size": (47, 23)}, {"scale_factor": (0.37, 2.03)}]:
        resize = partial(F.interpolate, mode=mode, **target, **options)
        for given in (images, images.contiguous(memory_format=torch.channels_last)):
            assert_close(resize(given.to("vk")).cpu(), resize(given), check_stride=True)
