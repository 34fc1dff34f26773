import os
import tempfile

scratch = tempfile.TemporaryDirectory()
os.environ |= {"JAX_PLATFORMS": "cpu", "VKTUNE_GUARD_ADDRESSES": "1", "VKTUNE_DB": f"{scratch.name}/tuned.db"}
os.environ["VKTUNE_SHIPPED"] = scratch.name + "/shipped"
