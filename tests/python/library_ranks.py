"""One of two ranks that train with the libraries. It imports them before vktune, where the other tests do so after."""

import os
import socket
import sys

import lightning
import torch
from libraries import (
    DEFAULT,
    QUIET,
    assert_resumes_exactly,
    for_training,
    llama,
    make_trainer,
    pairs,
    regression,
    token_rows,
    weights,
)
from safetensors import safe_open as opened
from safetensors.torch import load_file
from transformers import Trainer, TrainingArguments  # noqa: F401

import vktune.torch  # noqa: F401  isort: skip

folder = sys.argv[1]


def check_trainer():
    assert TrainingArguments(folder).device.type == DEFAULT
    trainer = make_trainer(for_training(llama()), folder, rows=token_rows(4), max_steps=2, optim="sgd")
    assert (trainer.args.world_size, torch.distributed.get_backend()) == (2, "gloo")
    trainer.train()
    assert trainer.model.device.type == "vk"

    alone, tokens = llama(), torch.stack([each["input_ids"] for each in token_rows(4)])
    for rate in (0.01, 0.005):
        alone.zero_grad()
        alone(tokens, labels=tokens).loss.backward()
        torch.nn.utils.clip_grad_norm_(alone.parameters(), 1)
        torch.optim.SGD(alone.parameters(), rate).step()
    torch.testing.assert_close(weights(trainer.model), weights(alone), atol=1e-6, rtol=1e-5)
    torch.testing.assert_close(
        trainer.evaluate()["eval_loss"], alone(tokens, labels=tokens).loss.item(), atol=1e-4, rtol=0
    )


def check_safetensors():
    file = f"{folder}/checkpoint-2/model.safetensors"
    assert {each.device.type for each in load_file(file, device="vk").values()} == {"vk"}
    with opened(file, "pt", device="vk") as tensors:
        assert tensors.get_tensor("lm_head.weight").device.type == "vk"


def leave_the_group():
    """So that Lightning starts its own. That needs a new store, as torchrun's has the addresses of the old group."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = [probe.getsockname()[1]]
    torch.distributed.broadcast_object_list(port)
    torch.distributed.destroy_process_group()
    os.environ.update(MASTER_PORT=str(port[0]), TORCHELASTIC_USE_AGENT_STORE="False")


def check_lightning():
    inputs, targets = pairs().tensors
    alone = regression(lightning)()
    optimizer = alone.configure_optimizers()
    for _ in range(2):
        optimizer.zero_grad()
        alone.training_step((inputs, targets)).backward()
        optimizer.step()

    model, batches = regression(lightning)(), torch.utils.data.DataLoader(pairs(), batch_size=8)
    lightning.Trainer(accelerator="vk", devices=[0, 0], max_epochs=2, **QUIET).fit(model, batches)
    assert model.seen == {("vk", torch.float32)}
    torch.testing.assert_close(weights(model), weights(alone))

    fabric, model = lightning.Fabric(accelerator="vk", devices=[0, 0]), regression(lightning)()
    fabric.launch()
    layer, optimizer = fabric.setup(model.layer, model.configure_optimizers())
    for inputs, targets in 2 * list(fabric.setup_dataloaders(batches)):
        optimizer.zero_grad()
        fabric.backward(torch.nn.functional.mse_loss(layer(inputs), targets))
        optimizer.step()
    assert inputs.device.type == "vk"
    torch.testing.assert_close(weights(model), weights(alone))


check_trainer()
assert_resumes_exactly(folder)
check_safetensors()
leave_the_group()
check_lightning()
torch.distributed.destroy_process_group()
print("passed")
