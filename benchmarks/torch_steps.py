"""One side of compare_torch.py.

Usage: torch_steps.py DEVICE NAME PRECISION RESULT_FILE [--time]

Without --time it saves a step's results, with dropout off. With it, it saves the time of a step.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Step = Callable[[], dict[str, Tensor]]
TRAINED = ("resnet50", "bert-base", "gpt2")
NAMES = (*TRAINED, "mobilenet_v2", "vit-b16", "gpt2-decode")


def make_model(name: str, dropout: float) -> tuple[Any, dict[str, Tensor]]:
    """At the sizes of the built-in workloads, with seeded weights."""
    if name in ("resnet50", "mobilenet_v2", "vit-b16"):
        import torchvision

        model = torchvision.models.get_model(name.replace("vit-b16", "vit_b_16"))
        if name == "vit-b16":
            torch.nn.init.normal_(model.heads.head.weight, std=0.02)  # it starts as zeros
        if name == "mobilenet_v2":
            # With its initial statistics the outputs are so small that f16 holds only zeros.
            torch.optim.swa_utils.update_bn([torch.randn(4, 3, 64, 64)], model)
        return model, {"x": torch.randn(32, 3, 224, 224), "labels": torch.randint(1000, (32,))}
    import transformers

    if name == "bert-base":
        bert = transformers.BertConfig(hidden_dropout_prob=dropout, attention_probs_dropout_prob=dropout)
        inputs = {"input_ids": torch.randint(30522, (16, 128)), "labels": torch.randint(2, (16,))}
        return transformers.BertForSequenceClassification(bert), inputs
    gpt2 = transformers.GPT2Config(resid_pdrop=dropout, embd_pdrop=dropout, attn_pdrop=dropout)
    tokens = torch.randint(50257, (8, 1024) if name == "gpt2" else (1, 513))
    return transformers.GPT2LMHeadModel(gpt2), {"input_ids": tokens, "labels": tokens}


def make_step(device: str, name: str, precision: str, is_timed: bool) -> Step:
    is_half = precision == "f16"
    torch.manual_seed(0)
    model, inputs = make_model(name, 0.1 if is_timed else 0)
    model = model.to(device).train(name in TRAINED)
    inputs = {key: value.to(device) for key, value in inputs.items()}
    if precision == "f64":
        model, inputs["x"] = model.double(), inputs["x"].double()
    autocast = torch.autocast(device, torch.float16, enabled=is_half)

    if name == "gpt2-decode":
        model = model.half() if is_half else model
        with torch.no_grad():
            cache = model(inputs["input_ids"][:, :-1]).past_key_values

        def decode() -> dict[str, Tensor]:
            with torch.no_grad():
                logits = model(inputs["input_ids"][:, -1:], past_key_values=cache).logits
            cache.crop(-1)
            return {"output": logits}

        return decode

    def infer() -> dict[str, Tensor]:
        with torch.no_grad(), autocast:
            return {"output": model(inputs["x"])}

    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
    scaler = torch.GradScaler(device, init_scale=256, enabled=is_half)

    def train() -> dict[str, Tensor]:
        optimizer.zero_grad()
        with autocast:
            if "x" in inputs:
                output = model(inputs["x"])
                loss = torch.nn.functional.cross_entropy(output, inputs["labels"])
            else:
                loss, output = model(**inputs)[:2]
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        if is_timed:
            return {}
        return {"output": output[:2, :64], "gradient": torch.cat([each.grad.flatten() for each in model.parameters()])}

    return train if name in TRAINED else infer


def median_seconds(action: Callable[[], object], calls: int, device: str) -> float:
    def once() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            action()
        torch.get_device_module(device).synchronize()
        return (time.perf_counter() - start) / calls

    return statistics.median([once() for _ in range(9)][2:])


def time_overheads(device: str) -> dict[str, float]:
    x, y = torch.ones(8, 8, device=device), torch.ones(8, 8, device=device)
    large = torch.ones(1024, 1024, device=device)
    actions: dict[str, Callable[[], object]] = {
        "x + y": lambda: x + y,
        "x * 2": lambda: x * 2,
        "x.relu_()": x.relu_,
        "x.sum(1)": lambda: x.sum(1),
        "x @ y": lambda: x @ y,
        "x[0, 0].item()": lambda: x[0, 0].item(),
        "large[0, 0].item()": lambda: large[0, 0].item(),
        "(x + y)[0, 0].item()": lambda: (x + y)[0, 0].item(),
    }
    return {name: median_seconds(action, 2000, device) for name, action in actions.items()}


def main() -> None:
    device, name, precision, path, *flags = sys.argv[1:]
    if device == "vk":
        os.environ["VKTUNE_FALLBACK"] = "error"
        import vktune.torch  # noqa: F401
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    step = None if name == "overheads" else make_step(device, name, precision, bool(flags))
    results = step() if step else {}
    if not flags:
        torch.save({key: value.detach().float().cpu() for key, value in results.items()}, path)
        return
    torch.get_device_module(device).synchronize()
    print("ready", flush=True)
    sys.stdin.readline()  # the others have set up, and the GPU is free
    torch.save(median_seconds(step, 2, device) if step else time_overheads(device), path)


if __name__ == "__main__":
    main()
