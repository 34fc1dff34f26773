"""Counts and long sums that f16 cannot hold, and fast paths under autocast."""

import pytest
import torch
import torch.nn.functional as F
from helpers import compiled, on_cpu
from torch import nn
from torch.testing import assert_close

MANY = 70_000


def classes(x):
    return torch.arange(len(x), device=x.device) % 2


def signs(x):
    return (2 * classes(x) - 1).to(x.dtype)[:, None].expand_as(x)


# Each takes [MANY, 2] values from 1 to 2.
MEANS = {
    "cross_entropy": lambda x: F.cross_entropy(x, classes(x)),
    "with weights": lambda x: F.cross_entropy(x, classes(x), x.new_tensor([2, 3])),
    "with smoothing": lambda x: F.cross_entropy(x, classes(x), label_smoothing=0.1),
    "with both": lambda x: F.cross_entropy(x, classes(x), x.new_tensor([2, 3]), label_smoothing=0.1),
    "with probabilities": lambda x: F.cross_entropy(4 * x, F.one_hot(classes(x), 2).to(x.dtype)),
    "of an image": lambda x: F.cross_entropy(x.T.reshape(1, 2, 100, -1), classes(x).view(1, 100, -1)),
    "nll_loss": lambda x: F.nll_loss(x, classes(x)),
    "soft_margin_loss": lambda x: F.soft_margin_loss(8 * x, signs(x)),
    "mse_loss with an outlier": lambda x: F.mse_loss(x, F.pad(x.new_full([1, 2], 300), [0, 0, 0, MANY - 1])),
    "with logits": lambda x: F.binary_cross_entropy_with_logits(x, signs(x).relu()),
    "multi_margin_loss": lambda x: F.multi_margin_loss(x, classes(x), margin=2),
    "cosine_embedding_loss": lambda x: F.cosine_embedding_loss(x.T, x.detach().T - 1.25, x.new_ones(2)),
    "a masked mean": lambda x: (x / 4).sum() / (x > 0).sum(),
    "nanmean": lambda x: x.nanmean(0).sum(),
    "cov": lambda x: x.T.cov().trace(),
    "cdist": lambda x: torch.cdist(x.T, x.new_zeros(1, MANY), compute_mode="use_mm_for_euclid_dist").mean(),
    "trapezoid": lambda x: torch.trapezoid(x[:, 0], dx=1e-3),
    "scatter_reduce": lambda x: x.new_zeros(1, 2).scatter_reduce(0, torch.zeros_like(x).long(), x, "mean").sum(),
    "index_reduce_": lambda x: x.new_zeros(1, 2).index_reduce_(0, 0 * classes(x), x, "mean").sum(),
    "tied maxima": lambda x: (x - x.detach()).amax(0).sum(),
    "pooling": lambda x: F.adaptive_avg_pool1d(x.T, 2).sum(),
    "a bag": lambda x: F.embedding_bag(torch.arange(MANY, device=x.device)[None], x).sum(),
}


def with_scaled_gradient(function, x):
    result = function(x.requires_grad_())
    return result, torch.autograd.grad(result, x, result.new_tensor(1024))[0]


@pytest.mark.filterwarnings("ignore:index_reduce")
@pytest.mark.parametrize("name", MEANS)
def test_a_mean_of_more_than_f16_can_count(name):
    x = (1 + torch.rand(MANY, 2)).half()
    found = on_cpu(with_scaled_gradient(MEANS[name], x.to("vk")))
    for ours, exact in zip(found, with_scaled_gradient(MEANS[name], x.double()), strict=True):
        assert ours.dtype == torch.half
        assert_close(ours.double(), exact, rtol=0, atol=5e-3 * exact.abs().max().item())


@pytest.mark.parametrize("prepare", [lambda function: function, compiled])
@pytest.mark.parametrize("smoothing", [0.0, 1e-3])
def test_the_gradient_of_equal_logits(prepare, smoothing):
    loss = prepare(lambda x: F.cross_entropy(x, classes(x), label_smoothing=smoothing))
    _, grad = with_scaled_gradient(loss, torch.zeros(MANY, 2, dtype=torch.half, device="vk"))
    assert grad[:2].flatten().tolist() == pytest.approx([-0.0073, 0.0073, 0.0073, -0.0073], rel=0.01)


def test_a_mean_is_as_wide_without_autograd():
    with torch.inference_mode():
        assert torch.ones(MANY, dtype=torch.half, device="vk").nanmean().item() == 1


@pytest.mark.parametrize("add", [torch.addr, torch.Tensor.addr_])
def test_an_outer_product_is_scaled_before_it_is_rounded(add):
    vector = torch.full([2], 320, dtype=torch.half, device="vk")
    assert add(vector.new_ones(2, 2), vector, vector, alpha=1 / 64).tolist() == [[1601] * 2] * 2


def test_a_soft_margin_has_the_dtype_of_its_input():
    x, target = torch.randn(4).half(), torch.ones(4)
    assert_close(F.soft_margin_loss(x.to("vk"), target.to("vk")).cpu(), F.soft_margin_loss(x.float(), target).half())


def test_logsumexp_of_many_equal_values():
    assert torch.zeros(MANY, dtype=torch.half, device="vk").logsumexp(0).item() == pytest.approx(11.156, abs=0.005)


def test_an_embeddings_gradient_is_divided_before_it_is_rounded():
    table = torch.zeros(1, 2, dtype=torch.half, device="vk", requires_grad=True)
    rows = F.embedding(torch.zeros(MANY, dtype=torch.long, device="vk"), table, scale_grad_by_freq=True)
    assert torch.autograd.grad(rows, table, torch.ones_like(rows))[0].tolist() == [[1, 1]]


def encoder(**options):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, **options)
    return nn.TransformerEncoder(layer, 2, enable_nested_tensor=not options)


def hidden(x):
    return torch.arange(5, device=x.device) >= torch.tensor([[5], [3]], device=x.device)


MODULES = {
    "encoder": (encoder, lambda module, x: module(x)),
    "padded": (encoder, lambda module, x: module(x, src_key_padding_mask=hidden(x))),
    "norm first": (lambda: encoder(norm_first=True, activation="gelu"), lambda module, x: module(x)),
    "attention": (lambda: nn.MultiheadAttention(16, 2, batch_first=True), lambda module, x: module(x, x, x)),
}


@pytest.mark.parametrize("name", MODULES)
@pytest.mark.parametrize("weights", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("given", [torch.bfloat16, torch.float32])
def test_under_autocast_a_fast_path_gives_what_the_slow_one_does(name, weights, given):
    make, call = MODULES[name]
    module, x = make().to("vk", weights).eval(), torch.randn(2, 5, 16, device="vk", dtype=given)
    with torch.autocast("vk", torch.bfloat16):
        slow = call(module, x)
        with torch.inference_mode():
            fast = call(module, x)
    assert_close(on_cpu(fast), on_cpu(slow), rtol=0.02, atol=0.02)


@pytest.mark.parametrize("kind", [nn.RNN, nn.LSTM, nn.GRU])
@pytest.mark.parametrize("weights", [torch.bfloat16, torch.float32])
def test_recurrent_layers_take_mixed_dtypes_under_autocast(kind, weights):
    module, x = kind(4, 4).to(weights), torch.randn(3, 2, 4)
    expected = module.float()(x)[0]
    with torch.autocast("vk", torch.bfloat16), torch.inference_mode():
        found = module.to("vk", weights)(x.to("vk"))[0]
    assert_close(found.cpu(), expected.bfloat16(), rtol=0.02, atol=0.02)


def test_autocast_leaves_alone_what_an_operator_is_composed_of():
    def run(x):
        return x.half().trace(), x.half().nansum(), x.clone().addbmm_(x[None], x[None])

    x = torch.randn(4, 4, device="vk")
    with torch.autocast("vk"):
        found = run(x)
    assert_close(on_cpu(found), on_cpu(run(x)), rtol=0, atol=0)
