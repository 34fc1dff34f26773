"""Under `ulimit -v`, what does not fit raises OutOfMemoryError, and the device stays usable."""

import pytest
import torch
from helpers import run_python

SCRIPT = """
import resource, pytest, torch, vktune.torch

def fill(make):
    hoard = []
    with pytest.raises(torch.OutOfMemoryError):
        while len(hoard) < 1000:
            hoard.append(make())
    return hoard

torch.set_num_threads(1)
kept, host = torch.ones(16 << 20, device="vk"), torch.ones(16 << 20)
assert kept.sum().item() == 16 << 20
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20),) * 2)

with pytest.raises(torch.OutOfMemoryError, match="ulimit -v"):
    torch.empty(1 << 30, dtype=torch.uint8, device="vk").fill_(1).max().item()
fill(host.pin_memory)
hoard = [fill(lambda: torch.empty(size, device="vk")) for size in (4 << 20, 1 << 18)]
pinned = fill(host[: 1 << 20].pin_memory)  # staging has blocks of its own
for needs_more in (lambda: kept.copy_(host), lambda: host.copy_(kept), kept.sort):
    with pytest.raises(torch.OutOfMemoryError):
        needs_more()
del pinned
assert kept.atan_().max().item() == pytest.approx(torch.pi / 4), "there is room to compile a kernel"
del hoard
assert kept.copy_(host).cpu().equal(host)
"""


@pytest.mark.skipif("llvmpipe" not in torch.vk.get_device_name(), reason="a GPU's memory is not the process's")
def test_every_kind_of_allocation_is_refused():
    finished = run_python("-c", SCRIPT)
    assert finished.returncode == 0, finished.stderr
