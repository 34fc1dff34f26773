"""What each of two ranks runs for test_distributed.py. Gloo on CPU tensors, or one process, is the reference."""

import copy
import itertools
import time
import warnings
from contextlib import nullcontext
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from helpers import on_cpu
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close

import vktune.torch  # noqa: F401

PATIENCE = timedelta(seconds=120)
OPS = dist.ReduceOp


def collectives(rank):
    """Each takes three 4 x 3 tensors, and its options."""
    reductions = (OPS.SUM, OPS.AVG, OPS.PRODUCT, OPS.MIN, OPS.MAX, OPS.BAND, OPS.BOR, OPS.BXOR)
    return {f"all_reduce {op}": lambda a, b, c, op=op, **k: dist.all_reduce(a, op, **k) for op in reductions} | {
        "broadcast": lambda a, b, c, **k: dist.broadcast(a, 1, **k),
        "reduce": lambda a, b, c, **k: dist.reduce(a, 1, **k),
        "all_gather": lambda a, b, c, **k: dist.all_gather([b, c], a, **k),
        "all_gather_into_tensor": lambda a, b, c, **k: dist.all_gather_into_tensor(b, a[2:], **k),
        "all_gather_into_tensor in place": lambda a, b, c, **k: dist.all_gather_into_tensor(a, a.chunk(2)[rank], **k),
        "reduce_scatter": lambda a, b, c, **k: dist.reduce_scatter(a, [b, c], **k),
        "reduce_scatter_tensor": lambda a, b, c, **k: dist.reduce_scatter_tensor(b[2:], a, **k),
        "gather": lambda a, b, c, **k: dist.gather(a, [b, c] if rank == 1 else None, 1, **k),
        "scatter": lambda a, b, c, **k: dist.scatter(a, [b, c] if rank == 1 else None, 1, **k),
        "all_to_all_single": lambda a, b, c, **k: dist.all_to_all_single(b, a, **k),
        "uneven all_to_all_single": lambda a, b, c, **k: dist.all_to_all_single(
            b, a, *[[1, 3] if rank == 0 else [3, 1]] * 2, **k
        ),
        "send": lambda a, b, c, async_op, group: [[dist.send, dist.recv], [dist.isend, dist.irecv]][async_op][rank](
            a, 1 - rank, group
        ),
        "a scalar": lambda a, b, c, **k: dist.all_reduce(a[1, 1], **k),
        "no elements": lambda a, b, c, **k: dist.all_reduce(a[:0], **k),
    }


def check_collectives(rank, group):
    for (name, call), async_op, is_strided in itertools.product(collectives(rank).items(), *[(False, True)] * 2):
        torch.manual_seed(rank)
        expected = torch.randint(1, 100, (3, 4, 3), dtype=torch.float32 if "AVG" in name else torch.int64)
        actual = expected.to("vk")
        if is_strided:  # and differently so on each rank
            actual = actual.new_empty(3, 3, 4 + 4 * rank).mT[:, :: 1 + rank].copy_(actual)
        for tensors in (expected, actual):
            work = call(*tensors, async_op=async_op, group=group)
            if async_op:
                assert work.wait()
        assert_close(actual.cpu(), expected, msg=f"{name}, {async_op=}, {is_strided=}")


def check_joined_tensors(rank):
    """NCCL takes them in any shape that has the right number of elements."""
    both = torch.arange(12.0).view(2, 2, 3)
    for shape in ((12,), (2, 2, 3), (4, 3), (2, 6)):
        joined, own = torch.empty(shape, device="vk"), torch.empty(2, 3, device="vk")
        dist.all_gather_into_tensor(joined, both[rank].to("vk"))
        dist.reduce_scatter_tensor(own, joined)
        assert_close((joined.cpu(), own.cpu()), (both.view(shape), 2 * both[rank]))
    with pytest.raises((RuntimeError, ValueError), match="size"):
        dist.all_gather_into_tensor(own.new_empty(11), own)


def check_handles(rank):
    def ones():
        return torch.ones(5, dtype=torch.bfloat16, device="vk")

    chained = dist.all_reduce(ones(), async_op=True).get_future().then(lambda done: done.value()[0] * 3)
    assert chained.wait().equal(ones() * 6)

    polled, dropped = ones(), ones()
    work = dist.all_reduce(polled, async_op=True)
    while not work.is_completed():
        time.sleep(0.001)
    assert polled.equal(ones() * 2)
    polled.zero_()
    assert work.wait() and not polled.any(), "a result arrives only once"
    dist.all_reduce(dropped, async_op=True)
    dist.barrier(device_ids=[0])
    assert dropped.equal(ones() * 2)

    mine, theirs = ones() * rank, ones() * 7
    pair = [dist.P2POp(dist.isend, mine, 1 - rank), dist.P2POp(dist.irecv, theirs, 1 - rank)]
    assert all(each.wait() for each in dist.batch_isend_irecv(pair))
    assert theirs.equal(1 - mine)
    assert dist.send(mine, 0) is None if rank == 1 else dist.recv(mine) == 1
    assert mine.equal(ones())

    with torch.inference_mode():
        frozen = ones()
    for tensor in (frozen, nn.Parameter(ones())):
        dist.all_reduce(tensor, async_op=True).wait()
        assert tensor.equal(ones() * 2)


def check_errors():
    x = torch.ones(3, device="vk")
    with pytest.raises((RuntimeError, ValueError), match="invalid tensor size"):
        dist.all_gather([x.new_empty(2), x.new_empty(2)], x)
    failing = dist.all_reduce(x, OPS.BAND, async_op=True)
    for wait in (failing.wait, failing.get_future().wait):
        with pytest.raises((RuntimeError, ValueError), match="non-integral"):
            wait()
    assert x.tolist() == [1, 1, 1]


def check_objects(rank):
    gathered, told, given = [None, None], [{"from": rank}], [None]
    dist.all_gather_object(gathered, "x" * rank)
    dist.broadcast_object_list(told, 1, device=torch.device("vk"))
    dist.scatter_object_list(given, ["first", "second"], 0)
    assert (gathered, told, given) == (["", "x"], [{"from": 1}], [["first", "second"][rank]])
    dist.gather_object(rank, gathered if rank == 0 else None, 0)
    (dist.send_object_list if rank == 0 else dist.recv_object_list)(gathered, 1 - rank)
    assert gathered == [0, 1]


class Branching(nn.Module):
    """A rank uses only the head of its number. The third has no gradient anywhere."""

    def __init__(self, norm):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(4, 4), norm, nn.Tanh())
        self.heads = nn.ModuleList(nn.Linear(4, 1) for _ in range(3))

    def forward(self, x, *ranks):
        parts = self.trunk(x).chunk(len(ranks))
        return sum(self.heads[rank](part).square().mean() for rank, part in zip(ranks, parts, strict=True)) / len(ranks)


def train(model, batches, *ranks):
    """Each step adds up the gradients of two batches."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for first, second in batches:
        optimizer.zero_grad()
        with getattr(model, "no_sync", nullcontext)():
            model(first, *ranks).backward()
        model(second, *ranks).backward()
        optimizer.step()


def check_training(rank, norm, hook=None, **options):
    torch.manual_seed(0)
    batches, alone = torch.randn(3, 2, 12, 3, 4), Branching(norm)
    model = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(alone)).to("vk")
    if rank == 1:
        nn.init.zeros_(model.trunk[0].weight)
    wrapped = DistributedDataParallel(model, find_unused_parameters=True, bucket_cap_mb=1e-5, **options)
    if hook:
        wrapped.register_comm_hook(None, hook)
    train(wrapped, batches.chunk(2, dim=2)[rank].to("cpu" if "device_ids" in options else "vk"), rank)
    train(alone, batches, 0, 1)
    assert_close(on_cpu(model.state_dict()), alone.state_dict())
    assert model.heads[2].weight.grad is None


def check_buffers(rank):
    """Every forward pass starts from the first rank's."""
    torch.manual_seed(0)
    batches, alone = torch.randn(3, 2, 6, 4), nn.BatchNorm1d(4)
    model = DistributedDataParallel(copy.deepcopy(alone).to("vk"))
    for batch in batches:
        model(batch[rank].to("vk")).sum().backward()
        alone(batch[0])
    model.eval()(batches[0, 0].to("vk"))
    assert_close(on_cpu(list(model.buffers())), list(alone.buffers()))


def check_uneven_batch_norm(rank):
    for rows, dtype, affine in ((0, torch.float32, False), (1, torch.float64, True), (2, torch.float16, True)):
        torch.manual_seed(0)
        images, seed = ((torch.randn(5, 3, 2, 2) + mean).to(dtype).double() for mean in (3, 0))
        own = slice(0, rows) if rank == 0 else slice(rows, None)
        alone = nn.BatchNorm2d(3, affine=affine).double()
        norm = nn.SyncBatchNorm(3, affine=affine).to("vk", torch.promote_types(dtype, torch.float32))
        x = images[own].to("vk", dtype, memory_format=torch.channels_last).requires_grad_()
        y, expected = norm(x), alone(images.requires_grad_())
        y.backward(seed[own].to(y))
        expected.backward(seed)
        assert_close(y.cpu(), expected[own].to(dtype))
        assert_close(norm.running_var.cpu(), alone.running_var.to(norm.running_var.dtype))
        if len(x) > 0:
            assert_close(x.grad.cpu(), images.grad[own].to(dtype))


def main():
    dist.init_process_group(timeout=PATIENCE)
    rank = dist.get_rank()
    check_collectives(rank, dist.new_group(backend="gloo", timeout=PATIENCE))
    check_joined_tensors(rank)
    check_handles(rank)
    check_errors()
    check_objects(rank)
    check_training(rank, nn.Identity(), device_ids=[0], gradient_as_bucket_view=True)
    check_training(rank, nn.Identity(), allreduce_hook)
    check_training(rank, nn.BatchNorm1d(3))
    check_buffers(rank)
    check_uneven_batch_norm(rank)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "barrier")  # which asks for a device, as it does for CUDA
        dist.barrier()
    dist.destroy_process_group()
    print(f"rank {rank} passed")


if __name__ == "__main__":
    main()
