"""Random numbers stay in their law's support."""

import math

import pytest
import torch
import torch.nn.functional as F

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


def empty(dtype, count=100_000):
    return torch.empty(count, dtype=dtype, device="vk")


def test_a_weight_of_zero_is_never_drawn():
    weights = torch.rand(10**5) * (torch.rand(10**5) < 0.1)
    assert weights[weights.to("vk").multinomial(10**6, replacement=True).cpu()].min() > 0


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("replaces", [False, True])
@pytest.mark.parametrize("end", ["tiny", "max"])
def test_weights_at_the_ends_of_a_dtype_keep_their_shares(dtype, replaces, end):
    unit = torch.finfo(dtype).tiny if end == "tiny" else torch.finfo(dtype).max / 2
    weights = torch.tensor([0, unit, 0, 2 * unit, unit, 0], dtype=dtype, device="vk")
    drawn = weights.expand(10_000, 6).multinomial(3, replaces).cpu()
    assert drawn.unique().tolist() == [1, 3, 4]
    assert (drawn[:, 0].bincount() / len(drawn)).tolist() == pytest.approx([0, 0.25, 0, 0.5, 0.25], abs=0.02)


@pytest.mark.parametrize("dtype", FLOATS)
def test_rand_is_under_1(dtype):
    samples = torch.rand(10**6, dtype=dtype, device="vk").cpu()
    assert 0 <= samples.min() < 0.001 and 0.99 < samples.max() < 1


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("ends", [(0.1, 0.2), (-3, -2), (-1e-3, 0), (1000, 1030), (0.3, 0.7)])
def test_uniform_floats_are_within_their_ends_as_given_and_as_rounded(dtype, ends):
    low, high = ends
    samples = empty(dtype).uniform_(low, high).cpu()
    for each in (samples, samples.double()):
        assert ((each >= low) & (each < high)).all()
    assert samples.double().mean().item() == pytest.approx((low + high) / 2, abs=0.05 * (high - low))


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_floats_of_the_narrowest_and_the_widest_ranges(dtype):
    limits = torch.finfo(dtype)
    assert empty(dtype).uniform_(1, 1 + 2 * limits.eps).cpu().unique().tolist() == [1, 1 + limits.eps]
    assert empty(dtype).uniform_(3, 3).cpu().unique().tolist() == [3]
    assert empty(dtype).uniform_(0, limits.max).cpu().max() < limits.max
    with pytest.raises((RuntimeError, ValueError), match="out of bounds"):
        empty(dtype).uniform_(-limits.max, 2 * limits.max)


@pytest.mark.filterwarnings("ignore:.*out of bounds")
@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        (torch.float16, 0, 4096),
        (torch.float16, -4099, -4000),
        (torch.bfloat16, 0, 1000),
        (torch.float32, 2**26 + 1, 2**26 + 64),
        (torch.float64, 2**55 + 1, 2**55 + 64),
        (torch.uint8, 250, 256),
    ],
)
def test_no_integer_is_rounded_out_of_its_range(dtype, low, high):
    samples = empty(dtype).random_(low, high).cpu().long()
    assert low <= samples.min() < samples.max() < high


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.float16])
@pytest.mark.parametrize("p", [0.01, 1e-30])
def test_a_long_wait_does_not_wrap_around(dtype, p):
    waits = empty(dtype).geometric_(p).cpu().double()
    assert waits.min() >= 1 and waits.max() < math.inf


@pytest.mark.parametrize("dtype", FLOATS)
def test_other_laws_at_their_ends(dtype):
    assert empty(dtype).exponential_(1e4).cpu().min() > 0
    assert empty(dtype).log_normal_(0, 1).cpu().min() > 0
    ones = empty(dtype).fill_(1)
    for p in (0, 1):
        draws = [empty(dtype).bernoulli_(p), (ones * p).bernoulli(), torch.native_dropout(ones, 1.0 - p, True)[0]]
        assert [each.cpu().unique().tolist() for each in [*draws, F.dropout(ones, 1.0 - p)]] == [[p]] * 4
