"""A load that no thread reaches touches no memory, even where its address would be far out of bounds."""

import json

import pytest
import torch

BODIES = {
    "up": "for (uint i = 0; i < args.n; ++i) store_y(i, load_x(args.n - 1 - i));",
    "down": "for (int i = int(args.n) - 1; i >= 0; --i) store_y(args.n - 1 - i, load_x(i));",
    "pointer": "for (uint i = 0; i < args.n; ++i) store_y(i, Floats(args.x).at[args.n - 1 - i]);",
    "branch": """for (uint i = 0; i < args.n; ++i) {
        float value = load_x(0);
        if (i + 1 < args.n) value = load_x(args.n - 2 - i) + 1;
        store_y(i, value);
    }""",
}


@pytest.mark.parametrize("name", BODIES)
def test_one_thread_reverses_a_tensor(tmp_path, name):
    (tmp_path / "reverse.comp").write_text(f"""
#include "vktune/arguments.glsl"
layout(local_size_x = 1) in;
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Floats {{ float at[]; }};
void main() {{ {BODIES[name]} }}
""")
    shader = {"shader": "reverse.comp", "groups": 1}
    manifest = tmp_path / f"reverse_{name}.json"
    tensors = {"sizes": {"n": 8}, "inputs": {"x": ["n"]}, "outputs": {"y": ["n"]}}
    manifest.write_text(json.dumps(tensors | shader | {"reference": shader}))
    (y,) = torch.vk.launch(torch.vk.load_kernel(manifest), torch.arange(8.0, device="vk"))
    assert y.tolist() == [7, 6, 5, 4, 3, 2, 1, 0]
