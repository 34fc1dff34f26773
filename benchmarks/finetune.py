"""Times the fine-tuning of a Llama with transformers' `Trainer`, LoRA and bf16, on vk or on CUDA.

The weights and the tokens are random, and the same on both devices. The default sizes are those of Llama 3.2 1B.
"""

import argparse
import statistics
import tempfile
import time
from typing import Any

import peft
import torch
import transformers


class StepTimer(transformers.TrainerCallback):  # type: ignore[misc]
    """Times from the end of one step to the end of the next, so the loading of batches counts too."""

    def __init__(self, device: Any) -> None:
        self.device = device
        self.ends: list[float] = []

    def on_step_end(self, *_: object, **__: object) -> None:
        self.device.synchronize()
        self.ends.append(time.perf_counter())

    on_train_begin = on_step_end

    def seconds(self) -> list[float]:
        return [end - start for start, end in zip(self.ends, self.ends[1:], strict=False)]


def make_model(options: argparse.Namespace) -> Any:
    config = transformers.LlamaConfig(
        hidden_size=options.width,
        intermediate_size=options.inner,
        num_hidden_layers=options.layers,
        num_attention_heads=options.heads,
        num_key_value_heads=options.kv_heads,
        vocab_size=options.vocabulary,
        max_position_embeddings=options.tokens,
        tie_word_embeddings=True,
    )
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    lora = peft.LoraConfig(
        task_type="CAUSAL_LM", r=options.rank, lora_alpha=2 * options.rank, target_modules="all-linear"
    )
    return peft.get_peft_model(model, lora).to(options.device)


def tune(model: Any, batch: torch.Tensor, budget: str) -> None:
    """Tunes the problems of one forward and backward pass. The weights stay as they are."""
    vk = torch.get_device_module("vk")

    def step() -> None:
        with torch.autocast("vk", torch.bfloat16):
            loss = model.train()(input_ids=batch, labels=batch, use_cache=False).loss
        loss.backward()
        model.zero_grad()
        vk.empty_cache()  # the tuner is another process

    vk.tune(step, budget=budget)
    vk.reset_peak_memory_stats()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--device", choices=["vk", "cuda"], default="vk", help="where to train")
    parser.add_argument("--compile", action="store_true", help="give Trainer torch_compile=True")
    parser.add_argument("--checkpointing", action="store_true", help="recompute activations in the backward pass")
    parser.add_argument("--tune", metavar="BUDGET", help="tune a step on vk first, for a time such as 60s")
    for name, default, meaning in [
        ("steps", 20, "steps that are timed"),
        ("warm-up", 5, "steps before those"),
        ("batch", 4, "sequences in a step"),
        ("tokens", 1024, "tokens in a sequence"),
        ("rank", 16, "LoRA's rank"),
        ("width", 2048, "the hidden size"),
        ("inner", 8192, "the MLP's size"),
        ("layers", 16, "decoder layers"),
        ("heads", 32, "query heads"),
        ("kv-heads", 8, "key and value heads"),
        ("vocabulary", 128256, "tokens in the vocabulary"),
    ]:
        parser.add_argument(f"--{name}", type=int, default=default, help=meaning)
    options = parser.parse_args()
    if options.tune and options.device != "vk":
        parser.error("--tune is for --device vk")
    return options


def main() -> None:
    options = parse_options()
    if options.device == "vk":
        import vktune.torch  # noqa: F401  with it, CUDA has no backward pass
    device = torch.get_device_module(options.device)

    transformers.set_seed(0)
    # One batch over and over, so that the loss has something to fall on.
    sequences = torch.randint(options.vocabulary, (options.batch, options.tokens))
    steps = options.warm_up + options.steps
    model, timer = make_model(options), StepTimer(device)
    if options.checkpointing:
        model.gradient_checkpointing_enable()
    if options.tune:
        tune(model, sequences.to(options.device), options.tune)
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            bf16=True,
            torch_compile=options.compile,
            per_device_train_batch_size=options.batch,
            max_steps=steps,
            train_sampling_strategy="sequential",
            learning_rate=2e-4,
            logging_steps=1,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        rows = [{"input_ids": each, "labels": each} for each in sequences] * steps
        trainer = transformers.Trainer(model, arguments, train_dataset=rows, callbacks=[timer])
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()

    seconds = timer.seconds()
    median = statistics.median(seconds[options.warm_up :])
    print(f"{device.get_device_name()} as {trainer.args.device}, {model.num_parameters() / 1e9:.2f} billion parameters")
    print(f"median step: {1e3 * median:.1f} ms, {options.batch * options.tokens / median:.0f} tokens a second")
    print(f"first step: {seconds[0]:.2f} s")
    print(f"peak memory: {device.max_memory_allocated() / 2**30:.2f} GiB")
    print("losses:", *(f"{entry['loss']:.4f}" for entry in trainer.state.log_history if "loss" in entry))


if __name__ == "__main__":
    main()
