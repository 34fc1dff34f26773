"""Trains on "vk" with DistributedDataParallel, and checks that one process on the joined batch gets the same weights.

Usage: torchrun --standalone --nproc-per-node 2 train_distributed.py
"""

import copy
import itertools

import torch
import torch.distributed as dist
from torch import nn

from vktune.torch import vk

ROWS_PER_RANK = 16


def train(model: nn.Module, inputs: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for _ in range(10):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()


def count_equal_devices() -> int:
    """The best GPUs come first. A slower one, or a CPU driver such as lavapipe, would hold back every rank."""
    names = [vk.get_device_name(index) for index in range(vk.device_count())]
    return len(list(itertools.takewhile(names[0].__eq__, names)))


def main() -> None:
    dist.init_process_group("gloo")
    rank, ranks = dist.get_rank(), dist.get_world_size()
    vk.set_device(dist.get_node_local_rank() % count_equal_devices())

    torch.manual_seed(0)
    inputs = torch.randn(ranks, ROWS_PER_RANK, 20).to("vk")
    labels = torch.randint(4, (ranks, ROWS_PER_RANK)).to("vk")
    model = nn.Sequential(nn.Linear(20, 32), nn.Tanh(), nn.Linear(32, 4)).to("vk")
    alone = copy.deepcopy(model)

    train(nn.parallel.DistributedDataParallel(model), inputs[rank], labels[rank])
    train(alone, inputs.flatten(0, 1), labels.flatten())
    torch.testing.assert_close(model.state_dict(), alone.state_dict())
    print(f"Rank {rank} of {ranks} has the same weights as one process on the joined batch.")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
