import atexit
import gc
import os
import tempfile

# At its usual rate the collector spends a twelfth of the time walking PyTorch's objects.
gc.set_threshold(50_000)
# At exit it takes a second to pull their modules apart. Tests of a program's end start processes of their own.
atexit.register(gc.freeze)

scratch = tempfile.TemporaryDirectory()
os.environ |= {"VKTUNE_FALLBACK": "error", "VKTUNE_GUARD_ADDRESSES": "1", "VKTUNE_DB": f"{scratch.name}/tuned.db"}
os.environ["VKTUNE_SHIPPED"] = scratch.name + "/shipped"

import pytest  # noqa: E402
import torch  # noqa: E402

import vktune.torch  # noqa: E402, F401

torch.set_num_threads(1)


def pytest_collection_finish():
    gc.freeze()  # what has been imported is never garbage


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
