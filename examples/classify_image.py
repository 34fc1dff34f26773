"""Runs a pretrained ResNet-18 on "vk", and checks that the CPU gives the same logits.

Usage: python classify_image.py [IMAGE]     With no image, it takes noise.
"""

import sys

import timm
import torch
from PIL import Image

import vktune.torch  # noqa: F401


def main() -> None:
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    image = transform(Image.open(sys.argv[1]).convert("RGB")) if len(sys.argv) > 1 else torch.randn(3, 224, 224)

    with torch.inference_mode():
        expected = model(image[None])[0]
        logits = model.to("vk")(image[None].to("vk"))[0]
    names = timm.data.ImageNetInfo()
    for probability, index in zip(*logits.softmax(0).topk(3), strict=True):
        print(f"{probability.item():6.1%}  {names.index_to_description(index.item())}")
    torch.testing.assert_close(logits.cpu(), expected, atol=1e-4, rtol=1e-4)
    print(f"The CPU gives the same logits, to within {(logits.cpu() - expected).abs().max():.1e}.")


if __name__ == "__main__":
    main()
