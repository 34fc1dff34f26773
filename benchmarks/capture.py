"""Times a training step of a small transformer in bf16, eagerly and as a captured graph, on vk or on CUDA."""

import argparse

import torch
from timing import milliseconds
from torch import nn

REPEATS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["vk", "cuda"], default="vk")
    parser.add_argument("--dropout", type=float, default=0.1)
    options = parser.parse_args()
    device = options.device
    if device == "vk":
        import vktune.torch  # noqa: F401  with it, CUDA has no backward pass
    module = torch.get_device_module(device)
    layer = nn.TransformerEncoderLayer(256, 4, 1024, options.dropout, batch_first=True)
    model, x = nn.TransformerEncoder(layer, 6).to(device), torch.randn(8, 128, 256, device=device)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True, capturable=True)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, cache_enabled=False):
            loss = (model(x) * x).mean()
        loss.backward()
        optimizer.step()

    eager = milliseconds(step, module, REPEATS)
    graph = module.Graph() if device == "vk" else module.CUDAGraph()
    with module.graph(graph):
        step()
    replayed = milliseconds(graph.replay, module, REPEATS)
    print(f"{module.get_device_name()}: eager {eager:.2f} ms, replayed {replayed:.2f} ms")


if __name__ == "__main__":
    main()
