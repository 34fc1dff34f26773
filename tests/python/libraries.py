"""Tiny models and data for the tests of libraries. Importing this imports neither vktune nor a library."""

import os
import re
from pathlib import Path

import torch

os.environ["HF_HUB_OFFLINE"] = "1"

ROOT = Path(__file__).parents[2]
# What a library takes when it is given no device.
DEFAULT = "cuda" if torch.cuda.is_available() else "vk"
SIZES = {"vocab_size": 16, "hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}


def for_training(model):
    """Beside CUDA, only a model that is on vk trains there."""
    return model.to("vk") if DEFAULT == "cuda" else model


def llama(layers=1, **options):
    import transformers

    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        **SIZES, num_hidden_layers=layers, initializer_range=0.3, pad_token_id=0, eos_token_id=None, **options
    )
    return transformers.LlamaForCausalLM(config)


def token_rows(count=16):
    tokens = torch.randint(1, 16, (count, 4), generator=torch.Generator().manual_seed(1))
    return [{"input_ids": each, "labels": each} for each in tokens]


def make_trainer(model, folder, kind="", rows=None, **options):
    import transformers

    defaults = {"max_steps": 4, "per_device_train_batch_size": 2, "per_device_eval_batch_size": 2, "logging_steps": 1}
    defaults |= {"learning_rate": 0.01, "save_strategy": "no", "report_to": "none", "disable_tqdm": True}
    arguments = getattr(transformers, f"{kind}TrainingArguments")(str(folder), **defaults | options)
    trainer = getattr(transformers, f"{kind}Trainer")(
        model, arguments, train_dataset=rows or token_rows(), eval_dataset=token_rows(4)
    )
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


def weights(model):
    return {name: each.detach().cpu().clone() for name, each in model.state_dict().items()}


def assert_resumes_exactly(folder, **options):
    def train(checkpoint=None):
        trainer = make_trainer(
            for_training(llama(attention_dropout=0.5)), folder, save_strategy="steps", save_steps=2, **options
        )
        trainer.train(checkpoint)
        assert trainer.model.device.type == "vk"
        return trainer

    unbroken = weights(train().model)
    resumed = train(f"{folder}/checkpoint-2")
    torch.testing.assert_close(weights(resumed.model), unbroken, rtol=0, atol=0)
    return resumed


def pairs():
    generator = torch.Generator().manual_seed(1)
    inputs, targets = torch.randn(16, 8, generator=generator), torch.randn(16, 1, generator=generator)
    return torch.utils.data.TensorDataset(inputs, targets)


def regression(package):
    class Regression(package.LightningModule):
        def __init__(self):
            super().__init__()
            torch.manual_seed(0)
            self.layer, self.seen = torch.nn.Linear(8, 1), set()

        def training_step(self, batch):
            result = self.layer(batch[0])
            self.seen.add((result.device.type, result.dtype))
            return torch.nn.functional.mse_loss(result, batch[1])

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.05, momentum=0.9)

    return Regression


QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "enable_checkpointing": False}


def run_recipe(heading, **names):
    """Runs the first block of code under a heading of the page, and returns its variables."""
    page = (ROOT / "docs" / "moving-from-cuda.md").read_text()
    exec(re.search(rf"^## {heading}\n.*?```python\n(.*?)```", page, re.DOTALL | re.MULTILINE)[1], names)
    return names
