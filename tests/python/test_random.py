import math

import pytest
import torch
import torch.nn.functional as F
from torch import distributions
from torch.utils.checkpoint import checkpoint

COUNT = 40001


def assert_follows(samples, cdf, step=0):
    """`step` is 1 for a law of integers."""
    values, counts = samples.detach().cpu().double().unique(return_counts=True)
    through = counts.cumsum(0) / COUNT
    distances = torch.cat([cdf(values) - through, cdf(values - step) - (through - counts / COUNT)])
    # Kolmogorov's distance is over 2 / sqrt(n) once in 1500 draws.
    assert distances.abs().max() < 2 / COUNT**0.5


def filled(value, dtype=torch.float64):
    return torch.full((COUNT,), value, dtype=dtype, device="vk")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16])
@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda x: x.uniform_(2, 5), distributions.Uniform(2, 5)),
        (lambda x: x.normal_(1, 3), distributions.Normal(1, 3)),
        (lambda x: x.exponential_(2), distributions.Exponential(2)),
        (lambda x: x.cauchy_(1, 0.1), distributions.Cauchy(1, 0.1)),
        (lambda x: x.log_normal_(1, 0.5), distributions.LogNormal(1, 0.5)),
    ],
)
def test_samples_follow_their_law(draw, law, dtype):
    samples = draw(torch.empty(COUNT, 2, dtype=dtype, device="vk")[:, 0]).cpu().double()
    assert_follows(samples, law.cdf)
    units = law.cdf(samples)
    assert torch.corrcoef(torch.stack([units[1:], units[:-1]]))[0, 1].abs() < 0.02


@pytest.mark.parametrize(("p", "dtype"), [(0.9, torch.uint8), (0.1, torch.float32), (1e-9, torch.int64)])
def test_waits_are_geometric(p, dtype):
    waits = filled(0, dtype).geometric_(p)
    assert_follows(waits, lambda k: -torch.expm1(k * math.log1p(-p)), step=1)
    assert (waits % 2).float().mean().item() == pytest.approx(1 / (2 - p), abs=0.01)


@pytest.mark.parametrize("shape", [0.02, 0.7, 1, 4.5, 1e4, 1e14])
def test_gamma_samples_follow_their_law(shape):
    assert_follows(torch._standard_gamma(filled(shape)), lambda x: torch.igamma(torch.tensor(shape, dtype=x.dtype), x))


@pytest.mark.parametrize("rate", [0.01, 1, 9.9, 10, 47.3, 1e5, 1e15])
def test_poisson_samples_follow_their_law(rate):
    assert_follows(
        torch.poisson(filled(rate)), lambda k: torch.igammac(k + 1, torch.tensor(rate, dtype=k.dtype)), step=1
    )


@pytest.mark.parametrize(
    ("count", "p"), [(1, 0.3), (19, 0.5), (20, 0.5), (100, 0.95), (5000, 0.7), (1e14, 3e-14), (1e14, 1e-12)]
)
def test_binomial_samples_follow_their_law(count, p):
    k = torch.arange(min(count, 5000), dtype=torch.float64)
    log_masses = F.pad(((count - k) / (k + 1) * p / (1 - p)).log().cumsum(0), (1, 0))
    below = F.pad(log_masses.softmax(0).cumsum(0), (1, 0))
    assert_follows(torch.binomial(filled(count), filled(p)), lambda k: below[k.long() + 1], step=1)


def test_dirichlet_shares_follow_their_law():
    samples = distributions.Dirichlet(torch.tensor([2.0, 0.3, 0.7], device="vk")).sample((COUNT,))
    assert_follows(samples[:, 0], torch.square)
    # All the mass goes to one corner, although each gamma sample underflows.
    corners = distributions.Dirichlet(torch.tensor([1e-6, 3e-6], device="vk")).sample((COUNT,))
    assert corners.min() > 0 and corners.max() < 1
    assert shares((corners[:, 1] > 0.99).long()) == pytest.approx([0.25, 0.75], abs=0.01)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_samplers_at_the_ends_of_their_parameters(dtype):
    def given(*values):
        return torch.tensor(values, dtype=dtype, device="vk")

    def assert_equal(samples, *values):
        torch.testing.assert_close(samples, given(*values), rtol=0, atol=0, equal_nan=True)

    inf, nan = math.inf, math.nan
    assert_equal(torch._standard_gamma(given(0, 1e30, inf, nan, -1)), torch.finfo(dtype).tiny, 1e30, inf, nan, nan)
    assert_equal(torch.poisson(given(0, 1e30, 1e35, 1e38, inf)), 0, 1e30, 1e35, 1e38, inf)
    assert_equal(torch.binomial(given(0, 7, 7, 7, nan), given(0.5, 0, 1, nan, 0.5)), 0, 0, 7, nan, nan)
    assert_equal(torch.poisson(given()))
    with pytest.raises(RuntimeError, match="invalid Poisson rate"):
        torch.poisson(given(1, -1))


@pytest.mark.parametrize("a", [0.05, 1, 30, 1e6])
@pytest.mark.parametrize(
    "make",
    [
        lambda a: distributions.Gamma(a, 2),
        lambda a: distributions.Beta(a, 0.4),
        lambda a: distributions.Beta(a, 2 * a.detach()),
    ],
)
def test_gradients_of_samples_average_to_that_of_the_mean(make, a):
    parameter = filled(a)[:4000].requires_grad_()
    law = make(parameter)
    (expected,) = torch.autograd.grad(law.mean[0], parameter, retain_graph=True)
    (gradients,) = torch.autograd.grad(law.rsample().sum(), parameter)
    # Those of a narrow law hardly vary, so rounding counts too.
    assert abs(gradients.mean() - expected[0]) < 4 * gradients.std() / 4000**0.5 + 1e-5 * expected[0]


def test_gradients_of_samples_keep_their_quantiles():
    a = torch.logspace(-2, 4, 200, dtype=torch.float64)
    x = torch._standard_gamma(a).clamp(min=1e-30)
    slope = (torch.igamma(a * (1 + 1e-6), x) - torch.igamma(a * (1 - 1e-6), x)) / (2e-6 * a)
    expected = -slope / distributions.Gamma(a, 1).log_prob(x).exp()
    torch.testing.assert_close(torch._standard_gamma_grad(a.to("vk"), x.to("vk")).cpu(), expected, rtol=1e-5, atol=0)
    # The quantiles of Beta(a, 1) are u^(1 / a).
    x = (torch.rand_like(a) ** (1 / a)).clamp(min=1e-30)
    found = torch._dirichlet_grad(x.to("vk"), a.to("vk"), (a + 1).to("vk")).cpu()
    torch.testing.assert_close(found, -x * x.log() / a / (1 - x), rtol=1e-9, atol=0)


@pytest.mark.parametrize(
    "make",
    [
        lambda a: distributions.Gamma(a, 1),
        lambda a: distributions.Beta(a, 1),
        distributions.Dirichlet,
        distributions.Poisson,
        lambda a: distributions.Binomial(100, a / 50),
    ],
)
def test_a_seed_decides_the_samples_of_a_distribution(make):
    law = make(torch.linspace(0.5, 40, 50, device="vk"))
    torch.manual_seed(1)
    first, second = law.sample((2,)), law.sample((2,))
    torch.manual_seed(1)
    assert law.sample((2,)).equal(first) and not first.equal(second)
    assert first.dtype == torch.float32 and law.log_prob(first).isfinite().all()


@pytest.mark.parametrize("inplace", [False, True])
def test_rrelu_has_its_slopes_and_its_gradient(inplace):
    x = torch.tensor([-2.0, 3], device="vk").repeat(COUNT, 1).requires_grad_()
    y = F.rrelu(x.clone(), 0.1, 0.5, training=True, inplace=inplace)
    y.sum().backward()
    assert_follows(x.grad[:, 0], distributions.Uniform(0.1, 0.5).cdf)
    assert y.equal(x * x.grad) and y[:, 1].equal(x[:, 1])
    assert F.rrelu(x[0].clone(), 0.1, 0.5, inplace=inplace).tolist() == pytest.approx([-0.6, 3])


def shares(samples):
    return (samples.cpu().flatten().bincount() / samples.numel()).tolist()


def test_discrete_draws_have_their_shares():
    weights = torch.tensor([1.0, 0, 2, 5, 0], device="vk")
    expected = pytest.approx([1 / 8, 0, 2 / 8, 5 / 8], abs=0.01)
    assert shares(weights.multinomial(COUNT, replacement=True)) == expected
    assert shares(weights.expand(COUNT, 5).multinomial(1)) == expected
    assert sorted(weights.multinomial(3).tolist()) == [0, 2, 3]
    assert shares(torch.randint(-2, 2, (COUNT,), device="vk") + 2) == pytest.approx([0.25] * 4, abs=0.01)
    assert shares(torch.full((COUNT,), 0.2, device="vk").bernoulli().long()) == pytest.approx([0.8, 0.2], abs=0.01)
    assert shares(torch.bernoulli(filled(0.2), out=filled(0, torch.int64))) == pytest.approx([0.8, 0.2], abs=0.01)
    order = torch.randperm(3000, device="vk").tolist()
    assert order != sorted(order) == list(range(3000))
    with pytest.raises(RuntimeError, match="probability tensor"):
        (-weights).multinomial(1)


def test_dropout_has_its_rate_and_its_gradient():
    x = torch.ones(COUNT, device="vk", requires_grad=True)
    y = F.dropout(x, 0.75)
    y.sum().backward()
    assert shares(y.long()) == pytest.approx([0.75, 0, 0, 0, 0.25], abs=0.01)
    assert x.grad.equal(y)


def test_seeds_and_states_decide_the_numbers():
    def draw(generator=None):
        return torch.rand(9, device="vk", generator=generator).tolist()

    torch.vk.manual_seed(2**63 + 5)
    first, state, second = draw(), torch.vk.get_rng_state(), draw()
    assert first != second
    torch.vk.set_rng_state(state)
    assert draw() == second
    torch.vk.manual_seed_all(2**63 + 5)
    assert torch.vk.initial_seed() == 2**63 + 5
    assert draw(torch.Generator("vk").manual_seed(2**63 + 5)) == draw() == first
    with pytest.raises(RuntimeError, match="generator"):
        draw(torch.Generator())


def test_a_checkpoint_replays_dropout_in_attention():
    def block(x):
        return F.dropout(F.scaled_dot_product_attention(x, x, x, dropout_p=0.5), 0.5)

    def gradient(run):
        torch.manual_seed(3)
        x = torch.randn(1, 2, 8, 8, device="vk", requires_grad=True)
        return torch.autograd.grad(run(x).square().sum(), x)[0]

    assert gradient(block).equal(gradient(lambda x: checkpoint(block, x, use_reentrant=False)))
