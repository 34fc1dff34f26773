from math import inf, nan
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from helpers import assert_matches_cpu
from torch import arange, ones, randint, randn, tensor, zeros

torch.manual_seed(0)
A, B, IMAGES = randn(5, 7), randn(5, 7), randn(2, 4, 7, 9)
LAST = IMAGES.contiguous(memory_format=torch.channels_last)
ROWS, INTEGERS = tensor([4, 0, 4, 2]), randint(-9, 9, (5, 7))
TIES = randint(50, (3, 2500)).float().index_fill(1, tensor([5, 2000]), nan)
QUERY, KEY = randn(2, 4, 6, 8), randn(2, 2, 9, 8)
LABELS = tensor([1, 6, -100, 0, 3])

CASES = {
    "arithmetic": (lambda a, b: (a + b[0] * 2 - 1 / (b.abs() + 1)).addcmul(a, b, value=3).lerp(b, 0.3), A, B),
    "promotion": (
        lambda a, i: (a * i, i / 2, i % tensor(4), i // -2, i.int() + 2**40 * i.sum(), i.char() + i.bool()),
        A,
        INTEGERS,
    ),
    "addr": (
        lambda a, b, i: (
            a.addr(b[:, 0], b[0], beta=2, alpha=-3),
            a[0].addr(i[:, 0], b[1].detach()),
            (a + nan).addr(b[:, 0], b[0], beta=0),
            i.addr(i[:, 0], i[0]),
        ),
        A,
        B,
        INTEGERS,
    ),
    "weight norm": (lambda v, g: (torch._weight_norm(v, g[:, :1]), torch._weight_norm(v, g[:1], 1)), A, B),
    "nansum": (lambda t: (t.nansum(), t[:1, ::2].nansum(1, keepdim=True), t.nansum(0), t[:0].nansum()), TIES),
    "half comparison": (lambda a: (a == 0.1, a > 0.1), tensor([0.1, 0.2]).half()),
    "rounded operands": (
        lambda h, s, i: (h == s, h > s, h.clone().lt_(0.1), h.float() == h[0].double() + 1e-12, h * 900 % 0.1, h == i),
        tensor([0.1, 0.2, 2048], dtype=torch.half),
        tensor(0.1),
        tensor([0, 1, 2049]),
    ),
    "wrapped operands": (
        lambda u, n: (u == -1, u // -2, u % -3, u < n, u.maximum(n), torch.add(u, u, out=n.new_empty(0))),
        tensor([255, 200, 7], dtype=torch.uint8),
        tensor(300),
    ),
    "an integer filled with a float": (
        lambda i, v: i.masked_fill(i < 9, v.detach()),
        tensor([2**40 + 1, 2**24 + 1, 3]),
        tensor(2.5),
    ),
    "numbers on the CPU": (lambda m: torch.where(m, tensor(1.0), tensor(2)), A > 0),
    "powers": (lambda a: (a**2, a**3, a.abs() ** 0.5, a.abs() ** -0.5, a.abs() ** 1.7, 2**a), A),
    "activations": (
        lambda a: (F.gelu(a), F.silu(a), F.relu6(a), a.relu().tanh().sigmoid(), F.elu(a), a.clamp(max=0.5)),
        A,
    ),
    "masks": (
        lambda a, b: (torch.where((a > 0) & ~(b > 0), a, b), a.masked_fill(b > 0, -inf), a[b > 0], (b > 0).nonzero()),
        A,
        B,
    ),
    "masked moves": (
        lambda a, b: (a.masked_select(b > 0), a.T.masked_scatter(b[:, 0] > 0, b), a.masked_scatter(b > 9, b[:0])),
        A,
        B,
    ),
    "a vanishing gradient": (lambda a: a.sgn() * a, A),
    "a number's membership": (lambda i: (torch.isin(3, i), torch.isin(99, i), torch.isin(3, i, invert=True)), INTEGERS),
    "contiguous results": (
        lambda a: [
            each.stride()
            for each in (a.masked_fill(a > 0, 1), F.batch_norm(a, None, None, training=True), a.logcumsumexp(0))
        ],
        IMAGES[0].permute(2, 0, 1),
    ),
    "running statistics": (
        lambda x, m, v: (torch.batch_norm_update_stats(x.detach(), m.detach(), v.detach(), 0.3), m, v),
        IMAGES,
        randn(4),
        ones(4),
    ),
    "f64": (lambda a: (a.sin().sum(), a.std(0), a.cumsum(1), a.sort()[0]), A.double()),
    "reductions": (
        lambda a: (a.sum(0), a.mean(), a.max(), a.max(1), a.argmax(), a.norm(dim=1), torch.var_mean(a, 1), a.prod()),
        A,
    ),
    "tests": (lambda i: (i.all(), i.any(0), i.cumsum(1), torch.isin(i, i[0]), i.equal(i), i.count_nonzero()), INTEGERS),
    "softmax": (lambda a: (a.softmax(0), a.log_softmax(1)), A),
    "norms": (lambda a, w: (F.layer_norm(a, [7], w[0], w[1]), F.rms_norm(a, [7], w[2])), A, B),
    "image norms": (
        lambda x, w: (F.group_norm(x, 2, w, w), F.batch_norm(x, None, None, w, w, training=True)),
        LAST,
        randn(4),
    ),
    "frozen batch norm": (lambda x, w: F.batch_norm(x, w.detach(), w.detach().exp(), w, w), IMAGES, randn(4)),
    "products": (
        lambda a, b: (a @ b.T, a.T[::2] @ b, a @ b[0], a[0] @ b[1], torch.addmm(a[:, :1], a, b.T, beta=2, alpha=3)),
        A,
        B,
    ),
    "batches": (lambda x: (x @ x.mT, x[0].baddbmm(x[1], x[0, :1, :1].expand(4, 9, 9))), IMAGES),
    "convolutions": (
        lambda x, w: (F.conv2d(x, w, w[:, 0, 0, 0], 2, 1, 1, 2), F.conv_transpose2d(x, w, None, 2, 0, 1)),
        LAST,
        randn(4, 2, 3, 3),
    ),
    "attention": (
        lambda q, k: F.scaled_dot_product_attention(q, k, k * 2, is_causal=True, enable_gqa=True),
        QUERY,
        KEY,
    ),
    "a learnt mask": (lambda q, m: F.scaled_dot_product_attention(q, q, q, m), QUERY, randn(6, 6)),
    "pooling": (
        lambda x: (F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 2, 2, 0, 2, True, True), F.adaptive_avg_pool2d(x, (3, 4))),
        IMAGES,
    ),
    "resizing": (
        lambda x: [
            F.interpolate(x, size, mode="bilinear", align_corners=each) for size in (4, 17) for each in (False, True)
        ],
        LAST,
    ),
    "nearest": (lambda x: F.interpolate(x, scale_factor=1.7), IMAGES),
    "scales that round to whole": (
        lambda x: [
            F.interpolate(x.detach(), scale_factor=scale, mode=mode)
            for scale in (1.1, 2.1, (1.1, 1.7), (2.1, 1.7))
            for mode in ("nearest", "bilinear")
        ],
        LAST,
    ),
    "rows": (
        lambda a, i: (a[i], a[i, -i], a[:, i], a.index_select(1, i), F.embedding(i, a, 2, scale_grad_by_freq=True)),
        A,
        ROWS,
    ),
    "parted indices": (lambda x, i: x[i[:, None] % 2, :, i], IMAGES, ROWS),
    "gather and scatter": (
        lambda a, i: (a.gather(1, i), a.scatter_add(1, i, a), a.scatter(1, i[:, :1], a[:, :1]), a.scatter(1, i, 2)),
        A,
        INTEGERS % 7,
    ),
    "puts": (
        lambda a, i: (a.index_put((i,), a[:4], True), a.index_put((i[1:], i[1:]), a[0, :3]), a.index_add(0, i, a[:4])),
        A,
        ROWS,
    ),
    "one crowded row": (lambda a, i: F.embedding(i, a), A, zeros(1500, dtype=torch.long)),
    "long sorts": (lambda a: (a.sort(stable=True), a.sort(descending=True, stable=True), a.topk(4)[0].detach()), TIES),
    "short sorts": (lambda i: (i.sort(dim=0, stable=True), i.half().topk(2, largest=False)[0]), INTEGERS),
    "assembly": (
        lambda a, b: (torch.cat([a, b.half(), a[:, :0]], 1), torch.stack([a, b]), a.tril(1), a.flip(0), a.roll(2, 1)),
        A,
        B,
    ),
    "ranges": (
        lambda a: (
            arange(3, 40, 7, device=a.device),
            arange(1, -1, -0.3, device=a.device),
            torch.linspace(0, 1, 7, device=a.device),
        ),
        A,
    ),
    "likelihood": (
        lambda a, t: [F.cross_entropy(a, t, a[0].detach().exp(), reduction=each) for each in ("mean", "sum", "none")],
        A,
        LABELS,
    ),
    "losses": (
        lambda x, t: (F.cross_entropy(x, t), F.mse_loss(x, x[:1].expand_as(x)), F.huber_loss(x, x.flip(0))),
        IMAGES,
        randint(4, (2, 7, 9)),
    ),
    "views": (lambda a: (a.detach().unfold(1, 3, 2) * 2, a.diagonal() + 1, a.T.reshape(-1)), A),
    "empty": (
        lambda a: (a[:0] + 1, a[:0].sum(0), a[:, :0] @ a[:0], a[:0].sort(), a[:0].nonzero(), a[:0].softmax(0)),
        A,
    ),
    "a strided target": (lambda a: ones(2, 3, device=a.device).t().addcdiv_(a, a + 1), arange(6.0).view(3, 2)),
    "a CPU element": (lambda a: a * tensor([9, 2, 7])[1], A),
    "special values": (
        lambda a: (a.relu().detach(), F.gelu(a, approximate="tanh").detach()),
        tensor([nan, 20.625, -13.24]),
    ),
    "a wide sum": (lambda a, b: a @ b, tensor([256.0, 256, -256]).half(), tensor([200.0] * 3).half()),
    "out": (
        lambda i: (torch.add(i, 1, out=i.new_empty(0)), torch.sort(i[0], out=(i.new_empty(0), i.new_empty(0)))[0]),
        INTEGERS,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_an_operator_matches_the_cpu(name):
    assert_matches_cpu(*CASES[name])


def test_every_operator_of_the_models_has_a_kernel():
    names = (Path(__file__).parent / "model_operators.txt").read_text().split()
    assert len(names) > 100
    assert [
        name for name in names if not torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{name}", "PrivateUse1")
    ] == []


def test_a_gru_and_the_fast_paths_of_attention_match_the_cpu():
    gru, layer = torch.nn.GRU(8, 12), torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    assert_matches_cpu(lambda x: gru.to(x.device)(x), QUERY[0])

    @torch.no_grad()
    def attend(x, hidden):
        return layer.to(x.device)(x, src_key_padding_mask=hidden), layer.self_attn(x, x, x, hidden)

    assert_matches_cpu(attend, QUERY[0], arange(24).view(4, 6) % 5 == 0)


@pytest.mark.filterwarnings("ignore:.*nested tensors")  # which the CPU uses
@torch.no_grad()
def test_an_encoder_evaluates_a_padded_batch():
    encoder = torch.nn.TransformerEncoder(torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 2).eval()
    padding = arange(6) >= tensor([[6], [3], [1], [5]])

    def encode(x, hidden):
        return encoder.to(x.device)(x, src_key_padding_mask=hidden)[~hidden]

    assert_matches_cpu(encode, QUERY[0], padding)


def test_mistakes_get_pytorchs_errors():
    a = A.to("vk")
    for message, call in {
        "same device": lambda: a + A,
        "same device,": lambda: a @ A.T,
        "must match the size": lambda: a + a.T,
        "cannot be multiplied": lambda: a @ a,
        "can't be cast": lambda: a.long().add_(a),
        "single memory location": lambda: a[:1].expand(5, 7).add_(1),
        "shape of the mask": lambda: a[a.T > 0],
        "Half without overflow": lambda: a.half().masked_fill(a > 0, -1e9),
        "uint8_t without overflow": lambda: a.byte().fill_(300),
        "int64_t without overflow": lambda: torch.full([2], nan, dtype=torch.long, device="vk"),
        "0-dimensional value": lambda: a.masked_fill(a > 0, a),
        "35 ones, but the source only 7": lambda: a.masked_scatter(a < 99, a[0]),
        "values for delta": lambda: F.huber_loss(a, a, delta=0),
        "values for beta": lambda: F.smooth_l1_loss(a, a, beta=-1),
        "elements of std": lambda: torch.normal(a, a),
        "elements of p": lambda: a.bernoulli(),
    }.items():
        with pytest.raises((RuntimeError, IndexError), match=message):
            call()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_long_dot_products(dtype):
    a, b = torch.randint(-1, 2, (2, 80_003)).float()
    left, right = a.to("vk", dtype), b.to("vk", dtype)
    for part in (slice(None), slice(1, None), slice(None, None, 2)):
        assert torch.dot(left[part], right[part]).item() == torch.dot(a[part], b[part]).to(dtype).item()
    rows, columns = (lambda x: x[3:].view(4, 1, -1)), (lambda x: x[3:].view(4, -1, 1))
    assert torch.equal((rows(left) @ columns(right)).cpu(), (rows(a) @ columns(b)).to(dtype))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_product_of_halves_can_keep_its_sums(dtype):
    a, b, c = (torch.randint(-100, 100, shape).float() for shape in [(2, 9, 40), (2, 40, 7), (7,)])
    left, right = a.to("vk", dtype), b.to("vk", dtype)
    wide = {"out_dtype": torch.float32}
    assert torch.equal(torch.mm(left[0], right[0], **wide).cpu(), a[0] @ b[0])
    assert torch.equal(torch.bmm(left, right, **wide).cpu(), a @ b)
    assert torch.equal(torch.addmm(c.to("vk", dtype), left[0], right[0], **wide).cpu(), c + a[0] @ b[0])
    assert torch.equal(torch.baddbmm(c.to("vk"), left, right, beta=2, **wide).cpu(), 2 * c + a @ b)
    with pytest.raises(RuntimeError, match="out_dtype must be"):
        torch.mm(left[0], right[0], out_dtype=torch.float64)
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        torch.mm(left[0], left[0], **wide)
