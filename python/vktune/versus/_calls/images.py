"""Windows, samples and regions of images."""

import functools
import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from vktune.versus._calls.parts import Call, Problem, Uncaptured, aten, below, gradient, uniform

Layer = Callable[[Tensor], Tensor]

PADDINGS = ("constant", "reflect", "replicate", "circular")
# With the value of an axis that changes nothing.
WINDOW_LISTS = {"input": 1, "output": 1, "kernel": 1, "stride": 1, "padding": 0, "dilation": 1}
REGION_POOLS = {
    ("interpolated", False): "roi_align",
    ("interpolated", True): "ps_roi_align",
    ("maximum", False): "roi_pool",
    ("average", True): "ps_roi_pool",
}


def _images(problem: Problem, dtype: torch.dtype, channels: int, sizes: list[int]) -> Tensor:
    batch = problem["batch"]
    if problem.get("layout") == "channels_last" or problem.get("channels_last"):
        return uniform([batch, *sizes, channels], dtype).movedim(-1, 1)
    return uniform([batch, channels, *sizes], dtype)


def _pass_of(problem: Problem, layer: Layer, x: Tensor) -> Call:
    return gradient(layer(x.requires_grad_()), x) if problem["pass"] == "backward" else lambda: layer(x)


def _sliding(problem: Problem, lists: dict[str, list[int]]) -> Layer:
    kind, rank = problem["kind"], len(lists["input"])
    kernel, stride, padding, dilation = (tuple(lists[key]) for key in ("kernel", "stride", "padding", "dilation"))
    axes = zip(lists["input"], kernel, stride, padding, dilation, strict=True)
    whole = [(size + 2 * margin - gap * (taps - 1) - 1) // step + 1 for size, taps, step, margin, gap in axes]
    rounds_up = whole != lists["output"]
    if kind == "unfold":
        if rank > 2 or rounds_up:
            raise ValueError("PyTorch unfolds only the whole windows of an image")
        return lambda x: F.unfold(x, kernel, dilation, padding, stride)
    if kind == "max":
        pool = getattr(F, f"max_pool{rank}d")
        return functools.partial(
            pool, kernel_size=kernel, stride=stride, padding=padding, dilation=dilation, ceil_mode=rounds_up
        )
    counting = {"ceil_mode": rounds_up, "count_include_pad": bool(problem["counts_padding"])}
    return functools.partial(
        getattr(F, f"avg_pool{rank}d"), kernel_size=kernel, stride=stride, padding=padding, **counting
    )


def _window_layer(problem: Problem, lists: dict[str, list[int]], dtype: torch.dtype) -> Layer:
    kind, sizes, rank = problem["kind"], lists["output"], len(lists["input"])
    if kind in ("max", "average", "unfold"):
        return _sliding(problem, lists)
    if kind in PADDINGS:
        axes = reversed(list(zip(lists["input"], sizes, lists["padding"], strict=True)))
        amounts = [each for size, padded, before in axes for each in (before, padded - size - before)]
        return lambda x: F.pad(x, amounts, kind)
    if kind == "fractional_max":
        samples = torch.rand(problem["batch"], problem["channels"], rank, dtype=dtype)
        return lambda x: getattr(aten, f"fractional_max_pool{rank}d")(x, lists["kernel"], sizes, samples)[0]
    if kind == "adaptive_max":
        return functools.partial(getattr(F, f"adaptive_max_pool{rank}d"), output_size=sizes)
    if kind in ("area", "nearest", "nearest_exact"):
        return lambda x: F.interpolate(x, sizes, mode=kind.replace("_", "-"))
    mode = ("bi" if rank == 2 else "tri") + kind.removesuffix("_aligned")
    options = {"align_corners": kind.endswith("_aligned"), "antialias": bool(problem["antialias"])}
    return lambda x: F.interpolate(x, sizes, mode=mode, **options)


def window(problem: Problem, dtype: torch.dtype) -> Call:
    """A signal is an image of one row, as in most of PyTorch's kernels."""
    rank = len(problem["input"])
    lists = {key: [plain] * (rank == 1) + problem[key] for key, plain in WINDOW_LISTS.items()}
    x, layer = _images(problem, dtype, problem["channels"], lists["input"]), _window_layer(problem, lists, dtype)
    if problem["kind"] != "unfold" and list(layer(x).shape[2:]) != lists["output"]:
        raise ValueError("PyTorch's windows give another size")
    return _pass_of(problem, layer, x)


def sample(problem: Problem, dtype: torch.dtype) -> Call:
    if problem["kernel"]:
        raise ValueError("torchvision deforms patches only within a convolution")
    x, rank = _images(problem, dtype, problem["channels"], problem["input"]), len(problem["input"])
    grid = uniform([len(x), *problem["output"], rank], dtype)
    interpolation = ("linear", "nearest", "cubic").index(problem["interpolation"])
    padding = ("zeros", "border", "reflection").index(problem["padding"])
    arguments = (x, grid, interpolation, padding, bool(problem["aligned"]))
    if problem["pass"] == "forward":
        return lambda: getattr(aten, f"grid_sampler_{rank}d")(*arguments)
    grad_output = uniform([*x.shape[:2], *problem["output"]], dtype)
    backward, of_image = getattr(aten, f"grid_sampler_{rank}d_backward"), problem["pass"] == "backward_image"
    return lambda: backward(grad_output, *arguments, [of_image, not of_image])[not of_image]


def region(problem: Problem, dtype: torch.dtype) -> Call:
    """With regions of up to 32 pixels on a side, as the tuner's have."""
    import torchvision

    name = REGION_POOLS.get((problem["pooling"], bool(problem["sensitive"])))
    if name is None:
        raise ValueError("torchvision has no such pooling")
    channels = problem["channels"] * (math.prod(problem["bins"]) if problem["sensitive"] else 1)
    x, count, side = _images(problem, dtype, channels, problem["input"]), problem["regions"], min(problem["input"])
    starts, sizes = torch.rand(count, 2) * side, torch.rand(count, 2) * min(side, 32)
    boxes = torch.cat([below(len(x), [count, 1]), starts - sizes / 2, starts + sizes / 2], 1).to(dtype)
    options = {"sampling_ratio": problem["samples"]} if name.endswith("align") else {}
    options |= {"aligned": bool(problem["aligned"])} if name == "roi_align" else {}
    pool = functools.partial(getattr(torchvision.ops, name), boxes=boxes, output_size=problem["bins"], **options)
    return _pass_of(problem, pool, x)


def suppress(problem: Problem, dtype: torch.dtype) -> Call:
    """The boxes are as crowded as the tuner's. torchvision also sorts them."""
    import torchvision

    count = problem["boxes"]
    starts = below(min(int(8 * math.sqrt(count)), 32768), [count, 2])
    boxes, scores = torch.cat([starts, starts + 16 + below(33, [count, 2])], 1).to(dtype), uniform([count], dtype)
    return Uncaptured(lambda: torchvision.ops.nms(boxes, scores, 0.5))
