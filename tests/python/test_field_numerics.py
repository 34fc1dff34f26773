"""Subnormal arguments, data far from zero and huge finite masks, against float64 or the math back end."""

import math

import pytest
import torch
import torch.nn.functional as F
from helpers import compiled, on_cpu
from torch.nn.attention import SDPBackend, sdpa_kernel

MODES = {"eager": lambda function: function, "compiled": compiled}


def subnormals(dtype):
    info = torch.finfo(dtype)
    return (info.tiny * torch.tensor([info.eps, 5 * info.eps, 0.085, 0.75], dtype=torch.float64)).to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16, torch.float64])
def test_subnormal_arguments_count_at_their_value(dtype):
    def functions(x, negative):
        tiny = torch.full_like(x, torch.finfo(dtype).tiny)
        logarithms = (
            x.log(),
            x.log2(),
            x.log10(),
            x.lgamma(),
            negative.lgamma(),
            negative.log(),
            torch.xlogy(tiny + 2, x),
        )
        roots = x.sqrt(), x.rsqrt(), negative.sqrt(), x.pow(0.375), x.pow(-0.75), negative.pow(0.375)
        return (
            *logarithms,
            *roots,
            tiny / x,
            x / tiny,
            x / x.flip(0),
            x.atan2(x.flip(0)),
            (2.75 * tiny) // x,
            *x.frexp(),
        )

    x = subnormals(dtype)
    torch.testing.assert_close(
        on_cpu(functions(x.to("vk"), x.neg().to("vk"))),
        functions(x, -x),
        atol=0,
        rtol=4 * torch.finfo(dtype).eps,
        equal_nan=True,
    )


def test_a_subnormal_remainder_still_counts():
    tiny = torch.finfo().tiny
    a, b = torch.tensor([2.75, -1000.25, 1e30 / tiny], dtype=torch.float64), torch.tensor([1.0, 1000, -2.75])
    a, b = (a * tiny).float(), b * tiny
    torch.testing.assert_close((a.to("vk") // b.to("vk")).cpu(), a // b, atol=0, rtol=0)
    torch.testing.assert_close((a.to("vk") % b.to("vk")).cpu(), a % b, atol=tiny, rtol=0)


@pytest.mark.parametrize("mode", MODES)
def test_variances_far_from_zero(mode):
    def variances(x):
        return x.var(), x.std(1), torch.var_mean(x, 0), x[0].var()

    x = torch.randn(12, 4096) + 1e6
    results = on_cpu(MODES[mode](variances)(x.to("vk")))
    torch.testing.assert_close(results, variances(x.double()), atol=0, rtol=2e-6, check_dtype=False)


NORMS = {
    "layer": lambda x, weight: F.layer_norm(x.movedim(1, -1), (6,), weight).movedim(-1, 1),
    "long_layer": lambda x, weight: F.layer_norm(x, x.shape[1:], weight.view(6, 1, 1).expand(x.shape[1:])),
    "group": lambda x, weight: F.group_norm(x, 2, weight),
    "instance": lambda x, weight: F.instance_norm(x, weight=weight),
    "batch": lambda x, weight: F.batch_norm(x, None, None, weight, training=True),
}


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("mode, layout", [("eager", torch.channels_last), ("compiled", torch.contiguous_format)])
def test_norms_and_their_gradients_far_from_zero(name, mode, layout):
    x = (torch.randn(3, 6, 40, 50) + 1e6).contiguous(memory_format=layout)
    weight, grad = torch.randn(6), torch.rand(x.shape)

    def run(function, *given):
        *leaves, seed = given
        result = function(*(each.requires_grad_() for each in leaves))
        return on_cpu((result, *torch.autograd.grad(result, leaves, seed)))

    torch.compiler.reset()
    results = run(MODES[mode](NORMS[name]), x.to("vk"), weight.to("vk"), grad.to("vk"))
    expected = run(NORMS[name], x.double() - 1e6, weight.double(), grad.double())
    for result, wanted in zip(results, expected, strict=True):
        torch.testing.assert_close(result.double(), wanted, atol=2e-5 * wanted.abs().max().item(), rtol=0)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_gradients_of_rows_that_a_finite_mask_hides(mode, dtype):
    # Quarters make the scores exact, so that both sides round the same sums with the mask.
    *inputs, grad = ((4 * torch.randn(2, 2, 24, 16)).round().div(4).to(dtype) for _ in range(4))
    mask = torch.zeros(24, 24)
    for row, value in enumerate([-1e9, -1e4, torch.finfo(dtype).min, -torch.inf]):
        mask[row::6] = value
    mask[:, 20:] = torch.finfo(dtype).min

    def attend(query, key, value, mask):
        return F.scaled_dot_product_attention(query, key, value, mask)

    def run(function, device):
        leaves = [each.detach().to(device).requires_grad_() for each in inputs]
        result = function(*leaves, mask.to(device, dtype))
        return on_cpu((result, *torch.autograd.grad(result, leaves, grad.to(device))))

    with sdpa_kernel(SDPBackend.MATH):
        expected = run(attend, "cpu")
    torch.compiler.reset()
    tolerance = max(4 * torch.finfo(dtype).eps, 1e-5)
    torch.testing.assert_close(run(MODES[mode](attend), "vk"), expected, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_ldexp_takes_integers_whose_power_alone_would_overflow(dtype):
    limits = torch.finfo(dtype)
    span = round(math.log2(limits.max) - math.log2(limits.tiny)) - 1
    x = torch.tensor([limits.tiny, -limits.max, 1.5, 1.5, 0, math.inf], dtype=dtype)
    exponents = torch.tensor([[span, -span, 3, 10**6, 10**6, -(10**6)], [0, -1, -2, -(10**6), 4, 5]], dtype=torch.int32)
    wanted = torch.ldexp(x.repeat(2, 1), exponents)
    assert torch.ldexp(x.to("vk"), exponents.to("vk")).tolist() == wanted.tolist()
    assert x.repeat(2, 1).to("vk").ldexp_(exponents.to("vk")).tolist() == wanted.tolist()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64, torch.int8, torch.int64])
def test_hashes_are_the_cpus(dtype):
    x = (torch.randn(3, 7001, dtype=torch.float64, generator=torch.Generator().manual_seed(0)) * 30).to(dtype)
    if dtype.is_floating_point:
        x[1, :3] = torch.tensor([-0.0, math.inf, torch.finfo(dtype).max], dtype=dtype)
    for axes in [], [0], [1]:
        found = torch.hash_tensor(x.to("vk"), axes).cpu()
        assert found.view(torch.int64).tolist() == torch.hash_tensor(x, axes).view(torch.int64).tolist()


def test_bf16_is_rounded_to_the_nearest_even():
    highs = torch.arange(-(2**15), 2**15, dtype=torch.int32) << 16
    x = (highs + torch.tensor([[0], [1], [0x7FFF], [0x8000], [0x8001], [0xFFFF]], dtype=torch.int32)).view(
        torch.float32
    )
    found = x.to("vk").bfloat16().cpu()
    assert torch.equal(found.isnan(), x.isnan())
    assert torch.equal(found.view(torch.int16)[~x.isnan()], x.bfloat16().view(torch.int16)[~x.isnan()])


def test_an_outer_product_keeps_its_signs_of_zero_and_its_two_dimensions():
    matrix, column, row = torch.full((2, 2), torch.nan), torch.tensor([0.0, 3]), torch.tensor([-1.0, 2])
    given = [each.to("vk") for each in (matrix, column, row)]
    found, wanted = torch.addr(*given, beta=0).cpu(), torch.addr(matrix, column, row, beta=0)
    assert found.view(torch.int32).tolist() == wanted.view(torch.int32).tolist()
    with pytest.raises(RuntimeError, match="at most 2 dimensions"):
        torch.addr(given[0][None], *given[1:])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.int32])
def test_integers_from_two_to_the_63_count_at_their_value(mode, dtype):
    large = 0x9E3779B97F4A7C15

    def results(x):
        shared = [x * large, x + large, x < large]
        if not x.is_floating_point():
            return [*shared, x & large, large ** x.abs()]
        return [*shared, torch.add(x, x, alpha=large), F.leaky_relu(x, large), x.clamp(0, large)]

    x = torch.tensor([-1, 2, 3], dtype=dtype)
    torch.testing.assert_close(on_cpu(MODES[mode](results)(x.to("vk"))), results(x))


@pytest.mark.parametrize("mode", MODES)
def test_a_bound_that_overflows_its_integers_is_refused(mode):
    with pytest.raises(RuntimeError, match="without overflow"):
        MODES[mode](lambda x: x.clamp(0, 2**40 + 1))(torch.tensor([-1, 2, 3], dtype=torch.int32, device="vk"))


def test_a_transposed_convolution_may_pad_away_its_whole_output():
    x, weight = (torch.ones(shape, device="vk", requires_grad=True) for shape in ([2, 3, 3, 3, 3], [3, 1, 2, 3, 2]))
    y = F.conv_transpose3d(x, weight, padding=(1, 0, 2), groups=3)
    y.sum().backward()
    assert y.shape == (2, 3, 2, 5, 0)
    assert not x.grad.any()
    assert not weight.grad.any()
