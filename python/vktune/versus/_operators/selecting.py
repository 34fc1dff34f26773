"""Rows for reductions, sorting, compaction and indexing."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from vktune.versus._operators.rows import Inputs, Row, call

# The axis, and then the shape.
ALONG = ((0, 20_000_000), (1, 16384, 1000), (1, 16, 2048, 384))
LINES = ((16_000_000,), (300_000,))


def _along(names: str, *sizes: Any, low: float = -2, high: float = 2, **options: Any) -> Iterator[Row]:
    def row(name: str) -> Row:
        function = getattr(torch, name)
        return Row(name, lambda t, axis, *s: call(function, t.x(*s, low=low, high=high), dim=axis), *sizes, **options)

    return map(row, names.split())


def _vector_norm(t: Inputs, order: float, *shape: int) -> Callable[[], Any]:
    return call(torch.linalg.vector_norm, t.x(*shape), order, -1)


REDUCTIONS = [
    *_along("amax amin count_nonzero logsumexp mean nanmean nansum std std_mean sum var var_mean", *ALONG),
    *_along("argmax argmin max min", *ALONG, is_repeatable=False),
    *_along("prod", *ALONG, low=0.9999, high=1.0001),
    *_along("cumsum", *ALONG),
    *_along("cumprod", *ALONG, low=0.9999, high=1.0001),
    *_along("logcumsumexp", *ALONG, serves="_logcumsumexp"),
    *_along("cummax", *ALONG[1:], (0, 1_000_000), serves="_cummax_helper"),
    *_along("cummin", *ALONG[1:], (0, 1_000_000), serves="_cummin_helper"),
    *_along("trapezoid", *ALONG),
    Row("aminmax", lambda t, axis, *s: call(torch.aminmax, t.fixed(*s), dim=axis), *ALONG),
    Row("all", lambda t, axis, *s: call(torch.all, t.mask(0.999, *s), axis), *ALONG, dtypes="u8"),
    Row("any", lambda t, axis, *s: call(torch.any, t.mask(0.001, *s), axis), *ALONG, dtypes="u8"),
    Row("hash_tensor", lambda t, axis, *s: call(torch.hash_tensor, t.fixed(*s), axis), *ALONG),
    Row("equal", lambda t, n: call(torch.equal, (x := t.fixed(n)), x.clone()), *LINES),
    Row("linalg_vector_norm", _vector_norm, (2, 20_000_000), (1, 16384, 1000), (3, 200_000, 64), serves="norm"),
    Row("renorm", lambda t, *s: call(torch.renorm, t.x(*s), 2, 0, 1), (50000, 512), (1000, 300)),
    Row("trace", lambda t, n: call(torch.trace, t.x(n, n)), (1000,), (200,)),
    Row("dot", lambda t, n: call(torch.dot, t.x(n), t.x(n)), *LINES, serves="vdot"),
    Row("cov", lambda t, *s: call(torch.cov, t.x(*s)), (512, 20000), (10, 100_000)),
    Row("corrcoef", lambda t, *s: call(torch.corrcoef, t.x(*s)), (512, 20000), (10, 100_000)),
]

ROWS = ((0, 8_000_000), (1, 8192, 500), (1, 32, 50257))


def _sample(t: Inputs, rows: int, choices: int, count: int, replaces: bool) -> Callable[[], Any]:
    return call(torch.multinomial, t.fixed(rows, choices, low=0, high=1), count, replaces)


SORTING = [
    Row("sort", lambda t, axis, *s: call(torch.sort, t.x(*s), dim=axis, stable=True), *ROWS),
    Row(
        "sort, integers",
        lambda t, axis, *s: call(torch.sort, t.fixed(*s), dim=axis, stable=True),
        *((0, 5_000_000), (0, 20_000), (1, 200_000, 16)),
        dtypes="i32 i64",
    ),
    Row(
        "topk",
        lambda t, k, *s: call(torch.topk, t.x(*s), k),
        *((50, 8, 128_256), (2, 32768, 64), (1000, 4_000_000)),
        is_repeatable=False,
    ),
    Row(
        "topk, values",
        lambda t, k, *s: call(lambda x: x.topk(k).values, t.fixed(*s)),
        (20, 8192, 2048),
        (300, 16, 9000),
    ),
    *_along("median nanmedian", *ROWS, is_repeatable=False),
    Row("median, of all", lambda t, n: call(torch.median, t.x(n)), *LINES),
    Row("kthvalue", lambda t, axis, *s: call(torch.kthvalue, t.x(*s), 100, axis), *ROWS, is_repeatable=False),
    Row(
        "mode",
        lambda t, *s: call(torch.mode, t.fixed(*s) % 20),
        (20000, 100),
        (256, 2000),
        dtypes="i64",
        is_repeatable=False,
    ),
    Row("quantile", lambda t, axis, *s: call(torch.quantile, t.x(*s), 0.9, axis), *ROWS, dtypes="f32"),
    Row(
        "randperm",
        lambda t, n: call(torch.randperm, n, **t.where),
        *((10_000_000,), (50_000,)),
        dtypes="i64",
        is_repeatable=False,
    ),
    Row(
        "multinomial",
        _sample,
        *((16, 128_256, 1, False), (64, 10_000, 256, True), (32, 20_000, 100, False)),
        is_repeatable=False,
    ),
]

MASKS = ((0.5, 4096, 4096), (0.01, 8_000_000), (0.2, 64, 3000))


def _assign(x: Tensor, where: Any, value: Any) -> Tensor:
    x[where] = value
    return x


def _unique(t: Inputs, count: int, limit: int, wants_all: bool) -> Callable[[], Any]:
    return call(torch.unique, t.index(limit, count).to(t.dtype), return_inverse=wants_all, return_counts=wants_all)


def _runs(t: Inputs, *shape: int) -> Callable[[], Any]:
    axis = 0 if len(shape) > 1 else None
    return call(torch.unique_consecutive, t.index(2, *shape), return_counts=True, dim=axis)


def _bincount(t: Inputs, count: int, bins: int) -> Callable[[], Any]:
    return call(torch.bincount, t.index(bins, count), t.fixed(count) if t.dtype.is_floating_point else None)


def _search(t: Inputs, edges: int, count: int, *rows: int) -> Callable[[], Any]:
    return call(torch.searchsorted, t.fixed(*rows, edges).sort().values, t.fixed(*rows, count))


BINS = ((16_000_000, 256), (2_000_000, 100_000), (500_000, 10))

COMPACTION = [
    Row("nonzero", lambda t, share, *s: t.mask(share, *s).nonzero, *MASKS, dtypes="u8"),
    Row(
        "nonzero_static",
        lambda t, share, *s: call(torch.nonzero_static, t.mask(share, *s), size=30_000),
        *MASKS,
        dtypes="u8",
    ),
    Row("masked_select", lambda t, share, *s: call(torch.masked_select, t.x(*s), t.mask(share, *s)), *MASKS),
    Row("index, by a mask", lambda t, share, *s: call(t.x(*s).__getitem__, t.mask(share, s[0])), *MASKS),
    Row("index_put_, by a mask", lambda t, share, *s: call(_assign, t.fixed(*s), t.mask(share, *s), 0), *MASKS),
    Row("masked_scatter", lambda t, share, *s: call(t.x(*s).masked_scatter, t.mask(share, *s), t.x(*s)), *MASKS),
    Row("_unique2", _unique, (4_000_000, 100_000, True), (50_000, 1000, False), dtypes="i64 f32", serves="_unique"),
    Row(
        "unique_dim",
        lambda t, *s: call(torch.unique, t.index(40, *s), dim=0, return_inverse=True),
        *((500_000, 3), (5000, 16)),
        dtypes="i64",
    ),
    Row("unique_consecutive", _runs, *LINES, (200_000, 3), dtypes="i64", serves="unique_dim_consecutive"),
    Row("searchsorted", _search, (100_000, 8_000_000), (64, 128, 16384)),
    Row(
        "bucketize",
        lambda t, edges, n: call(torch.bucketize, t.fixed(n), t.fixed(edges).sort().values),
        *((255, 16_000_000), (10, 300_000)),
    ),
    Row(
        "isin",
        lambda t, n, tests: call(torch.isin, t.index(100_000, n), t.index(100_000, tests)),
        *((2_000_000, 20_000), (100_000, 3)),
        dtypes="i64",
    ),
    Row(
        "repeat_interleave",
        lambda t, most, *s: call(torch.repeat_interleave, t.x(*s), t.index(most, s[0]), 0),
        *((8, 1_000_000), (20, 5000, 256)),
    ),
    Row("bincount", _bincount, *BINS, dtypes="i64 f32"),
    Row("histc", lambda t, n, bins: call(torch.histc, t.fixed(n), bins), *BINS, dtypes="f32"),
]

# The rows of a table, the rows that go to or from it, and their width.
TABLES = ((100_000, 1_000_000, 32), (8, 65536, 512), (2_000_000, 4_000_000, 1))


def _into_table(function: Callable[..., Tensor], *more: str) -> Callable[..., Any]:
    return lambda t, rows, n, width: call(function, t.x(rows, width), 0, t.index(rows, n), t.x(n, width), *more)


def _scatter_rows(t: Inputs, kind: str, rows: int, count: int, width: int) -> Callable[[], Any]:
    places = t.index(rows, count, 1).expand(count, width)
    return call(torch.scatter_reduce, t.x(rows, width), 0, places, t.x(count, width), kind, include_self=False)


def _along_rows(function: Callable[..., Tensor]) -> Callable[..., Any]:
    return lambda t, rows, width, n: call(function, t.x(rows, width), 1, t.index(width, rows, n), t.x(rows, n))


def _bags(t: Inputs, mode: str, rows: int, width: int, bags: int, length: int) -> Callable[[], Any]:
    words = t.index(rows, bags * length, skew=2)
    return call(functional.embedding_bag, words, t.x(rows, width), t.steps(bags, length), mode=mode)


def _weighted_bags(t: Inputs, rows: int, width: int, *bags: int) -> Callable[[], Any]:
    table = t.x(rows, width)
    return call(functional.embedding_bag, t.index(rows, *bags), table, mode="sum", per_sample_weights=t.x(*bags))


def _segments(t: Inputs, kind: str, count: int, length: int, *width: int) -> Callable[[], Any]:
    return call(torch.segment_reduce, t.x(count * length, *width), kind, offsets=t.steps(count + 1, length))


def _pad_jagged(t: Inputs, count: int, length: int, width: int) -> Callable[[], Any]:
    values, offsets = t.x(count * length, width), t.steps(count + 1, length)
    return call(torch.ops.aten._jagged_to_padded_dense_forward, values, [offsets], [length + 20])


ELEMENTS = ((4096, 4096, 1024), (16, 1000, 200_000), (100_000, 64, 4))

INDEXING = [
    Row("index_select", lambda t, rows, n, w: call(torch.index_select, t.x(rows, w), 0, t.index(rows, n)), *TABLES),
    Row("index", lambda t, rows, n, w: call(t.x(rows, w).__getitem__, t.index(rows, n)), *TABLES[::2]),
    Row(
        "index, on two axes",
        lambda t, n, *s: call(t.x(*s).__getitem__, (t.index(s[0], n), t.index(s[1], n))),
        *((2_000_000, 2048, 2048), (20_000, 32, 512, 256)),
    ),
    Row("gather", lambda t, rows, w, n: call(torch.gather, t.x(rows, w), 1, t.index(w, rows, n)), *ELEMENTS),
    Row("take", lambda t, n: call(torch.take, t.x(n), t.index(n, n // 2)), *LINES),
    Row("put", lambda t, n: call(torch.put, t.x(n), t.index(n, n // 2), t.x(n // 2), True), *LINES),
    Row("scatter", _along_rows(torch.scatter), *ELEMENTS, is_repeatable=False),
    Row("scatter_add", _along_rows(torch.scatter_add), *ELEMENTS),
    Row("scatter_reduce", _scatter_rows, ("amax", *TABLES[0]), ("mean", 1000, 200_000, 64), ("sum", *TABLES[2])),
    Row("index_add", _into_table(torch.index_add), *TABLES),
    Row("index_reduce", _into_table(torch.index_reduce, "amax"), *TABLES),
    Row(
        "index_copy",
        lambda t, n, *s: call(torch.index_copy, t.x(*s), 1, t.steps(n, 2), t.x(s[0], n, s[2])),
        *((1, 64, 2048, 128), (4000, 1, 16384, 1024)),
    ),
    Row("index_fill", lambda t, *s: call(torch.index_fill, t.x(*s), 1, t.steps(300, 3), 0), (16384, 1000), (64, 50257)),
    Row(
        "index_put, adding",
        lambda t, rows, n, w: call(torch.index_put, t.x(rows, w), (t.index(rows, n),), t.x(n, w), True),
        *TABLES,
        serves="_index_put_impl_",
    ),
    Row(
        "embedding",
        lambda t, rows, w, *s: call(functional.embedding, t.index(rows, *s, skew=4), t.x(rows, w)),
        *((32000, 2048, 8, 1024), (2, 768, 32, 512), (3_000_000, 32, 4096, 26)),
        serves="embedding_dense",
    ),
    Row(
        "embedding_renorm_",
        lambda t, rows, w, n: call(torch.embedding_renorm_, t.fixed(rows, w), t.index(rows, n), 1, 2),
        *((100_000, 256, 30000), (5000, 64, 1000)),
    ),
    Row(
        "_embedding_bag",
        _bags,
        *(("sum", 1_000_000, 64, 8192, 40), ("mean", 30000, 300, 256, 500), ("max", 100_000, 128, 4096, 20)),
        serves="_embedding_bag_forward_only _embedding_bag_dense",
    ),
    Row(
        "_embedding_bag, weighted",
        _weighted_bags,
        *((500_000, 128, 4096, 32), (1000, 16, 20000, 8)),
        serves="_embedding_bag_per_sample_weights",
    ),
    Row("segment_reduce", _segments, ("sum", 20000, 16, 64), ("max", 100, 20000), serves="_segment_reduce"),
    Row(
        "_jagged_to_padded_dense_forward",
        _pad_jagged,
        *((64, 400, 512), (4096, 30, 64)),
        serves="_padded_dense_to_jagged_forward",
    ),
]
