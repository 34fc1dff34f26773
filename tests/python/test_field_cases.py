"""Faults that users met in other GPU back ends. Each has the input that showed it, and others of its kind."""

import io
import re
import time
from math import inf, nan

import pytest
import torch
import torch.nn.functional as F
from helpers import assert_matches_cpu, on_cpu
from torch import arange, ones, tensor, zeros
from torch.testing import assert_close


def vk(values, dtype=None):
    return torch.as_tensor(values, dtype=dtype).to("vk")


def rows_of(x):
    return arange(len(x), device=x.device).flip(0)


def places_in(x):
    return rows_of(x)[:, None].expand(x.shape)


# Each writes to `out` from a matrix of the same shape. There is one for each way in which results reach memory.
WRITERS = {
    "addcdiv_": lambda out, x: out.addcdiv_(x, x + 9),
    "fill_": lambda out, x: out.fill_(3),
    "copy_": lambda out, x: out.copy_(x.long()),
    "upload": lambda out, x: out.copy_(x.cpu()),
    "masked_fill_": lambda out, x: out.masked_fill_(x > 0, 5),
    "masked_scatter_": lambda out, x: out.masked_scatter_(x > 0, x),
    "foreach": lambda out, x: torch._foreach_add_([out], [x], alpha=2),
    "addmm_": lambda out, x: out.addmm_(x, x.T @ x / 64),
    "mm": lambda out, x: torch.mm(x @ x.T / 64, x, out=out),
    "baddbmm_": lambda out, x: out[None].baddbmm_(x[None], x[None].mT @ x[None] / 64, beta=2),
    "sum": lambda out, x: torch.sum(x.expand(2, -1, -1), 0, out=out),
    "cumsum_": lambda out, x: out.cumsum_(0),
    "sort": lambda out, x: torch.sort(x, 0, out=(out, x.long())),
    "cat": lambda out, x: torch.cat([x[:1], x[1:] * 2], out=out),
    "tril_": lambda out, x: out.tril_(),
    "gather": lambda out, x: torch.gather(x, 0, places_in(x), out=out),
    "index_select": lambda out, x: torch.index_select(x, 0, rows_of(x), out=out),
    "scatter_add_": lambda out, x: out.scatter_add_(0, places_in(x), x),
    "index_add_": lambda out, x: out.index_add_(0, rows_of(x), x),
    "index_put_": lambda out, x: out.index_put_((rows_of(x),), x),
    "random_": lambda out, x: out.random_(6, 7),
}

# Each reads a matrix.
READERS = {
    "pointwise": lambda x: (x + x, x.relu(), x.double(), x.clamp(-1, 1), x.maximum(-x), F.hardtanh(x), F.leaky_relu(x)),
    "reductions": lambda x: (x.sum(), x.sum(0), x.mean(1), x.prod(0), x.any(1), x.logsumexp(0), x.norm(dim=1)),
    "scans": lambda x: (x.cumsum(0), x.cumprod(1), x.cummax(1)),
    "norms": lambda x: (x.softmax(1), x.log_softmax(0), F.layer_norm(x, x.shape[1:])),
    "products": lambda x: (x @ x.T, x.T @ x, x @ x.sum(0), x[None].mT @ x[None]),
    "ordering": lambda x: (x.sort(stable=True), x.nonzero(), x[x > 0]),
    "moves": lambda x: (x.flip(0), x.roll(1, 1), x.triu(), torch.cat([x, x], 1), x[rows_of(x)], x.repeat(2, 1)),
    "losses": lambda x: (F.mse_loss(x, -x), F.huber_loss(x, -x, reduction="sum")),
}

# These need an element.
READERS_OF_SOME = {
    "extremes": lambda x: (x.max(), x.amin(0), x.max(1), x.argmax(), x.topk(2)[0], x[1, 1].item()),
    "convolution": lambda x: F.conv2d(x[None, None], x[None, None, -2:, -2:]),
    "pooling": lambda x: (F.max_pool2d(x[None], 2), F.adaptive_avg_pool2d(x[None], 2)),
    "attention": lambda x: F.scaled_dot_product_attention(*[x[None, None] / 4] * 3),
}


def small_integers(*shape, dtype=torch.float32):
    return torch.randint(-3, 4, shape).to(dtype)


def assert_same_on_both(function, *inputs, tolerance=1e-5):
    """Forward only, so that the function may write to its inputs, which are compared too."""
    with torch.no_grad():
        assert_matches_cpu(lambda *given: on_cpu((function(*given), given)), *inputs, tolerance=tolerance)


def test_a_strided_target():
    target = ones(2, 3, device="vk").t().addcdiv_(arange(6.0, device="vk").view(3, 2), ones(3, 2, device="vk"))
    assert target.tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize("name", WRITERS)
def test_only_a_views_elements_are_written(name):
    def write(first, second, third, x):
        for view in (first.T, second[1::2, 2::3], third[3:23].view(5, 4)):
            WRITERS[name](view, x)

    assert_same_on_both(write, *(small_integers(*shape) for shape in [(4, 5), (11, 13), (25,), (5, 4)]))


@pytest.mark.parametrize("device", ["cpu", "vk"])
def test_a_number_is_read_at_its_storage_offset(device):
    fours, two = torch.full([3], 4.0, device="vk"), tensor([9, 2, 7], device=device)[1]
    assert (fours * two).tolist() == [8] * 3
    twos = [fours - two, fours.masked_fill(fours > 0, two), fours.where(fours < 0, two), fours.clone().fill_(two)]
    twos += [fours.clone().copy_(two), fours.minimum(two), arange(3.0, device="vk")[two].expand(3)]
    assert [each.tolist() for each in twos] == [[2] * 3] * len(twos)


@pytest.mark.parametrize("name", READERS | READERS_OF_SOME)
def test_an_operand_is_read_at_its_storage_offset(name):
    read = (READERS | READERS_OF_SOME)[name]
    assert_same_on_both(lambda x: read(x[3:].view(4, 4)), small_integers(19, dtype=torch.half), tolerance=2e-3)


def test_empty_products():
    assert torch.baddbmm(*(ones(shape, device="vk") for shape in [(2, 0, 1), (2, 0, 3), (2, 3, 1)])).shape == (2, 0, 1)
    c, a = torch.full([1, 2, 2], 3.0, device="vk"), ones(1, 2, 0, device="vk")
    products = [c.baddbmm(a, a.mT, beta=2), c[0].addmm(a[0], a[0].T, beta=2), c[0, 0].addmv(a[0], a[0, 0], beta=2)]
    assert [set(each.flatten().tolist()) for each in products] == [{6}] * 3
    assert (c * nan).baddbmm(a, a.mT, beta=0).tolist() == [[[0, 0], [0, 0]]]


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_empty_operands_and_targets(shape):
    for read in READERS.values():
        assert_same_on_both(read, zeros(shape))
    for write in WRITERS.values():
        assert_same_on_both(write, zeros(shape), zeros(shape))


def check_far_elements(rows, pitch):
    whole = zeros(rows, pitch, dtype=torch.half, device="vk")
    whole[:, -6::2] = 1
    whole[-1, -6::2] += vk([1, 3, 2])
    assert whole[:, -7:].tolist() == [[0, 1, 0, 1, 0, 1, 0]] * (rows - 1) + [[0, 2, 0, 4, 0, 3, 0]]
    assert whole[-1, -4].item() == 4, "by a plain transfer, in case the kernels agree on a wrong address"
    assert whole.sum().item() == 3 * rows + 6
    assert whole.argmax().item() == rows * pitch - 4
    last = vk([rows * pitch - 2])
    whole.view(-1).index_add_(0, last, vk([2], torch.half))
    assert whole.neg_().view(-1)[last].item() == whole.min().item() == -5


def test_past_32_bits():
    rows, pitch = 5, 2**30 + 3
    check_far_elements(rows, 1003)
    try:
        torch.empty(rows, pitch, dtype=torch.half, device="vk")
    except torch.OutOfMemoryError as error:
        number, unit = re.search(r"at most ([\d.]+) (\w)iB in a buffer", str(error)).groups()
        room = min(float(number) * 1024 ** "BKMGT".index(unit), torch.vk.mem_get_info()[0])
        assert room < 2.2 * rows * pitch, "a device with room must not refuse"
        print(f"refused: {error}")
    else:
        check_far_elements(rows, pitch)
    torch.vk.empty_cache()


def test_edge_tiles():
    product = zeros(911, 9, 1, device="vk") @ ones(1, 32769, device="vk")
    assert product.shape == (911, 9, 32769)
    assert not product.any()
    del product
    torch.vk.empty_cache()
    for m, n, k in [(1, 257, 129), (129, 1, 257), (257, 129, 1), (65, 127, 33)]:
        assert_same_on_both(torch.mm, small_integers(m, k), small_integers(k, n), tolerance=0)


def test_grid_limits():
    many = 65536
    assert (torch.bmm(ones(many, 1, 1, device="vk"), ones(many, 1, 1, device="vk")) == 1).all()
    assert (ones(many, 49, device="vk").mean(1) == 1).all()

    def by_rows(x):
        images = x.view(-1, 1, 2, 2)
        results = [x.softmax(1), F.layer_norm(x, [4]), x.cumsum(1), x.sort()[0], x[rows_of(x)], x.T.contiguous()]
        results += [F.conv2d(images, images[:1]), F.max_pool2d(images, 2), F.group_norm(images, 1)]
        return results, F.scaled_dot_product_attention(images, images, images)

    assert_same_on_both(by_rows, small_integers(many + 1, 4), tolerance=1e-4)


@pytest.mark.parametrize("length", [1, 100_000])
@pytest.mark.parametrize(
    "prepare", [lambda x: x, torch.Tensor.pin_memory, torch.Tensor.double, lambda x: x[:1].expand_as(x)]
)
def test_early_free(length, prepare):
    busy = ones(256, 256, device="vk")
    busy @ busy @ busy
    parts = [
        prepare(torch.full([length], value)).to("vk", torch.float32, non_blocking=True) for value in (1.0, 2.0, 3.0)
    ]
    assert torch.cat(parts).cpu().equal(tensor([1.0, 2, 3]).repeat_interleave(length))


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
@pytest.mark.parametrize(("function", "outs"), [(torch.linalg.inv, 1), (torch.linalg.qr, 2), (torch.linalg.eigh, 2)])
def test_a_fallback_resizes_and_fills_its_out(function, outs, monkeypatch):
    monkeypatch.delenv("VKTUNE_FALLBACK")
    before, matrix = sum(torch.vk.fallback_counts().values()), torch.randn(4, 4) + 4 * torch.eye(4)
    out = tuple(torch.empty(0, device="vk") for _ in range(outs))
    function(vk(matrix), out=out if outs > 1 else out[0])
    assert_close(on_cpu(out), tuple(function(matrix)) if outs > 1 else (function(matrix),))
    assert sum(torch.vk.fallback_counts().values()) > before


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64, torch.int64])
def test_extreme_scalars(dtype):
    limits = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
    x, first = zeros(2, dtype=dtype, device="vk"), vk([0])
    for value in (limits.min, limits.max):
        results = [x.masked_fill(x == 0, value), x.where(x != 0, value), x + value, x.clamp(value, value)]
        results += [torch.full_like(x, value), x.index_fill(0, first, value), x.scatter(0, first, value)]
        results += [F.pad(x, [1, 0], value=value) if dtype.is_floating_point else x.new_full([1], value)]
        assert [each[0].item() for each in results] == [value] * len(results)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_nan_passes_through(dtype):
    x = vk([nan], dtype)
    functions = [F.relu, F.relu6, F.gelu, F.silu, F.mish, F.elu, F.softplus, F.hardswish, F.hardsigmoid, F.logsigmoid]
    functions += [torch.tanh, torch.sigmoid, torch.erf, torch.floor, lambda x: F.threshold(x, 0, 1)]
    assert [each for each in functions if not each(x).isnan()] == []


# The CPU's fused attention turns a row of NaN into zeros.
@pytest.mark.parametrize("name", sorted({*READERS, *READERS_OF_SOME} - {"attention"}))
def test_nan_reaches_the_results_that_it_does_on_the_cpu(name):
    x = small_integers(4, 4)
    x[1, 0] = nan
    read = (READERS | READERS_OF_SOME)[name]
    assert_same_on_both(read, x)


def test_built_in_functions_do_not_overflow():
    assert F.gelu(vk([20.625, -13.24]), approximate="tanh").tolist() == [20.625, pytest.approx(0, abs=1e-30)]
    functions = [torch.tanh, torch.sigmoid, torch.asinh, torch.erf, torch.atan, F.silu, F.mish, F.softplus, F.elu]
    functions += [F.logsigmoid, F.gelu, lambda x: F.gelu(x, approximate="tanh"), lambda x: x.hypot(x)]
    functions += [lambda x: x.logaddexp(x / 2), lambda x: x.softmax(0), lambda x: x.logsumexp(0), torch.sin]
    large = tensor([20.625, 44.5, 89, 710, 1e5, 1e10])
    for function in functions:
        assert_matches_cpu(function, torch.cat([large, -large]))
    assert vk([inf, -inf, 3e38]).tanh().tolist() == [1, -1, 1]


def test_accumulators_are_wider_than_their_operands():
    a, b = vk([256, 256, -256], torch.half), vk([200, 200, 200], torch.half)
    terms, images = a * b, a.view(1, 1, 1, 3)
    sums = [a @ b, a[None] @ b, a[None] @ b[:, None], images @ b.view(1, 1, 3, 1), F.conv2d(images, b.view_as(images))]
    sums += [terms.sum(), terms.cumsum(0)[-1], terms.new_zeros(1).index_add(0, vk([0, 0, 0]), terms)]
    assert [each.item() for each in sums] == [51200] * len(sums)
    large = vk([51200] * 4, torch.half)
    means = [large.mean(), F.adaptive_avg_pool2d(large.view(1, 2, 2), 1), (large / 2).norm()]
    assert [each.item() for each in means] == [51200] * len(means)
    assert F.rms_norm(large, [4]).tolist() == [1] * 4
    assert F.mse_loss(b, -b * 0).item() == 40000
    assert ones(4096, dtype=torch.bfloat16, device="vk").sum().item() == 4096
    assert ones(4096, dtype=torch.uint8, device="vk").sum().item() == 4096


def test_training_resumes_from_a_checkpoint():
    def start():
        model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4)).to("vk")
        return model, torch.optim.Adam(model.parameters())

    def step(model, optimizer):
        optimizer.zero_grad()
        model(x).sin().sum().backward()
        optimizer.step()
        return model.state_dict(), optimizer.state_dict()

    x, first, second, file = torch.randn(5, 3, device="vk"), start(), start(), io.BytesIO()
    saved = step(*first)
    torch.save(saved, file)
    loaded = torch.load(io.BytesIO(file.getvalue()))
    assert_close(loaded[0], saved[0], atol=0, rtol=0, check_device=True)
    for each, state in zip(second, loaded, strict=True):
        each.load_state_dict(state)
    assert_close(step(*second)[0], step(*first)[0], atol=0, rtol=0)


def test_seconds_of_queued_products_finish():
    def seconds_of_one(x):
        (x @ x).sum().item()
        start = time.perf_counter()
        (x @ x).sum().item()
        return time.perf_counter() - start

    for size in (2**power for power in range(8, 14)):
        x = torch.full([size, size], 1 / size, device="vk")
        if (seconds := seconds_of_one(x)) > 0.01:
            break
    total, count = torch.zeros_like(x), int(3 / seconds) + 1
    for _ in range(count):
        total.addmm_(x, x)
    assert (total == count / size).all()


def test_a_neighbour_with_an_odd_stride_or_offset_does_not_take_an_aligned_calls_plan():
    def run(memory):
        views = [memory.as_strided([64, 64], [stride, 1], offset) for stride, offset in [(64, 0), (65, 0), (64, 1)]]
        return [(x @ x, x[:1] @ x, x + x, x.sum(1), x.T.contiguous()) for x in views]

    assert_same_on_both(run, small_integers(65 * 64, dtype=torch.half), tolerance=0)
