"""Code that only CUDA can run gets an error that says so."""

import functools
import importlib.util
import logging
import os
import re
import sys
from importlib.machinery import ModuleSpec
from types import TracebackType
from typing import Any, NoReturn

from vktune._imports import when_imported

_PACKAGES = {
    "apex",
    "causal_conv1d",
    "cupy",
    "cupyx",
    "deep_gemm",
    "flash_attn",
    "flash_attn_3",
    "flash_attn_interface",
    "flashinfer",
    "liger_kernel",
    "mamba_ssm",
    "pycuda",
    "sageattention",
    "tensorrt",
    "transformer_engine",
    "triton",
    "xformers",
}

_FROM_COMPILED_CUDA = re.compile(r"(?i)be (a |on )?CUDA|is_cuda\(\)|CUDA error|no NVIDIA driver|No CUDA GPUs")


def needs_cuda(what: str) -> str:
    return f"{what} needs a real CUDA device, and vktune.run runs this program on Vulkan"


class _Absent:
    """The packages are missing whether installed or not, so that a program takes the path that it has for that."""

    def find_spec(self, name: str, *_: object) -> None:
        if name in _PACKAGES:
            raise ModuleNotFoundError(f"No module named {name!r}: {needs_cuda('it')}", name=name)


def _hide_packages() -> None:
    sys.meta_path.insert(0, _Absent())
    usual = importlib.util.find_spec

    @functools.wraps(usual)
    def find_spec(name: str, package: str | None = None) -> ModuleSpec | None:
        return None if name in _PACKAGES else usual(name, package)

    importlib.util.find_spec = find_spec
    logging.getLogger("torch.utils.flop_counter").addFilter(lambda record: "triton not found" not in str(record.msg))


def _refuse_extensions(cpp_extension: Any) -> None:
    def refuse(name: str, *_: object, **__: object) -> NoReturn:
        raise NotImplementedError(needs_cuda(f"The CUDA extension {name!r}"))

    def unless_cuda(usual: Any, has_cuda: Any) -> Any:
        @functools.wraps(usual)
        def load(name: str, *arguments: Any, **options: Any) -> Any:
            if options.get("with_cuda") or has_cuda(*arguments, **options):
                refuse(name)
            return usual(name, *arguments, **options)

        return load

    def has_files(sources: Any, *_: object, **__: object) -> bool:
        return any(map(cpp_extension._is_cuda_file, [sources] if isinstance(sources, str) else sources))

    def has_text(cpp_sources: object, cuda_sources: object = None, *_: object, **__: object) -> bool:
        return bool(cuda_sources)

    cpp_extension.load = unless_cuda(cpp_extension.load, has_files)
    cpp_extension.load_inline = unless_cuda(cpp_extension.load_inline, has_text)
    cpp_extension.CUDAExtension = refuse


def _explain_compiled_code() -> None:
    """An extension that was built earlier cannot be told from others until it meets a tensor."""
    usual = sys.excepthook

    def explain(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        usual(kind, error, traceback)
        if isinstance(error, RuntimeError) and _FROM_COMPILED_CUDA.search(str(error)):
            print(f"vktune.run: {needs_cuda('compiled CUDA code, such as an extension,')}", file=sys.stderr)

    sys.excepthook = explain


def refuse_cuda_code() -> None:
    _hide_packages()
    os.environ.setdefault("USE_HUB_KERNELS", "NO")  # or transformers would download CUDA kernels for its layers
    when_imported("torch.utils.cpp_extension", _refuse_extensions)
    _explain_compiled_code()
