"""Steps of models that have no built-in workload, and so no shipped winners. Their weights are random.

python -m vktune.versus --model benchmarks/models.py:convnext --dtype bf16

The training steps take their precision from `--dtype`. The others hold halves, and run with `--dtype f32`.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch

Step = Callable[[], object]


def training_step(model: torch.nn.Module, find_loss: Callable[[], Any]) -> Step:
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        find_loss().backward()
        optimizer.step()

    return step


def classifier(name: str, layout: torch.memory_format, device: torch.device) -> Step:
    import torchvision

    model = torchvision.models.get_model(name).to(device, memory_format=layout)
    images = torch.randn(64, 3, 224, 224).to(device, memory_format=layout)
    labels = torch.randint(1000, (64,)).to(device)
    return training_step(model, lambda: torch.nn.functional.cross_entropy(model(images), labels))


resnet50 = functools.partial(classifier, "resnet50", torch.contiguous_format)
resnet50_channels_last = functools.partial(classifier, "resnet50", torch.channels_last)
convnext = functools.partial(classifier, "convnext_tiny", torch.channels_last)
swin = functools.partial(classifier, "swin_t", torch.channels_last)
efficientnet = functools.partial(classifier, "efficientnet_b0", torch.channels_last)
densenet = functools.partial(classifier, "densenet121", torch.contiguous_format)


def placed(make: Callable[[], Any], device: torch.device, dtype: torch.dtype) -> Any:
    """Drawing a billion weights takes the host longer than the whole measurement, so they share a few."""
    with torch.device("meta"):
        model = make().to(dtype)
    model.to_empty(device="cpu")
    for tensor in [*model.parameters(), *model.buffers()]:
        values = 0.02 * torch.randn(1_000_003).to(tensor.dtype)
        for part in tensor.data.view(-1).split(len(values)):
            part.copy_(values[: len(part)])
    return model.to(device)


def llama(layers: int, device: torch.device, dtype: torch.dtype) -> Any:
    """It has 1.1 billion parameters with 22 layers."""
    import transformers

    config = transformers.LlamaConfig(
        hidden_size=2048, intermediate_size=5632, num_hidden_layers=layers, num_key_value_heads=4
    )
    return placed(lambda: transformers.LlamaForCausalLM(config), device, dtype)


def llama_prompt(device: torch.device) -> Step:
    model, tokens = llama(22, device, torch.bfloat16), torch.randint(32000, (1, 2048)).to(device)
    return torch.no_grad()(lambda: model(tokens))


def llama_generate(device: torch.device) -> Step:
    model, tokens = llama(22, device, torch.bfloat16), torch.randint(32000, (1, 32)).to(device)
    return lambda: model.generate(tokens, min_new_tokens=32, max_new_tokens=32, do_sample=False, pad_token_id=0)


def llama_training(device: torch.device) -> Step:
    model, tokens = llama(8, device, torch.float32), torch.randint(32000, (4, 1024)).to(device)
    return training_step(model, lambda: model(tokens, labels=tokens).loss)


def whisper(device: torch.device) -> Step:
    """The encoder of the medium size."""
    import transformers

    config = transformers.WhisperConfig(
        d_model=1024, encoder_layers=24, encoder_attention_heads=16, encoder_ffn_dim=4096, decoder_attention_heads=16
    )
    model = placed(lambda: transformers.WhisperModel(config).encoder, device, torch.float16).eval()
    spectra = torch.randn(4, 80, 3000).half().to(device)
    return torch.no_grad()(lambda: model(spectra))


def unet(device: torch.device) -> Step:
    """Stable Diffusion 1.5's, for one image of 512 pixels with guidance."""
    import diffusers

    model = placed(lambda: diffusers.UNet2DConditionModel(cross_attention_dim=768), device, torch.float16).eval()
    latents, text = (torch.randn(shape).half().to(device) for shape in [(2, 4, 64, 64), (2, 77, 768)])
    return torch.no_grad()(lambda: model(latents, 500, text))


def vae(device: torch.device) -> Step:
    """Stable Diffusion's, which decodes an image of 1024 pixels."""
    import diffusers

    make = functools.partial(
        diffusers.AutoencoderKL,
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        block_out_channels=(128, 256, 512, 512),
        layers_per_block=2,
    )
    model, latents = placed(make, device, torch.float16).eval(), torch.randn(1, 4, 128, 128).half().to(device)
    return torch.no_grad()(lambda: model.decode(latents))
