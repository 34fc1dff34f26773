import copy
import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from helpers import compiled
from torch import nn
from torch.utils.checkpoint import checkpoint


def captured(function, *arguments, **options):
    graph = torch.vk.Graph()
    with torch.vk.graph(graph, **options):
        result = function(*arguments)
    return graph, result


def on_vk(*shape):
    return torch.randn(*shape, device="vk")


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.project, self.norm = nn.Linear(16, 16), nn.LayerNorm(16)

    def forward(self, x):
        heads = self.project(x).view(2, 1, 8, 16)
        mixed = F.scaled_dot_product_attention(heads, heads, heads, dropout_p=0.3 * self.training)
        return self.norm(x + F.dropout(mixed.view(2, 8, 16), 0.2, self.training))


def test_a_capture_runs_nothing_and_a_replay_reads_the_inputs_anew():
    x, total = torch.zeros(5, device="vk"), torch.zeros(5, device="vk")
    states = []

    def step():
        states.append(torch.vk.is_current_stream_capturing())
        return total.add_(x + 1).erfc().round().cumsum(0)

    graph, result = captured(step)
    assert total.tolist() == [0] * 5
    for value in (1, -3):
        x.fill_(value)
        graph.replay()
    assert total.tolist() == [0] * 5
    assert result.tolist() == [1, 2, 3, 4, 5]
    assert states == [True]
    assert not torch.vk.is_current_stream_capturing()


def test_each_replay_draws_what_eager_mode_would():
    own, x = torch.Generator("vk"), on_vk(2, 1, 8, 16)

    def draw():
        return [
            torch.rand(9, device="vk"),
            torch.randn(9, device="vk", generator=own),
            F.dropout(x, 0.5),
            F.scaled_dot_product_attention(x, x, x, dropout_p=0.5),
            torch.multinomial(x[0, 0].softmax(1), 1),
            torch.bernoulli(x.sigmoid()),
        ]

    def turns(step):
        return [[each.cpu() for each in [*step(), torch.rand(2, device="vk")]] for _ in range(3)]

    torch.manual_seed(1), own.manual_seed(2)
    expected = turns(draw)
    torch.manual_seed(1), own.manual_seed(2)
    graph, results = captured(draw)
    torch.testing.assert_close(turns(lambda: graph.replay() or results), expected, rtol=0, atol=0)
    assert not any(map(torch.equal, *expected[:2]))
    torch.manual_seed(1), own.manual_seed(2)
    torch.testing.assert_close(turns(lambda: graph.replay() or results), expected, rtol=0, atol=0)


def seeded():
    return torch.stack([on_vk(4), torch.manual_seed(3) and on_vk(4)])


def forked():
    with torch.random.fork_rng(device_type="vk"):
        inner = seeded()
    return inner + on_vk(4)


def by_rejection():
    means = torch.full((8,), 40.0, device="vk")
    return torch.stack([torch._standard_gamma(means), torch.poisson(means), torch.binomial(means, means / 99)])


@pytest.mark.parametrize("draw", [seeded, forked, by_rejection])
def test_a_replay_leaves_the_generator_as_eager_mode_would(draw):
    def turns(step):
        torch.manual_seed(1)
        return [(step().cpu(), torch.vk.get_rng_state()) for _ in range(2)]

    expected, before = turns(draw), torch.vk.get_rng_state()
    graph, result = captured(draw)
    assert torch.equal(torch.vk.get_rng_state(), before)
    torch.testing.assert_close(turns(lambda: graph.replay() or result), expected, rtol=0, atol=0)


WAYS = {"eager": lambda model: model, "compiled": compiled}
WAYS["checkpointed"] = lambda model: lambda x: checkpoint(model, x, use_reentrant=False)


@pytest.mark.filterwarnings("ignore:This instance was constructed with capturable")
@pytest.mark.parametrize("way", WAYS)
def test_a_captured_training_step_is_the_eager_one(way):
    first, batches = Block().to("vk"), on_vk(4, 2, 8, 16)

    def train(captures):
        model = copy.deepcopy(first)
        forward, optimizer = WAYS[way](model), torch.optim.AdamW(model.parameters(), 0.1, capturable=True)
        x = batches[0].clone()

        def step():
            optimizer.zero_grad()
            (forward(x) * x).mean().backward()
            optimizer.step()

        torch.manual_seed(1)
        step()
        run = captured(step)[0].replay if captures else step
        for batch in batches:
            x.copy_(batch)
            run()
        return model.state_dict()

    torch.testing.assert_close(train(captures=True), train(captures=False), rtol=0, atol=0)


def test_graphed_modules_train_as_plain_ones():
    plain = nn.Sequential(Block(), Block()).to("vk")
    graphed = copy.deepcopy(plain)
    samples = [(on_vk(2, 8, 16),), (on_vk(2, 8, 16).requires_grad_(),)]
    assert torch.vk.make_graphed_callables(tuple(graphed), tuple(samples)) == tuple(graphed)
    batches = on_vk(3, 2, 8, 16)
    for model in (plain, graphed):
        torch.manual_seed(1)
        for x in batches:
            (model(x) * x).sum().backward()
    torch.testing.assert_close(*([each.grad for each in model.parameters()] for model in (graphed, plain)))
    with pytest.raises(ValueError, match=r"captured for the shapes \[\(2, 8, 16\)\]"):
        graphed(batches[0, :1])
    torch.testing.assert_close(graphed.eval()(batches[0]), plain.eval()(batches[0]))


@pytest.mark.filterwarnings("ignore:The AccumulateGrad node's stream")
@pytest.mark.parametrize("is_graphed", [True, False])
def test_a_checkpoint_finds_the_dropout_of_another_graph(is_graphed):
    def forward(x):
        return checkpoint(lambda x: F.dropout(x) * x, x, use_reentrant=False)

    x = torch.ones(32, device="vk", requires_grad=True)
    if is_graphed:
        y = torch.vk.make_graphed_callables(forward, (x.detach().clone().requires_grad_(),))(x)
    else:
        graph, y = captured(forward, x)
        graph.replay(), graph.replay()
    torch.testing.assert_close(torch.autograd.grad(y.sum(), x)[0], 2 * y)


def test_a_graphed_callable_takes_and_gives_dictionaries():
    def forward(given):
        return {"nothing": None, "difference": given["a"] - given["b"]}

    graphed = torch.vk.make_graphed_callables(forward, ({"a": on_vk(3), "b": on_vk(3)},))
    given = {"b": on_vk(3), "a": on_vk(3)}
    torch.testing.assert_close(graphed(given), forward(given))


def test_a_graphed_callable_refuses_a_gradient_that_would_be_wrong():
    graphed = torch.vk.make_graphed_callables(torch.mul, (on_vk(3).requires_grad_(), on_vk(3)))
    x = on_vk(3).requires_grad_()
    with pytest.raises(ValueError, match="argument 1 needs a gradient"):
        graphed(x, x)
    with pytest.raises(RuntimeError, match="called again before its backward pass"):
        (graphed(x, on_vk(3)).sum() + graphed(x, on_vk(3)).sum()).backward()


def test_an_eager_backward_pass_finds_the_dropout_of_the_last_replay():
    x = on_vk(2, 1, 8, 16).requires_grad_()
    graph, result = captured(F.scaled_dot_product_attention, x, x, x, None, 0.5)
    torch.manual_seed(1)
    expected = torch.autograd.grad(F.scaled_dot_product_attention(x, x, x, None, 0.5).sum(), x)
    torch.manual_seed(1)
    graph.replay()
    torch.testing.assert_close(torch.autograd.grad(result.sum(), x), expected)


def test_autocasts_cached_weights_stay_on_their_side_of_a_capture():
    layer, x = nn.Linear(16, 16).to("vk"), on_vk(2, 8, 16)
    with torch.autocast("vk"):
        before = layer(x)
        graph, result = captured(layer, x)
        assert torch.equal(layer(x), before)
    layer.weight.detach().neg_()
    graph.replay()
    with torch.autocast("vk"):
        assert torch.equal(result, layer(x))


def test_a_compiled_function_is_planned_in_a_capture():
    def attend(x):
        is_seen = torch.ones(x.size(2), x.size(2), dtype=torch.bool, device="vk").tril()
        return F.scaled_dot_product_attention(x, x, x, is_seen)

    function = torch.compile(attend, dynamic=True)
    for length in (6, 7, 8):  # the last is planned when it comes again
        function(x := on_vk(2, 1, length, 16))
    graph, result = captured(function, x)
    graph.replay()
    torch.testing.assert_close(result, attend(x))


def test_no_other_tensor_gets_memory_that_a_graph_uses():
    x = torch.ones(1000, device="vk")
    graph, result = captured(lambda x: ((x + 1) * 3).neg(), x)
    del x
    torch.vk.empty_cache()
    others = [torch.full((1000,), 7.0, device="vk") for _ in range(8)]
    graph.replay()
    assert result.unique().tolist() == [-6]
    assert torch.cat(others).unique().tolist() == [7]


def test_graphs_of_one_pool_share_their_memory_and_give_it_back():
    def reserved_mib():
        gc.collect()
        torch.vk.empty_cache()
        return torch.vk.memory_reserved() / 2**20

    x = torch.ones(2**18, device="vk")
    before = reserved_mib()
    first, _ = captured(lambda: (((x + 1) + 1) + 1).sum())
    assert 2 <= reserved_mib() - before < 2.5
    second, total = captured(lambda: ((x + 1) + 2).sum(), pool=first.pool())
    assert reserved_mib() - before < 2.5
    del first
    second.replay()
    assert total.item() == 2**20
    second.reset()
    assert reserved_mib() - before < 0.5


def test_copies_from_and_to_the_host_are_replayed():
    plain, reused, pinned = torch.zeros(3), torch.zeros(3), torch.zeros(3).pin_memory()

    def step():
        parts = [plain.to("vk"), pinned.to("vk", non_blocking=True), torch.tensor([100.0], device="vk")]
        parts += [reused.fill_(value).to("vk") for value in (1000, 2000)]
        return sum(parts).to("cpu", non_blocking=True)

    graph, result = captured(step)
    plain.fill_(1), pinned.fill_(10)
    graph.replay()
    torch.vk.synchronize()
    assert result.tolist() == [3111] * 3


@pytest.mark.parametrize(
    "action", [torch.Tensor.item, torch.Tensor.cpu, torch.nonzero, lambda _: torch.vk.synchronize()]
)
def test_what_needs_a_result_is_refused_and_leaves_the_device_usable(action):
    graph, x = torch.vk.Graph(), on_vk(1)
    with pytest.raises(RuntimeError, match="while a graph is being captured"), torch.vk.graph(graph):
        action(x + 1)
    with pytest.raises(RuntimeError, match="capture has succeeded"):
        graph.replay()
    assert (x * 0).item() == 0
    assert torch.vk.current_stream() == torch.vk.default_stream()


def test_misuse_is_named():
    x = on_vk(3).requires_grad_()
    graph, _ = captured(x.exp)
    x.grad = on_vk(3)
    for action, cause in [
        (graph.replay, "cannot be replayed while"),
        (lambda: captured(x.exp), "another graph"),
        (torch.optim.Adam([x]).step, "capturable"),
        (torch.optim.Adagrad([x], lr_decay=0.1).step, "lr_decay"),
    ]:
        with pytest.raises(RuntimeError, match=cause):
            captured(action)
    with pytest.raises(RuntimeError, match="captured already"):
        graph.capture_begin()
    with pytest.raises(RuntimeError, match="needs a capture_begin"):
        graph.capture_end()


def test_a_replay_reports_bad_indices_and_values():
    table, index, chance = on_vk(4), torch.zeros(2, dtype=torch.long, device="vk"), torch.ones(2, device="vk")
    graph, (rows, _) = captured(lambda: (table[index], torch.bernoulli(chance)))
    index.fill_(9)
    graph.replay()
    with pytest.raises(IndexError, match="index 9 is out of bounds"):
        rows.cpu()
    index.fill_(1)
    graph.replay()
    assert rows.tolist() == [table[1].item()] * 2
    chance.fill_(2)
    with pytest.raises(RuntimeError, match=r"in \[0, 1\]"):
        graph.replay()


def test_other_threads_go_on_while_one_captures():
    def gradient():
        x = torch.ones(2, device="vk", requires_grad=True)
        (3 * x).sum().backward()
        return x.grad.tolist()

    with ThreadPoolExecutor(1) as pool:
        assert captured(lambda: pool.submit(gradient).result())[1] == [3, 3]


def test_side_streams_join_the_capture():
    x, side = on_vk(3).requires_grad_(), torch.vk.Stream()

    def step():
        side.wait_stream(torch.vk.current_stream())
        with torch.vk.stream(side):
            y = x * x
        torch.vk.current_stream().wait_stream(side)
        return torch.autograd.grad(y.sum(), x)[0]

    graph, gradient = captured(step)
    x.detach().fill_(4)
    graph.replay()
    assert gradient.tolist() == [8] * 3


@pytest.mark.skipif(not hasattr(torch.accelerator, "Graph"), reason="this PyTorch has none")
def test_the_accelerator_has_graphs():
    x, graph = torch.zeros(4, device="vk"), torch.accelerator.Graph()
    with torch.Stream() as stream, graph:
        assert stream.is_capturing()
        noise = torch.rand_like(x.add_(1))
    seen = [graph.replay() or noise.tolist() for _ in range(2)]
    assert x.tolist() == [2] * 4
    assert seen[0] != seen[1]
