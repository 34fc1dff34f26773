"""A training step of ConvNeXt-T in channels-last, whose 7 x 7 depthwise layers few other models have.

python -m vktune.versus --model benchmarks/convnext.py:train --dtype bf16
"""

from collections.abc import Callable

import torch
import torchvision

BATCH = 64


def train(device: torch.device) -> Callable[[], None]:
    model = torchvision.models.convnext_tiny().to(device, memory_format=torch.channels_last)
    images = torch.randn(BATCH, 3, 224, 224).to(device, memory_format=torch.channels_last)
    labels = torch.randint(1000, (BATCH,)).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()

    return step
