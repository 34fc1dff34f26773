import copy
import io
import json
import pickle
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.profiler import ProfilerActivity, profile


def test_it_is_the_accelerator():
    assert torch.vk.is_available()
    assert torch.accelerator.current_accelerator().type == "vk"
    assert torch.accelerator.device_count() == torch.vk.device_count()
    assert torch.ones(1).vk().device == torch.device("vk", torch.vk.current_device())
    assert torch.vk.get_device_properties("vk:0").name == torch.vk.get_device_name() != ""
    dtypes = torch.accelerator.get_device_capability()["supported_dtypes"]
    assert torch.bfloat16 in dtypes
    assert torch.complex64 not in dtypes
    with pytest.raises(RuntimeError, match="no device vk:40"):
        torch.ones(1, device="vk:40")
    with pytest.raises(ValueError, match="vk device"):
        torch.vk.synchronize("cpu")


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.bfloat16, torch.float64, torch.cdouble, torch.uint16])
def test_copies_keep_values_whatever_the_strides(dtype):
    host = torch.randint(100, (6, 5000)).to(dtype)
    there = host.to("vk")
    there[1::2, :9] = host[0, :9]
    host[1::2, :9] = host[0, :9]
    assert there.T[3:].cpu().tolist() == host.T[3:].tolist()
    assert there[2, 7].item() == host[2, 7].item()


def test_a_module_keeps_its_parameters_as_it_moves():
    layer = torch.nn.Linear(2, 2)
    weight = layer.weight
    assert layer.to("vk").weight is weight
    assert weight.device.type == "vk"
    assert layer.cpu().weight is weight


def test_resizing_keeps_the_values():
    x = torch.arange(3, device="vk").resize_(1000)
    x.untyped_storage().resize_(16000)
    assert x[:3].tolist() == [0, 1, 2]


def test_memory_is_counted_reused_and_given_back():
    torch.vk.empty_cache()
    torch.vk.reset_peak_memory_stats()
    allocated, reserved = torch.vk.memory_allocated(), torch.vk.memory_reserved()
    x = torch.empty(1 << 20, device="vk")
    address = x.data_ptr()
    assert torch.vk.memory_allocated() == allocated + (4 << 20)
    del x
    assert (torch.vk.memory_allocated(), torch.vk.max_memory_allocated()) == (allocated, allocated + (4 << 20))
    assert torch.empty(1 << 20, device="vk").data_ptr() == address
    assert torch.vk.memory_reserved() > reserved
    torch.vk.empty_cache()
    assert torch.vk.memory_reserved() == reserved
    free, total = torch.vk.mem_get_info()
    assert 0 < free <= total == torch.vk.get_device_properties().total_memory


def test_the_cache_is_freed_before_memory_runs_out():
    def fill(size):
        held = []
        with pytest.raises(torch.OutOfMemoryError, match="cannot allocate"):
            while True:
                held.append(torch.empty(size, dtype=torch.uint8, device="vk"))
        count = len(held)
        held.clear()
        return count * size

    # The second size finds no block of its own in a full cache.
    assert fill(1 << 30) / 2 < fill(3 << 28)
    torch.vk.empty_cache()
    assert torch.ones(2, device="vk").sum() == 2


def test_pinned_copies_are_asynchronous_and_outlive_their_source():
    parts = [torch.full((50000,), float(value)).pin_memory().to("vk", non_blocking=True) for value in range(3)]
    parts.append(torch.full((50000,), 3.0).to("vk", non_blocking=True))
    back = torch.zeros(200000).pin_memory().copy_(torch.cat(parts), non_blocking=True)
    torch.vk.current_stream().record_event().synchronize()
    assert back.is_pinned()
    assert torch.empty(1, pin_memory=True).is_pinned()
    assert not torch.ones(1).is_pinned()
    assert back.equal(torch.arange(4.0).repeat_interleave(50000))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.complex64])
@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("non_blocking", [False, True])
def test_an_upload_sees_a_download_that_is_still_queued(dtype, step, non_blocking):
    pinned, x = torch.zeros(256, 256).pin_memory(), torch.ones(256, 256, device="vk")
    for _ in range(4):
        x = x @ x / 256
    pinned.copy_(x, non_blocking=True)
    assert (pinned[::step].to("vk", dtype, non_blocking).cpu() == 1).all()


def test_a_blocking_upload_has_read_its_pinned_source():
    pinned, x = torch.ones(256, 256).pin_memory(), torch.ones(256, 256, device="vk")
    x @ x @ x @ x
    there = pinned.to("vk")
    pinned.zero_()
    assert (there == 1).all()


def test_streams_and_events_order_and_time_work():
    side, x = torch.vk.Stream(), torch.ones(256, 256, device="vk")
    start, end = torch.vk.Event(enable_timing=True), torch.vk.Event(enable_timing=True)
    side.wait_stream(torch.vk.current_stream())
    with torch.vk.stream(side):
        assert torch.vk.current_stream() == side
        start.record()
        y = x @ x
        end.record()
    y.record_stream(side)
    torch.vk.set_stream(None)
    assert torch.vk.current_stream() == torch.vk.default_stream() != side
    end.wait()
    while not end.query():
        pass
    assert side.query()
    assert isinstance(side, torch.vk.Stream)
    assert isinstance(end, torch.vk.Event)
    assert 0 < start.elapsed_time(end) < 60000
    assert y[0, 0] == 256


def test_a_stream_keeps_its_priority():
    assert torch.vk.Stream.priority_range() == (0, -1)
    assert [torch.vk.Stream(priority=each).priority for each in (1, 0, -1, -5)] == [0, 0, -1, -1]
    with torch.vk.stream(torch.vk.Stream(priority=-1)):
        assert (torch.vk.current_stream().priority, torch.vk.default_stream().priority) == (-1, 0)


def test_a_fraction_of_memory_limits_tensors_and_the_summary_shows_them():
    torch.vk.empty_cache()
    fraction = (torch.vk.memory_reserved() + 2**23) / torch.vk.mem_get_info()[1]
    torch.vk.set_per_process_memory_fraction(fraction)
    try:
        assert torch.vk.get_per_process_memory_fraction() == fraction
        kept = torch.empty(2**22, dtype=torch.uint8, device="vk")
        with pytest.raises(torch.vk.OutOfMemoryError, match="set_per_process_memory_fraction"):
            kept.repeat(2)
    finally:
        torch.vk.set_per_process_memory_fraction(1)
    assert torch.vk.get_per_process_memory_fraction() == 1
    assert len(kept.repeat(2)) == 2**23
    row = next(line for line in torch.vk.memory_summary().splitlines() if line.startswith("Allocated"))
    assert row.split()[2::2] == [
        f"{size / 2**20:,.1f}" for size in (torch.vk.memory_allocated(), torch.vk.max_memory_allocated())
    ]


def test_amp_and_the_capability_are_as_scripts_for_cuda_expect():
    from torch.vk.amp import GradScaler, autocast, custom_bwd, custom_fwd

    class Doubled(torch.autograd.Function):
        @staticmethod
        @custom_fwd(cast_inputs=torch.float32)
        def forward(_, x):
            return 2 * x

        @staticmethod
        @custom_bwd
        def backward(_, gradient):
            return 2 * gradient

    x, scaler = torch.ones(2, 2, device="vk", requires_grad=True), GradScaler(init_scale=8)
    with autocast():
        half = x @ x
        full = Doubled.apply(half)
    scaler.scale(full.sum()).backward()
    assert (half.dtype, full.dtype, x.grad[0, 0].item()) == (torch.float16, torch.float32, 64)
    assert (torch.vk.get_device_capability() >= (8, 0)) == torch.vk.is_bf16_supported()


def test_threads_share_the_device():
    def count(step):
        x = torch.zeros(64, device="vk")
        return [x.add_(step)[0].item() for _ in range(50)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(4))) == [[step * (i + 1) for i in range(50)] for step in range(4)]


def test_tensors_are_saved_loaded_and_pickled_on_their_device():
    base = torch.randn(4, 6, device="vk")
    state = {"base": base, "view": base[1:, ::2], "half": base.half(), "none": base[:0].clone()}
    file = io.BytesIO()
    torch.save(state, file)
    loaded = torch.load(io.BytesIO(file.getvalue()))
    for twin in (loaded, pickle.loads(pickle.dumps(state)), copy.deepcopy(state)):
        torch.testing.assert_close(twin, state, atol=0, rtol=0)
    assert loaded["view"].untyped_storage().data_ptr() == loaded["base"].data_ptr()
    assert torch.load(io.BytesIO(file.getvalue()), map_location="cpu")["view"].equal(state["view"].cpu())
    assert torch.load(io.BytesIO(file.getvalue()), map_location="vk")["base"].equal(base)


@pytest.mark.parametrize(
    "host", [torch.tensor([1.5, float("nan"), -2e-3]), torch.arange(5000).view(50, 100), torch.tensor(True)]
)
def test_a_tensor_prints_as_on_the_cpu(host):
    assert repr(host.to("vk")).split() == (repr(host).removesuffix(")") + ", device='vk:0')").split()


def test_the_profiler_has_kernel_times_under_their_operators(tmp_path):
    x = torch.ones(128, 128, device="vk")
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.PrivateUse1]) as profiler:
        (x @ x).relu()
    times = {each.key: each.self_device_time_total for each in profiler.key_averages()}
    assert times["aten::mm"] == pytest.approx(times["gemm/tiled"])
    assert times["aten::mm"] > 0 < times["aten::relu"]
    profiler.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert "gemm:m=128,n=128,k=128,dtype=f32" in [
        each["args"].get("problem") for each in events if each.get("cat") == "kernel"
    ]


def test_the_legacy_profiler_times_operators():
    x = torch.ones(128, 128, device="vk")
    with torch.autograd.profiler.profile(use_device="vk") as profiler:
        x @ x
    assert {each.key: each.device_time_total for each in profiler.key_averages()}["aten::mm"] > 0


def test_a_recording_that_does_not_fit_leaves_the_old_one(tmp_path):
    path = tmp_path / "mine.json"
    path.write_text("the last recording")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        with pytest.raises(OSError, match="too large"), torch.vk.record(path):
            torch.ones(4, device="vk").sum().item()
            resource.setrlimit(resource.RLIMIT_FSIZE, (8, limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["the last recording"]
