"""Trains a small GPT in mixed precision. It is written for CUDA alone, and knows nothing of vktune.

Usage: python train_gpt_for_cuda.py [FLAGS]                                       on CUDA
       python -m vktune.run train_gpt_for_cuda.py [FLAGS]                         on Vulkan
       torchrun --nproc-per-node 2 -m vktune.run train_gpt_for_cuda.py [FLAGS]    on two GPUs

GPT-2's size is --layers 12 --heads 12 --width 768 --context 1024 --vocabulary 50304.
"""

import argparse
import os
import statistics
import time
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn import functional as F


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    sizes = {"layers": 2, "heads": 2, "width": 64, "context": 32, "vocabulary": 64, "batch": 8, "steps": 40}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default {default}")
    parser.add_argument("--dtype", choices=["float16", "bfloat16"], default="float16")
    parser.add_argument("--dropout", type=float, default=0.1)
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--checkpoint", type=Path, help="is resumed from if it exists, and written at the end")
    return parser.parse_args()


class Block(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.project_in = nn.Linear(width, 3 * width)
        self.project_out = nn.Linear(width, width)
        self.drop = nn.Dropout(dropout)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width), self.drop
        )

    def forward(self, x: Tensor) -> Any:
        query, key, value = self.project_in(self.norm(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.drop(self.project_out(mixed.transpose(1, 2).flatten(2)))
        return x + self.feed_forward(x)


class GPT(nn.Module):
    def __init__(self, flags: argparse.Namespace) -> None:
        super().__init__()
        self.tokens = nn.Embedding(flags.vocabulary, flags.width)
        self.positions = nn.Embedding(flags.context, flags.width)
        self.blocks = nn.Sequential(*(Block(flags.width, flags.heads, flags.dropout) for _ in range(flags.layers)))
        self.norm = nn.LayerNorm(flags.width)
        for weight in self.parameters():
            if weight.dim() == 2:
                nn.init.normal_(weight, std=0.02)

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        x = self.tokens(tokens) + self.positions(torch.arange(tokens.size(1), device="cuda"))
        logits = F.linear(self.norm(self.blocks(x)), self.tokens.weight)
        return F.cross_entropy(logits.flatten(0, 1), targets.flatten())


def make_batch(flags: argparse.Namespace, seed: int) -> tuple[Tensor, Tensor]:
    """Each row counts up in steps of 1, 2 or 3, from a random start."""
    generator = torch.Generator().manual_seed(seed)
    starts = torch.randint(flags.vocabulary, (flags.batch, 1), generator=generator)
    strides = torch.randint(1, 4, (flags.batch, 1), generator=generator)
    rows = ((starts + strides * torch.arange(flags.context + 1)) % flags.vocabulary).pin_memory()
    on_gpu = rows.cuda(non_blocking=True)
    return on_gpu[:, :-1], on_gpu[:, 1:]


def main() -> None:
    flags = parse_flags()
    assert torch.cuda.is_available(), "this program needs CUDA"
    rank, ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    if ranks > 1:
        dist.init_process_group("nccl")
    torch.manual_seed(0)
    torch.cuda.manual_seed(rank)
    torch.backends.cuda.matmul.allow_tf32 = True

    model = GPT(flags).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), flags.learning_rate, betas=(0.9, 0.95), fused=True)
    scaler = torch.GradScaler("cuda", enabled=flags.dtype == "float16")
    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "scaler": scaler}
    first_step = 0
    if flags.checkpoint and flags.checkpoint.exists():
        saved = torch.load(flags.checkpoint, map_location="cuda")
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        torch.cuda.set_rng_state(saved["random"][rank].cpu())
        first_step = saved["step"]

    forward: Any = torch.compile(model) if flags.compile else model
    if ranks > 1:
        forward = nn.parallel.DistributedDataParallel(forward, device_ids=[torch.cuda.current_device()])

    times = []
    for step in range(first_step, flags.steps):
        start = time.perf_counter()
        with torch.autocast("cuda", getattr(torch, flags.dtype)):
            loss = forward(*make_batch(flags, step * ranks + rank))
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
        if rank == 0:
            print(f"step {step}: loss {loss.item():.6f}, scale {scaler.get_scale():g}, {1e3 * times[-1]:.1f} ms")

    if flags.checkpoint:
        random = [torch.cuda.get_rng_state()] * ranks
        if ranks > 1:
            dist.all_gather_object(random, random[rank])
        if rank == 0:
            states = {name: part.state_dict() for name, part in parts.items()}
            torch.save(states | {"random": random, "step": max(first_step, flags.steps)}, flags.checkpoint)
    if rank == 0 and times:
        memory = torch.cuda.max_memory_allocated() / 2**20
        print(f"{torch.cuda.get_device_name()}: median step {1e3 * statistics.median(times):.1f} ms, {memory:.0f} MiB")
    if ranks > 1:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
