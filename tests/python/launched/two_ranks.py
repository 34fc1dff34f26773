"""One of two ranks, with a CUDA device each. Its arguments are a file to meet at, and a program to run afterwards."""

import copy
import os
import runpy
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.testing import assert_close


def make_problem():
    torch.manual_seed(0)
    model, batch = nn.Linear(4, 2), torch.randn(4, 4)
    alone = copy.deepcopy(model)
    alone(batch).square().mean().backward()
    return model, batch, alone.weight.grad


def check_process_groups(rank, meeting):
    torch.cuda.set_device(rank)
    options = dist.ProcessGroupNCCL.Options() if hasattr(dist, "ProcessGroupNCCL") else None
    assert dist.is_nccl_available() and dist.is_backend_available("nccl")
    dist.init_process_group(
        "nccl", f"file://{meeting}", rank=rank, world_size=2, device_id=torch.device("cuda", rank), pg_options=options
    )
    model, batch, expected = make_problem()
    parallel = nn.parallel.DistributedDataParallel(model.cuda(), device_ids=[rank], output_device=rank)
    parallel(batch.chunk(2)[rank]).square().mean().backward()
    assert str(model.weight.grad.device) == f"cuda:{rank}"
    assert_close(model.weight.grad.cpu(), expected)

    groups = [None, dist.new_group(backend="cpu:gloo,cuda:nccl"), init_device_mesh("cuda", (2,)).get_group()]
    for group in groups:
        own, both, half = torch.full((2,), rank + 1.0).cuda(), torch.empty(2, 2).cuda(), torch.empty(2).cuda()
        dist.all_gather_into_tensor(both, own, group)
        dist.reduce_scatter_tensor(half, both, group=group)
        dist.all_reduce(own, dist.ReduceOp.AVG, group)
        assert (both.tolist(), half.tolist(), own.tolist()) == ([[1, 1], [2, 2]], [2 * rank + 2] * 2, [1.5, 1.5])
    dist.all_to_all_single(half, both[:, 0] + rank)
    assert half.tolist() == [rank + 1, rank + 2]
    dist.barrier(device_ids=[rank])
    dist.destroy_process_group()
    print("passed", flush=True)


def check_data_parallel():
    model, batch, expected = make_problem()
    for devices in (None, [0]):
        model.zero_grad()
        nn.DataParallel(model.cuda(0), devices)(batch).square().mean().backward()
        assert_close(model.weight.grad.cpu(), expected)


if __name__ == "__main__":
    _, meeting, *sys.argv = sys.argv
    rank = int(os.environ["LOCAL_RANK"])
    if rank == 0:
        check_data_parallel()
    check_process_groups(rank, meeting)
    runpy.run_path(sys.argv[0], run_name="__main__")
