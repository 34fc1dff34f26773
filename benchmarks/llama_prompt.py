"""Times a prompt of a Llama of 1.1 billion random weights on vk, and in llama.cpp's Vulkan back end if it is given.

Both keep the cache, and compute the logits of the last token alone. See docs/gpus.md.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import transformers

import vktune.torch  # noqa: F401

WIDTH, INNER, LAYERS, HEADS, KV_HEADS, VOCABULARY = 2048, 5632, 22, 32, 4, 32000


def time_vktune(tokens: int, dtype: torch.dtype, is_compiled: bool) -> float:
    """Tokens a second."""
    config = transformers.LlamaConfig(
        hidden_size=WIDTH,
        intermediate_size=INNER,
        num_hidden_layers=LAYERS,
        num_attention_heads=HEADS,
        num_key_value_heads=KV_HEADS,
        vocab_size=VOCABULARY,
        max_position_embeddings=tokens,
    )
    with torch.device("vk"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
        prompt = torch.randint(VOCABULARY, (1, tokens))
    if is_compiled:
        torch.compiler.reset()
        model = torch.compile(model, backend="vktune")
    seconds = []
    for _ in range(9):
        start = time.perf_counter()
        with torch.no_grad():
            logits = model(prompt, logits_to_keep=1).logits.cpu()
        seconds.append(time.perf_counter() - start)
    if not logits.isfinite().all():
        raise RuntimeError("the logits are not finite")
    return tokens / statistics.median(seconds[2:])


def write_gguf(path: Path, tokens: int) -> None:
    import gguf

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(tokens)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(INNER)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(VOCABULARY)
    writer.add_tokenizer_model("no_vocab")
    pool = (0.02 * np.random.default_rng(0).standard_normal(VOCABULARY * WIDTH, np.float32)).astype(np.float16)
    shared = WIDTH // HEADS * KV_HEADS
    layer = {
        "attn_q": WIDTH,
        "attn_k": shared,
        "attn_v": shared,
        "attn_output": WIDTH,
        "ffn_gate": INNER,
        "ffn_up": INNER,
    }
    shapes = {"token_embd": (VOCABULARY, WIDTH), "output": (VOCABULARY, WIDTH)}
    norms = ["output_norm"]
    for number in range(LAYERS):
        shapes |= {f"blk.{number}.{name}": (rows, WIDTH) for name, rows in layer.items()}
        shapes[f"blk.{number}.ffn_down"] = (WIDTH, INNER)
        norms += [f"blk.{number}.attn_norm", f"blk.{number}.ffn_norm"]
    for name, (rows, columns) in shapes.items():
        writer.add_tensor(f"{name}.weight", pool[: rows * columns].reshape(rows, columns))
    for name in norms:
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def time_llama_cpp(program: str, tokens: int) -> float:
    """Its matrix units are off if ours are."""
    disabled = torch.get_device_module("vk").get_device_properties().driver.partition(" without ")[2]
    is_masked = "cooperative_matrix" in disabled.split(",")
    masks = {"GGML_VK_DISABLE_COOPMAT": "1", "GGML_VK_DISABLE_COOPMAT2": "1"} if is_masked else {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "llama.gguf"
        write_gguf(path, tokens)
        flags = ["-m", str(path), "-fa", "1", "-p", str(tokens), "-ub", str(tokens), "-n", "0", "-o", "json"]
        printed = subprocess.run([program, *flags], env=os.environ | masks, stdout=subprocess.PIPE, check=True).stdout
    return float(statistics.median(json.loads(printed)[0]["samples_ts"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, nargs="+", default=[2048])
    parser.add_argument("--compiled", action="store_true")
    parser.add_argument("--llama-bench", help="the path of that program, which also needs the package gguf")
    options = parser.parse_args()
    for tokens in options.tokens:
        theirs = time_llama_cpp(options.llama_bench, tokens) if options.llama_bench else None
        for dtype in (torch.float16, torch.bfloat16):
            ours = time_vktune(tokens, dtype, options.compiled)
            beside = f"; llama.cpp {theirs:.0f}; {ours / theirs:.2f} x" if theirs else ""
            print(f"{tokens} tokens, {dtype}: {ours:.0f} a second{beside}", flush=True)


if __name__ == "__main__":
    main()
