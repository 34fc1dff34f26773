import copy

import models
import pytest
import torch
from helpers import on_cpu

from vktune.versus._step_process import count_launches


def placed(model, inputs, device):
    return copy.deepcopy(model).to(device), {key: value.to(device) for key, value in inputs.items()}


def assert_near(ours, theirs, tolerance):
    assert (ours - theirs).norm() <= tolerance * theirs.norm()


@pytest.mark.parametrize("is_compiled", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("make", models.ALL)
def test_a_model_infers_and_trains_as_on_the_cpu(make, is_compiled):
    original, given, function = make()
    torch.compiler.reset()

    def history(device, run):
        model, inputs = placed(original, given, device)
        with torch.no_grad():
            inferred = run(model.eval(), **inputs)[0]
        optimizer = torch.optim.SGD(model.train().parameters(), lr=0.005, momentum=0.9)
        losses = []
        for step in range(6):
            optimizer.zero_grad()
            output, loss = run(model, **inputs)
            loss.backward()
            if step == 0:
                first = output, [each.grad.clone() for each in model.parameters() if each.grad is not None]
            torch.nn.utils.clip_grad_norm_(model.parameters(), 2)
            optimizer.step()
            losses.append(loss.item())
        return on_cpu((inferred, *first, losses))

    ours = torch.compile(function, backend="vktune") if is_compiled else function
    (inferred, output, gradients, losses), expected = history("vk", ours), history("cpu", function)
    assert_near(inferred, expected[0], 1e-5)
    assert_near(output, expected[1], 1e-4)
    # A bias before a normalisation has a gradient of zero, but for rounding.
    floor = 1e-5 * max(each.norm() for each in expected[2])
    for ours, theirs in zip(gradients, expected[2], strict=True):
        assert (ours - theirs).norm() <= 1e-3 * theirs.norm() + floor
    assert losses == pytest.approx(expected[3], rel=5e-3)
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("make", [models.gpt2, models.llama])
def test_generation_picks_the_cpus_tokens_and_samples_by_its_seed(make):
    original, given, _ = make()

    def generate(device, **options):
        model, inputs = placed(original.eval(), {"input_ids": given["input_ids"][:, :5]}, device)
        torch.manual_seed(1)
        return model.generate(**inputs, min_new_tokens=4, max_new_tokens=4, **options).cpu()

    greedy = generate("vk")
    assert greedy.equal(generate("cpu"))
    sampling = {"do_sample": True, "top_k": 20, "top_p": 0.9, "temperature": 1.5}
    assert generate("vk", **sampling).equal(generate("vk", **sampling))
    assert not generate("vk", **sampling).equal(greedy)


def test_a_bf16_llama_stays_near_f32():
    original, given, run = models.llama()
    model, inputs = placed(original, given, "vk")
    with torch.no_grad():
        assert_near(run(model.bfloat16(), **inputs)[0].float().cpu(), run(original, **given)[0], 0.03)


def test_training_with_dropout_learns():
    original, given, run = models.gpt2()
    model, inputs = placed(original, given, "vk")
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.1
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=0.01)
    assert run(model, **inputs)[1] != run(model, **inputs)[1]
    losses = []
    for _ in range(10):
        optimizer.zero_grad()
        losses.append(run(model, **inputs)[1])
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.7 * losses[0]


@pytest.mark.parametrize("make, dtype", [(models.bert, torch.float32), (models.gpt2, torch.bfloat16)])
def test_a_compiled_step_drops_what_eager_drops_in_far_fewer_launches(make, dtype):
    original, given, function = make()
    for module in original.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.1
    torch.compiler.reset()

    def history(run):
        model, inputs = placed(
            original.train(), {key: each.repeat(2, *[1] * (each.ndim - 1)) for key, each in given.items()}, "vk"
        )
        model.loss_type = "ForCausalLM"
        torch.manual_seed(1)
        losses = []

        def step():
            model.zero_grad()
            with torch.autocast("vk", torch.bfloat16, enabled=dtype == torch.bfloat16):
                loss = run(model, inputs)
            loss.backward()
            losses.append(loss.item())

        for _ in range(4):
            step()
        return count_launches(step), losses, torch.cat([each.grad.flatten() for each in model.parameters()])

    def find_loss(model, inputs):
        return function(model, **inputs)[1]

    eager, compiled = history(find_loss), history(torch.compile(find_loss, backend="vktune"))
    tolerance = 1e-5 if dtype == torch.float32 else 0.02
    assert compiled[0] < 0.7 * eager[0]
    assert len(set(compiled[1])) > 1 and compiled[1] == pytest.approx(eager[1], rel=tolerance)
    assert_near(compiled[2], eager[2], tolerance)
