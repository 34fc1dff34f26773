"""The IndexError of a bad index reaches whoever reads its results, and nobody else."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from helpers import run_python


def lookup(*positions):
    return torch.arange(4.0, device="vk")[torch.tensor(positions, device="vk")]


def raises(position=99):
    return pytest.raises(IndexError, match=f"index {position} is out of bounds")


def pinned_copy(tensor):
    return torch.empty(tensor.shape).pin_memory().copy_(tensor, non_blocking=True)


def after_a_wait(tensor):
    host = pinned_copy(tensor)
    torch.vk.synchronize()
    return host


def after_an_event(tensor):
    host, event = pinned_copy(tensor), torch.vk.Event()
    event.record()
    event.synchronize()
    return host


def after_polling(tensor):
    host, event = pinned_copy(tensor), torch.vk.Event()
    event.record()
    while not event.query():
        pass
    return host


READERS = {
    "list": lambda x: x.tolist(),
    "item": lambda x: x[1].item(),
    "view": lambda x: x.expand(3, 2).t().cpu(),
    "clone": lambda x: x.clone().cpu(),
    "large": lambda x: x.repeat(1000).cpu(),
    "product": lambda x: (x[None] @ x[:, None] + 1).sum().item(),
    "updated": lambda x: torch.ones(2, device="vk").add_(x).cpu(),
    "wait": after_a_wait,
    "event": after_an_event,
    "polling": after_polling,
}


@pytest.fixture
def other():
    """Runs a function in a thread that lives through the test. Afterwards no error may be left for either thread."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()
        pool.submit(torch.vk.synchronize).result()
    torch.vk.synchronize()


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_a_thread_that_reads_first_leaves_the_error(other, read):
    bad = other(lookup, 1, 99)
    read(lookup(1, 2))
    with raises():
        other(read, bad)


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_every_reader_gets_it_every_time(other, read):
    bad = other(lookup, 1, 99)
    for reader in (read, read, lambda x: other(read, x)):
        with raises():
            reader(bad)


def test_each_of_several_has_its_own(other):
    results = [other(lookup, 0, 50), lookup(0, 1), lookup(0, 60), other(lookup, 70, 0) * 2]
    assert results[1].tolist() == [0, 1]
    for result, position in [(results[3], 70), (results[0], 50), (results[2], 60)]:
        with raises(position):
            result.cpu()


def test_it_outlasts_much_later_work(other):
    bad, table, positions = other(lookup, 1, 99) + 1, torch.arange(4.0, device="vk"), torch.tensor([3], device="vk")
    for _ in range(17_000):  # more lookups than there are slots to report in
        good = table[positions]
    assert good.item() == 3
    with raises():
        bad.cpu()


def test_a_wait_reports_it_and_so_does_a_later_read(other):
    bad = lookup(1, 99)
    other(torch.vk.synchronize)
    with raises():
        torch.vk.synchronize()
    with raises():
        other(bad.cpu)


def test_a_result_that_was_dropped_raises_in_its_own_thread(other):
    lookup(1, 99)
    assert other(lambda: lookup(1, 2).tolist()) == [1, 2]  # in the same memory
    with raises():
        torch.ones(1, device="vk").item()


def test_a_wait_reports_what_another_thread_dropped_and_that_thread_hears_too(other):
    other(lambda: lookup(1, 99).shape)
    with raises():
        torch.vk.synchronize()
    with raises():
        other(torch.vk.synchronize)


def test_a_copy_that_does_not_block_raises_in_the_wait_for_it(other):
    other(lambda: pinned_copy(lookup(1, 99)))
    assert after_a_wait(lookup(1, 2)).tolist() == [1, 2]
    with raises():
        other(torch.vk.synchronize)


def test_each_tensor_that_was_updated_raises_once(other):
    tables = [torch.zeros(3, device="vk") for _ in range(2)]
    for table in tables:
        other(table.index_add_, 0, torch.tensor([1, 99], device="vk"), torch.ones(2, device="vk"))
    for table in tables:
        with raises():
            table.cpu()
        assert table.tolist() == [0, 1, 0]


def test_an_output_can_be_used_again(other):
    table, out = torch.arange(4.0, device="vk"), torch.empty(2, device="vk")
    with raises():
        torch.index_select(table, 0, torch.tensor([1, 99], device="vk"), out=out).cpu()
    assert torch.index_select(table, 0, torch.tensor([1, 2], device="vk"), out=out).tolist() == [1, 2]


@pytest.mark.parametrize("options", [{"foreach": False}, {"foreach": True}, {"fused": True}], ids=str)
def test_training_goes_on_after_a_bad_batch(other, options):
    model = torch.nn.Sequential(torch.nn.Embedding(4, 3), torch.nn.Linear(3, 1)).to("vk")
    optimizer = torch.optim.Adam(model.parameters(), **options)

    def step(*positions):
        loss = model(torch.tensor(positions, device="vk")).square().sum()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    with raises():
        step(1, 99)
    assert step(1, 2) > step(1, 2)
    assert all(each.cpu().isfinite().all() for each in model.parameters())


@pytest.mark.parametrize("read", [lambda x: x.grad.cpu(), lambda x: torch.vk.synchronize()], ids=["read", "wait"])
def test_a_bad_index_in_a_backward_pass(other, read):
    x = torch.ones(2, device="vk", requires_grad=True)
    y = x * 2
    y.register_hook(lambda gradient: gradient * lookup(1, 99))
    y.sum().backward()
    assert other(lambda: lookup(1, 2).tolist()) == [1, 2]
    with raises():
        read(x)


def test_only_the_bad_run_of_a_replayed_graph_raises(other):
    table, positions = torch.eye(4, device="vk"), torch.zeros(2, dtype=torch.long, device="vk")
    compiled = torch.compile(lambda positions, table: F.embedding(positions, table).sum() + 1, backend="vktune")
    totals = torch.zeros(8, device="vk")
    compiled(positions, table)  # here, as PyTorch cannot compile again once the thread that first did has ended

    def run_all():
        for step in range(8):
            totals[step] = compiled(positions.fill_(99 if step == 5 else step % 4), table)

    other(run_all)
    assert torch.vk.graphs()[-1].replays >= 6
    assert totals[:5].tolist() + totals[6:].tolist() == [3] * 7
    with raises():
        totals[5].item()


def test_an_error_that_nobody_saw_is_reported_at_exit():
    script = """
import threading, torch, vktune.torch
kept = []
threading.Thread(target=lambda: kept.append(torch.ones(4, device="vk")[torch.tensor([99], device="vk")])).start()
"""
    assert "index 99 is out of bounds" in run_python("-c", script).stderr
