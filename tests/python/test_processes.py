"""What needs a process of its own."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from helpers import run_python

START = "import os, sys, threading, time, torch, vktune.torch\n"


def run(code, **environment):
    return run_python("-c", START + code, **environment)


@pytest.fixture
def two_devices(tmp_path):
    manifests = list((Path(__file__).parents[2] / ".env" / "build" / "share" / "vulkan" / "icd.d").glob("lvp*.json"))
    if not manifests:
        pytest.skip("the second device is a copy of the set-up's lavapipe")
    manifest = json.loads(manifests[0].read_text())
    library = manifests[0].parents[3] / "lib" / Path(manifest["ICD"]["library_path"]).name
    (tmp_path / "second.so").write_bytes(library.read_bytes())
    manifest["ICD"]["library_path"] = str(tmp_path / "second.so")
    (tmp_path / "second.json").write_text(json.dumps(manifest))
    return {"VK_DRIVER_FILES": f"{manifests[0]}:{tmp_path / 'second.json'}", "LD_LIBRARY_PATH": str(library.parent)}


def test_all_devices_share_a_workload(two_devices, tmp_path):
    problems = [f"--problem=gemm:m={size},n=16,k=16" for size in (16, 24, 32, 40)]
    command = ["vktune", "--device=all", *problems, "--budget=8s", f"--db={tmp_path / 'a.db'}"]
    assert "Device:   2 x " in subprocess.check_output(command, env=os.environ | two_devices, text=True)
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        assert connection.execute("SELECT count(*) FROM winners GROUP BY run_id").fetchall() == [(2,), (2,)]
        assert connection.execute("SELECT count(*) FROM devices").fetchone() == (1,)


def test_two_devices(two_devices):
    finished = run(
        """
a = torch.arange(3.0, device="vk:0", requires_grad=True)
b = a.to("vk:1") * 2
b.sum().backward()
assert (b.device.index, b.tolist(), a.grad.tolist(), torch.vk.current_device()) == (1, [0, 2, 4], [2, 2, 2], 0)
with torch.vk.device(1):
    assert torch.ones(2).pin_memory().to("vk:0", non_blocking=True).sum() == torch.ones(2, device="vk").sum().item()
    assert torch.rand(1, device="vk").device.index == 1
torch.vk.set_device("vk:1")
assert torch.vk.current_device() == 1
a + b
""",
        **two_devices,
    )
    assert "same device, but found at least two devices, vk:0 and vk:1" in finished.stderr


def test_a_forked_child_gets_an_error_and_a_loader_works():
    finished = run("""
x = torch.ones(4, device="vk")
if os.fork() == 0:
    try:
        x + 1
    except RuntimeError as error:
        print(error)
    sys.exit(0)
assert os.wait()[1] == 0
loader = torch.utils.data.DataLoader(torch.arange(8.0), batch_size=4, num_workers=2, pin_memory=True)
print([(each.is_pinned(), (each.to("vk", non_blocking=True) @ x).item()) for each in loader])
""")
    assert finished.returncode == 0, finished.stderr
    assert "forked" in finished.stdout
    assert "[(True, 6.0), (True, 22.0)]" in finished.stdout


@pytest.mark.parametrize(("ending", "status"), [("", 0), ("sys.exit(3)", 3), ("raise ValueError", 1)])
def test_exit_keeps_pythons_status(ending, status):
    finished = run(f"""
x = torch.ones(300, 300, device="vk", requires_grad=True)
threading.Thread(target=lambda held=x + 1: time.sleep(100), daemon=True).start()
pinned, event = torch.ones(9).pin_memory(), torch.vk.current_stream().record_event()
for _ in range(10):
    (x @ x).sum().backward()
print("ending")
{ending}
""")
    assert (finished.stdout, finished.returncode) == ("ending\n", status), finished.stderr


def test_a_winner_with_wide_loads_is_right_on_a_neighbour_with_an_odd_stride_or_offset(tmp_path):
    database = str(tmp_path / "tuned.db")
    search = ["--problem=gemm:m=64,n=64,k=64", "--only=gemm/tiled", "--fix=VECTOR=4", "--budget=8s", f"--db={database}"]
    subprocess.run(["vktune", "tune", *search], stdout=subprocess.DEVNULL, check=True)
    # One with wide loads, whichever was faster.
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE winners SET config_id = (SELECT max(id) FROM configs WHERE text LIKE '%VECTOR=4%')")
    finished = run(
        """
memory = torch.randint(-3, 4, [65 * 64]).float()
for size, stride, offset in [(64, 64, 0), (64, 65, 0), (64, 64, 1), (63, 63, 0)]:
    ours, theirs = (each.as_strided([size, size], [stride, 1], offset) for each in (memory.to("vk"), memory))
    assert (ours @ ours).cpu().equal(theirs @ theirs)
print(*(each.config for each in torch.vk.explain() if each.source == "exact"))
""",
        VKTUNE_DB=database,
    )
    assert finished.returncode == 0, finished.stderr
    assert "VECTOR=4" in finished.stdout


def test_with_no_driver_it_imports_and_says_why_it_has_no_device():
    finished = run(
        "print(torch.vk.is_available(), torch.vk.memory_allocated(0)); torch.ones(1, device='vk')",
        VK_DRIVER_FILES="/nonexistent",
    )
    assert finished.stdout == "False 0\n"
    assert "no device vk:0" in finished.stderr
