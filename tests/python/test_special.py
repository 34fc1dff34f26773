from functools import partial
from math import inf, nan

import mpmath
import pytest
import torch
from torch import special

EDGES = [0.0, -0.0, 1, -1, 0.5, 2, -2, inf, -inf, nan]
SIZES = torch.cat([torch.logspace(-30, 30, 241, dtype=torch.float64) * 1.01, torch.arange(0.013, 30, 0.037).double()])
LINE = torch.cat([SIZES, -SIZES, torch.tensor(EDGES)])


def assert_near_cpu(function, *inputs, rtol, atol=1e-300, dtype=torch.float64):
    """The CPU computes in float64 whatever the dtype."""
    given = [each.to(dtype) for each in inputs]
    expected = function(*(each.double() for each in given)).to(dtype)
    found = function(*(each.to("vk") for each in given)).cpu()
    torch.testing.assert_close(found, expected, rtol=rtol, atol=atol, equal_nan=True)


def grid(*axes):
    return torch.cartesian_prod(*(torch.as_tensor(each, dtype=torch.float64) for each in axes)).unbind(1)


PLAIN = [
    *("i0", "i0e", "i1", "i1e", "erfcx", "log_ndtr", "ndtri", "entr", "spherical_bessel_j0"),
    *(f"modified_bessel_{kind}" for kind in ("i0", "i1", "k0", "k1")),
    *("scaled_modified_bessel_k0", "scaled_modified_bessel_k1"),
]
WAVES = {
    "bessel_j0": partial(mpmath.besselj, 0),
    "bessel_j1": partial(mpmath.besselj, 1),
    "bessel_y0": partial(mpmath.bessely, 0),
    "bessel_y1": partial(mpmath.bessely, 1),
    "airy_ai": mpmath.airyai,
}


@pytest.mark.parametrize("name", PLAIN)
def test_functions_of_one_argument(name):
    assert_near_cpu(getattr(special, name), LINE, rtol=2e-13)
    # In f32 the rounding of x / sqrt(2) shows in the upper tail.
    assert_near_cpu(
        getattr(special, name), LINE, rtol=2e-5 if name == "log_ndtr" else 1e-6, atol=1e-36, dtype=torch.float32
    )


def test_the_normal_quantile_in_its_tails():
    tails = torch.logspace(-300, -0.3, 2000, dtype=torch.float64)
    assert_near_cpu(special.ndtri, torch.cat([tails, 1 - tails]), rtol=1e-14)


@pytest.mark.parametrize("name", WAVES)
def test_waves(name):
    """The CPU has only about six digits of these, so mpmath checks the rest."""
    assert_near_cpu(getattr(special, name), LINE[~LINE.isfinite() | (LINE.abs() < 1e5)], rtol=2e-5, atol=5e-6)
    x = torch.cat([torch.arange(0.1, 12, 0.3), torch.tensor([25, 50])]).double()
    x = x if "_y" in name else torch.cat([x, -x])
    expected = torch.tensor([float(WAVES[name](each)) for each in x.tolist()], dtype=torch.float64)
    torch.testing.assert_close(getattr(special, name)(x.to("vk")).cpu(), expected, rtol=1e-13, atol=1e-14)


def test_zeta():
    edges = [each for each in EDGES if each != inf]
    exponents = [1.0001, 1.5, 3, 4, 7.7, 30, 200, *edges]
    # The CPU stops its sum early where the first term is large, and makes NaN of terms that underflow.
    assert_near_cpu(special.zeta, *grid(exponents, [*SIZES[::7], -0.3, -7.25, -100.9, *edges]), rtol=1e-11)
    assert special.zeta(*torch.tensor([[1e20, inf, 3], [4.5, 4.5, inf]], device="vk")).tolist() == [0, 0, 0]
    assert_near_cpu(lambda x: torch.stack([special.zeta(x, 2.5), special.zeta(3, x)]), SIZES[SIZES < 1e13], rtol=1e-13)


@pytest.mark.parametrize("n", [0, 1, 2, 5, 20])
def test_polygamma(n):
    x = torch.cat([SIZES, -SIZES[(SIZES < 30) & (SIZES.frac() != 0)], torch.tensor([0, nan])])
    # The CPU's trigamma stops its series early.
    assert_near_cpu(partial(torch.polygamma, n), x, rtol=1e-9 if n == 1 else 1e-11, atol=1e-270)


@pytest.mark.parametrize("function", [torch.igamma, torch.igammac])
def test_incomplete_gamma(function):
    assert_near_cpu(function, *grid([*SIZES[::5], *EDGES], [*SIZES[1::5], *EDGES]), rtol=1e-8, atol=1e-16)
    a, deviations = grid(torch.logspace(1, 14, 40), torch.linspace(-3, 3, 25))
    assert_near_cpu(function, a, a + deviations * a.sqrt(), rtol=1e-7)


def test_the_upper_gamma_tail_of_tiny_shapes():
    """There the CPU loses its digits."""
    a, x = grid([1e-20, 1e-12, 1e-6], [1e-9, 0.3, 1, 20])
    expected = [
        float(mpmath.gammainc(*pair, mpmath.inf, regularized=True)) for pair in zip(a.tolist(), x.tolist(), strict=True)
    ]
    assert torch.igammac(a.to("vk"), x.to("vk")).tolist() == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize(
    "name",
    [
        *(f"{shift}chebyshev_polynomial_{kind}" for shift in ("", "shifted_") for kind in "tuvw"),
        *("hermite_polynomial_h", "hermite_polynomial_he", "laguerre_polynomial_l", "legendre_polynomial_p"),
    ],
)
def test_orthogonal_polynomials(name):
    function = getattr(special, name)
    x, n = grid([*torch.linspace(-1.3, 1.4, 29), 7.5, -30, *EDGES], [*range(-1, 12), 2.7, 41, 300, 513, nan, inf])
    assert_near_cpu(function, x, n, rtol=1e-10, atol=1e-11)
    assert_near_cpu(lambda x: function(x, 10**9), torch.tensor([-1e3, nan]), rtol=0)


def test_long_recurrences():
    x = torch.linspace(-0.9, 0.9, 7)
    assert_near_cpu(lambda x: special.legendre_polynomial_p(x, 5000), x, rtol=1e-9)
    assert_near_cpu(lambda x: special.chebyshev_polynomial_t(x, 10**6), x, rtol=1e-6)
    assert special.legendre_polynomial_p(x.to("vk"), 65537).isnan().all()


def test_operands_are_promoted_and_broadcast():
    degrees, x = torch.arange(4).view(4, 1), torch.linspace(-1, 1, 6)[::2]
    found = special.legendre_polynomial_p(x.to("vk"), degrees.to("vk"))
    torch.testing.assert_close(found.cpu(), special.legendre_polynomial_p(x, degrees))
    assert special.i0(torch.empty(0, 3, dtype=torch.bool, device="vk")).dtype == torch.float32
    with pytest.raises(NotImplementedError, match="not implemented for 'Long'"):
        torch.igamma(degrees.to("vk"), degrees.to("vk"))


def line(low, high):
    return torch.linspace(low, high, 601, dtype=torch.float64)


def assert_f32_is_rounded_once(function, *inputs):
    """An f32 has methods of its own, so the device's f64 is an independent reference."""
    given = [each.float().to("vk") for each in inputs]
    expected = function(*(each.double() for each in given)).cpu()
    is_held = expected.abs() < torch.finfo(torch.float32).max
    found = function(*given).cpu().double()
    torch.testing.assert_close(found[is_held], expected[is_held], rtol=1.05 * 2**-24, atol=2e-38)


@pytest.mark.parametrize("function", [torch.igamma, torch.igammac, torch._standard_gamma_grad])
def test_the_gamma_law_in_f32_where_its_methods_change(function):
    a, share = grid([1e-6, 0.0079, 0.1, 0.26, 1, 7.5, 28, 99.9, 100.1, 3000], [1e-20, *line(0.002, 1.2)])
    assert_f32_is_rounded_once(function, a, share * torch.minimum(1.5 * a + 6, a + 20))


def test_the_beta_gradient_in_f32():
    shapes = [1e-3, 0.5, 1, 2, 37.5, 900]
    x, a, b = grid([1e-20, *line(0.001, 0.999)[::12]], shapes, shapes)
    assert_f32_is_rounded_once(torch._dirichlet_grad, x, a, a + b)


def test_zeta_in_f32():
    assert_f32_is_rounded_once(special.zeta, *grid([1.0001, 1.5, 2, 4, 8, 14, 30, 1e20], SIZES))
