"""Continues a prompt with distilgpt2 on "vk", and checks that the CPU picks the same tokens.

Usage: python generate_text.py [PROMPT]
"""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import vktune.torch  # noqa: F401

NAME = "distilbert/distilgpt2"


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    model = AutoModelForCausalLM.from_pretrained(NAME).eval()
    prompt = tokenizer(" ".join(sys.argv[1:]) or "The fastest way to multiply two matrices is", return_tensors="pt")

    def generate(device: str) -> torch.Tensor:
        options = {"max_new_tokens": 16, "do_sample": False, "pad_token_id": tokenizer.eos_token_id}
        tokens: torch.Tensor = model.to(device).generate(**prompt.to(device), **options)[0]
        return tokens.cpu()

    expected, tokens = generate("cpu"), generate("vk")
    print(tokenizer.decode(tokens))
    if not tokens.equal(expected):
        sys.exit(f"The CPU differs: {tokenizer.decode(expected)}")
    print("The CPU picks the same tokens.")


if __name__ == "__main__":
    main()
