"""Libraries as a program for CUDA uses them, each against the CPU. test_launcher.py runs these under the launcher."""

import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

VK = torch._C.DispatchKey.PrivateUse1


def devices_seen_by(module):
    """For each output, whether the dispatcher has it on vk, and its dtype."""
    seen = set()
    module.register_forward_hook(lambda *call: seen.add((torch._C._dispatch_keys(call[2]).has(VK), call[2].dtype)))
    return seen


def make_diffusion_pipeline():
    from diffusers import AutoencoderKL, DDIMScheduler, StableDiffusionPipeline, UNet2DConditionModel
    from transformers import CLIPTextConfig, CLIPTextModel

    torch.manual_seed(0)
    sizes = {"block_out_channels": (8,), "layers_per_block": 1, "norm_num_groups": 2}
    blocks = {"down_block_types": ("CrossAttnDownBlock2D",), "up_block_types": ("CrossAttnUpBlock2D",)}
    text = CLIPTextConfig(vocab_size=8, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1)
    pipeline = StableDiffusionPipeline(
        unet=UNet2DConditionModel(sample_size=8, cross_attention_dim=8, attention_head_dim=1, **sizes, **blocks),
        vae=AutoencoderKL(**sizes),
        text_encoder=CLIPTextModel(text),
        scheduler=DDIMScheduler(steps_offset=1, clip_sample=False),
        **dict.fromkeys(["tokenizer", "safety_checker", "feature_extractor"]),
        requires_safety_checker=False,
    )
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


@pytest.mark.parametrize("move", [lambda pipeline: pipeline.to("cuda"), lambda each: each.enable_model_cpu_offload()])
def test_a_diffusion_pipeline(move):
    prompt = torch.randn(1, 4, 8)

    def draw(pipeline, **noise):
        prompts = {"prompt_embeds": prompt, "negative_prompt_embeds": -prompt}
        return pipeline(**prompts, **noise, height=8, width=8, num_inference_steps=2, output_type="pt").images.cpu()

    noise = torch.randn(1, 4, 8, 8, device="vk", generator=torch.Generator("vk").manual_seed(1))
    expected = draw(make_diffusion_pipeline(), latents=noise.cpu())
    pipeline = make_diffusion_pipeline()
    move(pipeline)
    seen = devices_seen_by(pipeline.unet.conv_in)
    assert_close(draw(pipeline, generator=torch.Generator("cuda").manual_seed(1)), expected, atol=1e-4, rtol=1e-4)
    assert seen == {(True, torch.float)}


def make_llama(**options):
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    return LlamaForCausalLM(LlamaConfig(vocab_size=16, **sizes, **options))


def test_trainer_in_mixed_precision_resumes_exactly(tmp_path):
    from transformers import Trainer, TrainingArguments

    rows = [{"input_ids": each, "labels": each} for each in torch.randint(16, (6, 8))]

    def train(resume=None, **options):
        model = make_llama(attention_dropout=0.5)
        seen = devices_seen_by(model.lm_head)
        arguments = TrainingArguments(
            tmp_path, per_device_train_batch_size=2, max_steps=3, save_steps=2, learning_rate=0.01, **options
        )
        Trainer(model, arguments, train_dataset=rows).train(resume)
        assert seen == {(True, torch.half)}
        return model.state_dict()

    unbroken = train(fp16=True)
    assert not torch.equal(unbroken["lm_head.weight"].cpu(), make_llama().lm_head.weight)
    assert_close(train(str(tmp_path / "checkpoint-2"), fp16=True), unbroken, atol=0, rtol=0)


def test_trainer_gives_each_gpu_a_batch(tmp_path, monkeypatch):
    from transformers import Trainer, TrainingArguments

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    trainer = Trainer(make_llama().cuda(), TrainingArguments(tmp_path, per_device_train_batch_size=3))
    assert (trainer.args.n_gpu, trainer.args.train_batch_size) == (2, 6)


def test_loading_and_a_pipeline(tmp_path):
    from safetensors.torch import load_file
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast, pipeline

    model = make_llama()
    model.save_pretrained(tmp_path)
    for device in ("cuda", "cuda:0", 0):
        weight = load_file(tmp_path / "model.safetensors", device=device)["lm_head.weight"]
        assert weight.is_cuda and torch.equal(weight.cpu(), model.lm_head.weight)

    words = Tokenizer(models.WordLevel({chr(97 + each): each for each in range(16)}, "a"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()

    def generate(model, **options):
        seen = devices_seen_by(model.lm_head)
        run = pipeline("text-generation", model, tokenizer=PreTrainedTokenizerFast(tokenizer_object=words), **options)
        return run("d e f", max_new_tokens=2, do_sample=False), seen

    expected = generate(copy.deepcopy(model), device="cpu")[0], {(True, torch.float)}
    assert generate(model, device=0) == expected
    assert generate(AutoModelForCausalLM.from_pretrained(tmp_path, device_map="cuda")) == expected


def test_lightning_takes_the_gpu_in_mixed_precision():
    import lightning

    class Regression(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            torch.manual_seed(0)
            self.layer = nn.Linear(4, 1)

        def training_step(self, batch):
            return self.layer(batch).float().square().mean()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    batches = list(torch.randn(3, 2, 4) / 8)

    def train(**options):
        model = Regression()
        seen = devices_seen_by(model.layer)
        quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
        lightning.Trainer(max_epochs=1, **quiet, **options).fit(model, torch.utils.data.DataLoader(batches, None))
        return model.state_dict(), seen

    weights, seen = train(accelerator="cuda", devices=1, precision="16-mixed")
    assert seen == {(True, torch.half)}
    assert_close(weights, train(accelerator="cpu")[0], atol=1e-3, rtol=0)
