"""Tensors whose memory is used elsewhere: through DLPack, or in another process."""

import os
from multiprocessing.reduction import ForkingPickler

import pytest
import torch
import torch.multiprocessing as multiprocessing

import vktune.torch  # noqa: F401  the child imports this file


def test_dlpack_gives_a_view():
    x = torch.arange(6.0, device="vk").view(2, 3)
    view = torch.from_dlpack(x.T[1:])
    assert (view.device, view.stride()) == (x.device, (1, 3))
    view.neg_()
    assert x.tolist() == [[0, -1, -2], [3, -4, -5]]
    assert torch.from_dlpack(x, device="cpu").tolist() == x.tolist()
    assert torch.from_dlpack(torch.ones(2), device="vk").tolist() == [1, 1]


def serve(weight, inbox, outbox):
    weight.detach().add_(1)
    whole, part, empty, plain = inbox.get(timeout=120)
    part.mul_(10)
    outbox.put((whole, whole.sum(), str(empty.device), plain.is_shared()))
    inbox.get(timeout=120)


def test_processes_share_the_tensors_that_they_send():
    context = multiprocessing.get_context("spawn")
    inbox, outbox = context.Queue(), context.Queue()
    weight, whole = torch.nn.Parameter(torch.ones(2, device="vk")), torch.arange(4.0, device="vk")
    child = context.Process(target=serve, args=(weight, inbox, outbox), daemon=True)
    child.start()
    inbox.put((whole, whole[2:], whole.new_empty(0), torch.ones(1)))
    returned, total, *others = outbox.get(timeout=120)
    inbox.put(None)
    child.join()
    assert child.exitcode == 0
    assert returned.data_ptr() == whole.data_ptr()
    assert (whole.tolist(), weight.tolist(), total.item()) == ([0, 1, 20, 30], [2, 2], 51)
    assert others == ["vk:0", True]


@pytest.mark.parametrize("keeps_original", [True, False])
def test_sent_tensors_leave_no_memory_or_descriptors_behind(keeps_original):
    def send(value):
        x = torch.full((2**16,), value, device="vk")
        message = ForkingPickler.dumps(x)
        if not keeps_original:
            del x
        assert ForkingPickler.loads(message)[-1].item() == value
        return torch.vk.memory_reserved(), len(os.listdir("/proc/self/fd"))

    (memory, descriptors), *_, (later_memory, later_descriptors) = [send(value) for value in range(40)][4:]
    assert later_memory - memory < 2**21
    assert later_descriptors - descriptors < 8


def test_a_storage_that_has_grown_is_shared_anew():
    x = torch.ones(4, device="vk")
    old = ForkingPickler.dumps(x)
    x.resize_(1000).fill_(2)
    assert ForkingPickler.loads(ForkingPickler.dumps(x)).sum().item() == 2000
    assert ForkingPickler.loads(old).tolist() == [1] * 4


def test_a_tensor_does_not_move_away_from_a_graph():
    early, late, graph = torch.ones(4, device="vk"), torch.ones(4, device="vk"), torch.vk.Graph()
    ForkingPickler.loads(ForkingPickler.dumps(early))
    with torch.vk.graph(graph):
        early.add_(late)
    with pytest.raises(RuntimeError, match="Send it before the capture"):
        ForkingPickler.dumps(late)
    graph.replay()
    assert ForkingPickler.loads(ForkingPickler.dumps(early)).tolist() == [2] * 4
    graph.reset()
    assert ForkingPickler.loads(ForkingPickler.dumps(late)).tolist() == [1] * 4
