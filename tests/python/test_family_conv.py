"""Depthwise and narrow convolutions, and attention with wide heads or many keys, against float64 on the CPU."""

import pytest
import torch
import torch.nn.functional as F
from helpers import compiled
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close

TOLERANCES = {torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}


def assert_passes_match(function, inputs, dtype, on_vk=None):
    """Errors count against the largest value of each result."""
    inputs = [each.to(dtype) for each in inputs]
    exact = [each.double().requires_grad_() for each in inputs]
    ours = [each.to("vk").requires_grad_() for each in inputs]
    wanted, got = function(*exact), (on_vk or function)(*ours)
    grad = torch.randn_like(wanted).to(dtype)
    results = [got, *torch.autograd.grad(got, ours, grad.to("vk"))]
    for result, expected in zip(results, [wanted, *torch.autograd.grad(wanted, exact, grad.double())], strict=True):
        assert_close(result.cpu().double(), expected, rtol=0, atol=TOLERANCES[dtype] * expected.abs().max().item())


DEPTHWISE = {
    "ConvNeXt": ((2, 36, 14, 14), (7, 7), {"padding": 3}, True, torch.bfloat16),
    "strided": ((2, 6, 17, 20), (5, 5), {"padding": 2, "stride": 2}, True, torch.float16),
    "larger than its image": ((2, 3, 12, 21), (31, 31), {"padding": 15}, False, torch.float32),
    "dilated": ((1, 5, 19, 18), (3, 3), {"padding": 6, "dilation": 6}, False, torch.float32),
    "Mamba": ((2, 5, 70), (4,), {"padding": 3}, False, torch.float32),
    "a volume": ((1, 4, 6, 7, 9), (3, 5, 5), {"padding": (1, 2, 2), "stride": (2, 1, 2)}, True, torch.float32),
}


@pytest.mark.parametrize("name", DEPTHWISE)
def test_depthwise(name):
    shape, kernel, geometry, is_channels_last, dtype = DEPTHWISE[name]
    image, channels = torch.randn(shape), shape[1]
    if is_channels_last:
        image = image.movedim(1, -1).contiguous().movedim(-1, 1)
    convolve = (F.conv1d, F.conv2d, F.conv3d)[len(kernel) - 1]
    inputs = [image, torch.randn(channels, 1, *kernel), torch.randn(channels)]
    assert_passes_match(lambda *tensors: convolve(*tensors, groups=channels, **geometry), inputs, dtype)


def test_a_formula_joins_a_depthwise_layer():
    def layer(image, weight, bias):
        return F.silu(F.conv2d(image, weight, bias, padding=2, groups=4)) + image

    image = torch.randn(2, 4, 9, 10).contiguous(memory_format=torch.channels_last)
    inputs = [image, torch.randn(4, 1, 5, 5), torch.randn(4)]
    result = compiled(layer)(*(each.to("vk") for each in inputs))
    assert_close(result.cpu(), layer(*inputs), rtol=1e-4, atol=1e-4)


def test_few_queries_against_many_keys_with_a_mask_that_hides_whole_splits():
    mask = torch.zeros(7, 1100)
    mask[:3, :700] = -torch.inf
    mask[3] = -torch.inf

    def attend(query, key, value):
        return F.scaled_dot_product_attention(query, key, value, mask.to(query), enable_gqa=True)

    assert_passes_match(attend, [torch.randn(1, 3, 7, 12), *torch.randn(2, 1, 1, 1100, 12)], torch.float32)


def test_the_widest_head_is_fused():
    query, key, value = torch.randn(3, 1, 1, 70, 512, device="vk")
    assert torch._fused_sdp_choice(query.half(), key.half(), value.half()) == SDPBackend.OVERRIDEABLE.value
    assert torch._fused_sdp_choice(query, key, value) == SDPBackend.MATH.value
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
        assert torch._fused_sdp_choice(query, key, value) == SDPBackend.OVERRIDEABLE.value
        result = F.scaled_dot_product_attention(query, key, value)
    expected = F.scaled_dot_product_attention(query.cpu(), key.cpu(), value.cpu())
    assert_close(result.cpu(), expected, rtol=1e-4, atol=1e-5)
