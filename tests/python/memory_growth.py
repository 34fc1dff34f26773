"""Trains a small model, and prints as JSON how its memory grew after a warm-up: in bytes, and in bytes a step."""

import argparse
import ctypes
import gc
import itertools
import json
import os
import statistics
import sys
from array import array
from pathlib import Path

import torch
from torch import nn

import vktune.torch  # noqa: F401

SAMPLES = 20
WARM_UP_STEPS = 300
BATCH_SIZES = range(2, 10)
PLANTED_BYTES = 24


class HeapFigures(ctypes.Structure):
    """glibc's mallinfo2."""

    WORD = ctypes.c_size_t
    _fields_ = [("_before", WORD * 4), ("mapped", WORD), ("_between", WORD * 2), ("in_use", WORD), ("_after", WORD * 2)]


LIBC = ctypes.CDLL(None)
LIBC.mallinfo2.restype = HeapFigures


def measure():
    """A small leak fills the heap's holes long before it takes new pages, so the heap's own count is here too."""
    torch.vk.synchronize()
    sys._clear_type_cache()  # which slowly fills with the names of attributes
    gc.collect()
    LIBC.malloc_trim(0)
    heap = LIBC.mallinfo2()
    return {
        "resident": int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"),
        "heap": heap.in_use + heap.mapped,
        "allocated": torch.vk.memory_allocated(),
        "reserved": torch.vk.memory_reserved(),
    }


def training_steps():
    layers = [nn.Embedding(32, 16), nn.Linear(16, 16), nn.LayerNorm(16), nn.GELU(), nn.Dropout(0.1), nn.Linear(16, 4)]
    model = nn.Sequential(*layers).to("vk")
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def step(rows):
        tokens = torch.randint(32, [rows]).to("vk")
        loss = nn.functional.cross_entropy(model(tokens), tokens % 4)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return map(step, itertools.cycle(BATCH_SIZES))


def growth(values, interval):
    """The slope is the median over all pairs, without the largest jump: a pool may grow once, at any time."""
    jumps = [after - before for before, after in itertools.pairwise(values)]
    jumps.remove(max(jumps))
    pairs = itertools.combinations(enumerate(itertools.accumulate(jumps, initial=0)), 2)
    slope = statistics.median((last - first) / ((j - i) * interval) for (i, first), (j, last) in pairs)
    return {"in all": values[-1] - values[0], "a step": round(slope, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", type=int)
    parser.add_argument("--leak", action="store_true", help="plant a small one on the host, and one on the device")
    options = parser.parse_args()

    steps, interval, swelling = training_steps(), options.steps // SAMPLES, torch.empty(0, device="vk")
    samples = {name: array("q") for name in measure()}  # lists of Python's numbers would look like a leak
    for count in [WARM_UP_STEPS] + [interval] * SAMPLES:
        for _ in itertools.islice(steps, count):
            if options.leak:
                LIBC.malloc(PLANTED_BYTES)
        if options.leak:
            swelling.resize_(len(swelling) + 1)
        for name, value in measure().items():
            samples[name].append(value)
    print(json.dumps({name: growth(values, interval) for name, values in samples.items()}))


if __name__ == "__main__":
    gc.freeze()  # or each collection would walk all of PyTorch
    main()
