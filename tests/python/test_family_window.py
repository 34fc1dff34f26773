"""Pooling, interpolation, padding and unfolding have the CPU's values and gradients."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F
from helpers import compiled, new_graphs, on_cpu, steps_of
from torch.testing import assert_close

# PyTorch also takes samples outside 0 to 1, which move a window further.
SAMPLES = torch.rand(2, 4, 2, generator=torch.Generator().manual_seed(0)) * 8 - 4


def fractional(x):
    return F.fractional_max_pool2d(x, (2, 3), (29, 17), _random_samples=SAMPLES.to(x.device))


def fold(x):
    return F.fold(x.flatten(2), (7, 9), 2, dilation=(3, 1), padding=1, stride=(2, 3))


# A shape, whether its channels come last, and an operator.
CASES = {
    "max": ((2, 8, 13, 10), True, partial(F.max_pool2d, kernel_size=3, stride=2, padding=1, ceil_mode=True)),
    "max shared by workgroups": ((1, 2, 150, 130), False, partial(F.adaptive_max_pool2d, output_size=1)),
    "fractional": ((2, 4, 41, 37), False, fractional),
    "padded average": ((2, 8, 7, 9), True, partial(F.avg_pool2d, kernel_size=3, stride=1, padding=1)),
    "a wide filter": ((1, 1, 3, 140_000), False, partial(F.interpolate, size=(2, 2), mode="bilinear", antialias=True)),
    "average of a volume": ((2, 4, 5, 7, 6), True, lambda x: F.avg_pool3d(x, (2, 3, 3), 2, 1, True, False)),
    "average of a long signal": ((1, 2, 40_001), False, partial(F.avg_pool1d, kernel_size=40_000, stride=1)),
    "area": ((2, 12, 23, 9), True, partial(F.adaptive_avg_pool2d, output_size=(3, 14))),
    "trilinear": ((1, 3, 4, 5, 6), False, partial(F.interpolate, scale_factor=(1.5, 2.4, 0.7), mode="trilinear")),
    "bicubic": ((1, 4, 5, 6), True, partial(F.interpolate, size=(43, 4), mode="bicubic", align_corners=True)),
    "antialiased": ((1, 3, 90, 11), False, partial(F.interpolate, size=(7, 16), mode="bicubic", antialias=True)),
    "reflection": ((2, 3, 5, 6), False, partial(F.pad, pad=(5, 4, -1, 3), mode="reflect")),
    "replication": ((1, 4, 3, 2, 4), True, partial(F.pad, pad=(40, 1, 30, -1, 0, 2), mode="replicate")),
    "wide replication": ((2, 3, 4, 5), False, partial(F.pad, pad=(20, 17, 0, 30), mode="replicate")),
    "wrap": ((2, 12, 4, 5), True, partial(F.pad, pad=(5, 2, 0, 3), mode="circular")),
    "constant": ((2, 5, 6, 8), False, partial(F.pad, pad=(0, 0, 2, -1, 0, 3), value=-1.5)),
    "unfold": ((3, 7, 9), False, partial(F.unfold, kernel_size=(2, 3), dilation=(3, 1), padding=(2, 1), stride=2)),
    "fold": ((2, 12, 3, 4), False, fold),
    "windows of an axis": ((2, 11, 4), False, lambda x: x.unfold(1, 4, 3).clone()),
}


def observe(function, x):
    x = x.detach().requires_grad_()
    y = function(x)
    grad = torch.arange(y.numel()).remainder(7).view(y.shape).to(y)
    return on_cpu((y, torch.autograd.grad(y, x, grad)))


def sample(name):
    shape, channels_last, function = CASES[name]
    x = torch.randn(shape)
    return function, x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x


@pytest.mark.parametrize("name", CASES)
def test_it_matches_the_cpu(name):
    function, x = sample(name)
    assert_close(observe(function, x.to("vk")), observe(function, x), atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("name", ["area", "replication"])
def test_halves_are_rounded_once(name):
    function, x = sample(name)
    y, (grad,) = observe(function, x.bfloat16().float())
    assert_close(observe(function, x.bfloat16().to("vk")), (y.bfloat16(), (grad.bfloat16(),)), atol=1e-6, rtol=2**-7)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int16, torch.int64, torch.float64])
def test_padding_keeps_every_bit(dtype):
    x, value = (
        torch.randint(2, (2, 3, 2, 2, 3, 4)).to(dtype),
        {torch.int64: 2**62 + 1, torch.float64: 0.1}.get(dtype, 1),
    )
    assert_close(
        F.pad(x.to("vk"), (0, 0, 1, 2), value=value).cpu(), F.pad(x, (0, 0, 1, 2), value=value), atol=0, rtol=0
    )


def test_a_wrap_has_higher_and_batched_gradients():
    def derivatives(x):
        x = x.requires_grad_()
        y = F.pad(x, (2, 0, 1, 3), mode="circular")
        rows = torch.autograd.grad(y, x, torch.stack([y, -y]).detach(), retain_graph=True, is_grads_batched=True)
        (slope,) = torch.autograd.grad(y, x, y, create_graph=True)
        return on_cpu((rows, torch.autograd.grad(slope, x, x), torch.vmap(CASES["wrap"][2])(y.detach()[None])))

    x = torch.randn(2, 3, 4)
    assert_close(derivatives(x.to("vk")), derivatives(x))


def test_padding_and_unfolding_do_not_split_a_graph():
    def function(x):
        columns = F.unfold(F.pad(x, (2, 1, 0, 3), mode="reflect"), (2, 3), padding=(0, 1), stride=2)
        return F.avg_pool3d(columns.unfold(1, 3, 2), 2)

    x = torch.randn(2, 3, 5, 6)
    with new_graphs() as graphs:
        assert_close(observe(compiled(function), x.to("vk")), observe(function, x))
    assert len(graphs) == 2
    assert {"pad", "pad backward", "unfold", "unfold backward"} <= set(steps_of(graphs))
