"""safetensors refuses devices that it does not know. So a file is opened for the CPU, and each tensor is moved."""

from typing import Any, ClassVar

import torch

from vktune.torch._libraries.adapter import Adapter, replace_everywhere
from vktune.torch._libraries.devices import is_only_accelerator, names_vk

adapter = Adapter()


class _Moved:
    """Stands for an object of safetensors, and passes on what it does not define."""

    def __init__(self, source: Any, device: torch.device) -> None:
        self._source, self._device = source, device

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_source"), name)


class _Slice(_Moved):
    def __getitem__(self, index: Any) -> Any:
        return self._source[index].to(self._device)


class _File(_Moved):
    def __enter__(self) -> "_File":
        self._source.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._source.__exit__(*error)

    def get_tensor(self, name: str) -> Any:
        return self._source.get_tensor(name).to(self._device)

    def get_tensors(self) -> dict[str, Any]:
        """One at a time, so the host never holds them all."""
        return {name: self.get_tensor(name) for name in self._source.offset_keys()}

    def get_slice(self, name: str) -> _Slice:
        return _Slice(self._source.get_slice(name), self._device)


class _OfOpenFiles(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, _File | safe_open.original)


class safe_open(metaclass=_OfOpenFiles):
    """For any other device, it returns the original's object. That class is written in Rust, and cannot be derived."""

    original: ClassVar[type]

    def __new__(cls, filename: Any, framework: str, device: Any = "cpu", *arguments: Any, **options: Any) -> Any:
        # To safetensors, a bare index means CUDA.
        is_vk = names_vk(device) or (isinstance(device, int) and device >= 0 and is_only_accelerator())
        if not is_vk or framework not in ("pt", "torch", "pytorch"):
            return cls.original(filename, framework, device, *arguments, **options)
        return _File(cls.original(filename, framework, "cpu", *arguments, **options), torch.device(device))


@adapter.extend(
    "",
    ["safe_open(filename, framework, device)", "safe_open.get_tensor", "safe_open.get_slice", "safe_open.offset_keys"],
)
def _open_for_vk(safetensors: Any) -> None:
    """`load_file` and `load_model` go through `safe_open`."""
    safe_open.original = safetensors.safe_open
    safe_open.__doc__ = safe_open.original.__doc__
    replace_everywhere(safe_open.original, safe_open)
