import gc
import os
import tempfile

# At its usual rate the collector spends a twelfth of the time walking PyTorch's objects.
gc.set_threshold(50_000)

scratch = tempfile.TemporaryDirectory()
os.environ |= {"VKTUNE_FALLBACK": "error", "VKTUNE_GUARD_ADDRESSES": "1", "VKTUNE_DB": f"{scratch.name}/tuned.db"}
os.environ["VKTUNE_SHIPPED"] = scratch.name + "/shipped"

import pytest  # noqa: E402
import torch  # noqa: E402

import vktune.torch  # noqa: E402, F401

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
