import copy

import pytest
import torch
from helpers import on_cpu
from torch import nn
from torch.optim import SGD, Adam, AdamW
from torch.profiler import ProfilerActivity, profile

SHAPES = [(3, 5), (1,), (), (700,), (2, 3, 4)]
CASES = [
    (Adam, {"weight_decay": 0.1}),
    (Adam, {"amsgrad": True, "maximize": True}),
    (AdamW, {"betas": (0.8, 0.9)}),
    (SGD, {}),
    (SGD, {"momentum": 0.9, "dampening": 0.1, "weight_decay": 0.1}),
    (SGD, {"momentum": 0.9, "nesterov": True}),
]


@pytest.mark.parametrize("kind", ["fused", "foreach"])
@pytest.mark.parametrize(("optimizer", "options"), CASES)
def test_steps_match_the_cpus_plain_loop(optimizer, options, kind):
    def train(device, **more):
        torch.manual_seed(0)
        parameters = [torch.randn(shape).to(device) for shape in SHAPES]
        stepper = optimizer(parameters, lr=0.01, **options, **more)
        for _ in range(4):
            for each in parameters:
                each.grad = torch.randn(each.shape).to(device)
            stepper.step()
        return on_cpu(parameters)

    torch.testing.assert_close(train("vk", **{kind: True}), train("cpu", foreach=False), atol=1e-6, rtol=1e-6)


def count_launches(action):
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.PrivateUse1]) as profiler:
        action()
    return sum("/" in event.name for event in profiler.events())


def test_a_list_takes_a_few_launches():
    parameters = [torch.ones(size, device="vk") for size in range(1, 101)]
    assert count_launches(lambda: torch._foreach_mul_(parameters, 2)) == 1
    for each in parameters:
        each.grad = each.clone()
    optimizer = AdamW(parameters, fused=True)
    optimizer.step()
    assert count_launches(optimizer.step) == 2


def test_lists_that_broadcast_or_promote_take_pytorchs_loop():
    results = torch._foreach_add(
        [torch.ones(2, 3, device="vk"), torch.ones(2, device="vk").long()],
        [torch.ones(3, device="vk"), torch.ones(2, device="vk")],
    )
    torch.testing.assert_close(on_cpu(list(results)), [torch.full((2, 3), 2.0), torch.full((2,), 2.0)])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_follows_cudas_lists(dtype):
    x, layer = torch.randn(4, 8, device="vk"), nn.Linear(8, 8).to("vk")
    with torch.autocast("vk", dtype):
        y = layer(x)
        results = y, y.softmax(0), nn.functional.layer_norm(y, [8]), y.addcmul(x, y), y.relu()
    assert [each.dtype for each in results] == [dtype, torch.float32, torch.float32, torch.float32, dtype]
    torch.testing.assert_close(y.float(), layer(x), atol=0.03, rtol=0.03)
    results[1].sum().backward()
    assert layer.weight.grad.dtype == torch.float32


@pytest.mark.parametrize("fused", [False, True])
def test_the_scaler_skips_a_step_that_overflows_and_grows_after_good_ones(fused):
    model, x = nn.Linear(8, 8).to("vk"), torch.randn(4, 8, device="vk")
    twin = copy.deepcopy(model)
    optimizer, plain = Adam(model.parameters(), 0.01, fused=fused), Adam(twin.parameters(), 0.01)
    scaler = torch.GradScaler("vk", init_scale=2.0**30, backoff_factor=2.0**-24, growth_interval=2)
    scales = []
    for step in range(3):
        with torch.autocast("vk"):
            loss = model(x).square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        if step > 0:
            twin(x).square().mean().backward()
            plain.step()
            plain.zero_grad()
        scales.append(scaler.get_scale())
        torch.testing.assert_close(model.weight, twin.weight, atol=1e-3 * step, rtol=0)
    assert scales == [64, 64, 128]
