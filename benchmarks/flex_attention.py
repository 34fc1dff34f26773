"""Times compiled FlexAttention in bf16 for several mods, on vk or on CUDA. See docs/attention.md.

The error is the largest of the output and of the three gradients, for one head, against dense attention in f32 on the
CPU, as a share of that tensor's largest element. The memory is what a step takes beside its inputs.
"""

import argparse
import math
from collections.abc import Callable
from typing import Any

import torch
from timing import milliseconds
from torch import Tensor
from torch.nn.attention.flex_attention import create_block_mask, create_mask, flex_attention

Mod = Callable[..., Tensor]

WINDOW, CAP, DOCUMENTS = 1024, 30.0, 7


def causal(b: Tensor, h: Tensor, q: Tensor, kv: Tensor) -> Tensor:
    return q >= kv


def mods_on(device: str, heads: int, length: int) -> dict[str, tuple[Mod | None, Mod | None]]:
    """The score_mod and the mask_mod of each case."""
    documents = (torch.linspace(0, 1, length).square() * DOCUMENTS).long().to(device)
    slopes = torch.exp2(-8 * torch.arange(1, heads + 1) / heads).to(device)
    return {
        "plain": (None, None),
        "causal": (None, causal),
        "window": (None, lambda b, h, q, kv: (q >= kv) & (q - kv < WINDOW)),
        "documents": (None, lambda b, h, q, kv: (q >= kv) & (documents[q] == documents[kv])),
        "alibi": (lambda score, b, h, q, kv: score + slopes[h] * (kv - q), causal),
        "soft_cap": (lambda score, b, h, q, kv: CAP * torch.tanh(score / CAP), causal),
    }


def dense_head(inputs: list[Tensor], gradient: Tensor, score_mod: Mod | None, mask_mod: Mod | None) -> list[Tensor]:
    query, key, value = leaves = [each[0, 0].detach().cpu().float().requires_grad_() for each in inputs]
    scores = query @ key.T / math.sqrt(query.size(1))
    if score_mod:
        places, first = torch.arange(len(query)), torch.zeros(1, dtype=torch.long)
        scores = score_mod(scores, first, first, places[:, None], places)
    if mask_mod:
        scores = scores.masked_fill(~create_mask(mask_mod, 1, 1, len(query), len(key), "cpu")[0, 0], -math.inf)
    output = scores.softmax(-1) @ value
    return [output.detach(), *torch.autograd.grad(output, leaves, gradient[0, 0].cpu().float())]


def measure(name: str, options: argparse.Namespace) -> str:
    device, heads, length = options.device, options.heads, options.length
    module = torch.get_device_module(device)
    torch.manual_seed(0)
    shape = (options.batch, heads, length, options.head_size)
    gradient, *inputs = (torch.randn(shape, dtype=torch.bfloat16, device=device) for _ in range(4))
    inputs = [each.requires_grad_() for each in inputs]
    score_mod, mask_mod = mods_on(device, heads, length)[name]
    mask = create_block_mask(mask_mod, None, None, length, length, device=device) if mask_mod else None
    torch.compiler.reset()
    attend: Any = torch.compile(flex_attention, backend="vktune" if device == "vk" else "inductor", dynamic=False)

    def infer() -> Any:
        with torch.no_grad():
            return attend(*inputs, score_mod, mask)

    def train() -> list[Tensor]:
        output = attend(*inputs, score_mod, mask)
        return [output, *torch.autograd.grad(output, inputs, gradient)]

    actual = [each[0, 0].detach().cpu() for each in train()]
    wanted = dense_head(inputs, gradient, *mods_on("cpu", heads, length)[name])
    error = max(float((one - other).abs().max() / other.abs().max()) for one, other in zip(actual, wanted, strict=True))
    module.reset_peak_memory_stats()
    before = module.memory_allocated()
    both = milliseconds(train, module, options.repeats)
    memory = (module.max_memory_allocated() - before) / 2**20
    return f"{name:10} {milliseconds(infer, module, options.repeats):10.3f} {both:18.3f} {memory:8.0f} {error:9.1e}"


def main() -> None:
    names = list(mods_on("cpu", 1, 1))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["vk", "cuda"], default="vk")
    parser.add_argument("--mods", nargs="+", choices=names, default=names)
    for flag, default in {"batch": 4, "heads": 16, "length": 4096, "head-size": 64, "repeats": 10}.items():
        parser.add_argument(f"--{flag}", type=int, default=default)
    options = parser.parse_args()
    if options.device == "vk":
        import vktune.torch  # noqa: F401  # which would end CUDA's backward pass
    print(f"{'mod':10} {'forward ms':>10} {'with backward, ms':>18} {'MiB':>8} {'error':>9}")
    for name in options.mods:
        print(measure(name, options), flush=True)


if __name__ == "__main__":
    main()
