"""Streams and events. All streams of a device share its one queue, so work runs in the order of its calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from vktune.torch._devices import Device, index_of


class Stream(torch.Stream):
    def __new__(cls, device: Device = None, priority: int = 0, **identity: int) -> "Stream":
        given: dict[str, Any] = identity or {"device": torch.device("vk", index_of(device)), "priority": priority}
        return super().__new__(cls, **given)

    @staticmethod
    def priority_range() -> tuple[int, int]:
        """The lowest and the highest."""
        return 0, -1

    @property
    def priority(self) -> int:
        return -(self.stream_id % 2)


class _OfVk(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, torch.Event) and instance.device.type == "vk"


class Event(metaclass=_OfVk):
    """PyTorch refuses subclasses of its events, so this class makes plain ones, and knows them again."""

    def __new__(  # type: ignore[misc]
        cls, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> torch.Event:
        if interprocess:
            raise ValueError("vk events cannot be shared between processes")
        return torch.Event("vk", enable_timing=enable_timing)


def current_stream(device: Device = None) -> Stream:
    own = torch.accelerator.current_stream(index_of(device))
    return Stream(stream_id=own.stream_id, device_index=own.device_index, device_type=own.device_type)


def default_stream(device: Device = None) -> Stream:
    own = current_stream(device)
    return Stream(stream_id=0, device_index=own.device_index, device_type=own.device_type)


def set_stream(stream: torch.Stream | None) -> None:
    if stream is not None:
        torch.accelerator.set_stream(stream)


@contextmanager
def stream(stream: torch.Stream | None) -> Iterator[None]:
    """Makes a stream, and its device, the current ones within a `with` block."""
    with current_stream() if stream is None else stream:
        yield
