import pytest
import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

COUNT = 40001


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16])
@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda x: x.uniform_(2, 5), torch.distributions.Uniform(2, 5)),
        (lambda x: x.normal_(1, 3), torch.distributions.Normal(1, 3)),
        (lambda x: x.exponential_(2), torch.distributions.Exponential(2)),
    ],
)
def test_samples_follow_their_law(draw, law, dtype):
    samples = draw(torch.empty(COUNT, 2, dtype=dtype, device="vk")[:, 0]).cpu().double()
    # Kolmogorov's distance is over 2 / sqrt(n) once in 1500 draws.
    assert (law.cdf(samples.sort()[0]) - torch.linspace(0, 1, COUNT)).abs().max() < 2 / COUNT**0.5
    assert torch.corrcoef(torch.stack([samples[1:], samples[:-1]]))[0, 1].abs() < 0.02


def test_a_uniform_half_never_reaches_its_end():
    assert torch.rand(COUNT, dtype=torch.bfloat16, device="vk").max() < 1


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
