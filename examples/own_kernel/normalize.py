"""Loads a kernel of one's own, tunes it, and launches it on PyTorch tensors. docs/own-kernels.md walks through it."""

from pathlib import Path

import torch

from vktune.torch import vk


def main() -> None:
    vk.load_kernel(Path(__file__).with_name("normalize.json"))
    x = torch.randn(300, 1000, device="vk")
    print(vk.tune(lambda: vk.launch("normalize", x), budget="5s"))

    (y,) = vk.launch("normalize", x, norm=2)
    torch.testing.assert_close(y.cpu(), 2 * torch.nn.functional.normalize(x.cpu()))
    print("It matches torch.nn.functional.normalize.")


if __name__ == "__main__":
    main()
