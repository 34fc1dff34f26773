"""A compiled function means what the eager one does: shapes, strides, rounding, errors, draws and absent gradients."""

import pytest
import torch
import torch.nn.functional as F
from helpers import compiled, new_graphs, on_cpu, steps_of
from torch.testing import assert_close
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint


@pytest.fixture(autouse=True)
def forgetful():
    torch.compiler.reset()


def on_vk(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype).to("vk")


def halves(value, *shape):
    return torch.full(shape, value, dtype=torch.float16).to("vk")


def assert_like_eager(function, *inputs, used=None, tolerance=1e-4, **options):
    """In results, strides, changed inputs, the generator's state, and gradients from the results that are `used`."""

    def observe(function):
        torch.manual_seed(1)
        given = [each.detach().clone().requires_grad_(each.requires_grad) for each in inputs]
        results = tree_leaves(function(*given))
        chosen = [each for index, each in enumerate(results) if each.requires_grad and index in (used or [index])]
        seeds = [torch.linspace(-1, 2, each.numel()).view(each.shape).to(each) for each in chosen]
        torch.autograd.backward(chosen, seeds)
        strides = [[step for step, n in zip(each.stride(), each.shape, strict=True) if n > 1] for each in results]
        return on_cpu((results, given, [each.grad for each in given], torch.rand(3, device="vk"))), strides

    (ours, our_strides), (wanted, strides) = observe(compiled(function, **options)), observe(function)
    assert_close(ours, wanted, atol=tolerance, rtol=tolerance, equal_nan=True)
    assert our_strides == strides


def distances(x, y):
    return (x[:, None] - y).square().sum(-1)


SIZE_ONE = {
    "cdist": lambda x: torch.cdist(x, x, p=1),
    "cdist 2": lambda x: torch.cdist(x[None], x[:1]),
    "norm": lambda x: x.norm(dim=-1) + x[:, 0],
    "norm of two axes": lambda x: torch.linalg.vector_norm(x[..., None], 3, dim=(-1, -2)),
    "a size that is read": lambda x: x * x.norm(p=1, dim=-1).ndim,
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", SIZE_ONE)
def test_a_reduced_axis_of_size_one_is_gone(name, dynamic):
    assert_like_eager(SIZE_ONE[name], on_vk(3, 1).requires_grad_(), dynamic=dynamic)


VIEWS = {
    "as_strided": lambda b: b.as_strided((3,), (2,)),
    "with an offset": lambda b: b.as_strided((3,), (1,), 1),
    "view of as_strided": lambda b: b.as_strided((3, 1), (2, 1))[:, 0],
    "split": lambda b: b.split(3)[1],
    "unsafe split": lambda b: b.unsafe_split(3)[1],
    "bits": lambda b: b.view(torch.int32)[:3],
    "unfold": lambda b: b.unfold(0, 2, 2)[:, 1],
}


@pytest.mark.parametrize("name", VIEWS)
def test_the_backward_pass_sees_a_view_of_an_input_as_it_was(name):
    def scale(x, b):
        y = x * VIEWS[name](b).clone()
        b.sub_(9)
        return y

    def gradient(function):
        x, b = on_vk(3).requires_grad_(), torch.arange(8.0).to("vk")[1:7]
        function(x, b).sum().backward()
        return x.grad, b

    assert_close(gradient(compiled(scale)), gradient(scale))


def test_an_input_that_needs_a_gradient_may_change_after_it_is_used():
    def change(hidden):
        result = (hidden + 1).sin()
        hidden.mul_(2)
        return result

    def gradient(function):
        x = torch.arange(4.0).to("vk").requires_grad_()
        hidden = x * 1
        return torch.autograd.grad((function(hidden) + hidden).sum(), x)

    assert_close(gradient(compiled(change)), gradient(change))


def test_an_input_that_was_copied_may_change_before_the_backward_pass():
    x, b = on_vk(3).requires_grad_(), torch.arange(6.0).to("vk")
    y = compiled(lambda x, b: x * b[::2].clone())(x, b)
    b.sub_(9)
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == [0, 2, 4]


def test_as_strided_sees_between_the_elements_of_a_changed_input():
    def peek(b):
        b[1:].add_(10)
        return b.as_strided((4,), (1,)) * 1

    assert_close(compiled(peek)(torch.arange(8.0).to("vk")[::2]), peek(torch.arange(8.0).to("vk")[::2]))


NEAR_OVERFLOW = {
    "alpha": lambda a: torch.addmm(torch.zeros_like(a), a, a, alpha=1 / 64),
    "an addend that cancels": lambda a: torch.addmm(a * -1500, a, a),
    "a bias of one row": lambda a: torch.addmm(a[:1] * -1500, a, a),
    "thin": lambda a: torch.addmm(a, a[:, :2] * 8, a[:2] * 8, alpha=1 / 64, beta=0.5),
    "batched": lambda a: torch.baddbmm(a[None], a[None], a[None], alpha=1 / 64),
    "a vector": lambda a: torch.addmv(a[0], a, a[0], alpha=1 / 64),
    "an outer product": lambda a: torch.addr(a, a[0] * 8, a[0] * 8, alpha=1 / 64),
    "a loss": lambda a: F.mse_loss(a.tril(-40) * 8, a * 0),
    "a margin": lambda a: F.soft_margin_loss(a * 8, -a / 40),
    "a count": lambda a: a / torch.full_like(a, 70_000, dtype=torch.int64),
}


@pytest.mark.parametrize("name", NEAR_OVERFLOW)
def test_halves_are_not_rounded_inside_an_operator(name):
    a = halves(40, 64, 64)
    result = compiled(NEAR_OVERFLOW[name])(a).cpu()
    assert_close(result, NEAR_OVERFLOW[name](a.cpu().double()).half())
    assert result.isfinite().all()


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("mode", "rank"), [("nearest", 1), ("nearest", 2), ("linear", 1), ("bilinear", 2), ("bicubic", 2), ("trilinear", 3)]
)
def test_an_interpolation_takes_eagers_pixels(mode, rank, dynamic):
    def resize(x):
        return [F.interpolate(x, scale_factor=scale, mode=mode) for scale in (1.1, 2.0, 2.2)]

    assert_like_eager(resize, on_vk(2, 3, *[4] * rank).requires_grad_(), dynamic=dynamic)


FILTERS = {
    "max": (2, lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True), "max pool"),
    "max with indices": (
        2,
        lambda x: sum(F.max_pool2d(x[0], (2, 3), dilation=(2, 1), return_indices=True)),
        "max pool",
    ),
    "max of a signal": (1, lambda x: F.max_pool1d(x, 2), "max pool"),
    "average": (2, lambda x: F.avg_pool2d(x, 3, 2, 1, count_include_pad=False), "average pool"),
    "average of a volume": (3, lambda x: F.avg_pool3d(x, (2, 3, 2), 1, divisor_override=5), "average pool"),
    "adaptive": (2, lambda x: F.adaptive_avg_pool2d(x, (4, 2)), "resize"),
    "adaptive of a volume": (3, lambda x: F.adaptive_avg_pool3d(x[0], (4, 2, 3)), "resize"),
    "nearest": (2, lambda x: F.interpolate(x, scale_factor=2.0), "resize"),
    "exact": (1, lambda x: F.interpolate(x, 9, mode="nearest-exact"), "resize"),
    "aligned": (2, lambda x: F.interpolate(x, (7, 9), mode="bicubic", align_corners=True), "resize"),
    "antialiased": (2, lambda x: F.interpolate(x, scale_factor=0.6, mode="bilinear", antialias=True), "resize"),
    "trilinear": (3, lambda x: F.interpolate(x, scale_factor=(1.5, 2.4, 0.7), mode="trilinear"), "resize"),
}


@pytest.mark.parametrize("name", FILTERS)
def test_pooling_and_resizing_do_not_split_a_graph(name):
    rank, function, step = FILTERS[name]
    x = on_vk(2, 3, *(5, 7, 6)[:rank])
    x = x.contiguous(memory_format=torch.channels_last) if name in ("max", "nearest") else x
    with new_graphs() as graphs:
        assert_like_eager(lambda x: function(x.sin()).cos(), x.requires_grad_())
    assert sorted(each for graph in graphs for each in set(graph.steps) if step in each) == [step, f"{step} backward"]
    assert len(graphs) == 2


def test_a_max_pool_that_needs_no_gradient_stores_no_indices():
    x = on_vk(8, 16, 32, 32)
    with new_graphs() as graphs:
        assert_like_eager(lambda x: F.max_pool2d(x, 2), x)
    assert [(graph.steps, graph.scratch_bytes) for graph in graphs] == [(("max pool",), 0)]


@pytest.mark.parametrize(
    ("mode", "options"),
    [("nearest-exact", {}), ("bilinear", {"align_corners": True}), ("bicubic", {"antialias": True})],
)
def test_a_resized_u8_image_has_the_cpus_bytes_from_one_graph(mode, options):
    def resize(x):
        return F.interpolate(x + 1, scale_factor=(0.37, 1.7), mode=mode, **options) + 1

    image = torch.randint(256, (2, 3, 20, 9), dtype=torch.uint8).contiguous(memory_format=torch.channels_last)
    with new_graphs() as graphs:
        assert_close(compiled(resize)(image.to("vk")).cpu(), resize(image), check_stride=True)
    assert len(graphs) == 1


@pytest.mark.parametrize("name", ["mm", "bmm", "addmm"])
def test_a_product_into_f32_does_not_split_a_graph(name):
    if name == "addmm" and torch.__version__ < "2.16":
        pytest.skip("PyTorch cannot trace it")

    def multiply(a, b, bias):
        given = {"mm": (a * 2, b), "bmm": (a[None] * 2, b[None]), "addmm": (bias, a * 2, b)}[name]
        return getattr(torch, name)(*given, out_dtype=torch.float32) - 1

    with new_graphs() as graphs:
        result = compiled(multiply)(halves(300, 4, 8), halves(301, 8, 4), halves(2, 4))
    assert result.unique().tolist() == [600 * 301 * 8 + 2 * (name == "addmm") - 1]
    assert len(graphs) == 1


def test_a_margin_has_its_small_gradients():
    x, target = torch.tensor([-200.0, 0, 20]).to("vk").requires_grad_(), torch.ones(3, device="vk")
    (gradient,) = torch.autograd.grad(compiled(F.soft_margin_loss)(x, target), x)
    assert_close(gradient, -(-x).sigmoid() / 3, atol=0, rtol=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_distances_are_not_stored_in_inference_mode(dtype):
    x, y = on_vk(300, 2).to(dtype) * 200, on_vk(400, 2).to(dtype) * 200
    with new_graphs() as graphs, torch.inference_mode():
        result = compiled(lambda x, y: torch.cdist(x, y).amax(1))(x, y)
    assert_close(result.cpu(), torch.cdist(x.cpu().double(), y.cpu().double()).amax(1).to(dtype), atol=0, rtol=2e-3)
    assert "pairwise max" in steps_of(graphs)


def test_a_deterministic_scatter_keeps_the_last_value():
    values, places = torch.arange(5000.0).to("vk"), torch.arange(5000).to("vk") % 3
    torch.use_deterministic_algorithms(True)
    try:
        result = compiled(lambda values, places: values[:3].scatter(0, places, values))(values, places)
    finally:
        torch.use_deterministic_algorithms(False)
    assert result.tolist() == [4998, 4999, 4997]


def test_the_gradient_of_tiny_distances_in_halves_is_finite():
    x = (torch.tensor([[0.0, 0], [3e-4, 4e-4]]).half()).to("vk").requires_grad_()
    assert_like_eager(lambda x: torch.cdist(x, x.detach()) * 100, x, tolerance=2e-3)


def test_the_least_half_does_not_hide_a_larger_score():
    def attend(q, k):
        mask = torch.full((4, 4), torch.finfo(q.dtype).min, dtype=q.dtype, device=q.device).triu(1)
        return F.scaled_dot_product_attention(q, k, k, attn_mask=mask)

    assert_like_eager(attend, halves(300, 1, 1, 4, 8), halves(100, 1, 1, 4, 8).cumsum(2), tolerance=2e-3)


STRIDES = {
    "softmax": lambda x, y: (x @ y.T).t().softmax(1),
    "log_softmax": lambda x, y: (x @ y.T).t().log_softmax(0),
    "as_strided": lambda x, y: (x @ y.T).t().softmax(1).as_strided((50,), (3,)) * 1,
    "cat": lambda x, y: torch.stack([distances(x, y).t(), (x @ y.T).t()], -1),
    "indexing": lambda x, y: x.view(10, 30, 2).permute(2, 1, 0)[torch.arange(2, device=x.device)],
    "losses": lambda x, y: F.mse_loss(x.t(), y[:300].t(), reduction="none"),
}


@pytest.mark.parametrize("name", STRIDES)
def test_a_rewritten_operator_keeps_its_strides(name):
    assert_like_eager(STRIDES[name], on_vk(300, 2), on_vk(400, 2))


def test_strides_may_be_products_of_dynamic_sizes():
    assert_like_eager(lambda x: (x @ x.T).roll(2, -1).repeat(2, 1, 1, 1), on_vk(9, 2).requires_grad_(), dynamic=True)


def test_pairs_whose_strides_were_restored_are_still_not_stored():
    with new_graphs() as graphs:
        assert_like_eager(lambda x, y: (x @ y.T).t().softmax(1) @ x, on_vk(300, 2), on_vk(400, 2))
    assert graphs[0].scratch_bytes < 300 * 400


SCATTERS = {
    "one row": lambda d, v, i: d.scatter(1, i[:1], v[:1] + 1000),
    "some rows": lambda d, v, i: d.scatter(1, i[:7], v[:7] + 1000),
    "more values than places": lambda d, v, i: d.scatter(1, i[:, :1], torch.cat([v, v]) + 1000),
    "another axis": lambda d, v, i: d.t().scatter(0, i[:1], v[:1] + 1000),
}


@pytest.mark.parametrize("name", SCATTERS)
def test_a_scatter_changes_only_its_places(name):
    def change(x, y):
        d = distances(x, y)
        return SCATTERS[name](d, *d.topk(2, largest=False)).sum(1)

    assert_like_eager(change, on_vk(300, 2), on_vk(400, 2))


@pytest.mark.parametrize("make", [lambda x: torch.stack([x, x]), lambda x: x.repeat(2, 1, 1), lambda x: x @ x[0]])
def test_a_new_result_may_be_changed_in_place(make):
    def change(function):
        x = torch.ones(2, 3, 3, device="vk", requires_grad=True)
        return torch.autograd.grad(function(x).mul_(2).sum(), x)

    assert_close(change(compiled(make)), change(make))


def test_zeros_of_both_signs_are_not_merged():
    assert_like_eager(lambda x: (1 / (x * 0.0), 1 / (x * -0.0), x.sin()), on_vk(3).requires_grad_(), used=[2])


def layers():
    return [on_vk(*shape).requires_grad_() for shape in ((40, 20), (24, 20), (24,), (24, 20), (24,))]


ABSENT = {
    "argmax": (lambda p, q: p * q.argmax(1, keepdim=True), [0]),
    "a comparison": (lambda p, q: p * (q > 0), [0]),
    "its shape": (lambda p, q: p + torch.ones_like(q), [0]),
    "an unused result": (lambda p, q: (p * q, p.sin()), [1]),
    "both": (lambda p, q: (p * q, p.sin()), [0]),
}


@pytest.mark.parametrize("name", ABSENT)
def test_a_merged_layer_that_gets_no_gradient_gives_none(name):
    use, used = ABSENT[name]
    with new_graphs() as graphs:
        assert_like_eager(lambda x, a, b, c, d: use(F.linear(x, a, b), F.linear(x, c, d)), *layers(), used=used)
    assert sum("gemm" in step for step in graphs[0].steps) == 1


def test_layers_with_a_broadcast_bias_are_not_merged():
    x, a, b, c, _ = layers()
    assert_like_eager(lambda x, a, b, c, d: F.linear(x, a, b) * F.linear(x, c, d), x, a, b, c, on_vk(1))


class Both(torch.autograd.Function):
    @staticmethod
    def forward(context, x, y):
        return x * 2, y * 3

    @staticmethod
    def backward(context, a, b):
        return a * (b + 1), b * 3


class Auxiliary(torch.autograd.Function):
    @staticmethod
    def forward(context, x, loss):
        return x.clone()

    @staticmethod
    def backward(context, grad):
        return grad, torch.ones((), device=grad.device)


UNUSED = {
    "another input": lambda x, y: (x.sin(), y.cos()),
    "an infinite slope": lambda x, y: (x * y, (x * 0).sqrt()),
    "half of a split": lambda x, y: ((parts := (x * y).chunk(2))[0].sin(), (parts[1] * 0).log()),
    "a view": lambda x, y: (x.exp().t(), y.exp()[1:]),
    "a checkpoint": lambda x, y: checkpoint(lambda x, y: (x.sin().exp(), y.cos().exp()), x, y, use_reentrant=False),
    "a function with two results": Both.apply,
    "a constant gradient": lambda x, y: (Auxiliary.apply(x, (z := y.exp()).sum()), z.sin()),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", UNUSED)
def test_an_unused_result_adds_no_gradient(name, dynamic):
    inputs = on_vk(6, 5).requires_grad_(), on_vk(6, 5).requires_grad_()
    assert_like_eager(lambda x, y: UNUSED[name](x, y), *inputs, used=[0], dynamic=dynamic)


@pytest.mark.parametrize(
    "function", [lambda *each: torch._foreach_mul(each, 2), lambda *each: torch._foreach_sin(each)]
)
def test_an_unused_result_of_a_foreach_operator_adds_no_gradient(function):
    assert_like_eager(function, on_vk(3).requires_grad_(), on_vk(3).requires_grad_(), used=[0])


def test_an_absent_gradient_passes_through_several_graphs_and_may_come_later():
    first, second = compiled(lambda y: y.exp()), compiled(lambda x, y: (x.sin(), y.cos()))
    x, y = on_vk(3).requires_grad_(), on_vk(3).requires_grad_()
    second(x, first(y))[0].sum().backward()
    assert y.grad is None
    x.grad = None
    second(x, first(y))[1].sum().backward()
    assert x.grad is None
    assert_close(y.grad, -y.exp().sin() * y.exp())


DRAWS = {
    "dropout": lambda x: F.dropout(x, 0.5),
    "rand": lambda x: x * torch.rand(x.shape, device=x.device),
    "two alike": lambda x: x * torch.randn_like(x) - x * torch.randn_like(x),
    "integers": lambda x: x * torch.randint_like(x, 9) * torch.randint_like(x, 9),
    "in place": lambda x: x * torch.empty_like(x).uniform_() + x * torch.empty_like(x).uniform_(),
    "channels": lambda x: F.dropout2d(x, 0.5),
    "attention": lambda x: sum(F.scaled_dot_product_attention(x, x, x, dropout_p=0.3) for _ in range(2)),
    "unused": lambda x: (torch.rand_like(x), x.sort().values)[1],
}


@pytest.mark.parametrize("budget", [1, 0.3, 0])
@pytest.mark.parametrize("name", DRAWS)
def test_each_draw_is_made_once(name, budget):
    def noisy(x, weight):
        return (DRAWS[name]((x @ weight).sin()) @ weight).tanh()

    with torch._functorch.config.patch(activation_memory_budget=budget):
        assert_like_eager(noisy, on_vk(2, 2, 9, 8).requires_grad_(), (on_vk(8, 8) / 3).requires_grad_())


REFUSED = {
    "a target": lambda x: F.binary_cross_entropy(x.sigmoid(), torch.full_like(x, 1.5)),
    "a probability": lambda x: F.binary_cross_entropy(x.exp() + 1, x.sigmoid()),
    "a label": lambda x: F.one_hot(torch.arange(4, device=x.device), 3) * x[0],
    "a negative label": lambda x: F.one_hot(torch.arange(4, device=x.device) - 1, 3) * x[0],
    "a mask's filler": lambda x: x.half().masked_fill(x > 0, -1e9),
    "a filler": lambda x: torch.full_like(x.half(), 1e9) * x,
    "padding": lambda x: F.pad(x.half(), (1, 1), value=1e9),
    "beta": lambda x: F.smooth_l1_loss(x, x * 2, beta=-1.0),
    "a negative power": lambda x: x.long() ** -1,
    "mixed dtypes": lambda x: x[None].half().mv(x),
    "a mixed addend": lambda x: torch.addmm(x.half(), x[:, None], x[None], alpha=2),
    "a reduction's name": lambda x: x.index_reduce(0, x.argsort(), x, "sum"),
    "the top of booleans": lambda x: (x > 0).topk(2).values,
}


@pytest.mark.parametrize("name", REFUSED)
def test_eagers_error_is_raised(name):
    x = on_vk(4)
    with pytest.raises((RuntimeError, IndexError)) as eager:
        REFUSED[name](x).cpu()
    with pytest.raises(eager.type):
        compiled(REFUSED[name])(x).cpu()


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize("function", [lambda t, w: t * 2, lambda t, w: F.linear(t, w) * F.linear(t.sin(), w)])
def test_jagged_tensors(function, tracked):
    ours = compiled(function)
    for lengths in ([0, 2, 5], [0, 1, 4, 9], [0, 3, 4, 7], [0, 3, 4, 7]):
        values, weight = on_vk(lengths[-1], 3).requires_grad_(tracked), on_vk(4, 3)
        jagged = torch.nested.nested_tensor_from_jagged(values, torch.tensor(lengths).to("vk"))
        results = [each(jagged, weight) for each in (ours, function)]
        assert results[0].shape == results[1].shape
        assert_close(*(each.values() for each in results))
        if tracked:
            assert_close(*(torch.autograd.grad(each.values().sum(), values, retain_graph=True) for each in results))


def test_a_subclass_that_wraps_tensors_is_fused_and_gets_no_gradient_from_an_unused_result():
    x, y = (TwoTensor(on_vk(3), on_vk(3)).requires_grad_() for _ in range(2))
    with new_graphs() as graphs:
        result = compiled(lambda x: x.sin() * 2)(x)
    assert_close((result.a, result.b), (x.a.sin() * 2, x.b.sin() * 2))
    assert steps_of(graphs)
    compiled(lambda x, y: (x.sin(), y.cos()))(x, y)[0].sum().backward()
    assert y.grad is None
    assert_close(x.grad.b, x.b.cos())


class Doubling(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, arguments=(), options=None):
        result = super().__torch_function__(function, types, arguments, options or {})
        return result * 2 if function is F.linear else result


def test_a_subclass_that_overrides_a_function_keeps_its_meaning():
    def heads(x, a, b):
        return x[:, :1] * F.linear(x, a, None) * F.linear(x, b, None).logcumsumexp(1)

    x, a, b = on_vk(40, 20).as_subclass(Doubling), on_vk(24, 20), on_vk(24, 20)
    result = compiled(heads)(x, a, b)
    assert type(result) is Doubling
    assert_close(result, heads(x, a, b), atol=1e-3, rtol=1e-4)


SCALED_SUMS = {
    "addcdiv": lambda x, y: torch.addcdiv(x, y, 1 / y, value=2**-12),
    "addcdiv_": lambda x, y: x.addcdiv_(y, 1 / y, value=2**-12),
    "addcmul_": lambda x, y: x.addcmul_(y, y, value=2**-12),
    "add_": lambda x, y: x.add_(y, alpha=100),
    "written out": lambda x, y: x.add_(y * y * 2**-12),
}


@pytest.mark.parametrize("name", SCALED_SUMS)
def test_a_scaled_sum_of_halves_overflows_only_where_eager_does(name):
    x, y = halves(-60000, 5), halves(1024, 5)
    assert SCALED_SUMS[name](x.clone(), y).isfinite().all() == (name != "written out")
    assert_like_eager(SCALED_SUMS[name], x, y)
