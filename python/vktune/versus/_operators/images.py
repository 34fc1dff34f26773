"""Rows for windows, resampling and detection. A size names its layout by where the channels are: first or last."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from vktune.versus._operators.rows import Inputs, Row, Size, call

LINES = (("first", 32, 256, 2000), ("first", 4, 64, 48000))
PLANES = (("first", 32, 64, 112, 112), ("last", 32, 192, 57, 57), ("first", 2, 3, 720, 1280))
VOLUMES = (("first", 2, 32, 64, 64, 64), ("last", 4, 64, 16, 28, 28))
IMAGES = {1: LINES, 2: PLANES, 3: VOLUMES}


def _on_images(name: str, axes: int, function: Callable[..., Any], *more: Any, **options: Any) -> Row:
    return Row(name, lambda t, *size: call(function, t.image(*size), *more), *IMAGES[axes], **options)


def _fractional(axes: int) -> Callable[..., Any]:
    pool = getattr(functional, f"fractional_max_pool{axes}d")
    return lambda t, *s: call(
        pool, t.image(*s), 2, output_ratio=[0.7] * axes, _random_samples=t.fixed(*s[1:3], axes, low=0, high=0.9)
    )


def _unpool(axes: int) -> Callable[..., Any]:
    def make(t: Inputs, *size: Any) -> Callable[[], Any]:
        pooled, places = getattr(functional, f"max_pool{axes}d")(t.image(*size).detach(), 2, return_indices=True)
        return call(getattr(functional, f"max_unpool{axes}d"), t.leaf(pooled), places, 2, output_size=size[3:])

    return make


def _pooling(axes: int) -> list[Row]:
    def pool(name: str, *more: Any, suffix: str = "", **options: Any) -> Row:
        return _on_images(f"{name}{axes}d{suffix}", axes, getattr(functional, f"{name}{axes}d"), *more, **options)

    return [
        pool("max_pool", 3, 2, 1, serves=f"max_pool{axes}d_with_indices"),
        pool("avg_pool", 2),
        pool("avg_pool", 3, 1, 1, suffix=", overlapping"),
        pool("adaptive_avg_pool", 7, serves=f"_adaptive_avg_pool{axes}d"),
        pool("adaptive_avg_pool", 1, suffix=", to one"),
        pool("adaptive_max_pool", 6),
        Row(f"fractional_max_pool{axes}d", _fractional(axes), *IMAGES[axes], is_repeatable=False),
        Row(f"max_unpool{axes}d", _unpool(axes), *IMAGES[axes]),
    ]


def _resizing(name: str, axes: int, mode: str, scale: float, **options: Any) -> Row:
    return _on_images(name, axes, call(functional.interpolate, scale_factor=scale, mode=mode, **options))


def _padding(name: str, axes: int, mode: str) -> Row:
    return _on_images(name, axes, functional.pad, [3, 2] * axes, mode)


def _fold(t: Inputs, kernel: int, stride: int, batch: int, channels: int, side: int) -> Callable[[], Any]:
    patches = t.x(batch, channels * kernel**2, ((side - kernel) // stride + 1) ** 2)
    return call(functional.fold, patches, side, kernel, stride=stride)


def _grid_sample(t: Inputs, mode: str, padding: str, batch: int, channels: int, *sides: int) -> Callable[[], Any]:
    """A smooth warp with a little noise, as a flow field is."""
    axes = len(sides)
    identity = torch.eye(axes, axes + 1, device=t.device).expand(batch, -1, -1)
    grid = functional.affine_grid(1.05 * identity, [batch, channels, *sides], align_corners=False)
    grid = t.leaf((grid + 0.02 * t.fixed(batch, *sides, axes)).to(t.dtype))
    return call(functional.grid_sample, t.x(batch, channels, *sides), grid, mode, padding, False)


PATCHES: tuple[Size, ...] = ((3, 1, 16, 64, 56), (16, 16, 64, 3, 224))

WINDOWS = [
    *_pooling(2),
    *_pooling(3),
    _on_images("max_pool1d", 1, functional.max_pool1d, 4),
    *(_resizing(f"upsample_nearest{axes}d", axes, "nearest", 2) for axes in IMAGES),
    *(_resizing(f"_upsample_nearest_exact{axes}d", axes, "nearest-exact", 1.3) for axes in IMAGES),
    _resizing("upsample_linear1d", 1, "linear", 2),
    _resizing("upsample_bilinear2d", 2, "bilinear", 2),
    _resizing("upsample_bilinear2d, shrinking", 2, "bilinear", 0.6, align_corners=True),
    _resizing("upsample_trilinear3d", 3, "trilinear", 2),
    _resizing("upsample_bicubic2d", 2, "bicubic", 1.5),
    _resizing("_upsample_bilinear2d_aa", 2, "bilinear", 0.3, antialias=True),
    _resizing("_upsample_bicubic2d_aa", 2, "bicubic", 0.45, antialias=True),
    *(_padding(f"reflection_pad{axes}d", axes, "reflect") for axes in IMAGES),
    *(_padding(f"replication_pad{axes}d", axes, "replicate") for axes in IMAGES),
    _padding("constant_pad_nd", 2, "constant"),
    _padding("_pad_circular", 2, "circular"),
    Row(
        "im2col",
        lambda t, k, stride, n, c, side: call(functional.unfold, t.x(n, c, side, side), k, stride=stride),
        *PATCHES,
    ),
    Row("col2im", _fold, *PATCHES),
    Row(
        "unfold",
        lambda t, size, step, *s: call(torch.unfold_copy, t.x(*s), -1, size, step),
        *((400, 160, 32, 160_000), (3, 1, 4096, 1024)),
    ),
    Row(
        "affine_grid_generator",
        lambda t, n, *sides: call(functional.affine_grid, t.x(n, len(sides), len(sides) + 1), [n, 1, *sides], False),
        *((64, 224, 224), (2, 96, 96, 96)),
    ),
    Row(
        "grid_sampler_2d",
        _grid_sample,
        ("bilinear", "zeros", 8, 64, 128, 128),
        ("bilinear", "border", 4, 3, 512, 960),
        ("bicubic", "reflection", 16, 16, 96, 96),
    ),
    Row(
        "grid_sampler_3d",
        _grid_sample,
        ("bilinear", "zeros", 2, 8, 64, 96, 96),
        ("nearest", "border", 1, 32, 48, 48, 48),
    ),
]


def _boxes(t: Inputs, count: int, side: float) -> Tensor:
    corners = t.fixed(count, 2, low=0, high=0.7 * side)
    return torch.cat([corners, corners + t.fixed(count, 2, low=0.02 * side, high=0.3 * side)], 1)


def _vision(name: str) -> Any:
    import torchvision

    return getattr(torchvision.ops, name)


def _regions(name: str, channels: int) -> Row:
    def make(t: Inputs, count: int, batch: int, side: int) -> Callable[[], Any]:
        regions = torch.cat([t.index(batch, count, 1).to(t.dtype), _boxes(t, count, side)], 1)
        sampling = {"sampling_ratio": 2} if "align" in name else {}
        return call(_vision(name), t.x(batch, channels, side, side), regions, 7, **sampling)

    return Row(name, make, (1024, 2, 200), (300, 1, 50), dtypes="f32 f16")


def _deform(t: Inputs, batch: int, channels: int, side: int) -> Callable[[], Any]:
    x, offsets, weights = t.x(batch, channels, side, side), t.x(batch, 18, side, side), t.x(channels, channels, 3, 3)
    return call(_vision("deform_conv2d"), x, offsets, weights, padding=1, mask=t.unit(batch, 9, side, side))


DETECTION = [
    Row("nms", lambda t, n: call(_vision("nms"), _boxes(t, n, 800), t.fixed(n), 0.5), (1000,), (12000,), dtypes="f32"),
    _regions("roi_align", 256),
    _regions("roi_pool", 256),
    _regions("ps_roi_align", 490),
    _regions("ps_roi_pool", 490),
    Row("deform_conv2d", _deform, (8, 128, 64), (2, 512, 25), dtypes="f32 f16"),
]
