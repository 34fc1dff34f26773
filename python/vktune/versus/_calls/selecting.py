"""Orders, masks, scatters, lists of tensors and random numbers."""

import math

import torch
import torch.nn.functional as F

from vktune.versus._calls.parts import Call, Problem, Uncaptured, aten, below, uniform

REDUCINGS = {"sum": "sum", "product": "prod", "minimum": "amin", "maximum": "amax", "mean": "mean"}
BAG_MODES = {"sum": "sum", "mean": "mean", "first_maximum": "max"}
NORMS = {"norm2": 2, "norm1": 1, "norm0": 0, "norm_inf": math.inf, "norm_minus_inf": -math.inf, "norm": 3}
LAW_PARAMETERS: dict[str, list[float]] = {"integers": [100], "bernoulli": [0.5], "geometric": [0.5]}


def sort(problem: Problem, dtype: torch.dtype) -> Call:
    shape = [problem["rows"], problem["length"]]
    x = below(2 ** problem["bits"], shape, dtype) if problem["bits"] else uniform(shape, dtype)
    return lambda: x.sort(stable=True)


def select(problem: Problem, dtype: torch.dtype) -> Call:
    x, kind = uniform([problem["rows"], problem["length"]], dtype), problem["kind"]
    if kind in ("top", "kth"):
        return lambda: (x.topk if kind == "top" else x.kthvalue)(problem["k"])
    return lambda: getattr(x, kind)(-1)


def compact(problem: Problem, dtype: torch.dtype) -> Call:
    """Half of the mask is zero."""
    kind, count = problem["kind"], problem["n"]
    x, mask = uniform([count], dtype), below(2, [count], torch.bool)
    if kind == "select":
        return Uncaptured(lambda: x.masked_select(mask))
    if kind == "expand":
        source = uniform([count], dtype)
        return lambda: x.masked_scatter(mask, source)
    x.masked_fill_(mask, 0)
    return Uncaptured(x.nonzero if kind == "nonzero" else lambda: x.unique_consecutive(return_inverse=True))


def search(problem: Problem, dtype: torch.dtype) -> Call:
    kind, count = problem["kind"], problem["rows"]
    rows, values = uniform([count, problem["length"]], dtype).sort()[0], uniform([count, problem["n"]], dtype)
    if kind in ("left", "right"):
        return lambda: torch.searchsorted(rows, values, side=kind)
    compare = torch.eq if kind == "present" else torch.ne
    return lambda: compare(rows.gather(1, torch.searchsorted(rows, values).clamp_(max=rows.shape[1] - 1)), values)


def histogram(problem: Problem, dtype: torch.dtype) -> Call:
    if dtype.is_floating_point:
        x = uniform([problem["n"]], dtype)
        return lambda: x.histc(problem["bins"], -0.75, 0.875)
    places = below(min(problem["bins"], torch.iinfo(dtype).max), [problem["n"]], dtype)
    return Uncaptured(lambda: places.bincount(minlength=problem["bins"]))


def scatter(problem: Problem, dtype: torch.dtype) -> Call:
    kind, slabs, columns = problem["kind"], problem["slabs"], problem["columns"]
    base, values = (uniform([slabs, problem[key], columns], dtype) for key in ("places", "entries"))
    if problem["per_element"]:
        places = below(problem["places"], list(values.shape))
        return lambda: base.scatter_reduce(1, places, values, REDUCINGS[kind])
    rows = below(problem["places"], [problem["entries"]])
    if kind == "sum":
        return lambda: base.index_add(1, rows, values)
    return lambda: base.index_reduce(1, rows, values, REDUCINGS[kind])


def segment(problem: Problem, dtype: torch.dtype) -> Call:
    kind, entries, segments = problem["kind"], problem["entries"], problem["segments"]
    offsets = (torch.arange(segments + 1) * math.ceil(entries / segments)).clamp(max=entries)
    table = uniform([problem["rows"] or entries, problem["columns"]], dtype)
    weights = uniform([entries], dtype) if problem["weighted"] else None
    if not problem["rows"] and weights is None:
        name = REDUCINGS[kind.removeprefix("first_")].removeprefix("a")
        return lambda: torch.segment_reduce(table, name, offsets=offsets, unsafe=True)
    if kind not in BAG_MODES or (weights is not None and kind != "sum"):
        raise ValueError(f"PyTorch has no such bags of the kind {kind}")
    rows = below(problem["rows"], [entries]) if problem["rows"] else torch.arange(entries)
    return lambda: F.embedding_bag(
        rows, table, offsets, mode=BAG_MODES[kind], per_sample_weights=weights, include_last_offset=True
    )


def concat(problem: Problem, dtype: torch.dtype) -> Call:
    pieces = [uniform([problem["rows"], problem["length"]], dtype) for _ in range(problem["tensors"])]
    return lambda: torch.cat(pieces, 1)


def list_reduce(problem: Problem, dtype: torch.dtype) -> Call:
    kind = problem["kind"]
    tensors = [uniform([problem["length"]], dtype) for _ in range(problem["tensors"])]
    if kind == "max":
        return lambda: aten._foreach_max(tensors)
    if kind in NORMS:
        return lambda: aten._foreach_norm(tensors, NORMS[kind])
    return lambda: aten._foreach_powsum(tensors, 2 if kind == "squares" else 3)


def random(problem: Problem, dtype: torch.dtype) -> Call:
    x, law = uniform([problem["elements"]], dtype), problem["law"]
    if law == "dropout":
        return lambda: aten.native_dropout(x, 0.5, True)
    fill = getattr(x, "random_" if law == "integers" else f"{law}_")
    return lambda: fill(*LAW_PARAMETERS.get(law, []))


def categorical(problem: Problem, dtype: torch.dtype) -> Call:
    weights = uniform([problem["rows"], problem["categories"]], dtype).add_(1.0625)
    if problem["races"]:
        return lambda: weights / torch.empty_like(weights).exponential_()
    return lambda: weights.multinomial(problem["samples"], replacement=True)


def permutation(problem: Problem, dtype: torch.dtype) -> Call:
    return lambda: torch.randperm(problem["n"], dtype=dtype)
