"""transformers, accelerate, peft, safetensors, sentence-transformers and diffusers, each against the CPU."""

import copy
import gc
import pickle
import runpy
import sys
import warnings
from unittest import mock

import pytest
import torch
from libraries import (
    DEFAULT,
    ROOT,
    SIZES,
    assert_resumes_exactly,
    for_training,
    llama,
    make_trainer,
    run_recipe,
    token_rows,
    weights,
)
from torch.testing import assert_close

warnings.filterwarnings("error", "vktune does not understand")
pytestmark = pytest.mark.filterwarnings("error:vktune does not understand")

import accelerate  # noqa: E402
import diffusers  # noqa: E402
import peft  # noqa: E402
import safetensors.torch  # noqa: E402
import sentence_transformers  # noqa: E402
import tokenizers  # noqa: E402
import transformers  # noqa: E402

CLOSE = {"atol": 2e-4, "rtol": 2e-4}
TOKENS = torch.stack([each["input_ids"] for each in token_rows(2)])
TEXTS = ["the cat sat down", "a dog sat down"]


@pytest.fixture(autouse=True)
def fresh_start():
    gc.freeze()  # the libraries ask for many collections, and each would walk all their modules
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder with the models that the recipes name."""
    folder = tmp_path_factory.mktemp("models")
    words = ["[PAD]", "the", "cat", "a", "dog", "sat", "down", *"bcdefghij"]
    splitter = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: i for i, word in enumerate(words)}, "[PAD]"))
    splitter.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, pad_token="[PAD]", model_max_length=16)
    config = transformers.BertConfig(**SIZES, num_hidden_layers=1, num_labels=1, initializer_range=0.3)
    for name, model in {"my-llama": llama(), "my-bert": transformers.BertForSequenceClassification(config)}.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"], "mid_block_type": None}
    unet = diffusers.UNet2DModel(4, block_out_channels=[4], layers_per_block=1, norm_num_groups=2, **blocks)
    diffusers.DDIMPipeline(unet, diffusers.DDIMScheduler()).save_pretrained(folder / "my-diffusion")
    return folder


def logged(trainer, key="loss"):
    return [entry[key] for entry in trainer.state.log_history if key in entry]


def output_dtypes(layer):
    seen = set()
    layer.register_forward_hook(lambda _, __, result: seen.add((result.device.type, result.dtype)))
    return seen


def exhaust_memory():
    torch.empty(1 << 46, dtype=torch.uint8, device="vk")


# Trainer


def test_trainer_accumulates_clips_recomputes_and_evaluates_as_on_the_cpu(tmp_path):
    def train(model, **device):
        options = {"gradient_accumulation_steps": 2, "max_grad_norm": 0.1, "gradient_checkpointing": True}
        trainer = make_trainer(model, tmp_path, eval_strategy="steps", eval_steps=2, **options, **device)
        trainer.train()
        figures = [logged(trainer, key) for key in ("loss", "grad_norm", "eval_loss")]
        return trainer.model.device.type, figures, trainer.predict(token_rows(4)).predictions

    ours, theirs = train(for_training(llama())), train(llama().to("vk"), use_cpu=True)
    assert (ours[0], theirs[0]) == ("vk", "cpu")
    assert [len(each) for each in ours[1]] == [4, 4, 2]
    assert_close(ours[1:], theirs[1:], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("flag", "dtype"), [("bf16", torch.bfloat16), ("fp16", torch.float16)])
def test_trainer_in_mixed_precision(tmp_path, flag, dtype):
    reference = make_trainer(llama(), tmp_path, use_cpu=True)
    reference.train()
    trainer = make_trainer(for_training(llama()), tmp_path, **{flag: True})
    seen = output_dtypes(trainer.model.lm_head)
    if flag == "fp16":
        assert trainer.accelerator.scaler.is_enabled()
        trainer.accelerator.scaler._init_scale = 64.0  # so that no step is skipped
    trainer.train()
    assert seen == {("vk", dtype)}
    assert_close(logged(trainer), logged(reference), atol=0.05, rtol=0)


def test_a_resumed_trainer_ends_with_the_bits_of_an_unbroken_one(tmp_path):
    resumed = assert_resumes_exactly(tmp_path)

    (tmp_path / "checkpoint-2" / "rng_state_vk_0.pth").unlink()
    trainer = make_trainer(for_training(llama(attention_dropout=0.5)), tmp_path)
    with pytest.warns(UserWarning, match="dropout will not draw as it would"):
        trainer.train(str(tmp_path / "checkpoint-2"))
    assert logged(trainer)[2:] != logged(resumed)[2:]


def test_trainer_reports_the_memory_of_vk(tmp_path):
    trainer = make_trainer(for_training(llama()), tmp_path, max_steps=1, skip_memory_metrics=False)
    trainer.model.register_forward_hook(lambda *_: torch.empty(1 << 22, dtype=torch.uint8, device="vk") is None or None)
    metrics = trainer.train().metrics
    assert metrics["train_mem_gpu_alloc_delta"] >= 2 * 4 * trainer.model.num_parameters()  # Adam's moments
    assert 1 << 21 < metrics["train_mem_gpu_peaked_delta"] < 1 << 23
    assert "train_mem_cpu_alloc_delta" in metrics


def test_trainer_finds_a_batch_size_that_fits(tmp_path):
    trainer = make_trainer(for_training(llama()), tmp_path, per_device_train_batch_size=4, auto_find_batch_size=True)
    trainer.model.model.embed_tokens.register_forward_pre_hook(lambda _, x: exhaust_memory() if len(x[0]) > 2 else None)
    assert trainer.train().global_step == 4
    assert trainer.state.train_batch_size == 2


def test_seq2seq_trainer_generates_as_on_the_cpu(tmp_path):
    def predict(place, **device):
        torch.manual_seed(0)
        sizes = {"vocab_size": 16, "d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
        config = transformers.T5Config(**sizes, dropout_rate=0.0, decoder_start_token_id=0)
        model = place(transformers.T5ForConditionalGeneration(config))
        options = {"max_steps": 1, "predict_with_generate": True, "generation_max_length": 3}
        trainer = make_trainer(model, tmp_path, "Seq2Seq", **options, **device)
        loss = trainer.train().training_loss
        return model.device.type, loss, trainer.predict(token_rows(2)).predictions

    ours, theirs = predict(for_training), predict(lambda model: model, use_cpu=True)
    assert (ours[0], theirs[0]) == ("vk", "cpu")
    assert_close(ours[1:], theirs[1:], **CLOSE)


@pytest.mark.skipif(DEFAULT != "vk", reason="beside CUDA, transformers does this itself")
def test_trainer_allows_tf32_only_when_asked(tmp_path):
    transformers.TrainingArguments(tmp_path, torch_compile=True)
    assert not torch.backends.cuda.matmul.allow_tf32
    for is_allowed in (True, False):
        assert transformers.TrainingArguments(tmp_path, tf32=is_allowed).tf32 is is_allowed
        assert torch.backends.cuda.matmul.allow_tf32 is is_allowed


@pytest.fixture
def beside_cuda(monkeypatch):
    """Where CUDA is missing, enough of it for a library to choose its device."""
    if DEFAULT != "cuda":
        answers = {"is_available": True, "device_count": 2, "set_device": None, "get_device_name": "A GPU"}
        for name, result in answers.items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, result=result: result)
        monkeypatch.setattr("accelerate.state.check_cuda_p2p_ib_support", lambda: True)


def test_beside_cuda_trainer_keeps_cuda_unless_the_model_is_on_vk(tmp_path, monkeypatch, beside_cuda):
    def devices(**model):
        # With this flag, the model is not moved yet.
        arguments = transformers.TrainingArguments(tmp_path, fp16_full_eval=True, report_to="none")
        trainer = transformers.Trainer(args=arguments, **model)
        assert trainer.args.device.type == trainer.accelerator.device.type
        return trainer.args.device.type, trainer.args.device.type == "cuda" or trainer.args.n_gpu == 1

    assert devices(model=llama()) == ("cuda", True)
    assert devices(model=llama().to("vk")) == ("vk", True)
    assert devices(model_init=lambda: llama().to("vk")) == ("vk", True)
    monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", "vk")
    assert devices(model=llama()) == ("vk", True)


def test_trainer_compiles(tmp_path):
    class Tiny(torch.nn.Embedding):
        def forward(self, input_ids, labels):
            return {"loss": (super().forward(input_ids) - labels[..., None]).square().mean()}

    def train(place, **options):
        torch.manual_seed(0)
        trainer = make_trainer(place(Tiny(16, 16)), tmp_path, **options)
        trainer.train()
        return logged(trainer), len(torch.vk.graphs())

    theirs, graphs_before = train(lambda model: model, use_cpu=True)
    ours, graphs_after = train(for_training, torch_compile=True, tf32=False)
    assert_close(ours, theirs, **CLOSE)
    assert graphs_after > graphs_before


def test_the_fine_tuning_benchmark(monkeypatch, capsys):
    flags = "--steps 2 --warm-up 1 --batch 2 --tokens 4 --width 16 --inner 16 --layers 1 --heads 2 --kv-heads 2"
    monkeypatch.setattr(sys, "argv", ["finetune.py", *flags.split(), "--vocabulary=16", "--rank=8", "--checkpointing"])
    runpy.run_path(str(ROOT / "benchmarks" / "finetune.py"), run_name="__main__")
    printed = capsys.readouterr().out
    losses = [float(each) for each in printed.partition("losses:")[2].split()]
    assert "as vk:0" in printed and len(losses) == 3 and losses[2] < losses[0]


# accelerate


def test_accelerate_scales_the_loss_and_restores_its_random_state(tmp_path):
    accelerator = accelerate.Accelerator(mixed_precision="fp16")
    model = for_training(llama(attention_dropout=0.5))
    model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters(), fused=True))
    accelerator.scaler._init_scale, seen = 64.0, output_dtypes(model.lm_head)

    def step():
        optimizer.zero_grad()
        accelerator.backward(model(TOKENS.to(accelerator.device), labels=TOKENS.to(accelerator.device)).loss)
        optimizer.step()
        assert not accelerator.optimizer_step_was_skipped
        return weights(model)

    step()
    accelerator.save_state(tmp_path)
    unbroken = step()
    accelerator.load_state(tmp_path)
    assert_close(step(), unbroken, atol=0, rtol=0)
    assert seen == {("vk", torch.float16)} and accelerator.scaler.get_scale() == 64


def test_beside_cuda_accelerate_keeps_cuda_until_it_prepares_a_model_on_vk(beside_cuda):
    accelerator = accelerate.Accelerator(mixed_precision="fp16")
    assert accelerator.device.type == accelerator.scaler._device == "cuda"
    model = llama().to("vk")
    batches, optimizer = accelerator.prepare(torch.utils.data.DataLoader(TOKENS), torch.optim.SGD(model.parameters()))
    model = accelerator.prepare(model)
    assert optimizer.scaler is accelerator.scaler
    assert model.device.type == accelerator.device.type == accelerator.scaler._device == "vk"
    assert next(iter(batches)).device.type == "vk"


def test_beside_cuda_indices_and_offloading_mean_cuda(beside_cuda):
    from diffusers.models.model_loading_utils import _determine_device_map
    from transformers.integrations.accelerate import _get_device_map

    assert accelerate.utils.modeling.normalize_device(0) == "cuda:0"
    ours = {"a": torch.device("cuda:0"), "b": "cpu"}
    assert _get_device_map(None, {"a": 0, "b": "cpu"}, None, None) == ours
    assert _determine_device_map(None, {"a": 0, "b": "cpu"}, None, None) == ours
    assert diffusers.utils.torch_utils.get_device() == "cuda"


@pytest.mark.parametrize("set_seed", [accelerate.utils.set_seed, transformers.set_seed])
def test_set_seed_reaches_vk(set_seed):
    set_seed(123)
    assert torch.vk.initial_seed() == 123


def test_accelerate_shrinks_the_batch_only_for_a_lack_of_memory():
    find = accelerate.find_executable_batch_size(starting_batch_size=4)
    assert find(lambda size: exhaust_memory() if size > 2 else size)() == 2
    with pytest.raises(RuntimeError, match="invalid for input of size 4"):
        find(lambda size: torch.empty(size, device="vk").view(3))()


def test_an_automatic_device_map(saved, monkeypatch):
    model = transformers.AutoModelForCausalLM.from_pretrained(saved / "my-llama", device_map="auto")
    assert {each.device for each in model.parameters()} == {torch.device(DEFAULT, 0)}
    assert_close(model(TOKENS.to(DEFAULT)).logits.cpu(), llama()(TOKENS).logits, **CLOSE)

    monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", "vk")
    monkeypatch.setattr("vktune.torch._libraries.accelerate.equal_device_count", lambda: 0)
    assert list(accelerate.utils.get_max_memory()) == ["cpu"]
    assert accelerate.utils.get_max_memory({0: 5}) == {0: 5}


def test_a_pipeline_stays_on_the_cpu_if_its_device_map_says_so(saved, monkeypatch):
    monkeypatch.setattr("transformers.pipelines.base.is_torch_cuda_available", lambda: False)
    for options in ({"device_map": "cpu"}, {"model_kwargs": {"device_map": {"": "cpu"}}}):
        made = transformers.pipeline("text-generation", str(saved / "my-llama"), **options)
        assert made.device.type == made.model.device.type == "cpu"


def test_a_device_map_that_offloads_serves_a_pipeline(saved):
    device_map = {"model.embed_tokens": 0, "model.rotary_emb": 0, "model.layers": "cpu", "model.norm": 0, "lm_head": 0}
    ours = transformers.pipeline("text-generation", str(saved / "my-llama"), device_map=device_map)
    theirs = transformers.pipeline("text-generation", str(saved / "my-llama"), device="cpu")
    assert ours.device.type == DEFAULT
    assert ours(TEXTS[0], max_new_tokens=2, do_sample=False) == theirs(TEXTS[0], max_new_tokens=2, do_sample=False)


# Inference


def test_the_device_of_a_pipeline(saved):
    def classify(model=str(saved / "my-bert"), **device):
        made = transformers.pipeline("text-classification", model, tokenizer=str(saved / "my-bert"), **device)
        assert made.model.device.type == made.device.type
        return made.device.type, made(TEXTS[0])[0]["score"]

    on_vk = transformers.AutoModelForSequenceClassification.from_pretrained(saved / "my-bert").to("vk")
    results = [classify(), classify(device=0), classify(on_vk), classify(device=-1), classify(device="cpu")]
    assert [device for device, _ in results] == [DEFAULT, DEFAULT, "vk", "cpu", "cpu"]
    assert_close([score for _, score in results], 5 * [results[-1][1]], **CLOSE)


@pytest.mark.parametrize(
    ("cache", "beams"), [("offloaded", 1), ("offloaded_static", 1), ("offloaded", 2), ("static", 1), ("dynamic", 2)]
)
def test_generation_with_each_cache(cache, beams):
    options = {"max_new_tokens": 3, "num_beams": beams, "return_dict_in_generate": True, "output_logits": True}
    model, prompt = llama(layers=3).eval(), TOKENS[: 2 // beams]
    theirs = model.generate(prompt, **options)
    ours = model.to("vk").generate(prompt.to("vk"), cache_implementation=cache, **options)
    assert_close((ours.sequences, ours.logits), (theirs.sequences, theirs.logits), check_device=False, **CLOSE)
    if beams == 1:
        held = [layer.keys.device.type for layer in ours.past_key_values.layers]
        assert held == (["vk", "cpu", "cpu"] if "offloaded" in cache else ["vk"] * 3)


@pytest.mark.parametrize("layers", [1, 2])
def test_an_offloaded_cache_that_adds_its_layers_as_it_meets_them(layers):
    def last_logits(model, cache):
        model(TOKENS.to(model.device), past_key_values=cache)
        return model(TOKENS[:, :1].to(model.device), past_key_values=cache).logits.cpu()

    ours = last_logits(llama(layers).to("vk"), transformers.DynamicCache(offloading=True))
    assert_close(ours, last_logits(llama(layers), transformers.DynamicCache()), **CLOSE)


@pytest.mark.parametrize(("kind", "method"), [("SentenceTransformer", "encode"), ("CrossEncoder", "predict")])
def test_sentence_transformers_with_no_device(saved, kind, method):
    inputs = TEXTS if method == "encode" else [("the cat", "sat down"), ("a dog", "sat down")]
    ours, theirs = (getattr(sentence_transformers, kind)(str(saved / "my-bert"), device=each) for each in (None, "cpu"))
    assert (ours.device.type, theirs.device.type) == (DEFAULT, "cpu")
    assert_close(getattr(ours, method)(inputs), getattr(theirs, method)(inputs), **CLOSE)


def test_a_pool_of_sentence_transformers_gives_its_workers_vk(saved, monkeypatch):
    context = mock.Mock()
    monkeypatch.setattr("sentence_transformers.base.model.mp.get_context", lambda _: context)
    sentence_transformers.SentenceTransformer(str(saved / "my-bert")).start_multi_process_pool()
    given = [call.kwargs["args"][0] for call in context.Process.call_args_list]
    assert given[0] == f"{DEFAULT}:0"
    assert (b"vktune.torch" in pickle.dumps(given)) == (DEFAULT == "vk")


def test_a_cached_loss_of_sentence_transformers_draws_the_same_dropout_twice():
    from sentence_transformers.base.losses.gradcache import RandContext

    ones = torch.ones(64, device="vk")
    again = RandContext(ones)
    first, _ = torch.dropout(ones, 0.5, True), torch.dropout(ones, 0.5, True)
    after = torch.vk.get_rng_state()
    with again:
        assert torch.equal(torch.dropout(ones, 0.5, True), first)
    assert torch.equal(torch.vk.get_rng_state(), after)


@pytest.mark.parametrize("offload", ["enable_model_cpu_offload", "enable_sequential_cpu_offload"])
@pytest.mark.parametrize("device", [None, "vk"])
def test_diffusers_with_offloading(saved, offload, device):
    def draw(pipeline):
        return pipeline(generator=torch.Generator().manual_seed(0), num_inference_steps=2, output_type="np").images

    pipeline = diffusers.DiffusionPipeline.from_pretrained(saved / "my-diffusion")
    theirs, seen = draw(pipeline), output_dtypes(pipeline.unet.conv_out)
    getattr(pipeline, offload)(device=device)
    assert_close(draw(pipeline), theirs, atol=2e-3, rtol=0)
    assert seen == {(device or DEFAULT, torch.float32)}


# safetensors and peft


def test_safetensors_reads_and_writes_vk(tmp_path):
    file = tmp_path / "tensors.safetensors"
    tensors = {"a": torch.randn(3, 5).bfloat16(), "b": torch.arange(7), "c": torch.tensor(True), "d": torch.ones(0)}
    on_vk = {name: each.to("vk") for name, each in tensors.items()}
    safetensors.torch.save_file(on_vk, file, metadata={"by": "me"})
    for device in ("vk", "vk:0", torch.device("vk"), *([0] if DEFAULT == "vk" else [])):
        loaded = safetensors.torch.load_file(file, device=device)
        assert {each.device.type for each in loaded.values()} == {"vk"}
        assert_close(loaded, tensors, check_device=False)
    assert_close(safetensors.torch.load_file(file), tensors)

    with safetensors.safe_open(file, framework="pt", device="vk") as opened:
        assert isinstance(opened, safetensors.safe_open)
        assert (opened.keys(), opened.metadata()) == (list(tensors), {"by": "me"})
        part = opened.get_slice("a")
        assert part.get_shape() == [3, 5] and part[1:, :2].device.type == "vk"
        assert_close(part[1:, :2].cpu(), tensors["a"][1:, :2])
    with pytest.raises(safetensors.SafetensorError, match="closed"):
        opened.get_tensor("a")
    with pytest.raises(safetensors.SafetensorError, match="vk"):
        safetensors.safe_open(file, "numpy", "vk")
    with pytest.raises(RuntimeError, match="there is no device vk:99"):
        safetensors.torch.load_file(file, "vk:99")
    assert isinstance(safetensors.safe_open(file, "numpy"), safetensors.safe_open)


def test_safetensors_loads_a_model_with_tied_weights(tmp_path):
    source, target = (llama(tie_word_embeddings=True).to("vk") for _ in range(2))
    torch.nn.init.zeros_(target.lm_head.weight)
    safetensors.torch.save_model(source, tmp_path / "model")
    safetensors.torch.load_model(target, tmp_path / "model", device="vk")
    assert_close(weights(target), weights(source), atol=0, rtol=0)


def test_peft_loads_adapters_and_trains_them_with_checkpointing(tmp_path):
    def gradients(model):
        model.train().gradient_checkpointing_enable()
        model(TOKENS.to(model.device), labels=TOKENS.to(model.device)).loss.backward()
        return [each.grad.cpu() for each in model.parameters() if each.requires_grad]

    assert peft.utils.infer_device() == DEFAULT
    theirs = peft.get_peft_model(llama(), peft.LoraConfig(task_type="CAUSAL_LM", r=8, init_lora_weights=False))
    theirs.save_pretrained(tmp_path)
    ours = peft.PeftModel.from_pretrained(llama().to("vk"), tmp_path, is_trainable=True)
    assert_close(gradients(copy.deepcopy(ours)), gradients(copy.deepcopy(theirs)), **CLOSE)

    ours.load_adapter(tmp_path, "second", low_cpu_mem_usage=True)
    ours.set_adapter("second")
    plain = llama().to("vk")
    plain.load_adapter(str(tmp_path))
    for model in (ours, plain):
        assert {each.device.type for each in model.parameters()} == {"vk"}
        assert_close(model(TOKENS.to("vk")).logits.cpu(), theirs(TOKENS).logits, **CLOSE)


@pytest.mark.parametrize(
    ("heading", "result"),
    [
        ("Trainer and peft", "model"),
        ("Pipelines and generation", "tokens"),
        ("accelerate", "model"),
        ("safetensors", "weights['lm_head.weight']"),
        ("sentence-transformers", "model"),
        ("diffusers", "pipeline"),
    ],
)
def test_the_recipe(saved, monkeypatch, heading, result):
    monkeypatch.chdir(saved)
    assert eval(result, run_recipe(heading, dataset=token_rows(2))).device.type == "vk"
