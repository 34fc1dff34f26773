"""The default generators, one for each device."""

from collections.abc import Iterable
from typing import cast

import torch

from vktune.torch._devices import Device, device_count, index_of


def default_generator(device: Device = None) -> torch.Generator:
    return cast(torch.Generator, torch.ops.vktune.default_generator(index_of(device)))


def manual_seed(seed: int) -> None:
    default_generator().manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    signed = (int(seed) + 2**63) % 2**64 - 2**63
    torch.ops.vktune.seed_all(signed)


def seed() -> None:
    default_generator().seed()


def seed_all() -> None:
    manual_seed_all(torch.Generator().seed())


def initial_seed() -> int:
    return default_generator().initial_seed()


def get_rng_state(device: Device = None) -> torch.Tensor:
    return default_generator(device).get_state()


def set_rng_state(new_state: torch.Tensor, device: Device = None) -> None:
    default_generator(device).set_state(new_state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)
