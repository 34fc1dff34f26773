"""The paths that PyTorch takes for "vk" alone, under transforms and in tensor subclasses."""

import copy
import warnings
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from helpers import on_cpu
from torch import nn
from torch.autograd import forward_ad
from torch.func import grad, hessian, jacrev, jvp, vmap
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.flop_counter import FlopCounterMode

pytestmark = [
    pytest.mark.filterwarnings("error:There is a performance drop(?!.*glu_)"),  # as on the CPU
    pytest.mark.filterwarnings("ignore:.*(glu_|TF32 acceleration)"),
    pytest.mark.filterwarnings("ignore:.*torch.jit.script"),  # which forward AD calls
]

attend = F.scaled_dot_product_attention
torch.manual_seed(0)
X = torch.randn(3, 2, 4, 8)  # three samples
HEADS = torch.randn(3, 3, 2, 2, 4, 8)  # a query, a key and a value of three samples


def assert_same(run, tolerance=2e-4):
    """`run` takes a device. The CPU's fused attention and LSTM have fewer rules than its compositions."""
    with sdpa_kernel(SDPBackend.MATH), torch.backends.mkldnn.flags(enabled=False), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = run("cpu")
    torch.testing.assert_close(on_cpu(run("vk")), on_cpu(expected), atol=tolerance, rtol=tolerance)


def grouped_attention(_, x):
    query = torch.stack((x, x.sin()), 1)
    return attend(query, x.cos()[:, None], x[:, None], is_causal=True, enable_gqa=True)


PATHS = {
    "attention": (nn.Identity(), grouped_attention),
    "encoder": (nn.TransformerEncoderLayer(8, 2, 8, dropout=0, batch_first=True), lambda layer, x: layer(x)),
    "lstm cell": (nn.LSTMCell(8, 8), lambda cell, x: cell(x[0], (x[1], x[1].cos()))[0]),
    "gru cell": (nn.GRUCell(8, 8), lambda cell, x: cell(x[0], x[1])),
    "rms norm": (nn.RMSNorm(8), lambda norm, x: norm(x)),
    "convolution": (nn.Conv1d(4, 4, 3), lambda layer, x: layer(x)),
    "gates": (nn.PReLU(), lambda prelu, x: F.glu(F.logsigmoid(prelu(x)))),
}


def loss_of(function):
    return lambda x: function(x).sin().sum()


def dual(function, x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(function(forward_ad.make_dual(x[0], x[1]))).tangent


def double_backward(function, x):
    x = x[0].requires_grad_()
    (first,) = torch.autograd.grad(loss_of(function)(x), x, create_graph=True)
    return first, torch.autograd.grad(first.square().sum(), x)


def later_backward(function, x):
    """The forward pass is an ordinary one, so the transforms meet the fused backward operators."""
    x = x[0].clone().requires_grad_()
    y = function(x)
    seeds = torch.stack((y.detach(), y.detach().cos(), y.detach().sin()))
    pull = partial(torch.autograd.grad, y, x, retain_graph=True)
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(pull(forward_ad.make_dual(seeds[0], seeds[1]))[0]).tangent
    return tangent, vmap(pull)(seeds), pull(seeds, is_grads_batched=True)


def in_two_tensors(function, x):
    pair = TwoTensor(x[0].clone(), x[1].clone()).requires_grad_()
    y = function(pair)
    (gradient,) = torch.autograd.grad(y.sin().sum(), pair)
    return y.a, y.b, gradient.a, gradient.b


TRANSFORMS = {
    "per-sample gradients": lambda function, x: vmap(torch.func.grad_and_value(loss_of(function)))(x),
    "jvp": lambda function, x: (jvp(function, (x[0],), (x[1],)), dual(function, x)),
    "double backward": double_backward,
    "grad of grad": lambda function, x: grad(loss_of(grad(loss_of(function))))(x[0]),
    "hessian": lambda function, x: hessian(lambda t: loss_of(function)(torch.tensordot(t, x, 1)))(x[:, 0, 0, 0]),
    "later backward": later_backward,
    "subclass": in_two_tensors,
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("path", PATHS)
def test_a_path_under_a_transform_matches_the_cpu(path, transform):
    module, call = PATHS[path]
    assert_same(lambda on: TRANSFORMS[transform](partial(call, copy.deepcopy(module).to(on)), X.to(on, copy=True)))


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_recurrent_layers_have_forward_and_second_derivatives(kind):
    layer = kind(8, 8)

    def run(device):
        moved, x = copy.deepcopy(layer).to(device), X.to(device, copy=True)
        return dual(lambda x: moved(x)[0], x), double_backward(lambda x: moved(x)[0], x)

    assert_same(run)


@pytest.mark.parametrize(
    ("axes", "mask_shape", "rank"),
    [((0, None, None, None), (2, 1, 1, 4), 4), ((None, None, None, 0), (3, 4, 4), 4), ((0, 0, 0, 0), (3, 1, 4), 3)],
)
def test_vmap_takes_any_of_attentions_arguments(axes, mask_shape, rank):
    heads = [each if axis == 0 else each[0] for each, axis in zip(HEADS, axes, strict=False)]
    inputs = [*(each if rank == 4 else each[:, 0] for each in heads), torch.randn(mask_shape)]
    function = vmap(torch.func.grad_and_value(lambda *given: attend(*given).sin().sum(), (0, 1, 2)), axes)
    assert_same(lambda device: function(*(each.to(device) for each in inputs)))


def test_a_mapped_mask_gets_its_gradient():
    """Inside vmap it does not show that it needs one."""
    masks = torch.randn(3, 4, 4)
    function = grad(lambda masks, heads: vmap(attend)(*heads, masks).sin().sum())
    assert_same(lambda device: function(masks.to(device), HEADS.to(device)))


@pytest.mark.parametrize("dropout", [0, 0.5])
def test_per_sample_gradients_of_attention_store_no_weights(dropout):
    x = torch.randn(2, 1, 512, 8).to("vk")
    torch.vk.reset_peak_memory_stats()
    before = torch.vk.memory_allocated()
    vmap(grad(lambda x: attend(x, x, x, dropout_p=dropout).sum()), randomness="different")(x)
    assert torch.vk.max_memory_allocated() - before < 512 * 512 * 4


def test_attentions_dropout_follows_the_randomness_of_vmap():
    query, key, value = HEADS[:, 0].to("vk")

    def run(randomness):
        return vmap(lambda _: attend(query, key, value, dropout_p=0.5), randomness=randomness)(query)

    assert torch.equal(*run("same"))
    assert not torch.equal(*run("different"))
    with pytest.raises(RuntimeError, match="randomness"):
        run("error")


def test_every_derivative_of_attention_sees_the_same_dropout():
    query, key, value = (each.to("vk").requires_grad_() for each in HEADS[:, 0])
    identity = torch.eye(4, 8).to("vk").expand_as(value)

    def dropping(*heads):
        torch.manual_seed(1)
        return attend(*heads, dropout_p=0.5)

    factors = 2 * (dropping(query, key, identity)[..., :4] != 0)

    def plain(query, key, value):
        return (query @ key.mT / 8**0.5).softmax(-1) * factors @ value

    def derivatives(function):
        first = torch.autograd.grad(function(query, key, value).sin().sum(), (query, key, value), create_graph=True)
        second = torch.autograd.grad(sum(each.square().sum() for each in first), (query, key, value))
        return on_cpu((second, jacrev(lambda query: function(query, key, value).sum((1, 2, 3)))(query)))

    torch.testing.assert_close(derivatives(dropping), derivatives(plain), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("path", ["encoder", "lstm cell", "gru cell", "rms norm"])
def test_transforms_work_under_autocast(path):
    module, call = PATHS[path]

    def run(device):
        function = partial(call, copy.deepcopy(module).to(device))
        with torch.autocast(device, torch.bfloat16):
            return vmap(grad(lambda x: function(x).float().sin().mean()))(X.to(device))

    assert_same(run, tolerance=2e-3)


def test_attentions_operations_are_counted():
    heads = [each.to("vk").requires_grad_() for each in HEADS[:, 0]]
    with FlopCounterMode(display=False) as counter:
        attend(*heads).sum().backward()
    assert counter.get_total_flops() == (2 + 5) * 2 * (2 * 2 * 4 * 4 * 8)


@pytest.fixture
def mesh():
    from torch.distributed.device_mesh import init_device_mesh

    torch.distributed.init_process_group("gloo", rank=0, world_size=1, store=torch.distributed.HashStore())
    yield init_device_mesh("vk", (1,))
    torch.distributed.destroy_process_group()


def test_attention_and_cells_take_distributed_tensors(mesh):
    from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_module

    def run(wrap, cell):
        heads = [each.to("vk").requires_grad_() for each in HEADS[:, 0]]
        mixed = attend(*(wrap(each, Shard(1)) for each in heads), wrap(X[0, :, :, :4].to("vk"), Shard(0)))
        state = cell(*(wrap(each[0, 0], Replicate()) for each in heads[:2]))
        results = [each.to_local() if isinstance(each, DTensor) else each for each in (mixed, state)]
        return on_cpu((results, torch.autograd.grad(sum(each.sin().sum() for each in results), heads)))

    cell = nn.GRUCell(8, 8).to("vk")
    expected = run(lambda tensor, _: tensor, cell)
    found = run(lambda tensor, place: DTensor.from_local(tensor, mesh, [place]), distribute_module(cell, mesh))
    torch.testing.assert_close(found, expected)
