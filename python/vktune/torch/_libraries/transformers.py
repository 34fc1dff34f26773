"""transformers: `Trainer`, `pipeline` and offloaded caches."""

import inspect
import traceback
import warnings
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import torch

from vktune._imports import when_imported
from vktune.torch import vk
from vktune.torch._libraries import kernels
from vktune.torch._libraries.accelerate import is_on_vk, move_to_vk, name_indices
from vktune.torch._libraries.adapter import Adapter, Function
from vktune.torch._libraries.devices import is_only_accelerator, passes_for_cuda, vk_device_of

adapter = Adapter()


# Trainer's device. It is chosen twice, by `TrainingArguments` and by accelerate, and the two must agree.


@adapter.wrap("utils.import_utils", "is_torch_bf16_gpu_available")
def _is_bf16_available(original: Function) -> bool:
    return bool(original()) or (is_only_accelerator() and vk.is_bf16_supported())


@adapter.wrap("training_args", "TrainingArguments._setup_devices", uses=["_n_gpu", "distributed_state", "use_cpu"])
def _setup_devices(original: Function, self: Any) -> Any:
    device, state = original(self), self.distributed_state
    if (
        self.use_cpu
        or passes_for_cuda()
        or state is None
        or state.device.type != "vk"
        or state.distributed_type != "NO"
    ):
        return device
    self._n_gpu = 1
    return torch.device("vk", vk.current_device() if state.device.index is None else state.device.index)


@adapter.wrap("training_args", "TrainingArguments.__post_init__", uses=["tf32"])
def _allow_tf32(original: Function, self: Any) -> None:
    """transformers refuses `tf32=True` without CUDA. vk follows the same switch."""
    if self.tf32 is None or self.use_cpu or not is_only_accelerator():
        original(self)
        return
    is_allowed, self.tf32 = self.tf32, None
    original(self)
    self.tf32 = torch.backends.cuda.matmul.allow_tf32 = is_allowed


def _agree_on_device(trainer: Any, model: object) -> None:
    """A model that is on vk stays there, also beside CUDA."""
    arguments = trainer.args
    if passes_for_cuda() or arguments.distributed_state is None or arguments.device.type == "cpu":
        return
    if (device := vk_device_of(model) or arguments.device).type == "vk":
        arguments._setup_devices, arguments._n_gpu = move_to_vk(trainer.accelerator, device), 1


@adapter.wrap("trainer", "Trainer.create_accelerator_and_postprocess", uses=["accelerator", "args"])
def _create_accelerator(original: Function, self: Any) -> None:
    original(self)
    _agree_on_device(self, getattr(self, "model", None))


@adapter.wrap("trainer", "Trainer.call_model_init")
def _call_model_init(original: Function, self: Any, *arguments: Any, **options: Any) -> Any:
    model = original(self, *arguments, **options)
    _agree_on_device(self, model)
    return model


# Trainer's checkpoints


def _random_state_file(trainer: Any, checkpoint: str) -> Path:
    return Path(checkpoint, f"rng_state_vk_{trainer.args.process_index}.pth")


@adapter.wrap("trainer", "Trainer._save_rng_state")
def _save_random_state(original: Function, self: Any, output_dir: str) -> None:
    original(self, output_dir)
    if self.args.device.type == "vk":
        torch.save(vk.get_rng_state(self.args.device), _random_state_file(self, output_dir))


@adapter.wrap("trainer", "Trainer._load_rng_state")
def _load_random_state(original: Function, self: Any, checkpoint: str | None) -> None:
    original(self, checkpoint)
    if checkpoint is None or self.args.device.type != "vk":
        return
    if (file := _random_state_file(self, checkpoint)).is_file():
        vk.set_rng_state(torch.load(file, weights_only=True), self.args.device)
    else:
        warnings.warn(f"There is no {file}, so dropout will not draw as it would in an unbroken run", stacklevel=1)


# Trainer's memory metrics. The tracker asks a GPU of its own list only while its attribute `torch` is set.


def _tracks_vk(tracker: Any) -> bool:
    return not tracker.skip_memory_metrics and is_on_vk()


@adapter.wrap("trainer_utils", "TrainerMemoryTracker.derive_stage", uses=["stages"])
def _derive_stage(original: Function, self: Any) -> Any:
    """The original looks a fixed number of frames up, where it would now find a wrapper."""
    callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(inspect.currentframe()))
    return next((self.stages[name] for name in callers if name in self.stages), None) or original(self)


@adapter.wrap("trainer_utils", "TrainerMemoryTracker.start", uses=["cur_stage", "gpu_mem_used_at_start", "torch"])
def _start_tracking(original: Function, self: Any) -> None:
    if self.skip_memory_metrics or not _tracks_vk(self):
        original(self)
        return
    self.torch, self.gpu = None, getattr(self, "gpu", {})
    original(self)
    if self.cur_stage == self.derive_stage():
        vk.reset_peak_memory_stats()
        self.gpu_mem_used_at_start = vk.memory_allocated()


@adapter.wrap("trainer_utils", "TrainerMemoryTracker.stop", uses=["cur_stage", "gpu", "torch"])
def _stop_tracking(original: Function, self: Any, stage: str) -> None:
    if self.cur_stage != stage or not _tracks_vk(self):
        original(self, stage)
        return
    self.torch = None
    original(self, stage)
    self.torch = torch
    begin, end = self.gpu_mem_used_at_start, vk.memory_allocated()
    self.gpu[stage] = {"begin": begin, "end": end, "alloc": end - begin, "peaked": vk.max_memory_allocated() - end}


# Inference


@adapter.extend("integrations.hub_kernels", ["is_kernels_available"])
def _adapt_kernels(hub_kernels: Any) -> None:
    """From here, because many programs have a module of their own that is named kernels."""
    if hub_kernels.is_kernels_available():
        when_imported("kernels", kernels.adapter.apply)


@adapter.wrap("integrations.accelerate", "_get_device_map")
def _get_device_map(original: Function, *arguments: Any, **options: Any) -> Any:
    return name_indices(original(*arguments, **options))


_has_device_map = ContextVar("has_device_map", default=False)


@adapter.wrap("pipelines", "pipeline", uses=["device_map", "model_kwargs"])
def _load_pipeline(original: Function, *arguments: Any, **options: Any) -> Any:
    """A map of one device, such as "cpu", leaves no mark on the model, which must still stay where it was put."""
    given = inspect.signature(original).bind(*arguments, **options).arguments
    device_map = (given.get("model_kwargs") or {}).get("device_map", given.get("device_map"))
    outer = _has_device_map.set(device_map is not None)
    try:
        return original(*arguments, **options)
    finally:
        _has_device_map.reset(outer)


@adapter.wrap("pipelines.base", "Pipeline.__init__", uses=["device"])
def _make_pipeline(original: Function, self: Any, model: Any, *arguments: Any, **options: Any) -> None:
    call = inspect.signature(original).bind(self, model, *arguments, **options)
    device, held = call.arguments.get("device"), vk_device_of(model)
    if getattr(model, "hf_device_map", None) is not None:
        # Such a model takes no `device`, and stays where it is. The map's indices would be read as CUDA's or the CPU.
        original(*call.args, **call.kwargs)
        if held is not None and isinstance(next(iter(model.hf_device_map.values())), int):
            self.device = held
        return
    is_index = isinstance(device, int) and device >= 0
    if device is None and held is not None:
        call.arguments["device"] = held
    elif (not _has_device_map.get() if device is None else is_index) and is_only_accelerator():
        call.arguments["device"] = torch.device("vk", device or 0)
    original(*call.args, **call.kwargs)


@adapter.wrap("cache_utils", "Cache.update", uses=["offloading", "offload", "prefetch", "only_non_sliding"])
def _update_cache(
    original: Function, self: Any, key_states: Any, value_states: Any, layer_idx: int, *arguments: Any, **options: Any
) -> Any:
    """An offloading cache waits for CUDA's streams by name. vk's streams share a queue, and so need no wait."""
    if not self.offloading:
        return original(self, key_states, value_states, layer_idx, *arguments, **options)
    if key_states.device.type != "vk":
        if key_states.is_cuda and self.prefetch_stream.device.type == "vk":  # `torch.Stream()` is the accelerator's
            self.prefetch_stream = torch.Stream(key_states.device)
        return original(self, key_states, value_states, layer_idx, *arguments, **options)
    is_new_layer = layer_idx >= len(self.layers)  # the original adds it, and only then can it be looked past
    if not is_new_layer:
        self.prefetch(layer_idx + 1, self.only_non_sliding)
    self.offloading = False
    try:
        states = original(self, key_states, value_states, layer_idx, *arguments, **options)
    finally:
        self.offloading = True
    if is_new_layer:
        self.prefetch(layer_idx + 1, self.only_non_sliding)
    self.offload(layer_idx, self.only_non_sliding)
    return states
