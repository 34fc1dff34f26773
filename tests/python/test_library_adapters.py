"""How adapters are applied: in either order of imports, in several processes, and to versions that they do not know."""

import copy
import importlib
import sys
from pathlib import Path

import pytest
import torch
from helpers import run_python

from vktune._imports import when_imported
from vktune.torch import _libraries
from vktune.torch._libraries import devices
from vktune.torch._libraries.adapter import Adapter

PART = """
def first(x): return x
def second(x): return x.device
class Registry:
    def __init__(self, name, size=0): pass
"""


@pytest.fixture
def library(tmp_path, monkeypatch):
    """Makes a package with one module of this source, and an adapter for it. Returns the package's name."""
    name, adapter = tmp_path.name, Adapter()
    adapter.wrap("inner.part", "first")(lambda original, x: original(x) + 1)
    adapter.wrap("inner.part", "second", uses=["device"])(lambda original, x: "vk")
    adapter.extend("inner.part", ["Registry(name)"])(lambda part: part.Registry("vk"))

    def make(source, module="part"):
        (tmp_path / name / "inner").mkdir(parents=True)
        (tmp_path / name / "__init__.py").write_text("__version__ = '9.1'")
        (tmp_path / name / "inner" / "__init__.py").touch()
        (tmp_path / name / "inner" / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        return name, lambda: when_imported(name, adapter.apply)

    return make


@pytest.mark.filterwarnings("error")
def test_an_adapter_waits_for_each_module_and_imports_none(library):
    name, adapt = library(PART)
    adapt()
    assert name not in sys.modules
    importlib.import_module(name)
    assert f"{name}.inner" not in sys.modules
    assert importlib.import_module(f"{name}.inner.part").first(1) == 2


def test_a_name_that_was_imported_earlier_is_adapted_too(library, monkeypatch):
    name, adapt = library(PART)
    monkeypatch.setattr(sys.modules[__name__], "alias", importlib.import_module(f"{name}.inner.part").first, False)
    adapt()
    assert sys.modules[__name__].alias(1) == 2


@pytest.mark.parametrize(
    ("source", "module", "difference"),
    [
        (PART.replace("second", "third"), "part", "has no second"),
        (PART.replace("second(x)", "second(x, y)"), "part", r"second takes \(x, y\)"),
        (PART.replace("x.device", "x.place"), "part", "second does not use device"),
        (PART + "second = 3", "part", "second is not a function"),
        (PART.replace("name, size", "kind, size"), "part", r"Registry takes \(kind, size\)"),
        (PART, "moved", "there is no module .*inner.part"),
    ],
    ids=["name", "signature", "attribute", "kind", "constructor", "module"],
)
def test_a_version_that_is_not_understood_is_named_and_left_as_it_is(library, source, module, difference):
    name, adapt = library(source, module)
    adapt()
    with pytest.warns(RuntimeWarning, match=f"does not understand {name} 9.1: .*{difference}"):
        part = importlib.import_module(f"{name}.inner.{module}")
    assert part.first(1) == 1


@pytest.mark.parametrize(
    ("names", "ranks"), [(["A", "A", "CPU"], [0, 1, 0]), (["A", "B"], [0, 0, 0]), (["A"] * 3, [0, 1, 2])]
)
def test_processes_take_only_devices_like_the_first(monkeypatch, names, ranks):
    assert torch.ops.vktune.device_names()[0] == torch.vk.get_device_name(0) == torch.vk.get_device_properties(0).name
    monkeypatch.setattr(torch.vk, "device_count", lambda: len(names))
    monkeypatch.setattr(torch.ops.vktune, "device_names", lambda: names)
    monkeypatch.setattr(devices, "equal_device_count", devices.equal_device_count.__wrapped__)
    assert [devices.device_of_rank(rank).index for rank in range(3)] == ranks


@pytest.mark.skipif(torch.cuda.is_available(), reason="older releases of PyTorch then mean CUDA")
def test_a_forked_random_state_includes_that_of_vk():
    before = torch.vk.get_rng_state()
    with torch.random.fork_rng():
        torch.manual_seed(torch.vk.initial_seed() ^ 1)
    assert torch.equal(torch.vk.get_rng_state(), before)


@pytest.mark.parametrize(("device_ids", "source"), [(None, "cpu"), ([0, 0], "cpu"), (["vk:0", "vk:0"], "vk")])
def test_data_parallel_trains_as_the_cpu_does_and_keeps_autocast(device_ids, source):
    torch.manual_seed(0)
    alone, batch = torch.nn.Linear(8, 8), torch.randn(4, 8, requires_grad=True)
    parallel = torch.nn.DataParallel(copy.deepcopy(alone).to("vk"), device_ids)
    gradients = [
        torch.autograd.grad(model(given).sum(), [batch, *model.parameters()])
        for model, given in ((parallel, batch.to(source)), (alone, batch))
    ]
    torch.testing.assert_close(*gradients, check_device=False)
    with torch.autocast("vk", torch.bfloat16):
        assert parallel(batch).dtype == torch.bfloat16


def test_data_parallel_takes_only_devices_like_the_first_and_keeps_vk_beside_cuda(monkeypatch):
    model = torch.nn.Linear(8, 8).to("vk")
    monkeypatch.setattr(torch.vk, "device_count", lambda: 2)
    monkeypatch.setattr("vktune.torch._libraries.pytorch.equal_device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert torch.nn.DataParallel(model).device_ids == [0] and model.weight.device.type == "vk"


def test_importing_vktune_imports_no_library_and_with_no_device_none_takes_vk():
    script = f"""
import sys, torch, vktune.torch
assert {set(_libraries._ADAPTERS)} & set(sys.modules) == {{"torch"}} and not torch.vk.is_initialized()
adapters = {set(_libraries._ADAPTERS.values())}
assert [name for name in adapters if "vktune.torch._libraries." + name in sys.modules] == ["pytorch"]
import lightning_fabric
assert not torch.vk.is_available() and lightning_fabric.Fabric().device.type != "vk"
"""
    finished = run_python("-c", script, VK_DRIVER_FILES="/dev/null", VK_ICD_FILENAMES="/dev/null")
    assert finished.returncode == 0, finished.stderr


def test_two_ranks_train_as_one_process_does_and_resume_exactly(tmp_path):
    launch = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    script = Path(__file__).with_name("library_ranks.py")
    finished = run_python(
        "-m", "torch.distributed.run", *launch, script, tmp_path, GLOO_SOCKET_IFNAME="lo", HF_HUB_OFFLINE="1"
    )
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.count("passed") == 2
    assert "does not understand" not in finished.stderr
