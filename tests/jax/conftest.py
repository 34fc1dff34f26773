import os
import sys
import tempfile

if sys.version_info < (3, 12):
    print("JAX needs Python 3.12")
    sys.exit(77)  # which CTest counts as skipped

scratch = tempfile.TemporaryDirectory()
os.environ |= {"JAX_PLATFORMS": "cpu", "VKTUNE_GUARD_ADDRESSES": "1", "VKTUNE_DB": f"{scratch.name}/tuned.db"}
os.environ["VKTUNE_SHIPPED"] = scratch.name + "/shipped"
