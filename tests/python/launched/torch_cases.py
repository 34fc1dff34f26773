"""PyTorch as a program for CUDA uses it. test_launcher.py runs these under the launcher."""

import copy
import importlib.util
import io
import pickle
import pickletools
import threading
import zipfile

import pytest
import torch
from torch import nn
from torch.cuda import current_device
from torch.cuda.amp import GradScaler, autocast, custom_bwd, custom_fwd
from torch.cuda.memory import memory_allocated
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.profiler import ProfilerActivity, profile
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from vktune.torch._graphs import alive

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore::FutureWarning", "ignore:.*(no longer recommended|is deprecated)"
)


def is_on_vk(tensor):
    """By the dispatcher, which the launcher does not change."""
    return "PrivateUse1" in torch._C._dispatch_key_set(tensor)


@pytest.mark.parametrize("device", ["cuda", "cuda:0", torch.device("cuda"), torch.device("cuda", 0), 0])
def test_every_spelling_of_the_device_reaches_vk(device):
    host = torch.arange(4.0)
    made = [
        host.to(device),
        host.pin_memory().to(device=device, non_blocking=True),
        host.cuda(device),
        torch.arange(4.0, device=device),
        torch.tensor([0.0, 1, 2, 3], device=device),
        torch.empty_like(host, device=device).copy_(host),
        host.new_empty(4, device=device).copy_(host),
        torch.ops.aten.arange(4.0, device=torch.device(device)),
    ]
    with torch.device(device):
        made.append(torch.arange(4.0))
    torch.set_default_device(device)
    made.append(torch.arange(4.0))
    torch.set_default_device(None)
    assert [(is_on_vk(each), each.tolist()) for each in made] == [(True, host.tolist())] * len(made)
    for layer in (nn.Linear(2, 2, device=device), nn.Linear(2, 2).to(device), nn.Linear(2, 2).cuda(device)):
        assert is_on_vk(layer.weight)


def test_a_wrong_device_is_an_error():
    with pytest.raises(RuntimeError, match="no device vk:40"):
        torch.ones(1, device="cuda:40")
    with pytest.raises(RuntimeError, match="'cuda:x'"):
        torch.device("cuda:x")
    with pytest.raises(RuntimeError, match="must be cuda device"):
        torch.ones(1).cuda("cpu")


def beliefs(x):
    device = x.device
    return x.is_cuda, device.type, str(device), f"{device}", x.type(), torch.cuda.is_available()


CUDA = True, "cuda", "cuda:0", "cuda:0", "torch.cuda.FloatTensor", True


def test_the_program_sees_cuda_in_any_thread():
    x = torch.ones(1).cuda()
    seen = []
    thread = threading.Thread(target=lambda: seen.append(beliefs(torch.ones(1, device="cuda"))))
    thread.start()
    thread.join()
    assert seen == [beliefs(x)] == [CUDA]
    assert beliefs(x.cpu()) == (False, "cpu", "cpu", "cpu", "torch.FloatTensor", True)
    assert x.device == torch.device("cuda:0") and x.device in {torch.device("cuda", 0)}
    assert repr(x.device) == "device(type='cuda', index=0)"
    assert x.untyped_storage().is_cuda and x.cpu().untyped_storage().cuda().device == x.device
    assert nn.utils.rnn.pack_sequence([x.cpu()]).cuda().is_cuda


@pytest.mark.parametrize("module", ["torch.optim", "vktune.torch"])
def test_pytorch_and_vktune_see_vk(module):
    theirs = type(beliefs)(beliefs.__code__, {"__name__": module, "torch": torch})
    assert theirs(torch.ones(1).cuda()) == (False, "vk", "vk:0", "vk:0", "torch.vk.FloatTensor", False)


def test_no_real_cuda_device_is_within_reach():
    assert torch._C._cuda_getDeviceCount() == 0
    for reach in (torch._C.TensorBase.cuda, lambda x: x.type(torch.cuda.sparse.FloatTensor)):
        with pytest.raises(RuntimeError, match="needs a real CUDA device|CUDA driver"):
            reach(torch.ones(1))


def test_nothing_stands_between_the_program_and_an_operator():
    assert torch._C._len_torch_function_stack() == torch._C._len_torch_dispatch_stack() == 0
    assert torch.empty is torch._C._VariableFunctions.empty and torch.Tensor.to is torch._C.TensorBase.to


def test_the_old_tensor_types():
    host = torch.tensor([1.5, 2])
    made = [torch.cuda.HalfTensor([1.5, 2]), host.type(torch.cuda.HalfTensor), host.type("torch.cuda.HalfTensor")]
    assert [(is_on_vk(each), each.dtype, each.tolist()) for each in made] == [(True, torch.half, [1.5, 2])] * 3
    assert isinstance(made[0], torch.cuda.HalfTensor) and not isinstance(host, torch.cuda.FloatTensor)
    assert host.type(made[0].type()).is_cuda and not made[0].type(torch.FloatTensor).is_cuda
    assert torch.cuda.LongTensor(2, 3).shape == (2, 3)
    torch.set_default_tensor_type("torch.cuda.DoubleTensor")
    defaults = [torch.ones(1), torch.Tensor([1]), nn.Parameter(torch.Tensor(2, 2))]
    thread = threading.Thread(target=lambda: defaults.append(torch.ones(1)))
    thread.start()
    thread.join()
    torch.set_default_tensor_type(torch.FloatTensor)
    assert [each.type() for each in defaults] == 4 * ["torch.cuda.DoubleTensor"]
    assert torch.ones(1).type() == torch.Tensor([1]).type() == "torch.FloatTensor"


def test_streams_events_and_memory():
    before = memory_allocated("cuda")
    start, end, side = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True), torch.cuda.Stream()
    start.record()
    with torch.cuda.device("cuda:0"), torch.cuda.stream(side), torch.cuda.nvtx.range("work"):
        assert torch.cuda.current_stream() == side
        x = torch.ones(1024, device=current_device())
    torch.cuda.current_stream().wait_stream(side)
    x.record_stream(torch.cuda.current_stream())
    end.record()
    with torch.cuda.device_of(x), torch.cuda.StreamContext(side), torch.cuda.profiler.profile():
        assert torch.cuda.current_stream() == side
        torch.cuda.synchronize()
    assert start.elapsed_time(end) > 0
    assert torch.cuda.memory_allocated() - before == 4096
    assert torch.cuda.get_device_name(0) == torch.vk.get_device_name()


def test_a_cuda_graph_replays_on_new_inputs():
    x, graph = torch.ones(2).cuda(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        assert torch.cuda.is_current_stream_capturing()
        y = x + x
    x.fill_(3)
    graph.replay()
    assert y.tolist() == [6, 6]


@pytest.mark.parametrize(
    "context",
    [
        lambda: torch.autocast("cuda"),
        lambda: torch.autocast(device_type=torch.ones(1).cuda().device.type),
        lambda: torch.amp.autocast("cuda:0", torch.half),
        autocast,
    ],
)
def test_autocast_is_on_in_every_spelling(context):
    x = torch.ones(2, 2).cuda()
    with context():
        assert (x @ x).dtype == torch.get_autocast_dtype("cuda") == torch.get_autocast_gpu_dtype() == torch.half
        assert torch.is_autocast_enabled() and torch.is_autocast_enabled("cuda")
        assert not torch.is_autocast_enabled("cpu")
        with autocast(enabled=False):
            assert (x @ x).dtype == torch.float
        with autocast(dtype=torch.bfloat16):
            assert (x @ x).dtype == torch.get_autocast_gpu_dtype() == torch.bfloat16
        with autocast(dtype=torch.float):
            assert (x.half() @ x).dtype == torch.float
        torch.set_autocast_gpu_dtype(torch.bfloat16)
        assert (x @ x).dtype == torch.bfloat16
        torch.set_autocast_enabled(False)
        assert (x @ x).dtype == torch.float
    assert not torch.is_autocast_enabled()


@pytest.mark.parametrize(
    ("decorate", "dtype"),
    [
        (custom_fwd, torch.half),
        (custom_fwd(cast_inputs=torch.float), torch.float),
        (torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float), torch.float),
    ],
)
def test_custom_functions_follow_autocast(decorate, dtype):
    seen = []

    class Square(torch.autograd.Function):
        @staticmethod
        @decorate
        def forward(_, x):
            seen.append(x.dtype)
            return x @ x

        @staticmethod
        @custom_bwd
        def backward(_, gradient):
            seen.append((gradient.float() @ gradient.float()).dtype)
            return gradient

    with autocast():
        y = Square.apply(torch.ones(2, 2, dtype=torch.half, device="cuda", requires_grad=True))
    y.sum().backward()
    assert seen == [dtype, dtype]


@pytest.mark.parametrize("make", [GradScaler, torch.GradScaler, lambda: torch.amp.GradScaler(device="cuda")])
def test_the_scaler_skips_a_step_that_overflows(make):
    scaler, weight = make(), nn.Parameter(torch.ones(2).cuda())
    optimizer = torch.optim.AdamW([weight], lr=0.5, weight_decay=0, fused=True)
    for factor, expected in [(float("inf"), 1), (1, 0.5)]:
        optimizer.zero_grad()
        scaler.scale((factor * weight).sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        assert weight.tolist() == pytest.approx([expected] * 2)
    assert scaler.get_scale() == 2**15


def test_random_numbers_follow_seeds_and_states():
    torch.cuda.manual_seed_all(3)
    state = torch.cuda.get_rng_state()
    assert state.view(torch.long).tolist() == [3, 0]  # CUDA's layout: the seed and the offset
    with torch.random.fork_rng(device_type="cuda"):
        first = torch.rand(4, device="cuda")
    assert torch.equal(first, torch.rand(4, device="cuda"))
    torch.cuda.set_rng_state(state, "cuda")
    assert torch.equal(first, torch.rand(4, device="cuda", generator=torch.cuda.default_generators[0]))
    assert torch.equal(first, torch.rand(4, device="cuda", generator=torch.Generator("cuda").manual_seed(3)))


@pytest.mark.parametrize("reentrant", [False, True])
def test_activation_checkpoints_keep_autocast_and_dropout(reentrant):
    layers = nn.Sequential(nn.Linear(8, 8), nn.Dropout(), nn.Linear(8, 8)).cuda()

    def gradient(run):
        torch.cuda.manual_seed(1)
        x = torch.ones(4, 8, device="cuda", requires_grad=True)
        with autocast():
            y = run(x)
        y.sum().backward()
        return x.grad

    assert torch.equal(gradient(layers), gradient(lambda x: checkpoint(layers, x, use_reentrant=reentrant)))


def test_a_checkpoint_is_as_cuda_writes_it_and_loads_anywhere():
    file = io.BytesIO()
    torch.save({"x": torch.arange(3.0).cuda(), "device": torch.device("cuda", 0)}, file)
    program = zipfile.ZipFile(file).read("archive/data.pkl")
    texts = {value for _, value, _ in pickletools.genops(program) if isinstance(value, str)}
    assert {"cuda", "cuda:0"} <= texts and not any("vk" in each for each in texts)
    on_vk = [None, "cuda", "cuda:0", torch.device("cuda"), lambda storage, _: storage.cuda()]
    for location in [*on_vk, "cpu", {"cuda:0": "cpu"}]:
        loaded = torch.load(io.BytesIO(file.getvalue()), map_location=location)
        assert (loaded["x"].tolist(), is_on_vk(loaded["x"])) == ([0, 1, 2], location in on_vk)
    assert pickle.loads(pickle.dumps(loaded["device"])) == copy.deepcopy(loaded["device"]) == torch.device(0)


def test_a_data_loader_pins_its_batches():
    batches = list(torch.utils.data.DataLoader(torch.arange(4), batch_size=2, pin_memory=True, num_workers=1))
    assert all(each.is_pinned() for each in [*batches, torch.ones(1, pin_memory=True)])
    assert torch.cat([each.cuda(non_blocking=True) for each in batches]).tolist() == [0, 1, 2, 3]


def check_child(_):
    assert beliefs(torch.ones(1).cuda()) == CUDA


def test_a_spawned_process_is_launched_too_whatever_its_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "")
    torch.multiprocessing.spawn(check_child)


def test_the_flags_of_cuda_libraries_leave_results_right():
    query = torch.randn(1, 2, 8, 16)
    with torch.backends.cudnn.flags(enabled=True, benchmark=True), sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        result = nn.functional.scaled_dot_product_attention(*[query.cuda()] * 3)
    assert_close(result.cpu(), nn.functional.scaled_dot_product_attention(*[query] * 3))


@pytest.mark.parametrize(
    "make",
    [
        lambda: profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], acc_events=True),
        lambda: profile(acc_events=True),
        lambda: torch.autograd.profiler.profile(use_device="cuda"),
        lambda: torch.autograd.profiler.profile(use_cuda=True),
    ],
)
def test_the_profiler_has_kernel_times(make):
    x = torch.ones(2, 2).cuda()
    with make() as profiler:
        x @ x
    assert {each.key: each.device_time_total for each in profiler.key_averages()}["aten::mm"] > 0
    assert "aten::mm" in profiler.key_averages().table(sort_by="cuda_time_total")


LIBRARY = torch.library.Library("launched", "FRAGMENT")


def test_a_custom_operator_for_cuda_serves_vk():
    @torch.library.custom_op("launched::double", mutates_args=(), device_types="cuda")
    def double(x: torch.Tensor) -> torch.Tensor:
        return 2 * x

    LIBRARY.define("triple(Tensor x) -> Tensor")
    LIBRARY.impl("triple", lambda x: 3 * x, "CUDA")
    assert torch.ops.launched.triple(double(torch.ones(1).cuda())).item() == 6


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
def test_torchscript_takes_the_name_and_still_compiles_autocast():
    def product(x):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            return x.to("cuda") + torch.ones(1, device="cuda")

    assert is_on_vk(torch.jit.script(product)(torch.ones(1)))


class Checks(nn.Module):
    def __init__(self):
        super().__init__()
        self.device = torch.device("cuda")

    def forward(self, x):
        with torch.autocast(x.device.type), torch.cuda.device(x.device):
            y = x @ torch.ones(2, 2).cuda() @ torch.ones(2, 2, device="cuda")
            casts = torch.is_autocast_enabled()
        with autocast(dtype=torch.bfloat16):
            z = x @ x
        if self.device.type == "cuda" and "cuda" in str(self.device):
            y = y + 1
        return y, z, x.type(torch.cuda.HalfTensor), casts, beliefs(x)


def test_a_compiled_function_sees_cuda_too():
    x, known = torch.ones(2, 2).cuda(), set(alive)
    compiled = torch.compile(Checks(), backend="vktune", fullgraph=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for _ in range(2):
            *results, casts, seen = compiled(x)
            assert_close(results, Checks()(x)[:3])
            assert (results[0][0, 0].item(), casts, seen) == (5, True, CUDA)
    assert set(alive) - known
    with torch.device("cuda"):  # under which Dynamo traces into the launcher's functions
        moved = torch.compile(lambda x: x.cuda().type(torch.half), backend="eager", fullgraph=True)(x.cpu())
    assert moved.type() == "torch.cuda.HalfTensor"


def test_so_does_code_that_runs_eagerly_within_a_compiled_function():
    eager = torch.compiler.disable(beliefs, recursive=False)
    device = torch.device("cuda")

    @torch.compile(backend="eager")
    def broken(x):
        seen = eager(x + 1)
        torch.cuda.synchronize()
        return seen, x + (device.type == "cuda")

    x = torch.ones(1).cuda()
    assert broken(x)[0] == CUDA
    with torch._dynamo.config.patch(error_on_recompile=True):
        assert broken(x)[1].item() == 2


@pytest.mark.parametrize("name", ["utilization", "cudart", "MemPool", "ExternalStream"])
def test_a_name_with_no_counterpart_says_so(name):
    with pytest.raises(NotImplementedError, match=f"torch.cuda.{name} needs a real CUDA device"):
        getattr(torch.cuda, name)()


@pytest.mark.parametrize("name", ["triton", "triton.language", "flash_attn", "apex", "cupy"])
def test_a_package_of_cuda_kernels_is_missing_and_says_why(name):
    assert importlib.util.find_spec(name.partition(".")[0]) is None
    with pytest.raises(ModuleNotFoundError, match="needs a real CUDA device"):
        importlib.import_module(name)


def test_a_cuda_extension_is_refused_before_it_is_built():
    from torch.utils import cpp_extension

    for build in (
        lambda: cpp_extension.load("mine", ["a.cpp", "b.cu"]),
        lambda: cpp_extension.load(name="mine", sources="a.cpp", with_cuda=True),
        lambda: cpp_extension.load_inline("mine", "", cuda_sources="__global__ void f() {}"),
        lambda: cpp_extension.CUDAExtension("mine", ["b.cu"]),
    ):
        with pytest.raises(NotImplementedError, match="extension 'mine' needs a real CUDA device"):
            build()
