import json

import pytest
import torch
import torch.nn.functional as F
from helpers import assert_matches_cpu, compiled, new_graphs, run_python, steps_of
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def on_vk(*shape):
    return torch.randn(shape).to("vk")


def inferred_steps(function, *inputs):
    with new_graphs() as graphs, torch.no_grad():
        result = compiled(function)(*(each.to("vk") for each in inputs))
    assert_close(result, function(*inputs), atol=1e-4, rtol=1e-4, check_device=False)
    return steps_of(graphs)


def test_a_chain_with_views_and_two_results_is_one_kernel():
    def chain(x, y):
        hidden = (x.t()[1:] * y + 1).tanh()
        return hidden, torch.where(hidden > 0.5, hidden.exp(), -hidden).t()

    assert inferred_steps(chain, torch.randn(9, 7), torch.randn(9)) == ["formula"]


def test_a_producer_joins_its_reduction_and_an_epilogue_its_product():
    def block(x, weight, bias):
        return F.gelu(F.linear(x, weight, bias)) + x, (x * x.sigmoid()).sum(0)

    steps = inferred_steps(block, torch.randn(10, 24), torch.randn(24, 24), torch.randn(24))
    assert steps == ["gemm with a formula", "sum with a formula"]


def test_a_channels_last_convolution_takes_its_batch_norm_and_keeps_its_format():
    layers = torch.nn.Sequential(torch.nn.Conv2d(4, 8, 3), torch.nn.BatchNorm2d(8), torch.nn.ReLU6()).eval()
    layers[1].running_var.uniform_(0.5, 2)
    layers, x = layers.to("vk", memory_format=torch.channels_last), on_vk(2, 6, 6, 4).permute(0, 3, 1, 2)
    with new_graphs() as graphs, torch.no_grad():
        assert_close(compiled(layers)(x), layers(x), check_stride=True)
    assert steps_of(graphs) == ["formula", "convolution with a formula"]


def test_halves_are_rounded_where_eager_rounds_them():
    def chain(x, y):
        return ((x * y + x) * 3.3 - y).float().sqrt().half() > x

    for dtype in (torch.float16, torch.bfloat16):
        x, y = on_vk(500).to(dtype), on_vk(500).to(dtype)
        for function in (chain, lambda x, y: (x * y + x) * 3.3 - y):
            assert compiled(function)(x, y).equal(function(x, y))


def test_a_sum_of_many_inputs_and_a_deep_chain_are_split():
    def deep(x):
        for _ in range(150):
            x = x.sin() + 0.25
        return x

    assert 2 <= len(inferred_steps(lambda *terms: sum(terms), *torch.randn(100, 33).unbind())) <= 8
    assert 2 <= len(inferred_steps(deep, torch.randn(33))) <= 12


def test_what_cannot_be_lowered_runs_as_the_eager_operator():
    def mixed(x):
        ordered = (x * 2).median() * x
        return (ordered.exp() + x).cummax(0).values.cpu() + 1, x[:0].sum(0) + x[0]

    with new_graphs() as graphs:
        assert_matches_cpu(mixed, torch.randn(5, 6), on_vk=compiled(mixed))
    assert "formula" in steps_of(graphs)


def test_dynamic_sizes_and_numbers_give_eagers_results_and_reuse_their_kernels():
    def scaled(x, factor):
        return (x * factor).tanh().mean(0) * x.shape[0] + x[: x.shape[0] // 2].sum()

    ours = compiled(scaled, dynamic=True)
    with new_graphs() as graphs:
        for rows in (5, 7, 11, 11, 13, 5):
            x, factor = torch.randn(rows, 6), 1 / rows
            assert_matches_cpu(lambda x, k=factor: scaled(x, k), x, on_vk=lambda x, k=factor: ours(x, k))
    # Each has a forward and a backward graph. 11 rows ran eagerly at first, and 13 only so.
    assert [each.runs for each in graphs] == [2, 2, 1, 1, 1, 1]


def test_a_size_that_depends_on_data_is_left_to_eager():
    def positive(x):
        return (x[x * 2 > 0] + 1).sum() * x

    assert inferred_steps(positive, torch.randn(20))


def test_mutated_inputs_and_aliased_outputs_are_as_in_eager():
    def mutate(a, b, c):
        old = a.clone()
        a.copy_(b)
        b.copy_(old)
        c[1:].mul_(2)
        doubled = c + c
        return old, a.view(-1), doubled, doubled.t(), c

    def observe(function, device):
        torch.manual_seed(0)
        inputs = [torch.randn(3, 4).to(device) for _ in range(3)]
        results = function(*inputs)
        for each in results:
            each.add_(1)
        return inputs, results, [each.stride() for each in results], results[4] is inputs[2]

    assert_close(observe(compiled(mutate), "vk"), observe(mutate, "cpu"), check_device=False)


def test_inputs_that_overlap_are_as_in_eager():
    def add_to_both(a, b):
        a.add_(1)
        return a * b

    x = torch.randn(9)
    ours = x.to("vk")
    assert_close(compiled(add_to_both)(ours[1:], ours[:-1]), add_to_both(x[1:], x[:-1]), check_device=False)
    assert ours.cpu().equal(x)


def test_an_output_survives_later_calls_which_replay_on_new_data():
    def layer(x, weight):
        return (x @ weight).relu().sum(1).exp()

    x, weight = on_vk(6, 20), on_vk(20, 20) / 20
    with new_graphs() as graphs:
        ours = compiled(layer)
        first, expected = ours(x, weight), layer(x, weight)
        for _ in range(6):
            x.normal_()
            assert_close(ours(x, weight).cpu(), layer(x.cpu(), weight.cpu()))
    assert_close(first, expected)
    assert graphs[0].replays >= 4


def test_a_misaligned_input_is_read_in_place():
    x = on_vk(65)
    ours = compiled(lambda x: (x * 2).sum() + x)
    for start in (0, 1, 0, 1):
        assert_close(ours(x[start : start + 64]), (x[start : start + 64] * 2).sum() + x[start : start + 64])


def test_draws_are_eagers_and_change_in_a_replay():
    def noisy(x):
        return F.dropout(x, 0.3) + torch.rand_like(x), F.dropout(x[:3].t(), 0.5) * torch.randn(3, device=x.device)

    def history(function):
        torch.manual_seed(3)
        return [[each.cpu() for each in function(x)] for _ in range(4)]

    x = on_vk(5, 7)
    ours = history(compiled(noisy))
    assert_close(ours, history(noisy))
    assert not ours[2][0].equal(ours[3][0])


def test_sibling_linear_layers_are_one_product_unless_their_input_changes_between_them():
    def siblings(x, a, b):
        first, second = F.linear(x, a, None).view(-1), F.linear(x, b, None)
        return first, second * first[0]

    def changed(x, a, b):
        x = x + 1
        return F.linear(x, a, None)[0, 0] * F.linear(x.mul_(2), b, None)

    inputs = torch.randn(40, 20), torch.randn(24, 20), torch.randn(32, 20)
    assert sum("gemm" in step for step in inferred_steps(siblings, *inputs)) == 1
    assert sum("gemm" in step for step in inferred_steps(changed, *inputs)) == 2
    assert_matches_cpu(siblings, *inputs, on_vk=compiled(siblings))


@pytest.mark.parametrize(("reach", "masks"), [(0, 0), (99, 0), (1, 1)], ids=["causal", "open", "other"])
def test_a_mask_that_follows_from_sizes_is_dropped_if_the_kernel_needs_none(reach, masks):
    def attend(x):
        positions = torch.arange(x.shape[2], device=x.device)
        return F.scaled_dot_product_attention(x, x, x, attn_mask=positions <= positions[:, None] + reach)

    with new_graphs() as graphs:
        assert_matches_cpu(attend, torch.randn(1, 2, 9, 8), on_vk=compiled(attend, dynamic=True))
    assert [each.steps.count("sequence") for each in graphs] == [masks, masks]


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_the_gradient_of_cross_entropy_stores_no_zeros(reduction):
    def loss(scores, labels):
        return F.cross_entropy(scores, labels, ignore_index=3, reduction=reduction)

    with new_graphs() as graphs:
        assert_matches_cpu(loss, torch.randn(64, 100), torch.arange(64) % 7, on_vk=compiled(loss))
    assert graphs[-1].scratch_bytes < 64 * 100 and "pairwise sum" in graphs[-1].steps


def test_a_sibling_layer_that_is_detached_gets_no_gradient():
    def heads(x, a, b):
        return F.linear(x, a, None) * F.linear(x, b, None).detach()

    a, b = (on_vk(24, 20).requires_grad_() for _ in range(2))
    compiled(heads)(on_vk(40, 20), a, b).sum().backward()
    assert a.grad is not None and b.grad is None


def test_the_backward_pass_sees_an_input_as_it_was_before_its_mutation():
    def attract(x, centres):
        pull = (-(x[:, None] - centres.clone()[None]).square().sum(-1)).exp().sum(1)
        centres.mul_(0.5)
        return pull

    x, centres = torch.randn(60, 3), torch.randn(50, 3)
    assert_matches_cpu(lambda x: attract(x, centres.clone()), x, on_vk=lambda x: compiled(attract)(x, centres.to("vk")))


def test_a_checkpoint_may_hold_attention_and_dropout():
    def block(x):
        return F.dropout(F.scaled_dot_product_attention(x, x, x, dropout_p=0.2).sin(), 0.3).exp()

    def gradient(function):
        torch.manual_seed(0)
        return torch.autograd.grad(function(x).sum(), x)

    x = on_vk(1, 2, 9, 8).requires_grad_()
    assert_close(gradient(compiled(lambda x: checkpoint(block, x, use_reentrant=False))), gradient(block))


def test_a_scale_beyond_a_halfs_range_stays_in_f32():
    x, scale = on_vk(20).half() * 1e-3, torch.tensor(1e5).to("vk")
    assert compiled(torch.mul)(x, scale).equal(x * scale)


def test_a_bad_index_is_reported():
    with pytest.raises(IndexError, match="embedding"):
        compiled(F.embedding)(torch.tensor([1, 7]).to("vk"), on_vk(4, 3)).cpu()


def test_fused_problems_are_recorded_tuned_and_stored_without_their_code(tmp_path):
    def layer(x, y):
        return (x * y).cos().sum(1)

    ours, x = compiled(layer), on_vk(64, 48)
    for _ in range(3):
        ours(x, x[0])
    with torch.vk.record(tmp_path / "fused.json"):
        ours(x, x[0])
    (entry,) = json.loads((tmp_path / "fused.json").read_text())["problems"]
    assert "cos(" in entry["formula"] and entry["count"] == 1
    (choice,) = torch.vk.tune(lambda: ours(x, x[0]), "4s")
    assert choice.source == "exact" and entry["expression"] in choice.problem
    assert_close(ours(x, x[0]), layer(x, x[0]))
    exported = run_python("-m", "vktune", "db", "export", "--out", tmp_path / "export.json")
    assert exported.returncode == 0, exported.stderr
    assert entry["expression"] in (text := (tmp_path / "export.json").read_text()) and "cos" not in text


@pytest.mark.parametrize("first", ["torch._dynamo", "vktune.torch"])
def test_the_back_end_is_found_whatever_is_imported_first(first):
    program = f"import sys, {first}, vktune.torch, torch; print('torch._dynamo' in sys.modules)"
    finished = run_python("-c", program + "; torch.compile(abs, backend='vktune')")
    assert (finished.returncode, finished.stdout) == (0, f"{first == 'torch._dynamo'}\n"), finished.stderr


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"backend": "inductor", "mode": "reduce-overhead"},
        {"options": {"triton.cudagraphs": True}},
        {"backend": "vktune", "mode": "reduce-overhead"},
        {"backend": "vktune", "options": {"epilogue_fusion": True}},
    ],
)
def test_it_is_the_default_for_vk_tensors_and_takes_modes_and_options(settings):
    x = on_vk(3)
    with new_graphs() as graphs:
        result = torch.compile(lambda x: x.exp() + 1, **settings)(x)
        made = torch.compile(lambda: torch.ones(3, device="vk") + 1, **settings)()
    assert [len(graph.steps) for graph in graphs] == [1, 1]
    torch.testing.assert_close((result, made), (x.exp() + 1, torch.full_like(x, 2)))


def test_the_graphs_of_other_devices_still_go_to_inductor(monkeypatch):
    seen = []
    monkeypatch.setattr("torch._inductor.compile_fx.compile_fx", lambda graph, *_, **__: seen.append(graph) or graph)
    function = torch.compile(lambda x: x - 1)
    assert [function(x).item() for x in (torch.ones(1), torch.ones(1, device="vk"))] == [0, 0]
    assert len(seen) == 1


@pytest.mark.parametrize("settings", [{"mode": "fastest"}, {"options": {"fastest": True}}])
def test_an_unknown_mode_or_option_is_refused_by_name(settings):
    with pytest.raises(RuntimeError, match="fastest"):
        torch.compile(torch.exp, backend="vktune", **settings)(on_vk(3))
