"""One step of each model, at the sizes of the built-in workloads."""

import runpy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from vktune.versus._models import GENERATED_TOKENS, TRAINED

Step = Callable[[], dict[str, Tensor]]
Wrap = Callable[[Any], Any]
HALVES = {"f16": torch.float16, "bf16": torch.bfloat16}


def keep_f32_accuracy() -> None:
    """With TF32 off, cuDNN is left to find its fastest algorithms."""
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False


@contextmanager
def cudnn_search_put_off() -> Iterator[None]:
    """The search for algorithms, which is off by default, would swell the first step and the peak memory.

    PyTorch remembers the algorithms for each setting of TF32. With the other one here, the search still runs later.
    """
    cudnn = torch.backends.cudnn
    searches, allows_tf32 = cudnn.benchmark, cudnn.allow_tf32
    cudnn.benchmark, cudnn.allow_tf32 = False, not allows_tf32
    yield
    cudnn.benchmark, cudnn.allow_tf32 = searches, allows_tf32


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
    tokens = torch.randint(50257, {"gpt2": (8, 1024), "gpt2-decode": (1, 513), "gpt2-generate": (1, 32)}[name])
    model = transformers.GPT2LMHeadModel(gpt2)
    model.loss_type = "ForCausalLM"  # its default, which it would otherwise warn of, and so break a compiled graph
    return model, {"input_ids": tokens, "labels": tokens}


def decoding_step(model: Any, tokens: Tensor) -> Step:
    with torch.no_grad():
        cache = model(tokens[:, :-1]).past_key_values

    def decode() -> dict[str, Tensor]:
        with torch.no_grad():
            logits = model(tokens[:, -1:], past_key_values=cache).logits
        cache.crop(-1)
        return {"output": logits}

    return decode


def generating_step(model: Any, prompt: Tensor) -> Step:
    def generate() -> dict[str, Tensor]:
        length = {"min_new_tokens": GENERATED_TOKENS, "max_new_tokens": GENERATED_TOKENS}
        model.generate(prompt, attention_mask=torch.ones_like(prompt), do_sample=False, pad_token_id=0, **length)
        return {}

    return generate


def training_step(model: Any, inputs: dict[str, Tensor], wrap: Wrap, scaler: Any, is_timed: bool) -> Step:
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)

    def find_loss() -> tuple[Tensor, Tensor | None]:
        if "x" in inputs:
            output = model(inputs["x"])
            loss = torch.nn.functional.cross_entropy(output, inputs["labels"])
        else:
            loss, output = model(**inputs)[:2]
        return loss, None if is_timed else output

    forward = wrap(find_loss)

    def train() -> dict[str, Tensor]:
        optimizer.zero_grad()
        loss, output = forward()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        if is_timed:
            return {}
        return {"output": output[:2, :64], "gradient": torch.cat([each.grad.flatten() for each in model.parameters()])}

    return train


def prepare(name: str, precision: str, is_timed: bool, is_compiled: bool = False) -> Callable[[torch.device], Step]:
    """Builds the model on the host. What it returns moves it to a device. Only a timed step has dropout."""
    torch.manual_seed(0)
    path, _, function = name.rpartition(":")
    if path:
        make_own = runpy.run_path(path)[function]
    else:
        host_model, host_inputs = make_model(name, 0.1 if is_timed else 0)

    def make_step(device: torch.device) -> Step:
        autocast = torch.autocast(device.type, HALVES.get(precision), enabled=precision in HALVES)

        def wrap(function: Any) -> Any:
            return autocast(torch.compile(function, backend="vktune") if is_compiled else function)

        if path:
            own = wrap(make_own(device))
            return lambda: {"output": output} if isinstance(output := own(), Tensor) else {}
        model = host_model.to(device).train(name in TRAINED)
        inputs = {key: value.to(device) for key, value in host_inputs.items()}
        if precision == "f64":
            model, inputs["x"] = model.double(), inputs["x"].double()
        if name in TRAINED:
            scaler = torch.GradScaler(device.type, init_scale=256, enabled=precision == "f16")
            return training_step(model, inputs, wrap, scaler, is_timed)
        if "x" in inputs:
            infer: Step = torch.no_grad()(wrap(lambda: {"output": model(inputs["x"])}))
            return infer
        if is_compiled:
            model.compile(backend="vktune")
        make = decoding_step if name == "gpt2-decode" else generating_step
        return make(model.to(HALVES.get(precision, torch.float32)), inputs["input_ids"])

    return make_step


def small_calls(device: torch.device) -> dict[str, Callable[[], object]]:
    """Their time is the host's."""
    x, y = torch.ones(8, 8, device=device), torch.ones(8, 8, device=device)
    large = torch.ones(1024, 1024, device=device)
    return {
        "x + y": lambda: x + y,
        "x * 2": lambda: x * 2,
        "x.relu_()": x.relu_,
        "x.sum(1)": lambda: x.sum(1),
        "x @ y": lambda: x @ y,
        "x[0, 0].item()": lambda: x[0, 0].item(),
        "large[0, 0].item()": lambda: large[0, 0].item(),
        "(x + y)[0, 0].item()": lambda: (x + y)[0, 0].item(),
    }
