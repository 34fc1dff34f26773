#!/usr/bin/env bash
# Usage: wheel_test.sh WHEEL PYTHON
# Runs a release's wheel with that Python's PyTorch on glibc 2.28, with no compiler and an empty cache.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../tools/common.sh"
wheel=$1 python=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

[[ $wheel = *-manylinux_2_28_x86_64.whl ]] || die "auditwheel did not grant $wheel manylinux_2_28; see docs/building.md"
"$environments/python-base/bin/uv" pip install --quiet --no-index --python "$python" --target "$scratch/site" "$wheel"
native=$scratch/site/vktune/native
glibc=$portable/compiler/x86_64-conda-linux-gnu/sysroot/lib64
export CXX=/bin/false VKTUNE_CACHE=$scratch/cache XDG_DATA_HOME=$scratch/data PYTHONPATH=$scratch/site GALLIVM_PERF=nopt

# on_old_glibc CXX-RUNTIME PROGRAM ARGUMENT...: no library of this system is found, and every symbol is bound at the start.
on_old_glibc() {
  LD_PRELOAD="$1/libstdc++.so.6 $1/libgcc_s.so.1" LD_BIND_NOW=1 "$glibc/ld-2.28.so" --inhibit-cache --library-path "$glibc" "${@:2}"
}
oldest=$portable/runtime/lib

# With the oldest C++ runtime, the command reads and writes files, and errors pass from the library to PyTorch.
on_old_glibc "$oldest" "$native/bin/vktune" db merge "$root/db/shipped/nvidia-h100.json" --db "$scratch/new/merged.db"
VK_DRIVER_FILES=/nonexistent on_old_glibc "$oldest" "$python" - <<'EOF'
import pytest, torch, vktune.torch

with pytest.raises(RuntimeError, match="no device vk:0"):
    torch.ones(1, device="vk")
EOF

# Lavapipe needs a newer one.
on_old_glibc "$environments/build/lib" "$python" - <<'EOF'
import os, torch, vktune.torch

assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
assert any(path.startswith(os.environ["PYTHONPATH"]) for path in torch.ops.loaded_libraries)
x = torch.arange(64.0).view(8, 8)
assert torch.equal((x.to("vk") @ x.to("vk")).cpu(), x @ x)
print(f"PyTorch {torch.__version__} runs on glibc 2.28 with no compiler")
EOF
